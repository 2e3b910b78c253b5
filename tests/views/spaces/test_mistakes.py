"""The view `mistakes`, and rows shown as themselves."""

import numpy as np
import pytest
from chromium import on_screen, setting, settle
from sklearn.datasets import load_digits
from sklearn.metrics import confusion_matrix, precision_score, recall_score

import planefold as pf
from planefold.scene.formula import Evaluator
from planefold.views.context import ViewContext
from planefold.views.parts.rows import examples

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


def listed(figure, table=-1):
    return figure.scene.tables[table].cells(Evaluator(figure.scene.settings))


def positions(figure):
    return [int(number) - 1 for number in listed(figure)["row"]]


@pytest.mark.parametrize("classes", [2, 4])
def test_a_cell_lists_all_its_scored_rows_the_most_confident_first(classes):
    run = recorded(classes, held_out=(test := np.arange(ROWS) < 300))
    figure = pf.views.mistakes(run, cell="1,0")
    rows = np.flatnonzero((run.data.y == 1) & (run.decisions == 0) & test)
    chances = np.exp(run.scores[rows, 0]) / np.exp(run.scores[rows]).sum(axis=1)
    assert listed(figure)["text"] == [f"<b>text</b> {row}" for row in rows[np.argsort(-chances)]]
    stated = list(listed(figure).values())[4][0].removeprefix("under ")
    wanted = chances.max() if classes > 2 else 1 - chances.max()
    assert float(stated[:-1]) == pytest.approx(100 * wanted, abs=0.51)
    assert f"{len(rows)} of its {300 // classes} test rows" in figure.value(figure.scene.status)[0]


def test_with_no_cell_chosen_every_row_is_listed_with_the_mistakes_first():
    run = recorded(4)
    figure, wrong = pf.views.mistakes(run).at(label=0, answer=0), run.decisions != run.data.y
    assert sorted(positions(figure)) == list(range(ROWS))
    assert set(positions(figure)[: wrong.sum()]) == set(np.flatnonzero(wrong))
    assert f"wrong on {wrong.sum()} of the 400 rows" in figure.value(figure.scene.status)[0]
    assert sorted(positions(figure.at(label=3))) == list(range(2, ROWS, 4))
    assert sorted(positions(figure.at(answer=1))) == np.flatnonzero(run.decisions == 0).tolist()


@pytest.mark.parametrize("threshold", [0.137, 0.01, 0.5, 0.8])
def test_precision_and_recall_follow_the_threshold(threshold):
    run = recorded(2, threshold=0.137)
    figure, plain = pf.views.mistakes(run, cell=(1, 0)), recorded(2).scores
    said, y = 1 / (1 + np.exp(plain[:, 0] - plain[:, 1])) > threshold, run.data.y
    assert shown(figure.scene, 0, "counts", threshold=threshold) == list(
        map(str, confusion_matrix(y, said).ravel())
    )
    status = Evaluator({"threshold": threshold})(figure.scene.status)[1]
    for name, measure in (("precision", precision_score), ("recall", recall_score)):
        assert float(status.split(f"{name} ")[1].split("%")[0]) == pytest.approx(
            100 * measure(y, said), abs=0.51
        )
    assert set(positions(figure.at(threshold=threshold))) == set(np.flatnonzero((y == 1) & ~said))


def test_many_classes_get_a_table_by_class_the_hardest_first():
    run = recorded(77)
    figure, counts = pf.views.mistakes(run), confusion_matrix(run.data.y, run.decisions)
    assert len(figure.scene.panels[0].mark("cells").xy) == np.count_nonzero(counts)
    names, sizes, right, taken = listed(figure, 0).values()
    recall = recall_score(run.data.y, run.decisions, average=None)
    assert list(map(int, names)) == np.argsort(recall, kind="stable").tolist()
    assert [float(share[:-1]) for share in right] == pytest.approx(100 * np.sort(recall), abs=0.51)
    assert int(sizes[0]) == counts[int(names[0])].sum()
    assert taken[0].endswith(f"({counts[int(names[0])].max()})")


def test_a_model_with_no_answers_is_judged_by_its_best_probe():
    run = recorded(3, predictions=None)
    figure, probe = pf.views.mistakes(run), run.spaces[0].probe
    assert figure.scene.title == "Where the probe goes wrong"
    counts = confusion_matrix(run.data.y, probe.decisions)
    assert shown(figure.scene, 0, "counts") == [str(n) for n in counts.ravel() if n]
    assert len(listed(figure, 0)["right"]) == 3


def test_bare_predictions_claim_no_confidence():
    figure = pf.views.mistakes(recorded(2, predictions=np.arange(ROWS) // 3 % 2))
    assert len(figure.scene.panels) == 1
    assert list(listed(figure)) == ["row", "text", "label", "prediction"]


def test_regression_lists_the_largest_errors():
    y, errors = np.random.default_rng(0).normal(size=(2, ROWS))
    run = pf.from_activations({"a": y}, y, predictions=y + errors, label="price")
    figure = pf.views.mistakes(run)
    assert figure.scene.panels[0].labels == ("true price", "predicted price")
    np.testing.assert_allclose(figure.scene.panels[0].mark("rows").xy, np.stack([y, y + errors], 1))
    assert positions(figure) == np.argsort(-abs(errors)).tolist()
    assert positions(pf.views.mistakes(run, max_rows=40))[:10] == positions(figure)[:10]


def test_a_dense_network_on_pixels_shows_its_rows_as_pictures():
    digits = load_digits()
    network = pf.Network(
        [pf.Layer(np.random.default_rng(0).normal(size=(64, 10)), np.zeros(10), "softmax")]
    )
    context = ViewContext(pf.from_model(network, (digits.data, digits.target)), np.array([40, 7]))
    mark = examples.thumbnails(context, np.zeros((2, 2)), np.array([1, -1]))
    np.testing.assert_allclose(
        mark.images[int(mark.index[0])], digits.images[7] * 255 / 16, atol=0.51
    )
    assert mark.index[1] < 0


def test_what_cannot_be_shown_is_refused():
    with pytest.raises(pf.PlanefoldError, match="neither this model nor a probe"):
        pf.views.mistakes(pf.from_activations({"a": np.eye(4)}, [0, 1, 0, 1]))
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
    settle(page)
    page.locator("tbody tr").first.click()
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
    assert setting(player, "label") == [2]
    page.get_by_role("button", name="Clear the selection").click()
    page.get_by_text("Listing all 400.").wait_for()
