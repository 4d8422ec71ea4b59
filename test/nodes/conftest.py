import pytest


@pytest.fixture
def rig(monkeypatch, tmp_path):
    pytest.importorskip("rclpy", reason="ROS 2 is absent")
    from benchmarks.rig import Rig

    monkeypatch.setenv("ROS_PYTHON_CHECK_FIELDS", "1")
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    with Rig() as rig:
        yield rig
        assert "Traceback" not in rig.output, rig.output
