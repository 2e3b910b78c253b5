"""What the main job's page says, and what it leaves out."""

import re

import numpy as np
import pandas as pd
import pytest
from runs import run, table
from sklearn.metrics import roc_auc_score

import planefold as pf
from planefold.data.target import Target
from planefold.report import reasons
from planefold.report.performance import by_class, cautions
from planefold.scene.formula import Evaluator


def prose(page):
    return "\n".join(part for part in page.parts if isinstance(part, str)).replace("\\", "")


def test_the_sentences_are_this_runs(shared):
    trained = pf.train(pf.dataset(shared / "tables" / "penguins.csv", label="species"))
    page, truth = pf.explain(trained), trained.data.labels[trained.held_out]
    right = trained.network.predict(trained.data.X[trained.held_out]) == truth
    text = prose(page)
    assert "All 344 rows" in text and "island" in text
    assert (
        f"On {len(truth)} rows that it never saw in training, the network gets {right.sum()}"
        in text
    )
    assert f"guessing the commonest class, Adelie, gets {np.mean(truth == 'Adelie'):.0%}" in text
    assert f"| Gentoo | {np.sum(truth == 'Gentoo')} | {right[truth == 'Gentoo'].sum()} (" in text
    assert len(page.html().encode()) <= 1_000_000


def test_where_no_plane_is_true_it_says_so_and_leads_with_the_layers():
    page = pf.explain(run("digits"))
    figures = [part for part in page.parts if isinstance(part, pf.Figure)]
    assert "No plane is true" in figures[0].scene.notes[0]
    assert figures[0].scene.title == "The rows, layer by layer"
    assert not any(m.name == "areas" for f in figures for p in f.scene.panels[:1] for m in p.marks)


def test_an_imported_model_is_not_called_held_out_and_chance_comes_first():
    data, rng = pf.dataset("fruit"), np.random.default_rng(0)
    network = pf.Network([pf.Layer(rng.normal(size=(2, 3)), np.zeros(3), "softmax")])
    page = pf.explain(pf.from_model(network, data))
    assert "no better than" in page.parts[0]
    assert "may have seen in training" in prose(page) and "never saw" not in prose(page)


def test_a_perfect_score_on_rows_that_may_have_been_seen_is_doubted():
    from sklearn.tree import DecisionTreeClassifier

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(200, 3)), rng.integers(2, size=200)
    for labels, is_doubted in ((y, True), (1 * (X[:, 0] > 0), False)):
        imported = pf.from_model(DecisionTreeClassifier().fit(X, labels), (X, labels))
        assert ("memorised" in " ".join(cautions(imported))) == is_doubted


def test_reasons_for_many_blocks_of_rows_share_one_background(monkeypatch):
    trained, made = run("mixed"), []
    chosen = reasons.default_background
    monkeypatch.setattr(reasons, "default_background", lambda of: made.append(of) or chosen(of))
    written = reasons.reasons(trained)
    assert written(trained.data.X[:5]) + written(trained.data.X[5:9]) == written(trained.data.X[:9])
    assert len(made) == 1


def titles(page):
    return [part.scene.title for part in page.parts if isinstance(part, pf.Figure)]


def test_findings_and_a_picture_lead_and_the_method_is_folded():
    page = pf.explain(run("mixed"))
    text = prose(page)
    assert page.parts[0].startswith("**On 60 rows")
    assert re.search(r"depend most on (plan|calls)", text)
    assert "Where plan is monthly, churn is 1 in" in text and "Where calls is" in text
    assert re.findall(r"^## (.*)", text, re.M)[:3] == [
        "Which columns matter",
        "Find a row, or a mistake",
        "One row, and why",
    ]
    assert "All 300 rows" in page.html().split("What was read</summary>")[1].split("</details>")[0]
    assert text.count("not what causes") == 1
    notes = [n for part in page.parts if isinstance(part, pf.Figure) for n in part.scene.notes]
    assert len(notes) == len(set(notes))


@pytest.mark.parametrize("task", ["classes", "rare", "numbers"])
def test_on_noise_it_claims_nothing(task):
    rng = np.random.default_rng(1)
    y = {"classes": rng.integers(3, size=400), "rare": 1 * (rng.random(400) < 0.1)}
    page = pf.explain(pf.train((rng.normal(size=(400, 5)), y.get(task, rng.normal(size=400)))))
    assert "do not show that it has learnt" in prose(page)
    assert "depend most" not in prose(page) and "Why X gets its answer" not in titles(page)


def test_a_rare_class_is_judged_by_auc_and_recall():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 3))
    y = (1.3 * X[:, 0] + rng.logistic(size=4000) > 4.4).astype(int)
    trained = pf.train((X, y), hidden=[2])
    text, test = prose(pf.explain(trained)), trained.held_out
    assert f"is {roc_auc_score(y[test], trained.network(X[test])):.2f}, where guessing" in text
    found = (trained.decisions * y)[test].sum()
    assert f"Of the {y[test].sum()} such rows scored, it finds {found} (recall" in text
    assert "do not show" not in text and "nothing" not in text


def test_a_wild_target_among_the_test_rows_is_named_and_not_called_overfitting():
    x = np.random.default_rng(0).uniform(0, 5, (500, 2))
    y = np.where(np.arange(500) == 6, 999, x.mean(axis=1))
    page = pf.explain(pf.train((x, y), held_out=np.arange(500) < 100, hidden=[2]))
    assert re.search(r"from row 7, whose \w+ is 999. Without it, R² is (1|0.99)", prose(page))
    assert "fits only those rows" not in prose(page)


