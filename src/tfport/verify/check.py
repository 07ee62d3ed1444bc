"""Runs the comparison, and decides between matches, inconclusive and differs."""

import math
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfport import ops
from tfport.errors import UsageError, VerificationError
from tfport.ir import Graph, Interface, Node, Value
from tfport.ir.builder import stored_size
from tfport.ops.evaluation import EvaluationError, TooMuchWork, evaluate
from tfport.ops.plugins import plugin_detections
from tfport.passes.sizes import Shapes
from tfport.receipt import Verification
from tfport.verify import diagnose, samples
from tfport.verify.compare import describe, error_of
from tfport.verify.runner import Runner, RuntimeFailure, RuntimeMissing
from tfport.verify.samples import Sample

_LOOP_SECONDS = 4.0
_FREE_EFFORT = 1 << 28
_FEWEST_ELEMENTS = 1 << 10  # a generator makes much of a few numbers
_MOST_GENERATED = 1 << 27
_SEARCHES = (ops.nms, ops.soft_nms, ops.nonzero)


class Subject(NamedTuple):
    """A written file, the graphs before and after all passes, and how to write another."""

    path: Path
    reference: Graph
    lowered: Graph
    interface: Interface
    write: Callable[[Graph, Interface, Path], Any]
    other_shapes: tuple[tuple[int, ...], ...] | None


class Expected(NamedTuple):
    """`weakness` says why agreeing on this sample would prove little."""

    sample: Sample
    outputs: list[np.ndarray]
    sizes: dict[Value, int]
    seconds: float
    weakness: str


def _fair_effort(graph: Graph, sample: Sample) -> int:
    """At most, each weight of a real model meets each element of its inputs."""
    nodes = list(graph.walk())
    weights = sum(map(stored_size, {x for node in nodes for x in node.inputs if x.is_constant}))
    return _FREE_EFFORT + (weights + len(nodes)) * max(
        _FEWEST_ELEMENTS, sum(x.size for x in sample)
    )


def expectation(graph: Graph, sample: Sample, is_generated: bool = False) -> Expected:
    """The user's own data may take any time."""
    sizes: dict[Value, int] = {}
    found: dict[Node, bool] = {}

    def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
        sizes.update((x, array.nbytes) for x, array in zip(node.outputs, results, strict=True))
        if node.op in _SEARCHES:
            found[node] = found.get(node, False) or results[0].size > 0
        elif node.op is plugin_detections:
            found[node] = bool(results[2])
        return results

    limits = (_LOOP_SECONDS, _fair_effort(graph, sample)) if is_generated else ()
    start = time.monotonic()
    outputs = evaluate(graph, sample, observe, *limits)
    selections = [
        hit for node, hit in found.items() if node.op is not ops.nonzero
    ] or found.values()
    weakness = ""
    if (found and not any(selections)) or (found and any(not array.size for array in outputs)):
        weakness = "the model finds nothing in generated inputs"
    elif any(array.size and not np.isfinite(array).any() for array in outputs):
        weakness = "the model gives no finite result on generated inputs"
    return Expected(sample, outputs, sizes, time.monotonic() - start, weakness)


def generated(
    graph: Graph, first: Shapes, other: Shapes | None, failures: list[str]
) -> Iterator[Expected]:
    """For each input size, the first sample that the model makes something of."""
    has_choices = any(node.op is ops.branch for node in graph.walk())
    second = other or (first if has_choices else None)
    for seed, shapes in enumerate(s for s in (first, second) if s is not None):
        if sum(map(math.prod, shapes)) > _MOST_GENERATED:
            failures.append("they would have over 2^27 elements")
            return
        weak = None
        for sample in samples.generated(graph, shapes, seed):
            start = time.monotonic()
            try:
                expected = expectation(graph, sample, is_generated=True)
            except EvaluationError as error:
                failures.append(str(error))
                if isinstance(error, TooMuchWork) or time.monotonic() - start > _LOOP_SECONDS:
                    return
                continue
            if not expected.weakness:
                weak = expected
                break
            weak = weak or expected
        if weak:
            yield weak


def _given(subject: Subject, data: Any) -> Iterator[Expected]:
    for sample in samples.given(data, subject.reference, subject.interface.inputs):
        try:
            yield expectation(subject.reference, sample)._replace(weakness="")
        except EvaluationError as error:
            raise UsageError(f"the model itself fails on the data: {error}") from None


def trials(subject: Subject, data: Any, failures: list[str]) -> Iterator[Expected]:
    if data is not None:
        return _given(subject, data)
    shapes = subject.interface.start_shapes, subject.other_shapes
    return generated(subject.reference, *shapes, failures)


