"""The shares of a row's words and patches, beside Captum's integrated gradients in 50 steps.

Each method ranks the parts, and the top one to four are removed in turn. The fall is the mean loss
in the log-odds of the model's answer. The images are CIFAR's, enlarged.
"""

import io
import tarfile
import time
from collections.abc import Callable

import numpy as np
import torch
import transformers
from captum.attr import IntegratedGradients, LayerIntegratedGradients
from PIL import Image
from scipy.special import logsumexp

import planefold as pf
from benchmarks.recording import SENTENCES, TEXT_MODEL
from benchmarks.report import Row, show
from planefold.analysis.row_parts import PATCHES, RowPatches

IMAGE_MODEL, IMAGES = "microsoft/resnet-18", SENTENCES.with_name("cifar_1000.tar.gz")
TEXTS_TRIED, IMAGES_TRIED, TOP = slice(600, 624), slice(7, None, 166), np.arange(1, 5)

# Takes a row's place, and gives a number for each of its parts.
Method = Callable[[int], np.ndarray]


def log_odds(scores: np.ndarray, answer: int) -> np.ndarray:
    return scores[:, answer] - logsumexp(np.delete(scores, answer, axis=1), axis=1)


def compared(
    work: str,
    run: pf.Run,
    peer: Method,
    scores: Callable[[int, np.ndarray], np.ndarray],
    target: int,
) -> Row:
    """`scores` gives a row's with only some parts kept, (trials, parts)."""

    def ours(place: int) -> np.ndarray:
        answer = run.classes[run.decisions[place]]
        return pf.contributions(run, place + 1, of=answer).values[0].ravel()

    def measured(method: Method) -> tuple[float, float]:
        start = time.perf_counter()
        found = [method(place) for place in range(len(run.scores))]
        seconds, falls = (time.perf_counter() - start) / len(found), []
        for place, (values, answer) in enumerate(zip(found, run.decisions, strict=True)):
            kept = np.argsort(np.argsort(-values)) >= np.append(0, TOP)[:, None]
            whole, *less = log_odds(scores(place, kept), answer)
            falls.append(whole - np.mean(less))
        return seconds, float(np.mean(falls))

    (mine, fall), (theirs, their_fall) = measured(ours), measured(peer)
    return Row(
        f"{work}, {len(run.scores)} rows",
        f"{mine:.2f} s a row, a fall of {fall:.2f}",
        f"Captum {theirs:.2f} s, a fall of {their_fall:.2f}",
        f"{theirs / mine:.1f}×",
        f"{target}×, and as great a fall",
        theirs / mine >= target and fall >= their_fall,
    )


def words() -> Row:
    lines = SENTENCES.read_text("utf-8").splitlines()[TEXTS_TRIED]
    texts = [line.split("\t")[0].strip() for line in lines]
    pipeline = transformers.pipeline("text-classification", TEXT_MODEL)
    run, model, tokenizer = pf.from_model(pipeline, texts), pipeline.model, pipeline.tokenizer
    gradients = LayerIntegratedGradients(lambda x: model(x).logits, model.distilbert.embeddings)

    def peer(place: int) -> np.ndarray:
        tokens = tokenizer(texts[place].split(), is_split_into_words=True, return_tensors="pt")
        blank = tokens.input_ids.clone()
        blank[:, 1:-1] = tokenizer.pad_token_id
        found = gradients.attribute(tokens.input_ids, blank, int(run.decisions[place]), n_steps=50)
        return np.bincount(tokens.word_ids()[1:-1], found[0, 1:-1].sum(dim=1).detach().numpy())

    def scores(place: int, kept: np.ndarray) -> np.ndarray:
        parts = np.array(texts[place].split())
        return run.model.scores_of([" ".join(parts[marks]) for marks in kept])

    return compared("the words of a sentence, DistilBERT", run, peer, scores, 3)


def patches() -> Row:
    with tarfile.open(IMAGES) as archive:
        files = sorted((each for each in archive if each.isfile()), key=lambda each: each.name)
        images = [
            Image.open(io.BytesIO(archive.extractfile(f).read())) for f in files[IMAGES_TRIED]
        ]
    pixels = np.array([np.array(image.resize((224, 224))) for image in images]) / 255
    X = ((pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(0, 3, 1, 2)
    X = np.ascontiguousarray(X, np.float32)
    model = transformers.AutoModelForImageClassification.from_pretrained(IMAGE_MODEL)
    # A run has at most 100 classes, so the head keeps those that these images make likeliest.
    with torch.no_grad():
        head, best = model.classifier[1], model(torch.tensor(X)).logits.amax(0).topk(100).indices
        head.weight.data, head.bias.data = head.weight[best], head.bias[best]
    model.config.id2label = dict(enumerate(map(str, best.tolist())))
    run, gradients = pf.from_model(model, X), IntegratedGradients(lambda x: model(x).logits)
    median = torch.tensor(np.median(X, axis=(0, 2, 3), keepdims=True))
    bands = np.arange(224) * PATCHES // 224

    def peer(place: int) -> np.ndarray:
        x, answer = torch.tensor(X[place : place + 1]), int(run.decisions[place])
        found = gradients.attribute(x, median + 0 * x, answer, n_steps=50)[0].sum(dim=0)
        return np.bincount((bands[:, None] * PATCHES + bands).ravel(), found.numpy().ravel())

    def scores(place: int, kept: np.ndarray) -> np.ndarray:
        return RowPatches(run, place).scores(kept, np.zeros(len(kept), int))

    return compared("the patches of an image, ResNet-18", run, peer, scores, 2)


def measure() -> list[Row]:
    return [words(), patches()] if SENTENCES.exists() else []


if __name__ == "__main__":
    show(measure())
