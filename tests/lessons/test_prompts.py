"""Every "try this" in the lessons, done in a browser."""

import re
from itertools import product

import numpy as np
import pytest
from chromium import PHONE, on_screen, settle
from course import NAMES, lesson

COLUMN = """({player: {scene, values}}, [panel, name, column]) => {
    const mark = scene.panels[panel].viewports[1].marks.find((m) => m.name === name);
    const {shape, data} = values.get(mark.columns[column]);
    return [shape, [...data]];
}"""
TRAIN = """({player: {playback, values, scene}}, epochs) =>
    playback.advance(epochs * values.item(scene.loop.stride))"""


@pytest.fixture
def figures(site, visit):
    """Open a lesson, and find its figures by their titles."""

    def opened(name, *titles, **screen):
        page = visit(site / f"{name}.html", **{"reduced_motion": "reduce", **screen})
        return [page.locator("figure", has=page.locator(".pf-title", has_text=t)) for t in titles]

    return opened


def status(figure):
    settle(figure.page)
    return " ".join(figure.locator(".pf-status").inner_text().replace("−", "-").split())


def numbers(text):
    return [float(n) for n in re.findall(r"(?<!\w)-?\d+(?:\.\d+)?", text)]


def drawn(figure, name, column="xy", panel=0):
    shape, data = figure.evaluate(COLUMN, [panel, name, column])
    return np.reshape(np.array(data, float), shape)


def slide(figure, name, value):
    """To a value, or to the Home or End of the slider."""
    slider = figure.get_by_role("slider", name=name, exact=True)
    slider.press(value) if value in ("Home", "End") else slider.fill(str(value))
    return status(figure)


def drag(figure, xy):
    figure.page.mouse.click(*on_screen(figure, xy))
    return status(figure)


def press(figure, name):
    figure.get_by_role("button", name=name, exact=True).click()


def train(figure, epochs):
    """The status after as much training as some seconds of Play give."""
    figure.evaluate(TRAIN, epochs)
    return status(figure)


def turned(figure, steps, panel=0):
    """The rows on the screen after each press of an arrow key."""
    for _ in range(steps):
        figure.locator(".pf-panel canvas").nth(panel).press("Shift+ArrowRight")
        yield drawn(figure, "rows", panel=panel)


def best_line(xy, y):
    """The share of rows that the best straight line puts on their own side."""
    angles = np.linspace(0, 2 * np.pi, 180)
    order = np.argsort(xy @ [np.cos(angles), np.sin(angles)], axis=0)
    return (y.sum() + np.cumsum(1 - 2 * y[order], axis=0)).max() / len(y)


def test_this_file_has_every_prompt():
    assert [lesson(name).text.count("**Try this.**") for name in NAMES] == [5, 5, 6, 6, 5, 3]


def test_perceptron(figures):
    titles = "Going to the match", "A rule is", "from three neurons", "A step and", "by nudges"
    match, gate, xor, curves, live = figures("perceptron", *titles)

    def fires(figure, **inputs):
        for name, value in inputs.items():
            figure.get_by_role("checkbox", name=name, exact=True).set_checked(bool(value))
        return status(figure).startswith("It fires")

    for threshold, goes in [(3, False), (2.9, True)]:
        slide(match, "threshold", threshold)
        assert fires(match, money=0, team=1, weather=1) == goes
    for rule, truth in {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "NAND": [1, 1, 1, 0]}.items():
        cells = gate.page.get_by_role("row", name=re.compile(f"^{rule} ")).get_by_role("cell")
        values = ", ".join(cells.all_inner_texts()[2:]).replace("−", "-").split(", ")
        for name, value in zip(["weight of A", "weight of B", "threshold"], values, strict=True):
            slide(gate, name, value)
        assert [fires(gate, A=a, B=b) for a, b in product([0, 1], repeat=2)] == truth

    assert re.search(r"X is off.* OR: .* makes that 1", slide(xor, "B", 1))
    slopes = [re.findall(r"slope ([\d.]+)", slide(curves, "Sum", z)) for z in ("Home", 0.1, "End")]
    step, sigmoid = np.array(slopes, float).T
    assert not step.any()
    assert sigmoid.argmax() == 1
    assert sigmoid.min() > 0

    assert "100%" not in status(live)
    assert "100% right" in train(live, 250)
    press(live, "Layer 1: one fewer")
    assert numbers(train(live, 1000))[0] <= 75


