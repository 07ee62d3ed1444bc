"""Files from NVIDIA's own converter, and the graphs that they were made from."""

from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from oracle import Model
from uff_target.files import assert_computes, assert_netron_reads, decoded

import tfport
from tfport.targets.uff import reader, runtime

FOLDER = Path(__file__).parents[3] / "shared/reference/uff"
MODELS = {
    "mnist_mlp": ("input_1", (28, 28, 1), "dense_1/Softmax"),
    "ppo_policy": ("input_state_placeholder", (67,), "policy/output"),
}

pytestmark = pytest.mark.skipif(not FOLDER.exists(), reason="NVIDIA's files are not here")


def tensorflow_results(name):
    source, shape, result = MODELS[name]
    graph = tf.compat.v1.GraphDef.FromString((FOLDER / name / "model.pb").read_bytes())
    model = Model(graph, {source: [None, *shape]}, [result])
    model.add_sample(np.random.default_rng(0).uniform(-1, 1, (3, *shape)).astype(np.float32))
    return model.samples


def encodings(path):
    """Each way in which the file spells something, without names, sizes and weights."""
    file = decoded(path)
    referenced = {entry.key: entry.value for entry in file.referenced_data}

    def spelling(node, key, value):
        if key == "shape":
            return value.WhichOneof("kind"), len(value.i_list.val)
        if key == "values":
            return value.ref == f"weights_{node.id}", referenced[value.ref].WhichOneof("kind")
        return str(value), str(referenced.get(value.ref))

    (graph,) = file.graphs
    header = (file.version, file.descriptor_core_version, str(file.descriptors), graph.id)
    return {header} | {
        (
            node.operation,
            len(node.inputs),
            frozenset((f.key, spelling(node, f.key, f.value)) for f in node.fields),
        )
        for node in graph.nodes
    }


@pytest.mark.parametrize("name", MODELS)
def test_reader_agrees_with_tensorflow(name):
    assert_computes(FOLDER / name / "model.uff", tensorflow_results(name))


@pytest.mark.parametrize("name", MODELS)
def test_written_file_is_spelled_as_nvidias(name, tmp_path):
    tfport.convert(FOLDER / name / "model.pb", path := tmp_path / "model.uff")
    assert encodings(path) <= encodings(FOLDER / name / "model.uff")
    assert_computes(path, tensorflow_results(name))
    assert_netron_reads(path)


def test_input_without_a_shape_takes_the_given_one():
    path = FOLDER / "all_cnn/model.uff"
    with pytest.raises(tfport.UsageError, match="what shape input_image has"):
        reader.read(path.read_bytes())
    graph = reader.read(path.read_bytes(), {"input_image": (2, 28, 28, 1)}).graph
    assert graph.outputs[0].shape == (2, 10)


def test_wrong_shape_is_refused():
    run = runtime.load(FOLDER / "ppo_policy/model.uff")
    with pytest.raises(tfport.UsageError, match=r"is \[-1, 67\] in the file"):
        run({"input_state_placeholder": np.zeros((1, 66), np.float32)})


def test_truncated_file_is_refused():
    with pytest.raises(tfport.FormatError):
        reader.read((FOLDER / "ppo_policy/model.uff").read_bytes()[:-9])
