"""Laws that every operation and pass must obey, checked on the op tables and on random graphs."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from fuzz.generate import generate
from hypothesis import given, settings
from hypothesis import strategies as st
from written import TARGETS, difference

from tfport import UnsupportedError, formats, frontend, passes, targets
from tfport.ir import Builder, ShapeError, dims
from tfport.ir.printer import show
from tfport.ops.evaluation import evaluate
from tfport.options import Options, make_request

TABLES = sorted(path.stem for path in (Path(__file__).parents[1] / "ops").glob("test_*.py"))
ROWS = [
    row for table in TABLES for row in getattr(importlib.import_module(f"ops.{table}"), "ROWS", ())
]


def imported(model, folder):
    source = formats.load(model.save(folder))
    return frontend.import_model(source, make_request(model.inputs, model.outputs)).graph


def assert_same(actual, expected, context, atol=1e-4):
    for got, wanted in zip(actual, expected, strict=True):
        found = difference(got, wanted, max(atol, 2e-2 * (wanted.dtype == np.float16)))
        assert got.dtype == wanted.dtype and not found, f"{context}: {found}"


def assert_fits(value, array, symbols):
    """A size or an element that is known, bounded or equal to another really is."""
    assert (array.dtype, array.ndim) == (value.dtype, value.rank), value.node
    claims = list(zip(value.shape, array.shape, strict=True))
    if value.known is not None:
        claims += zip(value.dims, array.ravel().tolist(), strict=True)
    for dim, size in claims:
        low, high = dims.bounds(dim)
        assert low <= size <= high, value.node
        assert symbols.setdefault(dim, size) == size, value.node


def decomposed(node, arrays):
    with Builder() as builder:
        given = zip(node.inputs, arrays, strict=True)
        # Small integer operands are sizes, which a decomposition may need to know.
        inputs = [
            builder.constant(a)
            if x.is_constant or (i and x.is_tracked)
            else builder.input(a.dtype, a.shape)
            for i, (x, a) in enumerate(given)
        ]
        results = node.op.decompose(*inputs, **node.attrs)
        graph = builder.finish(results if node.op.multiple else [results])
    return evaluate(graph, [a for x, a in zip(inputs, arrays, strict=True) if not x.is_constant])


def check_operations(graph, sample, atol):
    arrays, symbols, outer = dict(zip(graph.inputs, sample, strict=True)), {}, set(graph.nodes)

    def observe(node, results):
        for value, array in zip(node.outputs, results, strict=True):
            assert_fits(value, array, symbols if node in outer else {})
            arrays[value] = array
        operands = [x.array if x.is_constant else arrays.get(x) for x in node.inputs]
        if node.op.decompose and all(array is not None for array in operands):
            try:
                assert_same(decomposed(node, operands), results, node, atol)
            except ShapeError as error:  # Some decompositions are only for the types that need one.
                assert "no kernel" in str(error) or "cannot read" in str(error), node
        return results

    return evaluate(graph, sample, observe)


def check_laws(model, folder, atol=1e-4):
    graph = imported(model, folder)
    optimised = passes.optimize(graph)
    lowered = [targets.target(name).lower(optimised, Options(), set()) for name in TARGETS]
    for feeds, _ in model.samples:
        sample = list(feeds.values())
        expected = check_operations(graph, sample, atol)
        assert_same(check_operations(optimised, sample, atol), expected, show(optimised), atol)
        for rewritten in (passes.unroll_short_loops(optimised), *lowered):
            assert_same(evaluate(rewritten, sample), expected, show(rewritten), atol)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)
def test_types_decompositions_and_passes_agree_on_each_op(row, tmp_path):
    build = row.dynamic_model if row.dynamic else row.static_model
    check_laws(build(producer=row.producer), tmp_path, row.atol)


@settings(max_examples=100)
@given(st.integers(10_000, 1_000_000))
def test_types_decompositions_and_passes_agree_on_random_graphs(tmp_path_factory, seed):
    try:
        check_laws(generate(seed).model(), tmp_path_factory.mktemp("graph"))
    except UnsupportedError as refusal:
        assert "does not fit" not in str(refusal) and "malformed" not in str(refusal)
