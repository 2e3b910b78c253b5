"""Every setting of the playground: read from a form, a link or Python, and written as a link."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, final
from urllib.parse import parse_qsl, urlencode

from planefold import limits
from planefold.data.sources import BUILT_IN
from planefold.errors import PlanefoldError, check_choice
from planefold.learning.settings import Settings
from planefold.network import DERIVED
from planefold.network.encoder import Term
from planefold.options import flag, items, real, whole
from planefold.scene.theme import THEMES

MOST_LAYERS, MOST_WIDTH, MOST_INPUTS = 8, 64, 1000
# Data that came from Python or the command line, from a dropped file, and from the brush.
OWN = ("given", "uploaded", "painted")
TABS = ("network", "probe", "space", "warp")
HIDEABLE = {
    "data": "data sets",
    "upload": "your own table",
    "shape": "noise and size",
    "split": "training share",
    "inputs": "inputs",
    "layers": "layers and neurons",
    "activation": "activation",
    "rate": "learning rate",
    "optimizer": "optimiser",
    "batch": "batch size",
    "more": "more settings",
    "weights": "weights and lines",
    "paint": "painting",
    "tabs": "other views",
    "rewind": "rewind",
    "pin": "pin",
    "download": "downloads",
    "teacher": "this list",
}
HIDDEN = (4, 2)


def one_of(name: str, value: Any, allowed: Iterable[str]) -> str:
    check_choice(name, value, allowed)
    return str(value)


def _words(name: str, value: Any, allowed: Iterable[str] | None = None) -> tuple[str, ...]:
    words = tuple(dict.fromkeys(str(word) for word in items(value) if word))
    for word in words:
        check_choice(name, word if allowed else word.partition("-")[0], allowed or DERIVED)
    return words


READERS: dict[str, Any] = {
    "data": partial(one_of, allowed=(*BUILT_IN, *OWN)),
    "noise": partial(real, low=0, high=10),
    "rows": partial(whole, low=20, high=10_000),
    "classes": partial(whole, low=2, high=20),
    "turns": partial(real, low=0, high=10),
    "draw": partial(whole, low=0, high=10**9),
    "inputs": _words,
    "speed": partial(real, low=0.1, high=1e5),
    "view": partial(one_of, allowed=TABS),
    "tests": flag,
    "hard": flag,
    "theme": partial(one_of, allowed=("auto", *THEMES)),
    "hide": partial(_words, allowed=HIDEABLE),
}
SHAPE = ("noise", "rows", "classes", "turns")
TRAINING = tuple(name for name in vars(Settings()) if name not in ("derived", "restarts"))


def term_key(term: Term) -> str:
    """Such as "product-1-2"."""
    return "-".join([term[0], *(str(column + 1) for column in term[1])])


@final
@dataclass(frozen=True)
class Options:
    """`draw` is the seed of a generated set, and `speed` is in epochs a second.

    `inputs` holds kinds of term ("square") or single terms ("square-1"). Training stops at
    `training.epochs`, if that is set.
    """

    training: Settings = field(default_factory=lambda: Settings(HIDDEN))
    data: str = "fruit"
    noise: float | None = None
    rows: int | None = None
    classes: int | None = None
    turns: float | None = None
    draw: int = 0
    inputs: tuple[str, ...] = ("x",)
    speed: float = 20
    view: str = "network"
    tests: bool = True
    hard: bool = False
    theme: str = "auto"
    hide: tuple[str, ...] = ()

    def changed(self, values: Mapping[str, Any]) -> "Options":
        """With other values, each checked. None or "" asks for the default."""
        own, training = {}, {}
        for name, value in values.items():
            check_choice("setting", name, (*READERS, *TRAINING))
            blank = value is None or (isinstance(value, str) and not value)
            if name in READERS:
                own[name] = getattr(Options, name) if blank else READERS[name](name, value)
            else:
                training[name] = None if blank else value
        settings = replace(self.training, **training)
        if settings.hidden == "auto":
            each = isinstance(settings.activation, tuple)
            hidden = HIDDEN[:1] * (len(settings.activation) - 1) + HIDDEN[1:] if each else HIDDEN
            settings = replace(settings, hidden=hidden)
        limits.check(len(settings.hidden), MOST_LAYERS, "hidden layers for the playground")
        widest = max(settings.hidden, default=0)
        limits.check(widest, MOST_WIDTH, "neurons in a layer for the playground")
        return replace(self, training=settings, **own)

    def given(self, values: Mapping[str, Any]) -> "Options":
        """With options as `train` takes them, and any of the playground's own."""
        values = {name: value for name, value in values.items() if value is not None}
        if Settings(restarts=values.pop("restarts", 1)).restarts > 1:
            raise PlanefoldError("The playground trains one start at a time. Leave out restarts.")
        if derived := Settings(derived=values.pop("derived", ())).derived:
            kinds = isinstance(derived[0], str)
            values["inputs"] = ("x", *derived) if kinds else tuple(map(term_key, derived))
        return self.changed(values)

    @staticmethod
    def from_link(link: str) -> "Options":
        return Options().changed(dict(parse_qsl(link)))

    @property
    def link(self) -> str:
        """The data, and each setting that is not at its default."""
        usual = Options()._texts()
        own = {k: text for k, text in self._texts().items() if text != usual[k] or k == "data"}
        return urlencode(own, safe=",")

    def _texts(self) -> dict[str, str]:
        values = {name: getattr(self, name) for name in READERS}
        values |= {name: getattr(self.training, name) for name in TRAINING}
        values["hidden"] = values["hidden"] or "none"
        values["output"] = "points" if isinstance(values["output"], tuple) else values["output"]
        return {name: as_text(value) for name, value in values.items()}

    @property
    def shape(self) -> dict[str, Any]:
        """The options of `dataset` that are set, and that the chosen built-in set takes."""
        taken = BUILT_IN[self.data].options if self.data in BUILT_IN else {}
        shape = {name: getattr(self, name) for name in SHAPE if name in taken}
        shape["seed"] = self.draw if taken and self.draw else None
        return {name: value for name, value in shape.items() if value is not None}

    @property
    def activations(self) -> tuple[str, ...]:
        """One for each hidden layer."""
        names = self.training.activation or "tanh"
        return names if isinstance(names, tuple) else (names,) * len(self.training.hidden)

    def settings(self, features: int) -> Settings:
        """What to train, on data with so many features."""
        limits.check(features, MOST_INPUTS, "features for the playground")
        kinds = [kind for kind in DERIVED if any(key.startswith(kind) for key in self.inputs)]
        count = sum(math.comb(features, DERIVED[kind]) for kind in kinds)
        limits.check(count, MOST_INPUTS, "inputs for the playground")
        terms = [t for t in all_terms(features, kinds) if {t[0], term_key(t)} & set(self.inputs)]
        if not terms:
            raise PlanefoldError("The network needs at least one input. Switch another on first.")
        plain = terms == all_terms(features, ["x"])
        return replace(self.training, derived=() if plain else terms)


def all_terms(features: int, kinds: Iterable[str] = DERIVED) -> list[Term]:
    return [(kind, used) for kind in kinds for used in combinations(range(features), DERIVED[kind])]


def as_text(value: Any) -> str:
    """A value as a form or a link holds it."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).lower().removesuffix(".0")
