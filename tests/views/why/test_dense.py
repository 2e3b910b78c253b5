"""The views `importance` and `why`, as data and in a browser."""

import re

import numpy as np
import pandas as pd
import pytest
from chromium import on_screen, setting, settle
from runs import numbers, run, table

import planefold as pf
from planefold.report.columns import summary
from planefold.scene.formula import Evaluator
from planefold.views.naming import answer_text


def marked(figure, panel, name, column):
    return figure.value(getattr(figure.scene.panels[panel].mark(name), column))


def test_columns_are_ranked_by_their_mean_contribution():
    trained = run("mixed")
    figure, sizes = (
        pf.views.importance(trained),
        np.abs(pf.contributions(trained).values).mean(axis=0),
    )
    order = np.argsort(-sizes)
    assert marked(figure, 0, "names", "text").tolist() == [trained.data.features[c] for c in order]
    assert {trained.data.features[c] for c in order[:3]} == {"plan", "calls", "spend"}
    np.testing.assert_allclose(marked(figure, 0, "bars", "xy")[:, 1, 0], sizes[order], rtol=1e-4)


def test_a_number_gets_a_curve_and_a_category_strips():
    trained, frame = run("mixed"), table()
    values = pf.contributions(trained).values
    curve = marked(pf.views.importance(trained, column="calls"), 1, "rows", "xy")
    np.testing.assert_allclose(curve, np.c_[frame.calls, values[:, 1]], atol=1e-4)
    figure = pf.views.importance(trained, column="plan")
    strips, names = (
        marked(figure, 1, "rows", "xy"),
        figure.value(figure.scene.panels[1].ticks[1][1]),
    )
    np.testing.assert_allclose(strips[:, 0], values[:, 0], atol=1e-4)
    assert names[strips[:, 1].round().astype(int)].tolist() == frame.plan.tolist()
    gaps = pf.views.importance(trained, column="spend")
    assert "missing" in gaps.value(gaps.scene.panels[1].ticks[0][1])
    assert np.isfinite(marked(gaps, 1, "rows", "xy")).all()


def test_a_click_on_a_bar_chooses_its_column(visit):
    page = visit(pf.views.importance(run("mixed")))
    figure = page.locator("figure")
    page.mouse.click(*on_screen(figure, [0.3, -2.2]))
    settle(page)
    assert setting(figure, "column") == [2]


@pytest.mark.parametrize("name", ["mixed", "penguins", "bumps"])
def test_the_bars_lead_from_the_base_to_the_rows_score(name):
    trained = run(name)
    figure, shares = pf.views.why(trained, row=9), pf.contributions(trained, [9])
    bars, base = marked(figure, 0, "bars", "xy")[..., 0], np.ravel(shares.base)[0]
    order = np.argsort(-np.abs(shares.values[0]))
    np.testing.assert_allclose((bars[:, 1] - bars[:, 0])[1:-1], shares.values[0, order], atol=1e-4)
    np.testing.assert_allclose(bars[[0, -1], 1], [base, base + shares.values.sum()], atol=1e-9)
    names = [text.partition(" = ")[0] for text in marked(figure, 0, "names", "text")[1:-1]]
    assert names == [trained.data.features[c] for c in order]


READ = """(figure, name) => {
    const {scene, values} = figure.player;
    const mark = scene.panels[0].viewports[1].marks.find((m) => m.name === name);
    return [...values.get(mark.columns.text).data];
}"""


