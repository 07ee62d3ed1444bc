"""Converts for a TensorRT version, and holds the file to TensorFlow and to the parser's table."""

import numpy as np
from tensorrt.parser_table import violations
from written import ATOL, RTOL

import tfport
from tfport.targets.onnx import runtime


def convert(model, folder, version, **options):
    path = folder / "model.onnx"
    defaults = {"inputs": model.inputs, "outputs": model.outputs, "verify": False}
    profile = version and f"tensorrt-{version}"
    return path, tfport.convert(model.save(folder), path, profile=profile, **defaults | options)


def results(path, receipt, feeds):
    return runtime.load(path)({x.name: feeds[x.name].astype(x.dtype) for x in receipt.inputs})


def check(model, folder, version, **options):
    path, receipt = convert(model, folder, version, **options)
    assert violations(path, version) == []
    for feeds, expected in model.samples:
        actual = results(path, receipt, feeds)
        for name, wanted in expected.items():
            assert actual[name].shape == wanted.shape, name
            if wanted.dtype.kind == "f":
                np.testing.assert_allclose(actual[name], wanted, RTOL, ATOL, err_msg=name)
            else:
                np.testing.assert_array_equal(actual[name], wanted, name)
    return path, receipt
