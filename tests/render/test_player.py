"""The player's widgets, gestures and page, worked as a reader works them."""

from dataclasses import replace

import numpy as np
import pytest
from chromium import PHONE, on_screen, setting, settle, swipe
from markdown_it import MarkdownIt

import planefold as pf
from planefold.render import page as pages
from planefold.scene import (
    Button,
    Drag,
    Frame,
    Nearest,
    Panel,
    Points,
    Scene,
    Slider,
    Text,
    Turn,
    control,
    join,
    number,
    settled,
    take,
)

X, LEVEL = control("x", [0.5, 0.5]), control("level", 0)
WORDS = "\n\n".join(["Some words."] * 30)


def plot(*gestures, size=(420, 428)):
    return Panel(Frame((0, 1, 0, 1), size), [Points(X[None])], gestures=gestures)


def figure(*panels, **parts):
    parts.setdefault("status", number(X[0] + LEVEL))
    return pf.Figure(Scene("Title", "", panels or [plot(Drag(X, X))], **parts))


def says(locator, text):
    locator.get_by_role("status").get_by_text(text, exact=True).wait_for(timeout=10_000)


def click_along(page, share):
    box = page.get_by_role("slider").bounding_box()
    page.mouse.click(box["x"] + 8 + share * (box["width"] - 16), box["y"] + box["height"] / 2)


def test_a_slider_with_notches_moves_one_a_key_and_rests_on_one(visit):
    page = visit(figure(widgets=[Slider(LEVEL, "Move", 0, 6, 0.01, seconds=30, notch=1)]))
    for key in ("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft"):
        page.get_by_role("slider").press(key)
    page.wait_for_timeout(1200)
    says(page, "2.50")
    click_along(page, 3.7 / 6)
    says(page, "4.50")
    page.get_by_role("button", name="Play").click()
    page.wait_for_function("document.querySelector('input').value > 4")
    page.get_by_role("button", name="Pause").click()
    says(page, "5.50")


def test_a_number_can_be_typed_and_the_mouse_finds_round_ones(visit):
    page = visit(figure(widgets=[Slider(LEVEL, "age", 29, 77, 0.01, text=number(LEVEL))]))
    shown = page.locator("figure")
    click_along(page, (54.05 - 29) / 48)
    assert setting(shown, "level") == [54]
    page.locator(".pf-reading").click()
    page.keyboard.type("41,25\n")
    assert setting(shown, "level") == [41.25]


def test_a_typed_number_is_read_as_people_write_it_and_a_change_is_said(visit):
    slider = Slider(LEVEL, "amount", 0, 2e6, 0.001, text=number(LEVEL, 0))
    page = visit(figure(widgets=[slider, Slider(control("n", 0), "count", 0, 9, 1, text="3")]))
    shown, remark = page.locator("figure"), page.locator(".pf-remark")
    page.get_by_role("slider", name="amount").focus()
    cases = {"5,000": 5000, "0,125": 0.125, "1,234,567.5": 1234567.5, "6 000": 6000, "2,5": 2.5}
    for typed, meant in (cases | {"7.000,5": 7000.5, "30%": 0.3, "1e3": 1000, "4.000": 4}).items():
        page.keyboard.type(f"{typed}\n")
        settle(page)
        assert setting(shown, "level") == [meant]
        assert remark.first.text_content() == ""
    page.keyboard.type("3,000,000\n")
    page.get_by_text("3,000,000 is past the highest value here, so this is 2000000.").wait_for()
    for typed in ("3x", "0x10", "1,2,3"):
        page.keyboard.type(f"{typed}\n")
        page.get_by_text(f"“{typed}” is not a number, so this stays at 2000000.").wait_for()
    assert setting(shown, "level") == [2e6]
    page.keyboard.press("ArrowLeft")
    remark.first.wait_for(state="hidden")
    page.get_by_role("slider", name="count").focus()
    page.keyboard.type("2.7\n")
    page.get_by_text("This takes 3, the nearest value to 2.7.").wait_for()


def test_a_slow_formula_waits_for_a_pause(visit):
    status = join(number(LEVEL, 0), " ", number(settled(LEVEL), 0))
    page = visit(figure(widgets=[Slider(LEVEL, "level", 0, 9, 1)], status=status))
    moved = """({player}) => {
        player.apply(player.scene.widgets[0], 4);
        player.paint();
        return player.status.textContent;
    }"""
    assert page.locator("figure").evaluate(moved) == "4 0"
    says(page, "4 4")


