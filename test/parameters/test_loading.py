import contextlib
import math
import subprocess
import sys

import pytest
from hypothesis import given, strategies as st

from driver_tl_ros.errors import UserError
from driver_tl_ros.parameters import Parameters
from driver_tl_ros.parameters.loading import from_values, load, read_value, to_text, to_values

EXPECTED = from_values({"driver": "007", "steering.ratio": 16, "steering.signals": ["A.B"]})
PLAIN = "driver: 007\nsteering:\n  ratio: 16\n  signals: [A.B]\n"


def under(node, text=PLAIN):
    return f"{node}:\n  ros__parameters:\n" + "".join(f"    {s}\n" for s in text.splitlines())


def from_file(tmp_path, content, *overrides):
    path = tmp_path / "car.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(path, overrides)


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        under("/**"),
        under("/driver_tl/steering"),
        under("any_node"),
        under("/**", 'driver: "007"\nsteering.ratio: 1.6e1\nsteering.signals:\n- A.B\nobjects:'),
        under("/**").replace("\n", " \r\n").encode("utf-8-sig"),
        under("/**").encode("utf-16"),
        "---\n" + under("/**") + "---\n",
        under("/**") + under("oxts_ins", "ncom_rate: 100"),
        under("/**") + under("teleop", "steering:\n  scale: 2\n  axis: [{a: 1}]"),
        under("/**") + under("controller", "steering.ratio: 12") + under("/arm/**", "source: x"),
        under("car") + under("teleop", "steering:\n  scale: 2\n  axis: 0"),
        under("/**", "driver: 007") + under("steering_node"),
        under("driver_tl_steering", PLAIN) + under("/**", "steering.ratio: 12"),
        under("/**", PLAIN + "use_sim_time: False\nqos_overrides:\n  /clock:\n    depth: 1"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert from_file(tmp_path, content) == EXPECTED


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (under("/**", "driver: a\ndriver: b"), "driver is set twice.*line 4"),
        (under("/**", PLAIN + "steering.ratio: 12"), "steering.ratio is set twice"),
        (under("/**", PLAIN + "steering:\n  sign: -1"), "steering is set twice"),
        (under("a", "driver: a") + under("b", "driver: b"), "differs between sections"),
        (under("/**", "steering.ration: 16"), r"yaml: line 3, under /.*mean steering.ratio"),
        (under("a", "steering.axis: 0") + under("b", "x: 1"), "no section is for our nodes"),
        (under("/**", "steering:\nratio: 16"), "did you mean steering.ratio"),
        (under("/**", "steering:\n  ratio:16"), "it is a group"),
        (under("/**", "steering.ratio: 16,5"), "finite number.*16,5"),
        (under("/**", "steering.ratio:"), "finite number"),
        (under("/**").replace("__", "_"), "ros__parameters"),
        (under("/**").replace("  ", "\t"), "line 2.*tabs"),
        ("# 30°\n".encode("cp1252"), "UTF-8"),
        ("just text", "expected"),
        ("", "it is empty"),
        ("steering:\n  sign:\xa01\n  ratio: 16", "no-break"),
        ("a: &a {b: *a}", "nested too deeply"),
        ("#" * 2**21, "larger than"),
        ("k: &0 x\n" + "".join(f"k{n}: &{n + 1} {{a: *{n}, b: *{n}}}\n" for n in range(40)),
         "more than"),
    ],
    ids=lambda value: value[:30],
)  # fmt: skip
def test_a_doubtful_file_names_the_cause(tmp_path, content, words):
    with pytest.raises(UserError, match=words):
        from_file(tmp_path, content)


def test_overrides_win_and_text_stays_text(tmp_path):
    assert from_file(tmp_path, PLAIN, "steering.ratio:=12").steering.ratio == 12.0
    for name in ("007", "no", "1e3", "a: b", "x #1", "a:=b", "[x", "null"):
        assert load(None, [f"driver:={name}"]).driver == name
    assert load(None, ["driver:=Zoe\u0308"]).driver == "Zo\xeb"
    assert load(None, ["driver:='007'"]).driver == "007"
    assert load(None, ["steering.signals:=['']"]).steering.signals == ()


def test_a_relative_path_is_found_beside_the_file(tmp_path):
    (tmp_path / "car.dbc").touch()
    assert from_file(tmp_path, "steering.dbc: car.dbc").steering.dbc == str(tmp_path / "car.dbc")


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("steering.ratio", math.nan, "finite"),
        ("steering.ratio", True, "finite number"),
        ("steering.ratio", 0, "between 0.3 and 50"),
        ("steering.sign", 2, "one of"),
        ("steering.unit", "grad", "one of auto, rad, deg"),
        ("steering.signals", [1], "list of text"),
        ("indicator.left", 1.5, "whole number"),
        ("driver", 7, "text"),
        ("wheelbase", 2.7, "vehicle.wheelbase"),
    ],
)
def test_wrong_values(name, value, words):
    with pytest.raises(UserError, match=words):
        from_values({name: value})


def test_missing_files_and_malformed_overrides(tmp_path):
    with pytest.raises(UserError, match="cannot read"):
        load(tmp_path / "absent.yaml")
    with pytest.raises(UserError, match="name:=value"):
        load(None, ["steering.sign=-1"])


@given(driver=st.text(), scale=st.floats(1e-9, 1e9), comment=st.text())
def test_values_and_written_files_load_back(tmp_path_factory, driver, scale, comment):
    parameters = from_values({"driver": driver, "steering.scale": scale})
    assert from_values(to_values(parameters)) == parameters
    text = to_text(parameters, {"steering.unit": comment})
    assert from_file(tmp_path_factory.getbasetemp(), text) == parameters


@given(text=st.text(" \n:-[]{},&*!'\"#1aé") | st.text())
def test_any_text_gives_parameters_or_a_user_error(tmp_path_factory, text):
    with contextlib.suppress(UserError):
        assert isinstance(read_value(text), str | list)
        assert isinstance(from_file(tmp_path_factory.getbasetemp(), text), Parameters)


def test_loading_does_not_import_numpy():
    code = "import sys, driver_tl_ros.parameters.loading; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