def test_lines(figures):
    titles = "A crate", "and a gap", "with sigmoids", "two maps", "yourself", "is a plane"
    crate, gap, sigmoids, maps, live, cube = figures("lines", *titles)
    centres = {"apple": (128, 5.5), "orange": (140, 8.5), "pear": (156, 5)}
    assert "behind all three" in status(gap)
    for fruit, xy in centres.items():
        assert f"vote for {fruit}" in drag(crate, xy)
        assert f"in front of the {fruit} line The" in drag(gap, xy)

    (layer,) = lesson("lines").run("with sigmoids").network.layers
    pairs = [[0, 1], [1, 2], [0, 2]]
    corners = np.array([np.linalg.solve(layer.weights[:, p].T, -layer.bias[p]) for p in pairs])
    inside = [drag(sigmoids, xy) for xy in (0.45 - 0.35 * np.eye(3)) @ corners]
    assert {said.split()[3] for said in inside} == set(centres)
    assert max(max(numbers(said)) for said in inside) < 0.5
    thin = drawn(sigmoids, "lines", "width")[2]
    assert "pear over 0.999" in drag(sigmoids, (164, 3))
    assert drawn(sigmoids, "lines", "width")[2] > 1.5 * thin

    for (fruit, xy), corner in zip(centres.items(), [(1, 0), (0, 0), (0, 1)], strict=True):
        said = drag(maps, xy)
        assert f"says {fruit}" in said
        place = [re.search(rf"{n}ness (?:\w+ )?([\d.]+)", said)[1] for n in ("apple", "pear")]
        assert tuple(np.array(place, float).round()) == corner

    for _ in range(2):
        assert numbers(train(live, 150))[0] >= 94
        places, shapes = (drawn(live, "rows", column, panel=2) for column in ("xy", "shape"))
        assert len({tuple(places[shapes == s].mean(axis=0).round()) for s in shapes}) == 3
        press(live, "New weights")

    sides = (best_line(xy, 1 * (drawn(cube, "rows", "shape") > 0)) for xy in turned(cube, 12))
    assert max(sides) > 0.96


def test_logistic(figures):
    titles = (
        "as a diagram",
        "One step",
        "smooth cliff",
        "into the unit",
        "Build a fence",
        "In the cube",
    )
    graph, step, cliffs, moves, live, cube = figures("logistic", *titles)
    said = [slide(graph, "x", x).split()[5] for x in ("Home", 0, "End")]
    assert said == ["ends", "middle", "ends"]

    stages = []
    for _ in range(6):
        step.get_by_role("slider").press("ArrowRight")
        stages.append(status(step).split()[0])
    assert stages == ["Forward:", "Forward:", "The", "Back", "Back", "Each"]
    before, after = numbers(status(step))[-2:]
    assert after < before

    # Seen along its cliff, a surface is a curve: a row's height follows from its place across.
    roughness = [np.abs(np.diff(xy[xy[:, 0].argsort(), 1])).mean() for xy in turned(cliffs, 12)]
    assert min(roughness) < 0.6 * max(roughness)

    slide(moves, "Move", "End")
    ends, in_stripe = drawn(moves, "rows").round(), drawn(moves, "rows", "shape") > 0
    assert [len(np.unique(ends[rows], axis=0)) for rows in (in_stripe, ~in_stripe)] == [1, 2]
    assert np.nanmin(drawn(moves, "box")) == 0
    assert np.nanmax(drawn(moves, "box")) == 1

    assert "reached" not in train(live, 1500)
    press(live, "Layer 1: one more")
    assert "Goal reached" in train(live, 150)

    sides = (best_line(xy, 1 * (drawn(cube, "rows", "shape") > 0)) for xy in turned(cube, 12))
    assert max(sides) > 0.97


