import struct

import cramjam
import google_crc32c
import numpy as np
import pytest
import tensorflow as tf

from tfport.errors import FormatError
from tfport.formats import load
from tfport.formats.table import Table

v1 = tf.compat.v1
SHARD = "model.ckpt.data-00000-of-00001"


@pytest.mark.parametrize(
    "path",
    [
        *(f"v2/{name}" for name in ("", "checkpoint", "model.ckpt", "model.ckpt.index", SHARD)),
        *(f"v1/{name}" for name in ("", "checkpoint", "model.ckpt", "model.ckpt.meta")),
    ],
)
def test_any_path_into_a_checkpoint(zoo, weights, path):
    model = load(zoo / path)
    assert model.kind == "checkpoint"
    np.testing.assert_array_equal(model.variables["w"], weights)
    assert not model.variables["w"].flags.writeable


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("resource", [False, True])
def test_sharded_partitioned_and_renamed_variables(tmp_path, version, resource):
    config = v1.ConfigProto(device_count={"CPU": 2})
    with tf.Graph().as_default(), v1.Session(config=config) as session:
        v1.get_variable_scope().set_use_resource(resource)
        with tf.device("/cpu:1"):
            partitioner = v1.fixed_size_partitioner(3, axis=1)
            parts = v1.get_variable("parts", [2, 20_000], partitioner=partitioner)
        values = {"a": 1.5, "b": 2.5, "steps": np.int64([7, -1]), "text": [b"one", b"", b"x" * 200]}
        a, b, steps, text = (v1.get_variable(n, initializer=v) for n, v in values.items())
        saved = {"b": a, "a": b, "steps": steps, "text": text, "parts": parts}
        session.run(v1.global_variables_initializer())
        saver = v1.train.Saver(saved, sharded=True, write_version=version)
        # Restore ops that are not the saver's must be ignored.
        v1.train.Saver({"a": a, "b": b}, name="other")
        saver.save(session, str(tmp_path / "model"))
        expected = session.run({v.op.name: v for v in v1.global_variables()})
    assert list(tmp_path.glob("*00001-of-00002"))
    variables = load(tmp_path).variables
    assert variables.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_array_equal(variables[name], value)


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("saved_parts", "graph_parts"), [(3, 1), (1, 2), (3, 2)])
def test_a_graph_partitioned_otherwise(tmp_path, version, saved_parts, graph_parts):
    def build(parts):
        partitioner = v1.fixed_size_partitioner(parts) if parts > 1 else None
        v1.get_variable("w", [70, 40], partitioner=partitioner)
        return v1.train.Saver(write_version=version)

    with tf.Graph().as_default(), v1.Session() as session:
        saver = build(saved_parts)
        session.run(v1.global_variables_initializer())
        saver.save(session, str(tmp_path / "model"), write_meta_graph=False)
        expected = np.concatenate(session.run(v1.global_variables()))
    with tf.Graph().as_default():
        build(graph_parts).export_meta_graph(str(tmp_path / "model.meta"), as_text=True)
    np.testing.assert_array_equal(np.concatenate(list(load(tmp_path).variables.values())), expected)


@pytest.fixture
def training(tmp_path):
    """Steps 9 and 10 of a run, each holding its step, with the graph as graph.pbtxt."""
    with tf.Graph().as_default() as graph, v1.Session() as session:
        step = v1.get_variable("step", initializer=0)
        saver = v1.train.Saver()
        for value in (9, 10):
            session.run(step.assign(value))
            saver.save(session, str(tmp_path / "model"), value, write_meta_graph=value == 9)
    tf.io.write_graph(graph, str(tmp_path), "graph.pbtxt")
    return tmp_path


@pytest.mark.parametrize("folder", ["/home/elsewhere/", "C:\\\\runs\\\\", "../"])
def test_the_state_file_gives_only_a_name(training, folder):
    (training / "checkpoint").write_text(f'model_checkpoint_path: "{folder}model-9"\r\n')
    model = load(training)
    assert (model.kind, model.variables["step"]) == ("checkpoint model-9", 9)


@pytest.mark.parametrize("absent", ["checkpoint", "model-9.meta"])
def test_the_last_step_uses_the_graph_beside_it(training, absent):
    (training / absent).unlink()
    assert load(training).variables["step"] == 10


def test_a_damaged_checkpoint_is_not_passed_over(training):
    (training / "model-10.index").write_bytes(b"")
    with pytest.raises(FormatError, match=r"model-10\.index is truncated"):
        load(training)


@pytest.mark.parametrize("name", [f"v2/{SHARD}", "v2/model.ckpt.index", "v1/model.ckpt"])
def test_a_flipped_bit(zoo, name):
    data = bytearray((zoo / name).read_bytes())
    data[min(len(data) // 8, 1000)] ^= 1
    (zoo / name).write_bytes(data)
    with pytest.raises(FormatError, match="checksum"):
        load(zoo / name).variables["w"]


@pytest.mark.parametrize(
    ("absent", "given", "cause"),
    [
        ("model.ckpt.meta", "", "no graph"),
        ("model.ckpt.meta", "model.ckpt.index", "no graph"),
        ("model.ckpt.index", "", r"lacks 'model\.ckpt\.index'"),
        (SHARD, "", f"lacks '{SHARD}'"),
        ("model.ckpt.[di]*", "model.ckpt.meta", "without its weights"),
    ],
)
def test_missing_files(zoo, absent, given, cause):
    for path in (zoo / "v2").glob(absent):
        path.unlink()
    with pytest.raises(FormatError, match=cause):
        load(zoo / "v2" / given)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("w", np.float32([1]), "has shape"),
        ("v", 1.0, "has no 'w'"),
        ("w", np.ones((70, 40)), "float64"),
    ],
)
def test_the_weights_of_another_model(zoo, name, value, cause):
    prefix = str(zoo / "v2/model.ckpt")
    tf.raw_ops.SaveV2(prefix=prefix, tensor_names=[name], shape_and_slices=[""], tensors=[value])
    with pytest.raises(FormatError, match=cause):
        load(zoo / "v2").variables["w"]


def test_a_table_with_snappy_and_shared_prefixes():
    def compressed_block(entries):
        block = bytes(cramjam.snappy.compress_raw(entries + struct.pack("<II", 0, 1))) + b"\1"
        crc = google_crc32c.value(block)
        return block + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    data = compressed_block(b"\0\2\1abX" + b"\1\1\x64c" + b"Y" * 100)
    index = compressed_block(b"\0\1\2b" + bytes([0, len(data) - 5]))
    footer = bytes([0, 0, len(data), len(index) - 5]).ljust(40, b"\0")
    table = Table(data + index + footer + struct.pack("<Q", 0xDB4775248B80FB57))
    block, start, end = table.get(b"ac")
    assert block[start:end] == b"Y" * 100
    assert table.get(b"ad") is table.get(b"c") is None
