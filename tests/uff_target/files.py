"""Looks into written UFF files."""

import json
import subprocess
from pathlib import Path

import netron
from oracle import convert
from written import difference

from tfport.targets.uff import runtime, uff_pb2


def decoded(path):
    return uff_pb2.MetaGraph.FromString(path.read_bytes())


def kinds(entries):
    return {entry.key: entry.value.WhichOneof("kind") for entry in entries}


def operators(path):
    """In execution order, with the function where there is one: Binary:add."""
    nodes = reversed(decoded(path).graphs[0].nodes)
    return [
        ":".join([node.operation, *(f.value.s for f in node.fields if f.key == "func")])
        for node in nodes
        if node.operation not in ("Input", "Const", "MarkOutput")
    ]


def assert_netron_reads(path):
    script = Path(__file__).with_name("decode.mjs")
    printed = subprocess.check_output(["node", "--no-warnings", script, netron.__path__[0], path])
    file = decoded(path)
    assert json.loads(printed) == {
        "nodes": [[n.id, n.operation, n.inputs, kinds(n.fields)] for n in file.graphs[0].nodes],
        "referenced": kinds(file.referenced_data),
    }


def assert_computes(path, samples):
    run = runtime.load(path)
    for feeds, expected in samples:
        actual = run(feeds)
        assert list(actual) == list(expected)
        for name, wanted in expected.items():
            assert difference(actual[name], wanted) is None, name


def check(model, folder, **options):
    """Converts, and holds the file to TensorFlow's results and to netron's decoder."""
    path = convert(model, folder, "uff", **options)
    assert_computes(path, model.samples)
    assert_netron_reads(path)
    return path
