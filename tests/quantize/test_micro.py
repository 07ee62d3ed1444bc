"""--for micro, on TensorFlow Lite Micro's own interpreter, a C compiler and Vela."""

import re
import subprocess
import sys

import numpy as np
import pytest
import tensorflow as tf
from quantize.nets import Net, classifier, conv, images
from tflite_micro import runtime

import tfport


def on_micro(net, receipt, sample):
    arena = int(re.search(r"arena\[(\d+)\]", "".join(receipt.usage))[1])
    interpreter = runtime.Interpreter.from_file(str(net.path), arena_size=arena)
    interpreter.set_input(sample, 0)
    interpreter.invoke()
    return interpreter.get_output(0)


@pytest.mark.parametrize(("mode", "atol"), [(None, 1e-5), ("int8", 0.02), ("int16", 0.005)])
def test_a_classifier_runs_within_its_arena(tmp_path, mode, atol):
    net, (sample,) = Net(classifier, tmp_path), images(1, seed=1)
    receipt = net.convert(profile="micro", quantize=mode, calibration=mode and images(20))
    expected = net.model.add_sample(sample)["y0"]
    np.testing.assert_allclose(on_micro(net, receipt, sample), expected, atol=atol)


def test_operators_that_micro_lacks_are_rewritten(tmp_path):
    def function(x):
        x = tf.tile(tf.nn.gelu(tf.clip_by_value(conv(x, 4), -1, 1), True), [1, 1, 12, 1])
        return tf.argmax(tf.where(x > 0, tf.pow(x, 3), -x), 3)

    net = Net(function, tmp_path)
    ((feeds, expected),) = net.model.samples
    result = on_micro(net, net.convert(profile="micro", verify=False), feeds["x0"])
    assert result.dtype == np.int32 and np.array_equal(result, expected["y0"])


def test_what_micro_cannot_run_is_refused(tmp_path):
    with pytest.raises(tfport.UnsupportedError, match="TOPK_V2, at y0"):
        Net(lambda x: tf.math.top_k(x, 2)[0], tmp_path).convert(profile="micro")
    with pytest.raises(tfport.UnsupportedError, match="fixed shapes"):
        Net(classifier, tmp_path, shape=[None, 12, 12, 3]).convert(profile="micro")
    assert [file.name for file in tmp_path.iterdir()] == ["model.pb"]


PROGRAM = """
#include <cstdint>
#include <cstdio>
#include "net_tflite.h"
struct Resolver { int count = 0; void AddConv2D() { ++count; } void AddTanh() { ++count; } };
int main() {
  Resolver resolver;
  net_tflite_add_operators(resolver);
  fwrite(net_tflite, 1, net_tflite_len, stdout);
  return resolver.count != NET_TFLITE_OPERATORS || reinterpret_cast<uintptr_t>(net_tflite) % 16;
}
"""


def test_the_c_array_compiles_to_the_file(tmp_path):
    net = Net(lambda x: tf.tanh(conv(x, 4)), tmp_path)
    assert net.convert(profile="micro", verify=False).size == net.path.stat().st_size
    (tmp_path / "main.cc").write_text(PROGRAM)
    for command in ("cc -std=c11 -Wall -Werror -c net_tflite.c", "c++ main.cc net_tflite.o"):
        subprocess.run(command.split(), cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"]) == net.path.read_bytes()


def test_vela_puts_an_int8_cnn_wholly_on_the_npu(tmp_path):
    net, edges = Net(classifier, tmp_path), {"input_type": "int8", "output_type": "int8"}
    net.convert(profile="micro", quantize="int8", calibration=images(20), verify=False, **edges)
    command = [sys.executable, "-m", "ethosu.vela", net.path, "--output-dir", tmp_path]
    assert "CPU operators = 0 " in subprocess.check_output(command, text=True)
