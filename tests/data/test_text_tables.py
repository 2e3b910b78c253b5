"""A file as people save it reads like a clean one."""

import csv
import gzip
import io
import pickle
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import planefold as pf
from planefold import limits
from planefold.cells.spelling import number
from planefold.data.formats import clean, layout, read, survey
from planefold.data.options import Columns, Reading
from planefold.data.predictions import Predictions, rows_to_predict, write_predictions
from planefold.data.sources import read_table

HEADER = "size,mass,kind\n"
BODY = (
    "1.5,1200.25,ant\n-2.25,980,bee\n3,1500,ant\n4.75,2250.5,bee\n"
    "0.5,700,ant\n6.125,3100,bee\n2.5,1010,ant\n7,4000.75,bee\n"
)
CLEAN = HEADER + BODY
X = np.loadtxt(io.StringIO(BODY), delimiter=",", usecols=(0, 1))
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "aligned": "".join("{:>9}{:>10} {:<6}\n".format(*r.split(",")) for r in CLEAN.split()),
    "doubled tabs": CLEAN.replace(",", "\t").replace("3\t", "3\t\t").replace("700", "700\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and blanks": EUROPEAN.replace(";", " "),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands points": re.sub(r";(\d)(\d{3})", r";\1.\2", EUROPEAN),
    "thousands spaces": re.sub(r";(\d)(\d{3})", ";\\1\xa0\\2", EUROPEAN),
    "thousands commas": re.sub(r",(\d)(\d{3}[.\d]*)", r',"\1,\2"', CLEAN),
    "one decimal comma": CLEAN.replace("4.75", '"4,75"'),
    "units": re.sub(r"(\d),(ant|bee)", r"\1 mg,\2", CLEAN),
    "money": re.sub(r",(\d)", r",$\1", CLEAN),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "minus sign": CLEAN.replace("-", "−"),
    "wide digits": CLEAN.replace("980", "９８０"),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("ant\n", "ant\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Insects, by size\n\n" + CLEAN,
    "a title that could head sentences": "Reviews\n" + CLEAN,
    "title, blanks after commas and a footer": f"Insects\n{CLEAN.replace(',', ', ')}The end\n",
    "title and quoted cells": "Insects\n" + re.sub(r"[^;\n]+", r'"\g<0>"', EUROPEAN),
    "padded title": "Insects,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024\nRows,8\n\n" + CLEAN,
    "comments": "# one, two, three\n# four\n" + CLEAN.replace("3,1500", "# later\n3,1500"),
    "numpy header": "# " + CLEAN.replace(",", " "),
    "sep line": "sep=;\n" + EUROPEAN,
    "fence": f"```csv\n{CLEAN}```\n",
    "group row": "body,body,name\n" + CLEAN,
    "units row": HEADER + "mm,mg,\n" + BODY,
    "row of dashes": HEADER + "-,-,-\n" + BODY,
    "header twice": HEADER + CLEAN,
    "header again": CLEAN.replace("0.5,700", HEADER + "0.5,700"),
    "empty rows": "\n" + CLEAN.replace("3,1500", "\n,,\n   \n3,1500") + ",,\n\n",
    "total": CLEAN + "23.125,14741.5,Total\n",
    "unnamed total": CLEAN + "23.125,14741.5,\n",
    "total and source": CLEAN + "23.125,14741.5,Total\nSource: a survey, 2020\n",
    "footnotes": CLEAN + "\nWeighed when dry,,\n* roughly\n",
    "total and mean": CLEAN + "23.125,14741.5,Total\n2.89,1842.7,Mean\n7,4000.75,Max\n",
    "subtotals": CLEAN.replace("0.5,700", "7,5930.75,Subtotal\n0.5,700")
    + "16.125,8810.75,Subtotal",
    "group totals": CLEAN.replace("0.5,700", "7,5930.75,May total\n0.5,700"),
    "group means": CLEAN.replace("0.5,700", "1.75,1482.7,Mean\n0.5,700") + "4.03,2202.7,Mean",
    "blanks before quotes": re.sub(r",(\d)(\d{3}[.\d]*)", r', "\1,\2"', CLEAN),
    "padding": CLEAN.replace(",", " , "),
    "padded labels": CLEAN.replace("980,bee", "980,  bee\xa0"),
    "label case": CLEAN.replace("980,bee", "980,BEE").replace("700,ant", "700,ant."),
    "wide letters": CLEAN.replace("980,bee", "980,ｂｅｅ"),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": HEADER + BODY.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.split()),
    "row names": HEADER + "".join(f"{i},{r}\n" for i, r in enumerate(BODY.split(), 1)),
    "line break in a cell": "note," + HEADER + "".join(f'"a,\nb",{r}\n' for r in BODY.split()),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_like_the_clean_file(write, form):
    data = pf.dataset(write(SAME[form]), label="kind")
    assert (data.features, data.classes, data.rows_read) == (("size", "mass"), ("ant", "bee"), 8)
    assert data.X.tolist() == X.tolist()
    assert data.y.tolist() == [0, 1] * 4


@pytest.mark.parametrize("start", ["", "Insects\n\n", "Insects,,\n"])
@pytest.mark.parametrize("delimiter", ",;\t ")
def test_with_no_header_the_last_column_is_the_label(write, start, delimiter):
    data = pf.dataset(write((start + BODY).replace(",", delimiter)))
    assert (data.label, data.features) == ("column 3", ("column 1", "column 2"))
    assert data.X.tolist() == X.tolist()


@pytest.mark.parametrize("header", ["", HEADER])
@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("bad", ["?,?,ant", "l.5,3,ant", ",,ant", "2,3,"])
def test_an_early_bad_row_is_neither_header_nor_title(write, header, row, bad):
    lines = BODY.split()
    lines.insert(row, bad)
    data = pf.dataset(write(header + "\n".join(lines)), label=3)
    assert (data.rows_read, data.X[data.row_numbers != row + 1].tolist()) == (9, X.tolist())
    assert re.search(rf"row {row + 1}\b", " ".join(data.left_out))


@pytest.mark.parametrize(
    "header", ["0,1,label", "2019,2020,kind", "Na,K,kind", "ant,bee,kind", "450,55000,type"]
)
def test_headers_that_look_like_data(write, header):
    data = pf.dataset(write(f"{header}\n{BODY * 2}"), label=3)
    assert [*data.features, data.label] == header.split(",")
    assert len(data) == 16


def test_rows_of_bare_numbers_under_a_title_are_no_sentences(write):
    data = pf.dataset(write("A set of points\na,b,y\n" + "1.5,2e-3,0\n0.5,4,1\n" * 4))
    assert (data.features, data.X[:2].tolist()) == (("a", "b"), [[1.5, 0.002], [0.5, 4]])


def test_aligned_text_may_have_blanks_inside_cells(write):
    lines = ["wing length   body mass   kind", "1.5    20   red ant", "2.5    31   bee"]
    data = pf.dataset(write("\n".join([*lines, "3.5    12   red ant"])), label="kind")
    assert (data.features, data.classes) == (("wing length", "body mass"), ("bee", "red ant"))


@pytest.mark.parametrize(
    ("word", "encoding"),
    [
        *[(w, "cp1252") for w in ("Größe", "café", "año", "crème brûlée", "µm", "°C", "€", "m²")],
        *[(w, "cp1252") for w in ("£", "José Müller à Málaga", "don’t")],
        ("да", "cp1251"),
        ("Размер крыла", "cp1251"),
        *[("大きさ ü", e) for e in ("utf-8", "utf-8-sig", "utf-16", "utf-32")],
        ("wing", "utf-16-le"),
    ],
)
def test_encodings(write, word, encoding):
    path = write(CLEAN.replace("size", word).replace("bee", word), encoding=encoding)
    data = pf.dataset(path, label="kind")
    assert data.features[0] == word
    assert word in data.classes
    assert data.left_out == (f"The text was taken to be in {encoding}.",) * ("cp" in encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_first_accent_far_into_the_file(write, monkeypatch, encoding):
    monkeypatch.setattr(survey, "BLOCK", 512)
    data = pf.dataset(write(CLEAN + BODY * 20 + "1,2,café\n", encoding=encoding), label="kind")
    assert data.classes == ("ant", "bee", "café")
    assert data.X[:-1].tolist() == X.tolist() * 21


@pytest.mark.parametrize(
    ("content", "cell"),
    [
        ("a;y\n1.234;p\n2.500;q\n", "1.234"),
        ("a;y\n1,234;p\n987;q\n", "1,234"),
        ('a,y\n"1,234",p\n"2,500",q\n', "1,234"),
        ("a\ty\n1.234\tp\n987\tq\n", "1.234"),
    ],
)
def test_an_ambiguous_number_is_named(write, content, cell):
    with pytest.raises(pf.PlanefoldError, match=f"Row 1 of column 'a' holds {cell}, which could"):
        pf.dataset(write(content))


@pytest.mark.parametrize(
    ("content", "value"),
    [
        ("a,y\n1.234,p\n987,q\n", 1.234),
        ("a\ty\n1.234\tp\n2.500\tq\n", 1.234),
        ("a;b;y\n1.234;0,5;p\n987;1,5;q\n", 1234),
        ("a;b;y\n1,234;0,5;p\n987;1,5;q\n", 1.234),
        ("a;b;y\n1.234;0.5;p\n987;1.5;q\n", 1.234),
    ],
)
def test_the_rest_of_the_file_settles_a_mark(write, content, value):
    assert pf.dataset(write(content)).X[0, 0] == value


def test_the_decimal_mark_and_the_encoding_can_be_named(write):
    path = write("masa;y\n1,234;żuk\n987;ćma\n", encoding="cp1250")
    data = pf.dataset(path, decimal="point", encoding="cp1250")
    assert (data.X.tolist(), data.labels.tolist()) == ([[1234], [987]], ["żuk", "ćma"])
    assert pf.dataset(path, decimal=",").X.tolist() == [[1.234], [987]]
    with pytest.raises(pf.PlanefoldError, match="not text in utf-8"):
        pf.dataset(path, encoding="utf-8")


@pytest.mark.parametrize("label", [4, "type"])
def test_a_header_of_wavelengths(write, label):
    data = pf.dataset(write("450,550,700,type\n" + ".2,.5,.1,a\n.3,.1,.7,b\n" * 2), label=label)
    assert (data.features, data.label, len(data)) == (("450", "550", "700"), "type", 4)


@pytest.mark.parametrize("name", ["type", "mineral"])
def test_a_header_of_numbers_like_those_below_it(write, name):
    body = "".join(f"{440 + 7 * i},{590 - 9 * i},{680 + i},{'ab'[i % 2]}\n" for i in range(10))
    assert pf.dataset(write(f"450,550,700,{name}\n{body}"), label=4).classes == ("a", "b")


@pytest.mark.parametrize(
    "content",
    [
        "who,a,y\nAnn,3,p\nBo,9,q\nCy,4,p\nMax,5,q\n",
        "who,a,y\nAnn,3,p\nBo,9,q\nCy,4,p\nSum,5,q\n",
        "a,b,y\n3,1,nice\n9,4,nice\n4,7,mean\n5,2,mean\n",
        "a,b,y\n3,1,part\n9,4,total\n4,7,part\n5,2,total\n",
    ],
)
def test_a_word_alone_makes_no_summary(write, content):
    assert len(pf.dataset(write(content))) == 4


def read_both_ways(path, monkeypatch, block=100, **options):
    """Whether Polars read the table, which it must do as the general reader does."""

    def outcome():
        file, out = rows_to_predict(path, Reading()), io.StringIO()
        write_predictions(file, Predictions(np.arange(2), {"n": np.arange(2)}), out)
        data = pf.dataset(path, **options)
        others = [column.texts() for column in data.other_columns]
        return vars(data) | {"other_columns": others}, out.getvalue()

    slow, taken, quick = outcome(), [], clean.clean_cells
    monkeypatch.setattr(read, "QUICK_BYTES", 0)
    monkeypatch.setattr(clean, "_BLOCK", block)
    monkeypatch.setattr(clean, "clean_cells", lambda *a: taken.append(quick(*a)) or taken[-1])
    np.testing.assert_equal(outcome(), slow)
    return any(taken)


@pytest.mark.parametrize("form", SAME)
def test_the_quick_reader_agrees(write, monkeypatch, form):
    quick = read_both_ways(write(SAME[form], "it's [1]*.csv.gz"), monkeypatch, label="kind")
    regular = "clean", "crlf", "bom", "tabs", "decimal commas", "all quoted", "title", "total"
    assert quick or form not in regular


@pytest.mark.parametrize(
    ("end", "is_quick"),
    [
        ("\n\n", True),
        (",,\n,,\n", True),
        (",,\n\n", False),
        ("\n1,2,\n3,4,ant\n", True),
        ('1,2,"=a;""b"", c"\n1,2,\n', True),
        ("1,2\n3,4,ant\n", False),
        ("1,2,ant,4\n", False),
        ('1,2,5" ant\n1,2,ant\n1,2,6" ant\n', False),
    ],
)
def test_the_quick_reader_agrees_on_late_uneven_rows(write, monkeypatch, end, is_quick):
    monkeypatch.setattr(layout, "SAMPLE_LINES", 30)
    path = write(CLEAN + BODY * 9 + end)
    assert read_both_ways(path, monkeypatch, block=500, label="kind") == is_quick


@pytest.mark.parametrize("form", ["clean", "decimal commas", "aligned", "title", "bom"])
def test_gzipped_text(write, monkeypatch, form):
    path = write(gzip.compress(SAME[form].encode()), "t.csv.gz")
    assert pf.dataset(path, label="kind").X.tolist() == X.tolist()
    assert read_both_ways(path, monkeypatch, label="kind") == (form != "aligned")


def test_what_a_gzipped_file_holds_counts_against_the_limits(write, monkeypatch):
    monkeypatch.setattr("planefold.data.table.UNPACKED_BYTES", 20_000)
    with pytest.raises(pf.PlanefoldError, match="Too many bytes"):
        pf.dataset(write(gzip.compress(b"1" * 100_000)))


SENTENCES = [
    "It was a fine day",
    '"Wait for me',
    "Good, on the whole, I think",
    'he said no"',
    '"Quoted" words come first',
    'a 5" disk is small',
    "# 1 in the charts",
    "A total waste of time",
]


@pytest.mark.parametrize("header", ["", "a\tb\n"])
@pytest.mark.parametrize("form", ["{}\t{}\n", "{1}\t{0}\n"])
def test_between_tabs_a_quotation_mark_is_text(write, header, form):
    path = write(header + "".join(form.format(text, i % 2) for i, text in enumerate(SENTENCES)))
    data = pf.dataset(path, text=1 + form.startswith("{1}"))
    assert (data.examples.tolist(), data.y.tolist()) == (SENTENCES, [0, 1] * 4)


@pytest.mark.parametrize("delimiter", ",\t")
@pytest.mark.parametrize("width", [1, 2])
def test_sentences_that_a_program_quoted(write, delimiter, width):
    texts = [*SENTENCES[:6], "two\nlines"][: 6 if (delimiter, width) == ("\t", 1) else 7]
    out = io.StringIO()
    rows = [["text", "y"], *([text, 1] for text in texts)]
    csv.writer(out, delimiter=delimiter).writerows(row[:width] for row in rows)
    assert read_table(write(out.getvalue())).find("text").texts().tolist() == texts


@pytest.mark.parametrize("header", ["text\n", "Customer review\n", "Satz\n", ""])
def test_a_sentence_a_line_is_one_column(write, header):
    [column] = read_table(write(header + "\n".join(SENTENCES))).columns
    assert (column.name, column.texts().tolist()) == (header.strip() or "column 1", SENTENCES)


@pytest.mark.parametrize(
    "form", ["I give it {} stars", "Fine, {} times over", "it is my no{} film", "{} stars"]
)
def test_sentences_of_one_pattern_are_one_column(write, form):
    lines = list(map(form.format, range(9)))
    [column] = read_table(write("\n".join(["text", *lines]))).columns
    assert column.texts().tolist() == lines


@pytest.mark.parametrize("between", [" ", ", "])
@pytest.mark.parametrize("header", ["", "colour size kind\n"])
def test_a_table_of_words_is_not_sentences(write, header, between):
    content = header + "red big ant\nblue small bee\nred small ant\nblue big bee\n"
    data = pf.dataset(write(content.replace(" ", between)), label=3)
    assert data.labels.tolist() == ["ant", "bee"] * 2


@pytest.mark.parametrize("delimiter", ",\t")
def test_rows_with_a_blank_label_at_the_foot_are_rows(write, delimiter):
    rows = "text,label\nvery good,a\nvery bad,b\nnot bad,a\nnot seen yet,\nnor this one,\n"
    data = pf.dataset(write(rows.replace(",", delimiter)), text="text")
    assert data.rows_read == 5
    assert data.left_out == ("Left out rows 4, 5: no readable value for label.",)


@pytest.mark.parametrize("cell", ["", "NA", "inf", "4_75", "1.2K", '"1,5"', "1,5", " 7", "0x10"])
def test_the_quick_reader_agrees_on_a_late_surprise(write, monkeypatch, cell):
    monkeypatch.setattr(layout, "SAMPLE_LINES", 30)
    read_both_ways(write(CLEAN + BODY * 9 + f"1,{cell},ant\n" + BODY), monkeypatch, label="kind")


@given(st.lists(st.tuples(st.integers(120, 360), st.sampled_from([*',"\n -', "\r\n", "NA"]))))
def test_the_quick_reader_agrees_on_damage(tmp_path_factory, edits):
    content = CLEAN + BODY * 2
    for place, text in edits[:3]:
        content = content[:place] + text + content[place:]
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(content.encode())
    with pytest.MonkeyPatch.context() as monkeypatch, suppress(pf.PlanefoldError):
        monkeypatch.setattr(layout, "SAMPLE_LINES", 8)
        read_both_ways(path, monkeypatch, label="kind")


def test_the_quick_reader_agrees_on_late_thousands(write, monkeypatch):
    monkeypatch.setattr(layout, "SAMPLE_LINES", 30)
    content = EUROPEAN + EUROPEAN.split("\n", 1)[1] * 9 + "1;1.200;ant\n"
    read_both_ways(write(content), monkeypatch, label="kind")


def test_ambiguity_in_an_unused_column_does_not_matter(write):
    data = pf.dataset(write("a;b;y\n1,234;7;p\n987;9;q\n"), drop="a")
    assert data.X.tolist() == [[7], [9]]


@pytest.mark.parametrize(
    "cell", ["NA", "?", "", "nan", "inf", "1e999", "#DIV/0!", "4..75", "4_75", "12q", '"4,750"']
)
def test_an_unreadable_cell_is_a_gap(write, cell):
    data = pf.dataset(write(CLEAN.replace("4.75", cell)), label="kind")
    np.testing.assert_array_equal(data.X, np.where(X == 4.75, np.nan, X))
    assert data.left_out[0] == "Kept 1 row with gaps, in column size (1)."


@pytest.mark.parametrize("row", ["4,75,2250.5,bee", "4.752250.5,bee"])
def test_slipped_cells_are_not_read_into_other_columns(write, row):
    data = pf.dataset(write(CLEAN.replace("4.75,2250.5,bee", row)), label="kind")
    assert data.classes == ("ant", "bee")
    assert data.left_out == ("Left out row 4: too many or too few cells.",)


def test_an_open_quote_does_not_swallow_rows(write):
    with pytest.raises(pf.PlanefoldError, match=r"Row 2 .* quotation mark"):
        pf.dataset(write(CLEAN.replace("980,bee", '980,"bee')), label="kind")


@pytest.mark.parametrize("name", ["t*.csv", "t[1].csv", "it's.csv", "a=b.csv", "t.csv.gz", "T.XLS"])
def test_a_name_is_only_a_name(write, name):
    write("a,kind\n1,x\n2,y\n", "t1.csv")
    data = pf.dataset(write(CLEAN, name), label="kind")
    assert (data.name, len(data)) == (name, 8)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no rows"),
        (b"\n \n", "no rows"),
        (b"a,b,label\n", "no rows"),
        (b"\x1f\x8b\x08\x00", "compressed, but damaged"),
        (gzip.compress(b"PAR1", mtime=0), "Unpack it"),
        (b"BZh91AY&SY", "compressed, and not by gzip"),
        (b'[{"a": 1, "y": 2}]', "is JSON, but not one object a line"),
        (b'{\n "a": [1, 2]\n}', "is JSON"),
        (b'{"a": {"0": 1}, "y": {"0": 2}}', "is JSON"),
        (b'{"a": 1}\n{"a": ', "Line 2 of table.csv is not a whole JSON object"),
        (b"\x93NUMPY\x01\x00 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0....", "old or password-protected"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"% Iris\n\n@RELATION iris\n@ATTRIBUTE y {a,b}\n@DATA\n1,a\n", "an ARFF file"),
        (b"PAR1 cut short", "damaged"),
    ],
)
def test_files_that_hold_no_table(write, content, cause):
    with pytest.raises(pf.PlanefoldError, match=cause):
        pf.dataset(write(content))


def test_data_from_a_file_can_be_pickled(write):
    data = pickle.loads(pickle.dumps(pf.dataset(write(CLEAN), label="kind", drop="mass")))
    assert data.other_columns[0].texts()[:2].tolist() == ["1200.25", "980"]


def test_a_missing_file_and_a_folder(tmp_path):
    with pytest.raises(pf.PlanefoldError, match=r"gone\.csv does not exist"):
        pf.dataset(tmp_path / "gone.csv")
    with pytest.raises(pf.PlanefoldError, match="is not a file"):
        pf.dataset(tmp_path)


@pytest.mark.parametrize("limit", ["ROWS", "COLUMNS", "CELLS"])
def test_limits(write, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(pf.PlanefoldError, match=f"Too many {limit.lower()}"):
        pf.dataset(write(CLEAN), label="kind")


def test_reading_csv_imports_no_data_frame_library():
    code = "import sys, planefold; planefold.dataset('penguins'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pandas", "polars", "pyarrow", "scipy"} & set(loaded)


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_agree_with_python(value):
    assert number(repr(value)).value(".") == value
    assert number(repr(value).replace(".", ",")).value(",") == value
    if abs(value) < 1e30:
        assert number(f"{value:,.2f}").value(".") == float(f"{value:.2f}")


@given(
    st.integers(0, 10**6),
    st.sampled_from(",;\t"),
    st.sampled_from([1e-300, 1, 1e300]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
    st.booleans(),
)
def test_what_is_written_is_read(tmp_path_factory, seed, delimiter, scale, quoting, headed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(rng.integers(6, 40), rng.integers(1, 6))) * scale
    labels = np.resize(['say "a"', "b, c", "</script>"], len(values)).tolist()
    path = tmp_path_factory.mktemp("table") / "t.csv"
    with path.open("w", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([[*"abcde"[: values.shape[1]], "label"]] * headed)
        writer.writerows([*row, y] for row, y in zip(values.tolist(), labels, strict=True))
    data = pf.dataset(path)
    assert data.X.tolist() == values.tolist()
    assert data.labels.tolist() == labels


@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.sampled_from(b',;"\n\r\t #\0\xff9e'))))
def test_damage_ends_in_data_or_a_message(tmp_path_factory, edits):
    content = bytearray(CLEAN.encode())
    for place, byte in edits:
        content.insert(place, byte)
    path = tmp_path_factory.mktemp("table") / "t.csv"
    path.write_bytes(content)
    try:
        data = pf.dataset(path, label=3)
    except pf.PlanefoldError as error:
        assert str(path.parent) not in str(error)
    else:
        assert not np.isinf(data.X).any()
        assert len(data.X) == len(data.y) <= data.rows_read


