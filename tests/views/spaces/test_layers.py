from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from chromium import PHONE, on_screen, setting, settle, swipe
from matplotlib.path import Path
from PIL import Image
from recordings import digits, recorded
from runs import run
from scipy.spatial import procrustes
from scipy.spatial.distance import pdist
from sklearn.neighbors import NearestNeighbors

import planefold as pf
from planefold.scene import default_value
from planefold.scene.formula import Evaluator
from planefold.scene.theme import FAINT, class_colour
from planefold.scene.words import width
from planefold.views.context import ViewContext, shown_rows
from planefold.views.held_rows import linked
from planefold.views.parts.layers.camera import inside


@cache
def figure():
    return pf.views.layers(digits())


def shown(of=None):
    of = of or digits()
    return linked(ViewContext(of, shown_rows(of))).shown


def column(figure, mark, key="xy", panel=0):
    return figure.value(getattr(figure.scene.panels[panel].mark(mark), key))


def listed(figure, table=0):
    return figure.scene.tables[table].cells(Evaluator(figure.scene.settings))


def keys(figure):
    return [key.label for key in figure.scene.legend if figure.value(key.when)]


@cache
def words():
    """Named vectors with no labels, in three groups, and one far from all."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(301, 20)) + 8 * np.eye(4, 20)[np.append(np.arange(300) % 3, 3)]
    names = np.array([f"word{i}" for i in range(301)])
    made = recorded({"vectors": vectors}, np.zeros(301), classifies=False)
    return replace(made, data=replace(made.data, label="", row_names=names))


def test_each_stop_is_that_spaces_picture_and_rows_glide_between():
    stops = [column(figure().at(layer=depth), "rows") for depth in range(3)]
    for space, xy in zip(digits().spaces, stops, strict=True):
        assert procrustes(space.xy[shown()], xy)[2] < 1e-4
    np.testing.assert_allclose(column(figure().at(layer=0.5), "rows"), (stops[0] + stops[1]) / 2)
    np.testing.assert_array_equal(column(figure(), "rows"), stops[2])
    assert "far gaps mean little" in figure().scene.caption


def test_all_that_is_shown_at_a_checkpoint_is_that_checkpoints():
    y = digits().data.y
    for stop, (epoch, then) in enumerate(digits().model.checkpoints):
        now, said = figure().at(checkpoint=stop, color=2, row=100), then.scores.argmax(axis=1)
        rings = column(now, "wrong")
        np.testing.assert_array_equal(np.isfinite(rings[:, 0]), (said != y)[shown()])
        assert column(now, "model", panel=1)[0, 0, 0] == pytest.approx(np.mean(said == y))
        found = NearestNeighbors(n_neighbors=3).fit(then.layers[2].values).kneighbors()[1][99]
        assert listed(now)["row"][:4] == [str(row + 1) for row in (99, *found)]
        assert listed(now)["answer"][:4] == [f"class {said[row]}" for row in (99, *found)]
        assert listed(now, 1)["answer"] == [f"class {answer}" for answer in said]
        alone = recorded({layer.name: layer.values for layer in then.layers}, y).spaces
        scores = [space.probe_score for space in alone]
        assert column(now, "dots", panel=1)[:, 0] == pytest.approx(scores, abs=0.01)
        assert now.value(now.scene.status).item().startswith(f"Epoch {epoch:.2g}"[:7])


def test_the_film_runs_through_the_layers_and_then_through_training():
    film = figure().scene.film
    assert film.at(0) == {"layer": 0, "checkpoint": 2}
    assert film.at(0.6) == pytest.approx({"layer": 2, "checkpoint": 0})


def test_the_chart_has_each_probes_interval():
    ends = column(figure(), "intervals", panel=1)[..., 0]
    np.testing.assert_allclose(ends, [space.probe.interval for space in digits().spaces])


def test_a_model_with_no_answers_opens_on_its_narrowest_layer():
    X, y = run("digits").data.X[:300], run("digits").data.y[:300]
    opened = pf.views.layers(recorded({"in": X, "code": X[:, 18:24], "out": X + 1}, y))
    assert opened.value(opened.scene.panels[0].title) == "At code, 6 wide"
    assert not any("model" in key for key in keys(opened))


def test_a_chosen_class_or_row_stays_bright_and_the_rest_fades():
    y = digits().data.y[shown()]
    np.testing.assert_array_equal(column(figure().at(label=4), "rows", "alpha") == 1, y == 3)
    followed = figure().at(row=100)
    bright = shown()[column(followed, "rows", "alpha") == 1]
    assert sorted(bright + 1) == sorted(map(int, listed(followed)["row"]))


def test_the_probes_plane_holds_the_chosen_classes_on_the_sides_that_it_gives_them():
    plane = pf.views.layers(digits(), picture="probe", classes="class 3,class 8", layer=0)
    xy, scores = column(plane, "rows"), digits().spaces[0].probe.scores[shown()]
    members = np.isin(digits().data.y[shown()], [3, 8])
    np.testing.assert_array_equal(np.isfinite(xy[:, 0]), members)
    np.testing.assert_array_equal(xy[members, 0] > 0, (scores[:, 8] > scores[:, 3])[members])
    assert procrustes(column(plane.at(probe=0), "rows"), digits().spaces[0].xy[shown()])[2] < 1e-4
    with pytest.raises(pf.PlanefoldError, match="needs labels"):
        pf.views.layers(words(), picture="probe")


def test_the_probes_plane_shows_nothing_in_noise():
    rng = np.random.default_rng(0)
    noise = recorded({"a": rng.normal(size=(300, 200))}, rng.permutation(300) % 2)
    across = column(pf.views.layers(noise, picture="probe"), "rows")[:, 0]
    assert np.mean((across > 0) == noise.data.y[shown(noise)]) < 0.58


@cache
def table():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    frame = pd.DataFrame(rng.normal(size=(120, 3)) + y[:, None], columns=["a", "b", "c"])
    frame = frame.assign(source=np.where(np.arange(120) < 90, "old", "new"), kind=y.astype(float))
    frame.loc[5, "kind"] = np.nan
    return frame, pf.train(frame, label="kind", drop=["source"], hidden=[4], epochs=3, restarts=1)


def test_rows_are_coloured_by_any_column_named_or_given():
    frame, trained = table()
    is_old = (frame.source == "old").to_numpy()[trained.data.row_numbers[shown(trained)] - 1]
    for color in "source", frame.source, {"source": frame.source.drop(5).tolist()}:
        coloured = pf.views.layers(trained, color=color, checkpoints=1)
        np.testing.assert_array_equal(column(coloured, "rows", "fill"), class_colour(1 * is_old))
        assert keys(coloured)[:2] == ["source: new", "old"]
    fill = column(pf.views.layers(trained, color="b", checkpoints=1), "rows", "fill")
    assert (np.diff(fill[trained.data.X[shown(trained), 1].argsort()]) >= 0).all()


def test_rows_are_coloured_by_answer_or_mistake():
    said, y = digits().decisions[shown()], digits().data.y[shown()]
    np.testing.assert_array_equal(column(figure().at(color=1), "rows", "fill"), class_colour(said))
    mistakes = pf.views.layers(digits(), color="mistake", checkpoints=1)
    np.testing.assert_array_equal(column(mistakes, "rows", "fill") == FAINT, said == y)


def test_a_column_that_is_not_there_is_refused_and_none_is_stored_unasked(tmp_path):
    trained = table()[1]
    with pytest.raises(pf.PlanefoldError, match=r"no column 'sauce'.*source"):
        pf.views.layers(trained, color="sauce")
    with pytest.raises(pf.PlanefoldError, match="each of the 120 rows, but got 2 values"):
        pf.views.layers(trained, color=[1, 2])
    trained.save(tmp_path / "run.npz")
    with pytest.raises(pf.PlanefoldError, match="saved run keeps only"):
        pf.views.layers(pf.load(tmp_path / "run.npz"), color="source")


def test_rows_with_no_labels_get_a_map_their_neighbours_and_the_least_like_any_other():
    bare = pf.views.layers(words())
    assert len(bare.scene.panels) == 1 and not keys(bare)
    assert listed(bare)["name"][0] == "word300"
    found = NearestNeighbors().fit(words().spaces[0].values).kneighbors()[1][6]
    assert listed(bare.at(row=7))["name"][:6] == [f"word{row}" for row in (6, *found)]


@pytest.mark.parametrize("halvings", [0, 1, 2.3])
def test_words_stand_by_their_own_rows_and_never_overlap(halvings):
    bare = pf.views.layers(words())
    xy = column(bare, "rows")
    near = bare.at(view=[*xy[0], halvings])
    is_shown = column(near, "in place", "alpha") > 0
    at, texts = column(near, "in place")[is_shown], column(near, "in place", "text")[is_shown]
    unit = near.value(near.scene.panels[0].frame.unit)
    own = xy[shown(words()).argsort()[[int(text[4:]) for text in texts]]]
    assert len(texts) > 10 and np.abs((at - own) / unit).max() < 30
    across, up = (pdist((at / unit)[:, [axis]]) for axis in (0, 1))
    assert not np.any((across < width("word10", 11)) & (up < 11))


def test_thumbnails_are_those_of_the_rows_that_they_cover():
    mark, xy = figure().scene.panels[0].mark("in place"), column(figure(), "rows")
    index, at = column(figure(), "in place", "index").astype(int), column(figure(), "in place")
    rows = shown()[np.linalg.norm(at[index >= 0, None] - xy, axis=2).argmin(axis=1)]
    assert len(rows) > 15
    np.testing.assert_array_equal(
        mark.images[index[index >= 0]], digits().data.examples[rows, ..., 0]
    )


def test_a_point_is_inside_an_outline_as_matplotlib_says():
    rng = np.random.default_rng(0)
    angles, points = np.linspace(0, 6, 40), rng.uniform(-1, 1, (500, 2))
    star = rng.uniform(0.2, 1, (40, 1)) * np.column_stack([np.cos(angles), np.sin(angles)])
    assert np.array_equal(default_value(inside(points, star)), Path(star).contains_points(points))


def window(element):
    script = "f => [...f.player.values.get(f.player.scene.panels[0].viewports[1].window).data]"
    return np.array(element.evaluate(script))


def test_a_reader_zooms_and_pans_by_wheel_drag_and_keyboard(visit):
    page = visit(figure())
    element = page.locator(".pf-figure")
    whole, spot = window(element), on_screen(element, (0.4, 0.2))
    page.mouse.move(*spot)
    page.mouse.wheel(0, -300)
    page.wait_for_function(
        "document.querySelector('.pf-figure').player.values.settings.has('view')"
    )
    assert np.ptp(window(element)[:2]) == pytest.approx(np.ptp(whole[:2]) / 2)
    assert on_screen(element, (0.4, 0.2)) == pytest.approx(spot, abs=2)
    page.mouse.down()
    page.mouse.move(spot[0] + 60, spot[1] - 30, steps=3)
    page.mouse.up()
    assert on_screen(element, (0.4, 0.2)) == pytest.approx([spot[0] + 60, spot[1] - 30], abs=2)
    canvas, before = element.locator(".pf-panel canvas").first, window(element)
    canvas.press("ArrowRight")
    assert window(element)[0] > before[0]
    canvas.press("+")
    assert setting(element, "view")[2] == 1.5
    canvas.press("0")
    assert window(element) == pytest.approx(whole)


def test_a_reader_chooses_a_row_a_layer_and_a_region(visit):
    page = visit(figure())
    element, xy = page.locator(".pf-figure"), column(figure(), "rows")
    loneliest = NearestNeighbors().fit(xy).kneighbors()[0][:, 0].argmax()
    page.mouse.click(*on_screen(element, xy[loneliest]))
    assert setting(element, "row") == [shown()[loneliest] + 1]
    page.get_by_text("A row and its nearest at block 2").wait_for()
    page.keyboard.down("Shift")
    corners = [(-1.1, -1.1), (0, -1.1), (0, 0), (-1.1, 0), (-1.1, -1.1)]
    page.mouse.move(*on_screen(element, corners[0]))
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*on_screen(element, corner), steps=12)
    page.mouse.up()
    page.keyboard.up("Shift")
    assert np.mean(np.array(setting(element, "region")) == (xy < 0).all(axis=1)) > 0.995
    page.get_by_text(f"{sum(setting(element, 'region')):.0f} of").wait_for()
    page.mouse.click(*on_screen(element, column(figure(), "dots", panel=1)[0], panel=1))
    settle(page)
    assert "At pixels" in page.locator(".pf-verdict").inner_text()


def test_fingers_pinch_pan_and_draw_on_a_phone(visit):
    page = visit(pf.views.layers(words()), **PHONE)
    element, session = page.locator(".pf-figure"), page.context.new_cdp_session(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    x, y = on_screen(element, (0, 0))
    for kind, gap in [("Start", 30), ("Move", 40), ("Move", 50), ("Move", 60), ("End", 0)]:
        fingers = [{"x": x + side * gap, "y": y, "id": side + 1} for side in (-1, 1) if gap]
        session.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
        settle(page)
    assert setting(element, "view")[2] == pytest.approx(1, abs=0.01)
    swipe(page, (x, y), (0, -50))
    assert on_screen(element, (0, 0)) == pytest.approx([x, y - 50], abs=3)
    page.get_by_label("Draw a region").check()
    swipe(page, on_screen(element, (0, 0)), (40, 40))
    assert sum(setting(element, "region")) < 301


@cache
def clusters():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    values = rng.normal(size=(200, 2)) + 9 * y[:, None]
    return pf.from_activations({f"layer {i}": values for i in range(6)}, y, predictions=y)


def test_class_names_stand_clear_of_the_rows_and_under_them():
    figure = pf.views.layers(clusters())
    panel = figure.scene.panels[0]
    gaps = column(figure, "classes")[:, None] - column(figure, "rows")
    assert (np.abs(gaps) / figure.value(panel.frame.unit) > [25, 8]).any(axis=2).all()
    order = [mark.name for mark in panel.marks]
    assert order.index("classes") < order.index("rows")


def test_one_column_of_print_has_no_blank_gap_or_slender_chart(tmp_path):
    pf.views.layers(clusters()).save(tmp_path / "a.png", width="84mm")
    grey = np.asarray(Image.open(tmp_path / "a.png").convert("L"))
    mm = 84 / grey.shape[1]
    assert np.diff(np.flatnonzero(grey.min(axis=1) < 250)).max() * mm < 10
    assert len(grey) * mm < 229


def test_a_still_lists_neighbours_only_of_a_chosen_row_or_where_there_are_no_labels():
    def titles(figure):
        return [str(figure.value(panel.title)) for panel in figure.scene.still.panels]

    assert titles(figure())[-1] == "Linear probe"
    assert titles(figure().at(row=5))[-1] == "A row and its nearest at block 2"
    assert titles(pf.views.layers(words()))[-1] == "Least like any other at vectors"


def test_the_rows_that_a_search_finds_stay_bright_and_show_their_words():
    found = pf.views.layers(words()).at(found=np.arange(301) == 7)
    assert shown(words())[column(found, "rows", "alpha") == 1].tolist() == [7]
    is_shown = column(found, "in place", "alpha") > 0
    assert column(found, "in place", "text")[is_shown].tolist() == ["word7"]


def test_neighbours_are_listed_with_their_features():
    trained = pf.train("moons", hidden=[3], epochs=2, restarts=1)
    cells = listed(pf.views.layers(trained).at(row=5))
    rows = [int(row) - 1 for row in cells["row"]]
    for name, values in zip(trained.data.features, trained.data.X[rows].T, strict=True):
        written = [float(text.replace("−", "-")) for text in cells[name]]
        np.testing.assert_allclose(written, values, atol=0.01)


def test_rows_with_no_labels_are_never_said_to_be_right():
    values = clusters().spaces[0].values
    layers, names = {"a": values, "b": values**2}, np.arange(200).astype(str)
    a, b = (pf.from_activations(layers, predictions=1 * (x > 4), name=names) for x in values.T)
    for shown in pf.compare(a, b), pf.explain(a), pf.views.layers(a), pf.views.health(a):
        figures = getattr(getattr(shown, "page", shown), "parts", [shown])
        panels = [p for f in figures if isinstance(f, pf.Figure) for p in f.scene.panels]
        assert panels and not any(str(panel.labels[0]) == "rows right" for panel in panels)
