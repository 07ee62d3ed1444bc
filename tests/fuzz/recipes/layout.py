"""Ops that move elements to fixed places, and arithmetic on shapes."""

from fuzz.draft import NUMBER, SIGNED, recipe, require


def size(draft, x, axis):
    """A dimension, as a number where it can be one and chance wills it."""
    if x.shape[axis] is not None and draft.chance(0.5):
        return str(x.shape[axis])
    return f"tf.shape({x})[{axis}]"


@recipe(ranks=(2, 6), weight=4)
def transpose(draft, x):
    return draft.exact(f"tf.transpose({x}, {draft.sample(range(x.rank), x.rank)})")


@recipe(ranks=(1, 6), weight=4)
def reshape(draft, x):
    sizes = [size(draft, x, axis) for axis in range(x.rank)]
    axis = draft.randrange(x.rank)
    factors = [n for n in (2, 3) if all(shape[axis] % n == 0 for shape in x.shapes)]
    if factors and draft.chance(0.6):
        factor = draft.choice(factors)
        sizes[axis : axis + 1] = draft.sample([str(factor), f"{sizes[axis]} // {factor}"], 2)
    elif draft.chance(0.2):
        draft.shuffle(sizes)
    else:
        end = axis + draft.randint(2, 3)
        sizes[axis:end] = [" * ".join(sizes[axis:end])]
    if all(x.least) and draft.chance(0.5):
        sizes[draft.randrange(len(sizes))] = "-1"
    return draft.exact(f"tf.reshape({x}, [{', '.join(sizes)}])")


@recipe(weight=2)
def expand_or_squeeze(draft, x):
    ones = [axis for axis, n in enumerate(x.shape) if n == 1]
    if ones and draft.chance(0.7):
        return draft.exact(f"tf.squeeze({x}, {draft.sample(ones, draft.randint(1, len(ones)))})")
    return draft.exact(f"tf.expand_dims({x}, {draft.axis(x.rank + 1)})")


@recipe(ranks=(1, 6), weight=4)
def strided_slice(draft, x):
    def key(least):
        if least and draft.chance(0.2):
            return str(draft.axis(least))
        if draft.chance(0.35):
            return ":"
        bounds = [
            draft.choice(["", "", draft.randint(0, least // 2), -least - 2]),
            draft.choice(["", "", -1, least, 99]),
        ]
        stride = draft.choice([1, 1, 1, 2, 3, -1, -2])
        if draft.chance(0.06):
            bounds[draft.randrange(2)] = draft.scalar()
        begin, end = bounds[:: 1 if stride > 0 else -1]
        return f"{begin}:{end}:{stride}"

    keys = [key(least) for least in x.least]
    if draft.chance(0.3):
        start = draft.randrange(x.rank)
        keys[start : start + draft.randint(0, 2)] = ["..."]
    if draft.chance(0.2):
        keys.insert(draft.randint(0, len(keys)), "None")
    return draft.exact(f"{x}[{', '.join(keys)}]")


@recipe(ranks=(1, 6))
def plain_slice(draft, x):
    begin = [draft.randint(0, n // 2) for n in x.least]
    sizes = [draft.choice([-1, (n - b + 1) // 2]) for n, b in zip(x.least, begin, strict=True)]
    return draft.exact(f"tf.slice({x}, {begin}, {sizes})")


@recipe(ranks=(1, 6), weight=3)
def concat(draft, x):
    axis = draft.axis(x.rank)
    parts = [x, draft.like(x)]
    shape = x.shape
    shape[axis] = draft.randint(0, 3)
    if None not in shape:
        parts.insert(draft.randint(0, 2), draft.constant(shape, x.dtype))
    return draft.exact(f"tf.concat([{', '.join(map(str, parts))}], {axis})")


@recipe(ranks=(0, 5))
def stack(draft, x):
    return draft.exact(f"tf.stack([{x}, {draft.like(x)}], {draft.axis(x.rank + 1)})")


@recipe(ranks=(1, 6), weight=2)
def split(draft, x):
    axis = draft.axis(x.rank)
    if x.shape[axis] and draft.chance(0.4):
        return draft.exact(
            f"tf.unstack({x}, {x.shape[axis]}, {axis})[{draft.randrange(x.shape[axis])}]"
        )
    even = all(shape[axis] % 2 == 0 for shape in x.shapes)
    parts = f"tf.split({x}, {2 if even else draft.sample([x.least[axis] // 2, -1], 2)}, {axis})"
    if draft.chance(0.4):
        return draft.exact(f"tf.concat({parts}[::-1], {axis})")
    return draft.exact(f"{parts}[{draft.randrange(2)}]")


@recipe(ranks=(1, 6))
def tile(draft, x):
    return draft.exact(f"tf.tile({x}, {draft.choices([1, 1, 2, 3], k=x.rank)})")


@recipe(ranks=(0, 4))
def broadcast(draft, x):
    sizes = ["3" if n == 1 else size(draft, x, axis) for axis, n in enumerate(x.shape)]
    return draft.exact(f"tf.broadcast_to({x}, [{', '.join([draft.one_of('1 2'), *sizes])}])")


@recipe(NUMBER, ranks=(1, 6), weight=2)
def pad(draft, x):
    mode = draft.one_of("CONSTANT CONSTANT REFLECT SYMMETRIC")
    limits = [2 if mode == "CONSTANT" else min(2, max(n - 1, 0)) for n in x.least]
    paddings = [[draft.randint(0, n) * draft.chance(0.6) for _ in range(2)] for n in limits]
    return draft.exact(f"tf.pad({x}, {paddings}, {mode!r}, {draft.choice([0, 0, 3])})")


@recipe(ranks=(1, 6))
def reverse(draft, x):
    return draft.exact(f"tf.reverse({x}, {draft.axes(x.rank)})")


@recipe(SIGNED, ranks=(1, 6), weight=0.5)
def roll(draft, x):
    require(all(x.least))
    return draft.exact(f"tf.roll({x}, {draft.randint(-5, 5)}, {draft.axis(x.rank)})")


@recipe(SIGNED, ranks=(2, 6), weight=0.5)
def band(draft, x):
    lower, upper = (draft.randint(-1, min(n, 2)) for n in x.least[-2:])
    return draft.exact(f"tf.linalg.band_part({x}, {lower}, {upper})")


@recipe(ranks=(1, 6), weight=2)
def from_shape(draft, x):
    n = f"tf.shape({x})[{draft.axis(x.rank)}]"
    formula = draft.choice(
        [
            n,
            f"({n} + 1) // 2",
            f"{n} * 2 + 1",
            f"tf.maximum({n} - 2, 1)",
            f"{n} % 3 + 1",
            f"tf.minimum({n}, 3)",
        ]
    )
    sources = [
        f"tf.shape({x}, 'int64')",
        f"tf.size({x})",
        f"tf.range({formula})",
        f"tf.fill([{formula}, 2], 1.5)",
        f"tf.raw_ops.OnesLike(x={x})",
        f"{x}[..., :{formula}]",
        f"tf.tile({draft.constant([1, 3])}, [{formula}, 1])",
    ]
    return draft.exact(draft.choice(sources))


@recipe(SIGNED, ranks=(1, 6))
def add_positions(draft, x):
    return draft.rounded(f"{x} + tf.cast(tf.range(tf.shape({x})[-1]), {x.dtype!r})")
