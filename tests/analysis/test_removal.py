"""Contributions by word, patch and column, for models that are only run."""

import copy
from itertools import combinations
from math import comb

import numpy as np
import pytest
import torch
import transformers
from language_models import SIZES, tokenizer
from removable import (
    image_run,
    marked_images,
    marked_model,
    sentences,
    table_run,
    text_model,
    text_run,
)
from scipy.special import logsumexp

import planefold as pf
from planefold.analysis import removal
from planefold.views.importance.words import carriers

WORDS = ["the", "cat", "sat", "on", "mat", "and", "dog"]


def brute_force(score, count):
    values = np.zeros(count)
    for part in range(count):
        others = [each for each in range(count) if each != part]
        for size in range(count):
            for some in combinations(others, size):
                gain = score(sorted([*some, part])) - score(list(some))
                values[part] += gain / count / comb(count - 1, size)
    return values


def classifier(longest=64):
    torch.manual_seed(0)
    words = copy.deepcopy(tokenizer())
    words.model_max_length = longest
    config = transformers.BertConfig(vocab_size=len(words), intermediate_size=16, **SIZES)
    model = transformers.BertForSequenceClassification(config).eval()
    return transformers.pipeline("text-classification", model, tokenizer=words)


def logit(pipeline, *texts):
    inputs = pipeline.tokenizer(*texts, return_tensors="pt", truncation=True)
    with torch.no_grad():
        first, second = pipeline.model(**inputs).logits[0].tolist()
    return second - first


def test_a_few_words_get_their_exact_shapley_values():
    pipeline, words = classifier(), WORDS[:5]
    run = pf.from_model(pipeline, ([" ".join(words), "the dog"], [0, 1]))
    shares = pf.contributions(run, rows=[1])

    def score(kept):
        return logit(pipeline, " ".join(words[i] for i in kept)) if kept else shares.base[0]

    assert shares.parts == [tuple(words)] and "deleted" in shares.removed
    assert shares.values[0] == pytest.approx(brute_force(score, 5), abs=1e-4)


@pytest.mark.parametrize("count", [1, 12, 150])
def test_words_add_up_and_those_past_the_models_length_get_nothing(count):
    pipeline = classifier(8 if count < 100 else 100)
    text = " ".join(np.random.default_rng(0).choice(WORDS, count))
    run = pf.from_model(pipeline, ([text, "the dog"], [0, 1]))
    shares = pf.contributions(run, rows=1)
    (parts,), (values,) = shares.parts, shares.values
    assert " ".join(parts) == text and len(parts) == len(values) == min(count, 33)
    assert shares.base[0] + values.sum() == pytest.approx(logit(pipeline, text), abs=1e-4)
    read = {1: 1, 12: 8, 150: 32}[count]
    assert values[: read - 2].all() and not values[read:].any()


def test_a_pair_has_the_words_of_both_texts():
    import pandas as pd

    frame = pd.DataFrame(
        {"a": ["the cat sat", "the dog"], "b": ["on the mat and", "sat"], "y": [0, 1]}
    )
    pipeline = classifier()
    shares = pf.contributions(pf.from_model(pipeline, frame, text=["a", "b"], label="y"), rows=1)
    assert shares.parts == [("the", "cat", "sat", "on", "the", "mat", "and")]
    expected = logit(pipeline, "the cat sat", "on the mat and")
    assert shares.base[0] + shares.values[0].sum() == pytest.approx(expected, abs=1e-4)


def test_a_linear_models_words_get_their_weights_and_an_unknown_word_nothing():
    model = text_model()
    texts = ["ban zebra xyzzy dot kin las mut bes ?", "ban dot"]
    shares = pf.contributions(
        pf.from_model(model, (texts, ["marked", "plain"])), rows=1, of="plain"
    )
    weights = dict(zip(model[0].get_feature_names_out(), model[1].coef_[0], strict=True))
    assert shares.values[0] == pytest.approx([weights.get(w, 0) for w in shares.parts[0]], abs=1e-5)


def test_a_planted_word_is_found_and_noise_shows_none():
    run = text_run()
    marked = carriers(run)[run.classes.index("marked")]
    assert marked.shortcut.word == "zebra" and marked.shortcut.sentences == marked.sentences > 20
    assert "“zebra” carries the answer marked" in str(pf.explain(run).parts).replace("\\", "")
    assert not any(each.words for each in carriers(text_run(planted=False)))


