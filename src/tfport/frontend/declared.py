"""What a graph itself says about a tensor that is to become an input."""

import numpy as np

from tfport.errors import UnsupportedError
from tfport.formats import DataType, Model, Node, Tensor
from tfport.frontend.names import name_of
from tfport.options import GivenShape

PLACEHOLDERS = {"Placeholder", "PlaceholderV2", "PlaceholderWithDefault"}
_DECODERS = {"DecodeJpeg", "DecodeAndCropJpeg", "DecodePng", "DecodeBmp", "DecodeImage"}
_FEEDER_PREFIXES = (
    "Decode",
    "QueueDequeue",
    "IteratorGetNext",
    "Parse",
    "Unstage",
    "InfeedDequeue",
)
_FIRST_WITH_SCALAR_PLACEHOLDERS = 22

_BOOLS = ("Equal", "NotEqual", "Less", "LessEqual", "Greater", "GreaterEqual", "IsNan", "IsInf")
_BOOLS += ("IsFinite", "LogicalAnd", "LogicalOr", "LogicalNot", "All", "Any")  # type: ignore[assignment]
_FLOATS = ("ResizeBilinear", "ResizeBicubic", "ResizeArea", "CropAndResize", "AudioSpectrogram")
_FLOATS += ("Mfcc", "Dequantize", "LRN", "FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxVars")  # type: ignore[assignment]
_FIXED_TYPES = {
    **{(op, 0): "bool" for op in _BOOLS},
    **{(op, 0): "float32" for op in (*_FLOATS, "DecodeWav", "ComplexAbs", "Real", "Imag")},
    **{(op, 0): "int32" for op in ("Shape", "Size", "Rank", "NonMaxSuppression", "Bucketize")},
    **{(f"NonMaxSuppressionV{version}", 0): "int32" for version in (2, 3, 4, 5)},
    **{(op, 0): "int64" for op in ("Where", "ArgMax", "ArgMin", "Multinomial")},
    **{(op, 0): "uint8" for op in (*_DECODERS, "DecodeGif")},
    **{(op, 1): "int32" for op in ("TopK", "TopKV2", "Unique", "DecodeWav", "Merge")},
}
_RESULT_ATTRS = ("output_types", "component_types", "dtypes", "Tout", "OUT_TYPE", "dtype", "DstT")
_RESULT_ATTRS += ("out_type", "output_type", "output_dtype", "element_dtype")  # type: ignore[assignment]


def is_feeder(node: Node) -> bool:
    """Whether a node brings data in from files or queues, which the caller does instead."""
    return node.op.startswith(_FEEDER_PREFIXES)


def _parsed_features(node: Node) -> list[tuple[DataType, GivenShape | None]]:
    sparse, index = node.attrs.get("sparse_types", []), DataType("int64", np.dtype(np.int64))
    batch = () if node.op == "ParseSingleExample" else (None,)
    dense = zip(node.attrs.get("Tdense", []), node.attrs.get("dense_shapes", []), strict=False)
    return [
        *[(index, (None, len(batch) + 1))] * len(sparse),
        *((kind, (None,)) for kind in sparse),
        *[(index, (len(batch) + 1,))] * len(sparse),
        *((kind, None if shape is None else (*batch, *shape)) for kind, shape in dense),
    ]


def _entry(listed: object, index: int) -> object:
    if isinstance(listed, list):
        return listed[index] if index < len(listed) else None
    return listed


def data_type(model: Model, tensor: Tensor) -> DataType | None:
    node, index = model.nodes[tensor[0]], tensor[1]
    found = next((node.attrs[name] for name in _RESULT_ATTRS if name in node.attrs), None)
    if "Tdense" in node.attrs:
        found = [kind for kind, _ in _parsed_features(node)]
    elif found is None and (name := _FIXED_TYPES.get((node.op, index))):
        found = DataType(name, np.dtype(name))
    elif found is None:
        found = node.attrs.get("T") or node.attrs.get("Tparams") or node.attrs.get("Tidx")
    found = _entry(found, index)
    return found if isinstance(found, DataType) else None


def dtype_of(model: Model, tensor: Tensor) -> np.dtype:
    found = data_type(model, tensor)
    if found is None or found.numpy is None or found.numpy.kind == "c":
        kind = f"is {found.name}" if found else "has no known type"
        raise UnsupportedError(
            f"{name_of(tensor)} {kind}, so it cannot be an input; name a later tensor with --input"
        )
    return found.numpy


def shape_of(model: Model, tensor: Tensor) -> GivenShape | None:
    """None is an unknown rank."""
    node, index = model.nodes[tensor[0]], tensor[1]
    attrs = node.attrs
    shape = None
    if node.op in PLACEHOLDERS:
        shape = attrs.get("shape")
        if (
            shape == ()
            and node.op == "Placeholder"
            and model.producer < _FIRST_WITH_SCALAR_PLACEHOLDERS
        ):
            shape = None
    elif node.op == "Const":
        shape = attrs["value"].shape if "value" in attrs else None
    elif node.op in _DECODERS:
        shape = (None, None, attrs.get("channels", 0) or None)
    elif node.op == "DecodeWav":
        wanted = (attrs.get(f"desired_{what}", -1) for what in ("samples", "channels"))
        shape = () if index else tuple(size if size > 0 else None for size in wanted)
    elif node.op in ("DecodeRaw", "DecodeCSV"):
        shape = None
    elif "Tdense" in attrs:
        shape = _entry([shape for _, shape in _parsed_features(node)], index)
    elif node.op.startswith("QueueDequeue"):
        shape = _dequeued_shape(model, node, index)
    elif is_feeder(node):
        shape = _entry(attrs.get("output_shapes"), index)
    if shape is None and (node.op in PLACEHOLDERS or is_feeder(node)):
        shape = _entry(attrs.get("_output_shapes"), index)
    return shape if isinstance(shape, tuple) else None


def _dequeued_shape(model: Model, node: Node, index: int) -> GivenShape | None:
    queue, *count = (model.nodes.get(name) for name, _ in node.inputs)
    shape = _entry(queue.attrs.get("shapes"), index) if queue else None
    if not isinstance(shape, tuple) or not count:
        return shape if isinstance(shape, tuple) else None
    is_fixed = count[0] and count[0].op == "Const" and "Many" in node.op
    return (int(count[0].attrs["value"].item()) if count[0] and is_fixed else None, *shape)
