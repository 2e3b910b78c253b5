"""Every setting of the playground: read from a form, a link or Python, and written as a link."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, final
from urllib.parse import parse_qsl, urlencode

from planefold import limits
from planefold.data.generated import BUILT_IN
from planefold.errors import PlanefoldError, check_choice
from planefold.learning.settings import OPTIONS, Settings
from planefold.learning.trainer import CHANGEABLE, settings_for
from planefold.network import DERIVED, Feature
from planefold.network.encoder import Term
from planefold.options import flag, items, real, whole
from planefold.run.run import Run
from planefold.scene.theme import THEMES

MOST_LAYERS, MOST_WIDTH, MOST_INPUTS = 8, 64, 1000
# Data that came with a run or from Python, from a dropped table, and from the brush.
OWN = re.compile(r"(given|uploaded|painted)(-\d{1,2})?")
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


def _data_name(name: str, value: Any) -> str:
    return value if OWN.fullmatch(str(value)) else one_of(name, value, BUILT_IN)


READERS: dict[str, Any] = {
    "data": _data_name,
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
# The settings that change how the work is shown, and not the work.
DISPLAY = ("speed", "view", "tests", "hard", "theme", "hide")
TRAINING = tuple(name for name in OPTIONS if name not in ("derived", "restarts"))


def term_key(term: Term) -> str:
    """Such as "product-1-2". A term for a category or a gap has its feature's key, "x-1"."""
    kind, used = term if term[0] in DERIVED else ("x", term[1][:1])
    return "-".join([kind, *(str(column + 1) for column in used)])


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

    def matching(self, run: Run) -> "Options":
        """With the run's network, and the settings that trained it."""
        assert run.data
        known = Settings(**{name: run.settings[name] for name in OPTIONS if name in run.settings})
        shaped = settings_for(run.network, run.data, known)
        options = self.given(vars(shaped) | {"epochs": None, "restarts": None})
        # Whole kinds keep the link short.
        inputs = set(options.inputs)
        for kind in DERIVED:
            every = set(map(term_key, all_terms(run.data.schema, [kind])))
            inputs = inputs - every | {kind} if every and every <= inputs else inputs
        return replace(options, inputs=tuple(sorted(inputs)))

    def on(self, data: str) -> "Options":
        """For other data, without the settings that only suited the last."""
        blank = dict.fromkeys((*SHAPE, "inputs"))
        return self.changed(blank | {"data": data}).for_other_classes()

    def for_other_classes(self) -> "Options":
        return self.changed(dict.fromkeys(("output", "loss", "threshold")))

    def shown_like(self, other: "Options") -> "Options":
        return replace(self, **{name: getattr(other, name) for name in DISPLAY})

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

    @property
    def architecture(self) -> tuple[Any, ...]:
        """The options that shape the network."""
        training = self.training
        return training.hidden, self.activations, training.perceptron, training.output, self.inputs

    @property
    def recipe(self) -> tuple[Any, ...]:
        """The options that cannot change in mid-run."""
        free = {*CHANGEABLE, "epochs", "activation"}
        return self.architecture, [v for k, v in vars(self.training).items() if k not in free]

    def settings(self, schema: Sequence[Feature]) -> Settings:
        """What to train, on data with these features."""
        limits.check(len(schema), MOST_INPUTS, "features for the playground")
        kinds = [kind for kind in DERIVED if any(key.startswith(kind) for key in self.inputs)]
        count = sum(math.comb(len(_readable(schema, kind)), DERIVED[kind]) for kind in kinds)
        limits.check(count, MOST_INPUTS, "inputs for the playground")
        terms = [t for t in all_terms(schema, kinds) if {t[0], term_key(t)} & set(self.inputs)]
        if not terms:
            raise PlanefoldError("The network needs at least one input. Switch another on first.")
        plain = terms == all_terms(schema, ["x"])
        return replace(self.training, derived=() if plain else terms)


def _readable(schema: Sequence[Feature], kind: str) -> list[int]:
    """The features that a kind of term can read: a category has no square."""
    return [i for i, feature in enumerate(schema) if kind == "x" or not feature.categories]


def all_terms(schema: Sequence[Feature], kinds: Iterable[str] = DERIVED) -> list[Term]:
    return [(k, used) for k in kinds for used in combinations(_readable(schema, k), DERIVED[k])]


def input_keys(schema: Sequence[Feature]) -> dict[str, str]:
    """Each input that can be switched, and its kind. Many features switch a kind at a time."""
    if len(schema) <= 2:
        return {term_key(term): term[0] for term in all_terms(schema)}
    return {kind: kind for kind in DERIVED if len(_readable(schema, kind)) >= DERIVED[kind]}


def as_text(value: Any) -> str:
    """A value as a form or a link holds it."""
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).lower().removesuffix(".0")
