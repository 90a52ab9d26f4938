"""The landmark finder, with its real weights, on drawn pictures."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from transformers import BertConfig

from xfly_core.errors import InputError
from xfly_policy.backbones.siglip.candidates import cut_out, strongest_blobs
from xfly_policy.backbones.siglip.colour_words import colour_ranges, colours_in
from xfly_policy.backbones.siglip.colours import colour_shares
from xfly_policy.backbones.siglip.finder import LandmarkFinder
from xfly_policy.backbones.siglip.int8 import Int8Linear
from xfly_policy.backbones.siglip.loading import load_siglip
from xfly_policy.backbones.siglip.phrases import things_in
from xfly_policy.backbones.siglip.quadtree import tile
from xfly_policy.backbones.siglip.tower import Layers, Tower, patches_of

MODEL = "google/siglip2-base-patch16-224"
CPU = torch.device("cpu")
HORIZON = 12  # rows of cells
HOUSE = np.s_[13:21, 2:10]  # cells
COURT = np.s_[18:26, 15:27]


@pytest.fixture(scope="module")
def siglip():
    return load_siglip(MODEL)


@pytest.fixture(scope="module")
def finder(siglip):
    with pytest.MonkeyPatch.context() as patch:  # the tokenizer takes seconds to read
        patch.setattr("xfly_policy.backbones.siglip.finder.load_siglip", lambda name: siglip)
        return LandmarkFinder(MODEL, CPU)


@pytest.fixture(scope="module")
def picture():
    """A red house and a blue tennis court, on grass under a clear sky."""
    grass = np.random.RandomState(0).normal((80, 120, 60), 8, (448, 448, 3))
    grass[: 16 * HORIZON] = np.linspace((100, 150, 225), (195, 215, 240), 16 * HORIZON)[:, None]
    image = Image.fromarray(grass.astype(np.uint8))
    draw = ImageDraw.Draw(image)
    draw.rectangle((45, 260, 150, 330), (190, 40, 35))
    draw.polygon([(35, 260), (97, 212), (160, 260)], (70, 55, 50))
    draw.rectangle((88, 292, 108, 330), (70, 45, 30))
    for left in 56, 120:
        draw.rectangle((left, 274, left + 20, 296), (40, 50, 70), "white", 3)
    draw.rectangle((244, 292, 428, 412), (45, 95, 190))
    for box in (256, 304, 416, 400), (256, 316, 416, 388), (294, 316, 378, 352), (294, 352, 378, 388):
        draw.rectangle(box, outline="white", width=2)
    draw.line((336, 298, 336, 406), (20, 20, 20), 3)
    return torch.from_numpy(np.array(image))[None]


def pixels_of(images):
    return images.permute(0, 3, 1, 2) / 127.5 - 1


def test_each_phrase_finds_its_own_thing_and_an_absent_one_stays_low(finder, picture):
    phrases = ["the red house", "tennis court next to the red house", "lighthouse"]
    maps = finder.maps(picture.expand(3, -1, -1, -1), 1.0, phrases)
    assert maps.shape == (3, 2, 28, 28) and maps.dtype == torch.float32
    house, court, absent = maps[:, 0]
    assert house[HOUSE].max() == house.max() > 0.5 and house[COURT].max() < 0.1
    assert court[COURT].max() == court.max() > 0.5 and court[HOUSE].max() < 0.25
    assert absent.max() < 0.3
    sky = maps[0, 1]
    assert sky[: HORIZON - 1].min() > 0.9 and sky[HORIZON:].max() < 0.1


def test_of_two_alike_the_one_beside_the_named_neighbour_leads(finder, picture):
    twins = picture.clone()
    twins[0, 192:336, 256:384] = picture[0, 192:336, 32:160]
    twins[0, 336:420, 244:430] = picture[0, 328:412, 244:430]
    far, beside = HOUSE, np.s_[13:21, 16:24]
    phrases = ["red house", "red house by the blue court"]
    either, named = finder.maps(twins.expand(2, -1, -1, -1), 1.0, phrases)[:, 0].logit()
    assert abs(either[beside].max() - either[far].max()) < 1
    assert named[beside].max() > named[far].max() + 2


def test_a_wide_frame_is_read_alike_and_the_wrong_colour_counts_against_a_thing(finder, picture):
    red, yellow = finder.maps(picture.expand(2, -1, -1, -1), 16 / 9, ["red house", "yellow house"])[:, 0]
    assert red[HOUSE].max() == red.max() > 2 * yellow.max()


def test_a_blank_frame_matches_nothing_whatever_the_words(finder):
    black = torch.zeros(1, 448, 448, 3, dtype=torch.uint8)
    maps = finder.maps(black, 4 / 3, ["<eos> 红色 " * 50])
    assert not maps.any()


def test_other_frames_and_models_are_refused(finder, picture, tmp_path):
    with pytest.raises(InputError, match="448"):
        finder.maps(picture[:, :224], 1.0, ["mast"])
    with pytest.raises(InputError, match="1 frames but 2 phrases"):
        finder.maps(picture, 1.0, ["mast", "barn"])
    BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="its type is bert"):
        LandmarkFinder(str(tmp_path), CPU)


def test_the_tower_gives_the_stock_embedding(siglip, finder, picture):
    vision = siglip[0].vision_model
    pixels = F.avg_pool2d(pixels_of(picture), 2)
    stock = F.normalize(vision(pixels).pooler_output)
    for tower, least in (Tower(vision, Layers(CPU, int8=False)), 0.9999), (finder.tower, 0.98):
        tokens = tower.project(patches_of(pixels)) + tower.positions(14)
        for block in tower.blocks:
            tokens = block(tokens)
        assert (tower.head.pooled(tokens, torch.zeros(1, 196)) * stock).sum() > least


@pytest.mark.parametrize("gelu", [False, True])
def test_int8_layers_match_floats_despite_outliers(gelu):
    random = torch.Generator().manual_seed(0)
    weight, bias, tokens = (torch.randn(shape, generator=random) for shape in [(48, 256), (48,), (2, 9, 256)])
    weight /= 16
    tokens[0, 0] = 0
    tokens[0, 1] = -tokens[0, 1].abs()
    tokens[1, :, 7] = 900  # would leave the other inputs one level
    weight[:, 7] = 0
    tokens[1, :, 8] = 12
    exact = F.linear(tokens, weight, bias)
    exact = F.gelu(exact, approximate="tanh") if gelu else exact
    error = Int8Linear(weight, bias, gelu, limit=6)(tokens) - exact
    assert error.square().mean(dim=-1).sqrt().max() < 0.03  # for every token; outputs are about 1


def test_the_quadtree_keeps_detail_whole_and_covers_every_cell(picture):
    pixels = torch.cat([pixels_of(picture), torch.zeros(1, 3, 448, 448)])
    tiling = tile(pixels)
    assert tiling.places.shape == (2, 403)
    for of_cell in tiling.of_cell:
        assert set(of_cell.bincount().tolist()) == {1, 4, 16}
    window = 17 * 28 + 4
    assert torch.equal(tiling.patches[0, tiling.of_cell[0, window]], patches_of(pixels)[0, window])
    assert (tiling.of_cell[0] == tiling.of_cell[0, 0]).sum() == 16  # a corner of the sky


def test_crops_are_squares_of_the_scene_around_separate_blobs():
    logits = torch.full((1, 28, 28), -9.0)
    logits[0, 10, 20] = 2
    logits[0, 27, 0] = 1
    candidates = strongest_blobs(logits.flatten(1), aspect=4.0)
    assert candidates.centres[0].tolist() == [[20.5, 10.5], [0.5, 27.5]]
    assert candidates.sizes[0, 0].tolist() == [2.5, 10]
    pixels = torch.zeros(1, 3, 448, 448)
    pixels[..., 160:176, 320:336] = pixels[..., 432:, :16] = 1
    crops, middles = cut_out(pixels, candidates, 100)
    for crop, (column, row) in zip(crops[0], (100 * middles[0]).long(), strict=True):
        assert crop[0, row, column] == pytest.approx(1)
        assert crop.mean() == pytest.approx(1 / 25, abs=0.005)


@pytest.mark.parametrize(
    ("phrase", "things", "colours"),
    [
        ("The Yellow  Warehouse", ["yellow warehouse"], ["yellow"]),
        ("a car park next to the blue shed", ["car park", "blue shed"], []),
        ("gray hall with the dark roof", ["gray hall with the dark roof"], ["grey", "black"]),
        ("dark red-roofed barn", ["dark red-roofed barn"], ["red"]),
        ("greenhouse", ["greenhouse"], []),
    ],
)
def test_a_phrase_has_a_subject_and_colours(phrase, things, colours):
    assert things_in(phrase) == things
    assert colours_in(things[0]) == colours


def test_paints_have_their_own_colour_and_little_of_any_other():
    paints = {
        "red": (170, 50, 45),
        "yellow": (220, 200, 90),
        "green": (70, 120, 70),
        "blue": (70, 130, 200),
        "white": (235, 235, 230),
        "grey": (130, 130, 135),
        "black": (35, 35, 40),
    }
    for index, paint in enumerate(paints.values()):
        pixels = pixels_of(torch.tensor(paint).expand(1, 56, 56, 3))[0]
        shares = colour_shares(pixels, torch.from_numpy(colour_ranges(list(paints))))[:, 0, 0]
        assert shares.round().tolist() == np.eye(len(paints))[index].tolist()
