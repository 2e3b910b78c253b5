"""The widgets that set X: a menu for each category, and a slider for each number."""

from dataclasses import replace

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, categories_of, group_values, ties_of
from planefold.arrays import Array, Numeric
from planefold.network import UNSEEN
from planefold.scene import Choice, Slider, Switch, control, take
from planefold.scene.controls import Then, Widget
from planefold.views.dense_context import DenseContext
from planefold.views.domain import Domain
from planefold.views.parts.rows.cells import MISSING, OTHER, as_text, decimals, exact_decimals

GROUP = "Set X feature by feature"
# With more numbers than this, one slider serves whichever is chosen.
MOST_SLIDERS = 40
# More features than this are listed by how much they matter.
MOST_IN_ORDER = 8


def sliders(context: DenseContext, order: Array | None = None, unfolded: int = 0) -> list[Widget]:
    """Widgets for the features in `order`. All but the first `unfolded` fold away."""
    domain, count = context.domain.including(context.start[None]), len(context.start)
    if order is None:
        order = context.matters if count > MOST_IN_ORDER else np.arange(count)
    groups = categories_of(context.data) if context.run.data else []
    dummies = {column: group for group in groups if group.codes for column in group.columns}
    # A category that is spelt in several columns has one menu, in the place of its first.
    listed = list(
        dict.fromkeys(dummies[i].columns[0] if i in dummies else i for i in order.tolist())
    )
    numbers = [i for i in listed[unfolded:] if not (domain.categorical[i] or i in dummies)]
    shared = numbers if len(numbers) > MOST_SLIDERS else []
    ranges, places = _ranges(context, domain), exact_decimals(context.x, decimals(context))
    texts = as_text(context.x, domain.schema, places, room=240)

    def own(i: int) -> list[Widget]:
        if i in dummies or domain.categorical[i]:
            return [
                _dummies_menu(context, dummies[i]) if i in dummies else _menu(context, domain, i)
            ]
        name, value = domain.schema[i].name, control(f"feature {i + 1}", 0)
        edges = (float(f"{edge:.13g}") for edge in ranges[i])
        look = {"text": texts[i], "shows": _filled(context, i), "group": GROUP}
        slider = Slider(value, name, *edges, then=_within(context, domain, i, value), **look)
        return [slider, _gap(context, i, name)] if domain.gaps[i] else [slider]

    def any_of(numbers: list[int]) -> list[Widget]:
        chosen, share = control("feature", 0), control("share", 0)
        i = take(numbers, chosen)
        low, high, step = take(ranges, i)
        then = _within(context, domain, i, low + np.floor(share * (high - low) / step + 0.5) * step)
        look = {"text": texts[i], "shows": (_filled(context, i) - low) / (high - low), "then": then}
        return [
            Choice(chosen, "feature", [domain.schema[each].name for each in numbers], group=GROUP),
            Slider(share, "value", 0, 1, 0.002, group=GROUP, typed=False, **look),
            *([_gap(context, i, "it")] if domain.gaps[numbers].any() else []),
        ]

    opened = [replace(widget, group="") for i in listed[:unfolded] for widget in own(i)]
    folded = [widget for i in listed[unfolded:] if i not in shared for widget in own(i)]
    return opened + folded + (any_of(shared) if shared else [])


def _ranges(context: DenseContext, domain: Domain) -> Array:
    """Each slider's low, high and step, (features, 3)."""
    step = 10.0 ** -decimals(context)
    step[(step == 1) & ~domain.whole] = 0.5  # A slider with steps of 1 rounds what is typed.
    low = np.fmin(np.maximum(context.ranges[:, 0], domain.low), context.start)
    high = np.fmax(np.minimum(context.ranges[:, 1], domain.high), context.start)
    low, high = np.floor(low / step + 1e-9) * step, np.ceil(high / step - 1e-9) * step
    return np.column_stack([low, np.maximum(high, low + step), step])


def _setting(context: DenseContext, feature: Numeric, value: Numeric) -> Then:
    return {context.x: np.where(np.arange(len(context.start)) == feature, value, context.x)}


def _within(context: DenseContext, domain: Domain, feature: Numeric, value: Numeric) -> Then:
    """Sets a number to the nearest value in its range, and draws its near copies along.

    They move no further than the data ties them, so a real row's values can be typed in turn.
    """
    value = np.clip(value, take(domain.low, feature), take(domain.high, feature))
    x = _setting(context, feature, value)[context.x]
    if not context.run.data:
        return {context.x: x}
    first, offset, slope, slack = ties_of(context.data)
    is_tied = np.bincount(first)[first] > 1
    if not (is_tied[feature] if isinstance(feature, int) else is_tied.any()):
        return {context.x: x}
    line = offset + slope * (value - take(offset, feature)) / take(slope, feature)
    reach, tens = np.abs(slope) * (slack + take(slack, feature)), 10.0 ** decimals(context)
    drawn = np.clip(x, line - reach, line + reach)
    moves = np.equal(first, take(first, feature)) & (np.abs(drawn - x) * tens > 1)
    return {context.x: np.where(moves, domain.snap(np.floor(drawn * tens + 0.5) / tens), x)}


def _filled(context: DenseContext, feature: Numeric) -> Numeric:
    """X's value, or in a gap what the network puts there."""
    value, encoder = context.x[feature], context.network.input_map
    return np.where(np.isnan(value), take(encoder.fill, feature), value) if encoder else value


def _menu(context: DenseContext, domain: Domain, i: int) -> Choice:
    feature, value, chosen = domain.schema[i], context.x[i], control(f"feature {i + 1}", 0)
    options = dict[float, str](enumerate(map(str, feature.categories)))
    if domain.low[i] == UNSEEN:
        options[UNSEEN] = OTHER
    if domain.gaps[i]:
        options[np.nan] = MISSING
    codes = np.array(list(options), float)
    shows = np.argmax(np.equal(value, codes) | np.isnan(value) & np.isnan(codes))
    then = _setting(context, i, take(codes, chosen))
    return Choice(chosen, feature.name, list(options.values()), group=GROUP, then=then, shows=shows)


def _dummies_menu(context: DenseContext, group: ColumnGroup) -> Choice:
    chosen, codes = control(f"feature {group.columns[0] + 1}", 0), np.full(len(context.start), -1)
    codes[list(group.columns)] = group.codes
    then = {context.x: np.where(codes < 0, context.x, np.equal(codes, chosen))}
    options, shows = list(map(str, group.feature.categories)), group_values([group], context.x)[0]
    return Choice(chosen, group.name, options, group=GROUP, then=then, shows=shows)


def _gap(context: DenseContext, feature: Numeric, name: str) -> Switch:
    """Empties a number, or puts back a usual value."""
    assert context.network.input_map
    on, usual = control(f"gap: {name}", 0), context.domain.snap(context.network.input_map.fill)
    then = _setting(context, feature, np.where(on, np.nan, take(usual, feature)))
    return Switch(
        on, f"{name} is {MISSING}", group=GROUP, then=then, shows=np.isnan(context.x[feature])
    )