@pytest.mark.parametrize(
    ("name", "label", "rows", "features", "categorical", "classes"),
    [
        ("penguins.csv", "species", 344, 7, 2, 3),
        ("penguins_raw.csv", "Species", 344, 10, 4, 3),
        ("processed.cleveland.data", 14, 303, 13, 0, 5),
        ("winequality-red.csv", "quality", 1599, 11, 0, 6),
        ("seeds_dataset.txt", "8", 210, 7, 0, 3),
        ("ENB2012_data.xlsx", "Y1", 768, 9, 0, 0),
        ("german.csv", 21, 1000, 20, 13, 2),
        ("horse-colic.csv", 24, 300, 26, 0, 2),
        ("auto_imports.csv", 26, 201, 25, 10, 0),
        ("mushrooms.csv", "type", 8124, 21, 21, 2),
        ("insurance.csv", "charges", 1338, 6, 3, 0),
        ("mlc_churn.csv", "churn", 5000, 19, 4, 2),
        ("Default.csv", "default", 10000, 3, 1, 2),
    ],
)
def test_public_tables(shared, name, label, rows, features, categorical, classes):
    data = pf.dataset(shared / "tables" / name, label=label)
    assert (data.rows_read, *data.X.shape, len(data.classes)) == (rows, rows, features, classes)
    assert sum(bool(feature.categories) for feature in data.schema) == categorical


