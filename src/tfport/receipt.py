"""What a conversion did, as data and as text."""

from typing import Any, NamedTuple


class TensorInfo(NamedTuple):
    """`shape` has None where a size is dynamic; `start_shape` is an input's size before resizing."""

    name: str
    dtype: str
    shape: tuple[int | None, ...]
    start_shape: tuple[int, ...] | None = None

    def __str__(self) -> str:
        text = f"{self.name}  {self.dtype} {_show(self.shape)}"
        return f"{text}, starts at {_show(self.start_shape)}" if self.start_shape else text


class Verification(NamedTuple):
    """`outcome` is "matches", "inconclusive" or "skipped"; a file that differs is never written."""

    outcome: str
    reason: str = ""
    largest_error: float | None = None
    samples: int = 0

    def __str__(self) -> str:
        if self.outcome != "matches":
            return f"{self.outcome}: {self.reason}" if self.reason else self.outcome
        count = f"{self.samples} sample{'s' * (self.samples != 1)}"
        return f"matches on {count}, largest error {self.largest_error:.2g}"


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

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        verification = self.verification._asdict()
        if verification["largest_error"] == float("inf"):
            verification["largest_error"] = None
        return self._asdict() | {
            "inputs": [tensor._asdict() for tensor in self.inputs],
            "outputs": [tensor._asdict() for tensor in self.outputs],
            "verification": verification,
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
            *(("use", line) for line in self.usage),
        ]
        lines = (f"  {label:9}{printable(str(text))}" for label, text in rows)
        return "\n".join([printable(f"Wrote {self.path} ({size}) from a {self.source}"), *lines])


def _show(shape: tuple[int | None, ...]) -> str:
    return "[" + ",".join("?" if size is None else str(size) for size in shape) + "]"


def printable(text: str) -> str:
    """Names come from the model, and must not drive a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
