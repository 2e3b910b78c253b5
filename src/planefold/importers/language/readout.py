"""The end of a language model, from a token's state to each word's score."""

from collections.abc import Iterator, Sequence
from typing import final

import numpy as np
import torch
from scipy.optimize import least_squares
from torch import Tensor, nn

from planefold.errors import PlanefoldError
from planefold.importers.language.stream import Stream, tolerance

# A state this long makes a norm's epsilon vanish, and its square still fits in half precision.
LONG = 128.0


class _Reached(Exception):
    """Carries what the output matrix was about to read, and so spares its product."""


@final
class Readout:
    """The modules after the last block, with the `scale` and `cap` that their scores then get.

    It is refused unless it gives the model's own logits from the last state.
    """

    def __init__(self, stream: Stream) -> None:
        self.matrix, self.scale, self.cap = stream.matrix, 1.0, 0.0
        self._tail = [part for part in stream.tail if not isinstance(part, nn.Dropout)]
        try:
            raw = self.logits(stream.states[-1])
        except (TypeError, RuntimeError) as error:
            raise PlanefoldError("what follows its last block is no plain chain") from error
        real = stream.logits.float()
        if not real.isfinite().all():
            raise PlanefoldError("its logits are not all finite")
        for link in _links(raw[-1], real[-1]):
            self.scale, self.cap = link
            missed = float((self._linked(raw) - real).abs().max())
            if missed <= tolerance(stream.logits.dtype) * real.abs().max():
                return
        raise PlanefoldError(
            f"its last norm and output matrix miss its own logits by as much as {missed:.2g}"
        )

    def logits(self, states: Tensor) -> Tensor:
        """(states, width) to (states, words)."""
        return self._linked(self.matrix(self._read(states, self._tail)).float())

    def likeliest(self, states: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The probabilities and the tokens, (states, count), of each state's likeliest words."""
        best, tokens = (logits := self.logits(states)).topk(count)
        # In place, since the logits are the largest thing here but for the weights.
        total = logits.sub_(best[:, :1]).exp_().sum(dim=1, keepdim=True)
        return (best - best[:, :1]).exp() / total, tokens

    def points(self, states: Tensor) -> tuple[Tensor, bool]:
        """What the matrix reads of `states`, (steps, tokens, width), and if a norm was held."""
        held = _held(self._tail[0], states)
        inputs, parts = (states, self._tail) if held is None else (held, self._tail[1:])
        points = self._read(inputs.flatten(0, 1), parts).float()
        return points.reshape(*states.shape[:2], -1), held is not None

    def _linked(self, raw: Tensor) -> Tensor:
        scaled = raw if self.scale == 1 else raw * self.scale
        return self.cap * torch.tanh(scaled / self.cap) if self.cap else scaled

    def _read(self, states: Tensor, parts: Sequence[nn.Module]) -> Tensor:
        """What the matrix gets when `states`, (states, width), go through `parts`."""

        def stop(_: nn.Module, args: tuple[Tensor, ...]) -> None:
            raise _Reached(args[0][0])

        try:
            with self.matrix.register_forward_pre_hook(stop):
                nn.Sequential(*parts)(states[None])
        except _Reached as reached:
            return reached.args[0]
        raise PlanefoldError("its output matrix does not follow its last block")


def _links(raw: Tensor, real: Tensor) -> Iterator[tuple[float, float]]:
    """The (scale, cap) that may turn one token's `raw` scores into `real` ones, plainest first."""
    yield 1.0, 0.0
    x, y = raw.cpu().double().numpy(), real.cpu().double().numpy()
    yield (scale := float(x @ y / (x @ x))), 0.0
    fit = least_squares(lambda p: p[1] * np.tanh(p[0] * x / p[1]) - y, [scale, 2 * abs(y).max()])
    yield float(fit.x[0]), abs(float(fit.x[1]))


def _held(norm: nn.Module, states: Tensor) -> Tensor | None:
    """`states` through a norm that keeps each token's final scale. None if it is no such norm."""
    width, last = states.shape[-1], states[-1]
    signs = 1 - 2 * (torch.arange(width, device=last.device) % 2).to(last.dtype)
    outputs = norm(torch.cat([0 * signs[None], LONG * signs[None], last])[None])[0].float()
    if outputs.shape[1] != width:
        return None
    bias, real = outputs[0], outputs[2:] - outputs[0]
    gain = (outputs[1] - bias) * signs
    fits = []
    for centre in (0, 1):  # A layer norm takes the mean away, and an RMS norm does not.
        linear = gain * (states.float() - centre * states.float().mean(dim=-1, keepdim=True))
        linear *= ((linear[-1] * real).sum(dim=1) / linear[-1].square().sum(dim=1))[:, None]
        fits.append((float((linear[-1] - real).abs().max()), linear))
    missed, linear = min(fits, key=lambda fit: fit[0])
    is_norm = missed <= tolerance(last.dtype) * real.abs().max()
    return (linear + bias).to(last.dtype) if is_norm else None