def test_the_address_keeps_linked_controls(visit):
    mask = control("mask", np.ones(23))
    jump = Slider(LEVEL, "level", 0, 9, 1, then={X: np.stack([LEVEL / 10, 0 * LEVEL])})
    odd = Button(control("presses", 0), "Odd", then={mask: np.arange(23) % 2})
    status = join(number(X[0]), " ", number(np.sum(mask * np.arange(23)), 0))
    linked = figure(widgets=[jump, odd], status=status)
    page = visit(pf.Page("Kept", linked, link=["x", "mask", "level"]))
    page.get_by_role("slider").fill("3")
    page.wait_for_url("**#level=3")  # X follows from it, so the address need not hold X.
    page.reload()
    says(page, "0.30 253")
    page.mouse.click(*on_screen(page.locator("figure"), (0.9, 0.5)))
    page.get_by_role("button", name="Odd").click()
    page.wait_for_url("**mask=*")
    page.reload()
    says(page, "0.90 121")
    page.goto(page.url.partition("#")[0] + "#level=77&x=1,two&mask=~1")
    settle(page)
    says(page, "0.50 253")  # Nothing in that address fits, and nothing is kept from the last one.


def test_reset_brings_back_the_authors_settings(visit):
    press = Button(control("presses", 0), "More", then={LEVEL: LEVEL + 1})
    page = visit(figure(widgets=[press]).at(level=2))
    page.get_by_role("button", name="More").click()
    says(page, "3.50")
    page.get_by_role("button", name="Reset").click()
    says(page, "2.50")


def test_a_click_reaches_as_far_as_it_is_told(visit):
    cells = np.array([[0.25, 0.5], [0.75, 0.5]])
    page = visit(figure(plot(Nearest(LEVEL, cells, click=True, reach=80))))
    page.mouse.click(*on_screen(page.locator("figure"), (0.6, 0.6)))
    says(page, "1.50")


def test_play_stays_put_as_the_verdict_grows(visit):
    status = take(["Short.", "Many more words than fit on a line. " * 9], LEVEL)
    page = visit(figure(widgets=[Slider(LEVEL, "Move", 0, 1, 1, seconds=1)], status=status))
    before = page.locator(".pf-play").bounding_box()
    page.get_by_role("slider").fill("1")
    page.get_by_text("Many more").wait_for()
    assert page.locator(".pf-play").bounding_box() == before


def test_linked_figures_share_a_control_and_those_out_of_sight_catch_up(visit, tmp_path):
    parts = [figure().at(x=[0.2, 0.2]).scene, WORDS * 3, figure().scene]
    (tmp_path / "linked.html").write_text(pages.html("Linked", parts, link=["x"]), "utf-8")
    page = visit(tmp_path / "linked.html")
    first, second = page.locator("figure").all()
    page.mouse.click(*on_screen(first, (0.9, 0.5)))
    says(first, "0.90")
    says(second, "0.90")
    second.get_by_role("button", name="Reset").click()
    first.scroll_into_view_if_needed()
    says(first, "0.20")
    with pytest.raises(pf.PlanefoldError, match="Cannot link x"):
        other = replace(parts[0], panels=[], status=number(control("x", 1)), settings={})
        pages.html("Linked", [parts[0], other], link=["x"])


@pytest.mark.parametrize("gesture", [Drag(X, X), Turn(X)], ids=["drag", "turn"])
def test_a_swipe_on_a_plot_scrolls_and_moves_nothing(gesture, visit):
    page = visit(pf.Page("Swipes", figure(plot(gesture)), WORDS), **PHONE)
    shown = page.locator("figure")
    sideways = on_screen(shown, (0.5, 0.5)), (80, 0)
    swipe(page, *sideways)
    assert setting(shown, "x")[0] > 0.6
    before = setting(shown, "x")
    swipe(page, on_screen(shown, (0.2, 0.1)), (12, -90))
    assert page.evaluate("scrollY") > 30
    assert setting(shown, "x") == before


def test_on_a_phone_a_wide_panel_is_swiped_and_two_plots_are_seen_together(visit):
    pair, wide = figure(plot(Drag(X, X)), plot()), figure(plot(size=(900, 300)))
    page = visit(pf.Page("Phone", pair, wide), **PHONE)
    upper, lower, _ = (panel.bounding_box() for panel in page.locator(".pf-panel").all())
    assert lower["y"] + lower["height"] - upper["y"] < PHONE["viewport"]["height"]
    swipe(page, on_screen(page.locator("figure").last, (0.3, 0.5)), (-150, 0))
    assert page.locator(".pf-panel").last.evaluate("panel => panel.scrollLeft") > 80
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]


