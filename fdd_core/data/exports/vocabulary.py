"""What historians call the columns that are not tags."""

import re
from functools import lru_cache

_WORDS = {
    "name": r"(tag|var|variable|point|item|signal|sensor|channel|parameter|series|metric|pen|entity|measure)"
    r"(name|path|id|index|no|key)?|name|field|fqn|nodeid|valueid|displayname|datasource|alias|messstelle|messpunkt"
    r"|(analysis|analyte|test|component|property)(name)?",
    "value": r"(var|tag|raw|num|numeric|int|float|double|string|str|real|bool|v|process|measured?|iptrend|result)?"
    r"(value|val)y?\d*|(mess)?wert|valor|valeur|valore|reading|result|pv|y|avg|average|mean",
    "quality": r"(opc|data|value|iptrendq)?(quality|validity|valid|status|qualität|dataintegrity)"
    r"(code|detail|flag|text)?|q|confidence|(is)?good|sts\d+",
    "unit": r"(eng|engineering)?units?(abbreviation)?|uom|eu|einheit",
    "time": r"(local|utc|unix|epoch|source|server|event|sample)?(date)?(time|timestamp|date|epoch)"
    r"(utc|local|s|ms|string)?|ts|tstamp|zeit(stempel)?|datum|fecha|heure|temps|tiempo|horodatage|elapsed|xvalue",
    "age": r"(t|.*time|(batch|culture|run)?age|.*duration|.*dauer|.*zeit|elapsed.*)?"
    r"(s|secs?|seconds?|min(ute)?s?|h|hrs?|hours?|days?)?",
    "remark": r"(comment|remark|note|annotation|description|marker)s?|kommentar|bemerkung",
    "bookkeeping": r"questionable|substituted|annotated",
    "counter": r"id|n[or]?|number|(rec|record|seq|sequence|line)(id|no|nr|number)?|obs(ervation)?|scan|",
    "year": "year|yyyy|yr|jahr",
    "month": "month|mon?|monat",
    "day": "day|dd",
    "hour": "hours?|hh|hr|stunde|heure|hora",
    "minute": "minutes?|min|mi",
    "second": "seconds?|secs?|ss|sekunde",
    "millisecond": "millitm|ms|m(illi)?sec(ond)?s?",
}


@lru_cache(maxsize=16_384)
def is_named(column: str, word: str) -> bool:
    return bool(re.fullmatch(_WORDS[word], re.sub(r" #\d+$|[\W_]", "", column.lower())))
