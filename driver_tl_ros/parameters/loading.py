"""From a parameter file and `name:=value` overrides to validated parameters.

A ROS 2 parameter file is read as text, so that each parameter's own type decides what a value is.
"""

from __future__ import annotations

import difflib
import math
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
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

# Parameter files
Text = str | list[str]

SECTION = "ros__parameters"
MAX_BYTES = 1 << 20
MAX_ENTRIES = 20_000  # aliases can make a small file expand without bound
# Every node has these, so `ros2 param dump` writes them.
ROS_OWN = ("qos_overrides", "start_type_description_service")
WILDCARDS = ("**", "*", "**/*", "*/*")
NODES = ("steering", "trajectory", "navigation", "overlay")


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


class FileValue(NamedTuple):
    text: Text
    place: str  # its line and its section, for a message


def read_file(path: Path, known: Collection[str]) -> dict[str, FileValue]:
    """The dotted names and values that a file gives to this package's nodes."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise UserError("it is larger than 1 MB, so it is no parameter file")
        if not data:
            raise UserError("it is empty")
        return _merge(_sections(data), known)
    except OSError as error:
        raise UserError(f"cannot read the parameter file {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        hint = "; indent with spaces, not tabs" if "'\\t'" in str(error.problem) else ""
        hint = "; it has no-break spaces" if "\xa0".encode() in data else hint
        raise UserError(f"{path}: line {line} is not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError:
        raise UserError(f"{path}: it is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise UserError(f"{path}: it is nested too deeply") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def read_value(text: str) -> Text:
    """A value typed on the command line, without its quotes or brackets."""
    try:
        node = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return text
    return _text("the list", node) if node and text[0] in "['\"" else text


def _sections(data: bytes) -> dict[str, dict[str, yaml.Node]]:
    """Parameters by the node that they are for; those outside any section are for all."""
    sections: dict[str, dict[str, yaml.Node]] = {}
    count = 0
    for document in yaml.compose_all(data, yaml.BaseLoader):
        if isinstance(document, yaml.ScalarNode) and not document.value:
            continue
        if not isinstance(document, yaml.MappingNode):
            raise UserError(f"expected `/**:`, then `{SECTION}:`, then `name: value` lines")
        for keys, node in _leaves(document, ()):
            if (count := count + 1) > MAX_ENTRIES:
                raise UserError(f"it has more than {MAX_ENTRIES} entries")
            owner = "/**"
            if SECTION in keys:
                split = keys.index(SECTION)
                owner, keys = "/".join(keys[:split]) or owner, keys[split + 1 :]
            elif keys[0].startswith("/") or any("parameters" in key for key in keys):
                raise UserError(f"line {node.start_mark.line + 1} is not under `{SECTION}:`")
            name, values = ".".join(keys), sections.setdefault(owner, {})
            if name in values:
                raise UserError(f"{name} is set twice, again on line {node.start_mark.line + 1}")
            if name and not name.startswith(ROS_OWN):
                values[name] = node
    return sections


def _leaves(node: yaml.Node, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], yaml.Node]]:
    if not isinstance(node, yaml.MappingNode) or (keys and not node.value):
        yield keys, node
        return
    seen = set()
    for key, value in node.value:
        line = key.start_mark.line + 1
        if not isinstance(key, yaml.ScalarNode):
            raise UserError(f"line {line} does not start with a name")
        if key.value in seen:
            name = ".".join((*keys, key.value)).rpartition(SECTION + ".")[2]
            raise UserError(f"{name} is set twice (a duplicate key on line {line})")
        seen.add(key.value)
        yield from _leaves(value, (*keys, key.value))


def _text(name: str, node: yaml.Node) -> Text:
    if isinstance(node, yaml.ScalarNode):
        return "" if not node.style and node.value in ("~", "null") else node.value
    if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
        raise UserError(f"{name} must hold plain values")
    return [item.value for item in node.value] or ""


def _merge(
    sections: dict[str, dict[str, yaml.Node]], known: Collection[str]
) -> dict[str, FileValue]:
    """A node's own section overrides the wildcard."""
    general: dict[str, FileValue] = {}
    specific: dict[str, FileValue] = {}
    for owner in _our_sections(sections, known):
        merged = general if owner.endswith("*") else specific
        for name, node in sections[owner].items():
            value = FileValue(_text(name, node), f"line {node.start_mark.line + 1}, under {owner}")
            if (first := merged.setdefault(name, value)).text != value.text:
                raise UserError(
                    f"{name} differs between sections ({first.place}; {value.place}), "
                    "but the nodes share one value"
                )
    return general | specific


def _our_sections(sections: dict[str, dict[str, yaml.Node]], known: Collection[str]) -> list[str]:
    """Those of other software are left out, even where they use some of our names."""
    addressed = [each for each in sections if each.strip("/") in WILDCARDS or "driver_tl" in each]
    names = set(known) - {"use_sim_time"}
    found = any(names & sections[owner].keys() for owner in addressed)
    # A section may also have a name of the user's own, if it holds nothing that is not ours.
    renamed = [
        owner
        for owner, values in sections.items()
        if names & values.keys()
        and all(any(f"{each}.".startswith(f"{name}.") for each in known) for name in values)
        and (not found or owner.strip("/").removesuffix("_node") in NODES)
    ]
    ours = [owner for owner in sections if owner in (*addressed, *renamed)]
    if not ours and len(sections) > 1:
        raise UserError("no section is for our nodes: put their parameters under `/driver_tl/**:`")
    return ours or list(sections)
