"""`full_frame` and `captions`, which make any view fit for a talk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, listed
from planefold.options import Options, Reader, as_float, flag, items, real
from planefold.scene import Film, Frame, Scene, control, default_value, join, take
from planefold.scene.formula import Evaluator
from planefold.scene.layout import SHORTER_SIDE
from planefold.scene.scene import Stages
from planefold.scene.words import width

# The margins that a full frame's subject leaves on each side and below, where the subtitle goes,
# in half-heights.
MARGIN, BELOW = 0.09, 0.25
# Axes whose scales differ by less than the first keep them, and others stretch by up to the second.
ALIKE, MOST_STRETCHED = 1.5, 2
# The ems of text that are read in a second, and how often in a second a film is sampled.
READING, KEYS_A_SECOND = 10, 60
# What counts the way through a film that has no stages.
SECOND = control("second", 0)

Captions = Sequence[str] | Mapping[float, str]


def _aspect(name: str, value: object) -> float | None:
    """The frame's width over its height, from a flag, that number, or text such as "9:16"."""
    wide, colon, tall = str(value).partition(":")
    if not (colon or isinstance(value, float)):
        return 16 / 9 if flag(name, value) else None
    aspect = as_float(wide) / (as_float(tall) or np.nan) if colon else as_float(value)
    if not 1 / 3 <= aspect <= 3:
        raise PlanefoldError(f"{name} takes True or a shape from 1:3 to 3:1, not {value!r}.")
    return aspect


def _captions(name: str, value: object) -> Captions:
    if isinstance(value, Mapping):
        return {real("A caption's stage", stage, 0): str(text) for stage, text in value.items()}
    return [str(text) for text in (value.split("|") if isinstance(value, str) else items(value))]


@final
@dataclass(frozen=True, kw_only=True)
class Talk(Options):
    """`full_frame` is read as the frame's width over its height."""

    full_frame: Annotated[float | None, Reader(_aspect)] = None
    captions: Annotated[Captions | None, Reader(_captions)] = None

    def filled(self, frame: Frame) -> Frame:
        """In full frame, one that shows all of this one, over the subtitle."""
        if not self.full_frame or (frame.size == _size(self.full_frame) and not any(frame.margins)):
            return frame
        zooms = np.diff(frame.box)[::2] / 2 / reach(self.full_frame)
        across, up = default_value(frame.unit)
        # Axes in unlike units have no true proportions, so they may stretch towards the edges.
        stretch = 1 if 1 / ALIKE < across / up < ALIKE else MOST_STRETCHED
        unit = frame.unit * np.maximum(zooms, zooms.max() / stretch)
        return film_frame(self.full_frame, frame.low + frame.span / 2, unit)

    def applied(self, scene: Scene, *, fills: bool, corner: str) -> Scene:
        """In full frame, a view that `fills` keeps its first panel alone, noted with `corner`."""
        if self.captions is not None:
            scene = _captioned(scene, self.captions)
        if not self.full_frame:
            return scene
        panels, status = list(scene.panels), np.reshape(scene.status, [-1])[0]
        if fills:
            frame = self.filled(panels[0].frame)
            panels = [replace(panels[0], frame=frame, title="", labels=(None, None))]
        if corner:
            note = panels[0].note
            panels[0] = replace(panels[0], note=join(note, np.where(note == "", "", ". "), corner))
        return replace(scene, panels=panels, tables=(), status=status, full_frame=self.full_frame)


def reach(aspect: float) -> Array:
    """How far the subject of a full frame may reach from its middle, (2,), in half-heights."""
    return np.array([aspect - MARGIN, 1 - (MARGIN + BELOW) / 2])


def film_frame(aspect: float, centre: Numeric, unit: Numeric) -> Frame:
    """A full frame whose subject's middle is `centre`, with `unit`, (2,), to a half-height."""
    lift = (BELOW - MARGIN) / 2
    window = centre[:, None] + unit[:, None] * np.array([[-aspect, aspect], [-1 - lift, 1 - lift]])
    return Frame(window.reshape(-1), _size(aspect), (0, 0, 0, 0))


def _size(aspect: float) -> tuple[float, float]:
    return SHORTER_SIDE * max(aspect, 1), SHORTER_SIDE / min(aspect, 1)


def _captioned(scene: Scene, captions: Captions) -> Scene:
    """The scene with captions for its status, and its film slowed until each can be read."""
    if not (film := scene.film):
        raise PlanefoldError("Nothing in this figure moves, so it takes no captions. Use titled.")
    shares = np.linspace(0, 1, int(KEYS_A_SECOND * film.seconds) + 2)
    moments = [film.at(share) | {SECOND.name: share * film.seconds} for share in shares]
    stages, values = scene.stages, Evaluator(scene.settings)
    if not stages or not (stages.titles or isinstance(captions, Mapping)):
        stages = Stages(SECOND)
    passed = np.zeros(len(moments))
    for i, moment in enumerate(moments):
        values.set(moment)
        passed[i] = values(stages.now)
    starts, texts = _starts(captions, stages, passed.max())
    shown = np.searchsorted(starts, passed, "right") - 1
    # Each run of moments under one caption is drawn out by as much as that caption needs.
    runs = np.cumsum(np.append(0, np.array(texts)[shown[1:]] != np.array(texts)[shown[:-1]]))
    needed = np.array([width(text, 1) for text in texts])[shown] / READING
    steps = np.maximum(film.seconds / len(shares), needed / np.bincount(runs)[runs])
    times = np.cumsum(steps)
    even = np.linspace(times[0], times[-1], int(KEYS_A_SECOND * times[-1]) + 2)
    slowed = np.interp(even, times, shares)
    moments = [film.at(share) for share in slowed]
    keys = {c: np.array([moment[c.name] for moment in moments]) for c in film.keys}
    film = Film(keys | {SECOND: slowed * film.seconds}, round(times[-1], 1), stepped=film.stepped)
    return replace(scene, status=take(texts, np.sum(stages.now >= starts) - 1), film=film)


def _starts(captions: Captions, stages: Stages, last: float) -> tuple[Array, list[str]]:
    """In order from 0, the stage at which each caption starts, and its text."""
    if isinstance(captions, Mapping):
        most = len(stages.titles) - 1 if stages.titles else float(last)
        starts = {0.0: ""} | {real("A caption's stage", k, 0, most): v for k, v in captions.items()}
        return np.array(sorted(starts)), [starts[stage] for stage in sorted(starts)]
    if not stages.titles or not any(captions):
        texts = list(captions) or [""]
        return np.arange(len(texts)) * last / len(texts), texts
    if not last < len(captions) <= len(stages.titles):
        raise PlanefoldError(
            f"captions needs a text for each of the film's {last + 1:.0f} stages, but got "
            f"{len(captions)}. They are: {listed(stages.titles[: int(last) + 1])}."
        )
    return np.arange(len(captions) + 1), [*captions, ""]
