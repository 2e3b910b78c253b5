"""The contents of an HDF5 file, read in a process of its own.

One damaged byte can send the HDF5 library into an endless loop, which only ending it can stop.
"""

import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from planefold.arrays import Array
from planefold.errors import PlanefoldError
from planefold.importers.errors import check_weights
from planefold.importers.model_files import MOST_BYTES

SECONDS = 20
ATTRIBUTES = ("model_config", "weight_names")


class Contents(NamedTuple):
    """Arrays by path, and attributes by "path@name". `refusal` says why arrays are missing.

    A file is `linked` if it points to data in other files.
    """

    arrays: dict[str, Array]
    attributes: dict[str, Any]
    refusal: str = ""
    linked: bool = False


def read_hdf5(data: bytes) -> Contents:
    command = [sys.executable, "-P", "-m", __name__]
    path = os.pathsep.join(filter(None, sys.path))
    environment = os.environ | {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": "1"}
    try:
        done = subprocess.run(
            command, input=data, capture_output=True, env=environment, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        raise ValueError("reading it does not end") from None
    if done.returncode:
        raise ValueError(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    header, _, body = done.stdout.partition(b"\n")
    names, *rest = json.loads(header)
    stream = io.BytesIO(body)
    return Contents({name: np.load(stream) for name in names}, *rest)


def _contents(file: Any) -> Contents:
    import h5py

    links: dict[str, Any] = {}
    file.visititems_links(links.__setitem__)
    linked = not all(isinstance(link, h5py.HardLink) for link in links.values())
    keys = [] if linked else [key for key in links if not key.startswith("optimizer")]
    nodes = {"": file} | {key: file[key] for key in keys}
    attributes = {
        f"{key}@{name}": np.asarray(node.attrs[name]).tolist()
        for key, node in nodes.items()
        for name in ATTRIBUTES
        if name in node.attrs
    }
    stored = {key: node for key, node in nodes.items() if isinstance(node, h5py.Dataset)}
    stored = {key: node for key, node in stored.items() if node.dtype.kind in "fiu"}
    if linked or any(node.external or node.is_virtual for node in stored.values()):
        refusal = "The file links to data elsewhere, which is not read."
        return Contents({}, attributes, refusal, linked=True)
    try:
        # A chunk is read whole, however little of it the array uses.
        check_weights(np.maximum(node.shape, node.chunks or 0) for node in stored.values())
    except PlanefoldError as error:
        return Contents({}, attributes, str(error))
    return Contents({key: node[()] for key, node in stored.items()}, attributes)


def _serve() -> None:
    import h5py

    if sys.platform == "linux":  # A text's length is a claim too, and h5py does not show it.
        import resource

        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or soft > used + 3 * MOST_BYTES:
            resource.setrlimit(resource.RLIMIT_AS, (used + 3 * MOST_BYTES, hard))
    with h5py.File(io.BytesIO(sys.stdin.buffer.read())) as file:
        arrays, *rest = _contents(file)
    body = io.BytesIO()
    for values in arrays.values():
        np.save(body, values)
    header = json.dumps([list(arrays), *rest], default=bytes.decode)
    sys.stdout.buffer.write(header.encode() + b"\n" + body.getvalue())


if __name__ == "__main__":
    _serve()
