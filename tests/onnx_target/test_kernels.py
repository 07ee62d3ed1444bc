"""Each kernel against its operation's NumPy rule, where runtimes and opsets vary."""

import functools

import numpy as np
import pytest
from written import difference, load, operators

from tfport import ops
from tfport.ir import Builder, Interface, constant, dims
from tfport.ops.evaluation import evaluate
from tfport.options import Options
from tfport.targets import onnx

OPSETS = (11, 12, 13, 14, 16, 17, 18, 20, 21)
INTEGERS = ("int8", "uint8", "int16", "int32", "uint32", "int64")


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-2, 2, shape).astype("float32")


def extreme(dtype):
    """Values at the ends of a type, and where 32 bits or a double run out."""
    limits = np.iinfo(dtype)
    listed = [limits.min + 1, -(2**53) - 1, -(2**31) - 5, -7, -1, 0, 1, 3, 2**31 + 5, 2**32 - 3]
    listed += [2**32 + 1, 2**53 + 1, 2**53 + 2, limits.max - 1, limits.max]
    return np.array([n for n in listed if limits.min <= n <= limits.max], dtype)


@pytest.fixture
def check(tmp_path):
    """Takes a function of values, and samples of arrays. Sizes that differ are dynamic."""

    def run(function, *samples, opset=None):
        with Builder() as builder:
            inputs = []
            for arrays in zip(*samples, strict=True):
                sizes = zip(*(array.shape for array in arrays), strict=True)
                shape = tuple(size[0] if len(set(size)) == 1 else dims.unknown() for size in sizes)
                inputs.append(builder.input(arrays[0].dtype, shape))
            results = function(*inputs)
            graph = builder.finish(results if isinstance(results, list | tuple) else [results])
        names = [
            tuple(f"{letter}{index}" for index in range(len(side)))
            for letter, side in (("x", graph.inputs), ("y", graph.outputs))
        ]
        path, options = tmp_path / "model.onnx", Options(opset)
        onnx.write(onnx.lower(graph, options, set()), Interface(*names, ()), path, options)
        (model,) = load(path).values()
        for sample in samples:
            actual = model(dict(zip(names[0], sample, strict=True)))
            for name, expected in zip(names[1], evaluate(graph, sample), strict=True):
                assert actual[name].dtype == expected.dtype
                assert difference(actual[name], expected) is None, (name, sample)
        return operators(path)

    return run


@pytest.mark.parametrize("opset", [11, 17, 21])
@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(
    "name",
    [
        *("add", "sub", "mul", "div", "floor_div", "floor_mod", "maximum", "minimum"),
        *("less", "less_equal", "equal", "bitwise_and", "bitwise_xor"),
    ],
)
def test_integer_arithmetic_is_exact(check, name, dtype, opset):
    numbers = extreme(dtype)
    a, b = (grid.ravel() for grid in np.meshgrid(numbers, numbers[numbers != 0]))
    check(getattr(ops, name), (a, b), opset=opset)


ALONG_ROWS = {
    **{
        op.name: functools.partial(op, axes=(1,), keepdims=False)
        for op in (ops.reduce_sum, ops.reduce_prod, ops.reduce_max, ops.reduce_min)
    },
    "argmax": functools.partial(ops.argmax, axis=1, to=ops.INT32),
    "argmin": functools.partial(ops.argmin, axis=1, to=ops.INT64),
    "cumsum": functools.partial(ops.cumsum, axis=1, exclusive=True, reverse=True),
    "top_k": lambda x: ops.top_k.many(x, 3),
    "sign": ops.sign,
    "absolute": ops.absolute,
    "unique": lambda x: ops.unique.many(ops.flatten(x)),
    "pad": lambda x: ops.pad(x, [(0, 1), (2, 0)], extreme(x.dtype)[-1]),
    "matmul": lambda x: x @ ops.transpose(x, perm=(1, 0)),
}


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize("name", ALONG_ROWS)
def test_integer_rows_are_exact(check, name, dtype):
    check(ALONG_ROWS[name], (np.random.default_rng(0).choice(extreme(dtype), (40, 9)),))


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize(
    "op", [ops.reduce_sum, ops.reduce_prod, ops.reduce_max, ops.reduce_min, ops.reduce_mean]
)
def test_reductions_of_nothing(check, op, opset):
    def function(x):
        return [
            op(x, axes=axes, keepdims=keep)
            for axes in [(0,), (1,), (0, 1)]
            for keep in (True, False)
        ]

    check(function, (floats(2, 3),), (floats(0, 3),), (floats(2, 0),), opset=opset)


