"""The page on a language model's prompts."""

from planefold import views
from planefold.figure import Page
from planefold.numerals import percent
from planefold.report.prose import paragraph
from planefold.run.lens import Lens
from planefold.run.run import Run
from planefold.scene.words import shorten
from planefold.views.spaces.lens.place import SIGNS, legible

# A sentence quotes about this many pixels of a prompt.
QUOTED = 900


def sentences(run: Run) -> list[str]:
    """For each prompt, what the model says and at which block it decides."""
    return [_answer(lens) for lens in run.lenses]


def page(run: Run, words: tuple[str, ...], title: str | None = None) -> Page:
    figure, says = views.lens(run, words=words), "fills in" if run.lens.is_masked else "says next"
    assert run.data
    return Page(title or f"What {run.data.name} {says}", *map(paragraph, sentences(run)), figure)


def _quoted(spelling: str) -> str:
    """A whole word is written as in a sentence, and any other token with its signs."""
    return f"“{spelling.strip() if spelling.strip().isalnum() else legible(spelling)}”"


def _answer(lens: Lens) -> str:
    best = zip(lens.leading[-1, lens.focus], lens.probabilities[-1, lens.focus], strict=True)
    first, second, third, *_ = (
        f"{_quoted(lens.vocabulary[word].spelling)} ({percent(chance)})" for word, chance in best
    )
    quoted = "“" + shorten(lens.prompt.replace("\n", SIGNS["\n"]), QUOTED, 12) + "”"
    opening = (
        f"In {quoted}, the model fills in" if lens.is_masked else f"After {quoted}, the model says"
    )
    block = lens.decided[lens.focus]
    when = f"It decides at block {block} of {lens.blocks}"
    since = "" if block == lens.blocks else ": that word leads from there on"
    decided = f"{when}{since}." if block else "That word leads from the embedding on."
    return f"{opening} {first}, ahead of {second} and {third}. {decided}"
