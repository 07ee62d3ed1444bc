"""Small frozen graphs for the profiles' tests, and ways to run what they become."""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from core import ssd

tf1 = tf.compat.v1
SCALES = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}
MISLEADING_NAMES = ("detection_scores", "detection_classes", "num_detections", "detection_boxes")
"""Those of the detector's boxes, scores, classes and count."""


def noise(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng((seed, *shape)).uniform(low, high, shape).astype(np.float32)


def anchors(count):
    return np.concatenate([noise(count, 2, low=0), noise(count, 2, low=0.2, high=0.6, seed=1)], 1)


def freeze(path, build):
    with tf.Graph().as_default() as graph:
        build()
    path.write_bytes(graph.as_graph_def().SerializeToString())
    return path


def add_postprocess(path, *inputs, **options):
    """TensorFlow does not know the op, so it is added to the file, as the exporter adds it."""
    graph = tf1.GraphDef.FromString(path.read_bytes())
    node = graph.node.add(name="post", op="TFLite_Detection_PostProcess", input=inputs)
    for name, value in (SCALES | options).items():
        setattr(node.attr[name], {bool: "b", int: "i", float: "f"}[type(value)], value)
    path.write_bytes(graph.SerializeToString())
    return path


def function(path, compute, shape, dtype=tf.float32):
    return freeze(path, lambda: tf.identity(compute(tf1.placeholder(dtype, shape, "image")), "y"))


def layer(x, channels, stride=1):
    return tf.nn.conv2d(x, noise(3, 3, x.shape[-1], channels) / 3, stride, "SAME")


def predictions(x, columns):
    """Of 64 anchors."""
    return tf.reshape(layer(x, 4, 2), [64, 4]), tf.sigmoid(
        tf.reshape(layer(x, columns, 2), [64, -1])
    )


def candidates():
    """Boxes, some of them outside the picture, and the scores of three classes."""
    image = tf.cast(tf1.placeholder(tf.uint8, [1, None, None, 3], "image"), tf.float32)
    offsets, scores = predictions(tf1.image.resize_bilinear(image, [16, 16]) / 127.5 - 1, 3)
    return ssd.candidates(64, 3)[0] + offsets / 50, scores


def detector(style=ssd.as_in_2019):
    results = style(*candidates())
    return [tf.identity(x, name) for x, name in zip(results, MISLEADING_NAMES, strict=True)]


def tflite_detector(path, **options):
    def build():
        offsets, scores = predictions(tf1.placeholder(tf.float32, [1, 16, 16, 3], "image"), 4)
        tf.identity(offsets[None], "encodings")
        tf.identity(scores[None], "scores")
        tf.constant(anchors(64), name="anchors")

    options |= {"max_detections": 5, "max_classes_per_detection": 1, "num_classes": 3}
    options |= {"nms_score_threshold": 0.1, "nms_iou_threshold": 0.6}
    return add_postprocess(freeze(path, build), "encodings", "scores", "anchors", **options)


def run_tensorflow(path, image, *outputs):
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(tf1.GraphDef.FromString(path.read_bytes()), name="")
        return session.run([f"{name}:0" for name in outputs], {"image:0": image})


def run_by_position(path, *arrays):
    """As an app does."""
    interpreter = Interpreter(str(path))
    for tensor, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.resize_tensor_input(tensor["index"], array.shape, strict=True)
    interpreter.allocate_tensors()
    for tensor, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(tensor["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]
