"""Layers, networks and the table of activations."""

from planefold.network.activations import ACTIVATIONS, Activation
from planefold.network.inputs import DERIVED, InputMap
from planefold.network.layer import Layer
from planefold.network.network import Label, Network, nameless

__all__ = [
    "ACTIVATIONS",
    "DERIVED",
    "Activation",
    "InputMap",
    "Label",
    "Layer",
    "Network",
    "nameless",
]
