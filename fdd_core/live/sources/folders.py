"""Which files a source may read: those in the folders named at start-up, wherever a link may point."""

from collections.abc import Sequence
from pathlib import Path

from fdd_core.data.exports.files import MAX_FILES, _is_table, natural_order
from fdd_core.errors import InputError


def is_allowed(path: Path, folders: Sequence[Path]) -> bool:
    real = path.resolve()
    return any(real.is_relative_to(folder) for folder in folders)


def confined(text: str, folders: Sequence[Path]) -> Path:
    """The path that a user typed; one that is not absolute lies in the first folder."""
    text = text.strip().strip('"')
    if not folders or "\0" in text or not is_allowed(path := folders[0] / text, folders):
        raise InputError(
            f"FDD may not read {text}. Put it in {' or '.join(map(str, folders))}, "
            "or start the server with --watch-folder and the folder that holds it."
        )
    return path


def tables_in(folder: Path, folders: Sequence[Path]) -> list[Path]:
    found = [path for path in folder.iterdir() if _is_table(path.name) and path.is_file()]
    if len(found) > MAX_FILES:
        raise InputError(f"{folder} holds over {MAX_FILES:,} files. Move the old ones out of it.")
    return sorted((path for path in found if not path.is_symlink() or is_allowed(path, folders)), key=natural_order)


def suggestions(folders: Sequence[Path], most: int = 200) -> list[str]:
    """Files and folders to offer in the unit form."""
    offered = []
    for folder in filter(Path.is_dir, folders):
        inside = [path for path in folder.iterdir() if path.is_dir() or _is_table(path.name)]
        offered += [str(path) for path in [*sorted(inside, key=natural_order)[:most], folder]]
    return offered
