"""Reads and runs converted files as their users would. Never imports TensorFlow."""

import numpy as np
import onnx
import onnxruntime
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

TARGETS = ("tflite", "onnx")
ATOL, RTOL = 1e-4, 1e-3

TFLITE_OPERATORS = {
    code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()
}


def operators(path):
    """The names of a file's operators in order, those of subgraphs included."""
    if path.suffix == ".onnx":
        return list(_onnx_operators(onnx.load(path).graph))
    model = schema.ModelT.InitFromPackedBuf(path.read_bytes())
    codes = [max(c.builtinCode, c.deprecatedBuiltinCode) for c in model.operatorCodes or ()]
    return [
        TFLITE_OPERATORS[codes[operator.opcodeIndex]]
        for subgraph in model.subgraphs
        for operator in subgraph.operators or ()
    ]


def _onnx_operators(graph):
    for node in graph.node:
        yield node.op_type
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _onnx_operators(attribute.g)


def _load_tflite(path, resolver):
    if "CUSTOM" in operators(path):
        raise ValueError("the file has an operator that is not builtin")
    interpreter = Interpreter(str(path), num_threads=1, experimental_op_resolver_type=resolver)
    (signature,) = interpreter.get_signature_list()
    runner = interpreter.get_signature_runner(signature)
    inputs, outputs = runner.get_input_details(), runner.get_output_details()
    del runner  # The interpreter refuses to allocate while a runner refers to it.

    def run(feeds):
        for name, value in feeds.items():
            interpreter.resize_tensor_input(inputs[name]["index"], value.shape, strict=True)
        interpreter.allocate_tensors()
        for name, value in feeds.items():
            interpreter.set_tensor(inputs[name]["index"], value)
        interpreter.invoke()
        return {name: interpreter.get_tensor(tensor["index"]) for name, tensor in outputs.items()}

    return run


def _load_onnx(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    names = [tensor.name for tensor in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(names, feeds), strict=True))


def load(path):
    """For each way to run the file, a function from named inputs to named outputs."""
    if path.suffix == ".onnx":
        return {"onnxruntime": _load_onnx(path)}
    return {
        "LiteRT": _load_tflite(path, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES),
        "LiteRT with XNNPACK": _load_tflite(path, OpResolverType.AUTO),
    }


def difference(actual, expected, atol=ATOL, rtol=RTOL):
    """How two arrays differ, or None. Shapes and values count; the width of a type does not."""
    if actual.shape != expected.shape:
        return f"shape {actual.shape}, expected {expected.shape}"
    if (actual.dtype.kind in "fc") != (expected.dtype.kind in "fc"):
        return f"type {actual.dtype}, expected {expected.dtype}"
    if expected.dtype.kind in "fc":
        close = np.isclose(actual, expected, rtol=rtol, atol=atol, equal_nan=True)
    else:
        close = np.asarray(actual == expected)
    if close.all():
        return None
    first = tuple(np.argwhere(~close)[0].tolist())
    return (
        f"{np.count_nonzero(~close)} of {close.size} values differ, "
        f"first at {first}: {actual[first]}, expected {expected[first]}"
    )


def first_difference(path, samples, atol=ATOL, rtol=RTOL):
    """Runs (feeds, expected) pairs on one loaded model, which exposes state left by a call."""
    for runtime, run in load(path).items():
        for number, (feeds, expected) in enumerate(samples):
            if "XNNPACK" in runtime and not all(x.size for x in feeds.values()):
                continue  # A documented fault of the delegate, which no file can avoid for free.
            actual = run(feeds)
            for name, wanted in expected.items():
                if found := difference(actual[name], wanted, atol, rtol):
                    return f"{runtime}, sample {number}, {name}: {found}"
    return None
