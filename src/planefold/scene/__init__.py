"""Pictures as plain data, which knows nothing of networks."""

from planefold.scene.controls import Choice, Drag, Film, Nearest, Slider, Switch, Turn
from planefold.scene.formula import Formula, control, default_value, deferred, pick, take
from planefold.scene.marks import Image, Mark, Paths, Points, Text, pick_marks
from planefold.scene.panel import Frame, Panel
from planefold.scene.scene import Key, Scene
from planefold.scene.words import join, number, significant

__all__ = [
    "Choice",
    "Drag",
    "Film",
    "Formula",
    "Frame",
    "Image",
    "Key",
    "Mark",
    "Nearest",
    "Panel",
    "Paths",
    "Points",
    "Scene",
    "Slider",
    "Switch",
    "Text",
    "Turn",
    "control",
    "default_value",
    "deferred",
    "join",
    "number",
    "pick",
    "pick_marks",
    "significant",
    "take",
]
