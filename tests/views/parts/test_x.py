"""The point X is always a row that could exist."""

import numpy as np
import pytest
from chromium import settle
from runs import run

import planefold as pf
from planefold.scene import Choice, Drag, Nearest, Slider
from planefold.scene.formula import Evaluator


def start(name="mixed", **options):
    """X's cells in the user's terms."""
    x = pf.views.lines(run(name), **options).controls["x"]
    return {f.name: f.decode(value) for f, value in zip(run(name).data.schema, x, strict=True)}


def assert_could_exist(x, data):
    for value, seen in zip(x, data.X.T, strict=True):
        if np.isnan(value):
            assert np.isnan(seen).any()
            continue
        assert np.nanmin(seen) <= value <= np.nanmax(seen)
        assert value.is_integer() or (seen % 1 > 0).any()


def after(setter, value):
    """X, once a widget or gesture has been given this value."""
    (formula,) = [value for control, value in setter.then.items() if control.name == "x"]
    return Evaluator({setter.control.name: value})(formula)


def gesture(figure, kind, panel=0):
    return next(g for g in figure.scene.panels[panel].gestures if isinstance(g, kind) and g.then)


@pytest.mark.parametrize("name", ["mixed", "text", "penguins", "digits"])
def test_x_could_exist_at_the_start_and_after_any_drag_widget_or_tour(name):
    figure, data, rng = pf.views.lines(run(name)), run(name).data, np.random.default_rng(0)
    window = figure.scene.panels[0].frame.window
    rows = [figure.controls["x"]]
    rows += [
        after(gesture(figure, Drag), uv) for uv in rng.uniform(window[::2], window[1::2], (20, 2))
    ]
    rows += [figure.scene.film.at(share)["x"] for share in rng.uniform(size=20)]
    for widget in (widget for widget in figure.scene.widgets if widget.then):
        last = len(getattr(widget, "options", "01")) - 1
        ends = (widget.low, widget.high) if isinstance(widget, Slider) else (0, last)
        rows += [after(widget, end) for end in ends]
    for x in rows:
        assert_could_exist(x, data)


def test_a_drag_among_the_rows_ends_near_the_pointer():
    trained, figure = run("mixed"), pf.views.lines(run("mixed"))
    rows, span = trained.plane.project(trained.data.X), figure.scene.panels[0].frame.span
    aims = (rows[:40] + rows[40:80]) / 2
    reached = trained.plane.project(np.array([after(gesture(figure, Drag), uv) for uv in aims]))
    assert np.median(np.abs(reached - aims) / span) < 0.01


def test_each_category_is_a_menu_and_a_whole_number_moves_by_one():
    widgets = {widget.label: widget for widget in pf.views.lines(run("mixed")).scene.widgets}
    assert isinstance(widgets["plan"], Choice)
    assert sorted(widgets["plan"].options) == ["for life", "monthly", "yearly"]
    assert (widgets["calls"].low, widgets["calls"].high, widgets["calls"].step) == (0, 8, 1)
    assert np.isnan(after(widgets["spend is missing"], 1)[2])


@pytest.mark.parametrize(
    "x",
    [
        {"plan": "for life", "calls": 7, "spend": None},
        {"Plan": "For Life ", "calls": "7", "spend": np.nan},
        "plan=for life, calls=7,spend=missing",
    ],
)
def test_x_is_given_in_the_users_terms_and_combines_with_a_row(x):
    changes = {"plan": "for life", "calls": 7, "spend": None}
    assert start(x=x, row=9) == start(row=9) | changes != start(row=9)
    assert start(x=x) == start() | changes


def test_x_can_be_a_row_of_the_data_or_a_list_of_cells():
    assert start(x=run("mixed").data.X[8]) == start(row=9)
    assert start(x=list(start(row=9).values())) == start(row=9)
    assert start("text", x={"calls": 3})["calls"] == start("text", x="calls=3")["calls"] == 3


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("mixed", {"x": {"plan": "weekly"}}, "Unknown value of plan 'weekly'.*monthly"),
        ("mixed", {"x": {"plan": 1}}, "Unknown value of plan"),
        ("mixed", {"x": "calls=many"}, "calls must be a finite number"),
        ("mixed", {"x": "age=3"}, "Unknown feature 'age'"),
        ("mixed", {"plane": "plan,calls"}, "plan holds categories"),
        ("fruit", {"x": [140, None]}, "reads no gaps"),
        ("fruit", {"names": {"h9": "size"}}, "Unknown neuron 'h9'"),
    ],
)
def test_a_bad_option_is_refused_even_by_a_view_that_would_not_use_it(name, options, words):
    with pytest.raises(pf.PlanefoldError, match=words):
        pf.views.regions(run(name), **options)


def test_an_x_that_no_row_could_have_is_said_to_be_so():
    notes = pf.views.lines(run("mixed"), x={"calls": 2.5, "spend": 900}).scene.notes
    assert "X starts with spend outside the data's range." in notes
    assert any(note.startswith("X starts with calls not whole") for note in notes)
    assert not any("X starts" in note for note in pf.views.vectors(run("mixed")).scene.notes)


@pytest.mark.parametrize("name", ["fruit", "penguins", "mixed"])
def test_a_click_works_in_every_panel_of_rows(name):
    figure = pf.views.probe(run(name))
    assert "in the first panel" in figure.scene.hint
    for panel in range(1, len(figure.scene.panels) - 1):
        click = gesture(figure, Nearest, panel)
        moved = figure.at(x=after(click, 5))
        at = moved.value(figure.scene.panels[panel].mark("X").xy)[0]
        np.testing.assert_allclose(at, moved.value(click.xy)[5], atol=1e-9)


def test_x_says_when_it_has_left_a_panel():
    figure = pf.views.vectors(run("relu"))
    for panel in figure.scene.panels[:2]:
        words = panel.mark("off the chart").alpha
        assert not figure.value(words).any() and figure.at(x=[900, 900]).value(words).all()


def test_a_relus_reading_stays_in_its_panel():
    figure = pf.views.activations(functions="relu", at=4)
    panel = figure.scene.panels[0]
    assert figure.value(panel.mark("readings").xy)[0, 1] == 4 < panel.frame.window[3]


def test_the_bench_offers_one_category_of_a_column_at_most():
    labels = [widget.label for widget in pf.views.neuron(run("text")).scene.widgets]
    assert sum(label.startswith("plan") for label in labels) == 1


def test_menus_gaps_and_drags_work_in_a_browser(visit):
    trained = run("mixed")
    page = visit(pf.views.probe(trained, row=1, x={"spend": 50}))
    page.get_by_text("Set X feature by feature").click()
    page.get_by_role("combobox", name="plan").select_option("for life")
    page.get_by_role("checkbox", name="spend is missing").check()
    row = start(row=1) | {"plan": "for life", "spend": None}
    chance = trained.network({name: [cell] for name, cell in row.items()})[0, 0]
    page.get_by_role("status").get_by_text("spend\xa0=\xa0missing").wait_for()
    said = page.get_by_role("status").inner_text()
    assert f"{max(chance, 1 - chance):.1%}" in said or min(chance, 1 - chance) < 0.0005
    plans = set()
    for across in (70, 120, 170, 220, 270):
        page.get_by_role("img", name="The input").click(position={"x": across, "y": 150})
        settle(page)
        plans.add(plan := page.get_by_role("combobox", name="plan").input_value())
        page.get_by_role("status").get_by_text(f"plan\xa0=\xa0{plan}").wait_for()
    assert len(plans) > 1
