import re
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from PIL import Image
from runs import run

import planefold as pf
from planefold.lessons.words import STORED
from planefold.render import lettering, printing
from planefold.render.collisions import faults
from planefold.scene import Frame, Key, Panel, Points, Scene, Text
from planefold.scene.panel import Viewport
from planefold.scene.theme import Theme, class_colour
from planefold.scene.words import width, wrap

SVG = "{http://www.w3.org/2000/svg}"


def chart(panels=1):
    marks = [Points(np.array([[0.3, 0.3]]), class_colour(0)), Text(np.array([[0.5, 0.7]]), "in")]
    panel = Panel(Frame((0, 1, 0, 1)), marks, "Heading", ("across", "up"), note="A slice")
    keys = [Key.point("_one $", fill=class_colour(0)), Key.line("two", class_colour(1))]
    return pf.Figure(Scene("Title", "Caption", [panel] * panels, keys, status="Now", notes=["N"]))


def points_of(path):
    """Each text of an SVG, and its size."""
    texts = ElementTree.parse(path).getroot().iter(f"{SVG}text")
    return {t.text: float(re.search(r"([\d.]+)px", t.get("style"))[1]) for t in texts}


def test_the_lens_is_legible_across_a_page(tmp_path):
    pf.views.lens(pf.load(STORED)).save(tmp_path / "a.svg", width="180mm")
    assert min(points_of(tmp_path / "a.svg").values()) >= 6


@pytest.mark.parametrize("view", [view for view in pf.views.VIEWS if view != "lens"])
@pytest.mark.parametrize("name", ["relu", "penguins"])
def test_every_view_is_legible_in_a_column(view, name, tmp_path):
    figure = pf.views.VIEWS[view](run("relu" if view == "pieces" else name))
    figure.save(tmp_path / "a.svg", width="84mm")
    assert min(points_of(tmp_path / "a.svg").values()) >= 6
    layout = printing.lay_out(figure.scene.still, 84 / 25.4, Theme())
    assert faults(layout.viewports, lettering.FAMILY) == []


@pytest.mark.parametrize("font", ["sans-serif", "serif", "monospace"])
@pytest.mark.parametrize(("given", "inches", "size"), [("3.3in", 3.3, 8), ("17 cm", 6.693, 10)])
def test_a_still_has_the_width_and_text_size_asked_for(tmp_path, font, given, inches, size):
    for suffix in ("svg", "pdf", "png"):
        chart(2).save(tmp_path / f"a.{suffix}", width=given, font_size=size, theme={"font": font})
    sizes = points_of(tmp_path / "a.svg")
    assert sizes["across"] == pytest.approx(size, abs=0.01)
    assert {"(a) Heading", "(b) Heading"} <= set(sizes)
    box = re.search(rb"MediaBox \[ 0 0 ([\d.]+)", (tmp_path / "a.pdf").read_bytes())
    assert float(box[1]) == pytest.approx(72 * inches, abs=0.15)
    assert lettering.GENERIC[font].replace(" ", "").encode() in (tmp_path / "a.pdf").read_bytes()
    with Image.open(tmp_path / "a.png") as png:
        assert png.width / png.info["dpi"][0] == pytest.approx(inches, abs=0.002)


def test_a_browser_finds_no_text_overlapping_or_outside(tmp_path, browser):
    pf.views.probe(run("fruit")).save(tmp_path / "a.svg", width="170mm")
    page = browser.new_page()
    page.goto((tmp_path / "a.svg").as_uri())
    whole, *boxes = page.evaluate(
        """[...document.querySelectorAll("svg, text")].filter(t => !/rotate\\((?!-?0 |-90)/
        .test(t.getAttribute("transform"))).map(t => t.getBoundingClientRect())
        .map(r => [r.left, r.top, r.right, r.bottom])"""
    )
    page.close()
    boxes = np.add(boxes, [1.5, 1.5, -1.5, -1.5])  # A line's box is taller than its ink.
    assert len(boxes) > 40 and (boxes[:, :2] > whole[:2]).all() and (boxes[:, 2:] < whole[2:]).all()
    for a, b in combinations(boxes, 2):
        assert (np.minimum(a[2:], b[2:]) <= np.maximum(a[:2], b[:2])).any()


def test_a_crowded_diagram_is_refused_with_a_width_that_serves(tmp_path):
    words = Text(np.array([[60.0 + 70 * i, 50] for i in range(12)]), "a long one")
    figure = pf.Figure(Scene("", "", [Panel(Frame.pixels((900, 100)), [words])]))
    with pytest.raises(pf.PlanefoldError, match="It needs width=") as refusal:
        figure.save(tmp_path / "a.pdf", width="84mm")
    assert not list(tmp_path.iterdir())
    figure.save(tmp_path / "a.svg", width=re.search(r"'(.*mm)'", str(refusal.value)[-20:])[1])
    assert points_of(tmp_path / "a.svg")["a long one"] >= 6


