"""Times whole commands on generated models. Prints the tables of docs/performance.md.

python benchmarks/run.py peers     tfport beside TensorFlow's converter and tf2onnx
python benchmarks/run.py scaling   growth with the number of nodes and the size of the weights
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

TARGETS = ("tflite", "onnx")
TENSORFLOW = """
import sys, tensorflow as tf
converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(sys.argv[1], ["x"], ["y"])
open(sys.argv[2], "wb").write(converter.convert())
"""


def measure(*arguments: object, rounds: int = 1) -> tuple[float, float]:
    """The least wall seconds and peak megabytes of a Python command."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    figures = []
    for _ in range(rounds):
        start, quiet = time.perf_counter(), subprocess.DEVNULL
        command = [sys.executable, *map(str, arguments)]
        child = subprocess.Popen(command, stdout=quiet, stderr=quiet, env=environment)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"failed: {' '.join(command)}")
        figures.append((time.perf_counter() - start, usage.ru_maxrss / 1024))
    seconds, megabytes = map(min, zip(*figures, strict=True))
    return seconds, megabytes


@contextmanager
def generated(kind: str, size: int = 0) -> Iterator[tuple[Path, Path]]:
    """A folder with the model, and a stem for outputs."""
    with tempfile.TemporaryDirectory() as model, tempfile.TemporaryDirectory() as scratch:
        measure(Path(__file__).with_name("models.py"), kind, size, model)
        yield Path(model), Path(scratch, "out")


def tfport(model: Path, out: Path, *flags: str, rounds: int = 1) -> tuple[float, float]:
    return measure("-m", "tfport", "convert", model, "-o", out, *flags, rounds=rounds)


def peer(graph: Path, out: Path) -> tuple[float, float]:
    if out.suffix == ".tflite":
        return measure("-c", TENSORFLOW, graph, out, rounds=2)
    names = ("--inputs", "x:0", "--outputs", "y:0")
    return measure("-m", "tf2onnx.convert", "--graphdef", graph, *names, "--output", out, rounds=2)


def peers() -> None:
    print(
        "| Model | Target | Time | Faster | Verified, faster | Memory | Less |\n" + "|---" * 7 + "|"
    )
    for kind in ("separable_net", "residual_net", "transformer"):
        with generated(kind) as (model, stem):
            for out in (stem.with_suffix(f".{target}") for target in TARGETS):
                theirs, their_memory = peer(model / "model.pb", out)
                seconds, memory = tfport(model, out, "--no-verify", rounds=2)
                verified, _ = tfport(model, out, rounds=2)
                print(
                    f"| {kind} | {out.suffix} | {seconds:.2f} s | {theirs / seconds:.0f}x "
                    f"| {theirs / verified:.1f}x | {memory:.0f} MB | {their_memory / memory:.0f}x |"
                )


def scaling() -> None:
    print(
        "| Model | Size | "
        + " | ".join(f".{target}" for target in TARGETS)
        + " |\n"
        + "|---" * 4
        + "|"
    )
    kinds = dict.fromkeys(("chain", "fan", "conds", "unrolled_rnn"), ((10_000, 100_000), "nodes"))
    for kind, (sizes, unit) in (kinds | {"heavy": ((250, 2500), "MB")}).items():
        for size in sizes:
            with generated(kind, size) as (model, stem):
                runs = [tfport(model, stem.with_suffix(f".{t}"), "--no-verify") for t in TARGETS]
            cells = " | ".join(f"{seconds:.1f} s, {memory:.0f} MB" for seconds, memory in runs)
            print(f"| {kind} | {size:,} {unit} | {cells} |", flush=True)


if __name__ == "__main__":
    {"peers": peers, "scaling": scaling}.get(sys.argv[-1], lambda: sys.exit(__doc__))()
