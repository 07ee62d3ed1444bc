"""Runs steps eagerly, and rejects those on which two correct implementations could disagree.

Beside each sample run two copies whose inexact results are nudged in opposite directions, by
somewhat more than rounding would. A step is kept only if all three still agree. That rules out
floors and comparisons at a boundary, near ties and ill-conditioned arithmetic alike.
"""

import zlib

import numpy as np
import tensorflow as tf
from written import ATOL, RTOL, difference

from fuzz.program import SAMPLES, evaluate

NUDGE = 3e-6
LARGEST = {"f": 100, "i": 100_000, "u": 255, "b": 1}
MOST_ELEMENTS, HIGHEST_RANK = 6000, 6
TENSORFLOW_ERRORS = (tf.errors.OpError, ValueError, TypeError)


class Rejected(Exception):
    """The step is invalid, or too large or unstable to be judged."""


class Rehearsal:
    def __init__(self):
        self._runs = [({}, {}, {}) for _ in range(SAMPLES)]

    def bind(self, name, arrays):
        for runs, array in zip(self._runs, arrays, strict=True):
            tensor = tf.constant(array)
            for variables in runs:
                variables[name] = tensor

    def arrays(self, name):
        return tuple(np.asarray(plain[name]) for plain, _, _ in self._runs)

    def peek(self, source):
        """The value of an expression in each sample, without keeping it."""
        return tuple(np.asarray(_run(source, plain)) for plain, _, _ in self._runs)

    def perform(self, step):
        results = [_perform(step, *runs) for runs in self._runs]
        if len({tensors[0].shape.rank for tensors in results}) > 1:
            raise Rejected("the rank varies")
        for runs, tensors in zip(self._runs, results, strict=True):
            for variables, tensor in zip(runs, tensors, strict=True):
                variables[step.name] = tensor


def rehearse(program):
    rehearsal = Rehearsal()
    for x in program.inputs:
        rehearsal.bind(x.name, x.arrays)
    for step in program.steps:
        rehearsal.perform(step)
    return rehearsal


def _run(source, variables):
    try:
        tensor = tf.convert_to_tensor(evaluate(source, variables))
    except TENSORFLOW_ERRORS as error:
        raise Rejected(str(error)) from error
    array = np.asarray(tensor)
    if array.size > MOST_ELEMENTS or array.ndim > HIGHEST_RANK:
        raise Rejected("too large")
    if not (np.abs(array.astype("float64")) <= LARGEST[array.dtype.kind]).all():
        raise Rejected("not moderate")
    return tensor


def _perform(step, plain, *nudged):
    result = _run(step.source, plain)
    expected = np.asarray(result)
    tensors = [result]
    for direction, variables in zip((1, -1), nudged, strict=True):
        untouched = all(variables[name] is plain[name] for name in step.operands)
        tensor = result if untouched else _run(step.source, variables)
        if not step.exact and expected.dtype.kind == "f" and expected.size:
            tensor = tf.constant(_nudge(np.asarray(tensor), step.name, direction))
        if difference(np.asarray(tensor), expected, ATOL / 2, RTOL / 2):
            raise Rejected("unstable")
        tensors.append(tensor)
    return tensors


def _nudge(array, name, direction):
    noise = np.random.default_rng(zlib.crc32(name.encode())).choice([-1, -0.6, 0.6, 1], array.shape)
    scale = np.abs(array) + np.abs(array).mean() + 0.1
    return np.asarray(array + direction * NUDGE * scale * noise, array.dtype)
