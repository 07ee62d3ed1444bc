"""Ops that make constants, read shapes, or move elements to fixed places."""

import numpy as np
import tensorflow as tf
from table import each_case, floats, given, ints, op, row, sizes, typed, weights
from tensorflow.core.framework.tensor_pb2 import TensorProto

DTYPES = ("float32", "int32", "int64", "uint8", "int8", "bool")
IDENTITIES = [
    "Identity",
    "StopGradient",
    "PreventGradient",
    "Snapshot",
    "DeepCopy",
    "ZerosLike",
    "OnesLike",
]
SLICES = {
    "open_ends": np.s_[1:, :-1],
    "clamped": np.s_[-99:99, 2:99],
    "strided": np.s_[::2, 1::3, :4:2],
    "reversed": np.s_[::-1, :, ::-2],
    "reversed_within_bounds": np.s_[3:0:-1, -1:-99:-2, 99:1:-1],
    "shrunk": np.s_[1, :, -1],
    "to_a_scalar": np.s_[0, -2, 3],
    "ellipsis": np.s_[..., 1:3],
    "ellipsis_new_axis_and_shrink": np.s_[None, 1, ..., None, ::2],
    "empty_ellipsis": np.s_[0, 1:, ..., :2, None],
    "empty": np.s_[2:1],
    "empty_reversed": np.s_[:, 1:3:-1],
}


def stored_as(dtype, shape, **fields):
    """Adds a Const that is encoded in a way that TensorFlow reads but no longer writes."""
    dimensions = tf.TensorShape(shape).as_proto()
    tensor = TensorProto(dtype=dtype.as_datatype_enum, tensor_shape=dimensions, **fields)

    def function(x):
        constant = tf.raw_ops.Const(value=tensor, dtype=dtype)
        return x + tf.cast(constant, tf.float32)

    return row(f"const_{dtype.name}_{'_'.join(fields) or 'no_values'}", function, floats(1))


def of_every_type(dtype):
    x = typed(dtype, 2, 3, 4)
    return [
        op("Transpose", x, [2, 0, 1]),
        op("ConcatV2", [x, x], -2),
        op("Pack", [x, x], axis=-1),
        op("Unpack", x, num=3, axis=-2),
        op("Split", 2, x, num_split=2),
        op("Slice", x, [0, 1, 1], [-1, 1, 2]),
        op("StridedSlice", x, [0, 2], [2, 0], [1, -1]),
        op("Tile", x, [2, 1, 2]),
        op("Pad", x, [[0, 1], [2, 0], [1, 1]]),
        op("ReverseV2", x, [0, -1]),
        op("BroadcastTo", typed(dtype, 3, 1), [2, 3, 4]),
        op("Fill", sizes([2, 3]), typed(dtype)),
        op("ZerosLike", x),
    ]


