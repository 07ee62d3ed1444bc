"""Turns a plugin's selection into its node, and reads the model's outputs from that.

A plugin gives boxes and scores, not their numbers. Gathers of those two take the plugin's own
results. Only for any other column is a box's number found again, by comparing.
"""

import numpy as np

from tfport import ops
from tfport.ir import Graph, Node, Op, Value, constant
from tfport.ops.evaluation import evaluate
from tfport.ops.heads import LOWEST
from tfport.ops.plugins import plugin_detections
from tfport.passes.patterns import either_order
from tfport.passes.replay import RuleSet, made_by
from tfport.passes.simplify import RESHAPES, uniform
from tfport.targets.onnx import kernels
from tfport.targets.onnx.tensorrt.plugins import BATCHED, PLUGINS, attributes

RULES = RuleSet()
_CLIPPING = (*RESHAPES, ops.split, ops.window, ops.concat, ops.clip)

kernels.emits(*PLUGINS.values())(
    lambda out, node: out.add_many(node.op.name, len(node.outputs), *node.inputs, **node.attrs)
)


def _evaluate_box_numbers(*arrays: np.ndarray) -> np.ndarray:
    boxes, scores, found_boxes, found_scores, classes, is_found = arrays
    distance = np.abs(found_boxes[:, None] - boxes).sum(2)
    return (distance + np.abs(scores.T[classes] - found_scores[:, None])).argmin(1) * is_found


def _box_numbers(*values: Value) -> Value:
    boxes, scores, found_boxes, found_scores, classes, is_found = values
    distance = ops.along(ops.reduce_sum, ops.absolute(ops.unsqueeze(found_boxes, 1) - boxes), 2)
    own = ops.transpose(ops.gather(scores, classes, axis=1), perm=(1, 0))
    distance += ops.absolute(own - ops.unsqueeze(found_scores, 1))
    return ops.select(is_found, ops.argmin(distance, axis=1, to=ops.INT32), 0)


box_numbers = Op(
    "box_numbers",
    lambda *values: (ops.INT32, values[-1].shape),
    _evaluate_box_numbers,
    decompose=_box_numbers,
)


def _count(is_found: Value) -> Value:
    """Not the plugin's own: at a low threshold, EfficientNMS counts rejected rows too."""
    return ops.astype(ops.along(ops.reduce_sum, ops.astype(is_found, ops.FLOAT32), 0), ops.INT32)


@RULES.on(plugin_detections)
def as_plugin(node: Node) -> list[Value]:
    (boxes, scores), how = node.inputs, node.attrs["how"]
    batch = ops.expand_dims(boxes, axes=(0, 2) if how.plugin == BATCHED else (0,))
    results = PLUGINS[how.plugin].many(batch, ops.unsqueeze(scores, 0), **attributes(how, scores))
    found_boxes, found_scores, classes = (ops.squeeze(x, axes=(0,)) for x in results[1:])
    is_found = found_scores > how.floor
    classes = ops.select(is_found, ops.astype(classes, ops.INT32), 0)
    numbers = box_numbers(boxes, scores, found_boxes, found_scores, classes, is_found)
    return [numbers, classes, _count(is_found)]


@RULES.on(ops.mul)
def unused_index(node: Node) -> Value | None:
    is_zero = node.output.dtype == ops.INT32 and any(uniform(x) == 0 for x in node.inputs)
    is_known = is_zero and node.output.is_static
    return constant(np.zeros(node.output.static_shape), ops.INT32) if is_known else None


def _unshaped(x: Value) -> Value:
    while node := made_by(x, *RESHAPES):
        x = node.inputs[0]
    return x


def _unmasked(scores: Value) -> Value:
    """A tensor that has the same scores, wherever one can be selected."""
    scores = _unshaped(scores)
    if (node := made_by(scores, ops.select)) and uniform(node.inputs[2]) == 0:
        return _unmasked(node.inputs[1])
    for x, bound in either_order(scores, ops.minimum):
        mask = made_by(_unshaped(bound), ops.select)
        if mask and [*map(uniform, mask.inputs[1:])] == [-LOWEST, LOWEST]:
            return _unmasked(x)
    return scores


def _clip_bounds(table: Value, boxes: Value) -> tuple[float, float] | None:
    """The bounds, if the table is the boxes clipped."""
    boxes, nodes = _unshaped(boxes), dict[Node, None]()

    def collect(x: Value) -> None:
        if x is not boxes and (node := made_by(x, *_CLIPPING)) and node not in nodes:
            for operand in node.inputs:
                collect(operand)
            nodes[node] = None

    collect(table)
    clipping = Graph([boxes], list(nodes), [table])
    if clipping.captures or table.size != boxes.size or table.shape[1:] != (4,):
        return None
    ends = (np.full(boxes.static_shape, end, np.float32) for end in (-np.inf, np.inf))
    low, high = (evaluate(clipping, [end])[0].flat[0].item() for end in ends)
    random = np.random.default_rng(0).standard_cauchy(boxes.static_shape).astype(np.float32)
    for trial in (random, random * 1e30):
        if not np.array_equal(
            evaluate(clipping, [trial])[0].ravel(), trial.clip(low, high).ravel()
        ):
            return None
    return low, high


def _selection_of(numbers: Value, is_real: Value) -> Node | None:
    """The node that numbers a plugin's boxes, if `is_real` marks the rows that the plugin fills."""
    found, test = made_by(numbers, box_numbers), made_by(_unshaped(is_real), ops.less)
    if not found or not test or is_real.shape[:1] != numbers.shape:
        return None
    rows, count = test.inputs
    is_in_order = rows.is_constant and rows.array.tolist() == [*range(*numbers.static_shape)]
    return found if is_in_order and count is _count(found.inputs[-1]) else None


def _plugin_column(table: Value, places: Value, is_real: Value) -> Value | None:
    """What the plugin itself has for gather(table, places)."""
    if found := _selection_of(places, is_real):
        if bounds := _clip_bounds(table, found.inputs[0]):
            own, is_clipped = found.inputs[2], bounds != (-np.inf, np.inf)
            return ops.clip(own, low=bounds[0], high=bounds[1]) if is_clipped else own
    terms = [(places, 1, None)] + [
        (numbers, uniform(stride), classes)
        for product, classes in either_order(places, ops.add)
        for numbers, stride in either_order(product, ops.mul)
    ]
    for numbers, stride, classes in terms:
        if found := _selection_of(numbers, is_real):
            _, scores, _, found_scores, own_classes, _ = found.inputs
            is_flat_index = stride == scores.shape[1] and (stride == 1 or classes is own_classes)
            is_scores = table.shape == (scores.size,) and _unshaped(table) is _unmasked(scores)
            if is_flat_index and is_scores:
                return found_scores
    return None


@RULES.on(ops.select)
def from_the_plugin(node: Node) -> Value | None:
    """A head reads a column as select(row < count, gather(column, places), filler)."""
    is_real, column, filler = node.inputs
    clip = made_by(column, ops.clip)
    gather = made_by(clip.inputs[0] if clip else column, ops.gather)
    if not gather or gather.attrs["axis"] or is_real.rank != column.rank:
        return None
    table, places = gather.inputs
    own = _plugin_column(table, places, is_real)
    return own and ops.select(is_real, clip.again(own) if clip else own, filler)
