import re

import numpy as np
import pandas as pd
import pytest
import traffic_scenes as traffic

from driver_tl_ros.cli.tracks import learn_tracks, predict_tracks
from driver_tl_ros.errors import UserError
from driver_tl_ros.offline.tracks.track_files import read_tracks
from driver_tl_ros.samples import Steering
from driver_tl_ros.trajectory.dgsm import model_file

CLEAN = "track_id,frame_id,timestamp_ms,x,y\n1,1,100,1.5,2.25\n1,2,200,2.5,2.25\n2,2,200,9.5,-1\n"


def predicted(path, model=model_file.BUILT_IN):
    predict_tracks(model, path, path.with_suffix(".out"))
    return pd.read_csv(path.with_suffix(".out")).set_index(["track_id", "frame_id", "step"])


def test_every_row_from_a_tracks_20th_is_predicted_from_the_past_alone(tmp_path):
    frames = [f for f in traffic.frames(traffic.ring, 12) if not 5 < f.time < 6.5]
    whole = predicted(traffic.write_csv(tmp_path / "whole.csv", frames))
    rows = pd.read_csv(tmp_path / "whole.csv")
    due = rows[rows.groupby("track_id").cumcount() >= 19]
    expected = {
        (t, f, s) for t, f in due[["track_id", "frame_id"]].to_numpy() for s in range(1, 41)
    }
    assert set(whole.index) == expected
    assert len(whole) == len(expected)
    cut = predicted(traffic.write_csv(tmp_path / "cut.csv", frames[:-20]))
    assert cut.equals(whole.loc[cut.index])


def test_learning_overwrites_nothing_but_a_model(tmp_path):
    tracks = traffic.write_csv(tmp_path / "tracks.csv", traffic.frames(traffic.ring, 12))
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(UserError, match="is not a trajectory model"):
        learn_tracks([tracks], tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_pedestrian_in_a_table_walks_on(tmp_path):
    rows = "".join(f"1,{n},pedestrian,{0.13 * n},{0.03 * (n % 2)}\n" for n in range(20))
    (tmp_path / "a.csv").write_text("track_id,frame_id,agent_type,x,y\n" + rows)
    assert predicted(tmp_path / "a.csv").iloc[-1].tolist() == pytest.approx([7.67, 0], abs=0.1)


def test_a_bag_is_predicted_with_its_own_ids_and_only_futures_are_replaced(tmp_path):
    from driver_tl_ros.recordings.bags.standard import write_bag

    samples = traffic.from_a_car(4, lambda t: {71: 30 + 15 * t, "=x": 15 * t - 3.5j})
    stamped = [sample._replace(time=100 + sample.time) for sample in samples]
    write_bag(tmp_path / "bag", [Steering(100.0, 0.0), *stamped])
    for _ in range(2):
        predict_tracks(model_file.BUILT_IN, tmp_path / "bag", tmp_path / "futures.csv")
    rows = pd.read_csv(tmp_path / "futures.csv", dtype={"id": str})
    assert set(rows["id"]) == {"71", "'=x"}
    lead = rows[(rows["id"] == "71") & (rows["time"] == 103)]
    assert lead["horizon"].tolist() == [0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4]
    assert np.allclose(lead["x"], 75 + 15 * lead["horizon"], atol=2)
    with pytest.raises(UserError, match="not a CSV of futures"):
        predict_tracks(model_file.BUILT_IN, tmp_path / "bag", tmp_path / "bag" / "metadata.yaml")


def test_ids_stay_text(tmp_path):
    rows = "".join(f'"=a,%d",{n},{n},0\n' for n in range(20))
    (tmp_path / "odd.csv").write_text("track_id,frame_id,x,y\n" + rows)
    assert predicted(tmp_path / "odd.csv").index[0] == ("'=a,%d", 19, 1)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", ").upper(),
        'Site "A", May\n\n' + CLEAN + ",,,,\n\n",
        CLEAN + CLEAN,
        "x,y,frame_id,track_id\n9.5,-1,2.0,2.0\n2.5,2.25,2.0,1\n1.5,2.25,1.0,1\n",
    ],
)
def test_files_as_people_save_them_read_alike(tmp_path, saved):
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    table = read_tracks(tmp_path / "saved.csv")
    assert (table.ids.tolist(), table.frame_ids.tolist()) == (["1", "1", "2"], [1, 2, 2])
    assert table.points.tolist() == [1.5 + 2.25j, 2.5 + 2.25j, 9.5 - 1j]


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("", "no line names the columns"),
        (CLEAN.replace(",y", ",z"), "column named y"),
        (CLEAN.replace("9.5", "nan"), "line 4: x is 'nan'"),
        (CLEAN.replace("1,2,200", "1,1.5,200"), "line 3: frame_id"),
        (CLEAN.replace("1,2,200", "1,1,100"), "second position in frame 1"),
        (CLEAN.replace("200", "140"), "40 ms apart"),
        (CLEAN + "3,3,300,1", "line 5: y"),
        (CLEAN + "3,3,300,1,5,2,5\n", "line 5"),
        (CLEAN + "".join(f"{n},7,700,{n},0\n" for n in range(1001)), "limit of 1000"),
    ],
    ids=lambda value: value[-12:],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, saved, cause):
    (tmp_path / "bad.csv").write_text(saved)
    with pytest.raises(UserError, match=re.escape(cause)):
        read_tracks(tmp_path / "bad.csv")


