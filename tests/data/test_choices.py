"""Which column is the label, which are features, and what is said of the rest."""

import numpy as np
import pandas as pd
import pytest

import planefold as pf
from planefold.data.labels import NoLabel, guessed_label
from planefold.data.sources import read_table, unlabelled
from planefold.network import Feature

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
        (["ja", "Ja", "ja", "nein"], ("ja", "nein")),
        (["Co", "CO", "Fe"], ("CO", "Co", "Fe")),
        (["AABB", "AaBb", "aabb"], ("AABB", "AaBb", "aabb")),
        (["AAA", "Aaa", "BBB", "Baa"], ("AAA", "Aaa", "Baa", "BBB")),
        (["EU", "NA", "APAC"], ("APAC", "EU", "NA")),
        (["MALE", "NA", "FEMALE"], ("FEMALE", "MALE")),
        (["YES", "NA", "NO"], ("NO", "YES")),
        (["<=50K", ">50K"], ("<=50K", ">50K")),
        ([0.5, 1, 2], ()),
    ],
)
def test_classes_keep_their_spelling_and_type(table, cells, classes):
    data = pf.dataset(table(size=SIZES, label=(cells * 3)[:6]))
    assert repr(data.classes) == repr(classes)


def test_a_models_classes_win(table):
    cells = ["Cat", "cat", "null", "dog", "DOG", "dog"]
    path = table(size=SIZES, label=cells)
    assert pf.dataset(path).classes == ("Cat", "dog")
    data = pf.dataset(path, known_classes=["cat", "Cat", "null"])
    assert data.labels.tolist() == ["Cat", "cat", "null", "dog", "dog", "dog"]


def test_numbered_labels_beside_a_models_classes(table):
    data = pf.dataset(table(size=SIZES, label=[0, "1.0", 2, 1, 0, 1]), known_classes=[0, 1])
    assert repr(data.classes) == "(0, 1, 2)"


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
    assert (data.name, data.label, data.features) == ("table.csv", "Kind", ("size", "rare", "town"))
    assert data.left_out == (
        "Kept 4 rows with gaps, in column rare (4).",
        "Left out columns n, patient_id: row numbers or ids.",
        "Left out column site: constant.",
    )


def test_a_lone_counting_column_is_a_feature(table):
    assert pf.dataset(table(day=range(6), y=SIZES)).features == ("day",)