@pytest.mark.parametrize("word", ["焦磺桨稗", "Gië Sôdô-Meçfîrâ", "＝1"])
def test_utf8_is_never_taken_for_a_code_page(write, word):
    assert word in pf.dataset(write(CLEAN.replace("bee", word) + BODY * 3), label="kind").classes


def test_a_slipped_cell_does_not_change_the_task(write):
    content = CLEAN.replace("ant", "0").replace("bee", "1").replace("4.75", "4,75")
    assert pf.dataset(write(content), label="kind").classes == (0, 1)


def test_sentences_that_often_end_in_a_number_stay_whole(tmp_path):
    lines = [
        f"We met on May {i}, {1990 + i}" if i % 4 else "We never met at all" for i in range(20)
    ]
    (path := tmp_path / "diary.txt").write_text("\n".join(lines))
    (column,) = read_table(path).columns
    assert column.texts().tolist() == lines


def test_a_short_first_line_that_comes_again_is_a_sentence(write):
    lines = ["Great film", *SENTENCES, "Great film"]
    table = read_table(write("\n".join(lines)))
    assert (table.columns[0].texts().tolist(), table.notes) == (lines, ())


def test_a_guessed_heading_is_said_and_takes_no_other_line_with_it(write):
    lines = [*SENTENCES * layout.SAMPLE_LINES, "Great film"]
    table = read_table(write("\n".join(["Great film", *lines])))
    assert table.columns[0].texts().tolist() == lines
    assert table.notes == ("The first line, 'Great film', was taken as the column's name.",)


@pytest.mark.parametrize(("heading", "text"), [("review", None), ("Satz", "Satz")])
def test_a_sure_heading_may_come_again_among_sentences(write, heading, text):
    path = write("\n".join([heading, *SENTENCES] * 2))
    table = read_table(path, columns=Columns(text=text))
    assert (table.find(heading).texts().tolist(), table.notes) == (SENTENCES * 2, ())
