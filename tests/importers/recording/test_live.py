"""A recorded model stays callable, and scores other inputs as it scored its own."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from PIL import Image
from sklearn.datasets import load_digits
from tiny_transformers import VOCABULARY, pipeline, sentences, tokenizer
from torch import nn

import planefold as pf

Y = np.arange(24) % 2
PIXELS = np.random.default_rng(0).integers(256, size=(24, 8, 10, 3), dtype=np.uint8)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=2e-5)


def convolutional():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3), nn.Flatten(), nn.Dropout(), nn.Linear(192, 1), nn.Sigmoid()
    )


def test_texts_in_any_order_and_pairs_of_them():
    sizes = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    config = transformers.BertConfig(vocab_size=VOCABULARY, initializer_range=0.5, **sizes)
    model, texts = transformers.BertForSequenceClassification(config).eval(), sentences(24)
    words = tokenizer(model_input_names=["input_ids", "token_type_ids", "attention_mask"])
    run = pf.from_model(pipeline(model, words), (texts, Y), threshold=0.3)
    assert run.model.live.kind == "text"
    close(run.model.scores_of(texts[::-1]), run.scores[::-1])
    pairs = list(zip(texts, texts[::-1], strict=True))
    alone = torch.cat([model(**words(*pair, return_tensors="pt")).logits for pair in pairs])
    close(run.model.live.scores(pairs), alone.detach())


def test_images_and_their_prepared_pixels():
    model, images = convolutional(), list(map(Image.fromarray, PIXELS))
    run = pf.from_model(model, (images, Y), preprocess=(0.5, 0.25)).with_threshold(0.7)
    live = run.model.live
    assert live.kind == "image" and model.training
    close(live.pixels(5), (PIXELS[5] / 255 - 0.5) / 0.25)
    close(run.model.scores_of(images[3:4]), run.scores[3:4])
    stack = np.stack([live.pixels(row) for row in range(24)])
    close(run.model.scores_of(stack, pixels=True), run.scores)
    assert model.training


def test_the_rows_of_the_run_are_found_again_after_strays_are_left_out():
    X, y = torch.tensor(PIXELS / 255).permute(0, 3, 1, 2), np.where(np.arange(24) == 2, 7, Y)
    run = pf.from_model(convolutional(), (X, y), classes="0,1")
    assert len(run.data) == 23
    close(run.model.live.pixels(2), PIXELS[3] / 255)


def test_a_table_of_numbers_and_one_of_pixels():
    digits = load_digits()
    model = nn.Sequential(nn.Linear(64, 8), nn.LayerNorm(8), nn.Linear(8, 10))
    run = pf.from_model(model, (digits.data[:200], digits.target[:200]), preprocess=(0, 16))
    assert run.model.live.kind == "image"
    close(run.model.live.pixels(3)[..., 0], digits.images[3] / 16)
    close(run.model.scores_of(digits.images[:9, ..., None] / 16, pixels=True), run.scores[:9])
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(24, 3)), columns=list("abc"))
    model = nn.Sequential(nn.Linear(3, 8), nn.LayerNorm(8), nn.Linear(8, 2))
    run = pf.from_model(model, frame.assign(label=Y), preprocess=(1, 2))
    assert run.model.live.kind == "table"
    close(run.model.scores_of(run.data.X[4:5]), run.scores[4:5])
    with pytest.raises(pf.PlanefoldError, match="not images"):
        run.model.live.pixels(0)


def test_a_saved_run_is_without_its_model(tmp_path):
    X = torch.tensor(PIXELS / 255).permute(0, 3, 1, 2)
    run = pf.from_model(convolutional(), (X, Y))
    run.save(tmp_path / "run.npz")
    assert pickle.loads(pickle.dumps(run.model)).live is None
    with pytest.raises(pf.PlanefoldError, match="needs the model itself"):
        pf.load(tmp_path / "run.npz").model.scores_of(X)
