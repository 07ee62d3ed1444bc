"""What `inspect` found, as data and as text."""

from typing import Any, NamedTuple

from tfport.targets.listing import Tensor
from tfport.text import printable


class Made(NamedTuple):
    """A tensor, and the op that makes it."""

    tensor: Tensor
    op: str


class Report(NamedTuple):
    path: str
    format: str
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]
    signatures: tuple[str, ...]
    ops: dict[str, int]
    parameters: int
    multiply_adds: int | None
    command: str
    """What to run next."""
    counted_at: tuple[Tensor, ...]
    """The sizes that dynamic inputs had when the multiply-adds were counted."""
    training_flags: dict[str, bool | float]
    """Each with its value for inference."""
    decisions: tuple[str, ...]
    blockers: dict[str, str | None]
    """For each target, why it cannot take the model, or None if it can."""
    tensors: tuple[Made, ...] | None

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as `--json` prints it."""
        data = self._asdict()
        for key in ("inputs", "outputs", "counted_at"):
            data[key] = [tensor._asdict() for tensor in data[key]]
        if self.tensors is not None:
            data["tensors"] = [made.tensor._asdict() | {"op": made.op} for made in self.tensors]
        return data

    def __str__(self) -> str:
        ops = [f"{count} {op}" for op, count in self.ops.items()]
        rows = [
            *(("signature", key) for key in self.signatures),
            *(("input", str(tensor)) for tensor in self.inputs),
            *(("output", str(tensor)) for tensor in self.outputs),
            *(
                ("training", f"{name}, which is pinned to {str(value).lower()}")
                for name, value in self.training_flags.items()
            ),
            *(("decided", decision) for decision in self.decisions),
            *(("ops" * (not i), ", ".join(ops[i : i + 6])) for i in range(0, len(ops), 6)),
            ("size", f"{self.parameters:,} parameters{self._work()}"),
            *self._verdicts(),
            *self._tensor_rows(),
        ]
        lines = [f"{self.path}: {self.format}", *(f"  {a:11}{b}".rstrip() for a, b in rows)]
        return "\n".join(map(printable, [*lines, "Next:", f"  {self.command}"]))

    def _work(self) -> str:
        if self.multiply_adds is None:
            return "; the multiply-adds are unknown"
        sizes = ", ".join(f"{x.name} {list(x.shape or ())}" for x in self.counted_at)
        return f", {self.multiply_adds:,} multiply-adds{f' at {sizes}' * bool(sizes)}"

    def _verdicts(self) -> list[tuple[str, str]]:
        rows = []
        for blocker in dict.fromkeys(self.blockers.values()):
            names = ", ".join(f".{name}" for name, own in self.blockers.items() if own == blocker)
            if blocker is None:
                rows.append(("converts", f"to {names}"))
            else:
                first, *rest = blocker.split("\n")
                rows += [("blocked", f"{names}: {first}"), *(("", line) for line in rest)]
        return rows

    def _tensor_rows(self) -> list[tuple[str, str]]:
        if self.tensors is None:
            return []
        width = min(60, max((len(made.tensor.name) for made in self.tensors), default=0))
        lines = [f"{x.name:{width}}  {op}  {x.type}" for x, op in self.tensors] or ["none match"]
        return [("tensors" * (not index), line) for index, line in enumerate(lines)]
