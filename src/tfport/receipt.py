"""What a conversion did, as data and as text."""

import math
from typing import Any, NamedTuple

from tfport.text import printable, show_shape


class TensorInfo(NamedTuple):
    """`shape` has None where a size is dynamic; `start_shape` is an input's first size."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]
    start_shape: tuple[int, ...] | None = None
    scale: float | None = None
    zero_point: int | None = None

    def __str__(self) -> str:
        text = f"{self.name}  {self.dtype} {show_shape(self.shape)}"
        if self.scale is not None:
            text += f", scale {self.scale:.6g}, zero point {self.zero_point}"
        return f"{text}, starts at {show_shape(self.start_shape)}" if self.start_shape else text


class Verification(NamedTuple):
    """`outcome` is "matches", "inconclusive" or "skipped"; a file that differs is never written.

    A quantised file is "close", with the kind of samples as `reason` and a relative error.
    """

    outcome: str
    reason: str = ""
    largest_error: float | None = None
    samples: int = 0

    def __str__(self) -> str:
        count = f"sample{'s' * (self.samples != 1)}"
        if self.outcome == "close":
            return (
                f"within {self.largest_error:.2%} of float on {self.samples} {self.reason} {count}"
            )
        if self.outcome != "matches":
            return f"{self.outcome}: {self.reason}" if self.reason else self.outcome
        return f"matches on {self.samples} {count}, largest error {self.largest_error:.2g}"

    def to_dict(self) -> dict[str, Any]:
        is_finite = self.largest_error != float("inf")
        return self._asdict() | {"largest_error": self.largest_error if is_finite else None}


class OutputError(NamedTuple):
    """`error` is the RMS difference from the float model over the RMS of that, for floats.

    `agreement` is the share of equal top-1 classes, or of equal elements for integers.
    `ranked` marks what follows a ranking, as a detector's results do: near ties reorder its rows.
    """

    name: str
    error: float | None
    agreement: float | None
    ranked: bool = False

    def __str__(self) -> str:
        if self.error is None:
            return f"{self.name}  {self.agreement:.1%} equal"
        if self.error == math.inf:
            return f"{self.name}  differs in size, or is not finite"
        text = f"{self.name}  {self.error:.2%}"
        if self.ranked:
            return f"{text} row by row, which counts a change of order too"
        return text if self.agreement is None else f"{text}, top-1 agrees {self.agreement:.1%}"


class Accuracy(NamedTuple):
    """What quantising costs. `layers` has the relative error that each one makes by itself."""

    outputs: tuple[OutputError, ...]
    layers: dict[str, float]

    def worst_layers(self) -> list[str]:
        return sorted(self.layers, key=self.layers.__getitem__, reverse=True)[:3]

    def rows(self) -> list[tuple[str, Any]]:
        worst = ", ".join(f"{name} {self.layers[name]:.2%}" for name in self.worst_layers())
        return [*(("error", output) for output in self.outputs), *[("worst", worst)] * bool(worst)]

    def to_dict(self) -> dict[str, Any]:
        """JSON has no infinity."""
        outputs = [o._replace(error=None) if o.error == math.inf else o for o in self.outputs]
        layers = {name: error if error < math.inf else None for name, error in self.layers.items()}
        return {"outputs": [output._asdict() for output in outputs], "layers": layers}


class Receipt(NamedTuple):
    path: str
    target: str
    source: str
    size: int
    inputs: tuple[TensorInfo, ...]
    outputs: tuple[TensorInfo, ...]
    decisions: tuple[str, ...]
    source_nodes: int
    removed: dict[str, int]
    operators: dict[str, int]
    oldest_runtime: str
    verification: Verification
    usage: tuple[str, ...] = ()
    accuracy: Accuracy | None = None

    def python(self) -> str:
        """A few lines of Python that run this file."""
        from tfport.snippet import python_for

        return python_for(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        return self._asdict() | {
            "inputs": [tensor._asdict() for tensor in self.inputs],
            "outputs": [tensor._asdict() for tensor in self.outputs],
            "verification": self.verification.to_dict(),
            "accuracy": self.accuracy and self.accuracy.to_dict(),
        }

    def __str__(self) -> str:
        size = f"{self.size / 1e6:.1f} MB" if self.size >= 1e5 else f"{self.size / 1e3:.1f} kB"
        kinds = [f"{count} {op}" for op, count in self.removed.items()]
        removed = ", ".join(kinds[:6]) + ", ..." * (len(kinds) > 6)
        rows = [
            *(("input", tensor) for tensor in self.inputs),
            *(("output", tensor) for tensor in self.outputs),
            *(("decided", decision) for decision in self.decisions),
            (
                "graph",
                f"{self.source_nodes:,} nodes became {sum(self.operators.values()):,} operators",
            ),
            *[("removed", removed)] * bool(kinds),
            ("runs on", self.oldest_runtime),
            ("checked", self.verification),
            *(self.accuracy.rows() if self.accuracy else ()),
            *(("use", line) for line in self.usage),
        ]
        lines = (f"  {label:9}{printable(str(text))}" for label, text in rows)
        return "\n".join([printable(f"Wrote {self.path} ({size}) from a {self.source}"), *lines])
