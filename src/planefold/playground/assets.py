"""The playground's script and styles, joined with the player's."""

from pathlib import Path

from planefold.render import page

WEB = Path(__file__).with_name("web")


def script(entry: str) -> str:
    return page.bundle(WEB / entry)


def style() -> str:
    return "".join(p.read_text("utf-8") for p in (page.WEB / "player.css", WEB / "playground.css"))
