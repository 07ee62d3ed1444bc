"""The Python that a receipt gives runs the file."""

import json

import pytest
import tensorflow as tf
from click.testing import CliRunner
from profiles.models import freeze, tf1
from written import TARGETS

import tfport
from tfport.cli.convert import convert

ODD_NAME = "x'); raise SystemExit #\n\"é"


@pytest.fixture
def model(tmp_path):
    def build():
        x = tf1.placeholder(tf.float32, [None, 3], "x")
        count = tf1.placeholder(tf.int32, [], "count")
        tf.add(x, tf.cast(count, tf.float32) + 2, "sum")
        tf.add(count, 5, "more")

    return freeze(tmp_path / "model.pb", build)


def outputs_of(code):
    exec(code, variables := {})
    return {name: array.tolist() for name, array in variables["outputs"].items()}


@pytest.mark.parametrize("target", TARGETS)
def test_it_runs_whatever_the_names(model, target):
    path = model.with_name(f"it's \\ a.{target}")
    rename = {"x": ODD_NAME, "sum": ODD_NAME * 2}
    receipt = tfport.convert(model, path, outputs=["sum", "more"], rename=rename, verify=False)
    assert outputs_of(receipt.python()) == {ODD_NAME * 2: [[2, 2, 2]], "more": 5}


def test_the_command_prints_it(model):
    words = [str(model), "-o", str(model.with_suffix(".tflite")), "--no-verify", "--python"]
    words += ["--output", "sum,more"]
    printed = CliRunner().invoke(convert, words).stdout.partition("\n\n")[2]
    assert outputs_of(printed) == {"sum": [[2, 2, 2]], "more": 5}
    assert json.loads(CliRunner().invoke(convert, [*words, "--json"]).stdout)["python"] == printed
