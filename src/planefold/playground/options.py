"""A playground's settings: read from a form, a link or Python, and written as a link."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import combinations
from typing import Any, final
from urllib.parse import urlencode

from planefold import limits
from planefold.data.generated import BUILT_IN
from planefold.errors import PlanefoldError, check_choice
from planefold.learning.settings import Settings
from planefold.learning.trainer import CHANGEABLE, settings_for
from planefold.network import DERIVED, Feature
from planefold.network.encoder import Term
from planefold.options import parse
from planefold.run.run import Run
from planefold.views.parts.playground_settings import SETTINGS

MOST_LAYERS, MOST_WIDTH, MOST_INPUTS = 8, 64, 1000
HIDDEN = (4, 2)
DEFAULTS = {name: setting.default for name, setting in SETTINGS.items() if setting.type}
TRAINING = [each.name for each in fields(Settings) if each.name not in ("derived", "restarts")]
# All that a link can hold, in its order.
NAMES = (*DEFAULTS, *TRAINING)
SHAPE = [name for name in DEFAULTS if SETTINGS[name].group == "shape" and name != "draw"]
# The settings that suit only so many classes.
BY_CLASSES = ("output", "loss", "threshold")


def term_key(term: Term) -> str:
    """Such as "product-1-2". A term for a category or a gap has its feature's key, "x-1"."""
    kind, used = term if term[0] in DERIVED else ("x", term[1][:1])
    return "-".join([kind, *(str(column + 1) for column in used)])


