"""Builds TensorFlow 1 graphs whose inputs and outputs tfport has to find by itself."""

import numpy as np
import tensorflow as tf
from oracle import _control_flow
from written import load

import tfport

tf1 = tf.compat.v1


class Saved:
    """The graph that `build` makes, in a file; as a checkpoint if it has variables."""

    def __init__(self, folder, build, control_flow="v1"):
        self.folder, self.graph = folder, tf.Graph()
        with _control_flow(control_flow), self.graph.as_default():
            tf1.set_random_seed(0)
            build()
            self.session = tf1.Session()
            if tf1.global_variables():
                self.session.run(tf1.global_variables_initializer())
                self.path = tf1.train.Saver().save(self.session, str(folder / "model.ckpt"))
            else:
                self.path = folder / "model.pb"
                self.path.write_bytes(self.graph.as_graph_def().SerializeToString())

    def convert(self, target="tflite", **options):
        self.written = self.folder / f"model.{target}"
        return tfport.convert(self.path, self.written, **({"verify": False} | options))

    def assert_matches(self, feeds, **only_for_tensorflow):
        """Runs the last file that was written, and TensorFlow."""
        tensor = lambda name: name if ":" in name else f"{name}:0"  # noqa: E731
        fed = {tensor(name): value for name, value in (feeds | only_for_tensorflow).items()}
        for run in load(self.written).values():
            for name, actual in run(feeds).items():
                expected = self.session.run(tensor(name), fed)
                np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4, strict=True)


def noise(*shape):
    return np.random.default_rng(shape).uniform(-1, 1, shape).astype(np.float32)


def names(tensors):
    return [tensor.name for tensor in tensors]
