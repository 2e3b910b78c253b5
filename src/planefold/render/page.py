"""Scenes and prose as one HTML file that needs no network."""

import json
import re
import zlib
from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from html import escape
from pathlib import Path
from textwrap import dedent
from typing import Any

from planefold.errors import check_choice
from planefold.render.wire import look, pack
from planefold.scene import Scene
from planefold.scene.theme import THEMES

WEB = Path(__file__).with_name("web")
# The browser itself holds a page to making no request, whatever its prose says.
POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
GENERATOR = '<meta name="generator" content="Planefold">'
IMPORT = re.compile(r'^import [^;]*? from "(\.[^"]+)";\n', re.MULTILINE)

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
<main>
{body}
<noscript><p>The figures on this page need JavaScript.</p></noscript>
</main>
<script type="module">{script}</script>
</body>
</html>
"""


def bundle(entry: Path) -> str:
    """A module and all that it imports as one script. Their top-level names must all differ."""
    sources: dict[Path, str] = {}

    def gather(path: Path) -> None:
        if path not in sources:
            text = path.read_text("utf-8")
            for imported in IMPORT.findall(text):
                gather((path.parent / imported).resolve())
            text = re.sub(r"^export (?!default)", "", IMPORT.sub("", text), flags=re.MULTILINE)
            sources[path] = re.sub(r"/\*\*.*?\*/", "", text, flags=re.DOTALL)

    gather(entry.resolve())
    return "\n".join([f"const LOOK = {json.dumps(look())};", *sources.values()])


def html(title: str, parts: Sequence[str | Scene], theme: str = "auto") -> str:
    """A page of scenes and Markdown. A scene alone gets no margins, so that it can be embedded."""
    check_choice("theme", theme, ("auto", *THEMES))
    lone = len(parts) == 1 and isinstance(parts[0], Scene)
    body = [] if lone else [f"<h1>{escape(title)}</h1>"]
    body += [_prose(part) if isinstance(part, str) else _figure(part) for part in parts]
    text = TEMPLATE.format(
        theme="" if theme == "auto" else f' data-theme="{theme}"',
        generator=GENERATOR,
        policy=POLICY,
        title=escape(title),
        style="".join((WEB / name).read_text("utf-8") for name in ("player.css", "page.css")),
        kind="lone" if lone else "article",
        body="\n".join(body),
        script=bundle(WEB / "page.js"),
    )
    # A name may hold half a character, which no file or notebook can.
    return text.encode(errors="replace").decode()


def is_ours(path: Path) -> bool:
    """Whether a file is a page that Planefold wrote."""
    with path.open("rb") as file:
        return GENERATOR.encode() in file.read(300)


def _figure(scene: Scene) -> str:
    return f'<figure data-scene="{b64encode(zlib.compress(pack(scene), 4)).decode()}"></figure>'


def _prose(markdown: str) -> str:
    return f'<div class="prose">{_markdown().render(dedent(markdown))}</div>'


@cache
def _markdown() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).enable("table")
