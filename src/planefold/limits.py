"""The sizes past which input is refused, before anything is allocated for it."""

from planefold.errors import PlanefoldError

ROWS = 10_000_000
COLUMNS = 10_000
CELLS = 500_000_000
CLASSES = 100
LAYERS = 64
WEIGHTS = 10_000_000
TOKENS = 256
EPOCHS = 10_000_000
REGIONS = 2_000_000
FILM_SECONDS = 600
PIXELS_A_SIDE = 8192
UPLOAD_BYTES = 100_000_000


def check(count: float, limit: int, what: str) -> None:
    """Refuse `count` of `what` (a plural noun) when it is past `limit`."""
    if count > limit:
        raise PlanefoldError(f"Too many {what}: {count:,.0f}. The limit is {limit:,}.")
