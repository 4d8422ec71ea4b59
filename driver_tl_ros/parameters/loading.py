"""From a parameter file and `name:=value` overrides to validated parameters."""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.files import Text, read_file, read_value
from driver_tl_ros.parameters.schema import Rule, walk

PATHS = ("dbc", "definitions", "source", "model", "roads")  # how the names of paths end
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a finite number, such as 2.5",
    str: "text",
    tuple: "a list of text",
}


def load(params_file: Path | None = None, overrides: Sequence[str] | None = None) -> Parameters:
    """The defaults, then the file, then the overrides."""
    defaults = to_values(Parameters())
    values: dict[str, Any] = {}
    if params_file is not None:
        path = Path(params_file).expanduser()
        for name, (text, place) in read_file(path, defaults).items():
            if text == "" and any(known.startswith(f"{name}.") for known in defaults):
                continue  # a group whose lines are all commented out
            values[name] = _parse(name, text, defaults.get(name), path.absolute().parent)
            try:
                from_values({name: values[name]})
            except UserError as error:
                raise UserError(f"{path}: {place}: {error}") from None
    for override in overrides or ():
        name, separator, text = (part.strip() for part in override.partition(":="))
        if not separator:
            raise UserError(f"{override!r} is not of the form name:=value")
        values[name] = _parse(name, read_value(text), defaults.get(name), Path.cwd())
    return from_values(values)


def from_values(values: Mapping[str, Any]) -> Parameters:
    """Parameters from typed values by dotted name. Those not named keep their defaults."""
    schema = {name: (default, rule) for name, default, rule in walk(Parameters())}
    for name in values:
        if name not in schema:
            raise UserError(f"unknown parameter {name!r}{_suggestion(name, list(schema))}")
    valid = {name: _validate(name, value, *schema[name]) for name, value in values.items()}
    return _fill(Parameters(), valid)


def to_values(parameters: Parameters) -> dict[str, Any]:
    """Every value by dotted name, as ROS, YAML and JSON take them: with lists for tuples."""
    return {
        name: list(value) if isinstance(value, tuple) else value
        for name, value, _ in walk(parameters)
    }


def in_our_groups(name: str) -> bool:
    """Whether a name begins as some of ours do, as `steering.` does, and so is meant for us."""
    group, dot, _ = name.partition(".")
    return bool(dot) and is_dataclass(getattr(Parameters(), group, None))


def to_text(parameters: Parameters, comments: Mapping[str, str]) -> str:
    """A ROS 2 parameter file of the values that are commented on or differ from the defaults."""
    defaults = to_values(Parameters())
    lines = ["/**:", "  ros__parameters:"]
    for name, value in to_values(parameters).items():
        if value != defaults[name] or name in comments:
            # Text is always quoted, because ROS reads more as numbers and truths than PyYAML does.
            text = _quoted(value) if isinstance(value, str | list) else str(value).lower()
            comment = "".join(filter(str.isprintable, comments.get(name, "")))
            lines.append(f"    {name}: {text}" + (f"  # {comment}" if comment else ""))
    return "\n".join(lines) + "\n"


def _quoted(value: str | list[str]) -> str:
    return yaml.dump(value, default_style='"', default_flow_style=True, width=math.inf).strip()


def _parse(name: str, text: Text, default: Any, folder: Path) -> Any:
    """Text as its parameter's type. What does not parse is left for validation to refuse."""
    if isinstance(text, list):
        return text
    if isinstance(default, list):
        return [item.strip() for item in text.split(",")]
    if isinstance(default, bool):
        return TRUTH.get(text.strip().lower(), text)
    if isinstance(default, int | float):
        return float(text) if NUMBER.fullmatch(text.strip()) else text
    if text and name.rpartition(".")[2] in PATHS:
        with suppress(OSError, RuntimeError, ValueError):
            for path in (folder / Path(text).expanduser(), Path(text).absolute()):
                if path.exists():
                    return str(path)
    return text


def _validate(name: str, value: Any, default: Any, rule: Rule) -> Any:
    kind = type(default)
    if kind is float and type(value) is int and abs(value) < 1e300:
        value = float(value)
    elif kind is int and isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    elif kind is tuple and isinstance(value, list | tuple):
        # ROS cannot type an empty list, so people write [""] for one.
        value = tuple(item for item in value if item != "")
    elif kind is str and rule.choices and isinstance(value, str):
        value = value.strip().lower()
    elif isinstance(value, str) and name.rpartition(".")[2] not in PATHS:
        value = unicodedata.normalize("NFC", value)  # an accent has two spellings that look alike
    if (
        not isinstance(value, kind)
        or isinstance(value, bool) != (kind is bool)
        or (isinstance(value, float) and not math.isfinite(value))
        or (isinstance(value, tuple) and not all(isinstance(item, str) for item in value))
    ):
        raise UserError(f"{name} must be {KINDS[kind]}, not {value!r}")
    if rule.choices and value not in rule.choices:
        raise UserError(f"{name} must be one of {', '.join(map(str, rule.choices))}, not {value!r}")
    if rule.limits and not rule.limits[0] <= value <= rule.limits[1]:
        low, high = rule.limits
        raise UserError(f"{name} must be between {low:g} and {high:g}, not {value!r}")
    return value


def _suggestion(name: str, known: list[str]) -> str:
    if members := [other for other in known if other.startswith(f"{name}.")]:
        return f"; it is a group: indent its members, such as {members[0]}, as `name: value`"
    close = [other for other in known if other.endswith(f".{name}") or name.endswith(f".{other}")]
    close = close or difflib.get_close_matches(name.lower(), known, n=1)
    return f"; did you mean {' or '.join(close)}?" if close else ""


def _fill(group: Any, values: Mapping[str, Any], prefix: str = "") -> Any:
    changes = {}
    for member in fields(group):
        name, value = prefix + member.name, getattr(group, member.name)
        changes[member.name] = (
            _fill(value, values, f"{name}.") if is_dataclass(value) else values.get(name, value)
        )
    return replace(group, **changes)