EMPTY = {
    "reshape": lambda x: ops.reshape(x, [x.shape[1], 3, x.shape[0]]),
    "top_0": lambda x: ops.top_k.many(x, 0),
    "flatten": ops.flatten,
    "always": lambda x: ops.reshape(ops.narrow(x, 2, 0, 0), [0, x.shape[0]]),
    "flip": lambda x: ops.flip(x, [0, 1]),
    "tile": lambda x: ops.tile(x, [2, 1, 2]),
    "pad": lambda x: ops.pad(x, [(1, 0), (0, 2), (0, 0)], np.float32(5)),
    "softmax": lambda x: [ops.softmax(x, axis=1), ops.log_softmax(x, axis=2)],
    "matmul": lambda x: ops.transpose(x, perm=(0, 2, 1)) @ x,
    "dense": lambda x: ops.dense(ops.merge_axes(x, 0, 2), floats(3, 2), floats(2)),
    "argmax": lambda x: ops.argmax(x, axis=2, to=ops.INT32),
    "top_k": lambda x: [*ops.top_k.many(x, 2), *ops.top_k.many(ops.flatten(x), x.size)],
    "cumsum": lambda x: ops.cumsum(x, axis=1, exclusive=False, reverse=False),
    "nonzero": lambda x: ops.nonzero(x > 0),
    "unique": lambda x: ops.unique.many(ops.flatten(x)),
    "broadcast": lambda x: ops.broadcast_to(ops.reduce_sum(x, axes=(1,), keepdims=True), x.shape),
    "gather_nd": lambda x: ops.gather_nd(x, ops.astype(ops.nonzero(x > 0), ops.INT32)),
    "scatter": lambda x: ops.scatter_add(
        at := ops.astype(ops.nonzero(x > 0), ops.INT32), ops.gather_nd(x, at), x.shape
    ),
    "layer_norm": lambda x: ops.layer_norm(x, floats(3), floats(3, seed=1), epsilon=1e-3),
}


@pytest.mark.parametrize("opset", [11, 13, 17, 21])
@pytest.mark.parametrize("name", EMPTY)
def test_empty_tensors(check, name, opset):
    samples = [(floats(*shape, 3),) for shape in [(2, 4), (0, 4), (2, 0), (0, 0)]]
    check(EMPTY[name], *samples, opset=opset)


@pytest.mark.parametrize("opset", [11, 17])
def test_a_free_size_beside_an_empty_batch(check, opset):
    samples = (floats(2, 4, 3),), (floats(0, 5, 3),)
    check(lambda x: ops.reshape(x, [x.shape[0], -1]), *samples, opset=opset)


@pytest.mark.parametrize("step", [-2, -1, 1, 3])
def test_slices_clamp_as_python_does(check, step):
    bounds = [-ops.END, -9, -3, -1, 0, 2, 9, ops.END]

    def function(x):
        return [ops.slice(x, [a], [b], strides=(step,)) for a in bounds for b in bounds]

    check(function, (floats(5),), (floats(2),), (floats(0),))


def test_float_modulo_has_the_sign_of_the_divisor(check):
    a, b = np.meshgrid(*[np.float32([-7.5, -3, -1e-30, 1e-30, 2, 3, 1e9])] * 2)
    check(ops.floor_mod, (a, b))


def test_non_finite_values_pass_through(check):
    x = np.float32([-np.inf, -1, -0.0, 7, np.inf, np.nan])
    check(
        lambda x: [
            ops.clip(x, low=-np.inf, high=1.0),
            ops.clip(x, low=1.0, high=np.inf),
            ops.select(x < 0, x, -x),
        ],
        (x,),
    )


IMAGES = [(floats(2, 7, 8, 4),), (floats(1, 10, 5, 4),), (floats(1, 1, 3, 4),)]


@pytest.mark.parametrize("samples", [IMAGES, IMAGES[:1]], ids=["dynamic", "static"])
@pytest.mark.parametrize(
    ("size", "stride", "dilation"),
    [(3, 1, 2), (3, 2, 1), (1, 2, 1), (2, 3, 1), (3, 2, 2), (4, 4, 1)],
)
def test_same_padding(check, samples, size, stride, dilation):
    pool = {"window": (size, size), "strides": (stride, stride), "padding": "same"}
    conv = {"strides": (stride,) * 2, "dilations": (dilation,) * 2, "padding": "same", "groups": 1}
    w = floats(size, size, 4, 16)

    def function(x):
        y = ops.conv(x, w, floats(16), **conv)
        back = ops.conv_transpose(y, w, floats(4), x.shape[1:3], **conv)
        return [
            y,
            back,
            *(op(v, **pool) for op in (ops.max_pool, ops.average_pool) for v in (x, y)),
        ]

    check(function, *samples)


def test_a_transposed_convolution_of_a_broadcast(check):
    def function(a, b):
        y = a + b
        size = [y.shape[1] * 2 - 1, y.shape[2] * 2]
        steps = {"strides": (2, 2), "dilations": (1, 1), "padding": "same", "groups": 1}
        return ops.flip(ops.conv_transpose(y, floats(4, 4, 3, 4), floats(3), size, **steps), [1])

    check(function, *(image * 2 for image in IMAGES))


