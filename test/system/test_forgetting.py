"""Whatever moment a process is killed at, no hidden copy of stored data outlives the next run."""

import os
import signal
import tempfile
from itertools import count

import numpy as np
import pytest

from driver_tl_ros.learning import storage
from driver_tl_ros.learning.storage import Format, StateFile, delete_with_copies

FORMAT = Format("numbers", 1)
STEPS = ("fchmod", "fsync", "link", "replace", "unlink", "rmdir")


def stored(path, **options):
    return StateFile(
        path,
        lambda source: FORMAT.read(source, lambda _, arrays: int(arrays["value"])),
        lambda value, target, mode: FORMAT.write(target, {}, {"value": np.array(value)}, mode),
        **options,
    )


def killed(action, step):
    """Runs `action` in a child that is killed before its `step`th change to the disk, if any."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0
    steps = count()

    def fatal(call):
        def counted(*arguments, **options):
            if next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)
            return call(*arguments, **options)

        return counted

    try:
        for name in STEPS:
            setattr(os, name, fatal(getattr(os, name)))
        action()
        os._exit(0)
    finally:
        os._exit(1)


def after_each_kill(prepare, action):
    for step in count():
        prepare()
        if not killed(action, step):
            assert step > 2
            return
        yield step


def names(folder):
    return {each.name for each in folder.rglob("*") if each.is_file()}


def test_the_next_run_removes_a_killed_save_even_if_the_user_deleted_the_file(tmp_path):
    file, seen = stored(tmp_path / "roads[1].npz", last_good_copy=False), set()
    for _ in after_each_kill(lambda: file.save(1), lambda: file.save(2)):
        file.path.unlink()
        seen |= names(tmp_path)
        assert file.load() is None
        assert not names(tmp_path)
    assert len(seen) > 1


def test_a_run_with_another_driver_removes_a_killed_save(private_state):
    ann, bo = (stored(private_state / "drivers" / name / "a.npz") for name in ("ann", "bo"))
    for _ in after_each_kill(lambda: ann.save(1), lambda: ann.save(2)):
        bo.load()
        assert names(private_state) <= {"a.npz", "a.npz.previous"}
        assert ann.load() in (1, 2)


def test_deleting_takes_every_copy_and_no_other_file(tmp_path):
    file = stored(tmp_path / "a.npz")
    others = {"a.npz.mine", "axnpz", ".a.npz.2.new.partial", "b.npz.previous"}

    def prepare():
        for name in others:
            (tmp_path / name).touch()
        file.save(1)
        file.save(2)
        file.retire()
        file.path.write_text("damaged")
        file.save(3)

    for _ in after_each_kill(prepare, lambda: file.save(4)):
        before = names(tmp_path)
        assert {each.name for each in delete_with_copies(file.path)} == before - others
        assert names(tmp_path) == others


@pytest.mark.parametrize("delete", [StateFile.delete, lambda file: delete_with_copies(file.path)])
def test_a_killed_deletion_leaves_the_file_in_sight_or_nothing(tmp_path, delete):
    file = stored(tmp_path / "ann" / "a.npz")

    def prepare():
        file.save(1)
        file.save(2)
        killed(lambda: file.save(3), 0)

    for _ in after_each_kill(prepare, lambda: delete(file)):
        assert file.path.exists() or not names(tmp_path)
    assert not names(tmp_path)


def test_a_killed_write_is_removed_by_the_next_and_one_under_way_is_not(tmp_path, monkeypatch):
    path = tmp_path / "source.npz"
    assert killed(lambda: FORMAT.write(path, {}, {}), 0) and names(tmp_path)
    monkeypatch.setattr(os, "fchmod", lambda *_: storage.remove_leftovers(path))
    FORMAT.write(path, {}, {})
    assert names(tmp_path) == {"source.npz"}


def test_the_scratch_of_a_killed_run_is_removed_and_a_living_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def run():
        with storage.scratch_folder() as folder:
            (folder / "dead").touch()

    with storage.scratch_folder() as living:
        (living / "living").touch()
        assert killed(run, 0) and names(tmp_path) == {"dead", "living"}
        storage.remove_leftovers()
        assert names(tmp_path) == {"living"}
