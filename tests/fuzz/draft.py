"""A program under construction, and what recipes use to extend it."""

import random
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fuzz.program import SAMPLES, Input, Step
from fuzz.rehearsal import Rehearsal, Rejected

FLOAT, INTEGER = ("float32",), ("int32", "int64")
SIGNED = FLOAT + INTEGER
NUMBER = (*SIGNED, "uint8")
ANY = (*NUMBER, "bool")
DEEPEST_NESTING = 2


@dataclass(frozen=True)
class Value:
    """A name or an expression, with its contents in each sample."""

    source: str
    arrays: tuple[np.ndarray, ...]

    def __str__(self):
        return self.source

    @property
    def dtype(self):
        return self.arrays[0].dtype.name

    @property
    def rank(self):
        return self.arrays[0].ndim

    @property
    def shapes(self):
        return [array.shape for array in self.arrays]

    @property
    def shape(self):
        """None where the samples differ."""
        return [s[0] if len(set(s)) == 1 else None for s in zip(*self.shapes, strict=True)]

    @property
    def least(self):
        return [min(sizes) for sizes in zip(*self.shapes, strict=True)]


@dataclass(frozen=True)
class Recipe:
    extend: Callable
    dtypes: tuple[str, ...]
    ranks: range
    weight: float
    jumps: bool  # Whether the result is discontinuous in a float operand.
    nests: bool


def recipe(dtypes=ANY, ranks=(0, 6), weight=1, jumps=False, nests=False):
    """Declares a function (draft, operand) -> Value, and the operands that it takes."""
    allowed = range(ranks[0], ranks[1] + 1)
    return lambda extend: Recipe(extend, dtypes, allowed, weight, jumps, nests)


def require(condition):
    if not condition:
        raise Rejected("the operand does not suit")


class Draft(random.Random):
    def __init__(self, seed, recipes):
        super().__init__(seed)
        self.inputs, self.steps, self.values = [], [], []
        self.depth = 0
        self._recipes = recipes
        self._recipe_name = None
        self._rehearsal = Rehearsal()

    def chance(self, probability):
        return self.random() < probability

    def one_of(self, words):
        return self.choice(words.split())

    def axis(self, rank):
        return self.randrange(-rank, rank)

    def axes(self, rank):
        chosen = self.sample(range(rank), self.randint(min(1, rank), rank))
        return [axis - rank * self.chance(0.3) for axis in chosen]

    def constant(self, shape, dtype="float32", low=None, high=None):
        """The source of a random constant."""
        arguments = [*map(str, shape), f"seed={self.randrange(100)}"]
        if dtype == "bool":
            return f"tf.constant(weights({', '.join(arguments)}) > 0)"
        if dtype == "float32":
            arguments += [f"{k}={v}" for k, v in [("low", low), ("high", high)] if v is not None]
            return f"weights({', '.join(arguments)})"
        if low is None:
            low = 0 if dtype == "uint8" else -4
        return f"integers({', '.join(arguments)}, low={low}, high={high or 5}, dtype={dtype!r})"

    def add_input(self, dtype, shapes, dynamic=()):
        """An input with one shape per sample. Sizes that vary are dynamic, as are those named."""
        rng = np.random.default_rng(self.getrandbits(32))
        arrays = [rng.uniform(-2, 2, shape) for shape in shapes]
        if dtype != "float32":
            spread = {"bool": lambda a: a > 0, "uint8": lambda a: (a + 2) * 63}
            arrays = map(spread.get(dtype, lambda a: a * 3), arrays)
        elif self.chance(0.25):  # Quarters give exact ties, zeros and halves.
            arrays = [np.round(array * 4) / 4 for array in arrays]
        value = Value(f"x{len(self.inputs)}", tuple(np.asarray(a).astype(dtype) for a in arrays))
        declared = tuple(None if axis in dynamic else n for axis, n in enumerate(value.shape))
        self.inputs.append(Input(value.source, declared, value.arrays))
        self._rehearsal.bind(value.source, value.arrays)
        self.values.append(value)
        return value

    def scalar(self, dtype="int32"):
        """A new scalar that is only known at run time."""
        return self.add_input(dtype, [()] * SAMPLES)

    def like(self, x, dtype=None):
        """A value with the shape of x: an earlier one, or a new input."""
        dtype = dtype or x.dtype
        found = [v for v in self.values if v.shapes == x.shapes and v.dtype == dtype and v is not x]
        return self.choice(found) if found and self.chance(0.8) else self.add_input(dtype, x.shapes)

    def partner(self, x, dtype=None):
        """Something that broadcasts with x."""
        dtype = dtype or x.dtype
        if self.chance(0.35):
            return self.like(x, dtype)
        kept = [self.chance(0.6) for _ in range(self.randint(0, x.rank))]
        leading = (self.randint(1, 2),) * (len(kept) == x.rank < 6 and self.chance(0.2))

        def thinned(shape):
            tail = zip(shape[x.rank - len(kept) :], kept, strict=True)
            return leading + tuple(n if keep and n is not None else 1 for n, keep in tail)

        if self.chance(0.3):
            return self.add_input(dtype, [thinned(shape) for shape in x.shapes])
        return self.constant(thinned(x.shape), dtype)

    def exact(self, source):
        return self._emit(source, exact=True)

    def rounded(self, source):
        return self._emit(source, exact=False)

    def _emit(self, source, exact):
        if self.depth:
            return Value(f"({source})", self._rehearsal.peek(source))
        step = Step(f"t{len(self.steps)}", source, self._recipe_name, exact)
        self._rehearsal.perform(step)
        self.steps.append(step)
        self.values.append(Value(step.name, self._rehearsal.arrays(step.name)))
        return self.values[-1]

    @contextmanager
    def nested(self):
        """Inside, recipes give expressions instead of steps, for a branch or a loop's body."""
        self.depth += 1
        try:
            yield
        finally:
            self.depth -= 1

    def parameter(self, prefix, arrays):
        """A lambda's parameter, with stand-in contents for trying recipes on it."""
        value = Value(f"{prefix}{self.depth}", tuple(arrays))
        self._rehearsal.bind(value.source, value.arrays)
        return value

    def extend(self, x, accept=lambda result: True):
        """Applies some recipe to x, or returns x if none is found to work."""
        suitable = [r for r in self._recipes if self._suits(r, x)]
        for chosen in self.choices(suitable, [r.weight for r in suitable], k=6):
            if not self.depth:
                self._recipe_name = chosen.extend.__name__
            try:
                result = chosen.extend(self, x)
            except Rejected:
                continue
            if accept(result):
                return result
        return x

    def _suits(self, candidate, x):
        if candidate.nests and self.depth >= DEEPEST_NESTING:
            return False
        if candidate.jumps and self.depth:  # The rehearsal cannot nudge inside an expression.
            return False
        return x.dtype in candidate.dtypes and x.rank in candidate.ranks
