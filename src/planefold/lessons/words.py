"""Lesson 6: a language model as the same picture, larger."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import planefold as pf
from planefold.lessons.figures import worded
from planefold.lessons.prose import Parts, table
from planefold.numerals import percent, rounded
from planefold.run.lens import Lens, find_word
from planefold.scene import Choice

TITLE = "A language model finds its word"
SUMMARY = "A word is a vector, a sentence moves a point, and the largest dot product speaks next."

# GPT-2 on four prompts. docs/lesson_prompts.py makes it.
STORED = Path(__file__).with_name("words.npz")
# Two panels of the lens, and how many of its keys, from the first, are the path's.
PATH, GRID, PATH_KEYS = 0, 2, 3


def lesson() -> pf.Page:
    run = pf.load(STORED)
    return pf.Page(TITLE, *_next_word(run), *_blocks(run), *_attention(run), *_readings(run))


def _figure(
    run: pf.Run, prompts: slice, panel: int, *controls: str, words: Sequence[str] = ()
) -> pf.Figure:
    """One panel of the lens on some of the prompts, with the widgets of these controls."""
    scene = pf.views.lens(replace(run, lenses=run.lenses[prompts]), words=words).scene
    kept = [widget for widget in scene.widgets if widget.control.name in controls]
    if panel == GRID:
        scene = replace(scene, legend=scene.legend[PATH_KEYS:], status="")
    else:
        scene = replace(scene, legend=scene.legend[:PATH_KEYS])
    return pf.Figure(replace(scene, panels=[scene.panels[panel]], widgets=kept, hint=""))


def _best(lens: Lens, count: int = 3) -> list[str]:
    return [f"“{word.strip()}”" for word in lens.words[-1, -1, :count]]


def _gaps(run: pf.Run, prompt: int, words: Sequence[str]) -> np.ndarray:
    """The last token's score for the first word less that for the second, after each step."""
    first, second = (find_word(run.lenses, word) for word in words)
    points = run.lenses[prompt].points[:, -1]
    return points @ (first.vector - second.vector) + first.bias - second.bias


def _next_word(run: pf.Run) -> Parts:
    lens, words = run.lens, run.settings["words"]
    pieces = " | ".join(token.strip() for token in lens.tokens)
    yield f"""
        A **language model** is a network that is given the start of a text, called the **prompt**,
        and says what comes next. To write a whole page, it adds its word to the prompt and goes
        again. This lesson looks inside a real one, GPT‑2, which OpenAI published in 2019.

        First the prompt is cut into **tokens**. A token is a common word, a part of a rarer word,
        or a mark such as a comma. Our first prompt has {len(lens.tokens)}:

        > {pieces}

        GPT‑2 knows {words:,} tokens, and each of them could come next. So this is a choice among
        classes, like that between cat and dog, only with {words:,} classes. Each gets a score, and
        the scores are turned into probabilities. Here are the largest.
        """
    best = zip(_best(lens, 5), lens.probabilities[-1, -1], strict=True)
    yield table(["next token", "probability"], [(word, percent(chance)) for word, chance in best])


def _blocks(run: pf.Run) -> Parts:
    lens, width = run.lens, run.settings["width"]
    first, second, third = _best(lens)
    ends = _gaps(run, 0, list(lens.words[-1, -1, :2]))[::2]
    block = int(np.diff(ends).argmax()) + 1
    yield f"""
        ## A token is a point

        The model keeps a list of {width} numbers for each token, called its **embedding**. Two
        numbers make a point on a sheet, and {width} make a point that we cannot see all at once.
        But it is still a point, and a network can move it.

        GPT‑2 moves it with {lens.blocks} **blocks**, one after another. A block is a few layers
        that work together, and it makes two moves. The first is **attention**: the point is pushed
        by the points of the tokens before it. The second is the **MLP**, for "multi-layer
        perceptron": a network with one hidden layer, like those that you have trained, which looks
        at this point alone.

        At the end, the last token's point chooses the next word. As with cat and dog, each word has
        a vector, a word's score is its dot product with the point, and the largest score wins.

        We can draw that contest for three words. Only the differences between their vectors decide
        it, and those lie in one flat plane. Every other direction adds the same to all three
        scores, so leaving it out changes nothing. In the figure, ␣ marks a space before a word.
        """
    yield worded(
        _figure(run, slice(1), PATH, "block").at(block=0),
        f"“{lens.prompt}…”",
        "The round point is the last token. Each thick arrow is a word's vector.",
    )
    yield f"""
        > **Try this.** Press *Play*, and watch the point cross the plane of {first}, {second} and
        > {third}. Find the block that does most to put {first} ahead of {second}.

        ::: Answer
        Block {block}. The lead of {first} goes from {rounded(ends[block - 1])} to
        {rounded(ends[block])} there. All the moves together take it from {rounded(ends[0])} at the
        start to {rounded(ends[-1])} at the end.
        :::
        """


def _attention(run: pf.Run) -> Parts:
    one, other = run.lenses[1:3]
    names = [lens.words[-1, -1, 0] for lens in (one, other)]
    steps, (name,), (swapped,) = np.diff(_gaps(run, 1, names)), _best(one, 1), _best(other, 1)
    figure = _figure(run, slice(1, 3), PATH, "block", "prompt", words=names)
    slider, menu = figure.scene.widgets
    assert isinstance(menu, Choice)
    endings = replace(menu, options=[f"…{x.prompt.split(', ')[-1]}" for x in (one, other)])
    yield f"""
        ## Attention brings the rest of the sentence

        These two prompts end in the same token, so their points start in the same place.

        > {one.prompt}…

        > {other.prompt}…

        Yet the model goes on with {name} after the first, and with {swapped} after the second. An
        MLP cannot start that difference, since it sees only the point itself. All that the point
        learns of the other tokens comes to it through attention.
        """
    yield worded(
        pf.Figure(replace(figure.scene, widgets=[slider, endings])),
        "Who gets the drink?",
        "Two words make only a line, across. The point climbs a step with each move.",
    )
    yield f"""
        > **Try this.** Step through the last few blocks, and watch which kind of arrow carries the
        > point towards {name}. Then choose the other prompt.

        Over all the blocks of the first prompt, attention adds {rounded(steps[::2].sum())} to the
        lead of {name} over {swapped}, and the MLPs add {rounded(steps[1::2].sum())}.
        """


def _readings(run: pf.Run) -> Parts:
    lens = run.lenses[-1]
    yield """
        ## Asking too early

        Every token has a point, and every point has a place after each block. So we can stop the
        model part of the way, and see which word would win there. That word is only a **reading**:
        the model itself never answers until its last block.

        Before it scores a point, the model rescales it to a standard length. A reading rescales it
        afresh, where the paths above keep its final scale all the way. So in a close contest, the
        two can name different leaders. Below, ↵ is a new line, and a number in ‹ › is a token that
        holds only part of a letter.
        """
    figure = _figure(run, slice(None), GRID, "prompt")
    yield worded(
        figure.at(prompt=len(run.lenses) - 1, token=lens.focus),
        "The word that would win, after each block",
        "Read down a column to follow one token. The bottom row is what the model says.",
    )
    yield f"""
        > **Try this.** Read down the last column. From which block on does {_best(lens)[0]} lead?
        > Then look along the bottom row: each token says what should follow it, all at once.

        ::: Answer
        From block {lens.decided[-1]}.
        :::

        That is the whole picture, at any size. The input is a point, layers move it, each answer
        is a vector, and the largest dot product wins. A larger model has longer lists of numbers
        and more blocks, and its training has found better moves.
        """
