"""Gathers, scatters, sorts, and ops whose sizes depend on data."""

from fuzz.draft import FLOAT, INTEGER, NUMBER, SIGNED, recipe, require


def indices(draft, shapes, limit):
    """Indices below a limit: constant if their shape allows it and chance wills it."""
    require(limit > 0)
    dtype = draft.choice(INTEGER)
    if len(set(shapes)) == 1 and draft.chance(0.5):
        return draft.constant(shapes[0], dtype, low=0, high=limit)
    return draft.exact(f"{draft.add_input(dtype, shapes)} % {limit}")


@recipe(ranks=(1, 6), weight=3)
def gather(draft, x):
    axis = draft.randrange(x.rank)
    batch = draft.randint(0, axis) if draft.chance(0.3) else 0
    extra = tuple(draft.choices([1, 2, 3], k=draft.randint(0, 2)))
    picks = indices(draft, [shape[:batch] + extra for shape in x.shapes], x.least[axis])
    return draft.exact(f"tf.gather({x}, {picks}, axis={axis}, batch_dims={batch})")


@recipe(ranks=(1, 6))
def gather_nd(draft, x):
    depth = draft.randint(1, x.rank)
    shape = (*draft.choices([1, 2, 3], k=draft.randint(0, 2)), depth)
    require(all(x.least))
    return draft.exact(
        f"tf.gather_nd({x}, {indices(draft, [shape] * len(x.shapes), min(x.least[:depth]))})"
    )


@recipe(SIGNED, ranks=(1, 5))
def scatter(draft, x):
    require(all(x.least))
    updates = draft.add_input(x.dtype, [(2, *shape[1:]) for shape in x.shapes])
    if x.least[0] > 1 and draft.chance(0.4):
        rows = [[row] for row in draft.sample(range(x.least[0]), 2)]
        return draft.exact(f"tf.tensor_scatter_nd_update({x}, {rows}, {updates})")
    rows = indices(draft, [(2, 1)] * len(x.shapes), x.least[0])
    return draft.rounded(
        f"tf.tensor_scatter_nd_{draft.one_of('add add sub max')}({x}, {rows}, {updates})"
    )


@recipe(SIGNED, ranks=(1, 5), weight=0.7)
def segments(draft, x):
    ids = indices(draft, [shape[:1] for shape in x.shapes], 3)
    return draft.rounded(
        f"tf.math.unsorted_segment_{draft.one_of('sum sum prod max')}({x}, {ids}, 3)"
    )


@recipe(INTEGER, ranks=(0, 4), weight=2)
def one_hot(draft, x):
    return draft.exact(f"tf.one_hot({x}, {draft.randint(1, 4)}, axis={draft.randint(-1, x.rank)})")


@recipe(NUMBER, ranks=(1, 6), jumps=True)
def top_k(draft, x):
    k = draft.choice([min(x.least[-1], draft.randint(1, 3)), f"tf.minimum(tf.shape({x})[-1], 3)"])
    return draft.exact(f"tf.math.top_k({x}, {k}).{draft.one_of('values indices')}")


@recipe(SIGNED, ranks=(2, 5), weight=0.5)
def reverse_sequence(draft, x):
    batch, time = draft.sample(range(x.rank), 2)
    lengths = indices(draft, [(shape[batch],) for shape in x.shapes], x.least[time] + 1)
    return draft.exact(f"tf.reverse_sequence({x}, {lengths}, {time}, {batch})")


@recipe(("bool",), ranks=(1, 5), weight=3)
def where(draft, x):
    return draft.exact(f"tf.where({x})")


@recipe(ranks=(1, 5), jumps=True, weight=1.5)
def mask(draft, x):
    if x.dtype in SIGNED and draft.chance(0.6):
        kept = draft.exact(f"tf.reduce_max({x}, {list(range(1, x.rank))})")
        kept = draft.exact(f"{kept} > 0")
    else:
        kept = draft.add_input("bool", [shape[:1] for shape in x.shapes])
    if draft.chance(0.5):
        return draft.exact(f"tf.boolean_mask({x}, {kept})")
    return draft.exact(f"tf.gather({x}, tf.where({kept})[:, 0])")


@recipe(INTEGER, ranks=(1, 2))
def unique(draft, x):
    return draft.exact(f"tf.unique(tf.reshape({x}, [-1]))[{draft.randrange(2)}]")


@recipe(FLOAT, ranks=(1, 1), jumps=True, weight=3)
def suppress(draft, x):
    boxes = draft.add_input("float32", [(*shape, 4) for shape in x.shapes])
    thresholds = f"{draft.choice([0.0713, 0.3137])}, {draft.choice([-0.937, 0.137])}"
    kept = draft.exact(
        f"tf.image.non_max_suppression({boxes}, {x}, {draft.randint(1, 5)}, {thresholds})"
    )
    return draft.exact(f"tf.gather({boxes}, {kept})")
