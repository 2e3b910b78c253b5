"""A table or sentences, in the form that an estimator was fitted to."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, final

import numpy as np
from scipy import sparse

from planefold.arrays import Array
from planefold.cells.column import Column
from planefold.cells.spelling import ABSENT, folded
from planefold.data.dataset import Dataset
from planefold.data.dummies import with_dummies
from planefold.data.features import matched_columns
from planefold.data.sources import is_table
from planefold.data.unfit import unfit
from planefold.geometry.statistics import sample
from planefold.importers.dense.from_sklearn import as_table, cells_of
from planefold.importers.recording.labels import labelled
from planefold.importers.recording.tables import read_texts
from planefold.importers.scaling import scaling_of
from planefold.importers.source import Source, order_note, with_count, without_gaps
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

    `names` are the columns as the model calls them, if it does. `prepare` is `preprocess=`.
    """

    data: Dataset
    given: Any
    prepare: Callable[[Any], Any]
    names: Sequence[str] = ()
    notes: Sequence[str] = ()
    source: Source | None = None  # That of a table.

    def ways(self) -> Iterator["EstimatorRows"]:
        """These rows, and then others that a model which refuses them may take."""
        yield self
        if hasattr(self.given, "iloc") and any(f.categories for f in self.data.schema):
            pairs = zip(self.given.columns, self.data.schema, strict=True)
            kinds = {name: "category" for name, feature in pairs if feature.categories}
            note = "The model takes columns of text as categories, which were put in sorted order."
            yield replace(self, given=self.given.astype(kinds), notes=[*self.notes, note])
        if (gaps := np.isnan(self.data.X)).any():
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
        names = self.names or self.data.features
        pairs = zip(names, self.data.schema, X.T, strict=True)
        columns = {name: _truths(cells_of(feature, x, np.nan)) for name, feature, x in pairs}
        rows = as_table(columns, self.names)
        if hasattr(self.given, "iloc") and hasattr(rows, "iloc"):
            # A booster tells categories by their column's type.
            kinds = zip(rows.columns, self.given.dtypes, strict=True)
            rows = rows.astype({name: kind for name, kind in kinds if kind.kind not in "iufb"})
        return self.prepare(rows)

    def in_own_columns(
        self, run: Callable[[Array], Array]
    ) -> tuple[Dataset, Callable[[Array], Array]]:
        """The data with dummies as their columns, and without ids that the model ignores.

        It comes with the function from its rows to the model's features, which `run` takes.
        """
        data, some = self.data, self.data.X[sample(len(self.data), CHECKED_ROWS)]
        assert self.source
        table, outputs, stems = self.source.table, run(some), {}
        for place, name in enumerate(data.features):
            if not (column := table.named(name)):
                stems[place] = max(
                    (c.name for c in table.columns if name.startswith(c.name)), key=len
                )
                continue
            if self.names and unfit(column, constants=True):
                changed = some.copy()
                changed[:, place] = np.roll(some[:, place], len(some) // 2)
                if np.array_equal(run(changed), outputs):
                    continue
            stems[place] = name
        names = list(dict.fromkeys(stems.values()))
        if not names or names == list(data.features):
            return data, lambda X: X
        own = self.source.read(features=names)
        own = own.subset(np.isin(own.row_numbers, data.row_numbers))
        if len(own) < len(data) or own.classes != data.classes:
            return data, lambda X: X

        def features(X: Array) -> Array:
            result = np.repeat(some[:1], len(X), axis=0)
            for place, stem in stems.items():
                column = X[:, names.index(stem)]
                if stem != data.features[place]:  # A dummy is 1 in the category of its first 1.
                    column = np.isin(column, own.X[data.X[:, place] == 1, names.index(stem)][:1])
                result[:, place] = column
            return result

        return own, features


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
    source = source.parsed()
    if source.columns.text is not None or (count is None and _reads_text(model)):
        data, texts, note = read_texts(source, type(model).__name__)
        return EstimatorRows(data, texts, prepare, notes=[note])
    own_source = source
    if is_table(source.given):
        source = replace(source, given=with_dummies(source.table, names))
    data, notes = _features(source, names, count)
    if hasattr(X, "iloc") and (own := _own_columns(X, source, data)) is not None:
        given = own.set_axis(names, axis=1) if names else own
    elif getattr(X, "ndim", 0) == 2 and X.shape[1] == len(data.features) and not names:
        given = X.tocsr() if hasattr(X, "tocsr") else np.asarray(X)
    else:
        cells = (_cells(source.table.find(feature)) for feature in data.features)
        given = as_table(dict(zip(names or data.features, cells, strict=True)), names)
    return EstimatorRows(data, given, prepare, names, notes, own_source)


def _reads_text(model: Any) -> bool:
    """Whether a pipeline starts with a vectoriser."""
    return any(hasattr(step, "build_analyzer") for _, step in getattr(model, "steps", [])[:1])


def _features(source: Source, names: list[str], count: int | None) -> tuple[Dataset, list[str]]:
    chosen = source.names(source.columns.features)
    if chosen and sorted(map(folded, chosen)) != sorted(map(folded, names)):
        with_count(count or len(names or chosen), [chosen])
        return source.read(), []
    if names and source.table.headed:
        return source.read(features=[c.name for c in matched_columns(source.table, names)]), []
    data = source.read()
    choices = [*source.choices(data), *source.choices(data, takes_text=True)]
    names = with_count(count, choices) if count else list(data.features)
    data = data if names == list(data.features) else source.read(features=names)
    return data, [note] if (note := order_note(data)) else []


def _own_columns(frame: Any, source: Source, data: Dataset) -> Any:
    """The features' columns of a pandas frame, with their types. None if it lacks any."""
    places = {
        column.name: place for place, column in enumerate(source.table.columns[: frame.shape[1]])
    }
    has_all = all(feature in places for feature in data.features)
    return frame.iloc[:, [places[feature] for feature in data.features]] if has_all else None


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
