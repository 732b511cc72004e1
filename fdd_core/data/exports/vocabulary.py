"""What historians call the columns that are not tags."""

import re
from functools import lru_cache

_WORDS = {
    "name": r"(tag|var|variable|point|item|signal|sensor|channel|parameter|series|metric|pen|entity)(name|path|id)?"
    r"|name|field|fqn|nodeid|displayname|datasource|messstelle",
    "value": r"(var|tag|raw|num|numeric|int|float|double|string|str|real|bool|v|process|measured)?(value|val)y?\d*"
    r"|(mess)?wert|valor|valeur|valore|reading|pv|y",
    "quality": r"(opc|data|value)?(quality|validity|valid|status|qualität|dataintegrity)(code|detail|flag|text)?"
    r"|q|confidence|good",
    "unit": r"(eng|engineering)?units?(abbreviation)?|uom|eu|einheit",
    "time": r"(local|utc|unix|epoch|source|server|event|sample)?(date)?(time|timestamp|date|epoch)"
    r"(utc|local|s|ms|string)?|ts|tstamp|zeit(stempel)?|datum|fecha|heure|temps|tiempo|elapsed|seconds|minutes|hours",
    "remark": r"(comment|remark|note|annotation|description|marker)s?|kommentar|bemerkung|sts\d+",
    "bookkeeping": r"millitm|m(illi)?sec(ond)?s?|questionable|substituted|annotated",
    "counter": r"id|n[or]?|rec(ord)?(id|no|nr|number)?|obs(ervation)?|scan|",
}


@lru_cache(maxsize=16_384)
def is_named(column: str, word: str) -> bool:
    return bool(re.fullmatch(_WORDS[word], re.sub(r" #\d+$|[\W_]", "", column.lower())))
