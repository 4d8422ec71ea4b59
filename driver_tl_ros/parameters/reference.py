"""`python -m driver_tl_ros.parameters.reference` prints docs/parameters.md."""

import json

from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.schema import walk

HEAD = """# Parameters

The nodes and the commands share these. Set them in a ROS 2 parameter file (`params_file:=FILE`,
`--params-file FILE`), with `-p name:=value` on a command, or as `name:=value` on the launch file.
An unknown name is an error. Only `driver` can be changed while the nodes run.

| Name | Default | Valid | Meaning |
|---|---|---|---|
"""


def page() -> str:
    rows = []
    for name, default, rule in walk(Parameters()):
        valid = ", ".join(f"`{choice}`" for choice in rule.choices)
        valid += "{:g} to {:g}".format(*rule.limits) if rule.limits else ""
        rows.append(f"| `{name}` | `{json.dumps(default)}` | {valid} | {rule.help} |\n")
    return HEAD + "".join(rows)


if __name__ == "__main__":
    print(page(), end="")
