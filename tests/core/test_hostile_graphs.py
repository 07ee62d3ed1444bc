"""Tiny files that ask for endless work, and mutations of good ones."""

import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import tensorflow as tf
from google.protobuf import text_format

import tfport

EXAMPLE = Path(__file__).parents[2] / "examples" / "detector.pb"
GraphDef = tf.compat.v1.GraphDef
CAPPED = """
import resource
resource.setrlimit(resource.RLIMIT_DATA, (6 << 30, 6 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
from tfport.cli import as_process
as_process()
"""


def graph_of(function, shape=(1,)):
    with tf.Graph().as_default() as graph:
        tf.identity(function(tf.compat.v1.placeholder(tf.float32, shape, "x")), "y")
    return graph.as_graph_def()


def with_attribute(graph, name, **value):
    node = next(node for node in graph.node if name in node.attr)
    node.attr[name].CopyFrom(tf.compat.v1.AttrValue(**value))
    return graph


def call(name, argument):
    callee = f'attr {{ key: "f" value {{ func {{ name: "{name}" }} }} }}'
    return f'op: "PartitionedCall" input: "{argument}" {callee}'


def calling(callees):
    """A graph that calls f0. `callees` gives the functions that each one calls in a row."""
    text = 'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } '
    text += (
        f'attr {{ key: "shape" value {{ shape {{ }} }} }} }} node {{ name: "y" {call("f0", "x")} }}'
    )
    text += " versions { producer: 100 } library {"
    for name, called in callees.items():
        text += f'function {{ signature {{ name: "{name}" '
        text += 'input_arg { name: "a" } output_arg { name: "r" } }'
        last = "a"
        for index, callee in enumerate(called):
            text += f' node_def {{ name: "c{index}" {call(callee, last)} }}'
            last = f"c{index}:output:0"
        text += f' ret {{ key: "r" value: "{last}" }} }}'
    return text_format.Parse(text + "}", GraphDef())


def endless(x):
    return x + tf.while_loop(lambda i: i > -1, lambda i: [i * 1.0 + 1], [0.0])[0]


def doubling(x):
    for _ in range(60):
        x = tf.concat([x, x], 0)
    return x


def growing(x):
    shapes = [tf.TensorShape([None])]
    return tf.while_loop(lambda _: True, lambda v: [tf.concat([v, v], 0)], [x], shapes)[0]


def nested_loops(x, depth=9):
    if not depth:
        return tf.sin(x)
    step = lambda i, v: (i + 1, nested_loops(v, depth - 1))  # noqa: E731
    return tf.while_loop(lambda i, _: i < 9, step, [0, x])[1]


def table_beside_calls():
    """What fills a table is searched for in the whole file, also in calls that nothing needs."""
    fill = tf.lookup.KeyValueTensorInitializer
    graph = graph_of(lambda x: tf.lookup.StaticHashTable(fill([1], [2]), 0)[tf.cast(x, tf.int32)])
    calls = calling({f"f{i}": [f"f{i + 1}"] * 2 * (i < 40) for i in range(41)})
    calls.node[1].name = "unused"
    graph.node.append(calls.node[1])
    graph.library.MergeFrom(calls.library)
    return graph


HOSTILE = {
    "table beside calls": table_beside_calls,
    "terabyte": lambda: graph_of(lambda x: x + tf.reduce_sum(tf.fill([2**19, 2**19], 1.0))),
    "gigabytes": lambda: graph_of(
        lambda x: tf.reduce_sum(tf.sin(x + tf.fill([2**15, 2**15], 1.0)))
    ),
    "huge product": lambda: graph_of(
        lambda x: x + tf.reduce_sum(tf.ones([15000] * 2) @ tf.ones([15000] * 2))
    ),
    "huge range": lambda: graph_of(lambda x: x + tf.reduce_sum(tf.range(2e9))),
    "huge inner size": lambda: graph_of(
        lambda x: x + tf.constant(1.0, shape=[512, 10**6]) @ tf.constant(1.0, shape=[10**6, 512])
    ),
    "huge filter": lambda: graph_of(
        lambda x: x + tf.nn.conv2d(tf.ones([1, 512, 512, 1]), tf.ones([512, 512, 1, 1]), 1, "SAME")
    ),
    "huge window": lambda: graph_of(
        lambda x: tf.nn.max_pool2d(x + tf.ones([1, 2000, 2000, 1]), 999, 1, "SAME")
    ),
    "huge input": lambda: graph_of(tf.sin, [40000, 40000]),
    "product of an input": lambda: graph_of(lambda x: x @ x @ x, [9000, 9000]),
    "many bits": lambda: with_attribute(
        graph_of(lambda x: tf.quantization.quantize_and_dequantize_v2(x, 0, 1)), "num_bits", i=2**31
    ),
    "doubling": lambda: graph_of(doubling),
    "endless loop": lambda: graph_of(endless),
    "growing loop": lambda: graph_of(growing),
    "nested loops": lambda: graph_of(nested_loops),
    "recursion": lambda: calling({"f0": ["f0"]}),
    "exponential calls": lambda: calling(
        {f"f{i}": [f"f{i + 1}"] * 2 * (i < 40) for i in range(41)}
    ),
}


