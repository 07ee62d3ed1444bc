"""A few lines of Python that run a converted file. Names from the model only appear as literals."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from tfport.errors import UsageError

if TYPE_CHECKING:
    from tfport.receipt import Receipt, TensorInfo


def _inputs(tensors: Sequence["TensorInfo"]) -> list[str]:
    zeros = (
        f"    {x.name!a}: np.zeros({list(x.start_shape or x.shape)}, {x.dtype!a})," for x in tensors
    )
    return ["inputs = {  # put your data here", *zeros, "}"]


def _tflite(receipt: "Receipt") -> list[str]:
    """By position, as runtimes before 2.5 have no signatures."""
    resizes = [
        "for tensor, array in zip(model.get_input_details(), inputs.values()):",
        "    model.resize_tensor_input(tensor['index'], array.shape)",
    ]
    return [
        "from ai_edge_litert.interpreter import Interpreter  # or tflite_runtime.interpreter",
        "",
        *_inputs(receipt.inputs),
        f"model = Interpreter(model_path={receipt.path!a})",
        *resizes * any(x.start_shape for x in receipt.inputs),
        "model.allocate_tensors()",
        "for tensor, array in zip(model.get_input_details(), inputs.values()):",
        "    model.set_tensor(tensor['index'], array)",
        "model.invoke()",
        "results = [model.get_tensor(tensor['index']) for tensor in model.get_output_details()]",
    ]


def _onnx(receipt: "Receipt") -> list[str]:
    return [
        "import onnxruntime",
        "",
        *_inputs(receipt.inputs),
        f"model = onnxruntime.InferenceSession({receipt.path!a})",
        "results = model.run(None, inputs)",
    ]


_WRITERS = {"tflite": _tflite, "onnx": _onnx}


def python_for(receipt: "Receipt") -> str:
    if receipt.target not in _WRITERS:
        raise UsageError(
            "Python is only given for .tflite and .onnx files; see the receipt's usage"
        )
    lines = [
        "import numpy as np",
        *_WRITERS[receipt.target](receipt),
        f"outputs = dict(zip({[x.name for x in receipt.outputs]!a}, results))",
        "for name, array in outputs.items():",
        "    print(ascii(name), array.dtype, array.shape)",
    ]
    return "".join(f"{line}\n" for line in lines)
