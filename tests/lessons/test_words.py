"""No word comes before its explanation, in the prose or in anything that a figure can say."""

import json
import re

import pytest
from course import NAMES, lesson

import planefold as pf
from planefold.render.wire import pack

# A lesson explains a word by setting it in bold. These need that, whether or not one does.
JARGON = """accuracy, activation, AUC, Adam, backpropagation, batch, bias, checkpoint, class,
classifier, cross-entropy, dimension, epoch, feature, gradient, identity, L2, layer, learning rate,
linear, log scale, logit, loss, matrix, optimiser, parameter, probability, projection, R², ReLU,
row, sigmoid, slice, softmax, squared error, standard deviation, standardised, tanh, test loss,
test row, threshold, training, variance, vector"""
BOLD = re.compile(r"\*\*([^*.]+)\*\*")


def figure_words(figure):
    """Every text that is sent to the page, whatever the controls are set to."""
    packed = pack(figure.scene)
    sent = json.loads(packed[4 : 4 + int.from_bytes(packed[:4], "little")])
    texts = [sent["title"], sent["caption"], sent["hint"], *sent["notes"]]
    texts += sent["loop"]["guide"].values() if sent["loop"] else []
    texts += [key["label"] for key in sent["legend"]]
    for widget in sent["widgets"]:
        texts += [widget["label"], widget["group"], *widget.get("options", [])]
    texts += [t for op, _, own in sent["nodes"] if op == "constant" for t in own.get("text", [])]
    return "\n".join(texts)


def said(parts):
    """In reading order. A heading may name what its section goes on to explain."""
    texts = (part if isinstance(part, str) else figure_words(part) for part in parts)
    return " ".join(re.sub(r"(?m)^ *## .*", "", "\n".join(texts)).split())


def too_early(text):
    """The surroundings of each word that is used before it is set in bold."""
    taught = [re.sub(r"(?<=[^sa])s$|(?<=ss)es$", "", word) for word in BOLD.findall(text)]
    words = {*taught, *re.split(r",\s+", JARGON)}
    # The longest first, so that "logistic regression" is no use of "regression".
    any_word = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    first_uses = {}
    for use in re.finditer(rf"(?<!\w)({any_word})(e?s)?(?!\w)", text, re.IGNORECASE):
        first_uses.setdefault(use[1].lower(), use)
    return {
        word: text[max(use.start() - 40, 0) : use.end() + 40]
        for word, use in first_uses.items()
        if not text.endswith("**", 0, use.start())
    }


def test_no_word_comes_before_its_explanation():
    assert too_early(said(part for name in NAMES for part in lesson(name).page.parts)) == {}


def test_the_check_sees_small_print_and_readouts_that_are_not_showing():
    run = pf.train("moons", hidden=2, epochs=1, restarts=1)
    found = too_early(said(["A **layer** of", pf.views.warp(run, stage=0), "**tanh**"]))
    assert {"tanh", "cross-entropy", "bias"} <= set(found)
    assert "layer" not in found


def test_a_score_is_only_ever_a_dot_product():
    assert "score" not in said(lesson("warp").page.parts).lower()


@pytest.mark.parametrize("name", NAMES)
def test_no_sample_or_scale_is_dropped_with_the_small_print(name):
    for figure in (part for part in lesson(name).page.parts if isinstance(part, pf.Figure)):
        notes = lesson(name).notes[id(figure.scene.panels[0])]
        assert "times their length" not in notes
        assert "a sample" not in notes or "a sample" in figure.scene.caption


@pytest.mark.parametrize("name", ["lines", "scores"])
def test_no_score_is_shown_as_a_chance_where_that_is_not_taught(name):
    figures = [part for part in lesson(name).page.parts if isinstance(part, pf.Figure)]
    probes = [figure for figure in figures if "x" in figure.scene.controls]
    assert probes
    for figure in probes:
        assert "%" not in figure_words(figure), figure
