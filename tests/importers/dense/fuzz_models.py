"""Reads damaged copies of model files: `python fuzz_models.py ROUNDS FILE...`.

It runs in a process of its own, so that a crash, a hang or runaway allocation fails the test.
"""

import faulthandler
import json
import random
import resource
import sys
import zipfile
from collections import Counter
from pathlib import Path

import onnx

import planefold as pf
from planefold.importers.dense.onnx_ops import ELEMENTWISE, MOVES

SIZES = [0, 1, -1, 2, 3, 9999, 10**7, 2**31, 2**62]
OPERATORS = [*ELEMENTWISE, *MOVES, "Gemm", "MatMul", "Conv", "Concat", "ConstantOfShape", "Loop"]


def bytes_changed(data, dice):
    data = bytearray(data)
    for _ in range(dice.choice([1, 1, 2, 8])):
        at = dice.randrange(len(data))
        new = dice.choice([dice.randbytes(1), dice.randbytes(1), b"\xff" * 4, b"\0" * 4])
        data[at : at + len(new)] = new
    return bytes(data[: dice.randrange(len(data))] if dice.random() < 0.05 else data)


def json_changed(value, dice):
    if isinstance(value, dict | list) and value and dice.random() < 0.9:
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        for likely in ("config", "layers"):
            key = likely if isinstance(value, dict) and likely in value else key
        value[key] = json_changed(value[key], dice)
        return value
    return dice.choice([*SIZES, None, "", [], {}, [None, 10**9], [value] * 3])


def graph_changed(data, dice):
    model = onnx.load_model_from_string(data)
    graph = model.graph
    node, names = dice.choice(graph.node), [n for node in graph.node for n in node.input]
    match dice.randrange(5):
        case 0:
            node.op_type = dice.choice(OPERATORS)
        case 1:
            node.input[:] = dice.choices(names, k=dice.randrange(4))
        case 2:
            dice.choice(graph.initializer).dims[:] = dice.choices(SIZES, k=dice.randrange(4))
        case 3:
            dice.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = dice.choice(SIZES)
        case 4:
            for entry in model.metadata_props:
                entry.value = json.dumps(json_changed(json.loads(entry.value), dice))
    return model.SerializeToString()


def damage(source, target, dice):
    if zipfile.is_zipfile(source) and dice.random() < 0.8:  # Inside, or the checksum would tell.
        with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
            chosen = dice.choice([n for n in old.namelist() if n.endswith(("json", "h5", "pkl"))])
            for name in old.namelist():
                data = old.read(name)
                if name == chosen == "config.json":
                    data = json.dumps(json_changed(json.loads(data), dice))
                elif name == chosen:
                    data = bytes_changed(data, dice)
                new.writestr(name, data)
    else:
        change = (
            graph_changed if source.suffix == ".onnx" and dice.random() < 0.6 else bytes_changed
        )
        target.write_bytes(change(source.read_bytes(), dice))


def main(rounds, *paths):
    faulthandler.enable()
    outcomes = Counter()
    for source in map(Path, paths):
        options = {"activation": "relu"} if source.suffix in (".pt", ".safetensors") else {}
        pf.from_model(source, **options)
        if sys.platform == "linux":
            used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + 2**31, resource.RLIM_INFINITY))
        # Each Keras file starts a process, so those get fewer rounds.
        for seed in range(int(rounds) // (10 if source.suffix in (".keras", ".h5") else 1)):
            damage(source, target := source.with_stem("damaged"), random.Random(seed))
            faulthandler.dump_traceback_later(60, exit=True)
            try:
                pf.from_model(target, **options)
                outcomes["read"] += 1
            except pf.PlanefoldError as error:
                if isinstance(error.__cause__, MemoryError):
                    raise
                outcomes["refused"] += 1
    print(json.dumps(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
