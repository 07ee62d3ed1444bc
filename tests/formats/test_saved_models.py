import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tfport.errors import FormatError
from tfport.formats import Signature, load


@pytest.mark.parametrize("path", ["saved_model", "saved_model/saved_model.pb"])
def test_the_serving_graph(zoo, weights, path):
    model = load(zoo / path)
    predict = Signature({"in": ("x", 0)}, {"out": ("y", 0)}, {"in": (None, 70)})
    assert model.kind == "SavedModel"
    assert model.signatures == {"predict": predict}
    np.testing.assert_array_equal(model.variables["w"], weights)


def test_text(zoo, weights):
    binary = zoo / "saved_model/saved_model.pb"
    binary.with_suffix(".pbtxt").write_text(str(SavedModel.FromString(binary.read_bytes())))
    binary.unlink()
    np.testing.assert_array_equal(load(binary.parent).variables["w"], weights)


def test_choosing_a_graph(zoo):
    assert list(load(zoo / "saved_model", signature="fit").signatures) == ["fit"]
    assert list(load(zoo / "saved_model", tags=["gpu", "serve"]).signatures) == ["on_gpu"]
    with pytest.raises(FormatError, match=r"Choose from: \['train'\]"):
        load(zoo / "saved_model", tags=["eval"])


def test_without_variables(zoo):
    shutil.rmtree(zoo / "saved_model/variables")
    with pytest.raises(FormatError, match="without its variables"):
        load(zoo / "saved_model")


def test_tensorflow_2_variables_with_one_name(tmp_path):
    module = tf.Module()
    module.second = tf.Variable([2.0], name="v")
    module.first = tf.Variable(tf.constant([1, -3], tf.bfloat16), name="v")

    @tf.function(input_signature=[tf.TensorSpec([2], name="x")], autograph=False)
    def serve(x):
        return {"y": x * tf.cast(module.first, tf.float32) + module.second}

    tf.saved_model.save(module, str(tmp_path), serve)
    model = load(tmp_path)
    assert list(model.signatures) == ["serving_default"]
    call, _ = model.signatures["serving_default"].outputs["y"]
    captured = [model.variables[name].tolist() for name, _ in model.nodes[call].inputs[1:]]
    assert captured == [[1, -3], [2]]


def test_keras_3(tmp_path):
    net = tf.keras.Sequential([tf.keras.Input([3]), tf.keras.layers.Dense(2, use_bias=False)])
    net.export(str(tmp_path / "exported"), verbose=False)
    model = load(tmp_path / "exported")
    ((call, _),) = model.signatures["serving_default"].outputs.values()
    kernel, _ = model.nodes[call].inputs[1]
    np.testing.assert_array_equal(model.variables[kernel], net.get_weights()[0])
    for name in ("net.keras", "net.h5"):
        net.save(tmp_path / name)
        with pytest.raises(FormatError, match=r"(?s)Keras file.*\.export\("):
            load(tmp_path / name)
