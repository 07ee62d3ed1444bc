"""Measures what a quantised file loses, on its runtime, against the float model."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tfport import ops
from tfport.errors import UsageError, VerificationError
from tfport.ir import Graph, Node, Value
from tfport.ops.evaluation import EvaluationError, evaluate
from tfport.ops.quantization import relative_error
from tfport.receipt import Accuracy, OutputError, Verification
from tfport.verify import samples as sampling
from tfport.verify.check import Subject, cannot_run, expectation, not_run
from tfport.verify.runner import Runner, RuntimeFailure, RuntimeMissing
from tfport.verify.samples import Sample

GARBAGE = 0.5
"""The relative error from which results are of no use."""
_SAMPLES_FOR_LAYERS = 2
_SECONDS_PER_SAMPLE = 120.0


class Rounding(Protocol):
    """What the quantiser knows, from the float graph `exact` on."""

    exact: Graph
    samples: Sequence[Sample]
    held_back: bool

    def ends(self) -> Mapping[Value, Value]: ...

    def losses(self, samples: Sequence[Sample]) -> dict[str, float]: ...


def verify_quantized(
    subject: Subject, rounding: Rounding, runner: Runner, data: Any
) -> tuple[Verification, Accuracy | None]:
    """Raises VerificationError if the results are garbage."""
    samples, kind = list(rounding.samples), "held-back" if rounding.held_back else "calibration"
    if data is not None:
        samples, kind = sampling.given(data, subject.reference, subject.interface.inputs), "given"
    try:
        expected = [evaluate(subject.reference, sample) for sample in samples]
    except EvaluationError as error:
        raise UsageError(f"the model itself fails on the data: {error}") from None
    if not samples:
        if not (found := next(_generated(subject), None)):
            reason = "the model cannot be run on generated inputs; give real ones with --data"
            return Verification("inconclusive", reason), None
        samples, expected, kind = [found[0]], [found[1]], "generated"
    names, chosen = subject.interface.outputs, follows_choice(rounding.exact)
    is_ranked = [x in chosen for x in rounding.exact.outputs]
    try:
        actual = _run(runner, subject, subject.path, subject.lowered, names, samples)
        outputs = tuple(
            _compared(name, x, [a[i] for a in actual], [e[i] for e in expected], is_ranked[i])
            for i, (name, x) in enumerate(zip(names, subject.reference.outputs, strict=True))
        )
        judged = {o.name: o.error for o in outputs if o.error is not None and not o.ranked}
        if not judged:
            judged = _before_choices(runner, subject, rounding, samples)
    except RuntimeMissing as missing:
        return not_run(missing), None
    except RuntimeFailure as failure:
        raise cannot_run(failure) from None
    accuracy = Accuracy(outputs, rounding.losses(samples[:_SAMPLES_FOR_LAYERS]))
    name, worst = max(judged.items(), key=lambda entry: entry[1], default=("", 0.0))
    if worst < GARBAGE:
        return Verification("close", kind, worst, len(samples)), accuracy
    has_ranges = any(x.grid for node in subject.lowered.nodes for x in node.outputs)
    if kind == "generated" and has_ranges:  # those inputs may lie outside of them
        reason = f"{name} is off by {worst:.0%} on generated inputs; give real ones with --data"
        return Verification("inconclusive", reason, worst, len(samples)), accuracy
    flags = " ".join(f"--keep-float {layer}" for layer in accuracy.worst_layers())
    raise VerificationError(
        f"quantising ruins the model: {name} is off by {worst:.0%} of its size on {kind} samples.\n"
        f"No file was written. Keep the layers that lose most in float ({flags}), "
        "or use a wider mode: int16, dynamic or fp16."
    )


def _generated(subject: Subject) -> Iterator[tuple[Sample, list[np.ndarray]]]:
    for sample in sampling.generated(subject.reference, subject.interface.start_shapes, 0):
        sample = [
            x.grid.snap(sampling.stretched(array, *x.grid.span))
            if x.grid and x.dtype.kind == "f"
            else array
            for x, array in zip(subject.lowered.inputs, sample, strict=True)
        ]
        try:
            outputs = expectation(subject.reference, sample, is_generated=True).outputs
        except EvaluationError:
            continue
        if all(np.isfinite(array).any() or not array.size for array in outputs):
            yield sample, outputs


def _run(
    runner: Runner,
    subject: Subject,
    path: Path,
    graph: Graph,
    names: Sequence[str],
    samples: Sequence[Sample],
) -> list[list[np.ndarray]]:
    """A file's outputs for each sample, with real numbers at both ends."""
    series = [
        {
            name: x.grid.levels(array) if x.grid else np.asarray(array, x.dtype)
            for name, x, array in zip(subject.interface.inputs, graph.inputs, sample, strict=True)
        }
        for sample in samples
    ]
    return [
        [
            x.grid.real(results[name]) if x.grid else results[name]
            for name, x in zip(names, graph.outputs, strict=True)
        ]
        for results, _ in runner.run_series(path, series, _SECONDS_PER_SAMPLE * len(series))
    ]