def test_collisions_are_found_at_any_angle():
    def found(xy, angle):
        text = Text(np.array(xy, float), "some words", angle=angle)
        return faults([Viewport(Frame.pixels((200, 200)), [text])], lettering.FAMILY)

    assert found([[100, 100], [130, 105]], 0) == ["'some words' overlaps 'some words'"]
    assert found([[100, 100], [110, 110]], 45) and not found([[100, 100], [110, 90]], 45)
    assert found([[10, 100]], 0) == ["'some words' is cut off"] and not found([[10, 100]], 90)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        *(("a.pdf", {"width": w}, "with its unit") for w in (84, "wide", "-3in", "1mm")),
        ("a.pdf", {"width": "84mm", "size": (500, 500)}, "replaces size"),
        ("a.html", {"width": "84mm"}, "in print"),
        ("a.pdf", {"width": "84mm", "font_size": 3}, "from 6 to 24"),
    ],
)
def test_bad_options_are_refused(tmp_path, name, options, message):
    with pytest.raises(pf.PlanefoldError, match=message):
        chart().save(tmp_path / name, **options)


def test_every_word_can_be_replaced_or_removed(tmp_path):
    figure = chart().titled(
        "T", "", status="", notes="", legend=["un", ""], headings=["H"], axes="x,y"
    )
    figure.save(tmp_path / "a.svg")
    words = {text for text in points_of(tmp_path / "a.svg") if text[0].isalpha()}
    assert words == {"T", "un", "H", "x", "y", "in"}
    with pytest.raises(pf.PlanefoldError, match="legend takes 2 texts"):
        chart().titled(legend=["one"])


def test_text_without_spaces_wraps_whole():
    text = "神经网络弯曲空间。" * 6
    lines = wrap(text, 100, 12)
    assert "".join(lines) == text and max(width(line, 12) for line in lines) <= 100
    assert not any(line.startswith("。") for line in lines)


def test_axes_follow_the_users_settings_and_get_a_legend(tmp_path):
    settings = {
        "font.family": "serif",
        "font.size": 7,
        "axes.titlesize": 11,
        "axes.facecolor": "#eeddcc",
        "axes.prop_cycle": "cycler(color=['#008000', '#800000'])",
        "svg.fonttype": "none",
    }
    with matplotlib.rc_context(settings):
        sheet = Figure((3.3, 3.3), dpi=100)
        ax = sheet.subplots()
        chart().draw(ax)
        point, line = ax.get_legend_handles_labels()[0]
        ax.legend()
        sheet.savefig(tmp_path / "a.svg")
        FigureCanvasAgg(sheet).draw()
    assert (to_hex(point.get_markerfacecolor()), to_hex(line.get_color())) == ("#008000", "#800000")
    sizes = points_of(tmp_path / "a.svg")
    assert (sizes["Heading"], sizes["across"]) == (11, 7)
    assert sizes["in"] == pytest.approx(7, abs=0.5) and "_one $" in "".join(sizes)
    assert re.search(r"DejaVu Serif[^>]*>in<", (tmp_path / "a.svg").read_text())
    picture = np.asarray(sheet.canvas.buffer_rgba())[::-1, :, :3]
    (x, y), (u, v) = ax.transData.transform([(0.3, 0.3), (0.6, 0.3)]).astype(int)
    assert (picture[y, x].tolist(), picture[v, u].tolist()) == ([0, 128, 0], [238, 221, 204])


def test_a_tall_figure_says_what_width_fits_a_page(tmp_path, capsys):
    labelled = replace(
        chart().scene.panels[0], labels=("a very long label for this axis, too",) * 2
    )
    pf.Figure(Scene("", "", [labelled] * 4)).save(tmp_path / "a.svg", width="84mm", letters=False)
    assert re.search(r"taller than a page. It needs width='1\d\dmm'", capsys.readouterr().err)
    assert "Heading" in points_of(tmp_path / "a.svg")


def test_a_legend_keeps_clear_of_the_rows():
    corner = Points(np.random.default_rng(0).uniform(0.7, 1, (50, 2)))
    panel = Panel(Frame((0, 1, 0, 1)), [corner], labels=("x", "y"))
    ax = Figure().subplots()
    pf.Figure(Scene("", "", [panel], [Key.point("one")])).draw(ax)
    legend = ax.legend()
    FigureCanvasAgg(ax.figure).draw()
    assert not legend.get_window_extent().count_contains(ax.transData.transform(corner.xy))


@pytest.mark.parametrize("view", ["graph", "backprop"])
@pytest.mark.parametrize(
    ("data", "hidden"),
    [("heart", [8, 8]), ("xor", [4, 2]), ("penguins", [2] * 3), ("moons", [2] * 4)],
)
def test_a_small_networks_diagram_fits_a_column_and_a_phone(view, data, hidden, tmp_path):
    figure = pf.views.VIEWS[view](pf.train(data, hidden=hidden, epochs=30, restarts=1))
    figure.save(tmp_path / "a.svg", width="84mm")
    assert min(points_of(tmp_path / "a.svg").values()) >= 6
    assert (
        faults(printing.lay_out(figure.scene, 84 / 25.4, Theme()).viewports, lettering.FAMILY) == []
    )
    assert figure.scene.panels[0].frame.size[0] <= 436


def test_a_tick_takes_the_room_that_its_neighbours_leave():
    ticks = np.array([0.2, 0.8, 0.92, 9, 9, 9]), ["40", "60", "missing", "", "", ""]
    panel = Panel(Frame((0, 1, 0, 1)), [], labels=("x", None), ticks=(ticks, None))
    assert panel.viewports[0].marks[-1].text == ticks[1]


def test_three_panels_are_narrowed_to_fit_a_page(tmp_path, capsys):
    pf.views.training(run("fruit")).titled("", "").save(tmp_path / "a.svg", width="84mm")
    assert "taller" not in capsys.readouterr().err
