"""Symbolic dimensions must agree with the integers that they stand for."""

import math
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfport.ir import ShapeError, dims

OPERATIONS = {
    "+": (operator.add, operator.add),
    "-": (operator.sub, operator.sub),
    "*": (operator.mul, operator.mul),
    "//": (operator.floordiv, operator.floordiv),
    "%": (operator.mod, operator.mod),
    "min": (dims.minimum, min),
    "max": (dims.maximum, max),
}
trees = st.recursive(
    st.sampled_from("abc") | st.integers(-6, 12),
    lambda inner: st.tuples(st.sampled_from(list(OPERATIONS)), inner, inner),
    max_leaves=8,
)
sizes = st.fixed_dictionaries({name: st.integers(0, 40) for name in "abc"})


def fold(tree, leaves, side):
    if not isinstance(tree, tuple):
        return leaves.get(tree, tree)
    return OPERATIONS[tree[0]][side](*(fold(operand, leaves, side) for operand in tree[1:]))


def value_of(dim, known):
    def of_symbol(symbol):
        if not symbol.kind:
            return known[symbol.name]
        function = {"floor_div": operator.floordiv, "min": min, "max": max}[symbol.kind]
        return function(*(value_of(operand, known) for operand in symbol.operands))

    if isinstance(dim, int):
        return dim
    return sum(k * math.prod(map(of_symbol, product)) for product, k in dim.terms.items())


@given(trees, sizes)
def test_arithmetic_and_bounds_hold_for_any_sizes(tree, known):
    try:
        expected = fold(tree, known, 1)
    except ZeroDivisionError:
        return
    dim = fold(tree, {name: dims.unknown(0, 40, name) for name in "abc"}, 0)
    low, high = dims.bounds(dim)
    assert value_of(dim, known) == expected
    assert low <= expected <= high


def test_padding_to_a_limit_gives_a_fixed_size():
    kept = dims.minimum(dims.unknown(), 100)
    assert kept + (100 - kept) == 100
    assert dims.at_most(0, 100 - kept)


def test_two_strides_equal_one():
    height = dims.unknown()
    assert dims.ceil_div(dims.ceil_div(height, 2), 2) == dims.ceil_div(height, 4)


def test_a_product_divides_exactly():
    batch, height = dims.unknown(), dims.unknown()
    assert (batch * (height + 2) * 6) // (batch * 3) == 2 * height + 4


def test_fixed_sizes_that_differ_do_not_broadcast():
    with pytest.raises(ShapeError, match=r"\[2,3\] and \[4\]"):
        dims.broadcast([(2, 3), (4,)])