def test_no_text_is_under_11_pixels_on_a_phone(visit):
    small = Panel(Frame((0, 1, 0, 1)), [Text(np.array([[0.5, 0.5]]), "0.25", size=7)])
    page = visit(figure(small), **PHONE)
    font = page.evaluate("""() => new Promise((done) => {
        const {prototype} = CanvasRenderingContext2D;
        prototype.fillText = function () { done(this.font); };
        document.querySelector("figure").player.surfaces[0].repaint();
    })""")
    assert font.startswith("11px")


def test_a_reload_keeps_the_readers_place(visit):
    page = visit(pf.Page("Long", *[figure(), WORDS] * 4), **PHONE)
    third = page.locator("figure").nth(2)
    third.evaluate("figure => { figure.scrollIntoView(); scrollBy(0, 77); }")
    before = third.bounding_box()["y"]
    page.reload()
    page.wait_for_selector("html[data-ready]", state="attached")
    settle(page)
    assert third.bounding_box()["y"] == pytest.approx(before, abs=2)


def test_prose_has_contents_folds_and_maths(visit):
    first = "[contents]\n\n## Twice\n\n::: Answer\nIt is $\\frac{1}{2}$.\n:::\n\n$$\nx^2 < 1\n$$"
    page = visit(pf.Page("Prose", first, figure(notes=["Small words."]), WORDS, "## Twice", WORDS))
    assert not page.locator("mfrac").is_visible()
    assert not page.get_by_text("Small words.").is_visible()
    page.get_by_text("Answer").click()
    assert page.locator("mfrac").is_visible()
    assert page.locator("math[display=block]").text_content() == "x2<1"
    page.get_by_role("navigation").get_by_role("link").last.click()
    assert page.locator("h2").last.bounding_box()["y"] < 200


def test_a_networks_own_latex_is_typeset_a_line_for_each_neuron(visit):
    layers = [pf.Layer(-np.ones((2, n)), np.ones(n), "tanh") for n in (2, 2, 1)]
    latex = pf.Network(layers).formula(latex=True)
    page = visit(pf.Page("Formula", f"$$\n{latex}\n$$"))
    assert page.locator("mtr").count() == latex.count("&") > 1
    assert "&" not in page.locator("math").text_content()


def test_dollars_and_a_users_text_stay_text(visit):
    own = "$x$ [contents] ::: a"
    plain = ["It costs $5 and $10, or $5-$10.", "From 5$ to 10$.", "$\\frac{$ and $x^$"]
    page = visit(pf.Page("Text", *plain, pf.Page.literal(own), "$\\text{<b>bold</b>}$"))
    assert page.locator(".prose").all_inner_texts()[:4] == [*plain, own]
    assert page.locator("math").text_content() == "<b>bold</b>"


def test_a_notebooks_output_stays_whole_in_an_export_to_markdown(visit, tmp_path):
    text = f"<html data-ready><meta charset=utf-8>\n\n{figure()._repr_html_()}\n\nAfter."
    (tmp_path / "cell.html").write_text(MarkdownIt().render(text), "utf-8")
    says(visit(tmp_path / "cell.html").frame_locator("iframe"), "0.50")


@pytest.mark.parametrize(("is_light", "theme"), [("true", "light"), ("false", "dark")])
def test_in_a_notebook_a_figure_suits_its_window_and_theme(visit, tmp_path, is_light, theme):
    """The frame is as tall as its page, so a picture that followed its height would only grow."""
    output = pf.Page("Tall", figure(), WORDS)._repr_html_()
    host = f"<html data-ready><meta charset=utf-8><body data-jp-theme-light={is_light}>{output}"
    (tmp_path / "cell.html").write_text(host, "utf-8")
    page = visit(tmp_path / "cell.html", viewport={"width": 1200, "height": 700})
    shown = page.frame_locator("iframe").locator("html[data-ready] figure")
    page.wait_for_function("document.querySelector('iframe').clientHeight > 1000")
    assert shown.locator(".pf-panel").bounding_box()["height"] < 500
    assert shown.evaluate("figure => figure.player.theme") == theme
