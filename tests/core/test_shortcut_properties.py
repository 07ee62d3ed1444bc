"""Shortcuts keep the results of any chain of the layers that they rewrite."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tfport import ops, passes
from tfport.ir import Builder
from tfport.ops.evaluation import evaluate
from tfport.passes import pooling
from tfport.targets.onnx import shortcuts


def layer(draw, x, noise):
    channels, size = x.shape[-1], min(x.shape[1:3])
    kind = draw(st.sampled_from(["conv", "conv", "dense", "pool", "scale", "bend", "crop", "grow"]))
    width = draw(st.sampled_from([1, 2, 3, 12]))
    window, strides = (
        tuple(draw(st.integers(1, min(size, most))) for _ in range(2)) for most in (3, 2)
    )
    padding = draw(st.sampled_from(["same", ((0, 0), (0, 0))]))
    if kind == "conv":
        w, steps = noise(*window, channels, width) / channels, {"dilations": (1, 1), "groups": 1}
        return ops.conv(x, w, noise(width), strides=strides, padding=padding, **steps)
    if kind == "dense":
        return x @ (noise(channels, width) / channels) + noise(width)
    if kind == "pool":
        return ops.max_pool(x, window=window, strides=strides, padding=padding)
    if kind == "scale":
        c = noise(draw(st.sampled_from([1, channels]))) + np.float32(draw(st.sampled_from([0, 2])))
        return draw(st.sampled_from([x * c, x + c, c - x, ops.prelu(x, c)]))
    if kind == "bend":
        softmax = ops.softmax(x, axis=draw(st.integers(1, 3)))
        return draw(st.sampled_from([ops.elu(x), ops.leaky_relu(x, alpha=-0.3), softmax]))
    if kind == "crop":
        return ops.window(x, [0, size // 3, 0, 0], [1, size // 3 + 1, x.shape[2], channels])
    return ops.resize_bilinear(x, [70, 70], coordinates="asymmetric")


@settings(max_examples=300)
@given(st.data(), st.sampled_from([pooling.RULES, shortcuts.RULES]), st.integers(0, 99))
def test_a_chain_of_layers_keeps_its_results(data, rules, seed):
    random = np.random.default_rng(seed)

    def noise(*shape):
        return random.uniform(-1, 1, shape).astype(np.float32)

    sample = noise(1, *data.draw(st.sampled_from([(7, 8), (66, 65)])), 2)
    with Builder() as builder:
        values = [builder.input(sample.dtype, sample.shape)]
        for _ in range(data.draw(st.integers(2, 5))):
            values.append(layer(data.draw, values[-1], noise))
        graph = builder.finish([values[-1], data.draw(st.sampled_from(values))])
    faster = passes.take_shortcuts(passes.optimize(graph), rules)
    for ours, plain in zip(evaluate(faster, [sample]), evaluate(graph, [sample]), strict=True):
        np.testing.assert_allclose(ours, plain, rtol=1e-4, atol=1e-5, strict=True)
