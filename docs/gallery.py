"""Remake the pictures in `images/` by running the code in `gallery.md`."""

import re
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent


def examples(page: Path) -> str:
    """All of a page's Python, as one program."""
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S))


def main() -> None:
    images = DOCS / "images"
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        exec(examples(DOCS / "gallery.md"), {})
        for still in Path().glob("*.png"):
            # Fewer pixels and colours keep the repository small.
            image = Image.open(still)
            image = image.resize([side * 2 // 3 for side in image.size], Image.Resampling.LANCZOS)
            image.quantize(128, Image.Quantize.FASTOCTREE).save(images / still.name, optimize=True)
        for film in Path().glob("*.gif"):
            shutil.copy(film, images)


if __name__ == "__main__":
    main()