def centre_crop(x):
    size = tf.shape(x)
    return tf.slice(x, (size - size // 2) // 2, size // 2)


def class_token(x):
    return tf.concat([tf.tile(weights(1, 1, 4), [tf.shape(x)[0], 1, 1]), x], 1)


ROWS = [
    stored_as(tf.float32, [2, 3], float_val=[1.0, 2.0]),
    stored_as(tf.float32, [3]),
    stored_as(tf.float16, [2], half_val=[0x3C00, 0xC100]),
    stored_as(tf.bfloat16, [2], half_val=[0x3F80, 0xC020]),
    stored_as(tf.float64, [3], double_val=[0.25, -1e30]),
    stored_as(tf.int64, [3], int64_val=[-(2**40), 3]),
    stored_as(tf.uint32, [2], uint32_val=[2**32 - 1]),
    stored_as(tf.bool, [3], bool_val=[False, True]),
    stored_as(tf.int8, [3], int_val=[-128, 127]),
    stored_as(tf.uint8, [3], int_val=[255]),
    stored_as(tf.uint16, [2], int_val=[65535, 1]),
    *(case for dtype in DTYPES for case in of_every_type(dtype)),
    *(op(name, floats(2, 3)) for name in IDENTITIES),
    op("IdentityN", [floats(2), ints(3)]),
    op("CheckNumerics", floats(3), message="x"),
    op("PlaceholderWithDefault", floats(3), shape=[None]),
    op("EnsureShape", floats(2, 3), shape=[None, 3]),
    row("one_tensor_as_two_outputs", lambda x: [x, x], floats(2)),
    row("unused_input", lambda x, unused: -x, floats(2), floats(3)),
    *(
        op(name, floats(2, 3, 4), out_type=dtype)
        for name in ("Shape", "Size")
        for dtype in (tf.int32, tf.int64)
    ),
    op("Shape", floats()),
    op("Rank", floats(2, 3)),
    op("ShapeN", [floats(2, 3), floats(4)]),
    op("BroadcastArgs", sizes([2, 1, 0]), sizes([3, 1])),
    op("BroadcastTo", floats(3, 1), sizes([2, 3, 2])),
    op("Fill", [2, 3], floats()),
    op("Fill", sizes([2, 0], "int64"), 1.5),
    op("Empty", sizes([2, 3]), dtype=tf.float32, init=True),
    *(
        op("Range", *(given(n, dtype) for n in bounds))
        for bounds in ([1, 8, 3], [5, -2, -2], [3, 3, 1])
        for dtype in ("int32", "int64", "float32")
    ),
    op("Range", 0.0, given(1.1), 0.25),
    op("LinSpace", floats(), floats(), 5),
    op("LinSpace", floats(), floats(), given(1)),
    *(
        op("Reshape", floats(2, 3, 4), shape)
        for shape in (
            [-1],
            [4, -1, 2],
            [1, 2, 1, 3, 2, 1, 2],
            sizes([-1, 6]),
            sizes([4, 6], "int64"),
        )
    ),
    op("Reshape", floats(1, 1), np.zeros(0, "int32")),
    op("Reshape", floats(2, 0, 3), [0, 5]),
    op("Reshape", floats(0, 4), sizes([2, 0])),
    op("Squeeze", floats(1, 3, 1), dynamic=False),
    op("Squeeze", floats(1, 3, 1), axis=[-1]),
    *(op("ExpandDims", floats(2, 3), axis) for axis in (0, -1, -3, [1])),
    op("Transpose", floats(2, 3, 1, 2, 3), [4, 2, 0, 3, 1]),
    op("Transpose", floats(2, 3, 2, 2, 3, 2, 2), [6, 4, 2, 0, 5, 3, 1]),
    op("Transpose", floats(2, 3), np.array([1, 0], "int64")),
    op("Transpose", floats(2, 3, 4), sizes([1, 2, 0])),
    op("ConjugateTranspose", floats(2, 3), [1, 0]),
    op("InvertPermutation", given([2, 0, 3, 1])),
    op("Concat", 1, [floats(2, 3), floats(2, 1)]),
    op("ConcatV2", [floats(2, 0), floats(2, 3), weights(2, 2)], 1),
    op("ConcatV2", [floats(2, 1, 2, 1, 2, 3)] * 3, 4),
    op("Pack", [floats(), floats(), 2.0]),
    op("Pack", [floats(2, 3)], axis=1),
    op("Unpack", floats(3), num=3),
    op("Split", -1, floats(2, 3), num_split=1),
    op("SplitV", floats(2, 7), [2, -1, 1], -1, num_split=3),
    op("SplitV", floats(4, 2), [0, 4], 0, num_split=2),
    op("SplitV", floats(7, 2), sizes([3, 4]), 0, num_split=2),
    op("Slice", floats(4, 5), sizes([1, 2]), sizes([2, -1])),
    op("Slice", floats(4, 5), sizes([1, 2], "int64"), np.array([2, 2], "int64")),
    op("Slice", floats(4, 5), [1, 0], [0, -1]),
    op("Slice", floats(2, 3, 2, 3, 2, 3), [1, 1, 0, 1, 0, 1], [-1, 1, 1, -1, 1, 1]),
    *(
        row(f"slice_{name}", lambda x, key=key: x[key], floats(4, 5, 6))
        for name, key in SLICES.items()
    ),
    row("slice_rank_6", lambda x: x[::-1, 1:, :1, ::2, -1, 1:], floats(2, 3, 2, 3, 2, 3)),
    row(
        "slice_run_time_bounds",
        lambda x, i, j: [x[i:j], x[:, j], x[j:i:-1]],
        floats(5, 4),
        given(1),
        given(-2),
    ),
    op("StridedSlice", floats(4, 5), [9, 1], [2, -9], [1, 1], begin_mask=1, end_mask=2),
    op("StridedSlice", floats(4, 5), sizes([3, 0]), sizes([0, 5]), sizes([-2, 2])),
    op("TensorStridedSliceUpdate", floats(4, 5), [1, 0], [3, 5], [1, 2], floats(2, 3)),
    op("TensorStridedSliceUpdate", floats(4, 5), [-1], [0], [1], floats(5), shrink_axis_mask=1),
    op("Tile", floats(2, 3), sizes([2, 2])),
    op("Tile", floats(2, 3), [0, 2]),
    op("Tile", floats(2, 1, 2, 1, 2, 1), [1, 2, 2, 1, 1, 3]),
    op("Pad", floats(2, 3), sizes([[1, 0], [0, 2]])),
    op("Pad", floats(0, 3), [[1, 1], [0, 0]]),
    op("Pad", floats(2, 1, 2, 1, 2, 2), [[1, 0], [0, 1]] * 3),
    op("PadV2", floats(2, 3), [[1, 0], [0, 2]], floats()),
    op("PadV2", ints(3), np.array([[1, 2]], "int64"), -4),
    *(
        op("MirrorPad", x, [[1, 2], [0, 2]], mode=mode)
        for mode in ("REFLECT", "SYMMETRIC")
        for x in (floats(4, 4), ints(4, 4))
    ),
    op("MirrorPad", floats(3), sizes([[3, 1]]), mode="SYMMETRIC"),
    op("Reverse", floats(2, 3, 4), [True, False, True]),
    op("ReverseV2", floats(2, 3), np.zeros(0, "int32")),
    op("ReverseSequence", floats(3, 5, 2), given([0, 4, 2], "int64"), seq_dim=1),
    op("ReverseSequence", ints(5, 2, 3), given([3, 1, 5]), seq_dim=0, batch_dim=2),
    op("Roll", floats(3, 5), [1, -7], [0, -1]),
    op("Roll", floats(3, 5), [1, 2], [1, 1]),
    op("Roll", floats(3, 5), given(7), 1),
    *(op("DepthToSpace", typed(dtype, 2, 2, 3, 8), block_size=2) for dtype in ("float32", "int32")),
    *(op("SpaceToDepth", typed(dtype, 2, 6, 3, 2), block_size=3) for dtype in ("float32", "uint8")),
    op("SpaceToBatch", floats(2, 3, 4, 2), [[1, 0], [1, 1]], block_size=2),
    op("BatchToSpace", floats(8, 2, 3, 2), [[1, 0], [0, 2]], block_size=2),
    op("SpaceToBatchND", floats(2, 5, 2), [3], [[0, 1]]),
    op("SpaceToBatchND", floats(1, 3, 4, 2), [2, 3], sizes([[1, 0], [0, 2]])),
    op("SpaceToBatchND", floats(1, 2, 4, 2, 2), [2, 2, 1], [[0, 0]] * 3),
    op("BatchToSpaceND", floats(6, 2, 2), [3], [[1, 1]]),
    op("BatchToSpaceND", floats(6, 2, 3, 2), [2, 3], sizes([[1, 0], [0, 2]])),
    row(
        "channel_shuffle",
        lambda x: tf.reshape(
            tf.transpose(tf.reshape(x, [-1, 2, 2, 2, 3]), [0, 1, 2, 4, 3]), [-1, 2, 2, 6]
        ),
        floats(2, 2, 2, 6),
    ),
    row(
        "transposes_around_softmax",
        lambda x: tf.transpose(tf.nn.softmax(tf.transpose(x, [0, 2, 1]) + weights(3)), [0, 2, 1]),
        floats(2, 3, 4),
    ),
    row(
        "flatten_by_product",
        lambda x: tf.reshape(x, [-1, tf.reduce_prod(tf.shape(x)[1:])]),
        floats(2, 3, 4),
    ),
    row(
        "merge_leading_axes",
        lambda x: tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], -1]),
        floats(2, 3, 4),
    ),
    row(
        "position_table",
        lambda x: x + tf.constant(weights(9, 4))[: tf.shape(x)[1]],
        floats(2, 3, 4),
    ),
    row(
        "size_scaled_as_float",
        lambda x: tf.zeros(tf.cast(tf.cast(tf.shape(x), tf.float32) * 1.5, tf.int32)),
        floats(3, 4),
    ),
    row("centre_crop", centre_crop, floats(6, 7)),
    row("class_token", class_token, floats(2, 3, 4)),
    row("meshgrid", tf.meshgrid, floats(2), floats(3)),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