@pytest.mark.parametrize("op", [ops.max_pool, ops.average_pool])
@pytest.mark.parametrize("padding", ["same", ((0, 0), (0, 0))])
def test_a_border_of_zeros_counts_in_a_pool(check, op, padding):
    def function(x):
        padded = ops.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], np.float32(0))
        return op(padded, window=(3, 3), strides=(2, 2), padding=padding)

    check(function, (floats(1, 7, 7, 4) - 3,))


@pytest.mark.parametrize("opset", [11, 17])
@pytest.mark.parametrize("coordinates", ["asymmetric", "align_corners", "half_pixel"])
@pytest.mark.parametrize("op", [ops.resize_nearest, ops.resize_bilinear])
def test_resizes_round_as_tensorflow_does(check, op, coordinates, opset):
    def fixed(x):
        return [op(x, [n, 45 - n], coordinates=coordinates) for n in range(1, 45)]

    def multiples(x):
        sizes = [[x.shape[1] * k, x.shape[2] * 2] for k in (1, 2, 3, 7, 41)]
        return [op(x, size, coordinates=coordinates) for size in [*sizes, [6, 9]]]

    for shape in [(14, 6), (1, 26), (10, 21)]:
        check(fixed, (floats(1, *shape, 2),), opset=opset)
    check(multiples, *IMAGES, opset=opset)


@pytest.mark.parametrize("overlap", [0.0, 0.25, 0.5, 1.0])
@pytest.mark.parametrize("floor", [-np.inf, 0.0, 1.0])
def test_nms_on_ties_and_at_its_thresholds(check, overlap, floor):
    rng = np.random.default_rng(0)
    samples = [
        (
            rng.integers(0, 4, (n, 4)).astype("f"),
            rng.integers(-1, 3, n).astype("f"),
            np.array(most, "i"),
        )
        for n, most in [(200, 500), (30, 4), (5, 0), (0, 3)]
    ]
    found = check(lambda *given: ops.nms(*given, float(overlap), float(floor)), *samples)
    assert "NonMaxSuppression" in found


@pytest.mark.parametrize("opset", [11, 17])
def test_repeated_indices_scatter_in_order(check, opset):
    indices = np.random.default_rng(0).integers(0, 3, (50, 2), "int32")

    def function(x, indices, updates):
        return [ops.scatter(x, indices, updates), ops.scatter_add(indices, updates, x.shape)]

    check(function, (floats(3, 4, 2), indices, floats(50, 2)), opset=opset)


@pytest.mark.parametrize("opset", OPSETS)
def test_composites_in_each_opset(check, opset):
    def function(x):
        parts = ops.split.many(x, axis=1, sizes=(1, 3))
        return [
            *(ops.gelu(x, approximate=flag) for flag in (True, False)),
            ops.hard_swish(x * 3),
            ops.prelu(x, floats(3)),
            ops.layer_norm(x + 100, floats(3), floats(3, seed=1), epsilon=1e-3),
            ops.softmax(x, axis=0),
            ops.update_window(x, parts[1] * 2, [0, 0, 0]),
            ops.squeeze(parts[0], axes=(1,)),
        ]

    check(function, (floats(2, 4, 3),), opset=opset)


LAYERS = {
    "lstm": (ops.lstm, 4, {"activations": ("sigmoid", "tanh", "tanh")}),
    "hard_lstm": (ops.lstm, 4, {"activations": ("unit_clip", "relu", "softsign")}),
    "gru": (ops.gru, 3, {"activations": ("sigmoid", "tanh"), "reset_after": False}),
    "hard_gru": (ops.gru, 3, {"activations": ("unit_clip", "softsign"), "reset_after": True}),
}


@pytest.mark.parametrize("decomposed", [False, True])
@pytest.mark.parametrize("name", LAYERS)
def test_recurrent_layers(check, name, decomposed):
    op, gates, attrs = LAYERS[name]
    shapes = [(3, 2 * gates), (2, 2 * gates), (2 * gates,), (2 * gates,), *[(6,)] * (gates - 3)]

    def function(x, state, lengths):
        weights = [constant(floats(*shape, seed=i) / 2) for i, shape in enumerate(shapes)]
        layer = op.decompose if decomposed else op.many
        given = [x, *weights, *[state] * (gates - 2)]
        return [*layer(*given, **attrs), *layer(*given, lengths, **attrs)]

    samples = [
        (floats(4, len(lengths), 3), floats(len(lengths), 2), np.int32(lengths))
        for lengths in ([4, 0, 2], [1, 2], [0], [])
    ]
    assert (op.name.upper() in check(function, *samples)) != decomposed


def test_bitwise_operators_raise_the_default_opset(check):
    sample = (extreme("int32"), extreme("int32")[::-1].copy())
    assert check(ops.bitwise_or, sample) == ["BitwiseOr"]
