"""One playground's data, settings and training."""

import math
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, final
from urllib.parse import parse_qsl

import numpy as np

from planefold.data.dataset import Dataset
from planefold.data.generated import BUILT_IN
from planefold.data.sources import dataset
from planefold.errors import NeedsOption, PlanefoldError, check_choice, listed
from planefold.learning.notes import training_notes
from planefold.learning.trainer import Diverged
from planefold.options import items, whole
from planefold.playground.experiment import Experiment
from planefold.playground.options import NAMES, TRAINING, PlayOptions
from planefold.playground.state import OwnSet, State, UndoStack
from planefold.playground.upload import Upload
from planefold.run.run import Run
from planefold.views.parts.playground_settings import SETTINGS

# In seconds: how long training may hold up a picture or a pause, and the lost time it makes up.
SLICE, FINISH, CATCH_UP = 0.008, 0.05, 1.5
LONGEST_STEP = 20
# Data that came with a run or from Python, from a dropped table, and from the brush.
OWN_KINDS = ("given", "uploaded", "painted")


@final
class Session:
    """A method that raises a PlanefoldError leaves the work as it was.

    `source` is a Run to go on from, or anything that `dataset` takes. `refused` is a dropped table
    that could not be used, but might with another choice.
    """

    def __init__(self, source: object = "fruit", options: dict[str, Any] | None = None) -> None:
        self.steps = UndoStack()
        self.pinned: Run | None = None
        self.refused: Upload | None = None
        self.playing, self.notice = False, ""
        self._clock = self._goal = 0.0
        start = source if isinstance(source, Run) else None
        if isinstance(source, str) and source in BUILT_IN:
            first, own = PlayOptions().changed({"data": source}), {}
        else:
            first = PlayOptions().changed({"data": "given"})
            own = {"given": OwnSet(_data_of(start) if start else dataset(source))}
        first = first.matching(start) if start else first
        asked = first.given(options or {})
        if start and asked.architecture != first.architecture:
            raise PlanefoldError(
                "A run brings its own network, so leave out hidden, activation, output and derived."
            )
        data = _named_data(asked, own)
        self.state = State(asked, Experiment(data, asked.settings(data.schema), start), own)

    @property
    def options(self) -> PlayOptions:
        return self.state.options

    @property
    def experiment(self) -> Experiment:
        return self.state.experiment

    @property
    def run(self) -> Run:
        """The run as it stands, with every note that `train` would add."""
        run = self.experiment.run
        return replace(run, notes=(*run.notes, *training_notes(self.experiment.trainer)))

    @property
    def rival(self) -> Run | None:
        """The pinned run, if it is of these rows. On others, its losses and score say nothing."""
        if not (self.pinned and (theirs := self.pinned.data)):
            return None
        ours = self.experiment.data
        same = ours is theirs or (
            np.array_equal(ours.y, theirs.y)
            and np.array_equal(ours.row_numbers, theirs.row_numbers)
            and (ours.name, ours.label, ours.classes) == (theirs.name, theirs.label, theirs.classes)
            # A table's columns can be switched off and on, and its rows stay the same rows.
            and (ours.features != theirs.features or np.array_equal(ours.X, theirs.X, True))
        )
        return self.pinned if same else None

    def commit(self, what: str, state: State) -> None:
        """Go on with another experiment, and keep the present one for Undo."""
        self.steps.push(what, self.state)
        self.state, self._goal = state, state.experiment.epoch

    def revise(self, what: str, change: Callable[[Experiment], object], **parts: Any) -> None:
        """Change the experiment in mid-run, and with it these other `parts` of the state."""
        experiment = self.experiment if self.steps.in_gesture else self.experiment.copy()
        change(experiment)
        self.commit(what, replace(self.state, experiment=experiment, **parts))

    def undo(self) -> None:
        self._restore(self.steps.undo(self.state))

    def redo(self) -> None:
        self._restore(self.steps.redo(self.state))

    def configure(self, options: PlayOptions) -> None:
        """Take on other options. Training starts again only if the data or the network differ."""
        old, data = self.options, self.experiment.data
        if (options["data"], options.shape) != (old["data"], old.shape):
            self._restart("the change of data", options, _named_data(options, self.state.own))
        elif options.recipe != old.recipe:
            self._restart("the change of network", options, data)
        elif changed := [name for name in TRAINING if options[name] != old[name]]:
            settings, what = options.settings(data.schema), SETTINGS[changed[0]].label
            self.revise(f"setting “{what}”", lambda e: e.change(settings), options=options)
        else:
            self.state = replace(self.state, options=options)

    def follow(self, link: str) -> None:
        """Take on a link's settings. Any that do not fit are left out, and named in the notice."""
        usual = PlayOptions().changed({"data": self.options["data"]})
        asked = dict(parse_qsl(link))
        with suppress(PlanefoldError):
            self.configure(usual.changed(asked))
            return
        fitting, faults = dict[str, str](), dict[str, PlanefoldError]()
        # In this order, each setting is tried after those that it depends on.
        for name in sorted(asked, key=lambda name: (*NAMES, name).index(name)):
            for word in items(asked[name]) if name in ("inputs", "hide") else [asked[name]]:
                trial = fitting | {name: f"{fitting[name]},{word}" if name in fitting else word}
                try:
                    options = usual.changed(trial)
                    data = _named_data(options, self.state.own)
                    Experiment(data, options.settings(data.schema))
                    fitting = trial
                except PlanefoldError as error:
                    faults[f"{name}={word}"] = error
        self.configure(usual.changed(fitting))
        cause = next(iter(faults.values()))
        self.notice = f"Left out of the link: {listed(faults)}. {cause}"

    def set(self, **values: object) -> None:
        self.configure(self.options.changed(values))

    def reset(self) -> None:
        self._restart("Reset", self.options, self.experiment.data)

    def use(self, name: str) -> None:
        """Switch to other data by its name."""
        if name != self.options["data"]:
            self.configure(self.options.on(name))

    def _use_set(
        self, what: str, options: PlayOptions, own: OwnSet, *, start: Run | None = None
    ) -> None:
        """Start on rows of the reader's own, which are kept under the name in `options`."""
        experiment = Experiment(own.data, options.settings(own.data.schema), start)
        self.commit(what, State(options, experiment, {**self.state.own, options["data"]: own}))

    def use_table(self, upload: Upload) -> None:
        own = self.state.own_set
        if not (own and own.upload and own.upload.reads_as(upload)):
            own = OwnSet(upload.read(), upload)
            self._use_set("the change of data", self.options.on("uploaded"), own)

    def try_table(self, upload: Upload) -> None:
        """Use a table that was just dropped, or keep it as `refused`."""
        self.refused = None
        try:
            self.use_table(upload)
        except PlanefoldError as error:
            self.refused = upload if upload.names or isinstance(error, NeedsOption) else None
            raise

    def use_run(self, run: Run) -> None:
        own = OwnSet(_data_of(run))
        options = PlayOptions().changed({"data": self.state.free_name("given")})
        options = options.matching(run).shown_like(self.options)
        self._use_set("opening the run", options, own, start=run)
        self.playing = False

    def play(self) -> None:
        self._check_stop()
        self.playing, self._clock, self._goal = True, time.monotonic(), self.experiment.epoch

    def pause(self) -> None:
        """At a whole epoch if that is quick, since `train` can give such a run again."""
        if self.playing:
            self._train(math.ceil(self.experiment.epoch), FINISH)
        self.playing = False

    def step(self) -> None:
        self._check_stop()
        self.playing = False
        self._train(math.floor(self.experiment.epoch) + 1, LONGEST_STEP)

    def tick(self) -> None:
        """Train for the time that has passed since the last tick."""
        if not self.playing:
            return
        now, speed = time.monotonic(), self.options["speed"]
        passed, self._clock = min(now - self._clock, CATCH_UP), now
        owed = min(self._goal, self.experiment.epoch + 1) + passed * speed
        self._goal = min(owed, self._stop)
        self._train(self._goal, max(SLICE, passed / 4))
        self.playing = self.playing and self.experiment.epoch < self._stop

    def rewind(self, position: object) -> None:
        last = len(self.experiment.history) - 1
        self.experiment.rewind(min(whole("The checkpoint", position, 0, 10**6), last))
        self.playing = False

    @property
    def _stop(self) -> float:
        return self.options.training.epochs or math.inf

    def _check_stop(self) -> None:
        if self.experiment.epoch >= self._stop:
            raise PlanefoldError(
                f"Training stops at epoch {self._stop:,}. Raise or clear that under More settings, "
                "or press Reset."
            )

    def _restart(self, what: str, options: PlayOptions, data: Dataset) -> None:
        experiment = Experiment(data, options.settings(data.schema))
        self.commit(what, replace(self.state, options=options, experiment=experiment))

    def _restore(self, state: State) -> None:
        self.state = replace(state, options=state.options.shown_like(self.options))
        self.playing = False

    def _train(self, goal: float, seconds: float) -> None:
        if self.experiment.is_rewound and goal > self.experiment.epoch:
            self.steps.in_gesture = False
            self.revise("training from an earlier epoch", lambda _: None)
        try:
            self.experiment.advance(goal, seconds, last=goal == self._stop)
        except Diverged as error:
            self.playing = False
            self.notice = f"{error} Paused at epoch {self.experiment.epoch:,g}, the last good one."


def _data_of(run: Run) -> Dataset:
    if not run.is_dense:
        raise PlanefoldError("The playground trains dense networks, and this model was recorded.")
    if not run.data:
        raise PlanefoldError("The playground needs data to train on, and this run has none.")
    return run.data


def _named_data(options: PlayOptions, own: Mapping[str, OwnSet]) -> Dataset:
    name = options["data"]
    if name.startswith(OWN_KINDS) and name not in own:
        raise PlanefoldError(f"A link does not carry {name} data. Drop the table here to use it.")
    check_choice("data", name, (*BUILT_IN, *own))
    return own[name].data if name in own else dataset(name, **options.shape)