def test_an_input_is_never_overwritten(tmp_path):
    (tmp_path / "a.csv").write_text(CLEAN)
    with pytest.raises(UserError, match="also an input"):
        predict_tracks(model_file.BUILT_IN, tmp_path / "a.csv", tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == CLEAN


def test_learning_is_repeatable_and_can_go_on_from_its_own_model(tmp_path):
    pytest.importorskip("torch")
    sites = [
        traffic.write_csv(tmp_path / layout.__name__ / "0.csv", traffic.frames(layout, 20)).parent
        for layout in (traffic.slalom, traffic.ring)
    ]
    quick = ["trajectory.site_steps:=20"]
    learn_tracks(sites, tmp_path / "both.npz", overrides=quick)
    learn_tracks(sites[:1], tmp_path / "one.npz", overrides=quick)
    resumed = [*quick, f"trajectory.model:={tmp_path / 'one.npz'}"]
    learn_tracks(sites[1:], tmp_path / "two.npz", overrides=resumed)
    assert (tmp_path / "both.npz").read_bytes() == (tmp_path / "two.npz").read_bytes()
    assert [each.number for each in model_file.read(tmp_path / "two.npz").scenarios] == [1, 2]


def test_every_bad_table_is_named_before_any_training(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("x,y\n")
    with pytest.raises(UserError, match=r"a\.csv.*b\.csv"):
        learn_tracks([tmp_path], tmp_path / "model.npz")
    assert not (tmp_path / "model.npz").exists()


def test_a_bad_bag_is_reported_and_the_good_one_is_learnt(tmp_path):
    pytest.importorskip("torch")
    from driver_tl_ros.recordings.bags.standard import write_bag

    scenes = [traffic.scene(frame) for frame in traffic.frames(traffic.ring, 15, start=100)]
    samples = [(Steering(each.ego.time, 0.0), each.ego, each.objects) for each in scenes]
    write_bag(tmp_path / "good", [sample for three in samples for sample in three])
    (tmp_path / "bad.mcap").write_bytes(b"not a bag")
    paths = [tmp_path / "bad.mcap", tmp_path / "good"]
    with pytest.raises(UserError, match=r"bad\.mcap.*holds all the rest"):
        learn_tracks(paths, tmp_path / "model.npz", overrides=["trajectory.site_steps:=2"])
    (learnt,) = model_file.read(tmp_path / "model.npz").scenarios
    assert np.abs(learnt.memory.future[:, 9]).mean() == pytest.approx(5.6, abs=0.5)
