"""What `export` wrote into a graph's metadata, since a graph alone cannot hold it."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import onnx

from planefold.importers.dense.imported import Imported
from planefold.importers.errors import NotDense
from planefold.importers.to_onnx import METADATA, input_graph
from planefold.network import Encoder, Feature, Label


class Exported(NamedTuple):
    """`start` is the tensor that the first layer reads, and `width` its number of columns."""

    facts: dict[str, Any]
    schema: tuple[Feature, ...]
    encoder: Encoder | None
    start: str
    width: int

    def restored(self, imported: Imported) -> Imported:
        """The layers that were read from `start` on, with all that goes around them."""
        facts, layers = self.facts, []
        for layer, known in zip(imported.layers, facts["layers"], strict=True):
            exact, names = known["parameter"], tuple(map(str, known["names"]))
            is_rounded = np.float32(exact) == np.float32(layer.parameter)
            parameter = exact if is_rounded else layer.parameter
            layers.append(replace(layer, parameter=parameter, names=names))
        return replace(
            imported,
            layers=layers,
            features=tuple(feature.name for feature in self.schema),
            schema=self.schema,
            input_map=self.encoder,
            fill=_array(facts.get("fill")),
            classes=_labels(facts["classes"]),
            targets=_array(facts["targets"]),
            cut=float(facts.get("cut", 0)),
            task="embedding" if facts.get("embeds") else None,
            original=None if facts.get("by_column") else imported.original,
        )


def exported(model: onnx.ModelProto) -> Exported | None:
    """None unless Planefold wrote the model. Its graph must still start as its metadata says."""
    facts = json.loads({p.key: p.value for p in model.metadata_props}.get(METADATA, "{}"))
    if not facts:
        return None
    categories, units = facts.get("categories", {}), facts.get("units", {})
    schema = tuple(
        Feature(name, _labels(categories.get(name, ())), str(units.get(name, "")))
        for name in map(str, facts["features"])
    )
    fill, by_column = _array(facts.get("fill")), bool(facts.get("by_column"))
    encoder = Encoder(**facts["input_map"], fill=fill) if facts["input_map"] else None
    graph, start = input_graph(schema, encoder, fill=fill, by_column=by_column)
    if list(model.graph.node)[: len(graph.nodes)] != graph.nodes:
        raise NotDense("inputs that were changed after export")
    return Exported(facts, schema, encoder, start, len(encoder.terms if encoder else schema))


def _array(values: Any) -> Any:
    return None if values is None else np.array(values, float)


def _labels(labels: Any) -> tuple[Label, ...]:
    if not all(isinstance(label, str | int | float) for label in labels):
        raise ValueError("classes or categories that are neither text nor numbers")
    return tuple(labels)
