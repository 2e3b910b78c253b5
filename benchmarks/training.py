"""Training speed, beside JAX (`jit`, `scan` and optax), scikit-learn and PyTorch.

Every side trains in float32 on one core, for the best processor time of six runs. Planefold goes
through `pf.train` with `restarts=1`, so its time includes scaling, shuffling and 100 checkpoints
with their losses. Compiling is reported apart. scikit-learn and PyTorch run a hundredth of the
epochs.

Narrower vectors are measured on the same processor, with Numba, XLA and oneDNN held to them. XLA's
YNNPACK kernels ignore that limit, so those rows turn them off. SSE has no fused multiply-add, and
so understates NEON.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from llvmlite.binding import get_host_cpu_features

import planefold as pf
from benchmarks.report import Row, show

AVX512, AVX2, SSE = "512-bit AVX-512", "256-bit AVX2", "128-bit SSE"
# The features that a width lacks, and its names in XLA and in oneDNN.
NARROWER = {
    AVX2: ("avx512", "AVX2", "AVX2"),
    SSE: ("avx|fma|f16c|vaes|vpclmul", "SSE4_2", "SSE41"),
}


@dataclass(frozen=True)
class Work:
    name: str
    data: pf.Dataset
    hidden: tuple[int, ...]
    activation: str
    optimizer: str
    rate: float
    batch: int
    epochs: int
    targets: tuple[float, float]  # With AVX-512, and with narrower vectors.

    @property
    def sizes(self) -> list[int]:
        classes = len(self.data.classes)
        return [len(self.data.features), *self.hidden, classes if classes > 2 else 1]

    @property
    def standard(self) -> np.ndarray:
        """The features as the peers get them: scaled beforehand, which is not timed."""
        X = self.data.X
        return ((X - X.mean(axis=0)) / np.where(X.std(axis=0), X.std(axis=0), 1)).astype("f4")


def works() -> list[Work]:
    from sklearn.datasets import load_digits

    ring, spirals = pf.dataset("ring", rows=500), pf.dataset("spirals3", rows=3000)
    digits = pf.dataset(load_digits(return_X_y=True))
    adam = {"activation": "relu", "optimizer": "adam", "rate": 1e-3}
    sgd = {"activation": "tanh", "optimizer": "sgd", "rate": 0.03}
    return [
        Work("W1: 2-8-8-1 tanh", ring, (8, 8), **sgd, batch=10, epochs=2000, targets=(8, 8)),
        Work("W2: 2-32-32-3 ReLU", spirals, (32, 32), **adam, batch=32, epochs=400, targets=(3, 3)),
        Work(
            "W3: 64-64-32-10 ReLU",
            digits,
            (64, 32),
            **adam,
            batch=64,
            epochs=400,
            targets=(1.7, 1.4),
        ),
    ]


# Each side returns a function that trains from scratch and gives the training accuracy.


def with_planefold(work: Work):
    def run() -> float:
        trained = pf.train(
            work.data, hidden=work.hidden, activation=work.activation, optimizer=work.optimizer,
            learning_rate=work.rate, batch_size=work.batch, epochs=work.epochs, restarts=1,
            test_share=0,
        )  # fmt: skip
        return np.mean(trained.decisions == work.data.y)

    return run


def with_jax(work: Work):
    import jax
    import jax.numpy as jnp
    import optax

    X, y = jnp.asarray(work.standard), jnp.asarray(work.data.y)
    optimizer, steps = getattr(optax, work.optimizer)(work.rate), len(X) // work.batch
    rng, binary = np.random.default_rng(0), work.sizes[-1] == 1
    start = [
        (jnp.asarray(rng.normal(0, a**-0.5, (a, b)), "float32"), jnp.zeros(b))
        for a, b in pairwise(work.sizes)
    ]

    def logits(layers, x):
        for weights, bias in layers[:-1]:
            x = getattr(jax.nn, work.activation)(x @ weights + bias)
        return x @ layers[-1][0] + layers[-1][1]

    def loss(layers, x, labels):
        if binary:
            return optax.sigmoid_binary_cross_entropy(logits(layers, x)[:, 0], labels).mean()
        return optax.softmax_cross_entropy_with_integer_labels(logits(layers, x), labels).mean()

    def step(carry, batch):
        updates, state = optimizer.update(jax.grad(loss)(carry[0], *batch), carry[1])
        return (optax.apply_updates(carry[0], updates), state), None

    @jax.jit
    def fit(orders):
        def epoch(carry, order):
            return jax.lax.scan(step, carry, (X[order], y[order]))

        return logits(jax.lax.scan(epoch, (start, optimizer.init(start)), orders)[0][0], X)

    def run() -> float:
        # NumPy shuffles much faster than jax.random.permutation does on a CPU.
        orders = np.array([rng.permutation(len(X)) for _ in range(work.epochs)], np.int32)
        scores = np.asarray(fit(orders[:, : steps * work.batch].reshape(-1, steps, work.batch)))
        return np.mean((scores[:, 0] > 0 if binary else scores.argmax(axis=1)) == work.data.y)

    return run


def with_scikit_learn(work: Work):
    from sklearn.neural_network import MLPClassifier

    X = work.standard
    model = MLPClassifier(
        work.hidden, work.activation, solver=work.optimizer, alpha=0, batch_size=work.batch,
        learning_rate_init=work.rate, max_iter=work.epochs, n_iter_no_change=work.epochs,
        momentum=0, random_state=0,
    )  # fmt: skip
    return lambda: model.fit(X, work.data.y).score(X, work.data.y)


def with_pytorch(work: Work):
    import torch
    from torch import nn

    torch.set_num_threads(1)
    X, y, binary = torch.tensor(work.standard), torch.tensor(work.data.y), work.sizes[-1] == 1
    wanted, loss = (
        (y[:, None].float(), nn.BCEWithLogitsLoss()) if binary else (y, nn.CrossEntropyLoss())
    )

    def run() -> float:
        torch.manual_seed(0)
        bend = {"tanh": nn.Tanh(), "relu": nn.ReLU()}[work.activation]
        parts = [part for shape in pairwise(work.sizes) for part in (nn.Linear(*shape), bend)]
        model = nn.Sequential(*parts[:-1])
        kind = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam}[work.optimizer]
        optimizer = kind(model.parameters(), work.rate)
        for _ in range(work.epochs):
            for rows in torch.randperm(len(X)).split(work.batch):
                optimizer.zero_grad()
                loss(model(X[rows]), wanted[rows]).backward()
                optimizer.step()
        scores = model(X)
        return ((scores[:, 0] > 0 if binary else scores.argmax(1)) == y).float().mean().item()

    return run


def timed(side, work: Work) -> dict[str, float]:
    """Microseconds a sample, the accuracy reached, and the seconds that only a first call takes."""
    run, times = side(work), []
    for _ in range(6):
        start = time.process_time()  # On one core this is the clock, less other programs' turns.
        accuracy = float(run())
        times.append(time.process_time() - start)
    each = 1e6 * min(times) / (work.epochs * len(work.data))
    return {"each": each, "accuracy": accuracy, "compile": times[0] - min(times)}


def on_one_core(width: str) -> list[Row]:
    """The slow peers, and compiling, are reported only at the processor's own width."""
    warnings.simplefilter("ignore")  # scikit-learn warns when it is stopped at a set epoch.
    rows, compiling, own = [], [], width == own_width()
    for work in works():
        ours, jax = timed(with_planefold, work), timed(with_jax, work)
        peers = f"JAX {jax['each']:.2f} (accuracy {jax['accuracy']:.1%})"
        if own:
            short = replace(work, epochs=work.epochs // 100)
            learn, torch = timed(with_scikit_learn, short), timed(with_pytorch, short)
            peers += f", scikit-learn {learn['each']:.1f}, PyTorch {torch['each']:.1f}"
        ratio = jax["each"] / ours["each"]
        row = Row(
            f"{work.name}, {work.optimizer}, batch {work.batch}, {work.epochs:,} epochs; {width}",
            f"{ours['each']:.3f} µs a sample, accuracy {ours['accuracy']:.1%}",
            peers,
            f"{ratio:.2f}× JAX",
        )
        if own or width == AVX2:
            target = work.targets[width != AVX512]
            met = ratio >= target and ours["accuracy"] >= jax["accuracy"] - 0.01
            row = replace(row, target=f"{target}× JAX", met=met)
        rows.append(row)
        compiling.append((ours["compile"], jax["compile"]))
    if own:
        each = ", ".join(f"{seconds:.1f}" for _, seconds in compiling)
        once = f"{compiling[0][0]:.1f} s, once for every network"
        rows.append(Row("Compiling the training loop", once, f"JAX {each} s, in each process"))
    return rows


def own_width() -> str:
    features = get_host_cpu_features()
    return AVX512 if features.get("avx512f") else AVX2 if features.get("avx2") else "128-bit"


def held_to(width: str) -> dict[str, str]:
    """The environment that holds Numba and JAX to narrower vectors than the processor's."""
    unused, xla, onednn = NARROWER[width]
    features = re.sub(rf"\+(?={unused})", "-", get_host_cpu_features().flatten())
    return {
        "NUMBA_CPU_FEATURES": features,
        # YNNPACK ignores the limit, so XLA's products go to oneDNN instead.
        "XLA_FLAGS": f"--xla_cpu_max_isa={xla} --xla_cpu_experimental_ynn_fusion_type=",
        "ONEDNN_MAX_CPU_ISA": onednn,
    }


def in_new_process(width: str, variables: dict[str, str]) -> list[Row]:
    """A process sizes its thread pools and compiles the loop only once."""
    script = (
        "import json, os\n"
        "if hasattr(os, 'sched_setaffinity'):\n"
        "    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])\n"
        "from benchmarks.training import on_one_core\n"
        f"print(json.dumps([vars(row) for row in on_one_core({width!r})]))"
    )
    with tempfile.TemporaryDirectory() as cache:
        env = os.environ | {"NUMBA_CACHE_DIR": cache, "OMP_NUM_THREADS": "1"} | variables
        printed = subprocess.check_output([sys.executable, "-c", script], env=env)
    return [Row(**row) for row in json.loads(printed)]


def measure() -> list[Row]:
    rows = in_new_process(own_width(), {})
    for width in {AVX512: [AVX2, SSE], AVX2: [SSE]}.get(own_width(), []):
        rows += in_new_process(width, held_to(width))
    return rows


if __name__ == "__main__":
    show(measure())
