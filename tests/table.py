"""The vocabulary of the tables of ops: a row is a function with its example inputs."""

import contextlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
import tensorflow as tf
from oracle import TARGETS, check, trace
from tensorflow.python.framework import op_def_registry


@dataclass(frozen=True)
class Feed:
    """An input of a row. Anything else that a row passes to an op is a constant."""

    draw: Callable[[np.random.Generator], np.ndarray]
    keeps_shape: bool = False

    def array(self, position):
        return np.asarray(self.draw(np.random.default_rng(position)))


def floats(*shape, low=-2.0, high=2.0, dtype="float32"):
    return Feed(lambda rng: np.asarray(rng.uniform(low, high, shape), dtype))


def positive(*shape):
    return floats(*shape, low=0.2, high=3.0)


def ints(*shape, low=-9, high=10, dtype="int32"):
    return Feed(lambda rng: rng.integers(low, high, shape, dtype))


def bools(*shape):
    return Feed(lambda rng: rng.random(shape) < 0.5)


def typed(dtype, *shape):
    """Small values of any type."""
    if dtype == "bool":
        return bools(*shape)
    if dtype.startswith("float"):
        return floats(*shape, dtype=dtype)
    return ints(*shape, low=0 if dtype.startswith("u") else -9, dtype=dtype)


def given(values, dtype=None):
    """These very values; float32 and int32 unless told otherwise."""
    array = np.asarray(values)
    dtype = dtype or {"f": "float32", "i": "int32", "b": "bool"}[array.dtype.kind]
    return Feed(lambda rng: np.asarray(values, dtype))


def sizes(values, dtype=None):
    """An input whose length decides a rank, so that it cannot be dynamic."""
    return Feed(given(values, dtype).draw, keeps_shape=True)


def weights(*shape, low=-1.0, high=1.0, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(low, high, shape).astype("float32")


@dataclass(frozen=True)
class Row:
    name: str
    function: Callable
    feeds: tuple[Feed, ...]
    dynamic: bool = True
    atol: float = 1e-4
    producer: int | None = None

    def arrays(self):
        return [feed.array(position) for position, feed in enumerate(self.feeds)]

    def static_model(self, **options):
        return trace(self.function, *self.arrays(), **options)

    def dynamic_model(self, **options):
        """No dimension is declared. A second, smaller sample is added if the row admits one."""
        pairs = list(zip(self.feeds, self.arrays(), strict=True))
        shapes = [x.shape if feed.keeps_shape else [None] * x.ndim for feed, x in pairs]
        model = trace(self.function, *self.arrays(), shapes=shapes, strip_defaults=True, **options)
        for axes in (slice(None), slice(0, -1), slice(0, 1)):
            with contextlib.suppress(tf.errors.OpError):
                model.add_sample(*(x if f.keeps_shape else _trimmed(x, axes) for f, x in pairs))
                break
        return model

    def constant_model(self, **options):
        """The inputs are constants, so that the results come from tfport's own evaluation."""

        def function(passed_through):
            return -passed_through, self.function(*map(tf.constant, self.arrays()))

        return trace(function, np.ones(1, "float32"), **options)

    def check(self, form, folder, target, **options):
        build = {
            "static": self.static_model,
            "dynamic": self.dynamic_model,
            "constant": self.constant_model,
        }[form]
        check(build(producer=self.producer, **options), folder, target, atol=self.atol)


def _trimmed(array, axes):
    ends = list(array.shape)
    ends[axes] = [size - 1 if size > 1 else size for size in ends[axes]]
    return np.array(array[tuple(map(slice, ends))])


def row(name, function, *feeds, **settings):
    return Row(name, function, feeds, **settings)


def op(op_name, /, *operands, keep=None, dynamic=True, atol=1e-4, **attributes):
    """A row for one raw op. `keep` limits the outputs to the first few."""
    raw = getattr(tf.raw_ops, op_name)
    arguments = dict(zip(inspect.signature(raw).parameters, operands, strict=False)) | attributes
    leaves = tf.nest.flatten(arguments)
    feeds = tuple(leaf for leaf in leaves if isinstance(leaf, Feed))

    def function(*tensors):
        remaining = iter(tensors)
        filled = [next(remaining) if isinstance(leaf, Feed) else leaf for leaf in leaves]
        return tf.nest.flatten(raw(**tf.nest.pack_sequence_as(arguments, filled)))[:keep]

    labels = [*map(_label, operands), *(f"{k}={_label(v)}" for k, v in attributes.items())]
    removed = op_def_registry.get(op_name).deprecation.version
    producer = removed - 1 if removed else None
    return Row(f"{op_name}({','.join(labels)})", function, feeds, dynamic, atol, producer)


def _label(value):
    if isinstance(value, Feed):
        array = value.array(0)
        return f"{array.dtype}[{_label(array.shape)[1:-1]}]"
    if isinstance(value, np.ndarray):
        return f"const{_label(value.shape)}"
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_label, value))}]"
    return value.name if isinstance(value, tf.DType) else str(value)


def each_case(rows):
    """Parametrises a test by `case`, `form` and `target`. Folding is the same for all targets."""
    parameters = []
    for case in rows:
        has_dimensions = any(array.ndim for array in case.arrays())
        forms = ["static", "dynamic"] if case.dynamic and has_dimensions else ["static"]
        pairs = [(form, target) for form in forms for target in TARGETS]
        for form, target in [*pairs, ("constant", TARGETS[0])]:
            parameters.append(pytest.param(case, form, target, id=f"{case.name}-{form}-{target}"))
    return pytest.mark.parametrize(("case", "form", "target"), parameters)
