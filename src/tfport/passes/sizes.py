"""Finds concrete sizes at which a graph with dynamic inputs works."""

import itertools
from collections.abc import Iterator

from tfport import ops
from tfport.ir import Dim, Graph, ShapeError, Value, dims
from tfport.ops.constraints import equal_sizes
from tfport.passes.replay import replay

Shapes = tuple[tuple[int, ...], ...]
_IMAGE_SIZES = (64, 96, 128, 224, 256, 28, 32, 299, 384, 512, 513, 16, 8, 4, 3, 2, 1, 1024)
_RESIZES = (ops.resize_bilinear, ops.resize_nearest)
_OTHER_SIZES = (16, 24, 64, 100, 256, 1024, 16000, 12, 8, 6, 5, 4, 3, 2, 1)


def _broadcast_operands(dim: Dim) -> list[Dim]:
    symbol = None if isinstance(dim, int) else dim.symbol
    if symbol is None or symbol.kind != "broadcast":
        return [dim]
    return [free for operand in symbol.operands for free in _broadcast_operands(operand)]


def _likely_sizes(graph: Graph) -> dict[Dim, int]:
    likely = _computed_resize(graph)
    for node in graph.walk():
        pairs = list(equal_sizes(node))
        if node.op in _RESIZES:
            pairs += zip(node.inputs[0].shape, node.output.shape, strict=True)
        elif node.op.kind == "elementwise":
            for x in node.inputs:
                pairs += zip(x.shape[::-1], node.output.shape[::-1], strict=False)
        elif node.op is ops.reshape and node.output.is_static:
            free = [dim for dim in node.inputs[0].shape if not isinstance(dim, int)]
            if len(free) == 1 and isinstance(rest := node.inputs[0].size // free[0], int) and rest:
                pairs.append((free[0], node.output.size // rest))
        for dim, size in pairs:
            if isinstance(size, int) and not isinstance(dim, int):
                for operand in _broadcast_operands(dim):
                    likely.setdefault(operand, size)
    return likely


def _computed_resize(graph: Graph) -> dict[Dim, int]:
    """The size that large images are shrunk to, where the graph works it out from their shape."""
    own = {dim for x in graph.inputs for dim in x.shape if not isinstance(dim, int)}
    resizes = (
        n for n in graph.walk() if n.op in _RESIZES and not dims.is_static(n.output.shape[1:3])
    )
    resize = next((n for n in resizes if own.issuperset(n.inputs[0].shape[1:3])), None)
    if resize is None:
        return {}
    free, results = resize.inputs[0].shape[1:3], set()
    for size in (3000, 4000):
        try:
            fixed = replay(graph, {}, shapes=next(_candidates(graph, 1, dict.fromkeys(free, size))))
        except ShapeError:
            return {}
        results |= {
            n.output.shape[1:3]
            for n in fixed.walk()
            if n.origin == resize.origin and n.op is resize.op
        }
    return (
        dict(zip(free, *results, strict=True))
        if len(results) == 1 and dims.is_static(*results)
        else {}
    )


def _works(graph: Graph, shapes: Shapes) -> bool:
    mapped: dict[Value, Value] = {}
    try:
        replay(graph, {}, shapes=shapes, mapped=mapped)
    except ShapeError:
        return False
    windows = (ops.conv, ops.max_pool, ops.average_pool)
    return all(new.size != 0 for old, new in mapped.items() if old.op in windows)


def _candidates(graph: Graph, batch: int, likely: dict[Dim, int]) -> Iterator[Shapes]:
    is_image = any(node.op is ops.conv for node in graph.walk())
    for own_batch, size in itertools.product(
        (True, False), _IMAGE_SIZES if is_image else _OTHER_SIZES
    ):
        yield tuple(
            tuple(
                dim
                if isinstance(dim, int)
                else likely.get(dim, batch if own_batch and axis == 0 and _has_batch(x) else size)
                for axis, dim in enumerate(x.shape)
            )
            for x in graph.inputs
        )


def _has_batch(x: Value) -> bool:
    """A vector has none, nor has a lone image."""
    return x.rank > 1 and not (
        x.rank == 3 and x.shape[2] in (1, 3, 4) and not isinstance(x.shape[1], int)
    )


def working_shapes(graph: Graph, other_than: Shapes | None = None) -> Iterator[Shapes]:
    """The sizes that the graph resizes to come first; `other_than` asks for different ones."""
    if all(x.is_static for x in graph.inputs):
        if other_than is None:
            yield tuple(x.static_shape for x in graph.inputs)
        return
    likely = _likely_sizes(graph)
    if other_than is None:
        candidates = _candidates(graph, 1, likely)
    else:
        candidates = itertools.chain(_candidates(graph, 2, {}), _candidates(graph, 2, likely))
    for shapes in dict.fromkeys(candidates):
        if shapes != other_than and _works(graph, shapes):
            yield shapes


def start_shapes(graph: Graph) -> Shapes:
    return next(working_shapes(graph), None) or next(_candidates(graph, 1, _likely_sizes(graph)))
