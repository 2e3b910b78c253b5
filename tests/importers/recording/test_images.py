"""Images reach a model at the size, and with the pixels, that it was trained on."""

import tarfile
from functools import cache

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import nn

import planefold as pf

DIGITS = load_digits()
Y = DIGITS.target[DIGITS.target < 6][:480]
GREY = DIGITS.images[DIGITS.target < 6][:480, ..., None] / 16
# The classes 3 to 5 are told from 0 to 2 by their colour alone.
SHAPES = np.stack([GREY[np.roll(np.flatnonzero(y % 3 == Y), -i)[0]] for i, y in enumerate(Y)])
TINTS = np.where(Y[:, None] < 3, [1, 0.6, 0.2], [0.2, 0.6, 1])[:, None, None]
NOISE = np.random.default_rng(0).random((480, 8, 8, 3))
PIXELS = (140 + 45 * SHAPES * TINTS + 25 * NOISE).astype(np.uint8)
UNIT = PIXELS / 255
WAYS = {
    "pixels from 0 to 1.": UNIT,
    "pixels from 0 to 255.": 1.0 * PIXELS,
    "pixels from -1 to 1.": 2 * UNIT - 1,
    "the images' own means": (UNIT - UNIT.mean((0, 1, 2))) / UNIT.std((0, 1, 2)),
    "ImageNet's means (0.485": (UNIT - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    "0 to 255 in the order blue, green, red.": 1.0 * PIXELS[..., ::-1],
}


def cnn(seed=0):
    torch.manual_seed(seed)
    convolution = [nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8, momentum=0.5), nn.ReLU()]
    return nn.Sequential(*convolution, nn.Flatten(), nn.Linear(8 * 36, 6))


@cache
def trained(way):
    """A model, and its own logits for the images."""
    model, X = cnn(), torch.tensor(WAYS[way].transpose(0, 3, 1, 2).copy()).float()
    optimiser = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(30):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(X), torch.tensor(Y)).backward()
        optimiser.step()
    return model.eval(), model(X).detach().numpy()


def save(root, images, folders):
    for row, (image, name) in enumerate(zip(images, folders, strict=True)):
        (root / name).mkdir(parents=True, exist_ok=True)
        image.save(root / name / f"{row:03}.png")
    return root


IMAGES = [Image.fromarray(pixels) for pixels in PIXELS]
ORDER = np.argsort(Y, kind="stable")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save(tmp_path_factory.mktemp("digits"), IMAGES, map("digit {}".format, Y))


@pytest.mark.parametrize("way", WAYS)
def test_a_model_gets_its_own_pixels_from_a_folder_with_no_options(folder, way):
    model, logits = trained(way)
    run = pf.from_model(model, folder)
    assert way in run.notes[0]
    assert run.summary()["score"] == np.mean(logits.argmax(1) == Y) > 0.9
    np.testing.assert_allclose(run.scores, logits[ORDER], atol=0.05)


@pytest.mark.parametrize("seed", range(8))
def test_an_untrained_model_gets_no_lucky_pixels(folder, seed):
    run = pf.from_model(cnn(seed), folder)
    assert "given pixels from 0 to 1. None of" in " ".join(run.notes)
    assert run.notes[0].startswith("The model does no better than chance")


def test_stated_pixels_are_used_as_they_are(folder):
    model, logits = trained("0 to 255 in the order blue, green, red.")
    run = pf.from_model(model, folder, pixels=(0, 255), channels="bgr")
    np.testing.assert_allclose(run.scores, logits[ORDER], atol=1e-3)
    assert not any("was given" in note for note in run.notes)
    assert pf.from_model(model, folder, pixels="0,1").summary()["score"] < 0.5


@pytest.mark.parametrize("preprocess", [(127.5, 127.5), (0.5, 0.5)])
def test_means_above_one_are_of_pixels_from_0_to_255(folder, preprocess):
    model, logits = trained("pixels from -1 to 1.")
    run = pf.from_model(model, folder, preprocess=preprocess)
    np.testing.assert_allclose(run.scores, logits[ORDER], atol=1e-3)


def test_without_labels_the_assumption_is_said(tmp_path):
    model, logits = trained("pixels from 0 to 1.")
    run = pf.from_model(model, save(tmp_path, IMAGES[:30], [""] * 30))
    assert "pixels from 0 to 1. That is assumed" in run.notes[0]
    assert np.array_equal(run.decisions, logits[:30].argmax(1))
    assert (run.data.label, run.data.row_names[3]) == ("", "003.png")


def test_stretched_images_are_found_or_stated():
    model, logits = trained("pixels from 0 to 255.")
    wide = [image.resize((32, 8), Image.Resampling.NEAREST) for image in IMAGES]
    found = pf.from_model(model, (wide, Y), image_size=8)
    stated = pf.from_model(model, (wide, Y), image_size=(8, 8), fit="stretch", pixels=(0, 255))
    assert "Images were stretched to 8 × 8." in found.notes
    assert np.array_equal(found.scores, stated.scores)
    assert np.mean(stated.decisions == logits.argmax(1)) > 0.95


def test_the_commonest_size_sets_the_size():
    model, logits = trained("pixels from 0 to 1.")
    run = pf.from_model(model, ([IMAGES[0].resize((20, 20)), *IMAGES[1:40]], Y[:40]))
    np.testing.assert_allclose(run.scores[1:], logits[1:40], atol=1e-3)


