"""What must hold for all views: the player's parity with Python, every format, and odd input."""

import json
import re
import warnings
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import av
import numpy as np
import pandas as pd
import pytest
import recordings
from hypothesis import Phase, given, reject, settings
from hypothesis import strategies as st
from PIL import Image
from runs import RECIPES, run

import planefold as pf
from planefold.lessons.words import STORED
from planefold.render.collisions import faults
from planefold.render.lettering import FAMILY
from planefold.render.printing import bound
from planefold.scene import Choice, Slider, Switch
from planefold.scene.formula import Evaluator
from planefold.scene.marks import columns
from planefold.views import VIEWS

READ_ALL = """(figure, settings) => {
    const {player} = figure;
    for (const [name, value] of Object.entries(settings)) player.set(name, value);
    player.paint();
    const read = (id) => {
        const {data} = player.values.get(id);
        const step = Math.ceil(data.length / 40);
        return [data.length, Array.from(data).filter((_, i) => i % step === 0)];
    };
    const viewports = player.scene.panels.flatMap((panel) => panel.viewports);
    const columns = ({columns: {images, ...others}}) => Object.values(others);
    const ids = viewports.flatMap((s) => [s.window, ...s.marks.flatMap(columns)]);
    return JSON.stringify([player.scene.status, ...ids].map(read));
}"""


def properties(scene):
    yield "status", scene.status
    for panel in scene.panels:
        for viewport in panel.viewports:
            yield "window", viewport.frame.window
            for mark in viewport.marks:
                yield from ((f"{mark.name} {key}", x) for key, x in columns(mark).items())


def stirred(scene, rng):
    """Values for all of a scene's controls, such as a reader might set."""
    values = {name: c.value for name, c in scene.controls.items()}
    # Whole numbers may be codes or positions, which have no values between them.
    values = {
        k: np.where(v % 1, v * rng.uniform(0.97, 1.03, v.shape), v) for k, v in values.items()
    }
    values |= scene.film.at(rng.uniform()) if scene.film else {}
    for widget in scene.widgets:
        if isinstance(widget, Slider):
            steps = round((widget.high - widget.low) / widget.step)
            values[widget.control.name] = widget.low + widget.step * rng.integers(steps + 1)
        elif isinstance(widget, Choice | Switch):
            values[widget.control.name] = rng.integers(len(getattr(widget, "options", "01")))
    return values | {"hover": 1}


# Every refusal that is right: the view's words, and the runs that get them.
NO_DATA = ("needs data", {"bare"})
CURVED = {"fruit", "penguins", "band", "ring", "wave", "bumps", "points"}
REFUSALS = {
    **{view: [NO_DATA] for view in ("data", "descent", "capacity", "importance", "why")},
    **{view: [NO_DATA] for view in ("health", "layers", "mistakes", "live")},
    "training": [("needs checkpoints", {"bare"})],
    "versus": [NO_DATA, ("needs classes", {"wave", "bumps"})],
    "pieces": [("which is curved", CURVED), ("computes derived features", {"derived"})],
}
# The views that need no weights, or only those of a dense head.
FOR_RECORDINGS = {"layers", "space", "mistakes", "health", "vectors", "versus"}
# What an awkward table or network may be refused with.
AWKWARD_REFUSALS = {
    "lens": "needs a language model",
    "pieces": "has no exact regions",
    "versus": "needs classes",
    "why": "gives no column any weight",
    "importance": "gives no column any weight",
    "backprop": "gradients are too large",
}


def refusal(view, name):
    return next((words for words, names in REFUSALS.get(view, ()) if name in names), None)


@cache
def drawn(view, name):
    return VIEWS[view](pf.load(STORED) if view == "lens" else run(name))


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_refuses_only_what_it_cannot_draw_and_names_one_that_can(view):
    for name in RECIPES:
        if not (words := refusal(view, name)):
            assert_sound(drawn(view, name))
            continue
        with pytest.raises(pf.PlanefoldError, match=words) as refused:
            drawn(view, name)
        (other,) = re.findall(r"(?:Try|The) (\w+)(?: view|\.$)", str(refused.value))
        assert_sound(drawn(other, name))


@pytest.mark.parametrize("view", VIEWS)
def test_a_recording_is_refused_only_for_its_lack_of_weights(view):
    if view in FOR_RECORDINGS:
        assert_sound(VIEWS[view](recordings.digits()))
    else:
        others = {"lens": "a language model", "why": "the model", "importance": "the model"}
        lacks = others.get(view, "a chain of dense layers")
        with pytest.raises(pf.PlanefoldError, match=f"needs {lacks}.*Try layers"):
            VIEWS[view](recordings.digits())


def test_the_gallery_shows_every_view():
    gallery = (Path(__file__).parents[2] / "docs" / "gallery.md").read_text()
    assert set(re.findall(r"^#+ `?(\w+)`?$", gallery, re.MULTILINE)) >= set(VIEWS)


