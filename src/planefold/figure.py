"""What a view gives the user: a Figure to save or show, and a Page of figures and prose."""

import re
import sys
import webbrowser
from abc import ABC, abstractmethod
from base64 import b64encode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from pathlib import Path
from string import ascii_lowercase
from tempfile import NamedTemporaryFile
from typing import Annotated, Any, final

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.errors import PlanefoldError, check_choice
from planefold.files import PathLike, check_output, whole_file
from planefold.options import Help, items, parsed
from planefold.render import page
from planefold.render.page import Markup
from planefold.scene import Scene, Slider, join
from planefold.scene.formula import Evaluator
from planefold.scene.theme import Theme, ThemeLike

STILLS, FILMS = (".png", ".svg", ".pdf"), (".mp4", ".gif")
SUFFIXES = (*STILLS, *FILMS, ".html")
# Several texts, which one may hold between commas.
Wording = str | Sequence[str] | None


class Showable(ABC):
    """Something that can be a web page, and so shows itself in a notebook."""

    @abstractmethod
    def html(self, theme: ThemeLike = None) -> str:
        """The whole offline page."""

    @property
    @abstractmethod
    def _cover(self) -> Scene | None:
        """The picture that stands for it where no script runs."""

    @cached_property
    def _still(self) -> bytes | None:
        from planefold.render.still import preview

        return self._cover and preview(self._cover)

    def _repr_png_(self) -> bytes | None:
        return self._still

    def _repr_html_(self) -> str:
        # A frame keeps each figure's styles and script apart, and survives export to HTML. It is
        # on one line, since in an export to Markdown a blank one would end it.
        style, text = "width:100%;height:760px;border:0", escape(self.html()).replace("\n", "&#10;")
        frame = f'<iframe title="Planefold" style="{style}" srcdoc="{text}"></iframe>'
        if not self._still:
            return frame
        # Some viewers choose HTML and then drop the frame, so it has the still, which it hides.
        source = f"data:image/png;base64,{b64encode(self._still).decode()}"
        return f'{frame}<img alt="A still of the figure" style="max-width:100%" src="{source}">'

    def show(self) -> None:
        """Show the live page: in the notebook if this is one, and otherwise in a browser."""
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "kernel"):
            sys.modules["IPython"].display.display(self)
            return
        if "marimo" in sys.modules and sys.modules["marimo"].running_in_notebook():
            sys.modules["marimo"].output.append(self)
            return
        with NamedTemporaryFile(suffix=".html", prefix="planefold-", delete=False) as file:
            file.write(self.html().encode())
        webbrowser.open(Path(file.name).as_uri())

    def save(self, path: PathLike, *, theme: ThemeLike = None) -> None:
        """Write the page as one .html file."""
        with whole_file(check_output(path, [".html"])) as draft:
            draft.write_text(self.html(theme), "utf-8")