def test_a_size_is_found_if_only_one_runs_and_otherwise_asked_for():
    def model(pool):
        flat = nn.Linear((32 // pool) ** 2, 6)
        return nn.Sequential(
            nn.Conv2d(3, 1, 1), nn.MaxPool2d(pool, ceil_mode=True), nn.Flatten(), flat
        )

    data = IMAGES[:12], Y[:12]
    assert "to 32 × 32." in " ".join(pf.from_model(model(1), data).notes)
    with pytest.raises(pf.PlanefoldError, match=r"squares of 28, 30, 32.*image_size="):
        pf.from_model(model(8), data)
    tall = nn.Sequential(nn.Conv2d(3, 1, (12, 9)), nn.Flatten(), nn.Linear(1, 6))
    with pytest.raises(pf.PlanefoldError, match=r"raised RuntimeError.*image_size="):
        pf.from_model(tall, data)
    assert "to 12 × 9." in " ".join(pf.from_model(tall, data, image_size="12x9").notes)


def test_splits_hold_the_classes_and_the_test_rows(tmp_path):
    model, logits = trained("pixels from 0 to 255.")
    is_test = np.arange(480) % 4 == 0
    names = [f"{'val' if test else 'train'}/{y}" for test, y in zip(is_test, Y, strict=True)]
    run = pf.from_model(model, save(tmp_path, IMAGES, names))
    assert run.held_out.sum() == 120 and len(run.classes) == 6
    assert run.summary()["test_score"] == np.mean((logits.argmax(1) == Y)[is_test])


@pytest.mark.parametrize("written", ["{}", "pictures/{}", "pictures\\{}", "ROOT/pictures/{}"])
def test_a_column_of_paths_is_the_input(tmp_path, written):
    model, logits = trained("pixels from 0 to 255.")
    save(tmp_path, IMAGES[:200], ["pictures"] * 200)
    paths = [written.format(f"{row:03}.png").replace("ROOT", str(tmp_path)) for row in range(201)]
    table = pd.DataFrame({"file": paths, "bytes": np.arange(201) % 7, "kind": Y[:201]})
    table.to_csv(tmp_path / "list.csv", index=False)
    run = pf.from_model(model, tmp_path / "list.csv", label="kind")
    np.testing.assert_allclose(run.scores, logits[:200], atol=1e-3)
    assert (run.data.row_names[5], run.data.examples) == ("005.png", None)
    assert "row 201: there is no such file" in run.data.left_out[0]
    assert "The model read the images in 'file'." in run.notes


def test_a_dense_model_reads_a_column_of_paths_unless_it_takes_the_numbers(tmp_path):
    save(tmp_path, IMAGES[:30], [""] * 30)
    numbers = pd.DataFrame(np.random.default_rng(0).random((30, 4)), columns=list("abcd"))
    files = [f"./{row:03}.png" for row in range(30)]
    numbers.assign(file=files, label=Y[:30]).to_csv(path := tmp_path / "list.csv", index=False)
    on_pixels = nn.Sequential(nn.Flatten(), nn.Linear(64, 6))
    assert pf.from_model(on_pixels, path).model.pictures.shape == (30, 8, 8, 3)
    for layers in (None, "*"):
        run = pf.from_model(nn.Sequential(nn.Linear(4, 6)), path, layers=layers)
        assert run.data.features == tuple("abcd")


def test_options_for_images_need_images():
    with pytest.raises(pf.PlanefoldError, match="Leave out pixels="):
        pf.from_model(cnn(), (UNIT.transpose(0, 3, 1, 2), Y), pixels=(0, 255))


def test_the_real_resnet_with_no_options_and_a_renamed_class(shared, tmp_path):
    with tarfile.open(shared / "deep" / "cifar_1000.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    (tmp_path / "cifar" / "automobile").rename(tmp_path / "cifar" / "car")
    run = pf.from_model(shared / "models" / "resnet_4b.onnx", tmp_path)
    assert "airplane, car, bird, cat, deer" in run.notes[0]
    order = run.notes[0].rpartition(": ")[2].rstrip(".")
    run = pf.from_model(shared / "models" / "resnet_4b.onnx", tmp_path, classes=order)
    assert abs((run.decisions == run.data.y).sum() - 767) <= 10


def grey_reader(gain):
    """A model of white digits on black with no biases, so that any scale gives the same answers."""
    centres = np.stack([GREY[y == Y].mean(axis=0).ravel() for y in range(6)])
    centres -= centres.mean(axis=0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(64, 6, bias=False))
    model[1].weight.data = torch.tensor(gain * centres).float()
    return model


def test_a_scale_that_leaves_the_answers_right_is_still_found():
    images = [Image.fromarray((255 * grey[..., 0]).astype(np.uint8)) for grey in GREY]
    assert "given pixels from 0 to 1." in pf.from_model(grey_reader(1), (images, Y)).notes[0]
    assert (
        "given pixels from 0 to 255." in pf.from_model(grey_reader(1 / 255), (images, Y)).notes[0]
    )


def test_black_ink_on_transparent_paper_reaches_a_model_of_white_digits():
    inks = np.concatenate([np.zeros((480, 8, 8, 3)), 255 * GREY], axis=3).astype(np.uint8)
    run = pf.from_model(grey_reader(1), (list(map(Image.fromarray, inks)), Y))
    assert "given pixels from 1 to 0." in run.notes[0]
    expected = grey_reader(1)(torch.tensor(GREY).float()).detach()
    np.testing.assert_allclose(run.scores, expected, atol=0.05)
