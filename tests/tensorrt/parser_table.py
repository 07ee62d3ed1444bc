"""Holds a written file to what each TensorRT's ONNX parser takes, using nothing of tfport's.

The facts are those of onnx-tensorrt's operators.md and importers, and of NvInfer.h.
"""

import numpy as np
import onnx
from onnx import TensorProto as T
from onnx import helper, numpy_helper

OPSETS = {7.1: (11, 6), 8.2: (13, 7), 8.6: (17, 8), 10: (20, 9)}
FLOATS = {T.FLOAT, T.FLOAT16}
ALWAYS = """Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool Cast Ceil Clip
Concat ConstantOfShape Conv ConvTranspose Cos Cosh DepthToSpace Div Elu Equal Erf Exp Expand Floor
GRU Gather Gemm GlobalAveragePool HardSigmoid Identity LRN LSTM LeakyRelu Less Log LogSoftmax MatMul
Max MaxPool Min Mul Neg Not Or PRelu Pad Pow Range ReduceMax ReduceMean ReduceMin ReduceProd
ReduceSum Relu Reshape Resize Shape Sigmoid Sin Sinh Slice Softmax Softplus Softsign SpaceToDepth
Split Sqrt Squeeze Sub Tan Tanh Tile TopK Transpose Unsqueeze Where BatchedNMS_TRT"""
FIRST = {
    name: version
    for version, names in {
        7.1: ALWAYS,
        8.2: """GatherND ScatterND ScatterElements CumSum Round Sign LessOrEqual If Loop
            EfficientNMS_TRT QuantizeLinear DequantizeLinear""",
        8.6: "Mod NonZero HardSwish LayerNormalization NonMaxSuppression",
        10: "Gelu",
    }.items()
    for name in names.split()
}
FLOAT_ONLY_BEFORE = {
    **dict.fromkeys(["ArgMax", "ArgMin", "TopK", "Resize"], 8.6),
    **dict.fromkeys(["Relu", "ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"], 10),
}
NO_BOOL_BEFORE = {"Expand": (0, 8.2), "Gather": (0, 8.6), "Where": (1, 8.6)}
CONSTANT_BEFORE = {
    "Conv": ((1, 2), 8.6),
    "ConvTranspose": ((1, 2), 8.6),
    "Pad": ((1, 2), 8.2),
    "Clip": ((1, 2), 8.2),
    "Resize": ((2,), 8.6),
    "TopK": ((1,), 8.6),
    "Slice": ((3,), 99),
    **dict.fromkeys(["Squeeze", "Unsqueeze", "CumSum", "ReduceSum"], ((1,), 99)),
}


def attributes(node):
    return {a.name: helper.get_attribute_value(a) for a in node.attribute}


def with_plugins_as_inputs(model):
    """A standard model, whose types onnx can infer."""
    plain = onnx.ModelProto.FromString(model.SerializeToString())
    for node in [node for node in plain.graph.node if node.op_type.endswith("_TRT")]:
        is_efficient = node.op_type == "EfficientNMS_TRT"
        rows = attributes(node)["max_output_boxes" if is_efficient else "keepTopK"]
        kinds = [T.INT32, T.FLOAT, T.FLOAT, T.INT32 if is_efficient else T.FLOAT]
        shapes = [[1, 1] if is_efficient else [1], [1, rows, 4], [1, rows], [1, rows]]
        plain.graph.input.extend(map(helper.make_tensor_value_info, node.output, kinds, shapes))
        plain.graph.node.remove(node)
    return plain


def graphs_in(graph):
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


class File:
    def __init__(self, path):
        self.model = onnx.load(path)
        typed = onnx.shape_inference.infer_shapes(with_plugins_as_inputs(self.model), True, True)
        self.nodes = [node for graph in graphs_in(self.model.graph) for node in graph.node]
        self.constants, self.kinds, self.shapes = {}, {}, {}
        for graph in graphs_in(typed.graph):
            for x in graph.initializer:
                self.constants[x.name], self.kinds[x.name] = x, x.data_type
                self.shapes[x.name] = list(x.dims)
            for x in (*graph.input, *graph.value_info, *graph.output):
                self.kinds[x.name] = x.type.tensor_type.elem_type
                self.shapes[x.name] = [d.dim_value or None for d in x.type.tensor_type.shape.dim]
        self.inputs = {x.name for x in self.model.graph.input}
        self.outputs = {x.name for x in self.model.graph.output}
        self.restored = {n.output[0] for n in self.nodes if n.op_type == "DequantizeLinear"}

    def array(self, name):
        return numpy_helper.to_array(self.constants[name])


