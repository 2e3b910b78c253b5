"""A map on which neighbours pull together and all points push apart: t-SNE, weighted by rank."""

import numpy as np

from planefold.arrays import Array
from planefold.compiled import jit
from planefold.geometry.planes import leading_directions

# The pull of a point's neighbours falls as 1 / (rank + FALL_OFF).
FALL_OFF = 4
# The strength of the pull at each step. A strong one first lets groups pass through one another.
# It ends below t-SNE's usual 1, at which noise breaks into clumps and a smooth sheet into strands.
PULLS = (4.0,) * 15 + (0.66,) * 55
# So weak a pull lets separate groups touch. At this step they are parted: each point moves out by
# a share of where walks of so many links from it end, which is much the same for all of a group.
PARTED_AT, PARTING, WALK = 64, 0.45, 24
MOMENTUM = 0.8
# Points are dealt into tiles of this many, afresh every few steps. A tile pushes as one point on
# all that lie further off than so many times its radius.
TILE, RETILING, FAR = 16, 4, 2
# Paths run along each point's few nearest neighbours, from this many starting points.
LINKS, PIVOTS = 8, 32


def neighbour_map(neighbours: Array, start: Array) -> Array:
    """Places, (points, 2), for points with these `neighbours`, (points, count), nearest first."""
    count = len(start)
    # Points that start in one place would never part.
    shake = np.random.default_rng(0).normal(0, 0.01, (2, count))
    start = np.ascontiguousarray((start - start.mean(axis=0)).T)
    xy = (start / (start.std() or 1) + shake).astype(np.float32)
    weights = 1 / (np.arange(neighbours.shape[1], dtype=np.float32) + FALL_OFF)
    weights, neighbours = weights / weights.sum() / 2, neighbours.astype(np.uint32)
    speed, gains, ranks = np.zeros_like(xy), np.ones_like(xy), np.arange(count)
    pull, push = np.empty_like(xy), np.empty_like(xy)
    for step, strength in enumerate(PULLS):
        if step == PARTED_AT:
            xy += PARTING * walked(xy.T, neighbours, WALK).T
        if step % RETILING == 0:
            order = _tiled(xy)
            ranks[order] = np.arange(count)
        closeness = _repel(*xy.take(order, axis=1), push)
        _attract(*xy, neighbours, weights, pull)
        force = pull + push.take(ranks, axis=1) * (count / closeness / strength)
        # A point speeds up for as long as the force on it keeps its direction.
        gains = np.where(force * speed > 0, gains + 0.2, np.maximum(gains * 0.8, 0.05))
        speed = MOMENTUM * speed + gains * force
        xy += speed
    return xy.T.astype(float)


def unrolled(neighbours: Array) -> Array | None:
    """Places that keep the lengths of paths from neighbour to neighbour, so a sheet lies flat.

    There are none if no path joins some points to the others.
    """
    hops = np.full((len(neighbours), PIVOTS), np.inf, np.float32)
    hops[np.linspace(0, len(hops) - 1, PIVOTS).astype(int), np.arange(PIVOTS)] = 0
    _shorten(np.ascontiguousarray(neighbours[:, :LINKS]), hops)
    if np.isinf(hops).any():
        return None
    squares = hops.astype(float) ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    xy = squares @ leading_directions(squares)
    return xy / np.sqrt(np.linalg.norm(xy, axis=0) + 1e-9)


def walked(xy: Array, neighbours: Array, links: int) -> Array:
    """The mean place, (points, 2), at which random walks of so many links from each point end."""
    ends, choices = xy[:, 0] + 1j * xy[:, 1], neighbours[:, : 2 * LINKS].T.astype(int, order="C")
    for _ in range(links):
        ends = ends.take(choices).mean(axis=0)
    return np.column_stack([ends.real, ends.imag])


def _tiled(xy: Array) -> Array:
    """An order in which each run of `TILE` points lies close together: up strips, left to right."""
    count, order = xy.shape[1], xy[0].argsort()
    strip = TILE * max(1, round((count / TILE) ** 0.5))
    heights = xy[1, order] - xy[1].min()
    return order[np.argsort(np.arange(count) // strip + heights / (2 * heights.max() + 1e-9))]


@jit(fastmath=True)
def _attract(x: Array, y: Array, neighbours: Array, weights: Array, pull: Array) -> None:
    pull[:] = 0
    for i in range(len(x)):
        across = up = np.float32(0)
        for rank in range(len(weights)):
            j = neighbours[i, rank]
            dx, dy = x[j] - x[i], y[j] - y[i]
            weight = weights[rank] / (np.float32(1) + dx * dx + dy * dy)
            across += weight * dx
            up += weight * dy
            pull[0, j] -= weight * dx
            pull[1, j] -= weight * dy
        pull[0, i] += across
        pull[1, i] += up


@jit(fastmath=True)
def _repel(x: Array, y: Array, push: Array) -> float:
    """Fill `push` for points in tiled order. Gives the sum of 1 / (1 + distance²) over pairs."""
    count, one = len(x), np.float32(1)
    tiles = (count + TILE - 1) // TILE
    # What pushes on a tile: first each tile's centre, and then the points of the near tiles.
    u, v = np.empty(tiles + count, np.float32), np.empty(tiles + count, np.float32)
    mass, radius = np.empty(tiles + count, np.float32), np.empty(tiles, np.float32)
    mass[:], u[:], v[:], radius[:] = 1, 0, 0, 0
    for i in range(count):
        size = min(TILE, count - i // TILE * TILE)
        u[i // TILE] += x[i] / size
        v[i // TILE] += y[i] / size
    for i in range(count):
        dx, dy = x[i] - u[i // TILE], y[i] - v[i // TILE]
        radius[i // TILE] = max(radius[i // TILE], np.sqrt(dx * dx + dy * dy))
    total = np.float64(0)
    for tile in range(tiles):
        for other in range(tiles):
            dx, dy = u[other] - u[tile], v[other] - v[tile]
            reach = radius[tile] + np.float32(FAR) * radius[other]
            is_far = one + dx * dx + dy * dy > reach * reach
            mass[other] = min(TILE, count - other * TILE) * is_far
        end = np.uint64(tiles)  # An index with no sign needs no check for being negative.
        for other in range(tiles):
            if not mass[other]:
                for j in range(np.uint64(other * TILE), np.uint64(min(count, (other + 1) * TILE))):
                    u[end], v[end] = x[j], y[j]
                    end += np.uint64(1)
        for i in range(tile * TILE, min(count, (tile + 1) * TILE)):
            across = up = closeness = np.float32(0)
            for j in range(end):
                dx, dy = x[i] - u[j], y[i] - v[j]
                near = one / (one + dx * dx + dy * dy)
                closeness += mass[j] * near
                across += mass[j] * near * near * dx
                up += mass[j] * near * near * dy
            push[0, i], push[1, i] = across, up
            total += closeness - 1
    return float(total)


@jit
def _shorten(links: Array, hops: Array) -> None:
    """Lower each point's `hops` from each pivot until no link offers a shorter path."""
    has_changed = True
    while has_changed:
        has_changed = False
        for i in range(len(links)):
            for j in links[i]:
                for pivot in range(hops.shape[1]):
                    here, there = hops[i, pivot], hops[j, pivot]
                    has_changed |= abs(here - there) > 1
                    hops[i, pivot] = min(here, there + np.float32(1))
                    hops[j, pivot] = min(there, here + np.float32(1))
