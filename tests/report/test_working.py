"""A page as a reader works in it: one row, one selection and one threshold for every section."""

import csv
import re
import tarfile
from dataclasses import replace
from io import BytesIO

import numpy as np
import pytest
import recordings
from chromium import on_screen, setting, settle
from PIL import Image
from runs import run, table
from scipy.special import expit

import planefold as pf

# What a test reads of a mark: the values of one of its columns, as the page now has them.
COLUMN = """({player}, [panel, name, column]) => {
    const mark = player.scene.panels[panel].viewports[1].marks.find((m) => m.name === name);
    return [...player.values.get(mark.columns[column]).data];
}"""
# Every matrix that the page's figures store.
MATRICES = """() => [...document.querySelectorAll("figure")]
    .flatMap(({player}) => player.scene.nodes)
    .filter(([op, , value]) => op === "constant" && value.shape.length === 2 && !value.text)
    .map(([, , {shape, data}]) => [shape, [...data]])"""


def titled(page, words):
    return page.locator("figure", has=page.locator(".pf-title", has_text=words))


def status(page, words):
    """Once the figures that are out of sight have caught up."""
    page.evaluate("new Promise(done => setTimeout(done, 150))")
    return titled(page, words).locator(".pf-status").text_content()


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").first.click()
    with open(download.value.path(), encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def chances(trained):
    return expit(trained.network.trace(trained.data.X)[-1][0][:, -1])


def choose(page, number):
    page.get_by_role("searchbox").first.fill(str(number))
    page.locator(".pf-table:has([type=search]) tbody tr").first.click()
    page.get_by_role("searchbox").first.fill("")


def test_a_reader_finds_a_customer_reads_why_and_downloads_the_likeliest_leavers(shared, visit):
    data = pf.dataset(shared / "tables" / "mlc_churn.csv", label="churn")
    trained = pf.train(data, hidden=[8], restarts=1)
    page, chance = visit(pf.explain(trained, max_rows="all")), chances(trained)
    choose(page, 1500)
    why = status(page, "Why X")
    answer = "yes" if chance[1499] > 0.5 else "no"
    assert f"the network says churn = {answer}" in why and "X is row 1500" in why
    np.testing.assert_allclose(setting(titled(page, "Why X"), "x"), data.X[1499])
    assert page.url.endswith("#row=1500")
    page.get_by_role("button", name="chance of churn = yes").click()
    page.get_by_label("First").first.fill("100")
    rows = downloaded(page)
    assert [int(row["row"]) - 1 for row in rows] == np.argsort(-chance)[:100].tolist()
    with (shared / "tables" / "mlc_churn.csv").open(newline="") as file:
        source = list(csv.DictReader(file))[int(rows[0]["row"]) - 1]
    del source["rownames"]
    assert all(
        cell == rows[0][name] or float(cell) == float(rows[0][name])
        for name, cell in source.items()
    )


def cifar(request, folder):
    shared = request.getfixturevalue("shared")
    with tarfile.open(shared / "deep" / "cifar_1000.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    scaling = (0.4914, 0.4822, 0.4465), (0.2471, 0.2435, 0.2616)
    images = next(folder.rglob("airplane")).parent
    return pf.from_model(shared / "models" / "resnet_4b.onnx", images, preprocess=scaling)


@pytest.mark.parametrize("name", ["digits", "cifar"])
def test_a_reader_clicks_a_confused_image_and_follows_it_through_the_layers(
    name, visit, request, tmp_path
):
    recorded = recordings.digits() if name == "digits" else cifar(request, tmp_path)
    page = visit(pf.explain(recorded, sections="map,mistakes"))
    line = titled(page, "goes wrong").locator("tbody tr").first
    line.locator("canvas").click()
    row = int(line.locator("td").nth(1).inner_text()) - 1
    assert recorded.decisions[row] != recorded.data.y[row]
    layers = titled(page, "layer by layer")
    for depth in (1, len(recorded.spaces) - 1):
        space = recorded.spaces[depth]
        layers.get_by_role("slider", name="Layer").fill(str(depth))
        layers.get_by_text(f"A row and its nearest at {space.name}").wait_for()
        status(page, "layer by layer")
        own, nearest, *_ = map(int, layers.locator("tbody td:nth-child(2)").all_inner_texts())
        assert own == row + 1 and nearest - 1 == space.cloud.neighbours[row, 0]


def test_a_recorded_model_follows_the_threshold_too(visit):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    layer = rng.normal(size=(200, 3)) + y[:, None]
    chance = expit(layer.sum(axis=1) - 1.5)
    recorded = pf.from_activations({"a": layer}, y, predictions=np.c_[1 - chance, chance])
    page, row = visit(pf.explain(recorded)), int(np.abs(chance - 0.35).argmin())
    choose(page, row + 1)
    page.get_by_role("slider", name="Threshold").fill("0.2")
    right = ((chance > 0.2) == y).sum()
    assert f"wrong on {200 - right} of" in status(page, "goes wrong")
    assert f"gets {right} of the 200 rows right" in page.locator(".live").inner_text()
    assert titled(page, "A map of").locator("tr[aria-current] td").last.inner_text() == "1"
    page.goto(page.url.partition("#")[0] + "#the-data-and-the-method")
    page.wait_for_url(f"**#row={row + 1}&threshold=0.2")


def test_every_section_follows_the_threshold_and_so_does_a_link(visit):
    trained = run("mixed")
    page, chance, y = visit(pf.explain(trained)), chances(trained), trained.data.y
    row = int(np.abs(chance - 0.35).argmin())
    assert 0.2 < chance[row] < 0.5
    choose(page, row + 1)
    assert "says churn = 0" in status(page, "Why X")
    page.get_by_role("slider", name="Threshold").fill("0.2")
    said, test = chance > 0.2, trained.held_out
    for _ in ("as set", "from the address"):
        for figure in ("predicts each class", "Why X", "Follow one point"):
            verdict = f"says churn = 1 ({100 * chance[row]:.1f}%, where 20% is enough)"
            assert verdict in status(page, figure)
        assert "the answer becomes churn = 0" in status(page, "Why X")
        right = (said == y)[test].sum()
        opening = page.locator(".live").inner_text()
        assert f"at 0.2, the network gets {right} of the 60 test rows right" in opening
        assert "never saw" not in opening
        assert f"wrong on {60 - right} of the 60 test rows" in status(page, "goes wrong")
        assert "before the threshold moved to 0.2" in status(page, "as it learns")
        listed = {int(each["row"]) - 1: each["prediction"] == "1" for each in downloaded(page)}
        assert listed == dict(enumerate(said))
        rings = titled(page, "predicts each class").evaluate(COLUMN, [0, "wrong", "xy"])
        assert np.isfinite(rings).sum() / 2 == (said != y).sum()
        page.reload()
        page.wait_for_selector("html[data-ready]", state="attached")
    titled(page, "goes wrong").get_by_role("button", name="Reset").click()
    page.get_by_text("never saw in training").wait_for()


def test_the_areas_of_a_map_follow_the_threshold():
    trained = run("relu")
    figure = next(p for p in pf.explain(trained).parts if isinstance(p, pf.Figure))
    (panel,), moved = figure.scene.panels, figure.at(threshold=0.9)
    image = panel.mark("moved areas")
    assert not figure.value(image.alpha).any() and not moved.value(panel.mark("areas").alpha).any()
    colours, (x0, x1, y0, y1) = moved.value(image.colour), image.extent
    centres = (np.arange(len(colours)) + 0.5) / len(colours)
    grid = np.stack(np.meshgrid(x0 + centres * (x1 - x0), y0 + centres * (y1 - y0)), axis=-1)
    wins = trained.network.with_threshold(0.9).decide(grid.reshape(-1, 2))
    is_area = colours.ravel() >= (first := colours.max() - 1)
    assert is_area.mean() > 0.95
    np.testing.assert_array_equal(colours.ravel()[is_area] - first, wins[is_area])


def test_a_cell_selects_its_rows_in_every_figure_and_in_the_table(visit):
    trained = run("mixed")
    explained, page = pf.explain(trained), visit(pf.explain(trained))
    mistakes = next(p for p in explained.parts if "goes wrong" in repr(p) and "Figure" in repr(p))
    cells = mistakes.value(mistakes.scene.panels[0].mark("counts").xy)
    page.mouse.click(*on_screen(titled(page, "goes wrong"), cells[3]))
    settle(page)
    wanted = np.flatnonzero(trained.held_out & (trained.data.y == 1) & (trained.decisions == 1))
    assert sorted(int(row["row"]) - 1 for row in downloaded(page)) == wanted.tolist()
    assert page.url.endswith("#label=1&answer=1")
    panels = {"predicts each class": 0, "columns matter": 1, "Why X": 1, "Follow one point": 0}
    for words, panel in (panels | {"bends space": 0, "as it learns": 0}).items():
        alpha = np.array(titled(page, words).evaluate(COLUMN, [panel, "rows", "alpha"]))
        assert (alpha > 0.5).sum() == len(wanted), words
    titled(page, "Why X").get_by_role("button", name="Clear the selection").click()
    page.get_by_text("Listing all 300.").wait_for()


def test_a_search_fades_the_rows_that_it_does_not_find_and_stays_out_of_the_address(visit):
    trained = run("mixed")
    page, xy = visit(pf.explain(trained)), trained.plane.project(trained.data.X)
    figure, plans = titled(page, "predicts each class"), trained.data.schema[0].categories
    page.get_by_role("searchbox").first.fill("yearly")
    status(page, "predicts each class")
    bright = np.array(figure.evaluate(COLUMN, [0, "rows", "alpha"])) > 0.5
    across = np.array(figure.evaluate(COLUMN, [0, "rows", "xy"]))[::2]
    wanted = xy[trained.data.X[:, 0] == plans.index("yearly"), 0]
    np.testing.assert_allclose(np.sort(across[bright]), np.sort(wanted), atol=np.ptp(across) / 1e3)
    assert "found" not in page.url
    page.get_by_role("searchbox").first.fill("")
    status(page, "predicts each class")
    assert min(figure.evaluate(COLUMN, [0, "rows", "alpha"])) > 0.5


def test_resetting_a_map_clears_the_search_that_faded_it(visit):
    page = visit(pf.explain(run("mixed")))
    (search := page.get_by_role("searchbox").first).fill("yearly")
    page.get_by_text("Listing all 300.").wait_for(state="hidden")
    titled(page, "Why X").get_by_role("button", name="Reset").click()
    page.get_by_text("Listing all 300.").wait_for(timeout=5000)
    assert search.input_value() == ""


def test_any_reset_puts_back_all_of_the_pages_choices(visit):
    page = visit(pf.explain(run("mixed")))
    page.evaluate("location.hash = 'row=7&label=1&threshold=0.2'")
    assert "X is row 7," in status(page, "Why X")
    titled(page, "columns matter").get_by_role("button", name="Reset").click()
    assert "X is row 7," not in status(page, "Why X")
    assert not page.url.partition("#")[2]


def test_an_answer_alone_selects_every_row_that_gets_it(visit):
    trained = run("mixed")
    page = visit(pf.explain(trained))
    page.get_by_label("Predicted").select_option("1")
    settle(page)
    wanted = np.flatnonzero(trained.decisions == 1)
    assert sorted(int(row["row"]) - 1 for row in downloaded(page)) == wanted.tolist()
    assert f"Of the {trained.held_out[wanted].sum()} test rows called" in status(page, "goes wrong")


def test_a_click_on_the_map_chooses_the_row_in_the_table(visit):
    trained = run("penguins")
    page, xy = visit(pf.explain(trained, max_rows=40)), trained.plane.project(trained.data.X)
    figure = titled(page, "predicts each class")
    place = figure.evaluate(COLUMN, [0, "rows", "xy"])[:2]
    page.mouse.click(*on_screen(figure, place))
    number = trained.data.row_numbers[np.abs(xy - place).sum(axis=1).argmin()]
    assert f"X is row {number}," in status(page, "Why X")
    assert page.locator("tr[aria-current] td").first.inner_text() == str(number)


@pytest.mark.parametrize("most", [20, 150])
def test_a_page_holds_at_most_max_rows_with_mistakes_first_and_says_so(most, visit):
    trained = pf.train(pf.dataset(table(600), label="churn"), hidden=[3], epochs=20, restarts=1)
    explained, X = pf.explain(trained, max_rows=most), trained.data.X
    page = visit(explained)
    held = {int(row["row"]) - 1 for row in downloaded(page)}
    wrong = np.flatnonzero(trained.held_out & (trained.decisions != trained.data.y))
    assert len(held) == most and len(held & set(wrong)) >= min(len(wrong), most // 4)
    stored = set()
    for shape, values in page.evaluate(MATRICES):
        assert shape[1] != 2 or shape[0] <= most or shape[0] > 99  # Places, or a curve.
        for row in np.array(values, float).reshape(shape) if shape[1] == X.shape[1] else ():
            stored |= set(np.flatnonzero(np.isclose(X, row, equal_nan=True).all(axis=1)))
    assert stored == held
    (note,) = explained.notes
    assert note.startswith(f"The page holds {most} of the 600 rows, test rows and mistakes first")
    assert "churn, plan, calls, spend, branch and noise" in note
    assert note in page.locator("main").inner_text()
    lacking = min(set(range(600)) - held) + 1
    page.get_by_role("searchbox").first.fill(str(lacking))
    page.get_by_text(f"Row {lacking} is not here. This page holds {most} of the 600").wait_for()


def test_an_author_chooses_the_title_and_the_sections():
    page = pf.explain(run("mixed"), title="Who <leaves>", sections="row,findings")
    assert "<h1>Who &lt;leaves&gt;</h1>" in page.html()
    heading, why, score, *_ = page.parts
    assert heading == "## One row, and why" and "Why X" in repr(why) and "60 rows" in score
    assert sum(isinstance(part, pf.Figure) for part in page.parts) == 1
    (table_only,) = pf.explain(run("mixed"), sections=["rows"]).parts[1:]
    assert len(table_only.scene.tables) == 1 and not table_only.scene.panels
    with pytest.raises(pf.PlanefoldError, match=r"Unknown sections 'why'.*findings, map"):
        pf.explain(run("mixed"), sections=["why"])
    with pytest.raises(pf.PlanefoldError, match="nothing to show in: columns"):
        pf.explain(run("bare"), sections="columns")
    with pytest.raises(pf.PlanefoldError, match="max_rows must be a whole number from 20"):
        pf.explain(run("mixed"), max_rows=0)


def test_a_shared_page_gives_no_advice_on_options():
    noted = replace(run("mixed"), notes=("Its classes are numbered.\nIf not, give classes= (-c).",))
    assert "> Its classes are numbered\\." in pf.explain(noted, sections="findings").parts
    broken = replace(noted, notes=("They are a\nb and c.\nIf not, give classes=.",))
    assert "> They are a b and c\\." in pf.explain(broken, sections="findings").parts


@pytest.mark.parametrize("name", ["mixed", "penguins", "bumps", "digits"])
def test_a_page_is_short_and_fits_a_small_phone(name, visit):
    explained = pf.explain(run(name))
    page = visit(explained, viewport={"width": 1280, "height": 800})
    assert page.evaluate("document.documentElement.scrollHeight") <= 5000
    edges = page.locator("h1, h2, main > figure").evaluate_all("all => all.map(x => x.offsetLeft)")
    assert len(set(edges)) == 1
    page.set_viewport_size({"width": 320, "height": 600})
    settle(page)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_print_opens_every_tab_and_fold_on_light_paper(visit):
    page = visit(pf.explain(run("mixed")), color_scheme="dark")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.get_by_text("All 300 rows of data").is_visible()
    for figure in page.locator("figure:has(.pf-panel)").all():
        assert figure.locator(".pf-panel canvas").first.evaluate("c => c.width > 300")
    assert not page.locator("input:visible, select:visible, .pf-reset:visible").count()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(media="null")
    assert not titled(page, "as it learns").is_visible()
    assert len(re.findall(rb"/Type /Page\b", page.pdf())) <= 7


def test_a_notebook_gets_a_still_that_the_live_page_hides(visit, tmp_path):
    explained = pf.explain(run("penguins"))
    assert len(Image.open(BytesIO(explained._repr_png_())).getcolors(10**6)) > 50
    (tmp_path / "cell.html").write_text(
        f'<html data-ready><meta charset="utf-8">{explained._repr_html_()}', "utf-8"
    )
    unscripted = visit(tmp_path / "cell.html", java_script_enabled=False)
    assert unscripted.get_by_alt_text("A still").is_visible()
    visit(tmp_path / "cell.html").get_by_alt_text("A still").wait_for(state="detached")