@final
@dataclass(frozen=True, eq=False)
class Figure(Showable):
    """One picture, which can become a still, a film or a page."""

    scene: Scene

    def __repr__(self) -> str:
        return f"<Figure: {self.scene.title}>"

    @property
    def _cover(self) -> Scene:
        return self.scene

    @property
    def controls(self) -> dict[str, Array]:
        """Each control's name and present value."""
        return {name: self.value(control) for name, control in self.scene.controls.items()}

    def at(self, **settings: Numeric) -> "Figure":
        """This figure with some controls set, such as `at(stage=3)`."""
        values = dict(self.scene.settings)
        for name, value in settings.items():
            check_choice("control", name, sorted(self.scene.controls))
            values[name], shape = np.array(np.nan), self.scene.controls[name].shape
            with suppress(TypeError, ValueError):
                values[name] = np.array(value, float)
            if values[name].shape != shape or not np.isfinite(values[name]).all():
                raise PlanefoldError(f"{name} takes finite numbers of shape {shape}, not {value}.")
        for slider in (w for w in self.scene.widgets if isinstance(w, Slider)):
            name, low, high = slider.control.name, slider.low, slider.high
            if slider.seconds and not low <= (values[name] if name in settings else low) <= high:
                raise PlanefoldError(f"{name} runs from {low:g} to {high:g}, not {settings[name]}.")
        return Figure(replace(self.scene, settings=values))

    def brief(self) -> "Figure":
        """This figure for a slide: no caption or small print, and one line of live text."""
        status = np.reshape(self.scene.status, [-1])[0]
        return Figure(replace(self.scene, caption="", notes=(), status=status))

    def titled(
        self,
        title: str | None = None,
        caption: str | None = None,
        *,
        status: str | None = None,
        notes: str | None = None,
        legend: Wording = None,
        headings: Wording = None,
        axes: Wording = None,
    ) -> "Figure":
        """This figure in your own words. What is left out is kept, and "" removes it.

        `legend` has a text for each key, and `headings` one for each panel, in place of its title
        and note. `axes` has the two labels of every panel that has axes.
        """
        scene, panels = self.scene, self.scene.panels
        if headings is not None:
            named = zip(panels, _texts("headings", headings, len(panels)), strict=True)
            panels = [replace(panel, title=text, note="") for panel, text in named]
        if axes is not None:
            panels = [panel.labelled(_texts("axes", axes, 2)) for panel in panels]
        changes: dict[str, Any] = {"panels": panels}
        for name, words in {"title": title, "caption": caption, "status": status}.items():
            if words is not None:
                changes[name] = str(words)
        if notes is not None:
            changes["notes"] = [str(notes)] if notes else []
        if legend is not None:
            keys = zip(scene.legend, _texts("legend", legend, len(scene.legend)), strict=True)
            changes["legend"] = [replace(key, label=text) for key, text in keys if text]
        return Figure(replace(scene, **changes))

    def value(self, formula: Numeric) -> Array:
        """A part of the scene, such as a mark's column, under the present controls."""
        return Evaluator(self.scene.settings)(formula)

    def html(self, theme: ThemeLike = None) -> str:
        return page.html(self.scene.title, [self.scene], theme)

    @parsed
    def save(
        self,
        path: PathLike,
        *,
        size: Annotated[tuple[int, int] | None, Help("Its size in pixels.", "1280x720")] = None,
        theme: ThemeLike = None,
        width: Annotated[str | float | None, Help("A still's width in print.", "84mm")] = None,
        font_size: float | None = None,
        letters: bool | None = None,
        fps: Annotated[float | None, Help("A film's frames a second.")] = None,
        seconds: Annotated[float | None, Help("A film's length.")] = None,
    ) -> None:
        """Write a still (.png, .svg, .pdf), a film (.mp4, .gif) or a page (.html).

        `size` is in pixels. `theme` is a Theme, "light" or "dark"; left out, a page follows its
        reader. For print, give a still a `width` such as "84mm" or "3.3in", and a `font_size` in
        points. `letters` marks the panels a, b, c, as print does by default.
        """
        suffix = check_output(path, SUFFIXES).suffix.lower()
        theme = Theme.of(theme)
        theme = theme if font_size is None else replace(theme, font_size=font_size)
        if width is not None and (size is not None or suffix not in STILLS):
            raise PlanefoldError("width is for a .pdf, .svg or .png in print, and replaces size.")
        lettered = width is not None if letters is None else letters
        scene = self.scene.still if suffix in STILLS else self.scene
        scene = _lettered(scene) if lettered else scene
        with whole_file(path) as draft:
            if suffix in STILLS:
                from planefold.render.printing import as_inches
                from planefold.render.still import save_still

                inches = None if width is None else as_inches(width)
                save_still(scene, draft, size=size, theme=theme, inches=inches)
            elif suffix in FILMS:
                from planefold.render.film import save_film

                save_film(scene, draft, size=size, theme=theme, fps=fps, seconds=seconds)
            else:
                draft.write_text(Figure(scene).html(theme), "utf-8")

    def draw(self, ax: Any, theme: ThemeLike = None) -> None:
        """Paint the panels in your own matplotlib axes, one in each, for as many as you give.

        With no `theme` the look follows your rcParams. `ax.legend()` then finds the keys.
        """
        from planefold.render.axes import draw_in

        scene = self.scene.still
        for place, axes in enumerate(np.ravel(ax)[: len(scene.panels)]):
            draw_in(axes, scene, place=place, theme=theme)


def _texts(name: str, value: Wording, count: int) -> list[str]:
    texts = [str(text) for text in items(value)] or [""] * count
    if len(texts) != count:
        raise PlanefoldError(f"{name} takes {count} texts for this figure, not {len(texts)}.")
    return texts


def _lettered(scene: Scene) -> Scene:
    if not 1 < len(scene.panels) <= len(ascii_lowercase):
        return scene
    panels = zip(ascii_lowercase, scene.panels, strict=False)
    return replace(scene, panels=[replace(p, title=join(f"({a}) ", p.title)) for a, p in panels])


# Markdown, a figure, a scene that is only live text, or what groups those.
PagePart = str | Figure | Scene | Markup


@final
@dataclass(frozen=True, eq=False, init=False)
class Page(Showable):
    """An offline article: a title, then Markdown prose and figures in order.

    The controls named in `link`, such as "x", have one value in all the figures, and are kept in
    the page's address. `notes` are for whoever made the page, and are no part of it.
    """

    title: str
    blocks: tuple[PagePart, ...]
    link: tuple[str, ...]
    notes: tuple[str, ...]

    def __init__(
        self,
        title: str,
        *parts: PagePart,
        link: str | Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> None:
        for part in parts:
            if not isinstance(part, PagePart):
                raise PlanefoldError(f"A page holds text and figures, not a {type(part).__name__}.")
        vars(self).update(title=title, blocks=parts, link=tuple(items(link)), notes=tuple(notes))

    @property
    def parts(self) -> tuple[str | Figure, ...]:
        """The prose and the figures, in order."""
        return tuple(part for part in self.blocks if isinstance(part, str | Figure))

    @property
    def _cover(self) -> Scene | None:
        return next((part.scene for part in self.parts if isinstance(part, Figure)), None)

    def __repr__(self) -> str:
        return f"<Page: {self.title}>"

    @staticmethod
    def literal(text: object) -> str:
        """Text, such as a column's name, escaped so that prose shows it as typed."""
        return re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))

    def html(self, theme: ThemeLike = None) -> str:
        parts = [part.scene if isinstance(part, Figure) else part for part in self.blocks]
        return page.html(self.title, parts, theme, link=self.link)