@pytest.mark.parametrize("leak", ["text", "number", "gap"])
def test_a_column_that_gives_the_label_away_is_flagged(leak):
    frame = table()
    refund = pd.Series(np.random.default_rng(0).uniform(5, 9, len(frame)))
    frame["refund"] = {
        "text": frame.churn.map({0: "none", 1: "paid"}),
        "number": refund + 10 * frame.churn,
        "gap": refund.where(frame.churn == 0),
    }[leak]
    assert "refund alone gives churn away" in prose(pf.explain(pf.train(frame, label="churn")))
    assert "away" not in prose(pf.explain(run("mixed")))


def test_the_mistakes_of_each_class_add_up():
    rng = np.random.default_rng(0)
    trained = pf.train(
        (rng.normal(size=(600, 4)), rng.integers(8, size=600)), hidden=[8], epochs=30
    )
    for _, rows, right, taken in by_class(trained)[1:]:
        assert int(rows) == int(right.split()[0]) + sum(map(int, re.findall(r"\((\d+)\)", taken)))


def test_a_dead_neuron_is_never_called_none():
    trained = pf.train("penguins", hidden=[8, 8], activation="relu", epochs=50)
    first = trained.network.layers[0]
    weights, bias = first.weights.copy(), first.bias.copy()
    weights[:, 0], bias[0] = 0, -1
    layers = [pf.Layer(weights, bias, "relu"), *trained.network.layers[1:]]
    page = pf.explain(pf.from_model(pf.Network(layers), trained.data))
    assert re.search(r"\d (is|are) dead", prose(page)) or "health" in " ".join(titles(page))


def test_a_recording_is_told_layer_by_layer():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    centres = np.array([[9, 0, 0], [0, 9, 0], [0, 0, 9], [0, 1, 9]])
    layers = {
        "early": rng.normal(size=(400, 3)),
        "late": centres[y] + rng.normal(size=(400, 3)),
    }
    names = np.array(["ant", "bee", "cat", "dog"])
    recorded = pf.from_activations(layers, names[y], examples=[f"text {n}" for n in range(1, 401)])
    page = pf.explain(recorded)
    text = prose(page)
    assert titles(page)[0] == "The rows, layer by layer" and "right" not in text
    assert "at late, which parts the classes best" in text and "mixes up cat with dog" in text


def test_every_doubtful_label_is_listed_with_what_it_looks_like():
    y = np.arange(1000) % 4
    truth = np.where(np.arange(1000) % 15 == 0, (y + 1) % 4, y)
    layer = 9 * np.eye(4)[truth] + np.random.default_rng(0).normal(size=(1000, 4))
    names, texts = np.array(["ant", "bee", "cat", "dog"]), [f"text {n}" for n in range(1000)]
    page = pf.explain(
        pf.from_activations({"a": layer}, names[y], examples=texts), sections="doubts"
    )
    _, listed, labels, instead, _ = page.parts[-1].scene.tables[0].cells(Evaluator()).values()
    flipped = {(texts[n], names[y[n]], names[truth[n]]) for n in np.flatnonzero(truth != y)}
    assert set(zip(listed, labels, instead, strict=True)) <= flipped
    assert len(listed) >= 0.95 * len(flipped) and f"about {len(listed)} (7%)" in prose(page)


def test_near_copies_are_one_reason_and_a_step_is_placed():
    rng = np.random.default_rng(0)
    minutes, calls, age = rng.normal(size=1500), rng.integers(7, size=1500), rng.normal(size=1500)
    frame = pd.DataFrame({"minutes": minutes, "charge": 0.2 * minutes, "calls": calls, "age": age})
    frame["cost"] = 1.5 * minutes + 0.9 * age + np.array([1, 0, 0, 0, 2.2, 2, 2])[calls]
    trained = pf.train(frame, label="cost", hidden=[16])
    text = prose(pf.explain(trained))
    assert re.search(r"depend most on (minutes \(with charge|charge \(with minutes)\)", text)
    assert "Where calls is 4 or more, cost averages" in text


def test_copies_of_a_row_are_no_more_evidence():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(150, 4)), rng.integers(2, size=150)
    network = pf.Network([pf.Layer(np.ones((4, 1)), [0], "sigmoid")])
    once, often = (pf.from_model(network, (X.repeat(n, 0), y.repeat(n))) for n in (1, 8))
    intervals = [re.search(r"that is (.*?) \(", prose(pf.explain(r)))[1] for r in (once, often)]
    assert intervals[0] == intervals[1]


def test_kept_columns_reach_the_page_and_x_is_named():
    trained = run("mixed")
    page = pf.explain(trained, row=5, keep="plan,calls")
    why = next(p for p in page.parts if isinstance(p, pf.Figure) and "Why X" in p.scene.title)
    _, change, alike = why.value(why.scene.status)
    assert "plan" not in change and "calls" not in change
    assert alike.startswith(f"X is row 5, labelled churn = {trained.data.y[4]}.")
    with pytest.raises(pf.PlanefoldError, match="keep"):
        pf.explain(trained, kept="plan")


def test_both_ends_of_an_interval_are_as_precise():
    classes, values = Target.of(["a", "b"]), Target.of([])
    assert classes.write_interval((0.852, 0.959)) == ["85.2%", "95.9%"]
    assert classes.write_interval((0.801, 0.92)) == ["80%", "92%"]
    assert classes.write_interval((0.96, 0.99999)) == ["96.0%", "99.9%"]
    assert values.write_interval((0.9812, 0.9971)) == ["0.981", "0.997"]


def test_a_column_known_by_its_position_is_called_a_column_once(tmp_path):
    (tmp_path / "a.csv").write_text("".join(f"{i % 7}.5,{i % 2}\n" for i in range(40)))
    trained = pf.train(tmp_path / "a.csv", label=2, hidden=[2], epochs=1, restarts=1)
    (said,) = pf.explain(trained, sections=["rows"]).notes
    assert said.endswith("number, and column 2 and column 1.")
