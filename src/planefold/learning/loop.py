"""The compiled training loop."""

from collections.abc import Callable
from typing import Any

import numpy as np

from planefold.arrays import Array, Numeric
from planefold.compiled import jit
from planefold.learning import lanes, layout, losses, optimizers, passes
from planefold.learning.lanes import LANES, lanewise, load, one_of, prefetch, store
from planefold.learning.layout import (
    AVERAGE,
    BLOCK,
    GRADIENT,
    MEAN,
    PART,
    PENALISED,
    PULL,
    SQUARE,
    WEIGHTS,
    FlatNetwork,
    FlatRows,
)
from planefold.learning.losses import HUGE
from planefold.learning.optimizers import ROUNDING, RULES, Update
from planefold.learning.passes import (
    backward,
    forward,
    helper,
    load_rows,
    plus,
    total_loss,
    write_gradient,
)
from planefold.network import activations

# The places of `clock`: rows seen, the optimiser's steps, and the epoch that `order` is for.
SEEN, STEPS, SHUFFLED = range(3)
# The group lasso's pull changes slowly, so it is measured only once in so many steps.
PULL_STEPS = 16


def _flushed(a: Numeric) -> Numeric:
    return np.where(abs(a) <= 1e-15, 0, a)


def _without_denormals(rule: Callable[..., Update]) -> Callable[..., Update]:
    """What decays towards zero would pass through denormal numbers, at which processors crawl."""

    def flushing(old: Any, gradient: Any, mean: Any, square: Any, *rest: Any) -> Update:
        weights, mean, square = rule(old, _flushed(gradient), mean, square + 1e-30, *rest)
        return _flushed(weights), _flushed(mean), square

    return flushing


apply_rule = one_of([_without_denormals(rule) for rule in RULES.values()], results=3)
averaged = lanewise(lambda *given: _flushed(optimizers.averaged(*given)))
penalty = lanewise(optimizers.penalty)
plus_products = lanewise(lambda total, a, b, c, d: total + a * b + c * d)

entry = jit(uses=[lanes, layout, losses, passes, optimizers, activations], _nrt=False)


@helper
def _measure_pull(model: FlatNetwork, strength: float) -> None:
    """The gradient of a group's length is its weights over that length."""
    weights, pull, start = model.state[WEIGHTS], model.state[PULL], np.uintp(0)
    for group in range(len(model.group_ends)):
        end, total = np.uintp(model.group_ends[group] * model.layers[0].width), np.float32(0)
        for at in range(start, end):
            total += weights[at] * weights[at]
        value = np.float32(strength * model.group_sizes[group] / np.sqrt(total + ROUNDING**2))
        for at in range(start, end):
            pull[at] = value
        start = end


@helper
def _update(model: FlatNetwork, plan: Any, step: int) -> None:
    """Take one step down the gradient."""
    state, row = model.state, model.state.shape[1]
    optimizer, rate, l1, l2 = plan.optimizer, plan.learning_rate, plan.l1, plan.l2
    penalised, average = l1 + l2 + plan.group_lasso > 0, plan.average
    for at in range(0, model.size, LANES):
        weights, gradient = load(state, WEIGHTS * row + at), load(state, GRADIENT * row + at)
        if penalised:
            mask, pull = load(state, PENALISED * row + at), load(state, PULL * row + at)
            gradient = plus_products(gradient, mask, penalty(weights, l1, l2), pull, weights)
        mean, square = load(state, MEAN * row + at), load(state, SQUARE * row + at)
        weights, mean, square = apply_rule(optimizer, weights, gradient, mean, square, step, rate)
        store(state, WEIGHTS * row + at, weights)
        store(state, MEAN * row + at, mean)
        store(state, SQUARE * row + at, square)
        if average:
            before = load(state, AVERAGE * row + at)
            store(state, AVERAGE * row + at, averaged(before, weights, step))


@helper
def _shuffle(order: Array, seed: int, epoch: int) -> None:
    """Fisher and Yates's shuffle, on SplitMix64, so that the seed and epoch alone fix the order."""
    for i in range(len(order)):
        bits = np.uint64(seed + epoch * len(order) + i) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        j = (bits >> np.uint64(32)) * np.uint64(i + 1) >> np.uint64(32)
        order[i] = order[j]
        order[j] = i


@helper
def _prefetch_rows(X: Array, rows: Array) -> None:
    """Shuffled rows lie far apart, so the processor cannot guess which come next."""
    for row in rows:
        for at in range(0, min(X.shape[1], 256), 16):  # It does follow along a long one.
            prefetch(X[np.uintp(row)], at)


@entry
def descend(
    model: FlatNetwork, examples: FlatRows, plans: Array, order: Array, clock: Array, until: int
) -> None:
    """Train by the one `layout.PLAN` in `plans`, until `until` rows have been seen."""
    plan, gradient, part = plans[0], model.state[GRADIENT], model.state[PART]
    while clock[SEEN] < until:
        epoch, start = divmod(clock[SEEN], len(order))
        if clock[SHUFFLED] != epoch:
            _shuffle(order, plan.seed, epoch)
        end = min(start + plan.batch_size, len(order))
        for first in range(start, end, BLOCK):
            rows = order[first : min(first + BLOCK, end)]
            load_rows(model.work, examples.X, rows)
            _prefetch_rows(examples.X, order[first + len(rows) : first + 2 * len(rows)])
            forward(model, model.state[WEIGHTS], len(rows))
            # Dividing by the full size keeps the few rows left at an epoch's end from jolting.
            backward(model, examples, rows, squared=plan.squared > 0, share=1 / plan.batch_size)
            write_gradient(model, gradient if first == start else part, len(rows))
            if first > start:
                for at in range(0, model.size, LANES):
                    store(gradient, at, plus(load(gradient, at), load(part, at)))
        if plan.group_lasso and clock[STEPS] % PULL_STEPS == 0:
            _measure_pull(model, plan.group_lasso)
        clock[SEEN], clock[SHUFFLED] = clock[SEEN] + end - start, epoch
        clock[STEPS] += 1
        _update(model, plan, clock[STEPS])


@entry
def mean_loss(
    model: FlatNetwork, weights: Array, examples: FlatRows, rows: Array, squared: bool
) -> float:
    """The loss of these rows of `examples`. It is infinite if any weight is `HUGE` or NaN."""
    total, is_huge = 0.0, False
    for at in range(model.size):
        is_huge |= not abs(weights[at]) < np.float32(HUGE)
    for first in range(0, len(rows), BLOCK):
        block = rows[first : first + BLOCK]
        load_rows(model.work, examples.X, block)
        forward(model, weights, len(block))
        total += total_loss(model, examples, block, squared=squared)
    return np.inf if is_huge else total / len(rows)
