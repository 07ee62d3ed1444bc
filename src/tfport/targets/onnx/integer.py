"""Where ONNX files get QuantizeLinear and DequantizeLinear around their float operators."""

from tfport import ops
from tfport.errors import UsageError
from tfport.ir import Node
from tfport.options import Options
from tfport.passes.integer import IntegerForm

_TENSORRT = {ops.conv, ops.conv_transpose, ops.dense, ops.matmul, ops.add}
_USUAL = {
    *(*_TENSORRT, ops.sub, ops.mul, ops.clip, ops.leaky_relu, ops.prelu, ops.hard_swish, ops.gelu),
    *(ops.sigmoid, ops.tanh, ops.softmax, ops.max_pool, ops.average_pool, ops.reduce_mean),
    *(ops.reshape, ops.squeeze, ops.expand_dims, ops.transpose, ops.concat, ops.split, ops.slice),
    *(ops.window, ops.gather, ops.pad, ops.resize_bilinear, ops.resize_nearest, ops.shape),
    *(ops.depth_to_space, ops.space_to_depth, ops.argmax, ops.argmin, ops.maximum, ops.minimum),
}
_FIRST_OPSETS = {"dynamic": 13, "int8": 13, "int16": 21}
_FIRST_TENSORRT = (8, 2)


def first_opset(options: Options) -> int:
    """Scales by channel came with opset 13, and 16-bit levels with 21."""
    return _FIRST_OPSETS.get(options.quantization.mode, 0) if options.quantization else 0


def form(options: Options) -> IntegerForm:
    assert options.quantization
    settings, profile = options.quantization, options.profile
    if profile.family == "tensorrt" and settings.mode == "fp16" and profile.version < (8, 6):
        raise UsageError(
            f"{profile} needs constant weights, not a Cast from float16; "
            "leave out --quantize, and build the engine with trtexec --fp16"
        )
    if profile.family == "tensorrt" and settings.mode != "fp16":
        if settings.mode != "int8" or profile.version < _FIRST_TENSORRT:
            raise UsageError(
                f"{profile} cannot read {settings.mode} files; leave out --quantize, "
                "or use int8 with TensorRT 8.2 or later"
            )
        if {settings.input_type, settings.output_type} != {"float32"}:
            raise UsageError(
                "TensorRT's edges stay float; leave out --input-type and --output-type"
            )
        return IntegerForm(
            _is_for_tensorrt, {}, symmetric=True, integer_bias=False, only_inputs=True
        )
    if options.opset is not None and options.opset < first_opset(options):
        raise UsageError(
            f"{settings.mode} needs opset {first_opset(options)} or later; leave the opset out"
        )
    is_wide = settings.mode == "int16"  # its biases would need 64 bits, which ONNX lacks
    return IntegerForm(
        lambda node: node.op in _USUAL, {}, symmetric=is_wide, integer_bias=not is_wide
    )


def _is_for_tensorrt(node: Node) -> bool:
    """Of sums only the residual ones. What lies between layers is left to TensorRT."""
    is_offset = node.op is ops.add and any(x.is_constant for x in node.inputs)
    return node.op in _TENSORRT and not is_offset
