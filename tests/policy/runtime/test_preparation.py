import numpy as np
import pytest
import torch
from PIL import Image
from PIL.Image import Resampling

from training.grpo.toys import toy_policy
from xfly_core.camera import Camera
from xfly_policy.runtime.preparation import crop, crop_fractions
from xfly_policy.runtime.resizing import resize

SQUARE, WIDE = Camera(), Camera(16 / 9)


def prepared(image, source=None, trained=SQUARE, size=32, resample=Resampling.BICUBIC):
    return resize(crop(torch.from_numpy(image[None]), source, trained), size, resample)[0].numpy()


def noise(width, height):
    return np.random.default_rng(0).integers(256, size=(height, width, 3), dtype=np.uint8)


def seen_through(camera, width):
    """A wall one metre ahead, redder to the right and greener downward."""
    half_width, half_height = camera.half_extent
    x, y = ((np.arange(n) + 0.5) / n * 2 - 1 for n in (width, round(width / camera.aspect)))
    red, green = np.meshgrid(half_width * x, half_height * y)
    return (128 + 60 * np.stack([red, green, 0 * red], axis=-1)).clip(0, 255).round().astype(np.uint8)


@pytest.mark.parametrize(
    ("source", "trained", "kept"),
    [
        (SQUARE, SQUARE, (1, 1)),
        (WIDE, WIDE, (1, 1)),  # OpenFly's frames are resized whole
        (Camera(1, 120), SQUARE, (3**-0.5, 3**-0.5)),
        (Camera(1, 60), SQUARE, (1, 1)),  # a narrow lens keeps all that it has
        (WIDE, SQUARE, (9 / 16, 1)),
        (Camera(0.5), SQUARE, (1, 0.5)),
        (SQUARE, WIDE, (1, 9 / 16)),
    ],
)
def test_the_share_of_a_frame_that_is_kept(source, trained, kept):
    assert crop_fractions(source, trained) == pytest.approx(kept)


@pytest.mark.parametrize(
    ("camera", "width"),
    [(SQUARE, 448), (Camera(16 / 9, 125), 1920), (Camera(4 / 3, 110), 640), (Camera(0.5), 201)],
)
def test_any_lens_that_is_wide_enough_shows_the_trained_view(camera, width):
    difference = prepared(seen_through(camera, width), camera).astype(int) - seen_through(SQUARE, 32)
    assert np.abs(difference).max() <= 1


def test_a_frame_of_the_right_size_is_untouched_and_an_unknown_lens_is_cropped_to_the_aspect():
    image = noise(64, 32)
    assert np.array_equal(prepared(image), image[:, 16:48])


@pytest.mark.parametrize("resample", [Resampling.BICUBIC, Resampling.LANCZOS, Resampling.BILINEAR])
@pytest.mark.parametrize("size", [(160, 90), (16, 9)])
def test_resizing_is_pillows(resample, size):
    image = noise(*size)
    known = np.array(Image.fromarray(image).resize((32, 32), resample))
    assert np.abs(prepared(image, WIDE, WIDE, resample=resample).astype(int) - known).max() <= 2


def test_a_policy_takes_read_only_frames_and_views_of_other_channel_orders():
    bgr = np.frombuffer(bytes([0, 0, 255] * 35), np.uint8).reshape(1, 5, 7, 3)
    images = toy_policy().prepare(bgr[..., ::-1])
    assert images.dtype == torch.uint8
    assert images.tolist() == [[[[255, 0, 0]] * 2] * 2]