def _compared(
    name: str, x: Value, actual: Sequence[np.ndarray], expected: Sequence[np.ndarray], ranked: bool
) -> OutputError:
    if x.dtype.kind != "f":
        return OutputError(name, None, _agreement(actual, expected), ranked)
    error = relative_error(actual, expected)
    if ranked or not _is_class_scores(x) or not np.isfinite(error):
        return OutputError(name, error, None, ranked)
    ours, theirs = ([array.argmax(-1) for array in side] for side in (actual, expected))
    return OutputError(name, error, _agreement(ours, theirs))


def _agreement(actual: Sequence[np.ndarray], expected: Sequence[np.ndarray]) -> float:
    pairs = zip(actual, expected, strict=True)
    equal = sum(int((a == b).sum()) for a, b in pairs if a.shape == b.shape)
    total = sum(array.size for array in expected)
    return equal / total if total else 1.0


def _is_class_scores(x: Value) -> bool:
    count = x.shape[-1] if x.rank else 0
    is_logits = x.rank == 2 and x.op not in (ops.tanh, ops.clip)
    is_scores = is_logits or x.op in (ops.softmax, ops.log_softmax)
    return is_scores and isinstance(count, int) and count > 1


def _chooses(node: Node) -> bool:
    """Whether a small change in a float can change the node's result by a lot."""
    if node.regions:
        return any(_chooses(inner) for region in node.regions for inner in region.nodes)
    reads_floats = any(x.dtype.kind == "f" and not x.is_constant for x in node.inputs)
    gives_indices = node.output.dtype.kind in "iu" and node.op is not ops.shape
    ranks = node.op.multiple and node.op not in (ops.split, ops.lstm, ops.gru)  # top-k and NMS
    return node.op is ops.nonzero or (reads_floats and (gives_indices or ranks))


def follows_choice(graph: Graph) -> set[Value]:
    """A detector's boxes, for one: two near scores change places, and all rows differ."""
    found: set[Value] = set()
    for node in graph.nodes:
        if _chooses(node) or not found.isdisjoint(node.operands):
            found.update(node.outputs)
    return found


def _before_choices(
    runner: Runner, subject: Subject, rounding: Rounding, samples: Sequence[Sample]
) -> dict[str, float]:
    """The errors of the last rounded tensors, from a second file that ends at them."""
    if not (ends := rounding.ends()):
        return {}
    lowered, exact = subject.lowered, rounding.exact
    graph = Graph(lowered.inputs, lowered.nodes, list(ends.values()))
    names = tuple(f"tfport_tap_{index}" for index in range(len(ends)))
    path = subject.path.parent.parent / subject.path.name  # not among the outputs
    subject.write(graph, subject.interface._replace(outputs=names), path)
    actual = _run(runner, subject, path, graph, names, samples)
    cut = Graph(exact.inputs, exact.nodes, list(ends))
    expected = [evaluate(cut, sample) for sample in samples]
    ours, theirs = ([array for arrays in side for array in arrays] for side in (actual, expected))
    return {"what the last layers give": relative_error(ours, theirs)}
