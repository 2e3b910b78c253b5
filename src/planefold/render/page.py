"""Scenes and prose as one HTML file that needs no network."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html import escape
from pathlib import Path
from typing import NamedTuple

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.render.prose import prose
from planefold.render.style import css, look
from planefold.render.wire import pack_page
from planefold.scene import Scene
from planefold.scene.formula import Evaluator
from planefold.scene.theme import Theme, ThemeLike

WEB = Path(__file__).with_name("web")
# The browser itself holds a page to making no request, whatever its prose says. The
# evaluator writes its own loops, which counts as eval.
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data:"
)
STYLES = ("player.css", "page.css", "playback.css", "table.css", "print.css")
GENERATOR = '<meta name="generator" content="Planefold">'
IMPORT = re.compile(r'^import [^;]*? from "(\.[^"]+)";\n', re.MULTILINE)
COMMENT_OR_INDENT = re.compile(r"/\*\*(?s:.*?)\*/|^ *//.*\n|^ +", re.MULTILINE)

TEMPLATE = """<!doctype html>
<html lang="en"{theme}>
<head>
<meta charset="utf-8">
{generator}
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body class="planefold {kind}">
<main data-link="{link}">
{body}
<noscript><p>The figures on this page need JavaScript.</p></noscript>
</main>
<script type="module">{script}</script>
</body>
</html>
"""


class Markup(NamedTuple):
    """HTML of our own, which opens or closes a group of a page's parts."""

    html: str


def bundle(entry: Path, theme: ThemeLike = None) -> str:
    """A module and all that it imports as one script. Their top-level names must all differ."""
    sources: dict[Path, str] = {}

    def gather(path: Path) -> None:
        if path not in sources:
            text = path.read_text("utf-8")
            for imported in IMPORT.findall(text):
                gather((path.parent / imported).resolve())
            text = re.sub(r"^export (?!default)", "", IMPORT.sub("", text), flags=re.MULTILINE)
            sources[path] = COMMENT_OR_INDENT.sub("", text)

    gather(entry.resolve())
    return "\n".join([f"const LOOK = {json.dumps(look(Theme.of(theme)))};", *sources.values()])


def html(
    title: str,
    parts: Sequence[str | Scene | Markup],
    theme: ThemeLike = None,
    *,
    link: Sequence[str] = (),
) -> str:
    """A page of scenes and Markdown. The controls named in `link` have one value in all scenes.

    A scene alone gets no margins, so that it can be embedded. Nor does one that has the page's
    title, whose prose is then only an aside.
    """
    theme = Theme.of(theme)
    figures = [part for part in parts if isinstance(part, Scene)]
    lone = len(figures) == 1 and (len(parts) == 1 or figures[0].title == title)
    body = [] if lone else [f"<h1>{escape(title)}</h1>"]
    texts = iter(prose([part for part in parts if isinstance(part, str)]))
    with ThreadPoolExecutor(1) as other:  # It compresses one scene while the next is packed.
        tags = other.map(_figure, figures, pack_page(_linked(figures, link)))
    for part in parts:
        if isinstance(part, str):
            body.append(f'<div class="prose">{next(texts)}</div>')
        else:
            body.append(part.html if isinstance(part, Markup) else next(tags))
    text = TEMPLATE.format(
        theme="" if theme.mode == "auto" else f' data-theme="{theme.mode}"',
        generator=GENERATOR,
        policy=POLICY,
        title=escape(title),
        style="".join((WEB / name).read_text("utf-8") for name in STYLES) + css(theme),
        kind="lone" if lone else "article",
        link=escape(json.dumps(list(link))),
        body="\n".join(body),
        script=bundle(WEB / "page.js", theme),
    )
    # A name may hold half a character, which no file or notebook can.
    return text.encode(errors="replace").decode()


def is_ours(path: Path) -> bool:
    """Whether a file is a page that Planefold wrote."""
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(300)


def _linked(scenes: Sequence[Scene], link: Sequence[str]) -> Iterator[Scene]:
    """The scenes, with each linked control starting as it does in the first that has it."""
    starts: dict[str, Array] = {}
    for scene in scenes:
        shared = {}
        for name in (name for name in link if name in scene.controls):
            own = Evaluator(scene.settings)(scene.controls[name])
            shared[name] = starts.setdefault(name, own)
            if own.shape != shared[name].shape:
                raise PlanefoldError(
                    f"Cannot link {name}: it has shape {shared[name].shape} in one figure and "
                    f"{own.shape} in another."
                )
        yield replace(scene, settings={**scene.settings, **shared})


def _figure(scene: Scene, message: bytes) -> str:
    packed = b64encode(zlib.compress(message, 4)).decode()
    tag = "figure" if scene.panels or scene.tables else "div"  # The second holds only live text.
    return f'<{tag} data-scene="{packed}"></{tag}>'
