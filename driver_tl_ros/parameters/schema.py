"""How a parameter is defined: once, as a dataclass field with its meaning and its valid values."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Rule:
    help: str
    choices: tuple[Any, ...] = ()
    limits: tuple[float, float] | None = None  # inclusive


def setting(
    default: T, help: str, choices: tuple[T, ...] = (), limits: tuple[float, float] | None = None
) -> T:
    """A parameter. Its type is its default's: bool, int, float, str or a tuple of str."""
    return field(default=default, metadata={"rule": Rule(help, choices, limits)})


def walk(group: Any, prefix: str = "") -> Iterator[tuple[str, Any, Rule]]:
    """The dotted name, value and rule of every parameter in a group."""
    for member in fields(group):
        value = getattr(group, member.name)
        if is_dataclass(value):
            yield from walk(value, f"{prefix}{member.name}.")
        else:
            yield prefix + member.name, value, member.metadata["rule"]
