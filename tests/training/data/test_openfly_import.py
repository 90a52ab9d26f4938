"""`xfly import` on OpenFly's layouts, and the training set that it writes."""

import json
import tarfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import numpy as np
import pytest

from training.data import bags
from training.data.bags import Imported, refusal
from training.data.routes import LANDING, png, route, write_annotations, write_parquet, write_pngs
from xfly_core.cli import main
from xfly_core.errors import InputError
from xfly_training.data.importers import importing
from xfly_training.data.training_set import MANIFEST, TrainingSet


def frame_numbers(imported, index=0):
    return (imported.frames(index)[:, 0, 0, 0] / 10).round().tolist()


def one_route(root, **options):
    record, dense = route()
    write_parquet(root, record, dense, **options)
    return write_annotations(root, [record])


def test_parquet_gives_every_dense_frame_from_the_start(tmp_path):
    one_route(tmp_path / "OpenFly")
    imported = Imported(tmp_path, tmp_path / "OpenFly")
    dense = route()[1]
    assert frame_numbers(imported) == list(range(2, len(dense)))  # the first action merges three steps
    np.testing.assert_allclose(imported.episodes[0].task.poses[:, :3], dense[2:, :3])
    assert imported.summary == {"episodes": 1, "frames": len(dense) - 2, "skipped": []}


def test_pngs_give_the_listed_frames_and_stop_comes_after_the_landing(tmp_path):
    record, _ = route(LANDING)
    write_pngs(tmp_path / "frames", record)
    imported = Imported(tmp_path, write_annotations(tmp_path, [record]), "--frames", tmp_path / "frames")
    (episode,) = imported.episodes
    assert episode.frame_steps.tolist() == frame_numbers(imported) == [0, 1, 4, 5, 7, 8, 9, 10]
    assert (episode.stopped, len(episode.task.poses), episode.task.goal[2]) == (True, 11, -300)


def test_all_domains_and_bags_go_into_one_set(tmp_path):
    records = [
        route(name=f"env_{scene}/astar_data/a/b")[0] for scene in ("ue_bigcity", "airsim_gz", "gs_ecust")
    ]
    for record in records:
        write_pngs(tmp_path, record)
    bag = bags.write_bag(tmp_path / "bag", bags.missions(1))
    imported = Imported(tmp_path, bag, write_annotations(tmp_path, records))
    assert imported.set.domains.tolist() == ["bags", "ue", "airsim", "gs"]
    assert imported.set.frame_counts.tolist() == [14, 12, 12, 12]


def test_frames_carry_the_camera_that_recorded_them(tmp_path):
    records = [route(name=f"env_{scene}/astar_data/high_average/b")[0] for scene in ("airsim_16", "gs_ecust")]
    for record in records:
        write_pngs(tmp_path, record)
    episodes = Imported(tmp_path, write_annotations(tmp_path, records)).episodes
    assert [(e.task.camera.aspect, e.task.camera.pitch) for e in episodes] == [(16 / 9, 0), (4 / 3, -40)]


def test_bad_records_and_frames_are_named_and_cost_only_themselves(tmp_path):
    records = [route(name=f"env_ue_a/{name}")[0] for name in ("absent", "cut", "moved", "gap", "bad", "good")]
    dense = route()[1]
    cut = write_parquet(tmp_path, records[1], dense)
    cut.write_bytes(cut.read_bytes()[:300])
    write_parquet(tmp_path, records[2], dense + 1)
    (write_pngs(tmp_path, records[3]) / "20250109_4.png").write_bytes(b"")
    del records[4]["pos"]
    write_pngs(tmp_path, records[5])
    lines = [json.dumps(record) for record in records]
    (tmp_path / "train.jsonl").write_text("\n".join([lines[0][:60], *lines]))
    file = str(tmp_path / "train.jsonl")
    assert main(["import", file, "--out", str(tmp_path / "refused"), "--json", file]) == 2
    imported = Imported(tmp_path, tmp_path / "train.jsonl")
    assert [episode.task.name for episode in imported.episodes] == ["env_ue_a/gap", "env_ue_a/good"]
    assert 4 not in frame_numbers(imported)
    causes = [
        "0: broken JSON",
        "bad): `pos` is missing",
        "absent: it has no",
        "cut: ",
        "moved: all",
        "gap: 1 of",
    ]
    for skip, cause in zip(imported.skipped.splitlines(), causes, strict=True):
        assert cause in skip


def test_missing_frames_and_unknown_files_are_explained(tmp_path, capsys):
    assert "--frames" in refusal(tmp_path, capsys, write_annotations(tmp_path / "a" / "b", [route()[0]]))
    (tmp_path / "notes.txt").write_text("hello")
    assert "neither a bag" in refusal(tmp_path, capsys, tmp_path / "notes.txt")
    assert "does not exist" in refusal(tmp_path, capsys, tmp_path / "nothing")


def test_an_interrupted_import_resumes_with_its_finished_parts(tmp_path, monkeypatch):
    records = [route(name=f"env_ue_a/{number}")[0] for number in range(3)]
    folders = [write_pngs(tmp_path, record) for record in records]
    annotations, import_routes = write_annotations(tmp_path, records), importing.import_routes

    def interrupted(routes, *arguments):
        yield from import_routes(routes, *arguments)
        if routes[0].task.name == "env_ue_a/1":
            raise KeyboardInterrupt

    monkeypatch.setattr(importing, "ROUTES_PER_PART", 1)
    with monkeypatch.context() as patch:
        patch.setattr(importing, "import_routes", interrupted)
        assert main(["import", str(annotations), "--out", str(tmp_path / "set0")]) == 130
    assert not (tmp_path / "set0").exists()
    folders[0].rename(tmp_path / "not needed again")
    imported = Imported(tmp_path, annotations)
    assert imported.summary == {"episodes": 3, "frames": 36, "skipped": []}
    assert frame_numbers(imported, 0) == frame_numbers(imported, 1)


def test_frames_are_shrunk_whole_into_a_plain_tar_that_workers_can_read(tmp_path):
    imported = Imported(tmp_path, one_route(tmp_path, image=partial(png, size=(960, 540))))
    with tarfile.open(next(imported.out.glob("*.tar"))) as tar:
        assert len(tar.getnames()) == imported.summary["frames"]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        frames = pool.submit(imported.set.frames, 0, [3, 0]).result()
    assert frames.shape == (2, 448, 796, 3)
    np.testing.assert_allclose(frames[:, 0, 0], [(50, 50, 0), (20, 50, 0)], atol=2)


def test_a_damaged_or_newer_set_is_refused_by_name(tmp_path):
    imported = Imported(tmp_path, one_route(tmp_path))
    next(imported.out.glob("*.tar")).write_bytes(b"")
    with pytest.raises(InputError, match="damaged at byte"):
        imported.frames()
    for text, cause in (('{"format_version": 2}', "format version 2"), ("{", "damaged")):
        (imported.out / MANIFEST).write_text(text)
        with pytest.raises(InputError, match=cause):
            TrainingSet(imported.out)
    with pytest.raises(InputError, match="not a training set"):
        TrainingSet(tmp_path)
