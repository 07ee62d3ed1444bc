"""Builds graphs in real TensorFlow, and holds converted files to its results.

model = trace(lambda x: tf.nn.relu(x), array, shapes=[[None, 3]])
path = check(model, tmp_path, "tflite")
assert operators(path) == ["RELU"]
"""

from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import meta_graph
from worker import Worker
from written import ATOL, RTOL, TARGETS, first_difference, operators

import tfport

__all__ = ["TARGETS", "Model", "check", "convert", "operators", "trace"]

tf1 = tf.compat.v1
tf.get_logger().setLevel("ERROR")

_runtimes = Worker()


@dataclass
class Model:
    """A frozen graph with inputs x0, x1, ... and outputs y0, y1, ..., and TensorFlow's results."""

    graph_def: tf1.GraphDef
    inputs: dict[str, list[int | None]]
    outputs: list[str]
    samples: list[tuple[dict, dict]] = field(default_factory=list)

    def add_sample(self, *arrays):
        """Records TensorFlow's results for these inputs, and returns them by name."""
        feeds = dict(zip(self.inputs, map(np.asarray, arrays), strict=True))
        with tf.Graph().as_default():
            tf.import_graph_def(self.graph_def, name="")
            with tf1.Session(config=_without_grappler()) as session:
                results = session.run(
                    {name: f"{name}:0" for name in self.outputs},
                    {f"{name}:0": value for name, value in feeds.items()},
                )
        expected = {name: np.asarray(value) for name, value in results.items()}
        self.samples.append((feeds, expected))
        return expected

    def save(self, folder):
        path = folder / "model.pb"
        path.write_bytes(self.graph_def.SerializeToString())
        return path


def trace(function, *arrays, shapes=None, control_flow="v2", strip_defaults=False, producer=None):
    """The graph of a function of placeholders, with the arrays as its first sample.

    TensorFlow builds and runs a retired op only if `producer` is a version from before its removal.
    """
    arrays = [np.asarray(array) for array in arrays]
    shapes = shapes or [array.shape for array in arrays]
    inputs = {f"x{index}": list(shape) for index, shape in enumerate(shapes)}
    with _control_flow(control_flow), tf.Graph().as_default() as graph:
        if producer is not None:  # A graph takes the version of the oldest that it imports.
            tf.import_graph_def(tf1.GraphDef(versions={"producer": producer}))
        placeholders = [
            tf1.placeholder(array.dtype, shape, name)
            for array, (name, shape) in zip(arrays, inputs.items(), strict=True)
        ]
        results = tf.nest.flatten(function(*placeholders))
        outputs = [tf.identity(y, f"y{index}").op.name for index, y in enumerate(results)]
    graph_def = graph.as_graph_def()
    if strip_defaults:
        holder = tf1.MetaGraphDef(graph_def=graph_def)
        meta_graph.strip_graph_default_valued_attrs(holder)
        graph_def = holder.graph_def
    model = Model(graph_def, inputs, outputs)
    model.add_sample(*arrays)
    return model


def convert(model, folder, target, **options):
    """Returns the written file. Verification is off unless asked for: TensorFlow is the judge."""
    path = folder / f"model.{target}"
    defaults = {"inputs": model.inputs, "outputs": model.outputs, "verify": False}
    tfport.convert(model.save(folder), path, **(defaults | options))
    return path


def check(model, folder, target, *, atol=ATOL, rtol=RTOL, **options):
    """Converts, asserts that the file agrees with TensorFlow on every sample, and returns it."""
    path = convert(model, folder, target, **options)
    pinned = options.get("pin", {})
    samples = [
        ({name: value for name, value in feeds.items() if name not in pinned}, expected)
        for feeds, expected in model.samples
    ]
    difference = _runtimes.call(first_difference, path, samples, atol, rtol)
    assert difference is None, difference
    return path


@contextmanager
def _control_flow(version):
    switches = {"v1": tf1.disable_control_flow_v2, "v2": tf1.enable_control_flow_v2}
    before = "v2" if tf1.control_flow_v2_enabled() else "v1"
    switches[version]()
    try:
        yield
    finally:
        switches[before]()


def _without_grappler():
    config = tf1.ConfigProto(
        intra_op_parallelism_threads=1, inter_op_parallelism_threads=1, device_count={"GPU": 0}
    )
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf1.OptimizerOptions.L0
    return config
