"""ROS 2 parameter files, read as text so that each parameter's own type decides what a value is."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from driver_tl_ros.errors import UserError

Text = str | list[str]

SECTION = "ros__parameters"
MAX_BYTES = 1 << 20
MAX_ENTRIES = 20_000  # aliases can make a small file expand without bound
# Every node has these, so `ros2 param dump` writes them.
ROS_OWN = ("qos_overrides", "start_type_description_service")
WILDCARDS = ("**", "*", "**/*", "*/*")
NODES = ("steering", "trajectory", "navigation", "overlay")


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
