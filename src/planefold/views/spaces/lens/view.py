"""The `lens` view."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np

from planefold.arrays import Numeric
from planefold.errors import PlanefoldError
from planefold.options import Help, Reader, items, whole
from planefold.run.lens import find_word
from planefold.scene import Panel, Scene, formatted, join, number, take
from planefold.scene.scene import Stages
from planefold.scene.theme import FAINT, class_colour
from planefold.views.context import ViewContext
from planefold.views.needs import Need
from planefold.views.parts.charts import bar_chart, bar_frame
from planefold.views.spaces.lens.grid import grid
from planefold.views.spaces.lens.path import WordPlane, path
from planefold.views.spaces.lens.place import Place
from planefold.views.view import view

READING = "An early layer's word is a reading, not a prediction that the model makes."
SIGNS_NOTE = "␣ is a space, ↵ a new line, and a token in ‹ › is part of a character."


def _read_words(name: str, value: str | Sequence[str]) -> tuple[str, ...]:
    """A list is taken as it is. In text such as "Paris, London", each starts a new word."""
    words = tuple(f" {word}" if isinstance(value, str) else str(word) for word in items(value))
    if len(words) not in (0, 2, 3) or len(set(words)) < len(words):
        raise PlanefoldError(f"{name} takes two or three different words, not {value!r}.")
    return words


WordsOption = Annotated[
    tuple[str, ...], Reader(_read_words), Help("With --prompt, the words to compare.", "A,B")
]


@view(Need.LENS, fills=True)
def lens(
    context: ViewContext, *, words: WordsOption = (), prompt: int = 1, token: int | None = None
) -> Scene:
    """A language model's next word after each layer, and a token's path to it.

    `words` are two or three to compare, in place of each token's likeliest three. `prompt` and
    `token` count from 1, and say where to start: by default, at the token that answers.
    """
    lenses = context.run.lenses
    first = lenses[whole("prompt", prompt, 1, len(lenses)) - 1]
    start = first.focus if token is None else whole("token", token, 1, len(first.tokens)) - 1
    place = Place(lenses, prompt - 1, start)
    chosen = [find_word(lenses, text) for text in words]
    planes = [WordPlane(each, position, chosen, context.talk) for each, position in place.tokens]
    leader = _leader(place, planes, brief=bool(context.talk.full_frame))
    return Scene(
        "How the model comes to its word",
        "Each token is a point that every block moves, and each word is a vector. The word whose "
        "dot product with the point is largest wins.",
        [path(place, planes, context.talk), _likeliest(place, planes), grid(place)],
        status=np.stack([leader, _lead(place, planes)]),
        notes=[READING, SIGNS_NOTE],
        hint="Click a cell, or play the blocks.",
        film=place.film,
        stages=Stages(place.layer, place.moments),
    )


def _likeliest(place: Place, planes: Sequence[WordPlane]) -> Panel:
    """The leading words' probabilities, each in its colour if it is in the plane."""
    chances, leading = place.here(place.probabilities), place.here(place.leading)
    is_rival = take(place.names, leading)[:, None] == take([p.names for p in planes], place.index)
    colours = np.where(np.max(is_rival, axis=1), class_colour(np.argmax(is_rival, axis=1)), FAINT)
    frame, words = bar_frame(0, 1, len(chances)), formatted("“{}”", take(place.names, leading))
    bars = bar_chart(frame, (0, chances), words, _percent(chances), fill=colours)
    return Panel(frame, [bars, place.widgets], join("The likeliest words ", place.when))


def _percent(chances: Numeric) -> Numeric:
    return join(number(np.minimum(100 * chances, 99.9), 1), "%")


def _leader(place: Place, planes: Sequence[WordPlane], *, brief: bool) -> Numeric:
    """The word that leads on the plane or, at the end, what the model says."""
    each = place.lenses[0].steps_a_block
    leaders = [np.take(plane.names, plane.scores[::each].argmax(axis=1)) for plane in planes]
    word = take(place.names, place.here(place.leading)[0])
    said = formatted("the model says “{}” ({})", word, _percent(place.here(place.probabilities)[0]))
    leads = formatted("“{}” leads on this plane", place.here(np.array(leaders)))
    token = "" if brief else formatted("“{}” ", take(place.spellings, place.index))
    return join(token, place.when, ": ", np.where(place.layer < place.blocks, leads, said), ".")


def _lead(place: Place, planes: Sequence[WordPlane]) -> Numeric:
    """The gap in scores between the plane's first two words, and what this block added to it."""
    each = place.lenses[0].steps_a_block
    gaps = take([plane.scores[:, 0] - plane.scores[:, 1] for plane in planes], place.index)
    words = take([plane.names[:2] for plane in planes], place.index)
    steps = take(gaps, place.layer * each + np.arange(-each, 1))
    added = join(np.where(steps[1:] >= steps[:-1], "+", ""), number(steps[1:] - steps[:-1], 2))
    gave = " This block gave {}."
    if each == 2:
        gave = " This block's attention gave {}, and its MLP {}."
    lead = number(steps[-1], 2), np.where(place.layer > 0, formatted(gave, *added), "")
    return formatted("On the path, the score of “{}” less that of “{}” is {}.{}", *words, *lead)
