"""Runs an .onnx file on onnxruntime."""

import functools
import os
from collections.abc import Callable
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read once, on import

import onnxruntime

Arrays = dict[str, np.ndarray]


def load(path: Path) -> Callable[[Arrays], Arrays]:
    try:
        return _start(path)
    except Exception as error:  # onnxruntime's errors have no base class of their own
        if "NMS_TRT" not in str(error):
            raise
    from tfport.targets.onnx.tensorrt import stages

    return stages.load(path, _start)


def _start(model: Path | bytes) -> Callable[[Arrays], Arrays]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Without it, sums over int8 weights saturate on x86 processors that lack VNNI.
    options.add_session_config_entry("session.x64quantprecision", "1")
    start = functools.partial(onnxruntime.InferenceSession, providers=["CPUExecutionProvider"])
    try:
        session = start(model, options)
    except Exception as error:
        if "replace the existing tensor" not in str(error):
            raise
        # That setting fails on int8 weights with one zero point, so these stay float operators.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        session = start(model, options)
    names = [output.name for output in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))
