"""Fitted things as plain data: JSON and arrays, never pickle."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

_TYPES: dict[str, type] = {}


class Stored:
    """Base of the dataclasses in a model file. Their class and field names are the file format."""

    def __init_subclass__(cls) -> None:
        if _TYPES.setdefault(cls.__name__, cls).__module__ != cls.__module__:
            raise TypeError(f"Two stored types are named {cls.__name__}")


def to_plain(value: Any, put_array: Callable[[np.ndarray], Any]) -> Any:
    """Turn nested dataclasses, dicts and lists into JSON values; `put_array` says what stands for an array."""
    if isinstance(value, np.ndarray):
        return {"array": put_array(value)}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, Stored) and dataclasses.is_dataclass(value):
        fields = {field.name: to_plain(getattr(value, field.name), put_array) for field in dataclasses.fields(value)}
        return {"type": type(value).__name__, "fields": fields}
    if isinstance(value, dict):
        return {"dict": {key: to_plain(item, put_array) for key, item in value.items()}}
    if isinstance(value, list | tuple):
        return [to_plain(item, put_array) for item in value]
    return value


def from_plain(value: Any, get_array: Callable[[Any], np.ndarray]) -> Any:
    if isinstance(value, list):
        return [from_plain(item, get_array) for item in value]
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return get_array(value["array"])
    if "dict" in value:
        return {key: from_plain(item, get_array) for key, item in value["dict"].items()}
    return _TYPES[value["type"]](**{key: from_plain(item, get_array) for key, item in value["fields"].items()})
