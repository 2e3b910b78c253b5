"""Recording a deep model, beside a plain batched forward pass of the same rows."""

import tracemalloc
from collections.abc import Callable

import numpy as np
import torch
import transformers

import planefold as pf
from benchmarks.report import TABLES, Row, best_of, show

SENTENCES = TABLES.parent / "deep" / "sst2_dev.tsv"
TEXT_MODEL = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
BATCH, IMAGES, TEXTS = 32, 128, 256


def compared(
    work: str, ours: Callable[[], np.ndarray], plain: Callable[[], np.ndarray], target: float
) -> Row:
    """Both give each row's class."""
    same = np.array_equal(ours(), plain())
    mine, theirs = best_of(2, ours), best_of(2, plain)
    return Row(
        work,
        f"{mine:.2f} s",
        f"plain forward pass {theirs:.2f} s",
        f"{mine / theirs:.2f} of its time",
        f"at most {target}, the same answers",
        mine <= target * theirs and same,
    )


def resnet() -> torch.nn.Module:
    """ResNet-18 with its starting weights, which take as long to run as trained ones."""
    torch.manual_seed(0)
    config = transformers.ResNetConfig(
        depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic", num_labels=10
    )
    return transformers.ResNetForImageClassification(config).eval()


def images() -> Row:
    model, X, y = resnet(), torch.randn(IMAGES, 3, 160, 160), np.arange(IMAGES) % 10

    @torch.no_grad()
    def plain() -> np.ndarray:
        return torch.cat([model(x).logits for x in X.split(BATCH)]).argmax(1).numpy()

    work = f"record ResNet-18 on {IMAGES} images of 160 × 160"
    return compared(work, lambda: pf.from_model(model, (X, y)).decisions, plain, 1.1)


def text() -> Row:
    lines = SENTENCES.read_text("utf-8").splitlines()[:TEXTS]
    texts, y = map(list, zip(*(line.split("\t") for line in lines), strict=True))
    pipeline = transformers.pipeline("text-classification", TEXT_MODEL)

    @torch.no_grad()
    def plain() -> np.ndarray:
        parts = (texts[start : start + BATCH] for start in range(0, len(texts), BATCH))
        batches = (pipeline.tokenizer(part, padding=True, return_tensors="pt") for part in parts)
        return torch.cat([pipeline.model(**batch).logits for batch in batches]).argmax(1).numpy()

    work = f"record DistilBERT on {TEXTS} sentences"
    return compared(work, lambda: pf.from_model(pipeline, (texts, y)).decisions, plain, 0.9)


def memory() -> Row:
    nn = torch.nn
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, 2), nn.ReLU(), nn.Conv2d(8, 8, 3, 2), nn.Flatten(), nn.Linear(392, 10)
    )
    batch = torch.randn(250, 3, 32, 32), torch.arange(250) % 10

    def peak(rows: int) -> float:
        tracemalloc.start()
        pf.from_model(model, (batch for _ in range(rows // 250)))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most / 1e6

    few, many = peak(5000), peak(40_000)
    return Row(
        "peak memory of arrays, recording 5,000 and 40,000 images from a loader",
        f"{few:.0f} MB, {many:.0f} MB",
        result=f"{(many - few) * 1e6 / 35_000:.0f} bytes for each further row",
        target="only the label and the scores",
        met=many < 1.1 * few,
    )


def measure() -> list[Row]:
    return [images(), *([text()] if SENTENCES.exists() else []), memory()]


if __name__ == "__main__":
    show(measure())
