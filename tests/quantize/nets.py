"""Small networks with seeded weights, and the means to judge their quantised files."""

import numpy as np
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from oracle import trace

import tfport

IMAGE = (1, 12, 12, 3)


def weights(*shape, seed=0):
    random = np.random.default_rng([seed, *shape])
    return (random.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))).astype("float32")


def images(count, seed=0, shape=IMAGE):
    return list(np.random.default_rng(seed).uniform(-1, 1, (count, *shape)).astype("float32"))


def conv(x, channels, size=3, stride=1, gain=1, name=None):
    kernel = weights(size, size, int(x.shape[-1]), channels) * np.float32(gain)
    y = tf.nn.conv2d(x, kernel, stride, "SAME")
    return tf.nn.bias_add(y, weights(8, channels)[0] * np.float32(gain), name=name)


def classifier(x):
    x = tf.nn.relu(conv(x, 16, name="stem"))
    y = tf.nn.relu6(tf.nn.depthwise_conv2d(x, weights(3, 3, 16, 1) * 4, [1] * 4, "SAME"))
    x = tf.nn.max_pool2d(x + conv(y, 16, 1), 2, 2, "VALID")
    x = tf.nn.avg_pool2d(tf.nn.relu(conv(x, 128, stride=2, name="wide")), 3, 1, "VALID")
    return tf.nn.softmax(tf.reshape(x, [-1, 128]) @ (weights(128, 10) * 3))


class Net:
    """A traced function of one input, saved in a folder."""

    def __init__(self, function, folder, example=None, shape=None):
        example = images(1)[0] if example is None else example
        self.model = trace(function, example, shapes=shape and [shape])
        self.folder, self.source = folder, self.model.save(folder)

    def convert(self, target="tflite", **options):
        self.path = self.folder / f"net.{target}"
        edges = {"inputs": self.model.inputs, "outputs": self.model.outputs}
        return tfport.convert(self.source, self.path, **edges, **options)

    def run(self, sample):
        if self.path.suffix == ".tflite":
            return Interpreter(str(self.path)).get_signature_runner()(x0=sample)["y0"]
        import onnxruntime

        return onnxruntime.InferenceSession(self.path).run(["y0"], {"x0": sample})[0]

    def error(self, samples):
        """Of the last file against TensorFlow, as RMS over RMS."""
        exact = np.stack([self.model.add_sample(sample)["y0"] for sample in samples])
        actual = np.stack([self.run(sample) for sample in samples])
        return np.linalg.norm(actual - exact) / np.linalg.norm(exact)

    def result_types(self):
        """The dtypes that the .tflite file's operators give, its last conversion aside."""
        interpreter = Interpreter(str(self.path))
        types = {x["index"]: np.dtype(x["dtype"]).name for x in interpreter.get_tensor_details()}
        operators = interpreter._get_ops_details()
        return {types[op["outputs"][0]] for op in operators if op["op_name"] != "DEQUANTIZE"}
