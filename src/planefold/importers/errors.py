"""The refusals that a caller of the dense importers can act on."""

from planefold.errors import PlanefoldError


class NotDense(PlanefoldError):
    """A sound model that is not a chain of dense layers. `what` names the part that is not."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what

    def __str__(self) -> str:
        return (
            f"The model uses {self.what}. "
            "Only a plain chain of dense layers and activations can be read."
        )
