import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import accuracy_score, r2_score

from planefold.data.target import Classes, NoTarget, Target, Values

random = np.random.default_rng(0)


@pytest.mark.parametrize("size", [1e-300, 1, 1e300])
def test_values_are_scored_by_r2_at_any_size(size):
    y = random.normal(3, 1, 200)
    said = y + random.normal(size=200) / 2
    assert Values().score(said * size, y * size) == pytest.approx(r2_score(y, said))
    guess = np.full(200, Values().guess(y * size))
    assert Values().score(guess, y * size) == pytest.approx(Values().chance(y), abs=1e-9)


def test_classes_are_scored_by_accuracy():
    target, y, scores = (
        Target.of("abc"),
        random.choice(3, 200, p=[0.2, 0.7, 0.1]),
        random.random((200, 3)),
    )
    said = target.decide(scores)
    assert target.score(said, y) == accuracy_score(y, scores.argmax(axis=1))
    assert target.wrong(said, y).mean() == pytest.approx(1 - target.score(said, y))
    assert target.chance(y) == DummyClassifier().fit(scores, y).score(scores, y)
    assert target.write(target.guess(y)) == "b"


def test_only_a_perfect_score_is_written_as_one():
    assert [Values().say_score(s) for s in (0.9999, 1)] == ["an R² of 0.999", "an R² of 1.00"]
    assert [Classes((0, 1)).say_score(s) for s in (0.9999, 1)] == ["99.9% right", "100% right"]


def test_only_no_target_is_false():
    assert Values() and Classes((0, 1)) and not NoTarget()
