"""Small frozen graphs for the profiles' tests, and ways to run what they become."""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter

tf1 = tf.compat.v1
SCALES = {"y_scale": 10.0, "x_scale": 9.0, "h_scale": 5.0, "w_scale": 4.0}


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


def run_by_position(path, *arrays):
    """As an app does."""
    interpreter = Interpreter(str(path))
    interpreter.allocate_tensors()
    for tensor, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(tensor["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]
