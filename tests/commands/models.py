"""Small models of the kinds that people bring to the commands, built in real TensorFlow."""

import functools
import itertools
import wave

import numpy as np
import tensorflow as tf
from core import ssd
from PIL import Image

tf1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")

POSTPROCESS = "TFLite_Detection_PostProcess"
POSTPROCESS_OUTPUTS = [POSTPROCESS, *(f"{POSTPROCESS}:{index}" for index in (1, 2, 3))]
DETECTOR_OUTPUTS = ["detection_boxes", "detection_scores", "detection_classes", "num_detections"]
LABELS = ["background", "cat", "dog", "bird"]
_CELLS = (4, 2, 1)


def frozen(build):
    """Makes a function that builds nodes give the bytes of their GraphDef."""

    @functools.cache
    def serialized(*arguments, **options):
        with tf.Graph().as_default() as graph:
            build(*arguments, **options)
        return graph.as_graph_def().SerializeToString()

    return serialized


def tensorflow_gives(data, feeds, outputs):
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(tf1.GraphDef.FromString(data), name="")
        return session.run([f"{n}:0" for n in outputs], {f"{n}:0": x for n, x in feeds.items()})


def weights(*shape):
    random = np.random.default_rng(shape)
    return tf.constant(random.normal(0, np.prod(shape[:-1]) ** -0.5, shape), tf.float32)


def conv(x, channels, stride=1, trained=False):
    kernel = weights(3, 3, x.shape[-1], channels)
    kernel = tf.quantization.fake_quant_with_min_max_args(kernel, -1, 1) if trained else kernel
    return tf.nn.bias_add(tf.nn.conv2d(x, kernel, stride, "SAME"), weights(channels) / 10)


def ranged(x, low, high, trained=True):
    return tf.quantization.fake_quant_with_min_max_args(x, low, high) if trained else x


@frozen
def classifier(
    image="image", result="softmax", shape=(None, 32, 32, 3), trained=False, dropout=False
):
    """`trained` adds FakeQuant nodes, and `dropout` the placeholder keep_prob."""
    x = tf1.placeholder(tf.float32, shape, image)
    for channels in (8, 16):
        x = ranged(tf.nn.relu6(conv(x, channels, 2, trained)), 0, 6, trained)
    x = tf.reduce_mean(x, (1, 2), name="features")
    if dropout:
        x = tf1.nn.dropout(x, rate=1 - tf1.placeholder(tf.float32, [], "keep_prob"))
    x = x @ (4 * weights(16, len(LABELS))) + weights(len(LABELS))
    logits = tf.identity(ranged(x, -8, 8, trained), "logits")
    tf.nn.softmax(logits, name=result)


@frozen
def keyword_spotter():
    x = conv(tf1.placeholder(tf.float32, (1, 49, 10), "Mfcc")[..., None], 8, 2)
    tf.nn.softmax(tf.reduce_mean(tf.nn.relu(x), (1, 2)) @ weights(8, 4), name="labels_softmax")


@frozen
def segmenter(image="image", result="mask", shape=(None, None, None, 3)):
    x = tf1.placeholder(tf.float32, shape, image)
    tf.nn.softmax(conv(tf.nn.relu(conv(x, 8)), 2), name=result)


@frozen
def dense(source="x", result="y", shape=(None, 16)):
    x = tf.reshape(tf1.placeholder(tf.float32, shape, source), [-1, shape[-1]])
    tf.nn.relu(x @ weights(shape[-1], 4), name=result)


@frozen
def two_inputs():
    a, b = (tf1.placeholder(tf.float32, [None, 4], name) for name in "ab")
    tf.subtract(a, b, "difference")
    tf.split(a * tf1.placeholder_with_default(2.0, [], "gain"), 2, 1, name="halves")


@frozen
def blocked():
    x = tf.nn.relu(tf1.placeholder(tf.float32, [1, 4], "x"), "before")
    tf.exp(tf1.py_func(lambda x: x, [x], tf.float32, name="python"), "after")


@frozen
def fcn():
    """An int32 image, and batch norm under Switch and Merge."""
    x = tf.cast(tf1.placeholder(tf.int32, [None, None, None, 3], "input_image"), tf.float32)
    x, ones = conv(x / 255, 4, 8), tf.ones(4)
    norm = functools.partial(tf1.nn.fused_batch_norm, x, ones, ones / 2)
    was_v2 = tf1.control_flow_v2_enabled()
    tf1.disable_control_flow_v2()
    try:
        training = tf1.placeholder_with_default(False, [], "is_training")
        x = tf.cond(training, lambda: norm()[0], lambda: norm(ones, ones, is_training=False)[0])
    finally:
        if was_v2:
            tf1.enable_control_flow_v2()
    tf.identity(tf.reduce_mean(x, (1, 2)), "output_corner")
    tf.sigmoid(x[..., :1], "output_mask")


@frozen
def inception():
    """Starts with a JPEG decoder and a resize."""
    contents = tf.identity(tf1.placeholder(tf.string, []), "DecodeJpeg/contents")
    pixels = tf.cast(tf.raw_ops.DecodeJpeg(contents=contents, channels=3), tf.float32)
    x = (tf1.image.resize_bilinear(pixels[None], [32, 32]) - 128) / 128
    pooled = tf.nn.avg_pool(tf.nn.relu(conv(x, 8, 2)), 16, 1, "VALID")
    tf.nn.softmax(tf.reshape(pooled, [1, 8]) @ weights(8, 4), name="softmax")


