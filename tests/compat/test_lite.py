"""Scripts written for tf.lite, with one import changed."""

from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from commands import models
from commands.shell import ends, invoke

from tfport.compat import lite

IMAGES = np.float32([models.pixels(seed, (32, 32)) for seed in range(12)]) / 255


def converter(model=None, **attributes):
    Path("g.pb").write_bytes(model or models.classifier())
    made = lite.TFLiteConverter.from_frozen_graph(
        "g.pb", ["image"], ["softmax"], {"image": [1, 32, 32, 3]}
    )
    vars(made).update(attributes)
    return made


def types(model):
    return {x["dtype"].__name__ for x in Interpreter(model_content=model).get_tensor_details()}


def dataset():
    return ([tf.constant(image[None])] for image in IMAGES)


def test_a_detector_gives_tensorflows_results():
    Path("g.pb").write_bytes(models.detector())
    model = lite.TFLiteConverter.from_frozen_graph(
        "g.pb", ["image_tensor"], models.DETECTOR_OUTPUTS, {"image_tensor": [1, 300, 300, 3]}
    ).convert()
    image = models.pixels(size=(300, 300))[None]
    expected = models.tensorflow_gives(
        models.detector(), {"image_tensor": image}, models.DETECTOR_OUTPUTS
    )
    for ours, theirs in zip(invoke(model, image), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4)
    assert expected[3] > 0 and [path.name for path in Path().iterdir()] == ["g.pb"]


@pytest.mark.parametrize(
    ("attributes", "stored", "edge"),
    [
        ({"optimizations": [lite.Optimize.DEFAULT]}, "int8", "float32"),
        (
            {
                "optimizations": {tf.lite.Optimize.OPTIMIZE_FOR_SIZE},
                "target_spec": lite.TargetSpec(supported_types=[tf.float16]),
            },
            "float16",
            "float32",
        ),
        (
            {"optimizations": [lite.Optimize.DEFAULT], "representative_dataset": dataset},
            "int8",
            "float32",
        ),
        (
            {
                "optimizations": [lite.Optimize.DEFAULT],
                "representative_dataset": lite.RepresentativeDataset(
                    lambda: (("serving_default", {"image": x[None]}) for x in IMAGES)
                ),
                "target_spec": lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS_INT8]),
                "inference_input_type": tf.uint8,
                "inference_output_type": np.uint8,
            },
            "int8",
            "uint8",
        ),
    ],
)
def test_optimizations(attributes, stored, edge):
    model = converter(**attributes).convert()
    assert stored in types(model)
    assert [side[0][:2] for side in ends(model)] == [("image", edge), ("softmax", edge)]


def test_a_trained_graph_keeps_its_ranges():
    made = converter(models.classifier(trained=True), inference_type=lite.constants.QUANTIZED_UINT8)
    made.quantized_input_stats = {made.get_input_arrays()[0]: (0.0, 255.0)}
    assert ends(made.convert()) == [
        [("image", "uint8", 0.0039216, 0)],
        [("softmax", "uint8", 0.0039062, 0)],
    ]


def test_old_spellings_and_permissions(caplog):
    made = converter(
        post_training_quantize=True, allow_custom_ops=True, experimental_new_converter=True
    )
    made.target_ops = [lite.OpsSet.TFLITE_BUILTINS, lite.OpsSet.SELECT_TF_OPS]
    made.optimisations = []
    assert "int8" in types(made.convert())
    for said in (
        "SELECT_TF_OPS is not needed",
        "allow_custom_ops is not needed",
        "no attribute optimisations",
    ):
        assert said in caplog.text


def test_saved_model_with_the_arguments_of_both_versions():
    models.write_saved_model("saved")
    made = lite.TFLiteConverter.from_saved_model("saved", signature_keys=["serving_default"])
    made.optimizations = [lite.Optimize.DEFAULT]
    made.target_spec.supported_ops = [lite.OpsSet.TFLITE_BUILTINS]
    by_position = lite.TFLiteConverter.from_saved_model("saved", ["predict"], {"serve"})
    signatures = [
        Interpreter(model_content=c.convert()).get_signature_list() for c in (made, by_position)
    ]
    assert signatures == [
        {"serving_default": {"inputs": ["image"], "outputs": ["logits", "scores"]}},
        {"predict": {"inputs": ["image"], "outputs": ["scores"]}},
    ]
    old = lite.TocoConverter.from_saved_model("saved", input_shapes={"pixels": [1, 32, 32, 3]})
    assert [[x[0] for x in side] for side in ends(old.convert())] == [["pixels"], ["p", "z"]]


def test_live_session():
    with tf.Graph().as_default(), models.tf1.Session() as session:
        x = models.tf1.placeholder(tf.float32, None, "x")
        x.set_shape([1, 3])
        y = x * tf.Variable([1.0, 2, 3])
        session.run(models.tf1.global_variables_initializer())
        model = lite.TFLiteConverter.from_session(session, [x], [y]).convert()
        plain = lite.toco_convert(session.graph_def, [x], [x])
    assert invoke(model, np.float32([[2, 2, 2]]))[0].tolist() == [[2, 4, 6]]
    assert ends(plain)[0] == [("x", "float32", 0, 0)]


def test_live_keras_model_and_function():
    layers = [keras.Input([3], name="x"), keras.layers.Dense(2), keras.layers.Dropout(0.5)]
    network, x = keras.Sequential(layers), np.float32([[1, 2, 3]])
    function = tf.function(lambda x: {"b": network(x), "a": x + 1}, autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([1, 3]))
    model = lite.TFLiteConverter.from_keras_model(network).convert()
    np.testing.assert_allclose(invoke(model, x)[0], network(x), 1e-5, 1e-6)
    model = lite.TFLiteConverter.from_concrete_functions([concrete]).convert()
    results = Interpreter(model_content=model).get_signature_runner()(x=x)
    np.testing.assert_allclose(results["b"], network(x), 1e-5, 1e-6)
    assert results["a"].tolist() == [[2, 3, 4]]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"inference_input_type": tf.int8}, "needs quantized_input_stats"),
        ({"inference_type": tf.uint8, "post_training_quantize": True}, "compute in float"),
        ({"target_ops": {lite.OpsSet.TFLITE_BUILTINS_INT8}}, "need a representative_dataset"),
        ({"optimizations": [tf.lite.Optimize.EXPERIMENTAL_SPARSITY]}, "SPARSITY is not supported"),
        (
            {"post_training_quantize": True, "_experimental_disable_per_channel": True},
            "not supported",
        ),
        ({"inference_type": tf.uint8, "quantized_input_stats": {"img": (0, 1)}}, "not an input"),
    ],
)
def test_bad_attributes_are_value_errors(attributes, message):
    with pytest.raises(ValueError, match=message):
        converter(**attributes).convert()


def test_errors_are_of_tensorflows_kinds():
    with pytest.raises(OSError, match="does not exist"):
        lite.TFLiteConverter.from_frozen_graph("g.pb", ["x"], ["after"])
    with pytest.raises(ValueError, match="from_keras_model"):
        lite.TFLiteConverter.from_keras_model_file("model.h5")
    Path("g.pb").write_bytes(models.blocked())
    with pytest.raises(lite.ConverterError, match="PyFunc"):
        lite.TFLiteConverter.from_frozen_graph("g.pb", ["x"], ["after"]).convert()