def test_the_page_follows_x_with_pythons_numbers(visit):
    trained, frame = run("mixed"), table()
    page = visit(pf.views.why(trained, row=1))
    figure = page.locator("figure")
    for row in (2, 30, int(frame.spend.isna().argmax()) + 1):
        x = [None if np.isnan(v) else v for v in trained.data.X[row - 1].tolist()]
        figure.evaluate("(f, x) => f.player.set('x', x.map((v) => v ?? NaN))", x)
        settle(page)
        values = pf.contributions(trained, [row]).values[0]
        written = numbers(figure.evaluate(READ, "amounts")[1:-1])
        np.testing.assert_allclose(written, values[np.argsort(-np.abs(values))], atol=0.0051)
        status, change = figure.get_by_role("status").inner_text(), pf.counterfactual(trained, row)
        said = dict(re.findall(r"(\w+) from [\w .−]+? to ([\w .−]+?)(?:,| and )", status))
        assert said.keys() == change.keys()
        for column, value in change.items():
            assert said[column] == value or numbers([said[column]])[0] == pytest.approx(
                value, abs=0.051
            )
    figure.get_by_label("plan").select_option("for life")
    settle(page)
    assert "plan = for life" in figure.evaluate(READ, "names")


def test_kept_columns_are_not_offered_and_alike_rows_are_the_nearest():
    trained = run("mixed")
    figure = pf.views.why(trained, row=3, keep="plan,calls")
    _, change, alike = figure.value(figure.scene.status)
    assert "plan" not in change and "calls" not in change
    hidden = trained.network.trace(trained.data.X)[-2][1]
    distances = np.linalg.norm(hidden - hidden[2], axis=1)
    named = np.array(re.findall(r"row (\d+)", alike.partition("Most like")[2]), int) - 1
    assert 2 not in named
    np.testing.assert_allclose(distances[named], np.sort(distances)[1:4], atol=1e-9)


def test_past_forty_columns_the_weakest_count_as_one():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(200, 60)), np.linspace(0.01, 1, 60)[:, None] ** 8
    trained = pf.from_model(pf.Network([pf.Layer(weights, [0])]), (X, X @ weights[:, 0]))
    figure = pf.views.why(trained, row=1)
    assert any("21 weakest columns count as one" in note for note in figure.scene.notes)
    assert marked(figure, 0, "bars", "xy")[-1, 1, 0] == pytest.approx(trained.decisions[0])
    assert marked(pf.views.importance(trained), 0, "names", "text")[0] in ("x60", "x59")


def typed_in(trained, rows):
    """For each row with a printed change: the answer promised, and the row as typed."""
    scene, data = pf.views.why(trained, row=1).scene, trained.data
    names, values = "|".join(map(re.escape, data.features)), Evaluator()
    for place in rows:
        values.set({"x": data.X[place]})
        said, new = str(values(scene.status)[1]), data.X[place].copy()
        for name, before, after in re.findall(rf"({names}) from (.+?) to (.+?)(?:, | and )", said):
            assert before != after
            column = data.features.index(name)
            new[column] = data.schema[column].encode([after.replace("−", "-")])[0]
        if said.startswith("Change"):
            yield said.rpartition("becomes ")[2][:-1], new, place


def skewed():
    rng = np.random.default_rng(0)
    X = np.c_[rng.lognormal(-3, 3, 600), rng.normal(size=600)]
    layers = [pf.Layer([[100], [0.01]], [-2], "tanh"), pf.Layer([[3]], [0], "sigmoid")]
    return pf.from_model(pf.Network(layers), (X, 1 * (X[:, 0] > 0.02)))


@pytest.mark.parametrize(
    ("file", "label"),
    [("mlc_churn.csv", "churn"), ("german.csv", 21), ("insurance.csv", "charges"), (None, None)],
)
def test_a_printed_change_does_what_it_says_when_typed_in(file, label, request):
    tables = file and request.getfixturevalue("shared") / "tables"
    trained = pf.train(tables / file, label=label) if file else skewed()
    changes = list(typed_in(trained, [289, 332, *range(0, 600, 12)]))
    assert len(changes) > 35
    for promised, new, place in changes:
        answer = trained.network.decide(new[None])[0]
        assert promised == answer_text(trained, answer) and answer != trained.decisions[place]


