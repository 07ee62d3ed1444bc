"""Small models in each of TensorFlow's formats, saved by TensorFlow."""

import shutil

import numpy as np
import pytest
import tensorflow as tf

v1 = tf.compat.v1


@pytest.fixture(scope="session")
def weights():
    return np.arange(70 * 40, dtype=np.float32).reshape(70, 40)


@pytest.fixture(scope="session")
def _zoo(tmp_path_factory, weights):
    folder = tmp_path_factory.mktemp("zoo")
    (folder / "v1").mkdir()
    with tf.Graph().as_default() as graph:
        tf.matmul(
            v1.placeholder(tf.float32, [None, 70], "x"), tf.constant(weights, name="w"), name="y"
        )
    (folder / "frozen.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (folder / "frozen.pbtxt").write_text(str(graph.as_graph_def()))
    with tf.Graph().as_default() as graph, v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 70], "x")
        y = tf.matmul(x, v1.get_variable("w", initializer=weights, use_resource=False), name="y")
        session.run(v1.global_variables_initializer())
        v1.train.Saver().save(session, str(folder / "v2/model.ckpt"))
        v1.train.Saver(write_version=1).save(session, str(folder / "v1/model.ckpt"))
        builder = v1.saved_model.Builder(str(folder / "saved_model"))
        predict = v1.saved_model.predict_signature_def({"in": x}, {"out": y})
        builder.add_meta_graph_and_variables(session, ["train"], {"fit": predict})
        builder.add_meta_graph(["serve", "gpu"], {"on_gpu": predict})
        builder.add_meta_graph(["serve"], {"predict": predict}, main_op=tf.no_op("start"))
        builder.save()
    return folder


@pytest.fixture
def zoo(_zoo, tmp_path):
    """y = x @ w as frozen.pb, frozen.pbtxt, v1/, v2/ and saved_model/, in a folder to damage."""
    return shutil.copytree(_zoo, tmp_path / "zoo é")
