"""Learning a site's landmarks, in the generated yard and with SigLIP's real weights."""

import json

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F

from sim_bridge.mesh import yard
from xfly_core import cli
from xfly_core.camera import Camera
from xfly_policy.backbones.map_layout import MATCH
from xfly_policy.checkpoint import BUNDLED, LANDMARK, read_config, read_weights
from xfly_policy.policy import Policy
from xfly_sim_bridge.mesh.cache import open_site
from xfly_sim_bridge.mesh.simulator import MeshSimulator
from xfly_sim_bridge.simulator import Views
from xfly_training.landmarks.regression import Cells, fit_corrections
from xfly_training.landmarks.sightings import truth_of

BARN = np.array(yard.LANDMARKS[0]["outline"], float)
SITE = ["--scene", "yard.obj", "--landmarks", "landmarks.json"]


@pytest.fixture
def site(tmp_path, monkeypatch):
    """The barn has a name that tells nothing of its looks."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    landmarks = [{"phrase": "Old Dairy", "outline": BARN.tolist()}, yard.LANDMARKS[2]]
    (tmp_path / "landmarks.json").write_text(json.dumps(landmarks))
    return open_site(yard.write_obj(tmp_path))


def view(site, pose, camera):
    views = Views.through([camera], [site.name], np.array([pose]), np.zeros(1, int), (448, 448))
    drawn = MeshSimulator(site).render(views)
    return drawn.rgb, truth_of(drawn.depth[0], np.array(pose), camera, [BARN])


def test_from_above_the_barn_covers_the_cells_of_its_roof(site):
    """56 m over the roof, a cell is 4 m wide. With the margin, the 30 x 20 m roof is about 8 x 5 cells."""
    _, truth = view(site, [55.0, 50.0, yard.GROUND + 76, 0.0], Camera(pitch=-90))
    assert (truth.coverage[0, 11:17, 12:16] == 1).all()
    assert truth.coverage.sum() == pytest.approx(30 * 20 / 4**2, rel=0.15)
    assert truth.near[0, 10:18, 11:17].all() and not truth.near[0, :7].any()


def test_a_correction_tells_a_landmark_from_a_decoy_that_ranks_higher():
    random = torch.Generator().manual_seed(0)
    kinds = torch.arange(3000) % 3  # the landmark, a decoy, and the ground
    embeddings = F.normalize(F.one_hot(kinds, 16) + 0.1 * torch.randn(3000, 16, generator=random))
    ranks, shown = torch.tensor([-1.0, 2.0, -5.0])[kinds, None], kinds[:, None] == 0
    doubted = torch.arange(3000)[:, None] < 900  # these are labelled wrongly
    corrections, loss = fit_corrections(Cells(embeddings, ranks, shown ^ doubted, 1.0 * ~doubted), 1.0)
    corrected = ranks + embeddings @ corrections[:, :-1].T + corrections[:, -1]
    assert torch.equal(corrected > 0, shown) and loss < 0.05


def test_a_landmark_is_found_by_its_name_once_learned_and_bc_keeps_it(site, tmp_path):
    brief = ["landmarks.routes=3", "bc.routes=1", "bc.fit.steps=1", "bc.fit.batch=2"]
    assert cli.main(["train", "bc", *SITE, "--out", "run", "--device", "cpu", "--set", *brief]) == 0

    learned, bundled = tmp_path / "run" / "landmarks", BUNDLED["open"]
    weights, key = read_weights(learned), LANDMARK + "old dairy"
    assert torch.equal(read_weights(tmp_path / "run")[key], weights.pop(key))
    torch.testing.assert_close(weights, read_weights(bundled), rtol=0, atol=0, check_dtype=False)
    assert read_config(learned).hover_bias == read_config(bundled).hover_bias

    policy, camera = Policy.load(learned), Camera(pitch=-20)
    rgb, truth = view(site, [-30.0, 70.0, yard.GROUND + 40, 0.1], camera)

    def match(instruction):
        frame = policy.look(policy.prepare(rgb, camera), policy.tokenize([instruction]))
        return frame[0, :, MATCH].view(28, 28).float().numpy()

    dairy, windmill = match("Go to the old  dairy"), match("Fly to the windmill.")
    around = cv2.dilate(truth.near[0].astype(np.uint8), np.ones((3, 3))).astype(bool)
    assert dairy[truth.coverage[0] > 0].max() > 0.7 and dairy[~around].max() < 0.5
    policy.backbone.known_landmarks.clear()
    assert match("Go to the old dairy").max() < 0.3
    np.testing.assert_array_equal(match("Fly to the windmill."), windmill)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("landmarks", "on a site"),
        ("bc --preset smoke --set landmarks.routes=2", "no effect"),
        ("bc --preset open --set landmarks.routes=2", "no effect"),
        ("landmarks --scene yard.obj", "need --landmarks"),
    ],
)
def test_what_cannot_be_learned_is_refused(site, capsys, arguments, cause):
    assert cli.main(["train", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err


def test_two_landmarks_that_are_read_alike_are_refused(site, tmp_path, capsys):
    landmarks = {"old barn": BARN.tolist(), "old barn on your left": [[-60, 20]]}
    (tmp_path / "landmarks.json").write_text(json.dumps(landmarks))
    assert cli.main(["train", "landmarks", *SITE]) == 2
    assert "both read as 'old barn'" in capsys.readouterr().err
