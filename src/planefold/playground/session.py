"""One playground's data, settings and training."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, final
from urllib.parse import parse_qsl

import numpy as np

from planefold.data.dataset import Dataset
from planefold.data.generated import BUILT_IN
from planefold.data.sources import dataset
from planefold.errors import NeedsOption, PlanefoldError, listed
from planefold.learning.notes import training_notes
from planefold.learning.trainer import Diverged
from planefold.options import items, whole
from planefold.playground.experiment import Experiment
from planefold.playground.options import NAMES, TRAINING, PlayOptions
from planefold.playground.upload import Upload
from planefold.playground.work import OwnSet, UndoStack, Work
from planefold.run.run import Run
from planefold.views.parts.playground_settings import SETTINGS

# In seconds: how long training may hold up a picture, a pause or a step, and the lost time that
# it makes up.
SLICE, FINISH, LONGEST_STEP, CATCH_UP = 0.008, 0.05, 20, 1.5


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
        run = source if isinstance(source, Run) else None
        if isinstance(source, str) and source in BUILT_IN:
            name, own = source, {}
        else:
            name, own = "given", {"given": OwnSet(_data_of(run) if run else dataset(source))}
        first = PlayOptions.of(name, run)
        asked = first.given(options or {})
        if run and asked.architecture != first.architecture:
            raise PlanefoldError(
                "A run brings its own network, so leave out hidden, activation, output and derived."
            )
        self.work = Work.start(asked, own, run)

    @property
    def options(self) -> PlayOptions:
        return self.work.options

    @property
    def experiment(self) -> Experiment:
        return self.work.experiment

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
            and (
                ours.features != theirs.features or np.array_equal(ours.X, theirs.X, equal_nan=True)
            )
        )
        return self.pinned if same else None

    def pin(self) -> None:
        """Keep this run to compare with, or let go of the one that is kept."""
        self.pinned = None if self.rival else self.experiment.run

    def shows(self, group: str) -> bool:
        return group not in self.options["hide"]

    def commit(self, what: str, work: Work) -> None:
        """Go on with another experiment, and keep the present one for Undo."""
        self.steps.push(what, self.work)
        self.work, self._goal = work, work.experiment.epoch

    def revise(self, what: str, change: Callable[[Experiment], object], **parts: Any) -> None:
        """Change the experiment in mid-run, and with it these other `parts` of the work."""
        experiment = self.experiment if self.steps.in_gesture else self.experiment.copy()
        change(experiment)
        self.commit(what, replace(self.work, experiment=experiment, **parts))

    def undo(self, *, redo: bool = False) -> None:
        work = self.steps.swap(self.work, redo=redo)
        self.work = replace(work, options=work.options.shown_like(self.options))
        self.playing = False

    def configure(self, options: PlayOptions) -> None:
        """Take on other options. Training starts again only if the data or the network differ."""
        old = self.options
        if (options["data"], options.shape) != (old["data"], old.shape):
            self.commit("the change of data", Work.start(options, self.work.own))
        elif options.recipe != old.recipe:
            self.commit("the change of network", Work.start(options, self.work.own))
        elif changed := [name for name in TRAINING if options[name] != old[name]]:
            settings = options.settings(self.experiment.data.schema)
            what = f"setting “{SETTINGS[changed[0]].label}”"
            self.revise(what, lambda e: e.change(settings), options=options)
        else:
            self.work = replace(self.work, options=options)

    def set(self, **values: object) -> None:
        self.configure(self.options.changed(values))

    def reset(self) -> None:
        self.commit("Reset", Work.start(self.options, self.work.own))

    def follow(self, link: str) -> None:
        """Take on a link's settings. Any that do not fit are left out, and named in the notice."""
        if link in ("", self.options.link):
            return
        usual, asked = PlayOptions.of(self.options["data"]), dict(parse_qsl(link))
        with suppress(PlanefoldError):
            self.configure(usual.changed(asked))
            return
        fitting, faults = dict[str, str](), dict[str, PlanefoldError]()
        # In this order, each setting is tried after those that it depends on.
        for name in sorted(asked, key=lambda name: (*NAMES, name).index(name)):
            for word in items(asked[name]) if name in ("inputs", "hide") else [asked[name]]:
                trial = fitting | {name: f"{fitting[name]},{word}" if name in fitting else word}
                try:
                    Work.start(usual.changed(trial), self.work.own)
                    fitting = trial
                except PlanefoldError as error:
                    faults[f"{name}={word}"] = error
        self.configure(usual.changed(fitting))
        self.notice = f"Left out of the link: {listed(faults)}. {next(iter(faults.values()))}"

    def use(self, name: str) -> None:
        """Switch to other data by its name."""
        if name != self.options["data"]:
            self.configure(self.options.on(name))

    def use_table(self, upload: Upload) -> None:
        present = self.work.own_set.upload
        if not (present and present.reads_as(upload)):
            own = {**self.work.own, "uploaded": OwnSet(upload.read(), upload)}
            self.commit("the change of data", Work.start(self.options.on("uploaded"), own))

    def try_table(self, upload: Upload) -> None:
        """Use a table that was just dropped, or keep it as `refused`."""
        self.refused = None
        try:
            self.use_table(upload)
        except PlanefoldError as error:
            self.refused = upload if upload.names or isinstance(error, NeedsOption) else None
            raise

    def use_run(self, run: Run) -> None:
        name = self.work.free_name("given")
        own = {**self.work.own, name: OwnSet(_data_of(run))}
        options = PlayOptions.of(name, run).shown_like(self.options)
        self.commit("opening the run", Work.start(options, own, run))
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
        return self.options["epochs"] or math.inf

    def _check_stop(self) -> None:
        if self.experiment.epoch >= self._stop:
            raise PlanefoldError(
                f"Training stops at epoch {self._stop:,}. Raise or clear that under More settings, "
                "or press Reset."
            )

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