def test_scores(figures):
    titles = "is a shadow", "Two arrows", "Three arrows", "or bent", "With ReLU"
    one, two, three, live, bent = figures("scores", *titles)
    assert numbers(drag(one, [1, 3]))[0] == pytest.approx(12, abs=0.2)
    assert numbers(drag(one, [-3, -3]))[0] < 0
    assert "is above" in drag(one, [3, 1])
    assert "is not above" in slide(one, "Threshold", 15)
    press(one, "Reset")
    assert "12.00 is above the threshold 11.90" in slide(one, "Threshold", 11.9)
    assert "12.00 is not above the threshold 12.00" in slide(one, "Threshold", 12)

    said = drag(two, [0.7, -4])
    assert "says cat" in said
    assert max(numbers(said)) < 0

    first = numbers(status(three))
    last = numbers(slide(three, "Epoch", "End"))
    assert first[0] == 0
    assert last[1] < 0.1 * first[1]

    assert numbers(train(live, 600))[0] < 94
    live.get_by_label("Activation", exact=True).select_option("ReLU")
    assert numbers(train(live, 150))[0] >= 98

    assert "says upper" in drag(bent, [-0.5, 0.8])
    assert "says lower" in drag(bent, [0.5, -0.8])


def test_warp(figures):
    heart, layer, spirals, live = figures(
        "warp", "Measurements", "One layer", "Two spirals", "to fit"
    )
    start = status(heart)
    chances = [re.search(r"disease”? \(([\d.]+)", slide(heart, "age", n))[1] for n in (60, 75)]
    assert float(chances[0]) < float(chances[1])
    assert slide(heart, "age", 54) == start

    for stage, is_straight in [(1, True), (2, True), (3, False)]:
        slide(layer, "Move", stage)
        ways = np.diff(drawn(layer, "grid") @ [1, 1j], axis=1)
        assert (np.abs(np.angle(ways / ways[:, :1])).max() < 0.01) == is_straight

    slide(spirals, "Move", "End")
    rows, targets = drawn(spirals, "rows"), drawn(spirals, "targets")
    assert targets == pytest.approx(np.array([[-1, -1], [1, 1]]))
    assert np.median(np.linalg.norm(rows[:, None] - targets, axis=2).min(axis=1)) < 0.1

    assert "reached" not in train(live, 1500)
    for _ in range(6):
        press(live, "Layer 1: one more")
    assert "Goal reached" in train(live, 400)


def test_a_plane_cuts_the_lifted_ring_where_no_line_cuts_the_flat_one():
    run = lesson("warp").run("the core is lifted out")
    assert run.network.sizes == [2, 3, 1] and (run.decisions == run.data.y).mean() > 0.98
    assert best_line(run.data.X, run.data.y) < 0.8


def test_words(figures):
    tower, drink, grid = figures("words", "Eiffel", "the drink", "would win")
    leads = [numbers(slide(tower, "Block", n).split(" is ")[1])[0] for n in range(13)]
    assert f"Block {np.diff(leads).argmax() + 1}. The lead" in lesson("words").text

    steps = [numbers(slide(drink, "Block", n).split("gave")[1]) for n in range(9, 13)]
    attention, mlp = np.sum(steps, axis=0)
    assert attention > 2 > mlp
    drink.get_by_label("Prompt").select_option(index=1)
    assert "the model says “␣John”" in status(drink)

    shown = """({player: {scene, values}}) => [...values.get(
        scene.panels[0].viewports[1].marks.find((m) => m.name === "words").columns.text).data]"""
    column = grid.evaluate(shown)[7 * 13 : 8 * 13]
    block = min(n for n in range(13) if set(column[n:]) == {"␣five"})
    assert f"From block {block}." in lesson("words").text


def test_on_a_phone_the_two_fruit_maps_are_seen_together(figures):
    (maps,) = figures("lines", "two maps", **PHONE)
    upper, lower, _ = (panel.bounding_box() for panel in maps.locator(".pf-panel").all())
    assert lower["y"] + lower["height"] - upper["y"] < PHONE["viewport"]["height"]


