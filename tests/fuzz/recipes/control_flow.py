"""Conds and loops whose bodies are made by the other recipes."""

import numpy as np

from fuzz.draft import SIGNED, recipe, require


def body(draft, x, accept):
    with draft.nested():
        for _ in range(draft.randint(1, 2)):
            x = draft.extend(x, accept)
    return x


def same_type(x):
    return lambda y: (y.dtype, y.rank) == (x.dtype, x.rank)


def same_shape(x):
    return lambda y: (y.dtype, y.shapes) == (x.dtype, x.shapes)


def predicate(draft, x):
    if draft.chance(0.15):
        return f"tf.constant({draft.chance(0.5)})"
    if x.rank and draft.chance(0.25):
        axis = draft.axis(x.rank)
        return f"tf.shape({x})[{axis}] > {x.least[axis]}"
    if x.dtype in SIGNED and not draft.depth and draft.chance(0.5):
        total = draft.rounded(f"tf.reduce_sum({x})")
        return draft.exact(f"{total} > 0")
    return draft.scalar("bool")


def count(draft):
    return draft.randint(0, 4) if draft.chance(0.5) else f"{draft.scalar()} % 4"


@recipe(weight=2.5, nests=True)
def cond(draft, x):
    accept = draft.choice([same_type, same_shape])(x)
    branches = f"lambda: {body(draft, x, accept)}, lambda: {body(draft, x, accept)}"
    return draft.rounded(f"tf.cond({predicate(draft, x)}, {branches})")


@recipe(weight=0.5, nests=True)
def case(draft, x):
    branches = ", ".join(f"lambda: {body(draft, x, same_shape(x))}" for _ in range(3))
    return draft.rounded(f"tf.switch_case({draft.scalar()} % 4, [{branches}])")


@recipe(weight=2, nests=True)
def while_loop(draft, x):
    state, counter = draft.parameter("s", x.arrays), f"i{draft.depth}"
    following = body(draft, state, same_shape(x))
    if x.dtype in SIGNED:
        following = (
            f"{following}{draft.choice(['', f' + {x}', f' - tf.cast({counter}, {x.dtype!r})'])}"
        )
    return draft.rounded(f"loop({count(draft)}, lambda {counter}, {state}: {following}, {x})")


@recipe(ranks=(1, 4), weight=0.5, nests=True)
def growing_loop(draft, x):
    return draft.exact(
        f"loop({count(draft)}, lambda _, s: tf.concat([s, {x}[:1]], 0), {x}, grows=True)"
    )


@recipe(ranks=(1, 5), weight=1.5, nests=True)
def map_rows(draft, x):
    require(x.least[0])
    element = draft.parameter("row", [np.asarray(array[0]) for array in x.arrays])
    result = body(draft, element, lambda y: True)
    return draft.rounded(
        f"tf.map_fn(lambda {element}: {result}, {x}, fn_output_signature={result.dtype!r})"
    )


@recipe(SIGNED, ranks=(1, 5), nests=True)
def scan(draft, x):
    require(x.least[0])
    state = draft.parameter("s", [np.asarray(array[0]) for array in x.arrays])
    following = f"tf.ensure_shape({body(draft, state, same_shape(state))} + row, {state}.shape)"
    return draft.rounded(
        f"tf.{draft.one_of('scan scan foldl')}(lambda {state}, row: {following}, {x})"
    )