@pytest.mark.parametrize("features", ["TOWN, 3", ["town", "size"], (6, 3)])
def test_named_text_is_categorical(survey, features):
    data = pf.dataset(survey, label=7, features=features)
    assert data.schema == (Feature("town", ("Lima", "Oslo", "Rome")), Feature("size"))
    assert data.X.T.tolist() == [[1, 2, 1, 0, 2, 1], SIZES]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "knid"}, "no column 'knid'. Did you mean 'Kind'"),
        ({"label": 0}, "position from 1 to 7"),
        ({"label": "Kind", "drop": "size,n,rare,town"}, "no features"),
        ({"label": "Kind", "drop": "Kind"}, "is the label"),
        ({"label": "Kind", "features": "size,Kind"}, "is the label"),
        ({"label": "Kind", "features": "size,3"}, "named twice"),
        ({"label": "Kind", "task": "regression"}, "holds text"),
        ({"label": "Kind", "task": "guess"}, "Unknown task"),
        ({"label": "Kind", "sheet": 1}, "not a workbook"),
        ({"label": "Kind", "decimal": ";"}, "point or comma"),
        ({"label": "Kind", "encoding": "klingon"}, "Unknown encoding"),
        ({"label": "Kind", "held_out": "town"}, "must hold train and test"),
        ({"label": "Kind", "held_out": [1, 2]}, "each of the 6 rows"),
        ({"label": "Kind", "text": "Kind"}, "cannot be the label"),
        ({"label": "Kind", "text": "town", "features": "size"}, "Leave out features"),
        ({"label": "Kind", "noise": 0.1}, "noise cannot be set"),
    ],
)
def test_mistakes_are_named(survey, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        pf.dataset(survey, **options)


def test_with_no_label_the_likely_ones_are_listed(survey, table):
    with pytest.raises(NoLabel, match="Likely: Kind, town"):
        pf.dataset(survey)
    with pytest.raises(NoLabel, match="Likely: cost, smoker"):
        pf.dataset(table(size=SIZES, smoker=["yes", "no"] * 3, cost=SIZES[::-1]))


def test_y_beside_x_is_a_coordinate(table):
    assert pf.dataset(table(x=SIZES, y=SIZES[::-1], Class=[0, 1] * 3)).label == "Class"
    with pytest.raises(NoLabel, match="colour"):
        pf.dataset(table(x=SIZES, y=SIZES[::-1], colour=["r", "g"] * 3))


def test_duplicate_names_are_told_apart(write):
    assert pf.dataset(write("a,a,y\n1,5,p\n3,2,q\n")).features == ("a", "a (2)")


def test_a_table_that_is_read_once_serves_every_call(survey):
    table, data = read_table(survey), pf.dataset(survey, label="Kind")
    survey.unlink()
    np.testing.assert_equal(
        vars(pf.dataset(table, label="Kind")) | {"other_columns": ()},
        vars(data) | {"other_columns": ()},
    )
    assert unlabelled(table, drop="Kind,site").features == data.features


def test_a_guess_at_the_label(survey, table):
    assert guessed_label(read_table(survey)) == "Kind"
    assert guessed_label(read_table(table(target=SIZES, kind=["a", "b"] * 3))) == "target"
    assert guessed_label(read_table(table(size=SIZES, mass=SIZES))) == "mass"


def test_a_table_is_read_in_a_models_terms(write):
    path = write("Town, B ,a\nOslo,1,2\nrome,?,4.0\nLima,5,6\n,7,\n")
    schema = [Feature("a", (4, 2)), Feature("b"), Feature("town", ("Rome", "Oslo"))]
    data, nan = unlabelled(path, schema=schema), np.nan
    np.testing.assert_array_equal(data.X, [[1, 1, 1], [0, nan, 0], [-1, 5, -1], [nan, 7, nan]])
    assert (data.schema, data.label) == (tuple(schema), "")
    assert "In Town, the network has not seen Lima: row 3." in data.left_out
    assert unlabelled(path, drop="b,town").features == ("a",)
    with pytest.raises(pf.PlanefoldError, match=r"lacks c. The network takes: a, c. .* Town, B, a"):
        unlabelled(path, schema=[Feature("a"), Feature("c")])


def test_only_a_trained_model_gets_the_rows_with_no_feature(write):
    path = write("a,y\n1.5,p\n,q\n2.5,q\n")
    assert pf.dataset(path).row_numbers.tolist() == [1, 3]
    assert pf.dataset(path, schema=[Feature("a")]).row_numbers.tolist() == [1, 2, 3]


def test_dummy_columns_come_from_their_text_column(write):
    path = write("soil,soil_type,n\nclay,wet,1\nsand,dry,2\n,wet,3\n")
    names = ["soil_clay", "soil_loam", "soil_type_wet", "soil=sand"]
    X = unlabelled(path, schema=list(map(Feature, names))).X
    np.testing.assert_array_equal(X, [[1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 1, np.nan]])
    with pytest.raises(pf.PlanefoldError, match="lacks soil_depth"):
        unlabelled(path, schema=[Feature("soil_depth")])


def test_dummies_of_columns_whose_names_begin_alike_are_those_of_pandas(write, capsys):
    path = write("a,a_b,a_b_c\nb_x,y,z\nb_c_w,c_v,u\nq,y,z\n")
    expected = pd.get_dummies(pd.read_csv(path)).assign(a_b_unseen=False)
    X = unlabelled(path, schema=list(map(Feature, expected))).X
    np.testing.assert_array_equal(X, expected)
    assert capsys.readouterr().err.startswith("a_b_unseen: taken for a category")


@pytest.mark.parametrize("content", ["body mass\n1.5\n20\n3\n", "body mass\n1,5\n20\n3\n"])
def test_a_table_of_one_column(write, content):
    assert unlabelled(write(content)).X.tolist() == [[1.5], [20], [3]]


def test_one_column_of_decimal_commas(write):
    assert unlabelled(write("dose\n1,25\n2,5\n")).X.tolist() == [[1.25], [2.5]]
    assert unlabelled(write("1,25\n2,5\n"), decimal="comma").X.tolist() == [[1.25], [2.5]]
    assert unlabelled(write("1,25\n2,5\n")).X.tolist() == [[1, 25], [2, 5]]


def test_codes_names_and_a_split(table):
    path = table(
        who=["Ann", "Bo", "Cy", "Di", "Ed", "Flo"],
        ward=[12, 3, 12, "", 7, 3],
        size=SIZES,
        part=["train", "Test", "train", "valid", "test", "train"],
        y=[0, 1, "", 1, 0, 1],
    )
    data = pf.dataset(path, categorical="ward", name="who", held_out="part")
    assert data.schema == (Feature("ward", (3, 7, 12)), Feature("size"))
    np.testing.assert_array_equal(data.X[:, 0], [2, 0, np.nan, 1, 0])
    assert data.row_names.tolist() == ["Ann", "Bo", "Di", "Ed", "Flo"]
    assert data.held_out.tolist() == [False, True, False, True, False]
    masked = pf.dataset(path, held_out=np.arange(6) > 3)
    assert masked.held_out.tolist() == [False, False, False, True, True]
    narrow = pf.dataset(data, features="ward")
    assert (narrow.schema, narrow.row_names.tolist()) == (
        data.schema[:1],
        ["Ann", "Bo", "Ed", "Flo"],
    )


def test_a_column_of_sentences(write):
    data = pf.dataset(write('review,stars\n"Good, on the whole",5\n,3\nNA,1\n'), text="review")
    assert (data.X.shape, data.labels.tolist()) == ((2, 0), [5, 1])
    assert data.examples.tolist() == ["Good, on the whole", "NA"]


COUNT = np.arange(30)
SCATTERED = np.random.default_rng(0).permutation(3000)[:30]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("customer_number", 1000 + 7 * COUNT, "row numbers or ids"),
        ("Kunde", 1000 + 7 * COUNT, "row numbers or ids"),
        ("Kunde", 50_000 + np.sort(SCATTERED), "row numbers or ids"),
        ("invoiceNo", SCATTERED, "row numbers or ids"),
        ("userID", [f"u{i % 9}" for i in COUNT], "row numbers or ids"),
        ("who", [f"P-{i}" for i in SCATTERED], "names or ids"),
        ("file", [f"{i:03}.png" for i in COUNT], "names or ids"),
        ("remark", [f"it came {i} days too late" for i in COUNT], "free text"),
        ("seen", [f"2024-03-0{1 + i % 3}" for i in COUNT], "dates"),
        ("seen", [f"{1 + i % 3} March 2024" for i in COUNT], "dates"),
        ("contact", [f"p{i % 3}@example.org" for i in COUNT], "row numbers or ids"),
        ("contact", [f"(555) 010-000{i % 3}" for i in COUNT], "row numbers or ids"),
        ("contact", [f"555-010{i % 3}" for i in COUNT], "row numbers or ids"),
        ("home", [f"{1 + i % 3} Mill Lane" for i in COUNT], "row numbers or ids"),
        ("page", [f"https://example.org/{i % 3}" for i in COUNT], "row numbers or ids"),
        ("mobile_no", 5_550_100 + COUNT % 3, "row numbers or ids"),
        ("patient", COUNT % 21, "row numbers or ids"),
        ("Customer", [f"C{i % 21}" for i in COUNT], "row numbers or ids"),
        ("subject", ["maths", "art"] * 15, ""),
        ("address", ["urban", "rural"] * 15, ""),
        ("address", COUNT % 25, ""),
        ("pay", ["500-1000", "1000-2000", "10000-20000"] * 10, ""),
        ("site", ["Oslo"] * 30, "constant"),
        ("year", 1990 + COUNT, ""),
        ("Jahr", 1990 + COUNT, ""),
        ("dose", 5 * COUNT, ""),
        ("pressure", 101_000 + SCATTERED, ""),
        ("population", np.sort(SCATTERED) * 100, ""),
        ("ring_number", COUNT % 3, ""),
        ("member", ["x", "", ""] * 10, ""),
    ],
)
def test_what_is_not_a_feature(table, name, cells, reason):
    data = pf.dataset(table(**{name: cells}, size=SIZES * 5, label=COUNT // 15))
    assert (name in data.features) == (not reason)
    assert not reason or data.left_out == (f"Left out column {name}: {reason}.",)


@pytest.mark.parametrize(("name", "classes"), [("class", 26), ("label", 26), ("rings", 0)])
def test_a_name_can_say_that_numbers_are_classes(table, name, classes):
    path = table(size=np.arange(52) / 8, **{name: np.arange(52) % 26})
    assert len(pf.dataset(path, label=name).classes) == classes


@pytest.mark.parametrize("ids", [range(1, 7), [f"r{i}" for i in range(6)]])
def test_an_id_is_never_the_default_label(write, table, ids):
    sentences = [f"it came {i} days too late" for i in range(6)]
    with pytest.raises(NoLabel):
        pf.dataset(table(id=ids, review=sentences), text="review")
    rows = zip(SIZES, "ababab", ids, strict=True)
    with pytest.raises(NoLabel, match="Likely: column 2"):
        pf.dataset(write("".join(f"{size},{kind},{n}\n" for size, kind, n in rows)))


@pytest.mark.parametrize(
    ("name", "cells", "label", "values", "is_left_out"),
    [
        ("label_text", np.array(list("bca"))[COUNT % 3], "label", COUNT % 3, True),
        ("Churn Value", COUNT % 2, "Churn Label", np.array(["no", "yes"])[COUNT % 2], True),
        ("log_price", np.log(SCATTERED + 1.5), "price", SCATTERED + 1.5, True),
        ("last_price", SCATTERED[::-1] + 1.5, "price", SCATTERED + 1.5, False),
        ("churn_risk", COUNT % 4, "churn", COUNT % 2, False),
        ("dose", SCATTERED + 0.5, "response", 2.5 * SCATTERED, False),
    ],
)
def test_the_label_under_another_name_is_no_feature(table, name, cells, label, values, is_left_out):
    data = pf.dataset(table(**{name: cells, label: values}, size=SIZES * 5), label=label)
    assert (name not in data.features) == is_left_out
    assert (f"Left out column {name}: the label in another form." in data.left_out) == is_left_out


def test_only_the_commonest_categories_are_listed(table, monkeypatch):
    monkeypatch.setattr("planefold.data.features.MOST_CATEGORIES", 2)
    data = pf.dataset(table(town=list("cacbcaab"), y=[0, 1] * 4))
    assert data.schema[0].categories == ("a", "c")
    assert data.X[:, 0].tolist() == [1, 0, 1, -1, 1, 0, 0, -1]


def test_a_typo_leaves_postcodes_as_categories(table):
    codes = [*(10_000 + np.arange(89) % 30), "1O001"]
    assert pf.dataset(table(zip=codes, y=np.arange(90) // 45)).schema[0].categories


def test_numbered_dates_are_not_features(table):
    data = pf.dataset(table(start_date=[45352, 45360] * 3, size=SIZES, y=[0, 1] * 3))
    assert data.left_out == ("Left out column start_date: dates.",)
