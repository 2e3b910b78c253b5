"""The main job's page, in a real browser."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from chromium import on_screen, setting, settle
from runs import forward, numbers, run

import planefold as pf
from planefold.views.dense_context import DenseContext

PHONE = {"viewport": {"width": 375, "height": 740}, "has_touch": True, "device_scale_factor": 2}


def figure_titled(page, words):
    return page.locator("figure", has=page.locator(".pf-title", has_text=words))


def assert_verdict_is_true(figure, network):
    """The live text is Python's forward pass at X."""
    x, text = setting(figure, "x"), figure.get_by_role("status").inner_text()
    steps = forward(network, x)
    name, chance = re.search(r"X is (\w+) \(([\d.]+)%", text).groups()
    assert name == network.classes[steps[-1][1].argmax()]
    assert chance == f"{100 * steps[-1][1].max():.1f}"
    shown = numbers(
        re.search(r"= (\S+), and tanh makes that (?:over |under )?(\S+)$", text).groups()
    )
    np.testing.assert_allclose(shown, [steps[0][0][0], steps[0][1][0]], atol=0.005)
    return np.array(x)


def picture(figure, panel=0):
    return figure.locator(".pf-panel canvas").nth(panel).evaluate("c => c.toDataURL()")


@pytest.mark.parametrize("name", ["fruit", "penguins"])
def test_dragging_x_and_moving_its_sliders(name, visit):
    trained, page = run(name), visit(pf.explain(run(name)))
    figure, window = figure_titled(page, "Follow one point"), DenseContext.of(trained).window
    page.mouse.move(*on_screen(figure, window.reshape(2, 2).mean(axis=1)))
    page.mouse.down()
    for share in ([0.2, 0.7], [0.8, 0.6], [0.55, 0.2]):
        before, goal = picture(figure, 1), window[::2] + np.diff(window)[::2] * share
        page.mouse.move(*on_screen(figure, goal), steps=3)
        settle(page)
        x = assert_verdict_is_true(figure, trained.network)
        assert (np.abs(trained.plane.project(x) - goal) < np.diff(window)[::2] / 100).all()
        assert picture(figure, 1) != before
    page.mouse.up()
    figure.get_by_text("Set X feature by feature").click()
    for i, feature in enumerate(trained.data.features):
        slider = figure.get_by_role("slider", name=feature)
        slider.press("End")
        settle(page)
        x[i] = float(slider.get_attribute("max"))
        np.testing.assert_allclose(assert_verdict_is_true(figure, trained.network), x)


def test_a_row_is_named_on_hover_and_becomes_x_on_a_click(visit):
    trained, page = run("penguins"), visit(pf.explain(run("penguins")))
    figure, context = figure_titled(page, "Follow one point"), DenseContext.of(trained)
    xy = trained.plane.project(context.X)
    row = xy[:, 0].argmax()
    place = on_screen(figure, xy[row])
    before = [picture(figure, panel) for panel in range(2)]
    page.mouse.move(*place)
    settle(page)
    assert setting(figure, "hover") == [row]
    assert all(picture(figure, panel) != before[panel] for panel in range(2))
    view = pf.views.probe(trained).at(hover=row)
    source = context.shown[row]
    name = f"row {trained.data.row_numbers[source]}: {trained.data.labels[source]}"
    assert view.value(view.scene.panels[1].mark("row name").text) == name
    page.mouse.click(*place)
    settle(page)
    np.testing.assert_array_equal(assert_verdict_is_true(figure, trained.network), context.X[row])


def test_the_move_and_epoch_sliders(visit):
    trained, page = run("fruit"), visit(pf.explain(run("fruit")))
    warp, training = figure_titled(page, "bends space"), figure_titled(page, "as it learns")
    page.get_by_role("tab", name="Bend space").click()
    settle(page)
    before = picture(warp)
    warp.get_by_role("slider", name="Move").fill("2")
    settle(page)
    assert picture(warp) != before
    shift = numbers(re.search(r"\((.*), (.*)\)", warp.get_by_role("status").inner_text()).groups())
    np.testing.assert_allclose(shift, trained.network.layers[0].bias, rtol=0.005)
    page.get_by_role("tab", name="Bend space").press("ArrowRight")
    training.get_by_role("slider", name="Epoch").fill("0")
    settle(page)
    assert not warp.is_visible()
    rows = ~trained.held_out
    chances = forward(trained.at(0), trained.data.X[rows])[-1][1]
    loss = -np.log(chances[np.arange(rows.sum()), trained.data.y[rows]]).mean()
    shown = re.search(
        r"Epoch 0, training loss ([\d.]+)", training.get_by_role("status").inner_text()
    )
    assert float(shown[1]) == pytest.approx(loss, 0.005)
    training.get_by_role("button", name="Play").click()
    page.wait_for_selector(".pf-status:has-text('Epoch 0,')", state="detached")


