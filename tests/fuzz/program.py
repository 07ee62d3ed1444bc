"""A random graph as plain data: inputs, and steps that are Python expressions over them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import tensorflow as tf
from oracle import trace
from table import weights

SAMPLES = 2


def integers(*shape, low, high, seed, dtype="int32"):
    return np.random.default_rng(seed).integers(low, high, shape, dtype)


def loop(count, body, state, grows=False):
    """Applies body(i, state) count times. A state that grows does so along its first axis."""
    invariant = tf.TensorShape([None, *state.shape[1:]]) if grows else state.shape

    def step(i, current):
        following = body(i, current)
        following.set_shape(invariant)
        return i + 1, following

    invariants = (tf.TensorShape([]), invariant)
    return tf.while_loop(lambda i, _: i < count, step, (tf.constant(0), state), invariants)[1]


def evaluate(source, variables):
    """The same source runs eagerly while it is generated, and in a graph afterwards."""
    return eval(
        source, {"tf": tf, "weights": weights, "integers": integers, "loop": loop} | variables
    )


@dataclass(frozen=True)
class Input:
    name: str
    shape: tuple[int | None, ...]
    arrays: tuple[np.ndarray, ...]

    def __str__(self):
        lines = [f"{self.name} = placeholder({self.arrays[0].dtype}, {list(self.shape)})"]
        for array in self.arrays:
            values = np.array2string(array.ravel(), 999, precision=4, separator=", ", threshold=12)
            lines.append(f"#   fed {list(array.shape)}: {values}")
        return "\n".join(lines)


@dataclass(frozen=True)
class Step:
    name: str
    source: str
    recipe: str
    exact: bool  # Whether every correct implementation gives the very same floats.

    @property
    def operands(self):
        return list(dict.fromkeys(re.findall(r"\b[xt]\d+\b", self.source)))


@dataclass(frozen=True)
class Program:
    inputs: tuple[Input, ...]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    control_flow: str
    strip_defaults: bool

    def __str__(self):
        header = f"# control flow {self.control_flow}, defaults stripped: {self.strip_defaults}"
        steps = [f"{step.name} = {step.source}" for step in self.steps]
        return "\n".join(
            [header, *map(str, self.inputs), *steps, f"return {', '.join(self.outputs)}"]
        )

    def pruned(self):
        """Without what the outputs do not need. One input stays, since a file needs one."""
        needed = set(self.outputs)
        for step in reversed(self.steps):
            if step.name in needed:
                needed.update(step.operands)
        return replace(
            self,
            inputs=tuple(x for x in self.inputs if x.name in needed) or self.inputs[:1],
            steps=tuple(step for step in self.steps if step.name in needed),
        )

    def model(self):
        def function(*placeholders):
            variables = {
                x.name: tensor for x, tensor in zip(self.inputs, placeholders, strict=True)
            }
            for step in self.steps:
                variables[step.name] = evaluate(step.source, variables)
            return [variables[name] for name in self.outputs]

        first, *others = zip(*(x.arrays for x in self.inputs), strict=True)
        model = trace(
            function,
            *first,
            shapes=[x.shape for x in self.inputs],
            control_flow=self.control_flow,
            strip_defaults=self.strip_defaults,
        )
        for arrays in others:
            model.add_sample(*arrays)
        return model
