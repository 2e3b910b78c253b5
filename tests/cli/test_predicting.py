"""`predict` with models that are not chains of dense layers."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from onnx import parser, save
from PIL import Image
from recordings import recorded
from scipy.special import softmax


def save_onnx(signature, body):
    head = '<ir_version: 9, opset_import: ["" : 17]>'
    save(parser.parse_model(f"{head} model {signature} {{ {body} }}"), "m.onnx")


@pytest.mark.parametrize(("label", "words"), [("label", []), ("kind", ["--label", "kind"])])
def test_a_table_keeps_every_row_whatever_its_label(command, label, words):
    save_onnx("(float[N, 2] x) => (float[N, 2] y)", "squares = Mul(x, x) y = Softmax(squares)")
    Path("t.csv").write_text(f"id,a,b,{label}\n1,2,1,0\n2,0,1,\n3,?,1,1\n\n4,1,-1.5,7\n")
    code, out, err = command("predict", "m.onnx", "t.csv", "--classes", "low,high", *words)
    found = pd.read_csv(io.StringIO(out))
    assert code == 0 and "1 of 4 rows" in err and "No label" not in err
    assert found["prediction"].fillna("").tolist() == ["low", "high", "", "high"]
    expected = softmax(np.array([[2, 1], [0, 1], [1, -1.5]]) ** 2, axis=1)
    assert found[["P(low)", "P(high)"]].dropna().to_numpy() == pytest.approx(expected, rel=1e-5)


def test_reasons_name_the_column_that_decides(command):
    save_onnx("(float[N, 2] x) => (float[N, 2] y)", "squares = Mul(x, x) y = Softmax(squares)")
    Path("t.csv").write_text("a,b\n2,1\n1,2.5\n1.1,1\n1,1.2\n")
    found = pd.read_csv(io.StringIO(command("predict", "m.onnx", "t.csv", "--why")[1]))
    assert [why.split(" (")[0] for why in found["why"][:2]] == ["a = 2", "b = 2.5"]


def test_a_folder_of_images(command):
    body = "mean = ReduceMean<axes = [2, 3], keepdims = 0>(x) y = Softmax(mean)"
    save_onnx("(float[N, 3, 8, 8] x) => (float[N, 3] y)", body)
    for colour in ("red", "lime", "blue"):
        Path("photos", colour).mkdir(parents=True)
        Image.new("RGB", (8, 8), colour).save(f"photos/{colour}/{colour}.png")
    code, out, _ = command("predict", "m.onnx", "photos", "--classes", "red,lime,blue")
    found = pd.read_csv(io.StringIO(out))
    assert code == 0 and [Path(name).stem for name in found["name"]] == ["blue", "lime", "red"]
    assert found["prediction"].tolist() == ["blue", "lime", "red"]


def test_sentences(command):
    import transformers

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "good", "bad", "film"]
    Path("m").mkdir()
    Path("m/vocab.txt").write_text("\n".join(words))
    transformers.BertTokenizer.from_pretrained("m").save_pretrained("m")
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "num_hidden_layers": 1}
    names = {0: "no", 1: "yes"}
    config = transformers.BertConfig(vocab_size=9, id2label=names, initializer_range=1.0, **sizes)
    transformers.BertForSequenceClassification(config).save_pretrained("m")
    texts = ["a good film", "a bad, bad film", "good"]
    Path("t.txt").write_text("\n".join(["text", *texts]))
    code, out, err = command("predict", "m", "t.txt")
    assert code == 0 and "does not say" not in err, err
    found = pd.read_csv(io.StringIO(out))
    assert found["text"].tolist() == texts
    for row, said in enumerate(transformers.pipeline("text-classification", "m")(texts)):
        assert found["prediction"][row] == said["label"]
        assert found[f"P({said['label']})"][row] == pytest.approx(said["score"], rel=1e-4)


def test_what_cannot_predict_says_why(command):
    recorded({"a": np.eye(4)}, np.arange(4) % 2).save("r.npz")
    Path("t.csv").write_text("a,b\n1,2\n3,5\n")
    Path("m.onnx").write_text("not a model")
    assert "not the model" in command("predict", "r.npz", "t.csv")[2]
    assert "m.onnx" in command("predict", "m.onnx", "t.csv")[2]
    save_onnx("(float[N, 2] x) => (float[N, 2] y)", "y = Mul(x, x)")
    assert "no predictions" in command("predict", "m.onnx", "t.csv", "--task", "embedding")[2]
