"""The checkpoints of a dense network's training."""

from dataclasses import dataclass
from typing import final

from planefold.arrays import Array


@final
@dataclass(frozen=True, eq=False)
class History:
    """Checkpoints, from the start of training to the final network.

    `parameters` is (checkpoints, weights), each row laid out like `Network.parameters`, in the
    user's units. The rest are (checkpoints,); `test_loss` is None without test rows.
    """

    epochs: Array
    parameters: Array
    train_loss: Array
    test_loss: Array | None = None

    def __len__(self) -> int:
        return len(self.epochs)

    def until(self, checkpoint: int) -> "History":
        """The checkpoints up to and including this one."""
        kept = {k: v[: checkpoint + 1] for k, v in vars(self).items() if v is not None}
        return History(**kept)
