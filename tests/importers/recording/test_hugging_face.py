"""Hugging Face models: tiny ones made here, and the smallest on the hub that serves."""

import json
import sys

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image

import planefold as pf
from planefold.importers import recording

WORDS = ["good", "bad", "film", "very", "not", "a"]
RANDOM = np.random.default_rng(0)
TEXTS = [" ".join(RANDOM.choice(WORDS, 1 + n % 14)) for n in range(30)]
Y = np.array(["neg", "pos"])[np.arange(30) % 2]
SMALL = {
    "hidden_size": 8,
    "num_attention_heads": 2,
    "intermediate_size": 12,
    "initializer_range": 0.5,
}


@pytest.fixture
def bert(tmp_path):
    torch.manual_seed(0)
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    tokenizer = transformers.BertTokenizer.from_pretrained(tmp_path)
    config = transformers.BertConfig(
        vocab_size=len(words),
        num_hidden_layers=6,
        max_position_embeddings=14,
        id2label={0: "POS", 1: "NEG"},
        **SMALL,
    )
    model = transformers.BertForSequenceClassification(config).eval()
    for part in (model, tokenizer):
        part.save_pretrained(tmp_path / "bert")
    return model, tokenizer, tmp_path / "bert"


@pytest.mark.parametrize("form", ["folder", "pipeline", "table"])
def test_a_text_classifier(bert, form, tmp_path):
    model, tokenizer, folder = bert
    data = (TEXTS, Y)
    if form == "table":
        data = tmp_path / "reviews.csv"
        data.write_text("review,label\n" + "\n".join(map(",".join, zip(TEXTS, Y, strict=True))))
    pipeline = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
    run = pf.from_model(pipeline if form == "pipeline" else folder, data)
    assert run.classes == ("pos", "neg")
    assert [s.name for s in run.spaces] == [
        "embeddings",
        *(f"layer.{n}" for n in range(6)),
        "pooler",
    ]
    for row in (0, 5, 13):  # Alone, a text has no padding.
        ids = tokenizer(TEXTS[row], truncation=True, max_length=14, return_tensors="pt")
        with torch.no_grad():
            alone = model(**ids, output_hidden_states=True)
        np.testing.assert_allclose(run.scores[row], alone.logits[0], atol=1e-4)
        np.testing.assert_allclose(
            run.spaces[3].values[row], alone.hidden_states[3][0].mean(0), atol=1e-4
        )
    assert np.array_equal(run.head.decisions, run.decisions)
    assert run.data.examples.tolist() == TEXTS
    assert any("at most 14 tokens" in note for note in run.notes)


def test_other_classes_than_the_models_get_no_score(bert):
    data = (TEXTS, np.where(Y == "pos", "ham", "spam"))
    assert not pf.from_model(bert[2], data).answers
    assert pf.from_model(bert[2], data, classes="spam,ham").classes == ("spam", "ham")


def test_an_image_model(tmp_path):
    config = transformers.ViTConfig(
        image_size=16, patch_size=4, num_hidden_layers=2, num_labels=1000, **SMALL
    )
    model = transformers.ViTForImageClassification(config).eval()
    model.save_pretrained(tmp_path)
    settings = {"image_processor_type": "ViTImageProcessor", "size": {"height": 16, "width": 16}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    pixels = RANDOM.integers(256, size=(30, 16, 16, 3), dtype=np.uint8)
    run = pf.from_model(tmp_path, (list(map(Image.fromarray, pixels)), Y))
    with torch.no_grad():
        logits = model(torch.tensor(pixels).permute(0, 3, 1, 2) / 127.5 - 1).logits
    np.testing.assert_allclose(run.spaces[-1].values, logits, atol=1e-3)
    assert not run.answers and np.array_equal(run.model.pictures, pixels)


def test_a_folder_never_runs_code(bert, tmp_path):
    model, _, folder = bert
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    settings = json.loads((folder / "config.json").read_text())
    settings |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (folder / "config.json").write_text(json.dumps(settings))
    with pytest.raises(pf.PlanefoldError, match="code of its own, which is never run"):
        pf.from_model(folder, (TEXTS, Y))
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").unlink()
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(pf.PlanefoldError, match="no safetensors weights"):
        pf.from_model(folder, (TEXTS, Y))


def test_a_missing_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    monkeypatch.delitem(sys.modules, f"{recording.__name__}.hugging_face", raising=False)
    monkeypatch.delattr(recording, "hugging_face", raising=False)
    with pytest.raises(pf.PlanefoldError, match=r"planefold\[hf\]"):
        pf.from_model("hf:any/name", (TEXTS, Y))


def test_an_encoder_from_the_hub():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    try:
        hf_hub_download(name, "config.json")
    except LocalEntryNotFoundError:
        pytest.skip("no hub can be reached")
    run = pf.from_model(f"hf:{name}", (TEXTS[:8], Y[:8]))
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXTS[3], return_tensors="pt")
    with torch.no_grad():
        last = transformers.AutoModel.from_pretrained(name)(**ids).last_hidden_state
    np.testing.assert_allclose(run.spaces[-1].values[3], last[0].mean(0), atol=1e-4)
    assert len(run.spaces) == 7 and not run.answers


def test_the_text_is_told_from_an_id_and_stray_labels_are_left_out(bert):
    import pandas as pd

    labels = np.where(np.arange(30) % 10 == 3, "meh", Y)
    frame = pd.DataFrame({"id": [f"r-{n}" for n in range(30)], "review": TEXTS, "label": labels})
    run, whole = pf.from_model(bert[2], frame), pf.from_model(bert[2], (TEXTS, Y))
    assert list(run.data.examples) == list(frame.review[labels != "meh"])
    np.testing.assert_allclose(run.scores, whole.scores[labels != "meh"], atol=1e-4)
    assert "rows 4, 14, 24: the model does not know the label meh" in run.data.left_out[0]
