"""NCHW ops. TensorFlow has no CPU kernels for them, so their NHWC twins give the results."""

import numpy as np
import pytest
import tensorflow as tf
from oracle import TARGETS, Model, check, trace
from table import weights

raw = tf.raw_ops
IMAGE = weights(2, 6, 8, 4)


def arranged(values, layout):
    """Reorders what is given for N, H, W and C."""
    return [values["NHWC".index(axis)] for axis in layout]


def window(layout, **steps):
    ordered = {name: arranged([1, *step, 1], layout) for name, step in steps.items()}
    return {"padding": "SAME", "data_format": layout, **ordered}


LAYERS = {
    "Conv2D": lambda x, layout: raw.Conv2D(
        input=x, filter=weights(3, 2, 4, 5), **window(layout, strides=(2, 1))
    ),
    "Conv2D_dilated": lambda x, layout: raw.Conv2D(
        input=x, filter=weights(3, 2, 4, 5), **window(layout, strides=(1, 1), dilations=(2, 3))
    ),
    "DepthwiseConv2dNative": lambda x, layout: raw.DepthwiseConv2dNative(
        input=x, filter=weights(3, 2, 4, 2), **window(layout, strides=(2, 2))
    ),
    "Conv2DBackpropInput": lambda x, layout: raw.Conv2DBackpropInput(
        input_sizes=arranged([2, 11, 8, 3], layout),
        filter=weights(3, 2, 3, 4),
        out_backprop=x,
        **window(layout, strides=(2, 1)),
    ),
    "MaxPool": lambda x, layout: raw.MaxPool(
        input=x, **window(layout, ksize=(3, 2), strides=(2, 1))
    ),
    "AvgPool": lambda x, layout: raw.AvgPool(
        value=x, **window(layout, ksize=(3, 2), strides=(2, 1))
    ),
    "DepthToSpace": lambda x, layout: raw.DepthToSpace(input=x, block_size=2, data_format=layout),
    "SpaceToDepth": lambda x, layout: raw.SpaceToDepth(input=x, block_size=2, data_format=layout),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("shape", [[2, 4, 6, 8], [None, 4, None, None]], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", LAYERS)
def test_matches_its_channels_last_twin(name, shape, target, tmp_path):
    ((feeds, expected),) = trace(lambda x: LAYERS[name](x, "NHWC"), IMAGE).samples
    with tf.Graph().as_default() as graph:
        tf.identity(LAYERS[name](tf.compat.v1.placeholder(tf.float32, shape, "x0"), "NCHW"), "y0")
    sample = tuple(
        {key: np.moveaxis(array, -1, 1).copy() for key, array in arrays.items()}
        for arrays in (feeds, expected)
    )
    check(Model(graph.as_graph_def(), {"x0": shape}, ["y0"], [sample]), tmp_path, target)
