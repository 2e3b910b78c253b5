"""Install the wheel, and then the git checkout, with no extras, and use each as a user would."""

import re
import subprocess
import sys
import tempfile
import venv
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]


def use(command: Path, folder: str) -> None:
    for *words, name in (
        ["explain", "penguins", "-o", "page.html"],
        ["draw", "warp", "--seconds", "1", "-o", "warp.mp4"],
    ):
        subprocess.run([command, *words, name], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        assert Path(folder, name).stat().st_size > 10_000
        Path(folder, name).unlink()
    words = [command, "play", "--no-open", "--port", "0"]
    with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1\S+", line) for line in server.stdout)
            browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar()))
            assert b"Planefold" in browser.open(next(filter(None, found))[0], timeout=60).read()
        finally:
            server.kill()


with tempfile.TemporaryDirectory() as folder:
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", folder, ROOT], check=True
    )
    venv.create(Path(folder, "env"), with_pip=True)
    programs = Path(folder, "env", "bin")
    for source in (
        [*Path(folder).glob("*.whl")],
        ["--force-reinstall", "--no-deps", f"git+{ROOT.as_uri()}"],
    ):
        subprocess.run([programs / "pip", "install", "-q", *source], check=True)
        use(programs / "planefold", folder)
print("The wheel and the git URL both install and run.")