@pytest.mark.parametrize("name", ["mixed", "text"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_table_with_categories_and_gaps_is_drawn_with_no_text_cut_off_or_overlapping(view, name):
    figure = drawn(view, name)
    assert_sound(figure)
    for panel in figure.scene.panels:
        viewports = bound(panel, Evaluator(figure.scene.settings)).viewports
        assert faults(viewports, FAMILY) == []


@pytest.mark.parametrize("view", VIEWS)
def test_words_name_no_colour(view):
    scene = drawn(view, "mixed").scene
    words = " ".join([scene.title, scene.caption, scene.hint, *scene.notes]).lower()
    assert not re.search(r"\b(grey|gray|red|blue|green|purple|slate|black|white|yellow)\b", words)


@pytest.mark.parametrize("view", VIEWS)
def test_the_player_agrees_with_python(view, visit):
    figures = [drawn(view, name) for name in RECIPES if not refusal(view, name)]
    page, rng = visit(pf.Page(view, *figures)), np.random.default_rng(0)
    for place, figure in enumerate(figures):
        values = stirred(figure.scene, rng)
        flat = {name: np.ravel(value).tolist() for name, value in values.items()}
        shown = json.loads(page.locator("figure").nth(place).evaluate(READ_ALL, flat))
        evaluate = Evaluator(values)
        for (name, formula), (size, sample) in zip(properties(figure.scene), shown, strict=True):
            expected = evaluate(formula).ravel()
            assert size == expected.size, name
            few = expected[:: max(1, -(-size // 40))]
            if expected.dtype.kind == "U":
                assert sample == few.tolist(), name
            else:
                scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
                few = np.where(np.isfinite(few), few, np.nan)
                sample = np.array(sample, float)
                np.testing.assert_allclose(sample, few, atol=1e-4 * scale + 1e-9, err_msg=name)


@pytest.mark.parametrize("view", VIEWS)
def test_every_format(view, tmp_path):
    figure = drawn(view, "relu")
    for suffix in ("png", "svg", "pdf"):
        figure.save(tmp_path / f"still.{suffix}", size=(640, 400))
    image = Image.open(tmp_path / "still.png")
    assert image.size == (640, 400)
    assert len(image.getcolors(10**6)) > 50
    words = "".join(ElementTree.parse(tmp_path / "still.svg").getroot().itertext())
    assert figure.scene.title.split()[0] in words
    assert (tmp_path / "still.pdf").read_bytes().startswith(b"%PDF")
    for path in (tmp_path / "film.mp4", tmp_path / "film.gif"):
        if figure.scene.film:
            figure.save(path, size=(320, 200), fps=4, seconds=1)
            with av.open(path) as film:
                frames = [frame.to_ndarray(format="rgb24") for frame in film.decode(video=0)]
            assert any((frame != frames[0]).any() for frame in frames)
        else:
            with pytest.raises(pf.PlanefoldError, match="warp"):
                figure.save(path)
            assert not path.exists()


@st.composite
def awkward_runs(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    rows, width = draw(st.sampled_from([1, 2, 3, 12, 40])), draw(st.sampled_from([1, 2, 3, 5]))
    X = rng.normal(size=(rows, width))
    for column in X.T:
        quirk = draw(
            st.sampled_from(["plain", "plain", "constant", "twin", "whole", "far", "inf", "gap"])
        )
        column[:] = {"constant": 3, "twin": X[:, 0], "whole": column.round()}.get(quirk, column)
        column[0] = {"far": 1e6, "inf": np.inf, "gap": np.nan}.get(quirk, column[0])
    with np.errstate(over="ignore"):
        X *= 10.0 ** np.array([draw(st.sampled_from([0, 0, 0, 6, -300, 300])) for _ in X.T])
    classes = draw(st.sampled_from([0, 2, 3]))
    y = np.arange(rows) % 2 if classes else rng.normal(size=rows)
    y[-1] = 2 if classes == 3 else y[-1]
    options = {
        "hidden": draw(st.sampled_from([[], [1], [2], [3, 1], [1, 4], [9, 2]])),
        "activation": draw(st.sampled_from(["tanh", "relu", "sine", "identity"])),
        "output": draw(st.sampled_from([None, "sigmoid", "points"])) if classes else None,
        "derived": draw(st.sampled_from([(), (), "square"])),
    }
    if draw(st.booleans()):
        return (X, y), options
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y, kind=rng.choice(["p", "q", "r"], rows))
    return frame, options | {"label": "y"}


# Shrinking a failure would draw every view hundreds of times.
@settings(max_examples=40, phases=[Phase.generate])
@given(awkward_runs())
def test_awkward_input_gives_a_sound_picture_or_a_clear_error(case):
    source, options = case
    try:
        trained = pf.train(source, epochs=3, restarts=1, **options)
    except pf.PlanefoldError:
        reject()  # Hypothesis fails the test if too few cases are left.
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for name, view in VIEWS.items():
            try:
                assert_sound(view(trained))
            except pf.PlanefoldError as error:
                assert name in AWKWARD_REFUSALS and AWKWARD_REFUSALS[name] in str(error), error
        assert "nan" not in "".join(p for p in pf.explain(trained).parts if isinstance(p, str))


def assert_sound(figure):
    has_cases = {"contest", "column"} & set(figure.controls)
    for name, formula in properties(figure.scene):
        value, where = figure.value(formula), (figure.scene.title, name)
        if value.dtype.kind == "U":
            assert not re.search(r"\b(nan|inf)\b", " ".join(value.ravel())), where
        elif name == "window":
            assert np.isfinite(value).all() and (value[::2] < value[1::2]).all(), where
        elif name == "rows xy" and (has_cases or figure.scene.caption.startswith("Each tile")):
            # `versus` and `importance` hide some rows, and a tile its outliers: they get no place.
            assert np.isfinite(value).any() and not np.isinf(value).any(), where
        elif name == "rows xy" or not name.endswith("xy"):
            assert np.isfinite(value).all(), where
    assert not re.search(r"\b(nan|inf)\b", " ".join(figure.scene.notes))
