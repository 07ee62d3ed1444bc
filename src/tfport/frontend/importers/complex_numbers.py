"""Complex tensors, which no target has, as pairs of real ones."""

from typing import Any

from tfport import ops
from tfport.frontend import registry
from tfport.frontend.items import Complex, Item
from tfport.frontend.registry import Source, imports
from tfport.ir import Value, dims

# Ops that treat the real and the imaginary parts alike, and apart.
_LINEAR = """
    Add AddN AddV2 BatchToSpaceND BiasAdd BroadcastTo Concat ConcatV2 Cumsum Diag DiagPart
    ExpandDims Fill Gather GatherNd GatherV2 MatrixBandPart Mean MirrorPad Neg Pack Pad PadV2
    Reshape Reverse ReverseSequence ReverseV2 Roll ScatterNd Select SelectV2 Slice SpaceToBatchND
    Split SplitV Squeeze StridedSlice Sub Sum TensorScatterAdd TensorScatterUpdate Tile Transpose
    Unpack UnsortedSegmentSum ZerosLike
""".split()  # noqa: SIM905


def _of_complex(*names: str) -> list[str]:
    return [f"{name} of complex" for name in names]


def _on_reals(node: Source, *inputs: Item) -> Any:
    importer = registry.find(node.op)
    assert importer
    return importer.function(node, *inputs)


def _zeros(like: Value) -> Value:
    return ops.full(like.shape, 0, like.dtype)


def product(a: Complex, b: Complex) -> Complex:
    return Complex(a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real)


def squared_magnitude(z: Complex) -> Value:
    return ops.square(z.real) + ops.square(z.imag)


def _polar(radius: Value, angle: Value) -> Complex:
    return Complex(radius * ops.cos(angle), radius * ops.sin(angle))


@imports("Complex")
def make(_: Source, real: Value, imag: Value) -> Complex:
    shape = dims.broadcast([real.shape, imag.shape])
    return Complex(*(x if x.shape == shape else ops.broadcast_to(x, shape) for x in (real, imag)))


@imports("Real", "Imag", takes="items")
def part(node: Source, z: Complex) -> Value:
    return z.real if node.op == "Real" else z.imag


@imports("ComplexAbs", takes="items")
def magnitude(_: Source, z: Complex) -> Value:
    return ops.sqrt(squared_magnitude(z))


@imports("Angle", takes="items")
def angle(_: Source, z: Complex) -> Value:
    return ops.atan2(z.imag, z.real)


@imports("Conj", takes="items")
def conjugate(_: Source, z: Complex) -> Complex:
    return Complex(z.real, -z.imag)


@imports(*_of_complex(*_LINEAR))
def each_part(node: Source, *inputs: Item) -> Complex | list[Complex]:
    real, imag = (
        _on_reals(node, *(x[side] if isinstance(x, Complex) else x for x in inputs))
        for side in (0, 1)
    )
    return Complex(real, imag) if isinstance(real, Value) else list(map(Complex, real, imag))


@imports(*_of_complex("ConjugateTranspose"))
def conjugate_transpose(node: Source, z: Complex, perm: Value) -> Complex | list[Complex]:
    return each_part(node, conjugate(node, z), perm)


@imports(*_of_complex("OnesLike"))
def ones_like(node: Source, z: Complex) -> Complex:
    return Complex(_on_reals(node, z.real), _zeros(z.real))


@imports(*_of_complex("Mul", "Square"))
def multiply(_: Source, *factors: Complex) -> Complex:
    return product(factors[0], factors[-1])


@imports(*_of_complex("Div", "RealDiv", "DivNoNan", "Reciprocal", "Inv"))
def divide(node: Source, *operands: Complex) -> Complex:
    top, bottom = conjugate(node, operands[-1]), squared_magnitude(operands[-1])
    top = product(operands[0], top) if len(operands) > 1 else top
    if node.op == "DivNoNan":
        return Complex(*(_on_reals(node, x, bottom) for x in top))
    return Complex(top.real / bottom, top.imag / bottom)


@imports(*_of_complex("Exp"))
def exp(_: Source, z: Complex) -> Complex:
    return _polar(ops.exp(z.real), z.imag)


@imports(*_of_complex("Log"))
def log(node: Source, z: Complex) -> Complex:
    return Complex(ops.log(squared_magnitude(z)) * 0.5, angle(node, z))


@imports(*_of_complex("Sqrt"))
def sqrt(node: Source, z: Complex) -> Complex:
    return _polar(ops.sqrt(magnitude(node, z)), angle(node, z) * 0.5)


@imports(*_of_complex("Equal", "NotEqual"))
def equal(node: Source, a: Complex, b: Complex) -> Value:
    real, imag = (_on_reals(node, x, y) for x, y in zip(a, b, strict=True))
    return real & imag if node.op == "Equal" else real | imag


@imports(*_of_complex("MatMul", "BatchMatMul", "BatchMatMulV2"))
def matmul(node: Source, a: Complex, b: Complex) -> Complex:
    a = conjugate(node, a) if node.attr("adj_x", False) else a
    b = conjugate(node, b) if node.attr("adj_y", False) else b
    reals, real_imag, imag_real, imags = (_on_reals(node, x, y) for x in a for y in b)
    return Complex(reals - imags, real_imag + imag_real)
