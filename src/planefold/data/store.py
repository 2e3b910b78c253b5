"""A file's cells, held in DuckDB so that a large table makes no Python object for each."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import numpy as np

from planefold import limits
from planefold.arrays import Array
from planefold.cells.column import Column, Levels, distinct, read_column
from planefold.cells.spelling import decimal_marks, folded
from planefold.data.layout import COMMAS, Dialect
from planefold.data.table import Reading, Table, check_size, unique_names
from planefold.data.text import LONGEST_LINE, copy_rows
from planefold.errors import PlanefoldError
from planefold.files import PathLike, check_input

_NUMBER_TYPE = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(.*\)")
_TOTAL = re.compile(r"(grand )?(totals?|sum|summe|gesamt):?")
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x1f\x8b": "compressed",
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"\x93NUM": "a NumPy array",
    b"\x80\x04": "a pickle",
    b"\x80\x05": "a pickle",
}


@contextmanager
def open_store(path: PathLike, reading: Reading) -> Iterator["Store"]:
    """Load a table file. DuckDB sees only a copy, so no name can act as a pattern or a URL."""
    path = check_input(path, "a table")
    with path.open("rb") as file:
        magic = file.read(4)
    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "python_enable_replacements": False,
    }
    with TemporaryDirectory(prefix="planefold-") as scratch:
        settings["temp_directory"] = str(Path(scratch, "spill"))
        with duckdb.connect(config=settings) as database:
            try:
                yield Store(database, path, magic, reading, Path(scratch))
            except duckdb.Error as error:
                cause = str(error).partition("\n")[0].replace(str(Path(scratch, "rows")), path.name)
                raise PlanefoldError(
                    f"Cannot read {path.name}, which may be damaged or cut short ({cause[:200]})."
                ) from error


def quoted(text: object) -> str:
    """Text as an SQL literal."""
    return "'" + str(text).replace("'", "''") + "'"


class Store:
    """The SQL table `cells`, with columns c0, c1 and so on, and the Table that it holds.

    `data_rows` gives the place in `cells` of each of the Table's rows: empty rows, repeated
    headers, comments and a total are stored, but are not data.
    """

    def __init__(
        self, database: Any, path: Path, magic: bytes, reading: Reading, scratch: Path
    ) -> None:
        self.database, self.name, self.reading = database, path.name, reading
        self.header: list[str] = []  # As written; empty if there is none.
        self.types: list[str] = []
        self.notes: list[str] = []
        self.delimiter = ","
        database.execute("SET enable_progress_bar = false")
        try:
            self._load(path, magic, reading.sheet, scratch)
        except OSError as error:
            raise PlanefoldError(f"Cannot read {path}: {error.strerror}.") from error
        database.execute("SET enable_external_access = false")
        self.table = self._table()

    def _load(self, path: Path, magic: bytes, sheet: str | int | None, scratch: Path) -> None:
        copy = scratch / "rows"
        for start, what in _OTHER_FORMATS.items():
            if magic.startswith(start):
                raise PlanefoldError(f"{self.name} is {what}. Save it as CSV, XLSX or Parquet.")
        if not magic:
            raise PlanefoldError(f"{self.name} is empty: it has no rows.")
        if magic == b"PK\x03\x04":
            from planefold.data.workbook import write_sheet

            self.notes += write_sheet(path, sheet, scratch / "sheet")
            self._load_text(scratch / "sheet", copy, COMMAS)
        elif sheet is not None:
            raise PlanefoldError(f"{self.name} is not a workbook, and has no sheet {sheet!r}.")
        elif magic == b"PAR1":
            self._load_parquet(shutil.copyfile(path, copy))
        else:
            self._load_text(path, copy)

    def _create(self, select: str) -> None:
        # Past this much memory, cells wait on disk. Each column needs some blocks to itself.
        self.database.execute(f"SET memory_limit = '{200 + 3 * len(self.types)}MB'")
        self.database.execute(f"CREATE TABLE cells AS {select}")

    def _load_parquet(self, path: Path) -> None:
        file, ask = quoted(path), self.database.execute
        [(rows,)] = ask(f"SELECT num_rows FROM parquet_file_metadata({file})").fetchall()
        source = f"read_parquet({file}, hive_partitioning = false)"
        schema = ask(f"DESCRIBE FROM {source}").fetchall()
        check_size(rows, len(schema))
        sizes = f"SELECT sum(total_uncompressed_size) FROM parquet_metadata({file})"
        limits.check(ask(sizes).fetchone()[0] or 0, 10 * limits.CELLS, "bytes in the unpacked file")
        self.header, self.types = [row[0] for row in schema], [row[1] for row in schema]
        columns = (
            f"#{j + 1}{'' if self._typed(j) else '::VARCHAR'} AS c{j}" for j in range(len(schema))
        )
        self._create(f"SELECT {', '.join(columns)}, '' AS extra FROM {source}")

    def _load_text(self, path: Path, target: Path, dialect: Dialect | None = None) -> None:
        copy = copy_rows(path, target, self.name, dialect, self.reading.encoding)
        layout, width = copy.layout, copy.layout.width
        self.header, self.types = layout.header, ["VARCHAR"] * width
        self.delimiter = layout.dialect.delimiter
        self.notes += layout.notes
        columns = ", ".join(f"c{j}: 'VARCHAR'" for j in range(width))
        # The copy holds no character 26, so NULL can only mean that its row ended early.
        self._create(
            f"FROM read_csv({quoted(target)}, columns = {{{columns}, extra: 'VARCHAR'}}, "
            f"delim = {quoted(self.delimiter)}, quote = '\"', escape = '\"', nullstr = chr(26), "
            "auto_detect = false, header = false, null_padding = true, strict_mode = false, "
            f"hive_partitioning = false, max_line_size = {LONGEST_LINE}, "
            f"parallel = {not copy.quotes})"
        )
        if copy.quotes % 2 or (copy.quotes and width > 3):
            line = rf"\n([^\n{self.delimiter}]*[{self.delimiter}]){{{min(width - 1, 50)}}}"
            whole = ", ".join(f"c{j}" for j in range(width))
            swallowed = self._rows_where(f"regexp_matches(concat({whole}), {quoted(line)})")
            if len(swallowed):
                raise PlanefoldError(
                    f'Row {swallowed[0] + 1} of {self.name} opens a quotation mark (") that takes '
                    "in the rows after it. Close it or remove it."
                )

    def _typed(self, j: int) -> bool:
        return bool(_NUMBER_TYPE.fullmatch(self.types[j]))

    def _fetch(self, terms: Sequence[str], where: str = "true") -> list[Array]:
        found: list[Array] = []
        for start in range(0, len(terms), 200):  # Planning a query takes more than linear time.
            select = ", ".join(f"{t} AS v{i}" for i, t in enumerate(terms[start : start + 200]))
            result = self.database.execute(f"SELECT {select} FROM cells WHERE {where}")
            found += result.fetchnumpy().values()
        return found

    def _rows_where(self, condition: str) -> Array:
        return self._fetch(["rowid"], condition)[0]

    def text(self, j: int) -> str:
        """SQL for column j as text."""
        return f"coalesce(c{j}::VARCHAR, '')"

    def _plain(self, j: int, mark: str) -> str:
        """SQL for the cells that are plainly numbers, with NaN for the rest."""
        c = f"c{j}"
        if self._typed(j):
            return f"coalesce({c}::DOUBLE, 'nan')"
        unsafe = " OR ".join(f"contains({c}, '{x}')" for x in ("_" if mark == "." else "_."))
        digits = f"replace({c}, ',', '.')" if mark == "," else c
        return f"coalesce(CASE WHEN NOT ({unsafe}) THEN try_cast({digits} AS DOUBLE) END, 'nan')"

    def _cells(self, j: int) -> Levels:
        cells = np.where(self.broken, "", self._fetch([self.text(j)])[0])[self.data_rows].tolist()
        truth = {"true": True, "false": False}
        return distinct(
            [truth.get(cell, "") for cell in cells] if self.types[j] == "BOOLEAN" else cells
        )

    def _table(self) -> Table:
        [(count,)] = self.database.execute("SELECT count(*) FROM cells").fetchall()
        is_data = np.ones(count, bool)
        if all(kind == "VARCHAR" for kind in self.types):
            is_data[self._rows_where(self._filler())] = False
        if (
            not self.reading.every_row
            and is_data.sum() > 3
            and self._is_total(np.flatnonzero(is_data))
        ):
            is_data[np.flatnonzero(is_data)[-1]] = False
            self.notes.append("The last row is a total, and was skipped.")
        self.data_rows = np.flatnonzero(is_data)
        if not len(self.data_rows):
            raise PlanefoldError(f"{self.name} has no rows of data.")
        self.broken = self._broken(is_data)
        columns = list(self._columns(is_data))
        return Table(self.name, columns, self.broken[is_data], bool(self.header), tuple(self.notes))

    def _filler(self) -> str:
        """SQL for a row that is empty, a comment, or the header again."""
        columns = [f"c{j}" for j in range(len(self.types))]
        rest = f"trim(concat({', '.join([*columns[1:], 'extra'])}))"
        tests = [
            f"CASE WHEN trim(coalesce(c0, ''), ' \t') = '' OR c0 LIKE '```%' THEN {rest} = '' END",
            f"CASE WHEN c0 = '#' OR c0 LIKE '# %' THEN {rest} = '' OR {self.delimiter == ' '} END",
        ]
        if named := [j for j, name in enumerate(self.header) if name][:20]:
            same = [f"lower(trim(c{j})) = lower({quoted(self.header[j])})" for j in named]
            tests.append(f"CASE WHEN {same[0]} THEN {' AND '.join(same)} END")
        return " OR ".join(tests)

    def _is_total(self, rows: Array) -> bool:
        """Whether the last row calls itself a total, or adds up those above it."""
        columns = range(min(len(self.types), 8))
        last = [
            cell[0] for cell in self._fetch(list(map(self.text, columns)), f"rowid = {rows[-1]}")
        ]
        for j, cell in enumerate(last):
            if _TOTAL.fullmatch(folded(cell)):
                return len(self._rows_where(f"{self.text(j)} = {quoted(cell)}")) == 1
        if not 5 < len(rows) < 100_000:
            return False
        values = np.array(self._fetch([self._plain(j, ".") for j in columns]))[:, rows]
        with np.errstate(all="ignore"):
            ends, above = values[:, -1], values[:, :-1]
            telling = np.isfinite(ends) & ((np.nan_to_num(above) != 0).sum(axis=1) > 4)
            adds_up = np.isclose(np.nansum(above, axis=1), ends, rtol=1e-6, atol=0) & (ends != 0)
        return bool((adds_up & telling).sum() >= max(2, telling.sum() - 1))

    def _broken(self, is_data: Array) -> Array:
        """Rows with too many cells, and those with too few unless the file makes a habit of it."""
        last = max((j for j, name in enumerate(self.header) if name), default=len(self.types) - 1)
        long, short = self._fetch(
            ["coalesce(trim(extra), '') <> ''", f"c{last} IS NULL AND extra IS NULL"]
        )
        long, short = long & is_data, short & is_data
        habit = short.sum() > max(2, is_data.sum() / 10) and self.delimiter != " "
        return long if habit else long | short

    def _columns(self, is_data: Array) -> Iterator[Column]:
        width, count = len(self.types), len(is_data)
        names = unique_names(self.header or [""] * width)
        step = max(1, count // max(20, min(1000, 20_000 // width)))
        texts = ["''" if self._typed(j) else self.text(j) for j in range(width)]
        marks = decimal_marks(self._fetch(texts, f"rowid % {step} = 0"), self.delimiter)
        marks = [self.reading.mark or mark for mark in marks]
        together = max(1, 2_000_000 // count)
        for start in range(0, width, together):
            group = range(start, min(width, start + together))
            plain = {j: self._plain(j, marks[j]) for j in group}
            for j, numbers in zip(group, self._fetch(list(plain.values())), strict=True):
                odd = ~np.isfinite(numbers)
                numbers[self.broken] = np.nan  # Cells that slipped must not sway a column's kind.
                unread = is_data & ~np.isfinite(numbers)
                rest = np.full(unread.sum(), "", object)
                if (wanted := odd & is_data & ~self.broken).any():
                    found = self._fetch([self.text(j)], f"NOT isfinite({plain[j]})")[0]
                    rest[wanted[unread]] = found[wanted[odd]]
                yield read_column(
                    Column(names[j], numbers[is_data], partial(self._cells, j)),
                    distinct(rest.tolist()),
                    marks[j],
                )
