"""The widgets that set X: a menu for each category, and a slider for each number."""

from dataclasses import replace

import numpy as np

from planefold.analysis.column_groups import ColumnGroup, categories_of, group_values
from planefold.arrays import Array, Numeric
from planefold.cells.categories import UNSEEN
from planefold.scene import Choice, Slider, Switch, control, take
from planefold.scene.controls import Widget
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
    domain, usual = context.domain.including(context.start[None]), decimals(context)
    texts = as_text(context.x, domain.schema, exact_decimals(context.x, usual), room=240)
    groups = categories_of(context.data) if context.run.data else []
    dummies = {column: group for group in groups if group.codes for column in group.columns}
    if order is None:
        count = len(domain.schema)
        order = context.matters if count > MOST_IN_ORDER else np.arange(count)
    # A category that is spelt in several columns has one menu, in the place of its first.
    order = np.array(
        list(dict.fromkeys(dummies[i].columns[0] if i in dummies else i for i in order.tolist()))
    )
    ranges, folded = _ranges(context, domain), np.array(order[unfolded:], int)
    numbers = folded[~domain.categorical[folded] & ~np.isin(folded, list(dummies))]
    shared = numbers if len(numbers) > MOST_SLIDERS else numbers[:0]
    widgets: list[Widget] = []
    for place, i in enumerate(map(int, np.array(order)[~np.isin(order, shared)])):
        own: list[Widget]
        if i in dummies:
            own = [_dummies_menu(context, dummies[i])]
        elif domain.categorical[i]:
            own = [_menu(context, domain, i)]
        else:
            own = _number(context, domain, i, edges=ranges[i], text=texts[i])
        widgets += [replace(widget, group="") for widget in own] if place < unfolded else own
    if len(shared):
        widgets += _shared(context, domain, shared, ranges=ranges, texts=texts)
    return widgets


def _number(
    context: DenseContext, domain: Domain, i: int, *, edges: Array, text: Numeric
) -> list[Widget]:
    name, value = domain.schema[i].name, control(f"feature {i + 1}", 0)
    low, high, step = (float(f"{edge:.13g}") for edge in edges)
    then = _setting(context, i, np.clip(value, domain.low[i], domain.high[i]))
    slider = Slider(
        value, name, low, high, step, text=text, shows=_filled(context, i), group=GROUP, then=then
    )
    return [slider, _gap(context, i, f"{name} is {MISSING}")] if domain.gaps[i] else [slider]


def _ranges(context: DenseContext, domain: Domain) -> Array:
    """Each slider's low, high and step, (features, 3)."""
    step = 10.0 ** -decimals(context)
    step[(step == 1) & ~domain.whole] = 0.5  # A slider with steps of 1 rounds what is typed.
    low = np.fmin(np.maximum(context.ranges[:, 0], domain.low), context.start)
    high = np.fmax(np.minimum(context.ranges[:, 1], domain.high), context.start)
    low, high = np.floor(low / step + 1e-9) * step, np.ceil(high / step - 1e-9) * step
    return np.column_stack([low, np.maximum(high, low + step), step])


def _setting(context: DenseContext, feature: Numeric, value: Numeric) -> dict[Numeric, Numeric]:
    return {context.x: np.where(np.arange(len(context.start)) == feature, value, context.x)}


def _filled(context: DenseContext, feature: Numeric) -> Numeric:
    """X's value, or in a gap what the network puts there."""
    value, encoder = context.x[feature], context.network.input_map
    if not encoder:
        return value
    return np.where(np.isnan(value), take(encoder.fill, feature), value)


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
    return Choice(chosen, feature.name, list(options.values()), GROUP, then=then, shows=shows)


def _dummies_menu(context: DenseContext, group: ColumnGroup) -> Choice:
    chosen, codes = control(f"feature {group.columns[0] + 1}", 0), np.full(len(context.start), -1)
    codes[list(group.columns)] = group.codes
    then = {context.x: np.where(codes < 0, context.x, np.equal(codes, chosen))}
    options, shows = list(map(str, group.feature.categories)), group_values([group], context.x)[0]
    return Choice(chosen, group.name, options, GROUP, then=then, shows=shows)


def _gap(context: DenseContext, feature: Numeric, label: str) -> Switch:
    """Empties a number, or puts back a usual value."""
    assert context.network.input_map
    on, value = control(f"gap: {label}", 0), context.x[feature]
    usual = take(context.domain.snap(context.network.input_map.fill), feature)
    then = _setting(context, feature, np.where(on, np.nan, usual))
    return Switch(on, label, GROUP, then=then, shows=np.isnan(value))


def _shared(
    context: DenseContext, domain: Domain, numbers: Array, *, ranges: Array, texts: Numeric
) -> list[Widget]:
    """A menu of the numbers, and one slider for whichever is chosen."""
    chosen, share = control("feature", 0), control("share", 0)
    feature = take(numbers, chosen)
    low, high, step = take(ranges, feature)
    value = low + np.floor(share * (high - low) / step + 0.5) * step
    value = np.clip(value, take(domain.low, feature), take(domain.high, feature))
    link = {
        "shows": (_filled(context, feature) - low) / (high - low),
        "then": _setting(context, feature, value),
    }
    widgets: list[Widget] = [
        Choice(chosen, "feature", [domain.schema[i].name for i in numbers], GROUP),
        Slider(share, "value", 0, 1, 0.002, text=texts[feature], group=GROUP, typed=False, **link),
    ]
    if domain.gaps[numbers].any():
        widgets.append(_gap(context, feature, f"it is {MISSING}"))
    return widgets
