"""Tables and arrays, in the columns and the shape that a recorded model takes."""

import keras
import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy import sparse
from sklearn.datasets import load_digits
from torch import nn

import planefold as pf

DIGITS = load_digits()
X, Y = DIGITS.data[:200] / 16, DIGITS.target[:200]
FRAME = pd.DataFrame(X).add_prefix("pixel").assign(label=Y)


def cnn(channels=1):
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(channels, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(144, 10))


def logits(model, x):
    return model(torch.tensor(x).float()).detach().numpy()


@pytest.mark.parametrize("form", ["frame", "file", "flat", "squares", "sparse"])
def test_pixels_are_shaped_to_the_models_input(form, tmp_path):
    FRAME.rename_axis("id").to_csv(tmp_path / "digits.csv")
    pairs = {"flat": X, "squares": X.reshape(-1, 8, 8), "sparse": sparse.coo_matrix(X)}
    data = {"frame": FRAME, "file": tmp_path / "digits.csv"} | {k: (x, Y) for k, x in pairs.items()}
    run = pf.from_model(cnn(), data[form])
    np.testing.assert_allclose(run.scores, logits(cnn(), X.reshape(-1, 1, 8, 8)), atol=1e-5)
    assert run.model.pictures.shape == (200, 8, 8, 3)


@pytest.mark.filterwarnings("ignore")
def test_pixels_get_their_channels_last_for_keras():
    layers = [keras.layers.Conv2D(2, 3), keras.layers.Flatten(), keras.layers.Dense(10)]
    model = keras.Sequential([keras.Input((8, 8, 1)), *layers])
    expected = model.predict(X.reshape(-1, 8, 8, 1), verbose=0)
    np.testing.assert_allclose(pf.from_model(model, FRAME).scores, expected, atol=1e-5)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 2, 3, 1)])
def test_colour_pixels_in_either_order(axes):
    images = np.stack([X, X / 2, 1 - X], axis=1).reshape(-1, 3, 8, 8)
    run = pf.from_model(cnn(3), (images.transpose(axes).reshape(200, -1), Y))
    np.testing.assert_allclose(run.scores, logits(cnn(3), images), atol=1e-5)


def test_constant_columns_are_kept_unless_the_model_refuses_them():
    torch.manual_seed(0)
    pooled = [nn.Conv1d(1, 4, 3), nn.AdaptiveAvgPool1d(8), nn.Flatten(), nn.Linear(32, 10)]
    any_length = nn.Sequential(*pooled)
    run = pf.from_model(any_length, FRAME)
    np.testing.assert_allclose(run.scores, logits(any_length, X[:, None]), atol=1e-5)
    varying = X[:, X.std(axis=0) > 0]
    fixed = nn.Sequential(nn.LayerNorm(varying.shape[1]), nn.Linear(varying.shape[1], 10))
    np.testing.assert_allclose(
        pf.from_model(fixed, FRAME).scores, logits(fixed, varying), atol=1e-4
    )


@pytest.mark.parametrize("width", [50, 3000, 20_000])
@pytest.mark.parametrize("layers", [None, "*"])
def test_sparse_matrices(width, layers):
    x, model = sparse.random(60, width, 0.01, random_state=0), nn.Sequential(nn.Linear(width, 3))
    run = pf.from_model(model, (x, np.arange(60) % 3), layers=layers)
    np.testing.assert_allclose(run.scores, logits(model, x.toarray()), atol=1e-5)


WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "is", "it", "red", "blue", "sky", "the"]
QUESTIONS = [f"is it {WORDS[7 + n % 2]}" for n in range(12)]
PASSAGES = ["the sky is " + "blue " * (1 + n % 5) + "sky" for n in range(12)]


@pytest.fixture
def pipeline():
    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.BertConfig(vocab_size=len(WORDS), initializer_range=1.0, **sizes)
    tokenizer = transformers.BertTokenizer(vocab={word: n for n, word in enumerate(WORDS)})
    model = transformers.BertForSequenceClassification(config).eval()
    return transformers.pipeline("text-classification", model, tokenizer=tokenizer)


@pytest.mark.parametrize("form", ["columns", "typed", "pairs", "lists"])
def test_sentence_pairs(pipeline, form):
    y = np.arange(12) % 2
    table = pd.DataFrame({"passage": PASSAGES, "question": QUESTIONS, "answer": y})
    data, options = {
        "columns": (table, {"text": ["question", "passage"]}),
        "typed": (table, {"text": "question,passage"}),
        "pairs": ((list(zip(QUESTIONS, PASSAGES, strict=True)), y), {}),
        "lists": (((QUESTIONS, PASSAGES), y), {}),
    }[form]
    run = pf.from_model(pipeline, data, **options)
    inputs = pipeline.tokenizer(QUESTIONS, PASSAGES, padding=True, return_tensors="pt")
    np.testing.assert_allclose(run.scores, pipeline.model(**inputs).logits.detach(), atol=1e-3)
    assert run.data.examples[0] == "is it red ‖ the sky is blue sky"
    assert np.array_equal(run.data.y, y)


def test_the_text_column_is_always_named(pipeline):
    table = pd.DataFrame({"question": QUESTIONS, "passage": PASSAGES, "label": np.arange(12) % 2})
    assert "text in 'passage'.\nName another" in " ".join(pf.from_model(pipeline, table).notes)
    assert "text in 'question'." in " ".join(pf.from_model(pipeline, table, text="question").notes)


def test_sentences_need_no_labels(pipeline, tmp_path):
    names = [f"passage {n}" for n in range(12)]
    for data, name in [(PASSAGES, names), (pd.DataFrame({"id": names, "p": PASSAGES}), "id")]:
        text = {"text": "p"} if name == "id" else {}
        run = pf.from_model(pipeline, data, name=name, **text)
        assert (run.data.label, run.data.row_names.tolist()) == ("", names)
        assert run.classes == (0, 1) and "score" not in run.summary()
        run = pf.from_model(pipeline, data, task="embedding", **text)
        run.save(tmp_path / "run.npz")
        run = pf.load(tmp_path / "run.npz")
        assert not run.target and run.data.examples.tolist() == PASSAGES
