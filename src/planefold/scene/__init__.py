"""Pictures as plain data, which knows nothing of networks."""

from planefold.scene.controls import (
    Button,
    Choice,
    Drag,
    Film,
    Loop,
    Nearest,
    Slider,
    Stepper,
    Switch,
    Toggles,
    Turn,
)
from planefold.scene.formula import (
    Formula,
    arange,
    choose,
    control,
    default_value,
    deferred,
    pick,
    settled,
    state,
    take,
)
from planefold.scene.marks import Image, Mark, Paths, Points, Text, Thumbnails, pick_marks
from planefold.scene.numerals import number, significant
from planefold.scene.panel import Frame, Panel
from planefold.scene.part import Part
from planefold.scene.scene import Key, Scene, keyed
from planefold.scene.table import Table, TableColumn
from planefold.scene.words import formatted, join

__all__ = [
    "Button",
    "Choice",
    "Drag",
    "Film",
    "Formula",
    "Frame",
    "Image",
    "Key",
    "Loop",
    "Mark",
    "Nearest",
    "Panel",
    "Part",
    "Paths",
    "Points",
    "Scene",
    "Slider",
    "Stepper",
    "Switch",
    "Table",
    "TableColumn",
    "Text",
    "Thumbnails",
    "Toggles",
    "Turn",
    "arange",
    "choose",
    "control",
    "default_value",
    "deferred",
    "formatted",
    "join",
    "keyed",
    "number",
    "pick",
    "pick_marks",
    "settled",
    "significant",
    "state",
    "take",
]
