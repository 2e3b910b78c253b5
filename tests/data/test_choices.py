"""Which column is the label, which are features, and what is said of the rest."""

import numpy as np
import pytest

import planefold as pf
from planefold.data.sources import NoLabel, columns_of, read_features

SIZES = [1.5, 0.5, 4.25, 3.5, 9.5, 2.5]


@pytest.fixture
def table(write):
    def table(**columns):
        rows = [columns, *zip(*columns.values(), strict=True)]
        return write("".join(",".join(map(str, row)) + "\n" for row in rows))

    return table


@pytest.fixture
def survey(table):
    return table(
        n=range(1, 7),
        patient_id=[907, 12, 455, 31, 78, 600],
        size=SIZES,
        site=[7] * 6,
        rare=[1.5, "", "", "", 2.5, ""],
        town=["Oslo", "Rome", "Oslo", "Lima", "Rome", "Oslo"],
        Kind=["a", "b"] * 3,
    )


@pytest.mark.parametrize(
    ("cells", "classes"),
    [
        ([10, 9, -1], (-1, 9, 10)),
        (["3.0", "4.0", "3"], (3, 4)),
        (["01", "02", "10"], ("01", "02", "10")),
        (["10 mg", "5 mg"], ("5 mg", "10 mg")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["1", "2", "3+"], ("1", "2", "3+")),
        (["size 10", "Size 2"], ("Size 2", "size 10")),
        (["None", "Mild", "NA"], ("Mild", "None")),
        (["+", "-"], ("+", "-")),
        (["AA", "Aa", "aa"], ("AA", "Aa", "aa")),
        (["yes", "Yes", "yes", "no", "NO", "no"], ("no", "yes")),
        ([0.5, 1, 2], ()),
    ],
)
def test_classes_keep_their_spelling_and_type(table, cells, classes):
    data = pf.dataset(table(size=SIZES, label=(cells * 3)[:6]))
    assert repr(data.classes) == repr(classes)


def test_twenty_whole_numbers_are_classes_unless_told(table):
    def read(count, task=None):
        return pf.dataset(table(a=np.arange(count) / 8, y=range(count)), task=task)

    assert (read(20).task, read(21).task) == ("classification", "regression")
    assert read(20, "regression").y.tolist() == list(range(20))
    assert read(21, "classification").classes == tuple(range(21))
    with pytest.raises(pf.PlanefoldError, match=r"Too many classes: 'y' has 101.*regression"):
        read(101, "classification")


def test_a_typo_in_a_numbered_label_is_no_class(table):
    data = pf.dataset(table(size=SIZES, label=[0, 1, "l", 1, 0, 1]))
    assert data.classes == (0, 1)
    assert data.left_out == ("Left out row 3: no readable value for label.",)


def test_default_features_and_the_account_of_the_rest(survey):
    data = pf.dataset(survey, label=" kind ")
    assert (data.name, data.label, data.features) == ("table.csv", "Kind", ("size",))
    assert data.left_out == (
        "Left out columns n, patient_id: row numbers or ids.",
        "Left out column site: constant.",
        "Left out column rare: mostly empty.",
        "Left out column town: text.",
    )


def test_a_lone_counting_column_is_a_feature(table):
    assert pf.dataset(table(day=range(6), y=SIZES)).features == ("day",)


@pytest.mark.parametrize("features", ["TOWN, 3", ["town", "size"], (6, 3)])
def test_named_text_is_one_hot(survey, features):
    data = pf.dataset(survey, label=7, features=features)
    assert data.features == ("town=Lima", "town=Oslo", "town=Rome", "size")
    assert data.X[:, :3].tolist() == np.eye(3)[[1, 2, 1, 0, 2, 1]].tolist()
    assert pf.dataset(survey, label=7, features=data.features).X.tolist() == data.X.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "knid"}, "no column 'knid'. Did you mean 'Kind'"),
        ({"label": 0}, "position from 1 to 7"),
        ({"label": "Kind", "drop": "size,n"}, "no numeric features"),
        ({"label": "Kind", "drop": "Kind"}, "is the label"),
        ({"label": "Kind", "features": "size,Kind"}, "is the label"),
        ({"label": "Kind", "features": "size,3"}, "named twice"),
        ({"label": "Kind", "task": "regression"}, "holds text"),
        ({"label": "Kind", "task": "guess"}, "Unknown task"),
        ({"label": "Kind", "sheet": 1}, "not a workbook"),
        ({"label": "Kind", "noise": 0.1}, "noise cannot be set"),
    ],
)
def test_mistakes_are_named(survey, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.dataset(survey, **options)


def test_with_no_label_the_likely_ones_are_listed(survey):
    with pytest.raises(NoLabel, match="Likely: town, Kind"):
        pf.dataset(survey)


def test_y_beside_x_is_a_coordinate(table):
    assert pf.dataset(table(x=SIZES, y=SIZES[::-1], Class=[0, 1] * 3)).label == "Class"
    with pytest.raises(NoLabel, match="colour"):
        pf.dataset(table(x=SIZES, y=SIZES[::-1], colour=["r", "g"] * 3))


def test_duplicate_names_are_told_apart(write):
    assert pf.dataset(write("a,a,y\n1,5,p\n3,2,q\n")).features == ("a", "a (2)")


def test_columns_of(survey):
    found = {column.name: column[1:] for column in columns_of(survey)}
    assert found["size"] == (True, 6, False, False)
    assert found["town"] == (False, 3, True, False)


def test_read_features_keeps_every_row(write):
    path = write("Town, B ,a\nOslo,1,2\nrome,?,4\nLima,5,6\n")
    X, names, name = read_features(path, ["a", "b", "town=Oslo", "town=Rome"])
    nan = np.nan
    np.testing.assert_array_equal(X, [[2, 1, 1, 0], [4, nan, 0, 1], [6, 5, nan, nan]])
    assert (names[:2], name) == (("a", "b"), "table.csv")
    assert read_features(path, None, drop="b")[1] == ("a",)
    with pytest.raises(pf.PlanefoldError, match=r"lacks c. The network takes: a, c. .* Town, B, a"):
        read_features(path, ["a", "c"])


def test_read_features_without_a_header(write):
    path = write("1.5,2\n3.5,4\n")
    assert read_features(path, ["column 2"])[0].tolist() == [[2], [4]]
    assert read_features(path, ["x1", "x2"])[0].tolist() == [[1.5, 2], [3.5, 4]]
    with pytest.raises(pf.PlanefoldError, match="no header"):
        read_features(path, ["height", "weight"])


@pytest.mark.parametrize("content", ["body mass\n1.5\n20\n3\n", "body mass\n1,5\n20\n3\n"])
def test_a_table_of_one_column(write, content):
    assert read_features(write(content), ["body mass"])[0].tolist() == [[1.5], [20], [3]]


def test_numbered_dates_are_not_features(table):
    data = pf.dataset(table(start_date=[45352, 45360] * 3, size=SIZES, y=[0, 1] * 3))
    assert data.left_out == ("Left out column start_date: dates.",)
