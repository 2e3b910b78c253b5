"""Hugging Face models: tiny ones made here, and the smallest on the hub that serves."""

import json
import os
import shutil
import sys

import numpy as np
import pytest
import torch
import transformers
from huggingface_hub import hf_hub_download
from huggingface_hub.errors import LocalEntryNotFoundError
from PIL import Image
from tiny_transformers import VOCABULARY, pipeline, sentences, tokenizer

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


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture
def bert(tmp_path):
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
    made = transformers.pipeline("text-classification", model, tokenizer=tokenizer)
    run = pf.from_model(made if form == "pipeline" else folder, data)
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
            run.spaces[3].values[row], alone.hidden_states[3][0, 0], atol=1e-4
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
    mean = last[0].mean(0)
    np.testing.assert_allclose(run.spaces[-1].values[3], mean / mean.norm(), atol=1e-5)
    assert len(run.spaces) == 7 and not run.answers


def test_the_text_is_told_from_an_id_and_stray_labels_are_left_out(bert):
    import pandas as pd

    labels = np.where(np.arange(30) % 10 == 3, "meh", Y)
    frame = pd.DataFrame({"id": [f"r-{n}" for n in range(30)], "review": TEXTS, "label": labels})
    run, whole = pf.from_model(bert[2], frame), pf.from_model(bert[2], (TEXTS, Y))
    assert list(run.data.examples) == list(frame.review[labels != "meh"])
    np.testing.assert_allclose(run.scores, whole.scores[labels != "meh"], atol=1e-4)
    assert "rows 4, 14, 24: the model does not know the label meh" in run.data.left_out[0]


SENTENCES, CLASSES = sentences(), np.arange(12) % 2
TINY = SMALL | {"num_hidden_layers": 2, "vocab_size": VOCABULARY}


def saved(folder, *parts):
    for part in parts:
        part.save_pretrained(folder)
    return folder


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


@torch.no_grad()
def alone(model, words, texts=SENTENCES):
    return [model.eval()(**words(text, return_tensors="pt")) for text in texts]


@pytest.mark.parametrize("pad", [None, 1, 3])
def test_a_decoder_classifier_whatever_its_padding(tmp_path, pad):
    config = transformers.GPT2Config(pad_token_id=pad, bos_token_id=0, eos_token_id=3, **TINY)
    model, words = transformers.GPT2ForSequenceClassification(config), tokenizer(marked=False)
    run = pf.from_model(saved(tmp_path, model, words), (SENTENCES, CLASSES))
    close(run.scores, torch.cat([result.logits for result in alone(model, words)]))
    assert np.array_equal(run.head.decisions, run.decisions)


@pytest.mark.parametrize("marked", [True, False])
def test_one_empty_sentence_leaves_the_others_alone(marked):
    config = transformers.GPT2Config(pad_token_id=1, **TINY)
    model, words = transformers.GPT2ForSequenceClassification(config), tokenizer(marked)
    texts = [*SENTENCES[:5], "", *SENTENCES[6:]]
    run = pf.from_model(pipeline(model, words), (texts, CLASSES))
    texts[5] = "" if marked else "<s>"
    close(run.scores, torch.cat([result.logits for result in alone(model, words, texts)]))
    assert any("no tokens" in note and "row 6" in note for note in run.notes) != marked


@pytest.mark.parametrize("base", ["BertForSequenceClassification", "BertPreTrainedModel"])
def test_a_subclass_keeps_its_head(tmp_path, base):
    class Mine(getattr(transformers, base)):
        def __init__(self, config):
            super().__init__(config)
            self.bert, self.own = transformers.BertModel(config), torch.nn.Linear(8, 2)

        def forward(self, **inputs):
            return self.own(self.bert(**inputs).last_hidden_state[:, 0])

    model, words = Mine(transformers.BertConfig(**TINY)), tokenizer()
    run = pf.from_model(pipeline(model, words), (SENTENCES, CLASSES))
    close(run.scores, torch.cat(alone(model, words)))
    with pytest.raises(pf.PlanefoldError, match=r"saved from Mine.*pass its pipeline"):
        pf.from_model(saved(tmp_path, model, words), (SENTENCES, CLASSES))


def test_roberta_with_no_stated_length(tmp_path):
    config = transformers.RobertaConfig(max_position_embeddings=10, **TINY)
    model, words = transformers.RobertaForSequenceClassification(config).eval(), tokenizer()
    run = pf.from_model(saved(tmp_path, model, words), (SENTENCES, CLASSES))
    ids = words(SENTENCES, truncation=True, max_length=8, padding=True, return_tensors="pt")
    close(run.scores, model(**ids).logits.detach())
    assert any("at most 8 tokens" in note for note in run.notes)


@pytest.mark.parametrize("kind", ["T5EncoderModel", "T5ForConditionalGeneration"])
def test_the_encoder_of_t5(tmp_path, kind):
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 12, "num_layers": 2, "num_heads": 2}
    model = getattr(transformers, kind)(transformers.T5Config(vocab_size=VOCABULARY, **sizes))
    run = pf.from_model(saved(tmp_path, model, tokenizer()), (SENTENCES, CLASSES))
    results = alone(model.encoder, tokenizer())
    close(run.spaces[-1].values, torch.cat([r.last_hidden_state.mean(1) for r in results]))


def test_a_masked_language_model_is_its_encoder(tmp_path):
    model = transformers.BertForMaskedLM(transformers.BertConfig(**TINY))
    run = pf.from_model(saved(tmp_path, model, tokenizer()), (SENTENCES, CLASSES))
    results = alone(model.bert, tokenizer())
    close(run.spaces[-1].values, torch.cat([r.last_hidden_state.mean(1) for r in results]))


