"""Lines such as "Tag: TI101" or "Batch,7", which say what the table below them holds."""

import re

from fdd_core.data.dataset import role_of
from fdd_core.data.exports.table import NAME
from fdd_core.data.exports.vocabulary import is_named

_CAPTION = re.compile(r'[\W_]*([^\W\d][\w .]{1,20}?)(?:"?\s*[:=,;\t][\s:=,;"]*| (?=\S*\d))([^,;\t"]+?)[\s,;"]*')


def caption_of(line: str) -> tuple[str, str]:
    """What the line gives, NAME or "batch", and its text. Both are empty for any other line."""
    match = _CAPTION.fullmatch(line) if len(line) < 300 else None
    if match and role_of(match[1]) == "batch":
        return "batch", match[2]
    return (NAME, match[2]) if match and is_named(match[1], "name") and match[1].lower() != "name" else ("", "")
