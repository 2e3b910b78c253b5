"""Layers, networks and the table of activations."""

from planefold.cells.categories import UNSEEN, Label
from planefold.network.activations import ACTIVATIONS, Activation
from planefold.network.encoder import DERIVED, Encoder
from planefold.network.features import Feature
from planefold.network.inputs import nameless
from planefold.network.layer import Layer
from planefold.network.model import Model, RecordedLayer
from planefold.network.network import Network

__all__ = [
    "ACTIVATIONS",
    "DERIVED",
    "UNSEEN",
    "Activation",
    "Encoder",
    "Feature",
    "Label",
    "Layer",
    "Model",
    "Network",
    "RecordedLayer",
    "nameless",
]
