"""The project's own promises: its generated page, its README and its imports."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def test_the_page_of_supported_ops_is_current():
    page = runpy.run_path(str(ROOT / "scripts" / "list_ops.py"))["page"]()
    assert (ROOT / "docs" / "ops.md").read_text("utf-8") == page + "\n"


def test_the_readme_shows_what_its_command_prints(tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    assert "tfport convert examples/detector.pb -o detector.tflite" in readme
    command = [
        "-m",
        "tfport",
        "convert",
        ROOT / "examples" / "detector.pb",
        "-o",
        "detector.tflite",
    ]
    printed = subprocess.check_output([sys.executable, *command], cwd=tmp_path, text=True)
    facts = [
        line for line in printed.splitlines() if line.split()[0] in ("input", "output", "decided")
    ]
    assert facts and all(line in readme for line in facts)


@pytest.mark.parametrize("order", ["tensorflow, onnx, ours", "ours, onnx, tensorflow"])
def test_it_imports_beside_tensorflow_and_onnx(order):
    ours = "tfport.api, tfport.targets.onnx, tfport.targets.uff, tfport.labels"
    done = subprocess.run([sys.executable, "-c", f"import {order.replace('ours', ours)}"])
    assert done.returncode == 0
