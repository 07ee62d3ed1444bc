"""The profile tflite-X.Y: only what that release of the runtime has."""

import contextlib

from tfport import ops, passes
from tfport.errors import UnsupportedError, UsageError
from tfport.ir import Graph, Interface, Node, Value
from tfport.ir.builder import HIGHEST_RANK
from tfport.ops.functions import polynomial
from tfport.passes.legalize import legalize
from tfport.passes.replay import combine, replay
from tfport.passes.unroll import trip_count
from tfport.profiles import Profile
from tfport.targets.tflite import custom_operator, kernels, narrowing, schema
from tfport.targets.tflite.releases import FIRST_WITH_EXACT_INT32, Release, first_release
from tfport.targets.tflite.subgraphs import Subgraph, assemble

_RELEASES = [(1, 13), (1, 14), (1, 15), *((2, minor) for minor in range(18))]
_FIRST_WITH_FIVE_AXES = (2, 14)  # the oldest on which the table's ranks were run
_MOST_UNROLLED_TRIPS = 256


def _show(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


def _lacks(version: Release, name: str) -> bool:
    return version < schema.first_release(name, 1)[:2]


def _atan_as_a_series(node: Node) -> Value:
    """Three halvings of the angle leave so little that five terms are exact."""
    x = ops.clamp(ops.astype(node.inputs[0], ops.FLOAT32), -1e15, 1e15)
    for _ in range(3):
        x /= ops.sqrt(x * x + 1) + 1
    return ops.astype(x * polynomial(x * x, [8, -8 / 3, 8 / 5, -8 / 7, 8 / 9]), node.output.dtype)


def _assembled(graph: Graph) -> list[Subgraph]:
    names = ("",) * len(graph.inputs), ("",) * len(graph.outputs)
    return assemble(graph, Interface(*names, ()), kernels.EMITTERS)


def _newer_than(version: Release, parts: list[Subgraph]) -> dict[str, tuple[Release, str]]:
    """For each operator that the runtime lacks, its first release and a node that needs it."""
    newer: dict[str, tuple[Release, str]] = {}
    for part in parts:
        for use in part.uses():
            (name, number, *_), release = use.operator, first_release(use)[:2]
            name += f" version {number}" * (number > 1)
            if release > newer.get(name, (version,))[0]:
                newer[name] = release, part.names[use.outputs[0]]
    return newer


def _lowered(graph: Graph, version: Release, notes: set[str]) -> Graph:
    if _lacks(version, "WHILE") and any(node.op is ops.loop for node in graph.walk()):
        graph = replay(graph, passes.FUSE, lambda loop: trip_count(loop, _MOST_UNROLLED_TRIPS) or 0)
    rank = 4 if version < _FIRST_WITH_FIVE_AXES else HIGHEST_RANK
    name, table, rules = narrowing.narrowed(
        f"TFLite {_show(version)}", lambda use: first_release(use)[:2] <= version, rank
    )
    if _lacks(version, "ATAN2"):
        rules = combine(rules, {ops.atan: [_atan_as_a_series]})
    lowered = legalize(graph, name, table, rules, notes)
    # Branches, loops and the copies of outputs are not in the table.
    if newer := _newer_than(version, _assembled(lowered)):
        raise UnsupportedError(f"{name} cannot run {', '.join(newer)}; try another target")
    return lowered


def _refusal(version: Release, parts: list[Subgraph], oldest: Release, or_else: str) -> Exception:
    lines = "".join(
        f"\n  {name}, at {origin}" for name, (_, origin) in _newer_than(version, parts).items()
    )
    return UnsupportedError(
        f"TFLite {_show(version)} lacks what this model needs{':' * bool(lines)}{lines}\n"
        f"The oldest runtime that works is {_show(oldest)}: "
        f"use --for tflite-{_show(oldest)}{or_else}."
    )


def _works_with_custom_operator(graph: Graph, version: Release) -> bool:
    with contextlib.suppress(UnsupportedError, UsageError):
        _lowered(custom_operator.written(graph, set()), version, set())
        return True
    return False


def _computes_with_int32(graph: Graph) -> bool:
    """Apart from sizes and counters, which are small."""
    results = (n.output for n in graph.walk() if n.op in (ops.add, ops.sub, ops.mul))
    return any(x.dtype == ops.INT32 and not (x.is_tracked and x.rank < 2) for x in results)


def lower(graph: Graph, profile: Profile, notes: set[str]) -> Graph:
    version = profile.version
    if version < _RELEASES[0]:
        raise UsageError(f"{profile} is too old; tfport writes for tflite-1.13 and later")
    try:
        lowered = _lowered(graph, version, notes)
    except UnsupportedError:
        for later in (release for release in _RELEASES if release > version):
            try:
                parts = _assembled(_lowered(graph, later, set()))
            except UnsupportedError:
                continue
            or_else = ", or add --custom-operator" * _works_with_custom_operator(graph, version)
            raise _refusal(version, parts, later, or_else) from None
        raise
    if version < FIRST_WITH_EXACT_INT32[:2] and _computes_with_int32(lowered):
        notes.add(f"on TFLite {_show(version)}, int32 sums and products may be rounded above 2^24")
    return lowered


def check(parts: list[Subgraph], profile: Profile) -> None:
    """Quantising comes after lowering, and raises the operators' versions."""
    if newer := _newer_than(profile.version, parts):
        raise _refusal(profile.version, parts, max(newer.values())[0], ", or another --quantize")
