import os
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image as Picture

import planefold as pf
from planefold.render import lettering
from planefold.render.canvas import Canvas
from planefold.render.still import pixels
from planefold.scene import Frame, Image, Key, Panel, Paths, Points, Scene, Text
from planefold.scene.formula import Evaluator
from planefold.scene.layout import lay_out
from planefold.scene.theme import PAPER, class_colour, palette

pytestmark = pytest.mark.filterwarnings("error")

SVG = "{http://www.w3.org/2000/svg}"
TYPED = [
    "$5 to $9",
    r"a\b \$x_1^2",
    "</script><b>&\"'",
    "crème",
    "Ελλάδα",
    "Москва",
    "مرحبا",
    "a--b",
]
UNASSIGNED = "\U000e0fff\U000e0ffe"
ODD_SETTINGS = {
    "text.usetex": True,
    "font.family": "serif",
    "font.style": "italic",
    "font.stretch": "condensed",
    "font.size": 30,
    "svg.fonttype": "path",
    "svg.image_inline": False,
    "pdf.use14corefonts": True,
    "path.sketch": (1, 100, 2),
    "image.origin": "lower",
    "figure.frameon": False,
    "figure.autolayout": True,
    "savefig.bbox": "tight",
    "savefig.transparent": True,
}
if matplotlib.__version_info__ >= (3, 11):
    ODD_SETTINGS["font.enable_last_resort"] = False
needs_poppler = pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs Poppler")


def colour(index, theme="light"):
    return (palette(theme)[int(class_colour(index)), :3] * 255).round()


def quarters():
    """Colours 0 to 3, row by row from the lower left, with a disc of colour 4 between them."""
    cells = class_colour(np.arange(4.0).reshape(2, 2)).repeat(20, 0).repeat(20, 1)
    marks = [
        Image(cells, np.array([-2.0, 2, -2, 2])),
        Points(np.zeros((1, 2)), class_colour(4), 60),
        Paths(np.array([[[-1, -0.9], [1, -0.9]]]), dash=3),
        Text(np.array([[0, 0.9]]), "inside", halo=1),
    ]
    return Panel(Frame((-1, 1, -1, 1)), marks, "A panel", ("across", "up"))


def figure_of(panels=1, keys=("one", "two"), title="A title"):
    legend = [Key.point(label, fill=class_colour(i)) for i, label in enumerate(keys)]
    caption, notes = "How to read the picture. " * 5, ["Some small print."] * 4
    scene = Scene(title, caption, [quarters()] * panels, legend, status="A status.", notes=notes)
    return pf.Figure(scene)


def assert_quarters(picture, to_pixels):
    for index, xy in enumerate([(-0.5, -0.5), (0.5, -0.5), (-0.5, 0.5), (0.5, 0.5), (0, 0)]):
        x, y = np.round(to_pixels(xy)).astype(int)
        assert np.asarray(picture)[-1 - y, x, :3] == pytest.approx(colour(index), abs=2)


def opened(path, dpi=144):
    if path.suffix == ".pdf":
        subprocess.run(["pdftoppm", "-r", str(dpi), "-png", "-singlefile", path, path], check=True)
        path = path.with_name(path.name + ".png")
    with Picture.open(path) as picture:
        return np.array(picture.convert("RGB"))


@pytest.mark.parametrize("suffix", [".png", pytest.param(".pdf", marks=needs_poppler)])
def test_marks_land_where_the_window_puts_them(tmp_path, suffix):
    figure, path = figure_of(), tmp_path / f"a{suffix}"
    figure.save(path, size=(900, 540))
    box = next(
        i.box for i in Canvas(figure.scene, (900, 540), "light").items if isinstance(i.mark, Image)
    )
    assert opened(path).shape == (540, 900, 3)
    assert_quarters(opened(path), lambda xy: box[::2] + np.add(xy, 1) / 2 * np.diff(box)[::2])


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_an_svg_looks_like_the_png(tmp_path, browser, theme):
    figure_of().save(tmp_path / "a.svg", size=(900, 540), theme=theme)
    page = browser.new_page(viewport={"width": 600, "height": 360}, device_scale_factor=1.5)
    page.goto((tmp_path / "a.svg").as_uri())
    page.screenshot(path=tmp_path / "a.png")
    page.close()
    shown, still = opened(tmp_path / "a.png"), pixels(figure_of().scene, (900, 540), theme)
    assert shown[0, 0] == pytest.approx(palette(theme)[PAPER, :3] * 255)
    assert np.abs(shown - still[..., :3].astype(int)).mean() < 2.5


