"""Ops that gather, scatter, sort or select by the values of a tensor."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import TARGETS, check, trace
from table import bools, each_case, floats, given, ints, op, row, sizes, typed, weights

TIES = [[1, 3, 3, 0, 3], [2, 2, 2, 2, 2]]
SEGMENTS = given([0, 0, 2, 2, 2])
UNSORTED = given([3, 0, -1, 3, 1])
PICKS = given([3, 0, 1, 1, 2])


def lookup(keys):
    table = tf.raw_ops.HashTableV2(key_dtype=tf.int64, value_dtype=tf.int64, shared_name="table")
    filled = tf.raw_ops.LookupTableImportV2(
        table_handle=table, keys=np.int64([7, 2, 9]), values=np.int64([1, 2, 3])
    )
    with tf.control_dependencies([filled]):
        found = tf.raw_ops.LookupTableFindV2(
            table_handle=table, keys=keys, default_value=np.int64(-1)
        )
    return tf.reshape(found, tf.shape(keys))


ROWS = [
    op("Gather", weights(6, 3), ints(2, 4, low=0, high=6)),
    *(
        op("GatherV2", typed(dtype, 3, 5, 2), ints(2, 3, low=0, high=4), 1)
        for dtype in ("float32", "int32", "int64", "uint8", "bool")
    ),
    op("GatherV2", floats(3, 4), given(2, "int64"), -1),
    op("GatherV2", floats(3, 4), [2, 0, 2], 0),
    op("GatherV2", floats(3, 4), ints(0), 0),
    op("GatherV2", floats(2, 5, 3), ints(2, 4, low=0, high=4), 1, batch_dims=1),
    op("GatherV2", floats(2, 3, 5), ints(2, 4, low=0, high=4), 2, batch_dims=1),
    op("GatherV2", floats(2, 3, 5), ints(2, 3, low=0, high=4), 2, batch_dims=2),
    op("GatherV2", floats(2, 3, 5), ints(2, 3, 2, low=0, high=4), 2, batch_dims=-1),
    *(
        op("GatherNd", typed(dtype, 3, 4, 2), sizes([[[0, 1]], [[1, 2]]]))
        for dtype in ("float32", "int64", "bool")
    ),
    op("GatherNd", floats(3, 4), sizes([1, 2], "int64")),
    op("GatherNd", floats(3, 4), np.zeros((0, 1), "int32")),
    row(
        "gather_nd_batched",
        lambda x, i: tf.gather_nd(x, i, batch_dims=1),
        floats(2, 4, 3),
        ints(2, 3, 1, low=0, high=4),
        dynamic=False,
    ),
    *(
        op("ScatterNd", sizes([[1], [3], [1]]), typed(dtype, 3, 2), [5, 2])
        for dtype in ("float32", "int32")
    ),
    op("ScatterNd", sizes([[0, 1], [2, 0]], "int64"), floats(2), sizes([3, 2], "int64")),
    *(
        op(f"TensorScatter{name}", floats(5, 2), sizes([[1], [3], [1]]), floats(3, 2))
        for name in ("Add", "Sub", "Max", "Min")
    ),
    *(
        op("TensorScatterUpdate", typed(dtype, 3, 4), sizes([[0, 1], [1, 2]]), typed(dtype, 2))
        for dtype in ("float32", "int32", "bool")
    ),
    op("OneHot", given([[0, -1], [3, 2]]), 3, 1.0, 0.0),
    op("OneHot", given([0, 2, 1], "int64"), given(4), 5, -1, axis=0),
    op("OneHot", given([[0, 2]], "uint8"), 3, floats(), floats(), axis=1),
    op("OneHot", given(1), 3, True, False),
    *(
        op("Where", x)
        for x in (
            bools(7),
            bools(2, 3, 2),
            given([0.0, 1.5, 0.0]),
            ints(3, 3, low=0, high=2),
            given([False, False]),
        )
    ),
    row("boolean_mask", tf.boolean_mask, floats(5, 2), bools(5)),
    row(
        "boolean_mask_inner_axis",
        lambda x, m: tf.boolean_mask(x, m, axis=1),
        floats(2, 5),
        bools(5),
    ),
    row("sequence_mask", lambda n: [tf.sequence_mask(n), tf.sequence_mask(n, 5)], given([1, 0, 3])),
    row(
        "repeat",
        lambda x, n: [tf.repeat(x, n, 0), tf.repeat(x, 2, 1)],
        floats(3, 2),
        given([2, 0, 1]),
    ),
    *(op("TopKV2", given(TIES, dtype), 3) for dtype in ("float32", "int32", "int64", "uint8")),
    *(op("TopKV2", floats(2, 3, 5), k) for k in (0, 1, 5, given(2))),
    op("TopKV2", floats(6), 2, index_type=tf.int64),
    op("NthElement", floats(2, 5), 1),
    op("NthElement", floats(2, 5), 1, reverse=True),
    op("InTopK", given(TIES, "float32"), given([4, 1]), k=1),
    op("InTopKV2", floats(5, 4), given([0, 1, 2, 3, 7]), 2),
    row("sort", lambda x: [tf.sort(x, 0), tf.argsort(x, direction="DESCENDING")], floats(3, 5)),
    *(
        op(name, given([[1, 2, 2, 5]], dtype), given([[2, 0, 9, 5]], dtype))
        for name in ("LowerBound", "UpperBound")
        for dtype in ("float32", "int32")
    ),
    op("Unique", given([4, 1, 4, 2, 1])),
    op("Unique", given([0.5, -1.0, 0.5]), out_idx=tf.int64),
    op("UniqueV2", given([4, 1, 4, 2], "int64"), [0]),
    op("UniqueWithCounts", given([4, 1, 4, 2, 1, 4])),
    op("ListDiff", given([5, 1, 3, 1]), given([3, 8])),
    op("Bincount", given([1, 1, 3, 7]), 5, np.zeros(0, "int32")),
    op("Bincount", given([1, 1, 3, 0]), given(4), floats(4)),
    op("DenseBincount", given([[1, 1], [0, 2]]), 3, np.zeros(0, "float32")),
    op("DenseBincount", given([1, 1, 3]), 4, np.zeros(0, "int32"), binary_output=True),
    op("HistogramFixedWidth", given([-3.0, 0.1, 0.6, 0.7, 9.0]), [0.0, 1.0], 4),
    op("DynamicPartition", floats(5, 2), given([0, 2, 0, 2, 2]), num_partitions=3),
    op(
        "DynamicStitch", [given([0, 2]), given([1, 2])], [floats(2, 3), floats(2, 3)], dynamic=False
    ),
    op("DynamicStitch", [2, [1, 0]], [floats(3), floats(2, 3)]),
    op("ParallelDynamicStitch", [[0, 2], [3, 1]], [ints(2), ints(2)]),
    *(
        op(f"Segment{name}", typed(dtype, 5, 2), SEGMENTS)
        for name in ("Sum", "Mean", "Max", "Min", "Prod")
        for dtype in ("float32", "int32")
    ),
    *(
        op(f"UnsortedSegment{name}", floats(5, 2), UNSORTED, 5)
        for name in ("Sum", "Max", "Min", "Prod")
    ),
    op("UnsortedSegmentSum", ints(2, 3, 2), ints(2, 3, low=0, high=3, dtype="int64"), given(4)),
    *(
        op(f"SparseSegment{name}", floats(5, 2), PICKS, SEGMENTS)
        for name in ("Sum", "Mean", "SqrtN")
    ),
    *(
        op(f"SparseSegment{name}WithNumSegments", floats(5, 2), PICKS, SEGMENTS, 4)
        for name in ("Sum", "Mean", "SqrtN")
    ),
    op("SparseToDense", sizes([[0, 1], [2, 0]]), [3, 2], floats(2), -1.0),
    op("SparseToDense", given([1, 3], "int64"), sizes([5], "int64"), ints(), 0),
    op(
        "SparseTensorDenseMatMul",
        np.int64([[0, 1], [2, 0], [2, 3]]),
        floats(3),
        np.int64([3, 4]),
        floats(4, 2),
    ),
    op(
        "SparseTensorDenseAdd",
        np.int64([[0, 1], [2, 0]]),
        floats(2),
        np.int64([3, 2]),
        floats(3, 2),
    ),
    op("SparseReshape", sizes([[0, 1], [2, 3]], "int64"), np.int64([3, 4]), np.int64([2, -1])),
    op("UnravelIndex", given([5, 0, 11]), [3, 4]),
    *(
        op("CTCGreedyDecoder", floats(7, 2, 3), given([6, 4]), merge_repeated=merge)
        for merge in (False, True)
    ),
    op("CTCGreedyDecoder", floats(7, 2, 3), given([6, 4]), blank_index=0),
    row("constant_table", lookup, given([[2, 5], [9, 7]], "int64")),
]


@each_case(ROWS)
def test_matches_tensorflow(case, form, target, tmp_path):
    case.check(form, tmp_path, target)


@pytest.mark.parametrize("target", TARGETS)
def test_the_first_top_k_matches_its_successor(target, tmp_path):
    """TensorFlow can no longer run TopK, so the node is rewritten after TopKV2 has run."""
    model = trace(lambda x: tf.raw_ops.TopKV2(input=x, k=3), weights(2, 6))
    (node,) = (node for node in model.graph_def.node if node.op == "TopKV2")
    node.op = "TopK"
    del node.input[1], node.attr["Tk"], node.attr["index_type"]
    node.attr["k"].i = 3
    model.graph_def.versions.producer = 6
    check(model, tmp_path, target)
