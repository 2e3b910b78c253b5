"""Run every benchmark, and write docs/performance.md."""

import compileall
import json
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import planefold as pf
from benchmarks import matrix
from benchmarks.report import Row, table

TOPICS = ("training", "regions", "stills", "films", "commands", "pages", "tables", "playground")
LIBRARIES = ("numpy", "numba", "matplotlib", "av", "jax", "scikit-learn", "torch", "regioncam")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"

# Each topic gets a process of its own, so that none inherits another's threads or memory.
MEASURE = """
import json, sys
from benchmarks.{} import measure
rows = [vars(row) for row in measure()]
print(json.dumps(rows, default=bool))
"""

TEXT = """# Performance

`make bench` measures everything here in one run, and writes this page. `python -m benchmarks.TOPIC`
runs one of {topics} or `matrix`.

Measured on {machine}, with Python {python}, {libraries}.

## Targets

A speed's result is how many times faster Planefold is than a peer doing the same work in the same
run; a size's is its share of the peer's. The film peers need `ffmpeg` on the PATH.
Training is timed on one core, in float32, through `pf.train` with `restarts=1`, with shuffling
and checkpoints included and each side's compiling left out. All else uses every core and default
options. A page's frame is the median time to evaluate and paint, in headless Chromium with no GPU.

{targets}

## Every view in every format

Seconds from the library, and then for the whole `planefold draw` process, from a saved run. Films
are {seconds} seconds at the default size and rate. A dash means that the view does not move.

{matrix}"""


def machine() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    return f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}"


def rows(topic: str) -> list[Row]:
    out = subprocess.check_output([sys.executable, "-c", MEASURE.format(topic)], text=True)
    found = [Row(**row) for row in json.loads(out.splitlines()[-1])]
    print(table(found), flush=True)
    return found


# pip compiles a package as it installs it, but not a checkout that it installs in place.
compileall.compile_dir(Path(pf.__file__).parent, quiet=1)
page = TEXT.format(
    topics=", ".join(f"`{topic}`" for topic in TOPICS),
    machine=machine(),
    python=platform.python_version(),
    libraries=", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    targets=table(row for topic in TOPICS for row in rows(topic)),
    seconds=matrix.FILM_SECONDS,
    matrix=matrix.tables(),
)
PAGE.write_text(page, "utf-8")
