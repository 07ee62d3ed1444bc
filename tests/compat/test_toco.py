"""Commands as people have posted them. Expected ends are those of TensorFlow 1.15's files."""

from pathlib import Path

import numpy as np
import pytest
from commands import models
from commands.shell import attempt, ends, invoke, succeed
from written import operators

import tfport

DPP = ",".join(models.POSTPROCESS_OUTPUTS)
NORMALIZED = "normalized_input_image_tensor"
SSD = f"--input_shapes=1,300,300,3 --input_arrays={NORMALIZED} --output_arrays={DPP}"
SSD += " --allow_custom_ops"
UINT8 = "--inference_type=QUANTIZED_UINT8"
FORMATS = "--input_format=TENSORFLOW_GRAPHDEF --output_format=TFLITE"
DETECTIONS = [(name, "float32", 0, 0) for name in models.POSTPROCESS_OUTPUTS]
BYTES = [(NORMALIZED, "uint8", 0.0078125, 128)]
CLASSIFY = "--input_file=g.pb --input_arrays=image --output_arrays=softmax"
OUT = Path("m.tflite")


def floats(*names):
    return [(name, "float32", 0, 0) for name in names]


def toco(model, flags):
    Path("g.pb").write_bytes(model)
    return succeed(f"tfport toco --output_file=m.tflite {flags}")


POSTED = {
    "quantised SSD": (
        lambda: models.tflite_detector(True),
        f"toco --input_file=g.pb {SSD} {UINT8} --mean_values=128 --std_values=128 "
        "--change_concat_input_ranges=false",
        [BYTES, DETECTIONS],
    ),
    "SSD with default ranges": (
        lambda: models.tflite_detector(False),
        f"toco --input_file=g.pb {SSD} {UINT8} --mean_values=128 --std_values=128 "
        "--default_ranges_min=0 --default_ranges_max=255",
        [BYTES, DETECTIONS],
    ),
    "float SSD with mean and std": (
        lambda: models.tflite_detector(False),
        f"toco --input_file=g.pb {SSD} --mean_values=128 --std_values=128",
        [floats(NORMALIZED), DETECTIONS],
    ),
    "quantised SSD in Python's dialect": (
        lambda: models.tflite_detector(True),
        f"tflite_convert --graph_def_file=g.pb --output_format=TFLITE {SSD} {UINT8} "
        "--mean_values=128 --std_dev_values=128",
        [BYTES, DETECTIONS],
    ),
    "data types": (
        lambda: models.segmenter("Placeholder", "seq_4/Conv/BiasAdd"),
        f"toco --input_file=g.pb {FORMATS} --inference_type=FLOAT --input_data_types=FLOAT "
        "--input_arrays=Placeholder --output_arrays=seq_4/Conv/BiasAdd --input_shapes=1,240,320,3",
        [floats("Placeholder"), floats("seq_4/Conv/BiasAdd")],
    ),
    "input type and logging": (
        lambda: models.classifier("input", "embeddings", (None, None, None, 3)),
        f"toco --input_file=g.pb {FORMATS} --inference_type=FLOAT --input_type=FLOAT "
        "--input_arrays=input --output_arrays=embeddings --input_shapes=1,160,1,3 "
        "--v=2 --logtostderr",
        [floats("input"), floats("embeddings")],
    ),
    "singular output": (
        lambda: models.dense("input_node", "logits", (1, 16, 494)),
        "toco --input_file=g.pb --inference_type=FLOAT --input_arrays=input_node "
        "--input_shapes=1,16,494 --output_array=logits",
        [floats("input_node"), floats("logits")],
    ),
    "no shapes": (
        lambda: models.classifier("input", "MobilenetV1/Predictions/Reshape_1"),
        "tflite_convert --graph_def_file=g.pb --input_arrays=input "
        "--output_arrays=MobilenetV1/Predictions/Reshape_1",
        [floats("input"), floats("MobilenetV1/Predictions/Reshape_1")],
    ),
    "trained classifier": (
        lambda: models.classifier(trained=True),
        f"toco {CLASSIFY} {UINT8} --mean_values=127.5 --std_values=127.5",
        [[("image", "uint8", 0.0078431, 128)], [("softmax", "uint8", 0.0039062, 0)]],
    ),
    "default ranges": (
        lambda: models.dense(),
        f"toco --input_file=g.pb --input_arrays=x --output_arrays=y {UINT8} --mean_values=0 "
        "--std_values=255 --default_ranges_min=0 --default_ranges_max=6",
        [[("x", "uint8", 0.0039216, 0)], [("y", "uint8", 0.0235294, 0)]],
    ),
    "bytes into a float model": (
        lambda: models.classifier(),
        f"toco {CLASSIFY} --inference_input_type=QUANTIZED_UINT8 --mean_values=0 --std_values=255",
        [[("image", "uint8", 0.0039216, 0)], floats("softmax")],
    ),
    "weights only": (
        lambda: models.classifier(),
        f"toco {CLASSIFY} --post_training_quantize",
        [floats("image"), floats("softmax")],
    ),
    "order of the flags": (
        lambda: models.two_inputs(),
        "toco --input_file=g.pb --input_arrays=b,a --output_arrays=halves:1,difference "
        "--input_shapes=1,4:1,4",
        [floats("b", "a"), floats("halves:1", "difference")],
    ),
}


@pytest.mark.parametrize("kind", POSTED)
def test_posted_command(kind):
    model, command, expected = POSTED[kind]
    Path("g.pb").write_bytes(model())
    outcome = succeed(f"tfport {command} --output_file=m.tflite")
    assert ends(OUT) == expected
    written = OUT.read_bytes()
    succeed(outcome.out.splitlines()[0].removeprefix("Short form: ") + " --no-verify")
    assert OUT.read_bytes() == written