@pytest.mark.skipif(sys.platform == "win32", reason="sets resource limits")
@pytest.mark.parametrize("name", HOSTILE)
def test_endless_work_is_handled_or_refused_within_caps(tmp_path, name):
    source, written = tmp_path / "model.pb", tmp_path / "model.tflite"
    source.write_bytes(HOSTILE[name]().SerializeToString())
    command = [sys.executable, "-c", CAPPED, "convert", source, "-o", written, "--output", "y"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == (not written.exists()), done.stderr
    assert "Traceback" not in done.stderr and "fault in tfport" not in done.stderr
    assert not written.exists() or written.stat().st_size < 1e7


@pytest.mark.parametrize("value", [{"f": 2.0}, {"s": b"2"}, {"list": {"i": [2]}}])
def test_an_attribute_of_the_wrong_type_is_named(tmp_path, value):
    graph = graph_of(lambda x: tf.nn.depth_to_space(x, 2), [1, 1, 1, 4])
    source = tmp_path / "model.pb"
    source.write_bytes(with_attribute(graph, "block_size", **value).SerializeToString())
    with pytest.raises(tfport.UnsupportedError, match="block_size is not int"):
        tfport.convert(source, tmp_path / "model.tflite")


def test_a_limit_that_only_a_rewrite_passes_is_named(tmp_path):
    def product(x):
        rows = tf.broadcast_to(x, [2**31 - 1, tf.shape(tf.where(x > 0))[0], 1])
        return tf.matmul(rows, rows, transpose_b=True, name="product")

    graph = graph_of(product)
    (source := tmp_path / "model.pb").write_bytes(graph.SerializeToString())
    with pytest.raises(tfport.UnsupportedError, match=r"product does not fit.*limit"):
        tfport.convert(source, tmp_path / "model.tflite")


def mutated(graph, seed):
    """The graph with a few edges, ops, attributes or constants changed."""
    chance = random.Random(seed)
    graph = GraphDef.FromString(graph.SerializeToString())
    for _ in range(chance.randint(1, 3)):
        node, other = chance.choice(graph.node), chance.choice(graph.node)
        kind = chance.randrange(7)
        if kind == 0 and node.input:
            node.input[chance.randrange(len(node.input))] = other.name + chance.choice(["", ":1"])
        elif kind == 1 and node.input:
            del node.input[chance.randrange(len(node.input))]
        elif kind == 2:
            node.op = other.op
        elif kind == 3 and node.attr:
            del node.attr[chance.choice(sorted(node.attr))]
        elif kind == 4 and node.attr and other.attr:
            value = other.attr[chance.choice(sorted(other.attr))]
            node.attr[chance.choice(sorted(node.attr))].CopyFrom(value)
        elif kind == 5:
            node.input.append(chance.choice(["", "^"]) + other.name)
        elif node.op == "Const" and (tensor := node.attr["value"].tensor).dtype == tf.int32:
            tensor.ClearField("tensor_content")
            tensor.int_val[:] = [chance.choice([-2, -1, 0, 1, 7, 2**20, 2**31 - 1])]
    return graph


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("seed", range(200))
def test_a_mutated_graph_converts_or_gets_a_named_cause(tmp_path, seed):
    source, written = tmp_path / "model.pb", tmp_path / f"model.{('tflite', 'onnx')[seed % 2]}"
    source.write_bytes(mutated(GraphDef.FromString(EXAMPLE.read_bytes()), seed).SerializeToString())
    try:
        tfport.convert(source, written, verify=False)
    except tfport.ConversionError as error:
        assert "tfport failed" not in str(error) and not written.exists()
    else:
        assert written.stat().st_size


def test_two_threads_convert_at_once(tmp_path):
    def convert(name):
        for _ in range(3):
            tfport.convert(
                EXAMPLE, tmp_path / name, inputs={"image": [None] * 3 + [3]}, verify=False
            )

    threads = [threading.Thread(target=convert, args=[f"{index}.tflite"]) for index in range(2)]
    for thread in threads:
        thread.start()
    convert("main.tflite")
    for thread in threads:
        thread.join()
    assert len({path.read_bytes() for path in tmp_path.iterdir()}) == 1
    assert len(list(tmp_path.iterdir())) == 3


def test_an_interrupt_leaves_the_old_file_and_no_scratch(tmp_path):
    def interrupt(stage, _):
        if stage == "verifying":
            raise KeyboardInterrupt

    (tmp_path / "model.tflite").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        tfport.convert(EXAMPLE, tmp_path / "model.tflite", progress=interrupt)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.tflite": b"old"}


@pytest.mark.skipif(sys.platform == "win32", reason="sets resource limits")
def test_a_full_disk_leaves_the_old_file(tmp_path):
    (tmp_path / "model.tflite").write_bytes(b"old")
    script = CAPPED.replace("RLIMIT_CPU, (10, 10)", "RLIMIT_FSIZE, (4096, 4096)")
    command = [sys.executable, "-Bc", script, "convert", EXAMPLE, "-o", tmp_path / "model.tflite"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot write" in done.stderr
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"model.tflite": b"old"}
