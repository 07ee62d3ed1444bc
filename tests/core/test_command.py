"""The command, run as users run it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf
from core.graphs import Saved, tf1
from written import load

import tfport
from tfport import values

EXAMPLE = Path(__file__).parents[2] / "examples" / "detector.pb"


def run(*arguments, before="", **environment):
    script = f"{before}\nfrom tfport.cli import main; main()"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_the_example_converts_with_no_flags_and_without_tensorflow(tmp_path):
    hide = "import sys; sys.modules['tensorflow'] = sys.modules['onnx'] = None"
    done = run("convert", EXAMPLE, "-o", tmp_path / "a b" / "é.TFLite", "--json", before=hide)
    receipt = json.loads(done.stdout)
    assert [x["name"] for x in receipt["outputs"]] == ["boxes", "scores"]
    assert receipt["verification"]["outcome"] == "matches"
    assert "pinned is_training, a training flag, to false" in receipt["decisions"]
    image = np.random.default_rng(0).integers(0, 256, (1, 40, 50, 3), np.uint8)
    with tf.Graph().as_default(), tf1.Session() as session:
        tf.import_graph_def(tf1.GraphDef.FromString(EXAMPLE.read_bytes()), name="")
        expected = session.run("boxes:0", {"image:0": image, "is_training:0": False})
    assert expected.any()
    for model in load(Path(receipt["path"]).rename(tmp_path / "model.tflite")).values():
        np.testing.assert_allclose(model({"image": image})["boxes"], expected, atol=1e-5)


def test_the_same_input_gives_the_same_bytes(tmp_path):
    for seed in "12":
        arguments = ["--input", "image=?,?,?,3", "--no-verify"]
        run("convert", EXAMPLE, "-o", tmp_path / f"{seed}.tflite", *arguments, PYTHONHASHSEED=seed)
    assert (tmp_path / "1.tflite").read_bytes() == (tmp_path / "2.tflite").read_bytes()


def test_help_has_examples_and_needs_no_numpy():
    hide = "import sys; sys.modules['numpy'] = None"
    assert "tfport convert frozen" in run("convert", "--help", before=hide).stdout
    assert tfport.__version__ in run("--version", before=hide).stdout


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["missing.pb"], 1, "missing.pb"),
        ([EXAMPLE, "--output", "boxs"], 2, "Did you mean boxes"),
        ([EXAMPLE, "--input", "image=1,a"], 2, "as a shape"),
        ([EXAMPLE, "--pin", "is_training=true"], 1, "random numbers"),
        ([EXAMPLE, "--nonsense"], 2, "No such option"),
    ],
)
def test_errors_are_short_and_set_the_exit_code(tmp_path, arguments, status, message):
    done = run("convert", *arguments, "-o", tmp_path / "model.tflite")
    assert done.returncode == status
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


def test_names_cannot_drive_the_terminal_and_any_console_works(tmp_path):
    saved = Saved(tmp_path, lambda: tf.tanh(tf1.placeholder(tf.float32, [1]), "yyyyyyy"))
    saved.path.write_bytes(saved.path.read_bytes().replace(b"yyyyyyy", "\x1b[2Jé!".encode()))
    done = run("convert", saved.path, "-o", tmp_path / "m.tflite", PYTHONIOENCODING="ascii")
    assert r"\x1b[2J" in done.stdout and "\x1b" not in done.stdout


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_long_work_shows_progress_on_a_terminal():
    import pty

    script = (
        "import time; from tfport.cli import progress; progress._DELAY_SECONDS = 0\n"
        "with progress.progress_bar() as report: report('verifying', 0.5); time.sleep(1.5)"
    )
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-c", script], stderr=terminal, env=os.environ | {"TERM": "xterm"}
    )
    assert b"verifying" in os.read(screen, 1 << 16)


@pytest.mark.parametrize(
    "text", ["1,?,?,3", "[1, None, None, 3]", "1x-1x-1x3", "\u201c(1,\u22121,?,3)\u201d"]
)
def test_shapes_as_people_type_them(text):
    assert values.parse_inputs([f"x:0={text}", "flag="]) == {"x:0": [1, None, None, 3], "flag": []}


def test_pasted_dashes_and_python_literals():
    pasted = ["\u2013input", "\u2014no-verify", "\u2013o", "-o", "a\u2013b.pb"]
    assert values.with_plain_dashes(pasted) == ["--input", "--no-verify", "-o", "-o", "a\u2013b.pb"]
    assert values.parse_pins(["a=False", "b=[1, 2.5]"]) == {"a": False, "b": [1, 2.5]}