def verify(subject: Subject, runner: Runner, data: Any = None) -> Verification:
    """Raises VerificationError if the file differs."""
    failures: list[str] = []
    errors, doubts = [], []
    try:
        for expected in trials(subject, data, failures):
            error, doubt = _Trial(subject, runner, expected).judge()
            errors.append(error)
            doubts.append(doubt)
    except RuntimeMissing as missing:
        return not_run(missing)
    except RuntimeFailure as failure:
        raise cannot_run(failure) from None
    if not errors:
        return no_sample(failures)
    outcome = "inconclusive" if all(doubts) else "matches"
    return Verification(outcome, doubts[0] if all(doubts) else "", max(errors), len(errors))


def no_sample(failures: list[str]) -> Verification:
    reason = f"the model cannot be run on generated inputs ({failures[0]})"
    return Verification("inconclusive", f"{reason}; give real ones with --data")


def not_run(missing: RuntimeMissing) -> Verification:
    return Verification("inconclusive", f"the file was not run, as {missing} is not installed")


def cannot_run(failure: RuntimeFailure) -> VerificationError:
    cause = " ".join(str(failure).split())[:400]
    return _differs(f"the runtime cannot run the converted file: {cause}")


def _differs(cause: str) -> VerificationError:
    return VerificationError(
        f"{cause}\nNo file was written. This is a fault in tfport or in the runtime: please report "
        "it, and meanwhile try another target, or end the model earlier with --output."
    )


class _Trial:
    def __init__(self, subject: Subject, runner: Runner, expected: Expected) -> None:
        self.subject, self.runner, self.expected = subject, runner, expected
        self.run = diagnose.reference_run(
            subject.reference, expected.sample, 10 + 10 * expected.seconds
        )

    def outputs_of(self, path: Path, names: tuple[str, ...]) -> list[np.ndarray]:
        fed = zip(self.expected.sample, self.subject.lowered.inputs, strict=True)
        arrays = (np.asarray(array, x.dtype) for array, x in fed)  # a profile may change the type
        feeds = dict(zip(self.subject.interface.inputs, arrays, strict=True))
        results = self.runner.run(path, feeds, 30 + 30 * self.expected.seconds)
        return [results[name if name in results else f"{name}:0"] for name in names]

    def judge(self) -> tuple[float, str]:
        """The largest error, and why the sample is inconclusive, if it is."""
        subject, expected = self.subject, self.expected
        actual = self.outputs_of(subject.path, subject.interface.outputs)
        errors = [error_of(*pair) for pair in zip(actual, expected.outputs, strict=True)]
        wrong = [index for index, (_, is_close) in enumerate(errors) if not is_close]
        largest = max(error for error, _ in errors)
        if not wrong and not expected.weakness:
            return largest, ""
        taps, tapped_outputs = self.taps()
        steps, _ = diagnose.differing_steps(self.run, taps)
        unstable = (
            diagnose.unstable_steps(self.run, taps, [s.value for s in steps]) if steps else set()
        )
        for step in steps:
            if step.value not in unstable:
                assert step.value.node
                raise _differs(
                    f"the converted file first differs at {step.value.node.origin}, "
                    f"which {step.description}"
                )
        if not wrong:
            return (
                largest,
                f"{expected.weakness}, though each step agrees; give real ones with --data",
            )
        # Every step is right, so the difference has to be one that rounding explains.
        same_file = all(error_of(*pair)[1] for pair in zip(tapped_outputs, actual, strict=True))
        suspects = [subject.reference.outputs[index] for index in wrong]
        if not (same_file and all(x in taps for x in suspects)):
            shaky = diagnose.unstable_steps(self.run, {}, suspects)
            for index, x in zip(wrong, suspects, strict=True):
                if x not in shaky:
                    how = describe(actual[index], expected.outputs[index])
                    raise _differs(
                        f"the converted file's output {subject.interface.outputs[index]} {how}"
                    )
        name = subject.interface.outputs[wrong[0]]
        return (
            largest,
            f"each step agrees, but rounding alone changes {name} on these inputs (near ties)",
        )

    def taps(self) -> tuple[dict[Value, np.ndarray], list[np.ndarray]]:
        """The file's values for those of the reference, and its ordinary outputs."""
        lowered, interface = self.subject.lowered, self.subject.interface
        tapped = diagnose.tappable(lowered, self.expected.sizes)
        names = (*interface.outputs, *(f"tfport_tap_{index}" for index in range(len(tapped))))
        path = self.subject.path.parent.parent / self.subject.path.name  # not among the outputs
        graph = Graph(lowered.inputs, lowered.nodes, [*lowered.outputs, *tapped])
        self.subject.write(graph, interface._replace(outputs=names), path)
        arrays = self.outputs_of(path, names)
        sources = [*self.subject.reference.outputs, *(x.source for x in tapped)]
        taps = {x: array for x, array in zip(sources, arrays, strict=True) if x and x.node}
        return taps, arrays[: len(interface.outputs)]
