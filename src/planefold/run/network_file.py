"""A Network as part of a run file."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from planefold import limits
from planefold.network import Encoder, Feature, Layer, Network
from planefold.run.archive import Arrays, Header, labels, require, texts


def network_parts(network: Network) -> tuple[Header, dict[str, Any]]:
    """The network's entries in the header, and its arrays."""
    encoder = network.input_map
    header = {
        "layers": [
            {"activation": layer.activation, "parameter": layer.parameter, "names": layer.names}
            for layer in network.layers
        ],
        "features": schema_parts(network.schema),
        "classes": network.classes,
        "terms": encoder and encoder.terms,
        "cut": network.cut,
    }
    arrays: dict[str, Any] = {} if network.targets is None else {"targets": network.targets}
    for number, layer in enumerate(network.layers):
        arrays |= {f"weights_{number}": layer.weights, f"bias_{number}": layer.bias}
    if encoder:
        arrays |= {"centre": encoder.centre, "scale": encoder.scale}
    if network.fill is not None:
        arrays["fill"] = network.fill
    return header, arrays


def read_network(header: Header, arrays: Arrays) -> Network:
    layers = [
        Layer(
            arrays.take(f"weights_{number}", None, None),
            arrays.take(f"bias_{number}", None),
            layer["activation"],
            parameter=float(layer["parameter"]),
            names=texts(layer["names"]),
        )
        for number, layer in enumerate(header["layers"])
    ]
    schema, encoder = read_schema(header["features"]), None
    if terms := header["terms"]:
        encoder = Encoder(terms, *(arrays.take(n, None) for n in ("centre", "scale", "fill")))
        for kind, (feature, *codes) in encoder.terms:
            known = range(-1, len(schema[feature].categories))
            require(kind != "one_hot" or all(code in known for code in codes), "a category")
    return Network(
        layers,
        [feature.name for feature in schema],
        labels(header["classes"]),
        targets=arrays.maybe("targets", None, None),
        input_map=encoder,
        schema=schema,
        fill=arrays.maybe("fill", len(schema)),
        cut=float(header["cut"]),
    )


def schema_parts(schema: Sequence[Feature]) -> list[Header]:
    return [asdict(feature) for feature in schema]


def read_schema(entries: Any) -> tuple[Feature, ...]:
    limits.check(len(entries), limits.COLUMNS, "features")
    schema = []
    for entry in entries:
        name, unit = texts([entry["name"], entry["unit"]])
        schema.append(Feature(name, labels(entry["categories"]), unit))
    return tuple(schema)