@frozen
def listener():
    sound = tf.audio.decode_wav(tf1.placeholder(tf.string, [], "wav"), 1, 800)
    spectrum = tf.raw_ops.AudioSpectrogram(input=sound.audio, window_size=128, stride=128)
    features = tf.raw_ops.Mfcc(spectrogram=spectrum, sample_rate=sound.sample_rate)
    tf.nn.softmax(tf.reshape(features, [1, 78]) @ weights(78, 4), name="word")


def _anchors():
    """Centres and sizes, as the Object Detection API lays them out for an SSD."""
    scales, rows = [*np.linspace(0.2, 0.95, len(_CELLS)), 1], []
    for layer, cells in enumerate(_CELLS):
        boxes = [(scales[layer], ratio) for ratio in (1, 2, 0.5, 3, 1 / 3)]
        boxes.append((np.sqrt(scales[layer] * scales[layer + 1]), 1))
        boxes = boxes if layer else [(0.1, 1), *boxes[1:3]]
        for y, x, (scale, ratio) in itertools.product(range(cells), range(cells), boxes):
            sides = scale / np.sqrt(ratio), scale * np.sqrt(ratio)
            rows.append([(y + 0.5) / cells, (x + 0.5) / cells, *sides])
    return np.float32(rows)


def _ssd_heads(x, trained=False):
    x = ranged(tf.nn.relu6(conv(x, 8, 38, trained)), 0, 6, trained)
    encodings, logits = [], []
    for layer, cells in enumerate(_CELLS):
        x, each = ranged(tf.nn.relu6(conv(x, 8, 2, trained)), 0, 6, trained), 6 if layer else 3
        for head, width in ((encodings, 4), (logits, 3)):
            made = ranged(conv(x, each * width, 1, trained), -4, 4, trained)
            head.append(tf.reshape(made, [1, cells * cells * each, width]))
    return tf.concat(encodings, 1), tf.sigmoid(tf.concat(logits, 1))


@frozen
def detector():
    """A frozen_inference_graph.pb."""
    image = tf.cast(tf1.placeholder(tf.uint8, [1, None, None, 3], "image_tensor"), tf.float32)
    encodings, scores = _ssd_heads(tf1.image.resize_bilinear(image, [300, 300]) * (2 / 255) - 1)
    y, x, height, width = tf.unstack(tf.transpose(encodings[0]))
    middle_y, middle_x, tall, wide = _anchors().T
    y, x = y / 10 * tall + middle_y, x / 10 * wide + middle_x
    height, width = tf.exp(height / 5) * tall, tf.exp(width / 5) * wide
    boxes = tf.transpose(tf.stack([y - height / 2, x - width / 2, y + height / 2, x + width / 2]))
    results = ssd.as_in_2017(boxes, scores[0, :, 1:])
    for result, name in zip(results, DETECTOR_OUTPUTS, strict=True):
        tf.identity(result, name)


@functools.cache
def tflite_detector(trained):
    """A tflite_graph.pb, whose last op TensorFlow does not know."""
    with tf.Graph().as_default() as graph:
        x = tf1.placeholder(tf.float32, [1, 300, 300, 3], "normalized_input_image_tensor")
        inputs = [tensor.op.name for tensor in (*_ssd_heads(x, trained), tf.constant(_anchors()))]
    graph_def = graph.as_graph_def()
    node = graph_def.node.add(name=POSTPROCESS, op=POSTPROCESS, input=inputs)
    for key, count in {
        "max_detections": 10,
        "max_classes_per_detection": 1,
        "num_classes": 2,
    }.items():
        node.attr[key].i = count
    reals = {"nms_score_threshold": 0.3, "nms_iou_threshold": 0.6}
    for key, real in (reals | {"y_scale": 10, "x_scale": 10, "h_scale": 5, "w_scale": 5}).items():
        node.attr[key].f = real
    node.attr["_output_types"].list.type.extend([tf.float32.as_datatype_enum] * 4)
    for key in ("_output_quantized", "_support_output_type_float_in_quantized_op"):
        node.attr[key].b = True
    return graph_def.SerializeToString()


def write_saved_model(folder):
    """With the signatures serving_default and predict."""
    with tf.Graph().as_default(), tf1.Session() as session:
        image = tf1.placeholder(tf.float32, [None, 32, 32, 3], "pixels")
        logits = tf.matmul(
            tf.reduce_mean(conv(image, 8), (1, 2)), tf.Variable(weights(8, 4)), name="z"
        )
        scores = tf.nn.softmax(logits, name="p")
        session.run(tf1.global_variables_initializer())
        signature = functools.partial(tf1.saved_model.predict_signature_def, {"image": image})
        builder = tf1.saved_model.Builder(str(folder))
        signatures = {
            "serving_default": signature({"scores": scores, "logits": logits}),
            "predict": signature({"scores": scores}),
        }
        builder.add_meta_graph_and_variables(session, ["serve"], signatures)
        builder.save()


def write_checkpoint(prefix, source="image", result="softmax"):
    with tf.Graph().as_default(), tf1.Session() as session:
        x = tf.reduce_mean(tf1.placeholder(tf.float32, [None, 32, 32, 3], source), (1, 2))
        tf.nn.softmax(tf.matmul(x, tf.Variable(weights(3, 4)), name="logits"), name=result)
        session.run(tf1.global_variables_initializer())
        tf1.train.Saver().save(session, str(prefix))


def pixels(seed=0, size=(48, 64)):
    coarse = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return np.asarray(Image.fromarray(coarse).resize(size[::-1]))


def write_photo(path, seed=0):
    Image.fromarray(pixels(seed)).save(path)


def write_sound(path, length=1000):
    samples = (np.sin(np.arange(length) / 3) * 9000).astype("<i2")
    with wave.open(str(path), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(samples.tobytes())
    return samples
