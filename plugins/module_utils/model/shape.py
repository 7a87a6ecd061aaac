"""Whether what was read from JSON has the shape of a type."""

from __future__ import annotations

from enum import Enum
from functools import cache
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

_hints = cache(get_type_hints)


def fits(value: Any, kind: Any) -> bool:
    """A TypedDict may have further keys, and one number is as good as another."""
    origin, parts = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is list:
        return isinstance(value, list) and all(fits(each, parts[0]) for each in value)
    if origin is dict:
        return isinstance(value, dict) and all(fits(each, parts[1]) for each in value.values())
    if is_typeddict(kind):
        is_whole = isinstance(value, dict) and value.keys() >= kind.__required_keys__
        return is_whole and all(fits(value[key], own) for key, own in _hints(kind).items() if key in value)
    if kind is Any:
        return True
    if issubclass(kind, Enum):
        return value in list(kind)
    return isinstance(value, (int, float) if kind in (int, float) else kind)
