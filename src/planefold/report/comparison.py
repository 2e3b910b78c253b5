"""Two runs side by side: which is better, which answers changed, and which layers match."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, final

import numpy as np

from planefold.analysis.comparison import Pair
from planefold.arrays import Array
from planefold.data.copies import FEWEST_ROWS
from planefold.figure import Figure, Page, Showable
from planefold.numerals import amount, percent
from planefold.options import Help, parsed
from planefold.report import facts
from planefold.report.prose import beside, bullets, for_readers, paragraph
from planefold.run.run import Run
from planefold.scene import Scene
from planefold.scene.theme import ThemeLike
from planefold.views import comparison as figures
from planefold.views.context import MOST_SHOWN, ViewContext, as_run, drawing_order
from planefold.views.held_rows import PAGE_ROWS, SCORED_SHARE, MaxRows
from planefold.views.needs import Need, require
from planefold.views.parts.layers.colours import Color
from planefold.views.parts.layers.wording import spoken
from planefold.views.state import LINKED
from planefold.views.wording import counted

# A gap in scores is more than chance if chance gives one as large less often than this.
SIGNIFICANT = 0.05
# Layers at least this alike have kept their shape, and a fall of the second is a parting.
KEPT, PARTING = 0.8, 0.1
# What can be said of the rows scored, by the runs that know which rows they trained on.
SCORED_ON = {
    "AB": "neither trained on",
    "A": "A did not train on, but B may have",
    "B": "B did not train on, but A may have",
    "": "either may have trained on",
}


@parsed
def compare(
    a: Run,
    b: Run,
    *,
    names: Annotated[tuple[str, str] | None, Help("What to call the two.", "A,B")] = None,
    title: Annotated[str | None, Help("The page's title.", "TEXT")] = None,
    max_rows: MaxRows = MOST_SHOWN,
    color: Color = None,
) -> "Comparison":
    """Two runs on the rows that they share, such as a model before and after fine-tuning.

    Rows are known by their names or their content. `max_rows` and `color` are as for `explain`.
    """
    runs = as_run(a), as_run(b)
    for run in runs:
        require(run, "compare", Need.DATA, Need.FINITE)
    sources = names or tuple(str(run.settings.get("source", "")) for run in runs)
    called = sources if sources[0] != sources[1] else ("", "")
    room = PAGE_ROWS if isinstance(max_rows, str) else max_rows
    return Comparison(Pair.of(*runs), called, title or "Two models on the same rows", room, color)


@final
@dataclass(frozen=True, eq=False)
class Comparison(Showable):
    """What `compare` found. It saves as a page, and shows itself in a notebook."""

    pair: Pair
    names: tuple[str, ...]
    title: str
    max_rows: int
    color: object

    def __repr__(self) -> str:
        return f"<Comparison on {len(self.pair.rows):,} rows>"

    @property
    def changed(self) -> list[int]:
        """The numbers, in the first run's data, of the rows whose answer differs, in order."""
        return sorted(self.pair.data.row_numbers[self.pair.differs].tolist())

    @property
    def similarity(self) -> Array:
        """Linear CKA, (spaces of a, spaces of b)."""
        return self.pair.likeness[0]

    @cached_property
    def findings(self) -> list[str]:
        """Sentences on which is better, which answers changed, and which layers match.

        As in a run's notes, a second line is advice, which the page leaves out.
        """
        named = [f"{a} is {name}." for a, name in zip("AB", self.names, strict=True) if name]
        rest = (tell(self.pair) for tell in (_scored, _changes, _layers, _cautions))
        return [_verdict(self.pair), *(" ".join(said) for said in (named, *rest) if said)]

    def summary(self) -> dict[str, Any]:
        """The facts as plain values: what `--json` prints."""
        found, scores = {"rows": len(self.pair.rows), "changed": self.changed}, self.pair.scores
        if scores and scores.rows:
            found |= {"scores": list(scores.values), "rows_scored": scores.rows}
            found |= {"p_value": scores.chance, "probed_layers": list(scores.layers)}
        found["layers"] = [[space.name for space in side] for side in self.pair.spaces]
        return found | {"similarity": self.similarity.tolist(), "findings": self.findings}

    @cached_property
    def page(self) -> Page:
        pair, context = self.pair, _context(self.pair, self.max_rows)
        first, *rest = map(for_readers, self.findings)
        opening = [f"**{paragraph(first)}**", bullets(rest)]
        blocks = beside(opening, [Figure(figures.glide(pair, context, self.color))])
        if pair.differs.any():
            blocks += ["## What changed", Figure(figures.changed_rows(pair, context))]
        blocks += ["## Layer by layer", Figure(figures.matching_layers(pair))]
        return Page(self.title, *blocks, link=LINKED, notes=facts.holding(context))

    @property
    def _cover(self) -> Scene | None:
        return self.page._cover

    def html(self, theme: ThemeLike = None) -> str:
        return self.page.html(theme)