@pytest.mark.parametrize(
    ("name", "title", "values"),
    [
        ("perceptron", "A rule is", {"threshold": 0.5, "weight of A": -1, "weight of B": 1}),
        ("warp", "Measurements", {"age": 54}),
    ],
)
def test_a_mouse_that_is_a_pixel_out_still_sets_the_round_value(name, title, values, figures):
    (figure,) = figures(name, title)
    for (label, value), miss in product(values.items(), [-1, 1]):
        slide(figure, label, "End")
        slider = figure.get_by_role("slider", name=label, exact=True)
        low, high = (float(slider.get_attribute(end)) for end in ("min", "max"))
        box, share = slider.bounding_box(), (value - low) / (high - low)
        slider.click(position={"x": 8 + share * (box["width"] - 16) + miss, "y": box["height"] / 2})
        settle(figure.page)
        assert float(slider.input_value()) == value


def test_on_a_phone_play_stays_put_through_every_stage_and_a_reload(figures):
    (spirals,) = figures("warp", "Two spirals", **PHONE)
    play = spirals.locator(".pf-play")
    spirals.evaluate("figure => figure.scrollIntoView()")
    place = play.bounding_box()
    for stage in range(1, 15):
        spirals.get_by_role("slider").press("ArrowRight")
        settle(spirals.page)
        assert spirals.locator(".pf-reading").inner_text() == f"{stage} of 14"
        assert play.bounding_box() == place
    spirals.page.reload()
    spirals.page.wait_for_selector("html[data-ready]", state="attached")
    assert play.bounding_box() == pytest.approx(place, abs=2)


def test_a_shadow_times_an_arrow_as_drawn_is_the_score(figures):
    (three,) = figures("scores", "Three arrows")
    for end in ("Home", "End"):
        worked = re.findall(
            r"(\w+): foot at .*? ([-+] [\d.]+) \(bias\) = (\S+)", slide(three, "Epoch", end)
        )
        ends = [arrow[np.nanargmax(np.hypot(*arrow.T))] for arrow in drawn(three, "vectors")]
        tips = dict(zip(["cat", "dog", "goldfish"], ends, strict=True))
        assert len(worked) == 3
        for name, bias, score in worked:
            product = tips[name] @ [1.5, 0.5] + float(bias.replace(" ", ""))
            assert product == pytest.approx(float(score), abs=0.02)


def test_on_a_phone_a_verdict_on_several_fits_follows_them_all(figures):
    (fits,) = figures("warp", "More neurons", **PHONE)
    last = fits.locator(".pf-panel").last.bounding_box()
    assert fits.locator(".pf-status").bounding_box()["y"] >= last["y"] + last["height"]


@pytest.mark.parametrize("name", NAMES[:5])
def test_on_a_phone_no_picture_runs_off_the_screen(name, site, visit):
    page = visit(site / f"{name}.html", viewport={"width": 375, "height": 740})
    cut_off = """() => [...document.querySelectorAll(".pf-panel")]
        .filter((panel) => panel.scrollWidth > panel.clientWidth + 1)
        .map((panel) => panel.closest("figure").querySelector(".pf-title").textContent)"""
    assert page.evaluate(cut_off) == []


def test_the_three_spirals_end_among_straight_borders_half_way_between_their_targets(figures):
    (three,) = figures("warp", "Three spirals")
    shown = """({player: {scene, values}}) => scene.panels[0].viewports[1].marks
        .filter(({name, columns}) => name === "boundary" && values.item(columns.alpha) > 0.5)
        .flatMap(({columns}) => [...values.get(columns.xy).data])"""
    assert not three.evaluate(shown)
    slide(three, "Move", "End")
    xy = np.array(three.evaluate(shown), float).reshape(-1, 2)
    targets = lesson("warp").run("Three spirals").network.targets
    apart = np.sort(np.linalg.norm(xy[np.isfinite(xy[:, 0]), None] - targets, axis=2))
    assert len(apart) >= 6
    np.testing.assert_allclose(apart[:, 0], apart[:, 1], atol=0.02)
