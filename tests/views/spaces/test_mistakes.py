"""The view `mistakes`, and rows shown as themselves."""

import numpy as np
import pytest
from chromium import on_screen, setting, settle
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix, precision_score, recall_score

import planefold as pf
from planefold.scene.formula import Evaluator
from planefold.views.parts.rows.examples import Examples, picture_sheet

ROWS = 400


def recorded(classes, **options):
    random = np.random.default_rng(0)
    y = np.arange(ROWS) % classes
    logits = random.normal(size=(ROWS, classes)) + 1.5 * np.eye(classes)[y]
    options = {
        "predictions": logits,
        "examples": [f"<b>text</b> {n}" for n in range(ROWS)],
    } | options
    return pf.from_activations({"layer": logits}, y, **options)


def shown(scene, panel, name, **settings):
    """The texts of a mark that can be seen."""
    values, mark = (
        Evaluator({k.replace("_", " "): v for k, v in settings.items()}),
        scene.panels[panel].mark(name),
    )
    texts = values(mark.text)
    return texts[np.broadcast_to(values(mark.alpha), texts.shape) > 0].tolist()


def test_the_matrix_counts_the_test_rows_and_says_so():
    run = recorded(4, held_out=(test := np.arange(ROWS) < 150))
    scene, counts = (
        pf.views.mistakes(run).scene,
        confusion_matrix(run.data.y[test], run.decisions[test]),
    )
    assert shown(scene, 0, "counts") == [str(n) for n in counts.ravel() if n]
    assert "150 test rows" in scene.caption


@pytest.mark.parametrize("classes", [2, 4])
def test_a_cell_lists_all_its_rows_the_most_confident_first(classes):
    run = recorded(classes)
    scene = pf.views.mistakes(run, cell="1,0").scene
    rows = np.flatnonzero((run.data.y == 1) & (run.decisions == 0))
    chances = np.exp(run.scores[rows, 0]) / np.exp(run.scores[rows]).sum(axis=1)
    pages = [shown(scene, -1, "line 1", mistakes_scroll=share) for share in np.linspace(0, 1, 30)]
    listed = list(dict.fromkeys(text for page in pages for text in page))
    assert listed == [f"<b>text</b> {row}" for row in rows[np.argsort(-chances)]]
    stated = float(shown(scene, -1, "remarks")[0].partition("%")[0])
    assert stated == pytest.approx(100 * chances.max(), abs=0.51)


@pytest.mark.parametrize("threshold", [0.137, 0.01, 0.5, 0.8])
def test_precision_and_recall_follow_the_threshold(threshold):
    run = recorded(2, threshold=0.137)
    scene, plain = pf.views.mistakes(run).scene, recorded(2).scores
    said, y = 1 / (1 + np.exp(plain[:, 0] - plain[:, 1])) > threshold, run.data.y
    assert shown(scene, 0, "counts", threshold=threshold) == list(
        map(str, confusion_matrix(y, said).ravel())
    )
    status = Evaluator({"threshold": threshold})(scene.status)[1]
    for name, measure in (("precision", precision_score), ("recall", recall_score)):
        assert float(status.split(f"{name} ")[1].split("%")[0]) == pytest.approx(
            100 * measure(y, said), abs=0.51
        )
    listed = shown(scene, -1, "names", threshold=threshold, true_class=1, answer=0)
    assert {int(name[4:]) - 1 for name in listed} <= set(np.flatnonzero((y == 1) & ~said))


def test_many_classes_list_their_commonest_mistakes():
    run = recorded(77)
    counts = confusion_matrix(run.data.y, run.decisions) * (1 - np.eye(77))
    scene = pf.views.mistakes(run).scene
    assert len(scene.panels[0].mark("cells").xy) == len(
        set(zip(run.data.y, run.decisions, strict=True))
    )
    assert counts[int(shown(scene, 1, "confused")[0])].max() == counts.max()


def test_bare_predictions_claim_no_confidence():
    scene = pf.views.mistakes(recorded(2, predictions=np.arange(ROWS) // 3 % 2)).scene
    assert len(scene.panels) == 2 and set(shown(scene, -1, "remarks")) == {""}


def test_regression_lists_the_largest_errors():
    y, errors = np.random.default_rng(0).normal(size=(2, ROWS))
    scene = pf.views.mistakes(
        pf.from_activations({"a": y}, y, predictions=y + errors, label="price")
    ).scene
    assert scene.panels[0].labels == ("true price", "predicted price")
    np.testing.assert_allclose(scene.panels[0].mark("rows").xy, np.stack([y, y + errors], 1))
    assert shown(scene, 1, "names")[:3] == [f"row {n + 1}" for n in np.argsort(-abs(errors))[:3]]
    assert shown(scene, 1, "names", errors=2)[0] == f"row {errors.argmin() + 1}"


def test_a_dense_network_on_pixels_shows_its_rows_as_pictures():
    digits = load_digits()
    network = pf.Network(
        [pf.Layer(np.random.default_rng(0).normal(size=(64, 10)), np.zeros(10), "softmax")]
    )
    examples = Examples(pf.from_model(network, (digits.data, digits.target)), np.array([40, 7]))
    (mark,) = examples.thumbnails(np.zeros((2, 2)), np.array([1, -1]), 40)
    np.testing.assert_allclose(
        mark.images[int(mark.index[0])], digits.images[7] * 255 / 16, atol=0.51
    )
    assert mark.index[1] < 0
    sheet = picture_sheet(examples.run, np.array([3, 9, 5]), ["a", "b", "c"], title="", caption="")
    assert [shown(sheet, panel, "names") for panel in (0, 1)] == [["row 4", "row 10"], ["row 6"]]
    assert shown(sheet, 1, "remarks") == ["c"]


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(pf.PlanefoldError, match="outputs answer the label"):
        pf.views.mistakes(recorded(3, predictions=None))
    with pytest.raises(pf.PlanefoldError, match="Unknown class '7'"):
        pf.views.mistakes(recorded(3), cell=(0, 7))


def test_a_page_by_mouse_and_keyboard(visit):
    X = np.random.default_rng(0).normal(size=(ROWS, 3))
    network = pf.Network([pf.Layer([[1], [0], [0]], [0], "sigmoid")])
    run = pf.from_model(network, (X, (y := (X[:, 0] + X[:, 1] > 0).astype(int))))
    figure = pf.views.mistakes(run, cell=(0, 0))
    page = visit(figure)
    player, cells = (
        page.locator(".pf-figure"),
        Evaluator()(figure.scene.panels[0].mark("counts").xy),
    )
    page.mouse.click(*on_screen(player, cells[1]))
    page.mouse.click(*on_screen(player, (100, 370), 2))
    settle(page)
    wrong = np.flatnonzero((y == 0) & (X[:, 0] > 0))
    assert setting(player, "x") == pytest.approx(X[wrong[X[wrong, 0].argmax()]], abs=1e-5)
    assert f"{len(wrong)} of its {(y == 0).sum()} rows" in page.locator(".pf-status").inner_text()
    page.get_by_role("slider", name="Threshold").press("ArrowRight")
    settle(page)
    fewer = ((y == 0) & (X[:, 0] > np.log(51 / 49))).sum()
    assert (
        f"{fewer} of its" in (status := page.locator(".pf-status").inner_text())
        and "0.51" in status
    )
    page.locator("canvas[tabindex]").first.focus()
    for _ in range(5):
        page.keyboard.press("Shift+ArrowDown")
    assert setting(player, "true class") == [1]
