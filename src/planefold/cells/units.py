"""The units that Planefold knows, and the ratios between them that are certain."""

import re

CURRENCIES = tuple("$€£¥₹")
MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "B": 1e9, "bn": 1e9}
MONEY_SCALES = {"k": 1e3, "m": 1e6, "mn": 1e6, "b": 1e9, "bn": 1e9}
FRACTION = "fraction"  # What a spreadsheet holds in a cell that it shows as a percentage.

# Units convert within a family only. A month has no fixed number of days, nor a GB of MB.
_FAMILIES: tuple[dict[str, float], ...] = (
    {"": 1, **MULTIPLIERS},
    {FRACTION: 1, "%": 1e-2, "‰": 1e-3},
    {"μg": 1e-6, "mg": 1e-3, "g": 1, "kg": 1e3, "oz": 28.349523125, "lb": 453.59237},
    {"nm": 1e-9, "μm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3}
    | {"in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344},
    {"μl": 1e-6, "ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1},
    {"μs": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600, "day": 86400, "week": 604800},
    {"month": 1, "year": 12},
    {"Hz": 1, "kHz": 1e3, "MHz": 1e6, "GHz": 1e9},
    {"W": 1, "kW": 1e3, "MW": 1e6},
    {"m/s": 3.6, "km/h": 1, "mph": 1.609344},
    *({unit: 1.0} for unit in (*CURRENCIES, "°C", "°F", "KB", "MB", "GB", "TB")),
)
_FAMILY = {unit: family for family in _FAMILIES for unit in family}
_OTHER_NAMES = {"µg": "μg", "ug": "μg", "µm": "μm", "um": "μm", "µl": "μl", "µs": "μs"}
_OTHER_NAMES |= {"gram": "g", "sec": "s", "second": "s", "minute": "min", "hr": "h", "hour": "h"}
_OTHER_NAMES |= {"yr": "year", "mile": "mi", "usd": "$", "eur": "€", "gbp": "£", "percent": "%"}
_SPELLINGS = {unit.lower(): unit for unit in _FAMILY if len(unit) > 1} | _OTHER_NAMES


def standard(unit: str) -> str:
    """One spelling for "kg", "Kg" and "kgs", or for "bed" and "beds"."""
    if unit in _FAMILY or unit in ("mM", "nM", "μM", "µM", "uM", "Mg", "mW"):  # Case matters here.
        return unit
    single = unit.removesuffix("s") if len(unit) > 2 and "/" not in unit else unit
    return "l" if unit == "L" else _SPELLINGS.get(single.lower(), single)


def is_known(unit: str) -> bool:
    return unit in _FAMILY


def ratio(unit: str, wanted: str) -> float | None:
    """How many of `wanted` make one `unit`, or None if that is not certain."""
    family = _FAMILY.get(unit, {unit: 1})
    return family[unit] / family[wanted] if wanted in family else None


def scaled(value: float, factor: float) -> float:
    """The product, rounded so that 1.1K is 1100 and not 1100.0000000000002."""
    return value if factor == 1 else float(f"{value * factor:.15g}")


def unit_in_name(name: str) -> str:
    """The unit that a column's name states, as "mass (g)", "mass_g" and "rate %" do, or ""."""
    found = re.search(r"[(\[]([^()\[\]]+)[)\]]$|[ _]([^ _()\[\]]+)$", name)
    unit = standard(found[1] or found[2]) if found else ""
    return unit if is_known(unit) and unit not in MULTIPLIERS else ""
