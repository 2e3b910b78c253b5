"""Pooling as the model reads, and each word or step as a row of its own."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy import sparse
from tiny_transformers import VOCABULARY, pipeline, sentences, tokenizer
from torch import nn
from torch.utils.data import DataLoader

import planefold as pf
from planefold.importers.recording import capture

TEXTS, Y = sentences(), np.arange(12) % 2
TINY = {"hidden_size": 8, "num_attention_heads": 2, "num_hidden_layers": 2}
TINY |= {"vocab_size": VOCABULARY, "initializer_range": 0.5}
# "banks" and "filming" are two tokens each.
TAGGED = ["the banks very good", "filming a river", "bad", "not a good bank ."] * 3
TAGS = [["O", "LOC", "O", "O"], ["ACT", "O", "LOC"], ["O"], ["O", "O", "O", "LOC", "O"]] * 3
FIRST_TOKENS = [[1, 2, 4, 5], [1, 3, 4], [1], [1, 2, 3, 4, 5]] * 3


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def alone(model, texts, words=None):
    words = words or tokenizer()
    return [model.eval()(**words(t, return_tensors="pt"), output_hidden_states=True) for t in texts]


def tagger():
    config = transformers.BertConfig(id2label=dict(enumerate(["O", "LOC", "ACT"])), **TINY)
    return transformers.BertForTokenClassification(config).eval()


@pytest.mark.parametrize(
    ("kind", "pooling", "used"),
    [
        ("GPT2LMHeadModel", None, "last"),
        ("GPT2LMHeadModel", "mean", "mean"),
        ("BertModel", None, "mean"),
        ("BertModel", "last", "last"),
        ("BertForSequenceClassification", None, "first"),
        ("BertForSequenceClassification", "mean", "mean"),
    ],
)
def test_a_row_is_pooled_as_the_model_reads_it_unless_that_is_chosen(kind, pooling, used):
    model = getattr(transformers, kind)(getattr(transformers, kind).config_class(**TINY))
    run = pf.from_model(pipeline(model, tokenizer()), (TEXTS, Y), pooling=pooling)
    pool = {"first": lambda x: x[0], "last": lambda x: x[-1], "mean": lambda x: x.mean(0)}[used]
    layers = [space for space in run.spaces if space.pooling]
    for space, layer in ((layers[0], 0), (layers[-1], -1)):
        close(
            space.values, np.stack([pool(r.hidden_states[layer][0]) for r in alone(model, TEXTS)])
        )
    (note,) = [note for note in run.notes if "pooling=" in note]
    assert used in note


def test_the_page_opens_with_the_pooling(tmp_path):
    model = transformers.BertForSequenceClassification(transformers.BertConfig(**TINY))
    run = pf.from_model(pipeline(model, tokenizer()), (sentences(40), np.arange(40) % 2))
    pf.explain(run, sections=["findings"]).save(tmp_path / "page.html")
    assert "each row as its first token, from which the" in (tmp_path / "page.html").read_text()


def test_pooling_needs_tokens():
    model = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Flatten(), nn.Linear(8, 2))
    for pooling in ("last", "tokens"):
        with pytest.raises(pf.PlanefoldError, match="no layer of the PyTorch module holds tokens"):
            pf.from_model(model, (torch.randn(12, 1, 4, 4), Y), pooling=pooling)


@pytest.mark.parametrize("kind", ["BertForSequenceClassification", "GPT2Model"])
def test_each_word_is_a_row_with_its_sentences_label(kind, tmp_path):
    model = getattr(transformers, kind)(getattr(transformers, kind).config_class(**TINY))
    held_out = np.arange(12) > 7
    given = pipeline(model, tokenizer())
    pf.from_model(given, (TAGGED, Y), pooling="tokens", held_out=held_out).save(tmp_path / "a.npz")
    run = pf.load(tmp_path / "a.npz")
    data, tokens = run.data, FIRST_TOKENS
    if kind == "GPT2Model":  # It has read a word only at its last token.
        tokens = [[1, 3, 4, 5], [2, 3, 4], *FIRST_TOKENS[2:4]] * 3
    states = [
        r.hidden_states[-1][0, at] for r, at in zip(alone(model, TAGGED), tokens, strict=True)
    ]
    close(run.spaces[-1].values, torch.cat(states))
    assert data.row_names.tolist() == " ".join(TAGGED).split() and not run.answers
    assert data.examples[1] == "the [banks] very good" and data.row_numbers[-1] == 39
    assert np.array_equal(data.groups, np.repeat(np.arange(12), list(map(len, TAGS))))
    assert np.array_equal(data.y, Y[data.groups])
    assert np.array_equal(run.held_out, held_out[data.groups])


def test_words_with_a_random_label_for_each_sentence_score_at_chance():
    model = transformers.BertModel(transformers.BertConfig(**TINY | {"hidden_size": 64}))
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(" ".join(TEXTS).split(), 12)) for _ in range(200)]
    run = pf.from_model(
        pipeline(model, tokenizer()), (texts, random.permutation(200) % 2), pooling="tokens"
    )
    last = run.spaces[-1]
    assert abs(last.neighbour_score - 0.5) < 0.08 and abs(last.probe_score - 0.5) < 0.08
    # The same points, with their sentences forgotten, seem to know their labels.
    assert pf.from_activations({"last": last.values}, run.data.y).spaces[0].neighbour_score > 0.6


def tagged_as(form, folder):
    spaced = [" ".join(tags) for tags in TAGS]
    split = [text.split() for text in TAGGED]
    pd.DataFrame({"sentence": TAGGED, "ner": spaced}).to_csv(folder / "tags.csv", index=False)
    frame = pd.DataFrame({"words": split, "ner": TAGS})
    numbers = [[["O", "LOC", "ACT"].index(tag) for tag in tags] for tags in TAGS]
    return {
        "lists": ((TAGGED, TAGS), {}),
        "split words": ((split, TAGS), {}),
        "numbers": ((TAGGED, numbers), {}),
        "spaced": ((TAGGED, spaced), {}),
        "file": (folder / "tags.csv", {"label": "ner"}),
        "frame": (frame, {"label": "ner", "text": "words"}),
    }[form]


@pytest.mark.parametrize("form", ["lists", "split words", "numbers", "spaced", "file", "frame"])
def test_a_token_classifier_is_scored_on_a_tag_for_each_word(form, tmp_path):
    model, (data, options) = tagger(), tagged_as(form, tmp_path)
    run = pf.from_model(pipeline(model, tokenizer()), data, **options)
    logits = [r.logits[0, at] for r, at in zip(alone(model, TAGGED), FIRST_TOKENS, strict=True)]
    close(run.scores, torch.cat(logits))
    assert run.classes == ("O", "LOC", "ACT")
    assert run.data.labels.tolist() == [tag for tags in TAGS for tag in tags]
    assert np.array_equal(run.head.decisions, run.decisions)


def test_a_token_classifier_with_no_tags_shows_its_own(monkeypatch):
    monkeypatch.setattr(capture, "KEPT_ROWS", 10)
    model = tagger()
    run = pf.from_model(pipeline(model, tokenizer()), TAGGED)
    results = list(zip(alone(model, TAGGED), FIRST_TOKENS, strict=True))
    close(run.scores, torch.cat([r.logits[0, at] for r, at in results]))
    last = torch.cat([r.hidden_states[-1][0, at] for r, at in results])
    close(run.spaces[-1].values, last[run.spaces[-1].rows])
    assert len(run.spaces[-1].rows) == 10 and not run.data.label


def test_signs_are_words_and_those_past_the_longest_input_are_left_out():
    texts = ["the bank's river, good.", "a " * 20 + "film"]
    run = pf.from_model(pipeline(tagger(), tokenizer(model_max_length=16)), texts)
    assert run.data.row_names.tolist() == ["the", "bank's", "river", ",", "good", ".", *"a" * 14]
    assert run.data.examples[6] == "[a]" + " a" * 10 + " …"
    assert any("at most 16 tokens" in note for note in run.notes)


def test_tags_that_do_not_fit_their_words_are_refused():
    with pytest.raises(pf.PlanefoldError, match="Row 2 has 3 words but 2 tags"):
        pf.from_model(pipeline(tagger(), tokenizer()), (TAGGED, [TAGS[0], ["O", "O"], *TAGS[2:]]))


class Steps(nn.Module):
    def __init__(self, first, outputs, turned=False):
        super().__init__()
        self.first, self.fc, self.turned = first, nn.Linear(5, outputs), turned
        self.lstm = nn.LSTM(4, 5, batch_first=True)

    def forward(self, x):
        scores = self.fc(self.lstm(self.first(x))[0])
        return scores.swapaxes(1, 2) if self.turned else scores


@pytest.mark.parametrize("form", ["arrays", "ragged", "loader", "generator", "classes first"])
@pytest.mark.parametrize("side", ["right", "left"])
def test_a_target_at_each_step(form, side):
    model = Steps(nn.Embedding(20, 4), 3, turned=form == "classes first")
    real = torch.arange(6) < (2 + torch.arange(30) % 5)[:, None]
    real = real if side == "right" else real.flip(1)
    ids, tags = torch.randint(1, 20, (30, 6)) * real, torch.randint(3, (30, 6))
    ragged = [row[keep].tolist() for row, keep in zip(tags, real, strict=True)]
    loader = DataLoader(list(zip(ids, tags.masked_fill(~real, -100), strict=True)), 7)
    forms = {"ragged": (ids, ragged), "loader": loader, "generator": iter(loader)}
    run = pf.from_model(model, forms.get(form, (ids, tags)))
    close(run.scores, (model(ids).swapaxes(1, 2) if model.turned else model(ids))[real])
    close(run.spaces[1].values, model.lstm(model.first(ids))[0][real])
    assert np.array_equal(run.data.y, tags[real])
    assert np.array_equal(run.data.groups, real.nonzero()[:, 0])


def test_a_value_at_each_step_of_a_signal():
    model, X, y = Steps(nn.Linear(2, 4), 1), torch.randn(20, 6, 2), torch.randn(20, 6)
    run = pf.from_model(model, (X, y))
    close(run.decisions, model(X).ravel())
    close(run.spaces[0].values, X.reshape(-1, 2))
    close(run.data.y, y.ravel())
    assert run.data.row_names[7] == "2, step 2"


def test_one_hot_labels_as_many_as_the_steps_are_no_tags():
    class Pooled(Steps):
        def forward(self, x):
            return super().forward(x)[:, -1]

    run = pf.from_model(
        Pooled(nn.Embedding(20, 4), 3), (torch.randint(20, (30, 3)), np.eye(3)[np.arange(30) % 3])
    )
    assert np.array_equal(run.data.y, np.arange(30) % 3)


def test_a_recorder_follows_the_same_steps():
    model, ids = Steps(nn.Embedding(20, 4), 3), torch.randint(1, 20, (30, 6))
    recorder = pf.Recorder(model, (ids, ids % 3))
    first = model(ids).reshape(-1, 3)
    model.fc.bias += 1
    recorder.record()
    close(recorder.run.at(0).scores, first)
    close(recorder.run.scores, first + 1)


def test_frames_and_sparse_matrices_with_one_hot_labels_have_no_tags():
    model = nn.Sequential(nn.Linear(3, 4), nn.LayerNorm(4), nn.Linear(4, 3))
    X, y = np.random.default_rng(0).integers(9, size=(30, 3)), np.arange(30) % 3
    for given in (pd.DataFrame(X + 0.5), sparse.csr_array(X)):
        assert np.array_equal(pf.from_model(model, (given, np.eye(3)[y])).data.y, y)
