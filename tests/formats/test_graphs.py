import mmap

import numpy as np
import pytest
import tensorflow as tf
from google.protobuf import text_format
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from tensorflow.python.framework import op_def_registry

from tfport.errors import FormatError
from tfport.formats import DataType, load
from tfport.formats.output_arguments import OUTPUT_ARGUMENTS


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(graph):
        if isinstance(graph, str):
            graph = text_format.Parse(graph, tf.compat.v1.GraphDef())
        path = tmp_path_factory.mktemp("graph") / "model"
        path.write_bytes(graph.SerializeToString())
        return load(path)

    return read


@pytest.fixture(scope="module")
def constant(read):
    def constant(tensor):
        graph = tf.compat.v1.GraphDef()
        stored = graph.node.add(name="c", op="Const").attr["value"].tensor
        if isinstance(tensor, str):
            text_format.Parse(tensor, stored)
        else:
            stored.CopyFrom(tensor)
        return read(graph).nodes["c"].attrs["value"]

    return constant


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, mmap.mmap)


def test_inputs_and_attributes(read):
    model = read("""
        node { name: "n" op: "Op" input: ["a", "b:2", "^c"]
          attr { key: "i" value { i: -3 } }
          attr { key: "s" value { s: "a\\377" } }
          attr { key: "type" value { type: DT_QUINT8_REF } }
          attr { key: "shape" value { shape { dim { size: -1 } dim { size: 2 } } } }
          attr { key: "rank" value { shape { unknown_rank: true } } }
          attr { key: "scalar" value { shape {} } }
          attr { key: "f" value { func { name: "body" } } }
          attr { key: "floats" value { list { f: [0.5, 2] } } }
          attr { key: "empty" value { list {} } } }
        versions { producer: 21 }""")
    node = model.nodes["n"]
    assert (model.kind, model.producer) == ("frozen graph", 21)
    assert (node.inputs, node.control_inputs) == ((("a", 0), ("b", 2)), ("c",))
    assert node.attrs.get("absent", 7) == 7
    assert dict(node.attrs) == {
        "i": -3,
        "s": "a\udcff",
        "type": DataType("quint8", np.dtype("u1")),
        "shape": (None, 2),
        "rank": None,
        "scalar": (),
        "f": "body",
        "floats": [0.5, 2],
        "empty": [],
    }


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_text_whatever_its_name(zoo, weights, encoding, newline):
    text = "\n# réseau\n" + (zoo / "frozen.pbtxt").read_text()
    (zoo / "text.pb").write_text(text, encoding, newline=newline)
    np.testing.assert_array_equal(load(zoo / "text.pb").nodes["w"].attrs["value"], weights)


@settings(max_examples=60)
@given(
    arrays.arrays(
        st.sampled_from(list("?bhiqBHIQefdFD")).map(lambda code: np.dtype(code).name),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=12),
    )
)
def test_tensors_equal_tensorflows(constant, array):
    np.testing.assert_array_equal(constant(tf.make_tensor_proto(array)), array, strict=True)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ("dtype: DT_INT8 int_val: [1, -2]", np.int8([1, -2, -2])),
        ("dtype: DT_QUINT8 int_val: 200", np.uint8([200] * 3)),
        ("dtype: DT_FLOAT", np.zeros(3, np.float32)),
        ("dtype: DT_HALF half_val: 15360", np.ones(3, np.float16)),
        ("dtype: DT_BFLOAT16 half_val: [16256, 49152]", np.float32([1, -2, -2])),
        (r'dtype: DT_BFLOAT16 tensor_content: "\200?\0\300\0\0"', np.float32([1, -2, 0])),
        ("dtype: DT_COMPLEX64 scomplex_val: [1, 2]", np.complex64([1 + 2j] * 3)),
        (r'dtype: DT_STRING string_val: ["a", "b\0"]', np.array([b"a", b"b\0", b"b\0"], object)),
        (r'dtype: DT_STRING tensor_content: "\1\0\2abc"', np.array([b"a", b"", b"bc"], object)),
        ("dtype: DT_STRING", np.array([b""] * 3, object)),
    ],
)
def test_stored_forms(constant, values, expected):
    actual = constant(values + " tensor_shape { dim { size: 3 } }")
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_a_splat_is_not_allocated(constant):
    value = constant("dtype: DT_FLOAT float_val: 2 tensor_shape { dim { size: 100000000 } }")
    assert (value.strides, value[-1]) == ((0,), 2)


