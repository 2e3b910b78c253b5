"""Two runs on the same rows: numbers against plain oracles, and the page in a browser."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from chromium import setting
from scipy.spatial import procrustes
from scipy.stats import binomtest, ortho_group
from sklearn.ensemble import HistGradientBoostingClassifier

import planefold as pf
from planefold.analysis.comparison import sign_test
from planefold.geometry import similarity
from planefold.scene.formula import Evaluator

RNG = np.random.default_rng(0)
Y = np.arange(300) % 3
VALUES = RNG.normal(size=(300, 12)) + 3 * np.eye(3, 12)[Y]
NAMES = np.array([f"item {i}" for i in range(300)])


def answering(wrong=(), rows=slice(None), layers=None, **options):
    """A model that is right but for some rows."""
    said = np.where(np.isin(np.arange(300), wrong), (Y + 1) % 3, Y)
    layers = {name: values[rows] for name, values in (layers or {"a": VALUES}).items()}
    return pf.from_activations(layers, Y[rows], predictions=said[rows], **options)


def plain_cka(x, y):
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    return np.sum((x.T @ y) ** 2) / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)


@cache
def seeds():
    options = {"hidden": [6, 4], "epochs": 20, "restarts": 1}
    return tuple(
        pf.train(pf.dataset("moons", rows=900, noise=0.3), seed=seed, **options) for seed in (1, 2)
    )


def test_similarity_is_linear_cka_for_every_pair_of_spaces(monkeypatch):
    monkeypatch.setattr(similarity, "PRODUCTS", 500_000)  # So that it takes several blocks.
    a, b = seeds()
    expected = [[plain_cka(x.values, y.values) for y in b.spaces] for x in a.spaces]
    np.testing.assert_allclose(pf.compare(a, b).similarity, expected, atol=1e-4)


def test_a_turned_layer_matches_and_noise_gets_only_what_chance_does():
    noise = RNG.normal(size=(2, 300, 400))
    turned = 7 * VALUES @ ortho_group.rvs(12, random_state=0) + 100
    cka, chance = similarity.linear_cka([VALUES, noise[0], 0 * VALUES], [turned, noise[1]])
    assert cka[0, 0] == pytest.approx(1, abs=1e-5) and not cka[2].any()
    assert cka[1, 1] > 0.5 and cka[1, 1] == pytest.approx(chance[1, 1], abs=0.01)


@pytest.mark.parametrize(("won", "lost"), [(0, 0), (5, 0), (6, 0), (14, 5), (160, 120)])
def test_the_sign_test_is_mcnemars(won, lost):
    expected = binomtest(won, won + lost).pvalue if won else 1
    assert sign_test(np.repeat([1.0, -1, 0], [won, lost, 50])) == pytest.approx(expected, abs=0.006)


def test_changed_answers_are_counted_right_only_on_rows_that_neither_trained_on():
    held_out = np.arange(300) < 100
    both = pf.compare(answering(range(90, 200), held_out=held_out), answering(held_out=held_out))
    assert "Of the 10 of those that neither trained on, A has 0 right and B 10." in " ".join(
        both.findings
    )


def test_advice_goes_to_the_author_and_not_to_the_page():
    both = pf.compare(answering(range(40), held_out=np.arange(300) < 100), answering())
    assert "held_out" in both.findings[0]
    assert not any("held\\_out" in part for part in both.page.parts if isinstance(part, str))
    assert "It is not known which is better" in both.page.parts[0]


def test_it_says_which_is_better_only_beyond_chance_and_lists_what_changed():
    both = pf.compare(answering(range(20)), answering([0, 1, 250]))
    assert both.findings[0] == (
        "B is better than A, by more than chance, on rows that either may have trained on."
    )
    assert both.changed == [*range(3, 21), 251]
    assert both.summary()["scores"] == pytest.approx([280 / 300, 297 / 300])
    close = pf.compare(answering(range(6)), answering([100, 101, 102]))
    assert close.findings[0] == "Neither model is clearly better."
    assert pf.compare(answering([5]), answering([5])).changed == []


def test_one_subjects_many_rows_are_one_piece_of_evidence():
    a, b = answering(range(20)), answering()
    grouped = replace(a, data=replace(a.data, groups=np.arange(300) // 10))
    assert pf.compare(grouped, b).findings[0] == "Neither model is clearly better."


def test_a_score_counts_only_rows_that_neither_trained_on():
    rows = np.arange(300)
    a, b = answering(range(100, 200), held_out=rows < 200), answering(held_out=rows % 200 < 100)
    facts = pf.compare(a, b).summary()
    assert (
        facts["rows_scored"] == 100 and facts["scores"] == [1, 1] and len(facts["changed"]) == 100
    )
    apart = pf.compare(a, answering(held_out=rows >= 195))
    assert apart.findings[0].startswith("Too few rows are new to both")


def test_a_lead_by_a_model_that_may_have_trained_on_the_test_rows_is_no_verdict():
    tested = np.arange(300) < 100
    known, unknown = answering(range(20), held_out=tested), answering()
    for runs, (sure, unsure) in ((known, unknown), "AB"), ((unknown, known), "BA"):
        both = pf.compare(*runs)
        assert both.findings[0].startswith(f"It is not known which is better: {unsure} leads")
        assert f"100 rows that {sure} did not train on, but {unsure} may have" in both.findings[1]
        table = [part for part in both.page.parts if isinstance(part, pf.Figure)][1].scene.tables[0]
        assert table.columns[-1].name == f"unseen by {sure}"
    settled = pf.compare(known, answering(held_out=tested)).findings
    assert settled[0] == "B is better than A, by more than chance." and "neither" in settled[1]
    assert pf.compare(known, answering(range(60))).findings[0].startswith("A is better")


def test_runs_on_different_rows_are_joined_by_name_or_content():
    order = RNG.permutation(300)[:200]
    for known in "name", "examples":
        a = answering([7, 8, 9], **{known: NAMES})
        both = pf.compare(a, answering(rows=order, **{known: NAMES[order]}))
        assert both.changed == [row + 1 for row in (7, 8, 9) if row in order]
        assert both.similarity[0, 0] == pytest.approx(1, abs=1e-5)
        assert "share 200 rows, of A's 300 and B's 200" in both.findings[-1]


def test_rows_that_cannot_be_the_same_are_refused():
    with pytest.raises(pf.PlanefoldError, match="nothing tells which are the same"):
        pf.compare(answering(), answering(rows=slice(200)))
    with pytest.raises(pf.PlanefoldError, match="different labels to"):
        pf.compare(answering(), answering(rows=RNG.permutation(300)))
    with pytest.raises(pf.PlanefoldError, match="share no row"):
        pf.compare(
            seeds()[0], pf.train(pf.dataset("moons", seed=5), epochs=1, restarts=1, hidden=[2])
        )
    with pytest.raises(pf.PlanefoldError, match="needs data"):
        pf.compare(seeds()[0], seeds()[1].network)


def test_classes_that_one_model_renamed_or_reordered_are_the_same_classes():
    texts = np.array(["cat", "ant", "bee"])
    said = np.where(np.arange(300) < 4, (Y + 1) % 3, Y)
    renamed = pf.from_activations({"a": VALUES}, texts[Y], predictions=texts[said])
    assert pf.compare(answering(), renamed).changed == [1, 2, 3, 4]


def test_a_model_with_no_answers_is_scored_by_its_probe_and_the_change_is_placed():
    noise = RNG.normal(size=(2, 300, 12))
    base = pf.from_activations({"one": noise[0], "two": noise[1], "three": noise[0]}, Y)
    tuned = answering(layers={"one": noise[0], "two": noise[1] + 0.05 * VALUES, "three": VALUES})
    both = pf.compare(base, tuned)
    assert both.findings[0].startswith("B holds the label better") and both.changed == []
    assert any("up to two" in said and "at three" in said for said in both.findings)


def test_a_network_compares_with_boosting_on_a_shuffled_frame():
    frame = pd.DataFrame(VALUES[:, :4], columns=list("abcd")).assign(kind=np.array(list("xyz"))[Y])
    network = pf.train(frame, label="kind", hidden=[4], epochs=20, restarts=1)
    shuffled = frame.sample(frac=1, random_state=0)
    boosting = HistGradientBoostingClassifier(max_iter=3).fit(frame[list("abcd")], frame.kind)
    both = pf.compare(network, pf.from_model(boosting, shuffled, label="kind"))
    differs = boosting.predict(frame[list("abcd")]) != np.array(network.classes)[network.decisions]
    assert both.changed == (np.flatnonzero(differs) + 1).tolist()
    assert "Which layers match" in [part.scene.title for part in both.page.parts[-1:]]


def test_values_and_rows_with_no_labels_compare():
    y = VALUES[:, 0]
    near, far = (
        pf.from_activations({"a": VALUES}, y, predictions=y + e) for e in (0.1, VALUES[:, 5])
    )
    both = pf.compare(near, far)
    assert both.findings[0].startswith("A is better") and "<html" in both.html()
    bare = [pf.from_activations({"v": v}, name=NAMES) for v in (VALUES, VALUES[:, :6])]
    assert "neither model is scored" in pf.compare(*bare).findings[0]
    assert "<html" in pf.compare(*bare).html()


def test_the_rows_glide_from_one_models_picture_to_the_others():
    a, b = seeds()
    glide, table, _ = (part for part in pf.compare(a, b).page.parts if isinstance(part, pf.Figure))
    mark = glide.scene.panels[0].mark("rows")
    first, middle, last = (glide.at(model=at).value(mark.xy) for at in (0, 0.5, 1))
    np.testing.assert_allclose(middle, (first + last) / 2)
    for run, xy in (a, first), (b, last):
        drawn = np.sort(np.linalg.norm(xy - xy.mean(axis=0), axis=1))
        own = np.sort(np.linalg.norm(run.spaces[2].xy, axis=1))
        assert procrustes(drawn[:, None], own[:, None])[2] < 0.05
    cells = table.scene.tables[0].cells(Evaluator({}))
    assert list(map(int, cells["row"])) == (np.flatnonzero(a.decisions != b.decisions) + 1).tolist()


def test_a_reader_chooses_a_changed_row_and_finds_it_on_the_map(visit):
    page = visit(pf.compare(answering([7, 8], name=NAMES), answering(name=NAMES), names="old,<b>"))
    assert "A is old. B is <b>." in page.inner_text("main")
    page.get_by_text("item 8", exact=True).click()
    assert setting(page.locator(".pf-figure").first, "row") == [9]
