"""Products of matrices, and their diagonals."""

import numpy as np
import tensorflow as tf
from table import each_case, floats, ints, op, row, typed, weights

FLAGS = (False, True)
EQUATIONS = {
    "ij,jk->ki": [(2, 3), (3, 4)],
    "bqhd,bkhd->bhqk": [(2, 3, 2, 4), (2, 5, 2, 4)],
    "abc,cde->abde": [(2, 3, 4), (4, 2, 3)],
    "...ij,...jk->...ik": [(2, 1, 3, 4), (3, 4, 2)],
    "i,j->ij": [(2,), (3,)],
    "i,i->": [(3,), (3,)],
    "ij,ij->ij": [(2, 3), (2, 3)],
    "ij,kl->ik": [(2, 3), (4, 2)],
    "ijk->ki": [(2, 3, 4)],
    "ii->i": [(3, 3)],
    "bii->b": [(2, 3, 3)],
}
BANDS = [(0, "RIGHT_LEFT"), (1, "RIGHT_LEFT"), ([-1, 1], "RIGHT_LEFT"), ([-1, 1], "LEFT_RIGHT")]


def attention(queries, keys, mask):
    scores = tf.matmul(queries, keys, transpose_b=True) / 2 + (1 - tf.cast(mask, tf.float32)) * -1e9
    return tf.nn.softmax(scores) @ keys


def dense(dtype):
    matrix, bias = weights(4, 3).astype(dtype), weights(3).astype(dtype)
    return lambda x: tf.nn.relu(tf.nn.bias_add(x @ matrix, bias))


ROWS = [
    *(
        op("MatMul", floats(3, 3), right, transpose_a=a, transpose_b=b)
        for right in (floats(3, 3), weights(3, 3))
        for a in FLAGS
        for b in FLAGS
    ),
    op("MatMul", weights(2, 3), floats(3, 4)),
    op("MatMul", floats(0, 3), weights(3, 2)),
    op("MatMul", floats(2, 0), floats(0, 3), dynamic=False),  # XNNPACK rejects this resize.
    *(op("MatMul", typed(dtype, 2, 3), typed(dtype, 3, 4)) for dtype in ("int32", "int64")),
    op("MatMul", ints(2, 3, low=9000, high=9999), ints(3, 2, low=9000, high=9999)),
    op("SparseMatMul", floats(2, 3), floats(4, 3), transpose_b=True, a_is_sparse=True),
    op("BatchMatMul", floats(2, 4, 3), floats(2, 5, 4), adj_x=True, adj_y=True),
    op("BatchMatMulV2", floats(2, 1, 3, 4), floats(3, 4, 2)),
    op("BatchMatMulV2", floats(2, 3, 4), weights(4, 2)),
    op("BatchMatMulV2", floats(2, 3, 4), weights(2, 2, 4), adj_y=True),
    op("BatchMatMulV2", weights(3, 4), floats(2, 4, 2)),
    op("BatchMatMulV2", floats(2, 1, 2, 1, 2, 3), floats(2, 1, 2, 3, 2)),
    op("BatchMatMulV3", floats(2, 3, 4), floats(2, 4, 2), Tout=tf.float32),
    op("BatchMatMulV3", typed("int8", 2, 3, 4), typed("int8", 2, 4, 2), Tout=tf.int32),
    *(
        op("Einsum", [floats(*shape) for shape in shapes], equation)
        for equation, shapes in EQUATIONS.items()
    ),
    *(op("BiasAdd", floats(*shape), weights(3)) for shape in [(2, 3), (2, 4, 3), (2, 1, 2, 2, 3)]),
    *(
        op("BiasAdd", floats(*shape), floats(3), data_format="NCHW")
        for shape in [(2, 3, 3), (2, 3, 2, 3)]
    ),
    op("BiasAddV1", ints(2, 3), ints(3)),
    row("tensordot", lambda x: tf.tensordot(x, weights(3, 4, 2), 2), floats(2, 3, 4)),
    row("attention", attention, floats(2, 3, 4), floats(2, 5, 4), ints(2, 1, 5, low=0, high=2)),
    row("dense_float32", dense("float32"), floats(2, 4)),
    row("dense_float64", dense("float64"), floats(2, 4, dtype="float64")),
    row("dense_float16", dense("float16"), floats(2, 4, dtype="float16"), atol=1e-2),
    row("dense_then_a_row_offset", lambda x: x @ weights(4, 2) + weights(2, 1), floats(2, 4)),
    *(
        op("MatrixBandPart", floats(2, 4, 5), *band)
        for band in [(-1, 0), (0, -1), (1, 2), (0, 0), (-1, -1)]
    ),
    op("MatrixBandPart", ints(4, 4), ints(low=1, high=2), 0),
    op("Diag", floats(3)),
    op("Diag", ints(2, 2)),
    op("DiagPart", floats(3, 3)),
    op("DiagPart", floats(2, 3, 2, 3)),
    op("MatrixDiag", floats(2, 3)),
    op("MatrixDiagPart", floats(2, 3, 4)),
    op("MatrixSetDiag", floats(2, 3, 4), floats(2, 3)),
    op("MatrixDiagV2", floats(2, 3), 1, -1, -1, 0.0),
    op("MatrixDiagPartV2", floats(3, 4), [-1, 1], 9.0),
    op("MatrixSetDiagV2", floats(3, 4), floats(2), -1),
    *(
        op("MatrixDiagV3", floats(2, 3, 3), k, -1, -1, 9.0, align=align, dynamic=np.isscalar(k))
        for k, align in BANDS
    ),
    op("MatrixDiagV3", floats(2), -1, 3, 4, 0.0, dynamic=False),
    *(op("MatrixDiagPartV3", floats(2, 3, 4), k, 9.0, align=align) for k, align in BANDS),
    *(
        op(
            "MatrixSetDiagV3",
            floats(3, 4),
            floats(*(3,) * np.size(k)),
            k,
            align=align,
            dynamic=np.isscalar(k),
        )
        for k, align in BANDS
    ),
    row("trace_and_eye", lambda x: tf.linalg.trace(x) * tf.eye(tf.shape(x)[0]), floats(3, 3)),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)