def test_long_dashes_on_a_graph_with_switches():
    Path("frozen_graph.pb").write_bytes(models.fcn())
    succeed(
        f"tfport toco --input_file=frozen_graph.pb {FORMATS} --output_file=test.lite "
        "--inference_input_type=FLOAT --input_arrays=input_image "
        "--output_arrays=output_corner,output_mask --input_shapes=1,512,512,3".replace(
            "--", "\u2013"
        )
    )
    image = models.pixels(size=(512, 512))[None].astype(np.int32)
    expected = models.tensorflow_gives(
        models.fcn(), {"input_image": image}, ["output_corner", "output_mask"]
    )
    for ours, theirs in zip(invoke(Path("test.lite"), image), expected, strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-3, 1e-4)


def test_pasted_quotes_spaces_and_line_breaks():
    toco(
        models.two_inputs(),
        "-input_file \u201cg.pb\u201d '\\' --input_arrays=\u2018a:0\u2019, \u2018b\u2019 "
        "--output_arr difference:0 --input_shapes -1,4:None,4 --batch_size=3",
    )
    assert [x.shape for x in tfport.inspect(OUT).inputs] == [(3, 4), (3, 4)]


def test_a_byte_stands_for_its_mean_and_std():
    toco(
        models.classifier(),
        f"{CLASSIFY} --input_type=QUANTIZED_UINT8 --mean_value=100 --std_value=50",
    )
    levels = models.pixels(size=(32, 32))[None]
    expected = models.tensorflow_gives(
        models.classifier(), {"image": (levels - 100.0) / 50}, ["softmax"]
    )
    np.testing.assert_allclose(invoke(OUT, levels), expected, 1e-3, 1e-4)


def test_uint8_without_ranges_is_refused_with_the_way_out():
    Path("g.pb").write_bytes(models.dense("x_mixed", "y_out2", (1024,)))
    command = (
        "tfport toco --graph_def_file=g.pb --output_file=m.tflite --output_format=TFLITE "
        f"--input_shape=1024 --input_array=x_mixed --output_array=y_out2 {UINT8} "
        "--inference_input_type=QUANTIZED_UINT8"
    )
    outcome = attempt(command)
    assert outcome.code == 2 and "--calibration" in outcome.err and not OUT.exists()
    succeed(f"{command} --default_ranges_min=0 --default_ranges_max=255")
    assert ends(OUT)[0] == [("x_mixed", "uint8", 1, 0)]


def test_fake_quant_is_dropped_on_request():
    toco(models.classifier(trained=True), f"{CLASSIFY} --drop_fake_quant=true")
    image = np.float32(models.pixels(size=(32, 32))[None] / 255)
    expected = models.tensorflow_gives(models.classifier(), {"image": image}, ["softmax"])
    np.testing.assert_allclose(invoke(OUT, image), expected, 1e-5, 1e-6)


def test_float16_weights():
    toco(models.classifier(), f"{CLASSIFY} --post_training_quantize --quantize_to_float16")
    assert "DEQUANTIZE" in operators(OUT)


def test_permissions_cost_one_line():
    outcome = toco(models.dense(), "--input_file=g.pb --target_ops=TFLITE_BUILTINS,SELECT_TF_OPS")
    assert outcome.err.count("\n") == 1 and "SELECT_TF_OPS is not needed" in outcome.err


def test_saved_model_by_signature_or_by_sorted_graph_names():
    models.write_saved_model("saved")
    command = "tfport tflite_convert --saved_model_dir saved --output_file m.tflite"
    succeed(f"{command} --saved_model_tag_set=serve --saved_model_signature_key=predict")
    assert tfport.inspect(OUT).signatures == ("predict",)
    succeed(f"{command} --input_arrays=pixels --output_arrays=z,p")
    assert ends(OUT) == [floats("pixels"), floats("p", "z")]


def test_drawings():
    toco(models.classifier(), f"{CLASSIFY} --dump_graphviz=dump")
    succeed(f"tfport toco {CLASSIFY} --output_format=GRAPHVIZ_DOT --output_file=g.dot")
    succeed(
        "tfport toco --input_file=m.tflite --input_format=TFLITE "
        "--output_format=GRAPHVIZ_DOT --output_file=m.dot"
    )
    (text,) = {path.read_text() for path in Path().rglob("*.dot")}
    assert text.startswith("digraph") and text.count("CONV_2D") == 2
    assert text.count("->") == len(operators(OUT)) + 1 and len(list(Path().rglob("*.dot"))) == 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--rnn_states={}", "--rnn_states is not supported: name each state"),
        ("--arrays_extra_info_file=ranges", "--calibration"),
        ("--output_format=TENSORFLOW_GRAPHDEF", "use TFLITE or GRAPHVIZ_DOT"),
        ("--bogus", "unrecognized arguments: --bogus"),
        ("--input_data_types=INT32", "image is float32 in the graph"),
        ("--input_shapes=1,32,32,3:1", "one for each of image"),
        ("--mean_values=1,2,3", "one for each of image"),
        ("--default_ranges_min=0", "give both"),
        (f"{UINT8} --mean_values=300", "a mean from 0 to 255"),
        (f"{UINT8} --std_values=0", "a std above 0"),
        ("--inference_type=INT64", "use FLOAT or QUANTIZED_UINT8"),
        ("--target_ops=TFLITE_BUILTINS_INT8", "needs data"),
        ("--output_file=g.pb", "is the model itself"),
    ],
)
def test_refusals(flags, message):
    Path("g.pb").write_bytes(models.classifier())
    outcome = attempt(f"tfport toco {CLASSIFY} --output_file=m.tflite {flags}")
    assert outcome.code == 2 and message in outcome.err
    assert [path.name for path in Path().iterdir()] == ["g.pb"]