def form_problems(file, node, version):
    name, attrs, first = node.op_type, attributes(node), node.input[0]
    if name == "TopK" and node.input[1] in file.constants:
        if file.array(node.input[1]).item() > (1024 if version < 8.6 else 3840):
            yield "K is too large"
    if name == "Pad" and version < 8.2 and node.input[1] in file.constants:
        pads = file.array(node.input[1])
        if len(pads) != 8 or pads[[0, 1, 4, 5]].any() or len(node.input) > 2 or attrs:
            yield "is not zeros around the last two of four axes"
    if name == "Resize" and version < 8.2:
        if attrs["coordinate_transformation_mode"] != b"asymmetric" or len(node.input) > 3:
            yield "is not asymmetric with scales"
    if name in ("MaxPool", "AveragePool") and len(attrs["kernel_shape"]) not in (2, 3):
        yield "is not 2-D or 3-D"
    if name.startswith("Scatter") and "reduction" in attrs:
        yield "has a reduction"
    if name == "Loop":
        body = attrs["body"]
        for before, after in zip(body.input[2:], body.output[1:], strict=True):
            if file.shapes[before.name] != file.shapes[after.name]:
                yield "carries a value that changes its shape"
    if name == "BatchedNMS_TRT":
        boxes, classes = file.shapes[node.input[1]][1:]
        if not attrs["keepTopK"] <= attrs["topK"] <= min(4096, boxes) or version >= 8:
            yield "has a wrong topK, or is outdated"
        if file.shapes[first] != [1, boxes, 1, 4] or attrs["numClasses"] != classes:
            yield "has wrong shapes"


def node_problems(file, node, version):
    name = node.op_type
    if version < FIRST.get(name, 99):
        yield "has no importer"
        return
    if version < FLOAT_ONLY_BEFORE.get(name, 0) and file.kinds[node.input[0]] not in FLOATS:
        yield "is not on floats"
    place, until = NO_BOOL_BEFORE.get(name, (0, 0))
    if version < until and file.kinds[node.input[place]] == T.BOOL:
        yield "is on bools"
    places, until = CONSTANT_BEFORE.get(name, ((), 0))
    for place, operand in enumerate(node.input):
        is_quantised = place == 1 and operand in file.restored
        if version < until and place in places and operand and not is_quantised:
            if operand not in file.constants:
                yield f"needs a constant as input {place}"
    kinds = [file.kinds.get(x) for x in (*node.input, *node.output)]
    if T.UINT8 in kinds:
        at_edge = node.input[0] in file.inputs or node.output[0] in file.outputs
        if version < 8.5 or name != "Cast" or not at_edge or set(kinds) != {T.UINT8, T.FLOAT}:
            yield "has uint8 other than in a cast at the edge"
    yield from form_problems(file, node, version)


def violations(path, version):
    file, version = File(path), float(version)
    found = [
        f"{node.op_type} {node.name} {problem}"
        for node in file.nodes
        for problem in node_problems(file, node, version)
    ]
    opset, ir_version = OPSETS[version]
    if file.model.opset_import[0].version > opset or file.model.ir_version > ir_version:
        found.append("the opset or the IR version is too new")
    levels = {
        x for n in file.nodes if n.op_type == "QuantizeLinear" for x in (n.input[2], *n.output)
    }
    levels |= {n.input[2] for n in file.nodes if n.op_type == "DequantizeLinear"}
    for name, kind in file.kinds.items():
        allowed = {*FLOATS, T.BOOL, T.INT32, T.INT8 if name in levels else T.INT64}
        if name in file.inputs | file.outputs:
            allowed -= {T.INT64} if version < 10 else set()
            allowed |= {T.UINT8} if version >= 8.5 else set()
        if kind not in allowed or len(file.shapes[name]) > 8:
            found.append(f"{name} is {T.DataType.Name(kind)}{file.shapes[name]}")
        if kind == T.INT64 and version < 10 and name in file.constants:
            if not np.array_equal(file.array(name), file.array(name).astype(np.int32)):
                found.append(f"{name} would be clamped")
    return found
