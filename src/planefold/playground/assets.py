"""The playground's script and styles, joined with the player's."""

from pathlib import Path

from planefold.render import page
from planefold.render.style import css
from planefold.scene.theme import Theme

WEB = Path(__file__).with_name("web")


def script(entry: str) -> str:
    return page.bundle(WEB / entry)


def style() -> str:
    sheets = page.WEB / "player.css", WEB / "playground.css"
    return "".join([css(Theme()), *(sheet.read_text("utf-8") for sheet in sheets)])
