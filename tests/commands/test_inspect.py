"""tfport inspect."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from commands import models
from commands.shell import attempt, succeed

import tfport
from tfport.inspection.dot import as_dot
from tfport.targets import listing

PARAMETERS = (27 * 8 + 8) + (72 * 16 + 16) + (16 * 4 + 4)
MULTIPLY_ADDS = 16 * 16 * 27 * 8 + 8 * 8 * 72 * 16 + 16 * 4


@pytest.mark.parametrize("suffix", ["pb", "tflite", "onnx", "uff"])
def test_every_format_has_the_same_facts(suffix):
    Path("m.pb").write_bytes(models.classifier())
    if suffix != "pb":
        tfport.convert("m.pb", f"m.{suffix}", verify=False)
    report = json.loads(succeed(f"tfport inspect m.{suffix} --json --find softmax").out)
    ends = [(x["name"], x["dtype"], x["shape"]) for x in report["inputs"] + report["outputs"]]
    assert ends == [("image", "float32", [None, 32, 32, 3]), ("softmax", "float32", [None, 4])]
    assert (report["parameters"], report["multiply_adds"]) == (PARAMETERS, MULTIPLY_ADDS)
    assert [x["shape"] for x in report["tensors"]] == [[None, 4]]


def test_it_ends_with_a_command_that_works():
    Path("m.pb").write_bytes(models.classifier(dropout=True))
    text = succeed("tfport inspect m.pb --output logits").out
    assert "keep_prob, which is pinned to 1.0" in text and "to .tflite, .onnx, .uff" in text
    succeed(text.splitlines()[-1])
    assert [x.name for x in tfport.inspect("m.tflite").outputs] == ["logits"]


def test_a_graph_that_cannot_be_converted():
    Path("m.pb").write_bytes(models.blocked())
    report = tfport.inspect("m.pb", tensors="")
    assert all("PyFunc is not supported" in blocker for blocker in report.blockers.values())
    shapes = {made.tensor.name: made.tensor.shape for made in report.tensors}
    assert shapes == {"x": (1, 4), "before": (1, 4), "python": None, "after": None}
    assert "--output before" in str(report) and report.command == "tfport inspect m.pb --tensors"


def test_shapes_follow_the_given_input():
    Path("m.pb").write_bytes(models.segmenter())
    report = tfport.inspect("m.pb", inputs={"image": [1, 10, 20, 3]}, tensors="relu")
    assert [(x.shape, op) for x, op in report.tensors] == [((1, 10, 20, 8), "Relu")]
    assert "Did you mean image" in attempt("tfport inspect m.pb --input imag").err


def test_signatures():
    models.write_saved_model("saved")
    report = tfport.inspect("saved", signature="predict")
    assert report.signatures == ("predict", "serving_default")
    assert [x.name for x in report.outputs] == ["scores"] and report.parameters == 27 * 8 + 8 + 32


@pytest.mark.parametrize("suffix", ["tflite", "onnx", "uff"])
def test_a_truncated_file_is_named_as_such(suffix):
    Path("m.pb").write_bytes(models.classifier())
    path = Path(tfport.convert("m.pb", f"m.{suffix}", verify=False).path)
    assert "already converted" in attempt(f"tfport inspect {path} --output logits").err
    path.write_bytes(path.read_bytes()[:200])
    outcome = attempt(f"tfport inspect {path}")
    assert outcome.code == 1 and "truncated or damaged" in outcome.err


def test_names_stay_text():
    graph_def = models.tf1.GraphDef.FromString(models.dense())
    graph_def.node[-1].name = 'y\x1b[2J"];$(reboot)'
    Path("m.pb").write_bytes(graph_def.SerializeToString())
    text = str(tfport.inspect("m.pb", outputs=[graph_def.node[-1].name], tensors=""))
    assert "\x1b" not in text and text.endswith("""--output 'y\\x1b[2J"];$(reboot)'""")
    tfport.convert("m.pb", "m.tflite", verify=False)
    assert 'label="y\\\\x1b[2J\\"];$(reboot)\\n' in as_dot(listing.read(Path("m.tflite"), "tflite"))


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        ("--help", ("numpy",)),
        (
            "convert m.pb -o m.tflite",
            ("tfport.compat", "tfport.inspection", "tfport.running", "tfport.comparison"),
        ),
    ],
)
def test_other_commands_do_not_wait_for_these(arguments, unwanted):
    Path("m.pb").write_bytes(models.dense())
    script = "import sys, atexit; atexit.register(lambda: print(*sys.modules)); "
    script += "from tfport.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments.split()]
    words = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "tfport.cli" in words and not set(unwanted) & set(words)