def test_a_phone_a_finger_and_a_keyboard(visit):
    trained, page = run("fruit"), visit(pf.explain(run("fruit")), **PHONE)
    figure = figure_titled(page, "Follow one point")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    canvas = figure.locator(".pf-panel canvas").first
    assert canvas.evaluate("c => c.width / c.clientWidth") == pytest.approx(2, 0.01)
    page.touchscreen.tap(*on_screen(figure, [148, 6.5]))
    settle(page)
    x = assert_verdict_is_true(figure, trained.network)
    np.testing.assert_allclose(x, [148, 6.5], atol=0.3)
    canvas.press("ArrowLeft")
    settle(page)
    assert assert_verdict_is_true(figure, trained.network)[0] < x[0]


def test_one_x_serves_the_whole_page(visit):
    trained, page = run("mixed"), visit(pf.explain(run("mixed")))
    why, probe = figure_titled(page, "Why X"), figure_titled(page, "Follow one point")
    why.get_by_label("plan").select_option("for life")
    probe.scroll_into_view_if_needed()
    probe.get_by_text("plan\xa0=\xa0for life").wait_for()
    mistakes, before = figure_titled(page, "goes wrong"), setting(why, "x")
    mistakes.locator("tbody tr").first.click()
    settle(page)
    x = np.array(setting(why, "x"))
    place = np.isclose(trained.data.X, x, equal_nan=True, rtol=1e-4).all(axis=1).argmax()
    assert not np.array_equal(x, before, equal_nan=True)
    assert trained.held_out[place] and trained.decisions[place] != trained.data.y[place]


def test_the_theme_follows_the_reader(visit):
    figure = pf.views.regions(run("fruit"))
    light, dark = (visit(figure, color_scheme=scheme) for scheme in ("light", "dark"))
    assert dark.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 29)"
    assert picture(light.locator("figure")) != picture(dark.locator("figure"))


def test_a_wide_model_gives_a_bounded_page(visit):
    rng = np.random.default_rng(0)
    sizes = [(784, 256, "relu"), (256, 128, "relu"), (128, 10, "softmax")]
    layers = [pf.Layer(rng.normal(size=(a, b)) / a**0.5, np.zeros(b), f) for a, b, f in sizes]
    network, X = pf.Network(layers), rng.normal(size=(10_000, 784))
    explained = pf.explain(pf.from_model(network, (X, network.predict(X))))
    assert len(explained.html()) <= 10_000_000
    page = visit(explained)
    figure = figure_titled(page, "Follow one point")
    assert "a sample of" in figure.locator(".pf-hint").inner_text()
    figure.get_by_text("Set X feature by feature").click()
    figure.get_by_label("feature", exact=True).select_option("x700")
    figure.get_by_role("slider").press("End")
    settle(page)
    x = setting(figure, "x")
    assert x[699] > 2
    chance = re.search(r"\(([\d.]+)%", figure.get_by_role("status").inner_text())[1]
    assert chance == f"{100 * forward(network, x)[-1][1].max():.1f}"


NAMES = ["</script><img src=x>", "$a$ \\frac *b* [red]_c_", "=\"é\" 'Жук' &amp; | `d`"]


def test_users_text_stays_text_and_nothing_else_leaks(visit, tmp_path):
    import pandas as pd

    data = pf.dataset("fruit")
    table = pd.DataFrame(data.X, columns=NAMES[:2]).assign(owner="private-name", pin=31337.5)
    table[NAMES[2]] = np.array(NAMES)[data.y]
    table.to_csv(path := tmp_path / "<b>&'.csv", index=False)
    explained = pf.explain(pf.train(pf.dataset(path, label=NAMES[2], features=NAMES[:2])))
    page = visit(explained)
    assert page.title() == page.locator("h1").inner_text() == f"How a network predicts {NAMES[2]}"
    assert page.locator(".prose td:first-child").all_text_contents() == sorted(NAMES)
    assert page.locator(".pf-legend li").all_inner_texts()[:3] == sorted(NAMES)
    assert "<b>&'.csv" in page.locator("main").text_content()
    assert page.locator("img, b").count() == 0
    held = page.evaluate(
        "JSON.stringify([...document.querySelectorAll('figure')].map(f => f.player.scene))"
    )
    for secret in ("private-name", "31337.5", str(tmp_path), str(pf.__path__[0])):
        assert secret not in held and secret not in explained.html()


def test_one_seed_gives_one_page_in_any_process():
    code = "import planefold as pf; print(ascii(pf.explain(pf.train('fruit')).html()))"
    pages = {
        subprocess.check_output(
            [sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": n}
        )
        for n in "123"
    }
    assert len(pages) == 1