@pytest.mark.parametrize("listed", [False, True])
def test_large_weights_stay_in_the_file(constant, weights, listed):
    tensor = tf.make_tensor_proto(weights)
    if listed:
        tensor.tensor_content = b""
        tensor.float_val.extend(weights.flat)
    value = constant(tensor)
    np.testing.assert_array_equal(value, weights)
    assert is_mapped(value)
    assert not value.flags.writeable


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [
        ('dtype: DT_FLOAT tensor_content: "abc"', "3 bytes"),
        ("dtype: DT_FLOAT tensor_shape { dim { size: -2 } }", "shape"),
        ("dtype: DT_FLOAT tensor_shape { dim { size: 1000000000000 } }", "limit"),
        ("dtype: DT_FLOAT tensor_shape {" + "dim { size: 1 }" * 70 + "}", "dimensions"),
        ("dtype: DT_VARIANT", "variant"),
        ("float_val: 1", "data type"),
    ],
)
def test_malformed_tensors(constant, tensor, cause):
    with pytest.raises(FormatError, match=f"node 'c'.*{cause}"):
        constant(tensor)


def test_duplicate_names(read):
    with pytest.raises(FormatError, match=r"two nodes are named 'a\\x1b'"):
        read(r'node { name: "a\033" op: "NoOp" }' * 2)


def test_node_limit(zoo, monkeypatch):
    monkeypatch.setattr("tfport.formats.graph.MAX_NODES", 2)
    with pytest.raises(FormatError, match="3 nodes"):
        load(zoo / "frozen.pb")


def test_function_outputs_get_flat_indices(read, weights):
    @tf.function(autograph=False)
    def body(x):
        split = tf.raw_ops.SparseSplit(
            split_dim=0, indices=[[0]], values=x, shape=[3], num_split=3, name="split"
        )
        top = tf.math.top_k(x, name="top")
        return top.indices, split.output_values[2], tf.constant(weights, name="w")

    with tf.Graph().as_default() as graph:
        body(tf.ones([1]))
    model = read(graph.as_graph_def())
    function = model.functions[model.nodes["PartitionedCall"].attrs["f"]]
    results = [function.nodes[name].inputs[0] for name, _ in function.outputs]
    assert results == [("top", 1), ("split", 5), ("w", 0)]
    assert function.nodes["top"].inputs[0] == (function.arguments[0], 0)
    assert is_mapped(function.nodes["w"].attrs["value"])


def test_a_function_called_as_an_op_and_a_node_named_as_an_argument(read):
    outer = read("""
        node { name: "n" op: "NoOp" }
        library {
          function { signature { name: "pair" output_arg { name: "a" } output_arg { name: "b" } } }
          function {
            signature { name: "outer" input_arg { name: "x" } output_arg { name: "y" } }
            node_def { name: "x" op: "pair" input: "x" }
            ret { key: "y" value: "x:b:0" } } }""").functions["outer"]
    assert outer.outputs == (("x", 1),)
    assert outer.nodes["x"].inputs == ((outer.arguments[0], 0),)
    assert outer.arguments[0] not in outer.nodes


def test_output_arguments_match_the_registry():
    for op, arguments in OUTPUT_ARGUMENTS.items():
        registered = [
            f"{arg.name}*{arg.number_attr}{arg.type_list_attr}".rstrip("*")
            for arg in op_def_registry.get(op).output_arg
        ]
        assert arguments.split() == registered, op
