"""What TensorFlow Lite Micro takes: fixed shapes, and fewer operators and types."""

from collections.abc import Sequence
from pathlib import Path

from tfport import ops
from tfport.errors import UnsupportedError
from tfport.ir import Builder, Graph, Interface, Node, Value
from tfport.passes.legalize import legalize
from tfport.passes.replay import Replay, RuleSet, combine
from tfport.passes.simplify import uniform
from tfport.targets import Written
from tfport.targets.tflite import arena, container, firmware, narrowing
from tfport.targets.tflite.subgraphs import Subgraph, Use

# For each group of operators, the types that their first operand of data may have.
_GROUPS = {
    "float32": "CEIL COS ELU EXP FLOOR FLOOR_DIV FLOOR_MOD LOG NEG ROUND SIN SQRT SQUARE ABS RSQRT "
    "CUMSUM LOG_SOFTMAX SQUARED_DIFFERENCE",
    "float32 int32": "DIV FILL",
    "float32 int8": "ARG_MAX ARG_MIN BATCH_TO_SPACE_ND DEPTH_TO_SPACE "
    "SPACE_TO_DEPTH GATHER GATHER_ND HARD_SWISH MIRROR_PAD PRELU REDUCE_MAX REDUCE_MIN "
    "RESIZE_BILINEAR",
    "float32 int8 int16": "AVERAGE_POOL_2D MAX_POOL_2D BATCH_MATMUL CONV_2D DEPTHWISE_CONV_2D "
    "FULLY_CONNECTED TRANSPOSE_CONV LEAKY_RELU LOGISTIC TANH SOFTMAX MEAN SUM RELU RELU6 "
    "RESIZE_NEAREST_NEIGHBOR SELECT_V2 TRANSPOSE",
    "float32 int8 int16 int32": "ADD SUB MUL PAD PADV2 SPLIT SPLIT_V",
    "float32 int8 int16 int32 bool": "CAST STRIDED_SLICE",
    "float32 int8 int16 int32 int64": "MAXIMUM MINIMUM LESS LESS_EQUAL DYNAMIC_UPDATE_SLICE",
    "float32 int8 int16 int32 int64 bool": "CONCATENATION SLICE EQUAL NOT_EQUAL",
    "float32 int8 int16 int32 int64 bool uint8": "RESHAPE BROADCAST_TO",
    "float32 int8 int16 uint8": "QUANTIZE DEQUANTIZE",
    "bool": "LOGICAL_AND LOGICAL_NOT LOGICAL_OR IF WHILE",
}
_TYPES = {name: types.split() for types, names in _GROUPS.items() for name in names.split()}
_DATA_OPERAND = {"FILL": 1, "SPLIT": 1, "SELECT_V2": 1, "TRANSPOSE_CONV": 2}
# Micro has the last one, but does not zero its padding.
_REWRITTEN = ("GELU", "LOCAL_RESPONSE_NORMALIZATION", "RELU_N1_TO_1", "SPACE_TO_BATCH_ND")
_MOST_COPIES = 10  # CONCATENATION takes no more inputs

RULES = RuleSet()


@RULES.on(ops.argmax, ops.argmin)
def gives_int32(node: Node) -> Value | None:
    if node.output.dtype == ops.INT32:
        return None
    return ops.astype(node.again(*node.inputs, to=ops.INT32), node.output.dtype)


@RULES.on(ops.tile)
def as_copies(node: Node) -> Value | None:
    x, counts = node.inputs
    if not counts.is_constant:
        return None
    for axis, count in enumerate(counts.array.tolist()):
        x = ops.join([x] * count, axis)
    return x


@RULES.on(ops.concat)
def joins_few(node: Node) -> Value | None:
    if len(node.inputs) <= _MOST_COPIES:
        return None
    starts = range(0, len(node.inputs), _MOST_COPIES)
    return node.again(*(node.again(*node.inputs[i : i + _MOST_COPIES]) for i in starts))


@RULES.on(ops.power)
def usual_exponents(node: Node) -> Value | None:
    x, exponent = node.inputs
    number = uniform(exponent) if x.shape == node.output.shape else None
    if number in (2, 3):
        return ops.square(x) if number == 2 else ops.square(x) * x
    if number in (0.5, -0.5):
        return ops.sqrt(x) if number == 0.5 else ops.rsqrt(x)
    return None


def _takes(use: Use) -> bool:
    """False only where there is another way; `_fit` refuses the rest, once types are final."""
    is_too_deep = use.operator.name == "BROADCAST_TO" and use.outputs[0].rank > 5
    return use.operator.name not in _REWRITTEN and not is_too_deep


def lower(graph: Graph, notes: set[str]) -> Graph:
    name, table, rules = narrowing.narrowed("TFLite Micro", _takes)
    return legalize(_with_narrow_outputs(graph, notes), name, table, combine(rules, RULES), notes)


def write(subgraphs: list[Subgraph], interface: Interface, path: Path) -> Written:
    _fit(subgraphs)
    written = container.write(subgraphs, interface, path)
    usage = firmware.write_sources(path, written.operators, arena.size(subgraphs))
    return written._replace(runtime="TensorFlow Lite Micro", usage=usage)


def _with_narrow_outputs(graph: Graph, notes: set[str]) -> Graph:
    if not all(x.is_static for x in graph.inputs):
        raise UnsupportedError(
            "TensorFlow Lite Micro needs fixed shapes; give each input one, as in "
            "--input NAME=1,96,96,1"
        )
    if not any(x.dtype == ops.INT64 for x in graph.outputs):
        return graph
    notes.add("int64 outputs are int32, which is what TensorFlow Lite Micro computes")
    with Builder() as builder:
        inputs = [builder.input(x.dtype, x.shape) for x in graph.inputs]
        results = Replay().inline(graph, inputs)
        return builder.finish(
            [ops.astype(x, ops.INT32) if x.dtype == ops.INT64 else x for x in results]
        )


def _fit(subgraphs: Sequence[Subgraph]) -> None:
    """Refuses what Micro cannot run."""
    lacking: dict[str, str] = {}
    for graph in subgraphs:
        values = list(graph.tensors)
        # SELECT_V2 does all that SELECT does.
        graph.operators = [
            op._replace(name="SELECT_V2") if op.name == "SELECT" else op for op in graph.operators
        ]
        for operator in graph.operators:
            results = [values[index] for index in operator.outputs]
            types = [values[operator.inputs[_DATA_OPERAND.get(operator.name, 0)]].stored_dtype]
            types += [results[0].dtype] * (operator.name == "CAST")
            if operator.name.startswith("GATHER") and values[operator.inputs[1]].dtype != ops.INT32:
                types.append(values[operator.inputs[1]].dtype)
            known, origin = _TYPES.get(operator.name, ()), graph.names[results[0]]
            if odd := [dtype.name for dtype in types if dtype.name not in known]:
                lacking.setdefault(operator.name + f" on {odd[0]}" * bool(known), origin)
            elif not all(x.is_static for x in results):
                lacking.setdefault("tensors whose size depends on the data", origin)
    if lacking:
        lines = "".join(f"\n  {what}, at {origin}" for what, origin in lacking.items())
        raise UnsupportedError(
            f"TensorFlow Lite Micro does not have:{lines}\n"
            "Cut those nodes off with --input and --output, and do their work in the firmware."
        )
