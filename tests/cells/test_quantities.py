"""A cell is never read as a different quantity."""

import numpy as np
import pytest

import planefold as pf
from planefold.cells.column import column_of
from planefold.network import Feature


@pytest.fixture(params=["file", "frame"])
def read(request, write):
    def read(cells):
        labels = ["a", "b"] * len(cells)
        if request.param == "frame":
            return pf.dataset((np.array(cells)[:, None], labels[: len(cells)]), features=["v"])
        return pf.dataset(write("v\ty\n" + "".join(map("{}\t{}\n".format, cells, labels))))

    return read


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        ("950|1.2K|15K|300|48K", [950, 1200, 15000, 300, 48000], ""),
        ("3|1.1K|2.5M", [3, 1100, 2.5e6], ""),
        ("12k|5k", [12000, 5000], ""),
        ("300K|273 K", [300, 273], "K"),
        ("$950|$1.2K|$3m|40", [950, 1200, 3e6, 40], "$"),
        ("5 kg|1500 g|2 Kgs", [5, 1.5, 2], "kg"),
        ("5 kg|6|7 kg", [5, 6, 7], "kg"),
        ("6 months|1 year|2 years", [0.5, 1, 2], "year"),
        ("1 bed|3 beds|2 beds", [1, 3, 2], "bed"),
        ("7%|0|40%|15", [7, 0, 40, 15], "%"),
        ("12|>100|55|<0.1|≥100|7|31", [12, 100, 55, 0.1, 100, 7, 31], ""),
        ("0|1|2|3+", [0, 1, 2, 3], ""),
    ],
)
def test_what_is_certain_is_converted(read, cells, values, unit):
    data = read(cells.split("|"))
    assert (data.X[:, 0].tolist(), data.schema) == (values, (Feature("v", unit=unit),))


@pytest.mark.parametrize(
    ("cells", "row"),
    [
        ("0.05|7%|40%|0.45|50%", 1),
        ("120K|95|130K", 2),
        ("4500|5 kg|6100", 2),
        ("5 kg|1500|6 kg", 2),
        ("5 kg|7|1500 g|6 kg", 2),
        ("$5|$6|€7", 3),
        ("20 °C|68 °F|21 °C", 2),
        ("512 MB|2 GB|256 MB", 2),
        ("5 kg|" * 10 + "9 stone", 11),
    ],
)
def test_what_is_not_certain_is_named(read, cells, row):
    cell = cells.split("|")[row - 1].replace("$", r"\$")
    with pytest.raises(pf.PlanefoldError, match=f"Row {row} of column 'v' holds {cell},"):
        read(cells.split("|"))


@pytest.mark.parametrize("cells", ["<=50K|>50K", "<18|18-40|>40", "1st|3rd|3rd|2nd", "2A|3C|4B"])
def test_bands_and_codes_are_categories(read, cells):
    assert set(read(cells.split("|") * 3).schema[0].categories) == set(cells.split("|"))


def test_bounds_and_conversions_are_reported(read):
    assert read(["5 kg", ">9 kg", "300 g", "4 kg"]).left_out == (
        "In v, a bound is read as its limit in row 2.",
        "In v, g was converted to kg.",
    )


def test_a_bare_number_beside_a_scale_is_not_put_on_that_scale():
    assert Feature("v", unit="K").encode(["950", "1.2K", "3M"]).tolist() == [0.95, 1.2, 3000]
    with pytest.raises(pf.PlanefoldError, match=r"holds 0\.05"):
        Feature("v", unit="%").encode(["0.05", "7%"])


@pytest.mark.parametrize("cells", ["3|9|1|7|5|1,234", "$3|$9|$1|$7|$5|$1,234"])
def test_a_lone_thousand_among_whole_numbers(cells):
    assert Feature("v").read(column_of("v", cells.split("|"), "."))[-1] == 1234


def test_a_features_own_unit_is_no_typo_however_rare(write):
    path = write("v;y\n80,5 m²;a\n80;b\n90;a\n12q;b\n70;a\n")
    data = pf.dataset(path, schema=[Feature("v", unit="m²")])
    np.testing.assert_array_equal(data.X[:, 0], [80.5, 80, 90, np.nan, 70])
    assert "In v, text is read as a gap in row 4." in data.left_out


def test_a_name_gives_plain_numbers_their_unit():
    assert Feature("mass (g)").encode(["1.5 kg", 20]).tolist() == [1500, 20]
    assert Feature("price").encode(["$5", None]) == pytest.approx([5, np.nan], nan_ok=True)