def test_a_planted_mark_is_found_and_patches_add_up():
    run = image_run()
    shares = pf.contributions(run, rows=range(2, 14))
    scores = run.scores[1:13].astype(float)
    for values, base, own, answer in zip(
        shares.values, shares.base, scores, shares.classes, strict=True
    ):
        assert values.shape == (5, 5)
        assert base + values.sum() == pytest.approx(own[answer] - logsumexp(np.delete(own, answer)))
        if answer:
            assert np.unravel_index(values.argmax(), (5, 5)) == [(0, 4), (4, 0)][answer - 1]


def test_patches_that_a_model_ignores_get_nothing():
    class Top(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.inner = marked_model()

        def forward(self, x):
            return self.inner(x[:, :, :8])

    (values,) = pf.contributions(pf.from_model(Top(), marked_images(12)), rows=2).values
    assert np.abs(values[2:]).max() < 1e-5 < 1 < values[0, 4]


def test_onnx_and_keras_give_what_pytorch_gives(tmp_path):
    import keras

    model, (X, y) = marked_model(), marked_images(12)
    expected = pf.contributions(pf.from_model(model, (X, y)), rows=2).values
    torch.onnx.export(model, torch.tensor(X[:1]), tmp_path / "net.onnx", dynamo=False)
    layers = keras.layers
    twin = keras.Sequential(
        [
            keras.Input((20, 20, 3)),
            layers.Conv2D(6, 3, padding="same", activation="relu"),
            layers.GlobalMaxPooling2D(),
            layers.Dense(3),
        ]
    )
    kernel, bias, weights, last = (p.detach().numpy() for p in model.parameters())
    twin.set_weights([kernel.transpose(2, 3, 1, 0), bias, weights.T, last])
    for other, inputs in ((tmp_path / "net.onnx", X), (twin, X.transpose(0, 2, 3, 1))):
        found = pf.contributions(pf.from_model(other, (inputs, y)), rows=2).values
        assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("width", "outputs"), [(3, 1), (7, 3)])
def test_a_dense_model_gets_the_same_values_when_it_is_recorded(width, outputs):
    torch.manual_seed(0)
    nn, X = torch.nn, np.random.default_rng(0).normal(size=(60, width)).astype(np.float32)
    model = nn.Sequential(nn.Linear(width, 8), nn.Tanh(), nn.Linear(8, outputs))
    y = X[:, 0] if outputs == 1 else np.arange(60) % 3
    dense, recorded = (
        pf.contributions(pf.from_model(model, (X, y), layers=layers), rows=[1, 5])
        for layers in (None, "*")
    )
    assert recorded.values == pytest.approx(dense.values, abs=1e-4)
    assert recorded.base == pytest.approx(dense.base, abs=1e-4)
    assert recorded.features == dense.features == recorded.parts[0]


def test_a_saved_run_keeps_the_rows_explained_and_says_how_to_get_others(tmp_path, monkeypatch):
    monkeypatch.setattr(removal, "TYPICAL", 4)
    for run in (text_run(), image_run(), table_run()):
        run.save(tmp_path / "bare.npz")
        with pytest.raises(pf.PlanefoldError, match="needs the model itself"):
            pf.contributions(pf.load(tmp_path / "bare.npz"), rows=1)
        page = pf.explain(run, sections=["row"])
        run.save(tmp_path / "run.npz")
        opened, kept = pf.load(tmp_path / "run.npz"), [row + 1 for row in run.model.shares]
        for ours, theirs in zip(
            *(pf.contributions(r, kept).values for r in (run, opened)), strict=True
        ):
            assert np.array_equal(ours, theirs)
        assert pf.explain(opened, sections=["row"]).html() == page.html()
        other = min(set(range(1, 31)) - set(kept))
        with pytest.raises(pf.PlanefoldError, match=f"Row {other} .* Give the model and its data"):
            pf.contributions(opened, rows=other)


def test_a_page_explains_mistakes_first_and_stops_in_time(monkeypatch):
    monkeypatch.setattr(removal, "SECONDS", 1e-9)
    assert removal.explained_rows(image_run()).tolist() == [0]


def test_a_model_that_has_changed_since_is_refused():
    model = copy.deepcopy(marked_model())
    run = pf.from_model(model, marked_images(12))
    with torch.no_grad():
        model.head.weight *= 2
    with pytest.raises(pf.PlanefoldError, match="no longer gives the scores"):
        pf.contributions(run, rows=2)


def test_refusals():
    with pytest.raises(pf.PlanefoldError, match="background is for a table"):
        pf.contributions(text_run(), rows=1, background=[2])
    with pytest.raises(pf.PlanefoldError, match=r"these are images\. Try why"):
        pf.views.importance(image_run())
    run = pf.from_model(classifier(), (["", "the dog", *sentences(4)[0]], np.arange(6) % 2))
    assert pf.contributions(run, rows=run.data.row_numbers[0]).values[0].size >= 1