def test_one_sentence_gives_the_reasons():
    frame = pd.DataFrame(np.mgrid[:5, :5, 1:4].reshape(3, -1).T, columns=["a", "b", "c"])
    rule = pf.Network([pf.Layer([[3], [2], [-3]], [-4.5], "sigmoid")], list("abc"))
    trained = pf.from_model(rule, (frame, rule.predict(frame)))
    for x, words in {
        (4, 2, 2): "%), mainly because a is 4.",
        (4, 4, 3): "%), mainly because a is 4 and b is 4, although c is 3.",
        (2, 0, 2): "%), mainly because b is 0.",
        (2, 2, 2): "though none of its columns speaks much for that.",
    }.items():
        figure = pf.views.why(trained, x=x)
        assert figure.value(figure.scene.status)[0].endswith(words)


def test_an_answer_that_the_columns_speak_against_is_put_down_to_the_average():
    frame = pd.DataFrame(np.mgrid[:5, :5].reshape(2, -1).T, columns=["a", "b"])
    rule = pf.Network([pf.Layer([[2], [0.5]], [-9.25], "sigmoid")], list("ab"))
    figure = pf.views.why(pf.from_model(rule, (frame, rule.predict(frame))), x=(4, 0))
    said = figure.value(figure.scene.status)[0]
    assert said.endswith("%), as it does on average, although a is 4.")


def test_setting_a_number_draws_its_near_copy_along(visit):
    minutes, other = np.random.default_rng(0).uniform(0, 300, (2, 400)).round(1)
    frame = pd.DataFrame({"minutes": minutes, "left": (70 - 0.2 * minutes).round(2), "x": other})
    trained = pf.train(frame.assign(y=minutes > other), label="y", hidden=[2], epochs=20)
    page = visit(pf.views.why(trained, x=(100, 50, 7)))
    for name, typed, wanted in ("minutes", 250, [250, 20, 7]), ("left", 60, [50, 60, 7]):
        page.get_by_label(name, exact=True).press("Enter")
        page.keyboard.type(f"{typed}\n")
        settle(page)
        assert setting(page.locator("figure"), "x") == pytest.approx(wanted, abs=0.11)


def test_near_copies_are_one_bar_and_dummies_one_menu(visit):
    frame = pd.get_dummies(table().dropna(ignore_index=True), columns=["plan"])
    trained = pf.train(frame.assign(hours=3 * frame.calls), label="churn", hidden=[4], epochs=60)
    bars = marked(pf.views.importance(trained, column="hours"), 0, "names", "text").tolist()
    assert set(bars[:3]) == {"calls (with hours)", "plan", "spend"} and len(bars) == 5
    assert f"depend most on {bars[0]}, {bars[1]} and {bars[2]}." in summary(trained)[0]
    page = visit(pf.views.why(trained, row=1))
    figure = page.locator("figure")
    figure.get_by_label("plan").select_option("yearly")
    settle(page)
    assert setting(figure, "x")[4:7] == [0, 0, 1]
    assert "plan = yearly" in figure.evaluate(READ, "names")


def test_a_reader_who_types_the_change_in_gets_the_answer_promised(visit, shared):
    trained = pf.train(shared / "tables" / "mlc_churn.csv", label="churn")
    page = visit(pf.views.why(trained, row=1))
    figure, names = page.locator("figure"), "|".join(trained.data.features)
    figure.locator("summary", has_text="Set X").click()
    for row in 290, 333:
        figure.evaluate("(f, x) => f.player.set('x', x)", trained.data.X[row - 1].tolist())
        settle(page)
        said = figure.get_by_role("status").inner_text()
        for name, value in re.findall(rf"({names}) from .+? to (.+?)(?:, | and )", said):
            control = figure.get_by_label(name, exact=True)
            if trained.data.schema[trained.data.features.index(name)].categories:
                control.select_option(value)
            else:
                control.press("Enter")
                page.keyboard.type(value + "\n")
        settle(page)
        promised = re.search(r"answer becomes (churn = \w+)", said)[1]
        assert f"says {promised}" in figure.get_by_role("status").inner_text()
