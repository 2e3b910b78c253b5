"""Remake the pictures in `images/` by running the code in `gallery.md`."""

import re
import runpy
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

DOCS = Path(__file__).resolve().parent


def examples(page: Path) -> str:
    """All of a page's Python, as one program."""
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


def photograph(path: Path) -> None:
    """Write a PNG of a `live` page that has trained for a while."""
    launch = runpy.run_path(str(DOCS.parent / "tests" / "chromium.py"))["launch"]
    with sync_playwright() as playwright:
        size = {"width": 1200, "height": 900}
        page = launch(playwright).new_page(viewport=size, device_scale_factor=1.5)
        page.goto(path.resolve().as_uri())
        page.get_by_role("button", name="Play").click()
        page.get_by_text(re.compile(r"Epoch \d\d\d")).wait_for()
        page.locator("figure").screenshot(path=path.with_suffix(".png"))


def main() -> None:
    images = DOCS / "images"
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec(examples(DOCS / "gallery.md"), {})
        photograph(Path("live.html"))
        for still in Path().glob("*.png"):
            # Fewer pixels and colours keep the repository small.
            image = Image.open(still)
            image = image.resize([side * 2 // 3 for side in image.size], Image.Resampling.LANCZOS)
            image.quantize(128, Image.Quantize.FASTOCTREE).save(images / still.name, optimize=True)
        for film in Path().glob("*.gif"):
            shutil.copy(film, images)


if __name__ == "__main__":
    main()
