"""Runs command lines in this process, and reads the files that they write."""

import contextlib
import io
import logging
import shlex
from typing import NamedTuple
from unittest import mock

from ai_edge_litert.interpreter import Interpreter

from tfport.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def attempt(line):
    words = shlex.split(line, comments=True)
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.multiple("sys", argv=words, stdout=out, stderr=err))
        stack.enter_context(
            mock.patch.object(logging.getLogger("tfport"), "handlers", [logging.StreamHandler(err)])
        )
        try:
            main()
        except SystemExit as stop:
            return Outcome(stop.code, *(stream.buffer.getvalue().decode() for stream in (out, err)))


def succeed(line):
    outcome = attempt(line)
    assert outcome.code == 0, f"{line}\n{outcome.err}"
    return outcome


def ends(model):
    """(name, dtype, scale, zero point) of a TFLite file's inputs and of its outputs, in order."""
    interpreter = Interpreter(
        model_content=model if isinstance(model, bytes) else model.read_bytes()
    )
    return [
        [
            (x["name"], x["dtype"].__name__, round(x["quantization"][0], 7), x["quantization"][1])
            for x in side
        ]
        for side in (interpreter.get_input_details(), interpreter.get_output_details())
    ]


def invoke(model, *arrays):
    """By position, as apps do."""
    interpreter = Interpreter(
        model_content=model if isinstance(model, bytes) else model.read_bytes()
    )
    interpreter.allocate_tensors()
    for x, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(x["index"], array)
    interpreter.invoke()
    return [interpreter.get_tensor(x["index"]) for x in interpreter.get_output_details()]