@pytest.mark.parametrize("panels", [1, 3, 4, 8])
@pytest.mark.parametrize("size", [(1280, 720), (800, 800), (720, 1280), (64, 64), (2000, 99), None])
def test_a_layout_cuts_nothing_off_and_overlaps_nothing(panels, size):
    scene = figure_of(panels, [f"class {'long ' * (i % 4)}{i}" for i in range(15)]).scene
    canvas = Canvas(scene, size, "light")
    areas = np.array(sorted({item.area for item in canvas.items}))
    assert areas.min() >= 0 and (areas[:, 1::2] <= canvas.size).all()
    for a, b in combinations(areas, 2):
        assert (np.minimum(a[1::2], b[1::2]) <= np.maximum(a[::2], b[::2])).any()
    for item in canvas.items:
        mark = item.bound(Evaluator()).mark
        if isinstance(mark, Text) and not np.any(mark.align):
            for line in np.atleast_1d(mark.text).tolist():
                length = lettering.outline(line, bold=bool(mark.bold)).vertices[:, 0].max()
                assert mark.xy[0, 0] + length * mark.size <= item.frame.size[0]
    if size and min(size) > 700:
        covered = sum(
            np.prod(np.diff(i.area)[::2]) for i in canvas.items if isinstance(i.mark, Image)
        )
        assert covered > 0.39 * np.prod(size)


def test_text_in_an_svg_is_as_typed_and_the_marks_are_vectors(tmp_path, capsys):
    scene = figure_of(keys=[*TYPED, "bell\x07\ufffe\ud800"], title="<&> $x$").scene
    panel = replace(quarters(), parts=quarters().marks[1:])
    pf.Figure(replace(scene, panels=[panel])).save(tmp_path / "a.svg")
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    texts = {text.text for text in root.iter(f"{SVG}text")}
    assert texts >= {*TYPED, "bell\ufffd\ufffd\ufffd", "<&> $x$", "inside", "across"}
    assert not list(root.iter(f"{SVG}image"))
    assert "No installed font" not in capsys.readouterr().err


@needs_poppler
def test_text_in_a_pdf_is_as_typed(tmp_path):
    figure_of(keys=TYPED).save(tmp_path / "a.pdf")
    text = subprocess.check_output(["pdftotext", tmp_path / "a.pdf", "-"], encoding="utf-8")
    unshaped = [] if matplotlib.__version_info__ >= (3, 11) else ["مرحبا"]
    assert [typed for typed in TYPED if typed not in text] == unshaped


def test_dollars_are_drawn_and_arabic_letters_join():
    def length(text):
        return np.ptp(lettering.outline(text).vertices[:, 0])

    assert length("$x$") > 2.5 * length("x")
    if matplotlib.__version_info__ >= (3, 11):  # Earlier ones do not shape text.
        assert length("ببب") < 2 * length("ب")


def test_a_character_of_another_installed_font_is_found(tmp_path, capsys, caplog):
    """Matplotlib brings the STIX fonts, which have this script letter. DejaVu Sans does not."""
    assert lettering.families("\U0001d49c")[-1] not in (
        lettering.FAMILY,
        lettering.LAST_RESORT,
    )
    for suffix in (".png", ".svg", ".pdf"):
        figure_of(keys=["\U0001d49c"], title="\U0001d49c").save(tmp_path / f"a{suffix}")
    assert not capsys.readouterr().err and not caplog.records


