"""A table or sentences, in the form that an estimator was fitted to."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, final

import numpy as np
from scipy import sparse

from planefold.arrays import Array, sample
from planefold.cells.column import Column
from planefold.cells.spelling import ABSENT
from planefold.data.dataset import Dataset
from planefold.data.dummies import Dummy, marks, stem_features
from planefold.data.features import matched_columns
from planefold.data.sources import is_table
from planefold.data.unfit import unfit
from planefold.importers.dense.from_sklearn import as_table, cells_of
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.tables import read_texts
from planefold.importers.scaling import scaling_of
from planefold.importers.source import Source, order_note, without_gaps
from planefold.learning.encoding import fit_encoder, fit_fill
from planefold.limits import COLUMNS
from planefold.network import RecordedLayer

# Where scikit-learn, XGBoost, LightGBM and CatBoost keep their features' names.
NAME_ATTRIBUTES = ("feature_names_in_", "feature_names_")
# As wide as a recorded layer is kept.
INPUT_WIDTH = 1024
# The model is run again on this many rows, to see what it reads of them.
CHECKED_ROWS = 200


@final
@dataclass(frozen=True, eq=False)
class EstimatorRows:
    """`given` holds every row that was read, as a frame, an array or sentences.

    `prepare` is `preprocess=`. Of a table, `inputs` names the column or the dummy that each of the
    model's inputs is, and `names` are the model's own for them, if it has any. `ignored` holds one
    cell of each input that is no feature of `data`.
    """

    data: Dataset
    given: Any
    prepare: Callable[[Any], Any]
    notes: Sequence[str] = ()
    source: Source | None = None
    inputs: Sequence[str] = ()
    names: Sequence[str] = ()
    dummies: Mapping[str, Dummy] = field(default_factory=dict)
    ignored: Mapping[str, Array] = field(default_factory=dict)

    def ways(self) -> Iterator["EstimatorRows"]:
        """These rows, and then others that a model which refuses them may take."""
        yield self
        texts = {feature.name for feature in self.data.schema if feature.categories}
        if hasattr(self.given, "iloc") and texts.intersection(self.inputs):
            pairs = zip(self.given.columns, self.inputs, strict=True)
            given = self.given.astype({own: "category" for own, name in pairs if name in texts})
            note = "The model takes columns of text as categories, which were put in sorted order."
            yield replace(self, given=given, notes=[*self.notes, note])
        if (gaps := np.isnan(self.data.X) & np.isin(self.data.features, self.inputs)).any():
            yield replace(self, data=without_gaps(self.data, gaps))

    def original(self) -> Any:
        """The rows of `data`, as the user gave them."""
        rows = self.data.row_numbers - 1
        some = self.given.iloc[rows] if hasattr(self.given, "iloc") else self.given[rows]
        return self.prepare(some if self.data.examples is None else list(some))

    def decoded(self, X: Any) -> Any:
        """Rows like those of `data.X`, or sentences, in the form of the originals."""
        if not self.data.features:
            return self.prepare(list(X))
        cells = {name: np.repeat(cell, len(X)) for name, cell in self.ignored.items()}
        cells |= {f.name: cells_of(f, x) for f, x in zip(self.data.schema, X.T, strict=True)}
        stems = stem_features(self.dummies)
        cells |= marks(self.dummies, {name: stems[name].encode(cells[name]) for name in stems})
        rows = as_table([_truths(cells[name]) for name in self.inputs], self.names)
        if hasattr(self.given, "iloc") and hasattr(rows, "iloc"):
            # A booster tells categories by their column's type.
            kinds = zip(rows.columns, self.given.dtypes, strict=True)
            rows = rows.astype({name: kind for name, kind in kinds if kind.kind not in "iufb"})
        return self.prepare(rows)

    def without_ignored_ids(self, read: Callable[[Any], Array]) -> "EstimatorRows":
        """Less the ids, dates and free text that make no difference to what `read` gives."""
        data, some = self.data, self.data.X[sample(len(self.data), CHECKED_ROWS)]
        assert self.source
        outputs, ignored = read(self.decoded(some)), {}
        for place, feature in enumerate(data.schema):
            if (column := self.source.table.named(feature.name)) and unfit(column, constants=True):
                changed = some.copy()
                changed[:, place] = np.roll(some[:, place], len(some) // 2)
                if np.array_equal(read(self.decoded(changed)), outputs):
                    ignored[feature.name] = cells_of(feature, some[:1, place])
        if not 0 < len(ignored) < len(data.features):
            return self
        own = self.source.read(features=[name for name in data.features if name not in ignored])
        own = own.subset(np.isin(own.row_numbers, data.row_numbers))
        is_whole = len(own) == len(data) and own.classes == data.classes
        return replace(self, data=own, ignored=ignored) if is_whole else self


def input_layer(data: Dataset, given: Any, kept: Array) -> RecordedLayer:
    """The rows at the positions `kept`, as numbers that a map can be drawn from."""
    if data.features:  # As a network would get them: with gaps filled, and categories as flags.
        encoder = fit_encoder(replace(data, times=None), kept, (), fit_fill(data, kept))
        values = encoder(data.X[kept]) if encoder else data.X[kept]
        return RecordedLayer("input", values.astype(np.float32))
    if data.examples is None:
        values = sparse.csr_array(given[data.row_numbers[kept] - 1], dtype=np.float32)
        fullest = np.argsort(-np.bincount(values.indices), kind="stable")[:INPUT_WIDTH]
        described = f"its {len(fullest):,} columns with fewest zeros"
        return RecordedLayer("input", values[:, fullest].toarray(), described)
    rows = [set(re.findall(r"\w+", text.lower())) for text in data.examples[kept]]
    counts = Counter(word for row in rows for word in sorted(row))
    words = [word for word, _ in counts.most_common(INPUT_WIDTH)] or [""]
    flags = np.array([[word in row for word in words] for row in rows], np.float32)
    return RecordedLayer("input", flags, f"which of the {len(words):,} commonest words it has")


def estimator_rows(model: object, source: Source, preprocess: Any) -> EstimatorRows:
    """The columns that the model names or, if it names none, as many as it takes."""
    first = preprocess if hasattr(preprocess, "transform") else model
    prepare = getattr(preprocess, "transform", None) or scaling_of(preprocess)
    found = (getattr(first, attribute, None) for attribute in NAME_ATTRIBUTES)
    names = next((list(map(str, own)) for own in found if own is not None), [])
    count = getattr(first, "n_features_in_", None)
    X, y = source.given if isinstance(source.given, tuple) else (source.given, None)
    is_text = not is_table(X) and np.ndim(X) == 1 and isinstance(next(iter(X), None), str)
    if is_text or (getattr(X, "ndim", 0) == 2 and X.shape[1] > COLUMNS):
        data = labelled(y, np.shape(X)[0], source.columns)
        if not is_text:
            return EstimatorRows(data, X.tocsr() if hasattr(X, "tocsr") else X, prepare)
        texts = np.array(X, object)
        return EstimatorRows(replace(data, examples=texts[data.row_numbers - 1]), texts, prepare)
    source, steps = source.parsed(), getattr(model, "steps", [])
    is_vectorised = count is None and steps and hasattr(steps[0][1], "build_analyzer")
    if source.columns.text is not None or is_vectorised:
        data, texts, note = read_texts(source, type(model).__name__)
        return EstimatorRows(data, texts, prepare, [note])
    data, inputs, notes = _matched(source, names, count)
    dummies, table = source.dummies(inputs), source.table
    places = {column.name: place for place, column in enumerate(table.columns)}
    if hasattr(X, "iloc") and all(places.get(name, np.inf) < X.shape[1] for name in inputs):
        given = X.iloc[:, [places[name] for name in inputs]]  # With the frame's own types.
        given = given.set_axis(names, axis=1) if names else given
    elif getattr(X, "ndim", 0) == 2 and X.shape[1] == len(inputs) and not names and not dummies:
        given = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    else:
        stems = stem_features(dummies)
        made = marks(dummies, {name: stems[name].read(table.find(name)) for name in stems})
        given = as_table([made[n] if n in made else _cells(table.find(n)) for n in inputs], names)
    return EstimatorRows(data, given, prepare, notes, source, inputs, names, dummies)


def _matched(
    source: Source, names: list[str], count: int | None
) -> tuple[Dataset, Sequence[str], list[str]]:
    """The rows, the column or dummy that each of the model's inputs is, and notes."""
    chosen, count = source.other_features(names), count or len(names)
    dummies = source.dummies(chosen or names) if not chosen or count in (0, len(chosen)) else {}
    if dummies or (names and not chosen and source.table.headed):
        inputs = [column.name for column in matched_columns(source.table, chosen or names)]
        stems = (dummies[name].column.name if name in dummies else name for name in inputs)
        return source.read(features=list(dict.fromkeys(stems))), inputs, []
    data = source.by_position(count) if count else source.read()
    return data, data.features, [] if chosen else [order_note(data)]


def _cells(column: Column) -> Array:
    """A column as pandas would read it: numbers, truth values or text, with NaN for a gap."""
    if column.numeric:
        return column.numbers
    levels = column.levels
    is_gap = [cell == "" or (not column.literal and cell in ABSENT) for cell in levels.cells]
    return _truths(np.where(is_gap, np.nan, np.array(levels.cells, object)))[levels.places]


def _truths(cells: Array) -> Array:
    """Cells that all spell true or false, as those values."""
    spellings = {cell: str(cell).lower() for cell in set(cells) if cells.dtype == object}
    if not spellings or not set(spellings.values()) <= {"true", "false"}:
        return cells
    return np.array([spellings[cell] == "true" for cell in cells])
