"""Run the benchmarks that are named, or all, and write their sections of docs/performance.md."""

import compileall
import os
import platform
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from numba.core.codegen import get_host_cpu_features

import planefold as pf

TOPICS = (
    *("accuracy", "commands", "training", "tables", "why", "parts", "doubts", "recording", "lens"),
    *("projections", "pages", "live", "playground", "stills", "films", "regions", "matrix"),
)
LIBRARIES = ("numpy", "numba", "matplotlib", "av", "jax", "scikit-learn", "torch", "shap")
PAGE = Path(__file__).parents[1] / "docs" / "performance.md"

# Each topic gets a process of its own, so that none inherits another's threads or memory.
MEASURE = """
from benchmarks import {0} as topic
from benchmarks.report import table
found = topic.measure()
print("\\0" + topic.__doc__.strip() + "\\n")
print(found if isinstance(found, str) else table(found))
"""

HEAD = """# Performance

`make bench` measures everything here and writes this page. `python -m benchmarks TOPIC` rewrites
one section, and `python -m benchmarks.TOPIC` only prints it.

Measured on {machine}, with Python {python}, {libraries}.

A speed's result is how many times faster Planefold is than a peer doing the same work in the same
run; a size's is its share of the peer's. Unless a section says otherwise, both sides use every core
and default options. Rows that name a public file need it in `../shared/data`.
"""


def machine() -> str:
    info, features = Path("/proc/cpuinfo"), get_host_cpu_features()
    model = re.search(r"model name\s*: (.*)", info.read_text() if info.exists() else "")
    bits = 512 if "+avx512f" in features else 256 if "+avx2" in features else 128
    name = model[1] if model else platform.machine()
    return f"{os.cpu_count()} cores of {name} ({bits}-bit vectors)"


def section(topic: str) -> str:
    """The topic's docstring, which gives its method, and its table."""
    out = subprocess.check_output([sys.executable, "-c", MEASURE.format(topic)], text=True)
    text = out.partition("\0")[2].strip()
    print(text, flush=True)
    return text


def write(sections: dict[str, str]) -> None:
    head = HEAD.format(
        machine=machine(),
        python=platform.python_version(),
        libraries=", ".join(f"{name} {version(name)}" for name in LIBRARIES),
    )
    body = (f"\n## {topic}\n\n{sections[topic].strip()}\n" for topic in TOPICS if topic in sections)
    PAGE.write_text(head + "".join(body), "utf-8")


# pip compiles a package as it installs it, but not a checkout that it installs in place.
compileall.compile_dir(Path(pf.__file__).parent, quiet=1)
_, *parts = re.split(r"^## (.*)\n", PAGE.read_text("utf-8"), flags=re.M)
sections = dict(zip(parts[::2], parts[1::2], strict=True))
for topic in sys.argv[1:] or TOPICS:
    sections[topic] = section(topic)
    write(sections)