def test_missing_weights_are_refused(bert):
    settings = json.loads((bert[2] / "config.json").read_text())
    (bert[2] / "config.json").write_text(json.dumps(settings | {"num_hidden_layers": 7}))
    with pytest.raises(pf.PlanefoldError, match=r"lacks some of its weights.*layer\.6"):
        pf.from_model(bert[2], (TEXTS, Y))


@torch.no_grad()
def test_both_sides_of_clip(tmp_path):
    config = transformers.CLIPConfig(
        text_config=TINY | {"bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 3},
        vision_config=TINY | {"image_size": 8, "patch_size": 4},
        projection_dim=5,
    )
    model, words = transformers.CLIPModel(config).eval(), tokenizer()
    saved(tmp_path, model, words)
    settings = {"image_processor_type": "CLIPImageProcessor", "size": 8, "crop_size": 8}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(settings))
    images = list(map(Image.fromarray, RANDOM.integers(256, size=(12, 8, 8, 3), dtype=np.uint8)))
    pixels = transformers.AutoImageProcessor.from_pretrained(tmp_path)(images, return_tensors="pt")
    seen = pf.from_model(tmp_path, (images, CLASSES))
    close(seen.spaces[-1].values, model.get_image_features(**pixels).pooler_output)
    read = pf.from_model(tmp_path, (SENTENCES, CLASSES))
    each = [model.get_text_features(**words(text, return_tensors="pt")) for text in SENTENCES]
    close(read.spaces[-1].values, torch.cat([result.pooler_output for result in each]))
    assert len(read.spaces) > 3 and read.spaces[1].pooling == "its last token"
    assert seen.spaces[2].pooling == "its first token"


@pytest.mark.parametrize("mode", ["cls", "mean", "max"])
@pytest.mark.parametrize("prompt", ["", "very good "])
def test_sentence_transformers_length_pooling_dense_layer_and_norm(tmp_path, mode, prompt):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules

    saved(tmp_path, transformers.BertModel(transformers.BertConfig(**TINY)), tokenizer())
    parts = [
        modules.Transformer(str(tmp_path), max_seq_length=7),
        modules.Pooling(8, mode, include_prompt=False),
        modules.Dense(8, 5),
        modules.Normalize(),
    ]
    prompts = {"prompts": {"query": prompt}, "default_prompt_name": "query"}
    model = SentenceTransformer(modules=parts, **prompts)
    model.save(str(tmp_path / "whole"), create_model_card=False)
    for given in (model, tmp_path / "whole"):
        run = pf.from_model(given, (SENTENCES, CLASSES))
        close(run.spaces[-1].values, model.encode(SENTENCES))
        # After a prompt that it leaves out, the model's first token is not the row's.
        assert ("first" if mode == "cls" and not prompt else "mean") in run.spaces[1].pooling
    listing = tmp_path / "whole" / "modules.json"
    listing.write_text(json.dumps([*json.loads(listing.read_text()), {"type": "own.Module"}]))
    with pytest.raises(pf.PlanefoldError, match=r"own\.Module, whose code is never loaded"):
        pf.from_model(tmp_path / "whole", (SENTENCES, CLASSES))


def test_the_hub_is_asked_for_every_tokenizers_files_and_for_no_pickle(tmp_path, monkeypatch):
    from huggingface_hub.utils import filter_repo_objects

    (source := tmp_path / "source").mkdir()
    (source / "vocab.txt").write_text("".join(f"{word} 1\n" for word in WORDS))
    (source / "bpe.codes").write_text("b a 1\nba d</w> 1\n")
    words = transformers.PhobertTokenizer(str(source / "vocab.txt"), str(source / "bpe.codes"))
    model = transformers.RobertaForSequenceClassification(transformers.RobertaConfig(**TINY))
    saved(tmp_path / "hub", model, words)
    (tmp_path / "hub" / "pytorch_model.bin").touch()
    (cache := tmp_path / "cache").mkdir()

    def download(name, **patterns):
        for file in filter_repo_objects(os.listdir(tmp_path / "hub"), **patterns):
            shutil.copy(tmp_path / "hub" / file, cache)
        return cache

    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    run = pf.from_model("hf:any/name", (SENTENCES, CLASSES))
    close(run.scores, torch.cat([result.logits for result in alone(model, words)]))
    assert not (cache / "pytorch_model.bin").exists()


@pytest.mark.parametrize("outputs", [1, 2])
def test_a_regression_is_not_put_through_a_softmax(tmp_path, outputs):
    config = transformers.BertConfig(problem_type="regression", num_labels=outputs, **TINY)
    model, words = transformers.BertForSequenceClassification(config), tokenizer()
    values = torch.cat([result.logits for result in alone(model, words)])
    saved(tmp_path, model, words)
    for y in (values[:, 0] + 0.01, CLASSES):
        run = pf.from_model(tmp_path, (SENTENCES, y))
        assert run.answers and not run.classes
        close(run.decisions, values[:, 0])


def test_several_labels_are_not_put_through_a_softmax(tmp_path):
    config = transformers.BertConfig(problem_type="multi_label_classification", **TINY)
    model = transformers.BertForSequenceClassification(config)
    run = pf.from_model(saved(tmp_path, model, tokenizer()), (SENTENCES, CLASSES))
    assert not run.answers and any("multilabel" in note for note in run.notes)
