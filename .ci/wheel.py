"""Install with no extras, and use each install as a user would.

The wheel gets the oldest dependencies that the project declares, and the git checkout the newest.
"""

import re
import subprocess
import sys
import tempfile
import tomllib
import venv
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, ProxyHandler, build_opener

ROOT = Path(__file__).resolve().parents[1]
DECLARED = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
# They are too old to have wheels for later Pythons.
OLDEST = [name.replace(">=", "==") for name in DECLARED] if sys.version_info < (3, 12) else []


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
    for name, source in (
        ("wheel", [*Path(folder).glob("*.whl"), *OLDEST]),
        ("git", [f"git+{ROOT.as_uri()}"]),
    ):
        venv.create(Path(folder, name), with_pip=True)
        programs = Path(folder, name, "bin")
        subprocess.run([programs / "pip", "install", "-q", "--no-compile", *source], check=True)
        use(programs / "planefold", folder)
print("The wheel and the git URL both install and run.")
