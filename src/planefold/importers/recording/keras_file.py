"""Loading a Keras file with Keras, once it is known to name nothing but built-in layers."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from planefold.errors import PlanefoldError
from planefold.importers.dense.keras_files import open_keras_file
from planefold.importers.errors import one_line
from planefold.importers.model_files import MOST_BYTES, library, reading

BACKENDS = ("tensorflow", "torch", "jax")
# The parts of Keras that a model's description may name, in either spelling of their modules.
FAMILIES = ("layers", "activations", "initializers", "regularizers", "constraints")
MODULES = re.compile(
    rf"(tf_)?keras(\.src)?\.({'|'.join(FAMILIES)}|ops|models|engine|dtype_policies)(\.\w+)*"
)
# Names of models, and of plain values, which belong to none of those families.
PLAIN = re.compile(
    r"Sequential|Functional|Model|\w*DTypePolicy|Policy|TensorShape"
    r"|__(keras_tensor|tuple|numpy|tensor|slice|ellipsis)__"
)
# Built-in layers that run code which the file stores or points to.
RUN_CODE = ("Lambda", "TFOpLambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer")


def load_keras(path: Path) -> object:
    """The model in a `.keras` or `.h5` file."""
    if path.stat().st_size > MOST_BYTES:
        raise PlanefoldError(
            f"{path.name} is past {MOST_BYTES // 10**6} MB, too large to check. If you trust it, "
            "load it in Python and pass the model to planefold.from_model."
        )
    with reading(path.name, "Keras"):
        description, contents = open_keras_file(path)
        if contents.linked:
            raise PlanefoldError(contents.refusal)
        keras = _keras()
        for part in _parts(description):
            if what := _foreign(part, keras):
                raise PlanefoldError(
                    f"{path.name} uses {what}, and opening a file never runs code from it. If you "
                    "trust it, load it in Python and pass the model to planefold.from_model."
                )
    try:
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except Exception as error:  # Its layers raise anything on settings of another version.
        raise PlanefoldError(
            f"Keras {keras.__version__} cannot load {path.name}: {one_line(error, 160)}. Load it "
            "with the Keras that saved it, and pass the model to planefold.from_model."
        ) from error


def _parts(value: object) -> Iterator[Mapping[str, object]]:
    """Everything that Keras would build from a description. How it was trained is not loaded."""
    if isinstance(value, Mapping):
        if "class_name" in value:
            yield value
        value = [part for key, part in value.items() if key != "compile_config"]
    if isinstance(value, list):
        for item in value:
            yield from _parts(item)


def _foreign(part: Mapping[str, object], keras: ModuleType) -> str:
    """What makes a part of a description more than a built-in, or else ""."""
    name, module, config = str(part["class_name"]), part.get("module", ""), part.get("config")
    if name in RUN_CODE or name == "__lambda__":
        return f"a {name.strip('_')} layer, which holds code"
    if isinstance(config, Mapping) and isinstance(config.get("vocabulary"), str):
        return f"a {name} layer that reads another file"
    name = str(config) if name == "function" else name
    if module in ("", "keras"):  # The older format names no module.
        families = (getattr(keras, family) for family in FAMILIES)
        built_in = bool(PLAIN.fullmatch(name)) or any(hasattr(f, name) for f in families)
    else:
        built_in = bool(MODULES.fullmatch(str(module)))
    return "" if built_in else f"{name}, which is not built into Keras"


def _keras() -> ModuleType:
    """Import Keras, which fails without TensorFlow unless it is told the installed backend."""
    backend = next(filter(find_spec, BACKENDS), None)
    if not backend or not find_spec("keras"):
        raise PlanefoldError(
            "This Keras model is not a chain of dense layers, so it has to be run. "
            'Install Keras and a backend: pip install "planefold[keras]"'
        )
    if "keras" not in sys.modules and backend != BACKENDS[0]:
        os.environ.setdefault("KERAS_BACKEND", backend)
    return library("keras", "Running a Keras file")