def test_characters_that_no_font_has_get_one_remark(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(lettering, "_unmet", [])
    figure = figure_of(keys=[f"a{UNASSIGNED}"], title=UNASSIGNED)
    for suffix in (".png", ".pdf", ".svg"):
        figure.save(tmp_path / f"a{suffix}")
    (said,) = capsys.readouterr().err.splitlines()
    assert "No installed font has" in said and "U+E0FF" in said
    assert UNASSIGNED in (tmp_path / "a.svg").read_text("utf-8")


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_the_users_settings_neither_matter_nor_change(tmp_path, suffix):
    figure_of().save(tmp_path / f"a{suffix}")
    lettering.outline.cache_clear()
    lettering._file.cache_clear()
    with matplotlib.rc_context(ODD_SETTINGS):
        figure_of().save(tmp_path / f"b{suffix}")
        assert matplotlib.rcParams["text.usetex"]
    assert (tmp_path / f"a{suffix}").read_bytes() == (tmp_path / f"b{suffix}").read_bytes()


def test_no_system_font_and_no_folder_for_settings_are_needed(tmp_path):
    """A folder inside a file cannot be written to, even by root."""
    (tmp_path / "file").touch()
    bare = {"MPLCONFIGDIR": str(tmp_path / "file" / "config"), "MPL_IGNORE_SYSTEM_FONTS": "1"}
    script = (
        "import planefold as pf; from planefold.scene import *;"
        "figure = pf.Figure(Scene('Москва', '', [Panel(Frame((0, 1, 0, 1)), [], 'x')]));"
        "[figure.save('a' + suffix) for suffix in ('.png', '.svg', '.pdf')]"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | bare, check=True)
    scene = Scene("Москва", "", [Panel(Frame((0, 1, 0, 1)), [], "x")])
    assert np.abs(opened(tmp_path / "a.png") - pixels(scene)[..., :3].astype(int)).mean() < 0.1


@pytest.mark.parametrize("suffix", [".png", pytest.param(".pdf", marks=needs_poppler)])
@pytest.mark.parametrize("layout", [None, "tight", "constrained"])
def test_a_panel_is_drawn_in_the_data_coordinates_of_the_users_axes(tmp_path, suffix, layout):
    figure = Figure((8, 4), dpi=100, layout=layout)
    plain, flipped = figure.subplots(1, 2)
    panel = replace(quarters(), title="$5 or $\\nonsense{", labels=("Ελλάδα $a$", "\U0001d49c"))
    pf.Figure(Scene("", "", [panel, panel])).draw([plain, flipped])
    flipped.set(xlim=(3, -1), ylim=(0.8, -0.8))
    figure.savefig(tmp_path / f"a{suffix}")
    assert (plain.get_title(), plain.get_xlabel()) == ("$5 or $\\nonsense{", "Ελλάδα $a$")
    for ax in (plain, flipped):
        assert_quarters(opened(tmp_path / f"a{suffix}", 100), ax.transData.transform)


def test_the_user_draws_over_a_panel_and_a_bare_one_keeps_its_paper():
    figure = Figure((3, 3), dpi=100)
    ax = figure.subplots()
    panel = replace(quarters(), parts=quarters().marks[1:], labels=(None, None))
    pf.Figure(Scene("", "", [panel])).draw(ax, "dark")
    ax.plot(0, 0, "s", color="red")
    FigureCanvasAgg(figure).draw()
    picture = np.asarray(figure.canvas.buffer_rgba())[::-1, :, :3]
    (x, y), (u, v) = ax.transData.transform([(0, 0), (0.5, 0.5)]).astype(int)
    assert picture[y, x].tolist() == [255, 0, 0]
    assert picture[v, u] == pytest.approx(palette("dark")[PAPER, :3] * 255)


def test_a_wide_panel_shares_a_row_with_others_where_the_shape_suits_that():
    panels = [Panel(Frame((0, 1, 0, 1), (wide, 428)), []) for wide in (420, 420, 720)]
    layout = lay_out(Scene("", "", panels), (1920, 720))
    assert len({viewport.y for viewport in layout.viewports if viewport.frame.size[1] == 428}) == 1
