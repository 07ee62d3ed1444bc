"""Tells a fault from a model that magnifies rounding, by checking the file step by step.

A second file also outputs the values in between. The reference then starts each step from the
file's own values, so that a difference does not spread, and the first real one can be named.
"""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Value
from tfport.ops.evaluation import EvaluationError, Observer, evaluate
from tfport.verify.compare import describe, error_of

_MOST_TAPPED_BYTES = 1 << 30
_ROUNDING = 2e-6
_TRIALS = 6
_EXACT = {ops.floor, ops.ceil, ops.round_even, ops.cast, ops.clip, ops.maximum, ops.minimum}
_EXACT |= {ops.select, ops.neg, ops.absolute, ops.sign}
_ROUNDED = {ops.conv, ops.conv_transpose, ops.matmul, ops.reduce_sum, ops.reduce_mean, ops.softmax}
_ROUNDED |= {
    ops.average_pool,
    ops.resize_bilinear,
    ops.cumsum,
    ops.reduce_prod,
    ops.log_softmax,
    ops.lrn,
}

Run = Callable[[Observer], list[np.ndarray]]


class Step(NamedTuple):
    """A value of the reference that differs in the file."""

    value: Value
    description: str


def tappable(lowered: Graph, sizes: Mapping[Value, int]) -> list[Value]:
    """Values with a counterpart in the reference, unless an activation may be fused into them."""
    uses = lowered.use_counts()
    fused = {n.inputs[0] for n in lowered.nodes if n.op is ops.clip and uses[n.inputs[0]] == 1}
    values = [x for node in lowered.nodes for x in node.outputs if x in uses and x not in fused]
    values = [x for x in values if x.source in sizes and x not in lowered.outputs]
    total = sum(sizes[x.source] for x in values if x.source)
    return values[:: total // _MOST_TAPPED_BYTES + 1]


def _stepwise(
    taps: Mapping[Value, np.ndarray], differing: dict[Value, Step], inner: Observer | None = None
) -> Observer:
    def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
        results = inner(node, results) if inner else results
        for index, x in enumerate(node.outputs):
            if x in taps:
                if not error_of(taps[x], results[index])[1]:
                    differing[x] = Step(x, describe(taps[x], results[index]))
                results[index] = taps[x].astype(x.dtype)
        return results

    return observe


def differing_steps(
    run: Run, taps: Mapping[Value, np.ndarray]
) -> tuple[list[Step], list[np.ndarray]]:
    """The steps that differ, and the reference's outputs when it follows the file."""
    differing: dict[Value, Step] = {}
    try:
        outputs = run(_stepwise(taps, differing))
    except EvaluationError:
        outputs = []
    return list(differing.values()), outputs


def _jitter(seed: int) -> Observer:
    """Moves each rounded result by about as much as another order of summing would."""
    random = np.random.default_rng(seed)

    def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
        is_rounded = node.op in _ROUNDED or (
            node.op.kind == "elementwise" and node.op not in _EXACT
        )
        if not is_rounded or node.output.dtype.kind != "f":
            return results
        (array,) = results
        size = np.abs(array)
        if node.op in _ROUNDED and node.op is not ops.softmax:
            size = size + size[np.isfinite(size)].mean() if np.isfinite(size).any() else size
        scale = np.finfo(array.dtype).eps if array.dtype == np.float16 else _ROUNDING
        with np.errstate(all="ignore"):
            moved = array + size * scale * random.uniform(-1, 1, array.shape)
        return [np.where(np.isfinite(array), moved, array).astype(array.dtype)]

    return observe


def unstable_steps(
    run: Run, taps: Mapping[Value, np.ndarray], suspects: Sequence[Value]
) -> set[Value]:
    """Those of `suspects` that rounding alone changes, with each step started from `taps`."""

    def record(inner: Observer | None) -> dict[Value, np.ndarray]:
        seen: dict[Value, np.ndarray] = {}

        def observe(node: Node, results: list[np.ndarray]) -> list[np.ndarray]:
            results = inner(node, results) if inner else results
            seen.update((x, r) for x, r in zip(node.outputs, results, strict=True) if x in suspects)
            return results

        with contextlib.suppress(EvaluationError):
            run(_stepwise(taps, {}, observe))
        return seen

    plain, unstable = record(None), set()
    for seed in range(_TRIALS):
        moved = record(_jitter(seed))
        unstable |= {x for x in plain if x not in moved or not error_of(moved[x], plain[x])[1]}
        if unstable >= set(suspects):
            break
    return unstable


def reference_run(graph: Graph, sample: Sequence[np.ndarray], loop_seconds: float) -> Run:
    return lambda observe: evaluate(graph, sample, observe, loop_seconds)
