"""Sparse and ragged tensors, and lookup tables."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import TARGETS, convert, trace
from table import each_case, floats, given, ints, op, row, sizes, typed, weights
from written import first_difference

import tfport

PLACES = [[0, 1], [0, 3], [2, 0], [3, 2]]
INDICES, SHAPE = sizes(PLACES, "int64"), sizes([5, 4], "int64")
VALUES = sizes([1.5, -2.0, 0.5, 3.0])
SPARSE = (INDICES, VALUES, SHAPE)
SPLITS = sizes([0, 2, 2, 5], "int64")
KEYS = np.arange(100, dtype="int64")[::-1] * 3 + 2**40


def embedded(indices, ids):
    sparse = tf.SparseTensor(indices, ids, [5, 4])
    return tf.nn.safe_embedding_lookup_sparse(tf.constant(weights(6, 3)), sparse)


def ragged(x):
    return tf.RaggedTensor.from_nested_row_lengths(x, [[2, 0, 1], [2, 0, 3]], validate=False)


def table_of(keys, values):
    return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), -1)


ROWS = [
    op("SparseFillEmptyRows", *SPARSE, 9.0),
    op("SparseFillEmptyRows", sizes(PLACES[::-1], "int64"), VALUES, SHAPE, 9.0),
    op("SparseReorder", sizes(PLACES[::-1], "int64"), VALUES, SHAPE),
    op("SparseSoftmax", *SPARSE),
    op("SparseSlice", *SPARSE, np.int64([0, 1]), np.int64([3, 9])),
    op("SparseConcat", [INDICES] * 2, [VALUES] * 2, [SHAPE] * 2, -1),
    *(op(f"SparseDenseCwise{kind}", *SPARSE, weights(5, 1)) for kind in ("Mul", "Div", "Add")),
    *(op(f"SparseReduce{kind}", *SPARSE, [-1]) for kind in ("Sum", "Max")),
    op("SparseReduceSum", *SPARSE, [0], keep_dims=True),
    op("SparseTensorDenseMatMul", *SPARSE, weights(2, 5), adjoint_a=True, adjoint_b=True),
    op("SparseBincount", INDICES, sizes([1, 1, 0, 7]), SHAPE, 3, VALUES),
    row("embedding_lookup_sparse", embedded, INDICES, sizes([1, -1, 5, 0], "int64")),
    op("RaggedRange", given([2, 5, 9]), given([5, 5, 1]), given([2, 1, -3])),
    op("RaggedRange", 0.0, given([1.2, 0.0, 0.6]), 0.5),
    op("RaggedGather", [SPLITS], weights(5, 2), given([2, 1, 0, 2]), OUTPUT_RAGGED_RANK=1),
    op("RaggedGather", [SPLITS], weights(5), given([[2, 1], [0, 2]]), OUTPUT_RAGGED_RANK=2),
    op("RaggedTensorToSparse", [SPLITS], floats(5, 2), dynamic=False),
    op("RaggedBincount", SPLITS, sizes([1, 1, 0, 7, 2]), 3, np.zeros(0, "int32")),
    row("ragged_to_tensor", lambda x: ragged(x).to_tensor(-1.0), floats(5, 2), dynamic=False),
    row(
        "ragged_to_shape",
        lambda x: ragged(x).to_tensor(shape=[None, 3, 2, None]),
        floats(5, 2),
        dynamic=False,
    ),
    row(
        "ragged_from_row_ids",
        lambda x, ids: tf.RaggedTensor.from_value_rowids(x, ids, 5, validate=False).to_tensor(),
        floats(4),
        given([0, 0, 2, 3], "int64"),
    ),
    op("UnsortedSegmentMax", floats(300, 4), ints(300, low=-1, high=90), 90),
    op("UnsortedSegmentProd", floats(300, 4), ints(300, low=-1, high=90), 90),
    *(op(f"Segment{kind}", floats(0, 2), ints(0)) for kind in ("Sum", "Max", "Mean")),
    *(op(f"UnsortedSegment{kind}", floats(0, 2), ints(0), 3) for kind in ("Sum", "Min")),
    *(
        op(f"UnsortedSegment{kind}", typed(dtype, 4, 2), given([2, 0, 2, -1]), 4)
        for kind in ("Sum", "Max", "Min")
        for dtype in ("int64", "uint8")
    ),
    op("SegmentMax", typed("float64", 4), given([0, 0, 2, 2])),
    op("UnsortedSegmentSum", floats(3), given(1), 2),
    op("ScatterNd", np.zeros((0, 1), "int32"), floats(0, 2), [3, 2]),
    op("SparseToDense", np.zeros((0, 2), "int64"), np.int64([2, 3]), floats(0), 1.0),
    op("Bincount", ints(0), 3, np.zeros(0, "int32")),
    op("DynamicPartition", floats(2, 3), given(1), num_partitions=2),
    op("ListDiff", ints(4), ints(0)),
    op("Bucketize", floats(30, 2), np.linspace(-1.5, 1.5, 70).tolist()),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)


@pytest.mark.parametrize("target", TARGETS)
def test_a_saved_model_fills_its_tables_in_calls(target, tmp_path):
    module = tf.Module()
    module.first, module.second = table_of(KEYS, np.arange(100)), table_of(KEYS, -np.arange(100))
    module.look = tf.function(
        lambda x: {"y": module.first.lookup(x) * 1000 + module.second.lookup(x + 3)},
        input_signature=[tf.TensorSpec([None], tf.int64, "x")],
    )
    tf.saved_model.save(module, str(tmp_path / "saved"), signatures=module.look)
    tfport.convert(tmp_path / "saved", path := tmp_path / f"model.{target}", verify=False)
    x = np.arange(-5, 305) + 2**40
    assert first_difference(path, [({"x": x}, {"y": module.look(x)["y"].numpy()})]) is None


def test_a_table_filled_from_an_input_is_refused(tmp_path):
    def look(keys):
        table = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64)
        filled = tf.raw_ops.LookupTableImportV2(table_handle=table, keys=keys, values=keys)
        with tf.control_dependencies([filled]):
            return tf.raw_ops.LookupTableSizeV2(table_handle=table)

    with pytest.raises(tfport.ConversionError, match="does not hold constant numbers"):
        convert(trace(look, KEYS), tmp_path, TARGETS[0])