@final
@dataclass(frozen=True)
class PlayOptions:
    """A value for each of `NAMES`: those of `train` in `training`, and the rest in `own`.

    "inputs" holds kinds of term ("square") or single terms ("square-1").
    """

    training: Settings = field(default_factory=lambda: Settings(HIDDEN))
    own: Mapping[str, Any] = field(default_factory=lambda: DEFAULTS)

    def __getitem__(self, name: str) -> Any:
        return self.own[name] if name in self.own else getattr(self.training, name)

    def changed(self, values: Mapping[str, object]) -> "PlayOptions":
        """With other values, each checked. None or "" asks for the default."""
        own, training = dict(self.own), dict[str, Any]()
        for name, value in values.items():
            check_choice("setting", name, NAMES)
            blank = value is None or (isinstance(value, str) and not value)
            if name in own:
                own[name] = DEFAULTS[name] if blank else parse(name, value, SETTINGS[name].type)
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
        return PlayOptions(settings, own)

    def given(self, values: Mapping[str, Any]) -> "PlayOptions":
        """With options as `train` takes them, and any of the playground's own."""
        values = {name: value for name, value in values.items() if value is not None}
        if Settings(restarts=values.pop("restarts", 1)).restarts > 1:
            raise PlanefoldError("The playground trains one start at a time. Leave out restarts.")
        if derived := Settings(derived=values.pop("derived", ())).derived:
            kinds = isinstance(derived[0], str)
            values["inputs"] = ("x", *derived) if kinds else tuple(map(term_key, derived))
        return self.changed(values)

    @staticmethod
    def of(data: str, run: Run | None = None) -> "PlayOptions":
        """For the data of that name: the defaults, or a run's network and what trained it."""
        options = PlayOptions().changed({"data": data})
        if not (run and run.data):
            return options
        known = Settings(**{name: run.settings[name] for name in TRAINING if name in run.settings})
        shaped = settings_for(run.network, run.data, known)
        options = options.given(vars(shaped) | {"epochs": None, "restarts": None})
        # Whole kinds keep the link short.
        inputs = set(options["inputs"])
        for kind in DERIVED:
            every = set(map(term_key, all_terms(run.data.schema, [kind])))
            inputs = inputs - every | {kind} if every and every <= inputs else inputs
        return options.changed({"inputs": sorted(inputs)})

    def on(self, data: str) -> "PlayOptions":
        """For other data, without the settings that only suited the last."""
        return self.changed(dict.fromkeys((*SHAPE, *BY_CLASSES, "inputs")) | {"data": data})

    def shown_like(self, other: "PlayOptions") -> "PlayOptions":
        """With the `display` settings of another."""
        return self.changed({name: other[name] for name in DEFAULTS if SETTINGS[name].display})

    @property
    def link(self) -> str:
        """The data, and each setting that is not at its default."""
        usual = PlayOptions()._texts()
        own = {k: text for k, text in self._texts().items() if text != usual[k] or k == "data"}
        return urlencode(own, safe=",")

    def _texts(self) -> dict[str, str]:
        values = {name: self[name] for name in NAMES}
        values["hidden"] = values["hidden"] or "none"
        values["output"] = "points" if isinstance(values["output"], tuple) else values["output"]
        return {name: as_text(value) for name, value in values.items()}

    @property
    def shape(self) -> dict[str, Any]:
        """The options of `dataset` that are set, and that the chosen built-in set takes."""
        taken = self.usual_shape
        shape = {name: self[name] for name in SHAPE if name in taken and self[name] is not None}
        return shape | {"seed": self["draw"]} if taken and self["draw"] else shape

    @property
    def usual_shape(self) -> Mapping[str, float]:
        """The options that a generated set takes, with its defaults. Other data has none."""
        return BUILT_IN[self["data"]].options if self["data"] in BUILT_IN else {}

    @property
    def activations(self) -> tuple[str, ...]:
        """One for each hidden layer."""
        names = self.training.activation or "tanh"
        return names if isinstance(names, tuple) else (names,) * len(self.training.hidden)

    @property
    def architecture(self) -> tuple[object, ...]:
        """The options that shape the network."""
        perceptron = self.training.perceptron
        return self["hidden"], self.activations, perceptron, self["output"], self["inputs"]

    @property
    def recipe(self) -> tuple[object, ...]:
        """The options that cannot change in mid-run."""
        free = {*CHANGEABLE, "epochs", "activation"}
        return self.architecture, [v for k, v in vars(self.training).items() if k not in free]

    def settings(self, schema: Sequence[Feature]) -> Settings:
        """What to train, on data with these features."""
        limits.check(len(schema), MOST_INPUTS, "features for the playground")
        asked = set(self["inputs"])
        for key in asked:
            check_choice("kind of input", key.partition("-")[0], DERIVED)
        kinds = [kind for kind in DERIVED if any(key.startswith(kind) for key in asked)]
        count = sum(math.comb(len(_readable(schema, kind)), DERIVED[kind]) for kind in kinds)
        limits.check(count, MOST_INPUTS, "inputs for the playground")
        terms = [t for t in all_terms(schema, kinds) if {t[0], term_key(t)} & asked]
        if not terms:
            raise PlanefoldError("The network needs at least one input. Switch another on first.")
        plain = terms == all_terms(schema, ["x"])
        return replace(self.training, derived=() if plain else tuple(terms))


def _readable(schema: Sequence[Feature], kind: str) -> list[int]:
    """The features that a kind of term can read: a category has no square."""
    return [i for i, feature in enumerate(schema) if kind == "x" or not feature.categories]


def all_terms(schema: Sequence[Feature], kinds: Iterable[str] = DERIVED) -> list[Term]:
    return [(k, used) for k in kinds for used in combinations(_readable(schema, k), DERIVED[k])]


def input_keys(schema: Sequence[Feature]) -> dict[str, Term]:
    """Each input that can be switched. Of many features, that is a kind with no features named."""
    if len(schema) <= 2:
        return {term_key(term): term for term in all_terms(schema)}
    return {kind: (kind, ()) for kind in DERIVED if len(_readable(schema, kind)) >= DERIVED[kind]}


def as_text(value: object) -> str:
    """A value as a form or a link holds it."""
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return ",".join(map(as_text, value))
    return "" if value is None else str(value).lower().removesuffix(".0")
