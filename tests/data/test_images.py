"""Image files and their folders, as people keep them."""

import numpy as np
import pytest
from PIL import Image

from planefold.data.images import open_image, read_folder, survey
from planefold.errors import PlanefoldError

RAMP = np.arange(256).reshape(16, 16)


def folder(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8)).save(root / name)
    return read_folder(root)


@pytest.mark.parametrize(
    ("names", "labels", "held_out"),
    [
        ("train/cat train/dog val/cat", "cat dog cat", [False, False, True]),
        ("test/cat train/dog valid/cat", "cat dog cat", [True, False, False]),
        ("Testing/a Training/a Training/b", "a a b", [True, False, False]),
        ("seg_test/x/a seg_test/x/b seg_train/x/a seg_train/x/b", "a b a b", [1, 1, 0, 0]),
        ("pets/train/cat pets/train/dog pets/val/dog", "cat dog dog", [False, False, True]),
        ("train/cat train/dog", "cat dog", None),
        ("pets/cat pets/dog", "cat dog", None),
        ("car train", "car train", None),
        ("car/old plane/old train/new train/old", "car plane train train", None),
        ("latest/a pretest/b", "latest pretest", None),
    ],
)
def test_classes_and_splits(tmp_path, names, labels, held_out):
    found = folder(tmp_path, [f"{name}/1.png" for name in names.split()])
    assert found.labels == labels.split()
    assert (None if found.held_out is None else found.held_out.tolist()) == held_out


def test_a_test_folder_with_no_classes_is_left_out(tmp_path):
    found = folder(tmp_path, ["test/1.png", "train/a/1.png", "train/b/1.png", "val/a/1.png"])
    assert (found.labels, found.held_out.tolist()) == (["a", "b", "a"], [False, False, True])
    assert "test/1.png" in found.left_out[0]


def test_images_with_no_subfolders_have_no_labels(tmp_path):
    with pytest.raises(PlanefoldError, match="has no images"):
        read_folder(tmp_path)
    found = folder(tmp_path, ["2.png", "1.png"])
    assert (found.names, found.labels, found.held_out) == (["1.png", "2.png"], None, None)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a.pgm", (RAMP * 257).astype(np.uint16)),
        ("a.png", (RAMP * 257).astype(np.uint16)),
        ("a.tif", (RAMP * 4095 / 255).round().astype(np.uint16)),
        ("a.tif", (RAMP * 257).astype(np.int32)),
        ("a.tif", (RAMP * 1_000_000).astype(np.int32)),
        ("a.tif", (RAMP / 255).astype(np.float32)),
        ("a.tif", RAMP.astype(np.float32)),
        ("a.tif", (RAMP / 127.5 - 1).astype(np.float32)),
    ],
)
def test_deep_images_keep_their_shades(tmp_path, name, values):
    Image.fromarray(values).save(tmp_path / name)
    assert np.array_equal(np.asarray(open_image(tmp_path / name))[..., 0], RAMP)


def test_a_dark_deep_image_stays_dark_among_others():
    bright, dark = (Image.fromarray((RAMP * gain).astype(np.int32)) for gain in (257, 1))
    assert np.asarray(open_image(dark, survey([bright, dark])[1])).max() == 1


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_ink_on_a_transparent_image_shows(ink, paper, mode):
    pixels = np.dstack([np.full((16, 16, 3), ink), 255 * np.eye(16)]).astype(np.uint8)
    shown = np.asarray(open_image(Image.fromarray(pixels).convert(mode)))[..., 0]
    assert np.array_equal(shown, np.where(np.eye(16), ink, paper))


def test_a_cut_out_is_read_as_frameworks_read_it():
    image = Image.fromarray(np.dstack([200 * np.eye(16)] * 4).astype(np.uint8))
    assert np.array_equal(open_image(image), image.convert("RGB"))
