"""Shapley values beside the shap package's, and how near counterfactuals stay."""

import numpy as np
import shap

import planefold as pf
from benchmarks.report import TABLES, Row, best_of, show

ROWS, EXACT_ROWS = 1000, 25


def error(values: np.ndarray, exact: np.ndarray) -> float:
    return float(np.linalg.norm(values[: len(exact)] - exact) / np.linalg.norm(exact))


def contributions() -> Row:
    """On 12 columns, few enough for exact values, with products and waves among them."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 12))
    lead = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] * (X[:, 4] > 0) + X[:, 5:].mean(axis=1)
    run = pf.train((X, (lead + rng.normal(0, 0.3, len(X)) > 0).astype(int)))

    def logit(rows: np.ndarray) -> np.ndarray:
        return run.network.scores(rows)[:, 1]

    masker = shap.maskers.Independent(X[-100:], max_samples=100)
    exact = shap.explainers.Exact(logit, masker)(X[:EXACT_ROWS], silent=True).values
    explainer, found = shap.explainers.Permutation(logit, masker, seed=0), {}
    explainer(X[:2], silent=True)  # It compiles on its first call.
    rows, background = range(1, ROWS + 1), range(len(X) - 99, len(X) + 1)
    ours = best_of(3, lambda: found.update(ours=pf.contributions(run, rows, background).values))
    peer = best_of(1, lambda: found.update(peer=explainer(X[:ROWS], silent=True).values))
    return Row(
        f"contributions of {ROWS:,} rows, {'-'.join(map(str, run.network.sizes))}",
        f"{ours:.2f} s, {error(found['ours'], exact):.1%} from exact",
        f"SHAP's permutation explainer {peer:.1f} s, {error(found['peer'], exact):.1%}",
        f"{peer / ours:.0f}×",
        "80×, within 4%",
        peer / ours >= 80 and error(found["ours"], exact) <= 0.04,
    )


def counterfactuals(file: str, label: object) -> Row:
    """Distances are Gower's: 1 for another category, and a number's change over its range."""
    run = pf.train(TABLES / file, label=label)
    data, X = run.data, run.data.X
    is_text = np.array([bool(feature.categories) for feature in data.schema])

    def distances(rows: np.ndarray, x: np.ndarray) -> np.ndarray:
        return np.where(is_text, rows != x, np.abs(rows - x) / np.ptp(X, axis=0)).sum(axis=-1)

    places, ours, nearest = range(0, len(X), len(X) // 250), [], []
    for place in places:
        new, answer = X[place].copy(), run.decisions[place]
        for name, value in (pf.counterfactual(run, data.row_numbers[place]) or {}).items():
            column = data.features.index(name)
            new[column] = data.schema[column].encode([value])[0]
        if run.network.decide(new)[0] != answer:
            ours.append(distances(new, X[place]))
            nearest.append(distances(X[run.decisions != answer], X[place]).min())
    share, ratio = len(ours) / len(places), np.mean(ours) / np.mean(nearest)
    return Row(
        f"counterfactuals for {len(places)} rows of `{file}`",
        f"{share:.0%} flip, at a Gower distance of {np.mean(ours):.2f}",
        f"the nearest row with the other answer {np.mean(nearest):.2f}",
        f"{ratio:.2f}×",
        "95% of rows, under 0.5×",
        share >= 0.95 and ratio < 0.5,
    )


def measure() -> list[Row]:
    tables = {"german.csv": 21, "mlc_churn.csv": "churn"} if TABLES.is_dir() else {}
    return [contributions(), *(counterfactuals(*each) for each in tables.items())]


if __name__ == "__main__":
    show(measure())
