"""A table: as HTML in a page, worked as a reader works it, and as text in a still."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest
from chromium import PHONE, setting, settle

import planefold as pf
from planefold.scene import Scene, Switch, Table, TableColumn, control, number
from planefold.scene.formula import Evaluator
from planefold.scene.theme import SHAPES, class_colour, class_shape, palette

ROWS = 300
ROW, EVEN = control("row", 0), control("even", 0)
NUMBERS = np.arange(ROWS) + 1001
RANDOM = np.random.default_rng(0)
CHANCES, AMOUNTS = RANDOM.uniform(size=ROWS), RANDOM.normal(size=ROWS) * 10.0 ** (NUMBERS % 9 - 2)
AMOUNTS[::7] = np.nan
ODD_TEXTS = ['=HYPERLINK("x")', "<b>bold</b>, “Жук”", "-5", "two\nlines; more", "@home"]
TEXTS = ODD_TEXTS + [f"A whole sentence about {n}, {'and on ' * (n % 9)}" for n in range(5, ROWS)]
KINDS = ["pear", "apple", "card_arrival"]


def table(**changes):
    columns = [
        TableColumn("row", NUMBERS),
        TableColumn("kind", NUMBERS % 3, labels=KINDS, are_classes=True),
        TableColumn("chance", CHANCES, percent=True),
        TableColumn("text", TEXTS),
        TableColumn("amount", AMOUNTS),
    ]
    options = {"control": ROW, "keys": NUMBERS, "download": "rows", "missing": "It holds a few."}
    listed = np.where(EVEN, NUMBERS % 2 == 0, True)
    return Table("Rows", columns, listed=listed, wide=True, **options | changes)


def figure(**changes):
    scene = Scene("Title", "", [], tables=[table(**changes)], widgets=[Switch(EVEN, "Even")])
    return pf.Figure(scene)


def column(page, place):
    return page.locator(f"tbody td:nth-child({place + 1})").all_text_contents()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "rows.csv"
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_page_writes_cells_as_python_does_and_scrolls_to_the_last(visit):
    page = visit(figure())
    while page.locator("tbody tr").count() < ROWS:
        page.locator("tbody tr").last.scroll_into_view_if_needed()
        settle(page)
    for place, texts in enumerate(table().cells(Evaluator()).values()):
        assert column(page, place) == texts
    assert page.locator("table b").count() == 0


def test_searching_sorting_and_downloading(visit):
    page = visit(figure())
    page.get_by_role("searchbox").fill("CARD arrival whole")
    wanted = [n for n in range(5, ROWS) if NUMBERS[n] % 3 == 2]
    page.get_by_role("button", name="chance").click()
    assert page.locator("th[aria-sort=descending]").inner_text() == "chance"
    page.get_by_label("First").fill("70")
    page.get_by_text("Listing 70 of 300.").wait_for()
    rows, likeliest = downloaded(page), sorted(wanted, key=lambda n: -CHANCES[n])[:70]
    assert [int(row["row"]) for row in rows] == NUMBERS[likeliest].tolist()
    assert [float(row["chance"]) for row in rows] == CHANCES[likeliest].tolist()
    np.testing.assert_array_equal([float(r["amount"] or "nan") for r in rows], AMOUNTS[likeliest])
    page.get_by_role("button", name="Reset").click()
    settle(page)
    for _ in range(2):
        page.get_by_role("button", name="amount").click()
    amounts = [float(row["amount"] or "nan") for row in downloaded(page)]
    np.testing.assert_array_equal(amounts, -np.sort(-AMOUNTS))
    page.get_by_role("button", name="kind").click()
    assert set(column(page, 1)) == {"apple"}


def test_a_search_knows_whole_categories_named_columns_and_leading_zeros(visit):
    columns = [
        TableColumn("row", np.arange(1, 5)),
        TableColumn("file", ["0002.jpg", "0003.jpg", "0004.jpg", "sex yes.jpg"]),
        TableColumn("sex", np.array([0, 1, 0, 1]), labels=["female", "male"]),
        TableColumn("smoker", np.array([0, 0, 1, 1]), labels=["no", "yes"]),
        TableColumn("smoker_once", np.array([1, 1, 1, 0]), labels=["no", "yes"]),
    ]
    rows = Table("Rows", columns, keys=np.arange(1, 5), download="rows", missing="All are here.")
    page = visit(pf.Figure(Scene("Title", "", [], tables=[rows])))
    for typed, wanted in {
        "male": "24",
        "fem": "13",
        "0002": "1",
        "smoker yes": "34",
        "Smoker_once yes sex male": "2",
        "sex yes": "4",
    }.items():
        page.get_by_role("searchbox").fill(typed)
        assert column(page, 0) == list(wanted), typed


def test_a_download_keeps_text_as_text(visit):
    texts = [row["text"] for row in downloaded(visit(figure()))]
    assert texts[:5] == ["'" + ODD_TEXTS[0], *ODD_TEXTS[1:4], "'@home"]


def test_a_row_is_found_by_its_number_and_one_that_is_not_held_is_said(visit):
    page = visit(figure())
    page.get_by_label("Even").check()
    page.get_by_text("Listing 150 of 300.").wait_for()
    for typed in ("1201", "row 1,201"):
        page.get_by_role("searchbox").fill(typed)
        assert column(page, 0)[0] == "1201"
    page.keyboard.press("Enter")
    assert setting(page.locator("figure"), "row") == [1201]
    page.get_by_role("searchbox").fill("12")
    page.get_by_text("Row 12 is not here. It holds a few.").wait_for()
    page.get_by_role("searchbox").fill(f"{AMOUNTS[3]:.2f} {CHANCES[3]:.0%}")
    assert column(page, 0) == ["1004"]
    page.get_by_role("searchbox").fill("quince")
    page.get_by_text("No row here matches. It holds a few.").wait_for()
    page.get_by_role("searchbox").fill("@home")
    page.get_by_text("Outside the selection, 1 more match.").wait_for()


def test_a_row_is_chosen_by_keyboard_or_finger(visit):
    page = visit(figure(rank=-NUMBERS), **PHONE | {"viewport": {"width": 320, "height": 600}})
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    page.locator("tbody tr").nth(2).locator("td").first.tap()
    assert setting(page.locator("figure"), "row") == [1298]
    for key in [*["PageDown"] * 5, "ArrowUp", "Enter"]:
        page.keyboard.press(key)
    settle(page)
    assert page.locator("tr[aria-current] td").first.inner_text() == "1249"


def test_each_row_has_its_own_picture_and_a_page_stores_the_pictures_once(visit):
    images = RANDOM.integers(256, size=(ROWS, 12, 12, 3), dtype=np.uint8)
    shown = figure(pictures=(images, np.arange(ROWS)[::-1]))
    assert len(pf.Page("", shown, shown).html()) - len(shown.html()) < images.size / 10
    page = visit(pf.Page("Twice", shown, shown))
    page.wait_for_timeout(100)
    canvas = page.locator("table").last.locator("canvas").nth(3)
    pixels = canvas.evaluate("c => [...c.getContext('2d').getImageData(0, 0, 12, 12).data]")
    np.testing.assert_array_equal(np.reshape(pixels, (12, 12, 4))[..., :3], images[-4])


@pytest.mark.parametrize("even", [0, 1])
def test_a_still_has_the_first_rows_as_text(even, tmp_path):
    figure().at(even=even).save(tmp_path / "still.svg")
    texts = [
        text.strip() for text in ElementTree.parse(tmp_path / "still.svg").getroot().itertext()
    ]
    numbers = [int(text) for text in texts if text.isdecimal() and 1000 < int(text) <= 1030]
    assert numbers == NUMBERS[even :: 1 + even][: len(numbers)].tolist()
    assert f"and {ROWS // (1 + even) - len(numbers)} more" in texts


def test_a_class_has_the_marker_that_maps_give_it(visit):
    page = visit(figure())
    script = "all => all.slice(0, 3).map(({style}) => [style.backgroundColor, style.clipPath])"
    shown = page.locator(".pf-marker").evaluate_all(script)
    for kind, (colour, outline) in zip(NUMBERS[:3] % 3, shown, strict=True):
        rgb = (palette("light")[int(class_colour(kind)), :3] * 255).round().astype(int)
        assert colour == f"rgb{tuple(rgb.tolist())}"
        assert outline.count(",") + 1 == len(SHAPES[int(class_shape(kind))])


def test_a_search_tells_linked_figures_what_it_found_and_not_the_address(visit):
    found = control("found", np.ones(ROWS))
    count = pf.Figure(Scene("Count", "", [], status=number(found.sum(), 0)))
    page = visit(pf.Page("Search", figure(found=found), count, link=["found"]))
    page.get_by_role("searchbox").fill("apple")
    page.get_by_role("status").get_by_text("100", exact=True).wait_for()
    assert "found" not in page.url.partition("#")[2]
    page.get_by_role("button", name="Reset").click()
    page.get_by_role("status").get_by_text("300", exact=True).wait_for()