def _context(pair: Pair, room: int) -> ViewContext:
    """The first run, holding changed rows, the largest changes first, and a sample to draw."""
    gaps = pair.differs
    if pair.answers and not pair.a.classes:
        gaps = np.abs(np.subtract(*pair.answers))
    changed = np.argsort(-1.0 * gaps, kind="stable")[: pair.differs.sum()]
    changed = changed if room >= len(pair.rows) else changed[: int(SCORED_SHARE * room)]
    drawable = np.random.default_rng(0).permutation(pair.leading[0].rows)[:MOST_SHOWN]
    shown = drawable[np.cumsum(~np.isin(drawable, changed)) <= room - len(changed)]
    shown = pair.rows[drawing_order(pair.data, np.sort(shown))]
    return ViewContext(pair.a, shown, held=np.union1d(shown, pair.rows[changed]))


def _verdict(pair: Pair) -> str:
    if not (scores := pair.scores):
        return "The rows lack labels, so neither model is scored."
    if scores.rows < FEWEST_ROWS:
        count = f"{'at most ' * (pair.knowing != 'AB')}{scores.rows}"
        return f"Too few rows are new to both models to say which is better: {count}."
    if scores.chance >= SIGNIFICANT:
        return "Neither model is clearly better."
    lead, other = "AB" if scores.values[0] > scores.values[1] else "BA"
    if pair.knowing == other:
        return (
            f"It is not known which is better: {lead} leads on {other}'s test rows, but may have "
            f"trained on them.\nGive {lead} its held_out rows to settle it."
        )
    better = "holds the label better" if scores.layers else "is better"
    doubt = "" if pair.knowing else f", on rows that {SCORED_ON['']}"
    return f"{lead} {better} than {other}, by more than chance{doubt}."


def _scored(pair: Pair) -> list[str]:
    if not (scores := pair.scores) or scores.rows < FEWEST_ROWS:
        return []
    rows = f"{counted(scores.rows, 'row')} that {SCORED_ON[pair.knowing]}"
    first, second = map(pair.target.say_score, scores.values)
    said = f"On {rows}, A gets {first} and B {second}."
    if scores.layers:
        said = (
            f"They do not both answer the label, so each is scored by its best linear probe. On "
            f"{rows}, A's gets {first}, at {scores.layers[0]}, and B's {second}, at "
            f"{scores.layers[1]}."
        )
    often = f"{percent(scores.chance)} of the time"
    often = "less than once in 1,000 times" if scores.chance < 0.001 else often
    return [said, f"Chance alone gives a gap as large {often}."]


def _changes(pair: Pair) -> list[str]:
    if not pair.answers:
        return []
    count, total, (first, second) = int(pair.differs.sum()), len(pair.rows), pair.answers
    if not count:
        return [f"They give the same answer for all {total:,} rows."]
    if not pair.a.classes:
        typical = amount(float(np.median(np.abs(first - second))))
        return [f"For half of the {total:,} rows, their answers differ by more than {typical}."]
    said = [f"The answer changed for {count:,} of the {total:,} rows."]
    if pair.target:
        fair, among = pair.differs & pair.agreed, "those"
        if pair.unseen is not None:  # A model may have memorised the others.
            fair &= pair.unseen
            among = f"the {fair.sum():,} of those that {SCORED_ON[pair.knowing]}"
        lost, won = (np.sum(each[fair] == pair.data.y[fair]) for each in pair.answers)
        said += [f"Of {among}, A has {lost:,} right and B {won:,}."] if fair.any() else []
    return said


def _layers(pair: Pair) -> list[str]:
    """Where two models with the same layers part ways, or else how alike their leading ones are."""
    (first, second), cka = pair.spaces, pair.likeness[0]
    theirs = {space.name: depth for depth, space in enumerate(second)}
    same = {
        spoken(space): cka[depth, theirs[space.name]]
        for depth, space in enumerate(first)
        if space.name in theirs and space.name != "input"
    }
    same = {name: likeness for name, likeness in same.items() if likeness}  # Not constant.
    if len(same) < 2:
        a, b = pair.leading
        likeness = cka[first.index(a), second.index(b)]
        return [f"A at {spoken(a)} and B at {spoken(b)} have a likeness of {likeness:.2f} of 1."]
    names, values = list(same), np.array(list(same.values()))
    least = f"{values.min():.2f}"
    kept, fall = int(np.argmin([*(values >= KEPT), False])), int(np.argmin(np.diff(values)))
    if kept == len(names):
        return [f"Each layer has much the same shape in both: a likeness of {least} or more."]
    said = [f"Their layers have much the same shape up to {names[kept - 1]}."] if kept else []
    if values[fall] - values[fall + 1] < PARTING:
        return [*said, f"Their likeness, of 1, runs from {least} to {values.max():.2f}."]
    falls = f"falls from {values[fall]:.2f} to {values[fall + 1]:.2f}"
    return [*said, f"They part most at {names[fall + 1]}, where their likeness {falls}."]


def _cautions(pair: Pair) -> list[str]:
    said, runs, shared = [], (pair.a, pair.b), len(pair.rows)
    sizes = [len(run.data or ()) for run in runs]
    if shared < max(sizes):
        said.append(f"They share {shared:,} rows, of A's {sizes[0]:,} and B's {sizes[1]:,}.")
    if pair.target and (odd := int(np.sum(~pair.agreed))):
        said.append(f"No score counts the {counted(odd, 'row')} whose label differs between them.")
    if pair.poolings:
        said.append(
            f"A text is {pair.poolings[0]} in A, but {pair.poolings[1]} in B, which alone makes "
            "layers look unlike.\nTo see only what the weights changed, record both with the same "
            "pooling."
        )
    return said
