"""convert-to-uff, and the package uff."""

from pathlib import Path

import pytest
from commands import models
from commands.shell import attempt, succeed

import tfport
from tfport.compat import uff

TRAP = "open('ran', 'w')"


def test_inception_with_text():
    Path("graph.pb").write_bytes(models.inception())
    outcome = succeed("tfport convert-to-uff graph.pb -O softmax -t")
    assert outcome.out.startswith(
        "Short form: tfport convert graph.pb -o graph.uff --output softmax\n"
    )
    assert tfport.verify_file("graph.pb", "graph.uff").outcome == "matches"
    text = Path("graph.uff.pbtxt").read_text()
    assert 'operation: "Conv"' in text and "(864 bytes left out)" in text


def test_an_ssd_gets_its_plugins_from_the_graph():
    Path("frozen_inference_graph.pb").write_bytes(models.detector())
    Path("config.py").write_text(TRAP)
    outcome = succeed("tfport convert-to-uff frozen_inference_graph.pb -O NMS -p config.py")
    report = tfport.inspect("frozen_inference_graph.uff")
    assert {"_NMS_TRT", "_GridAnchor_TRT", "_FlattenConcat_TRT"} <= report.ops.keys()
    assert [x.name for x in report.inputs + report.outputs] == ["Input", "NMS"]
    assert "config.py was not run" in outcome.err and not Path("ran").exists()


@pytest.mark.parametrize("flags", ["-p config.py", "-p config.py -O softmax", "-O NMS"])
def test_other_models_get_no_plugins(flags):
    Path("graph.pb").write_bytes(models.classifier())
    Path("config.py").write_text(TRAP)
    outcome = attempt(f"tfport convert-to-uff graph.pb {flags}")
    assert outcome.code == 2 and "SSD" in outcome.err
    assert sorted(path.name for path in Path().iterdir()) == ["config.py", "graph.pb"]


def test_input_node_and_listing():
    Path("graph.pb").write_bytes(models.segmenter())
    assert succeed("tfport convert-to-uff graph.pb -l").out.startswith('1 Placeholder: "image"\n')
    assert not Path("graph.uff").exists()
    assert not succeed(
        "tfport convert-to-uff graph.pb -q -o net.bin -I image,data,float32,1,8,8,3"
    ).out
    assert [str(x) for x in tfport.inspect("net.bin").inputs] == ["data  float32 [1,8,8,3]"]


def test_functions():
    Path("graph.pb").write_bytes(models.classifier())
    data = uff.from_tensorflow_frozen_model("graph.pb", ["softmax"], output_filename="net.uff")
    graph_def = models.tf1.GraphDef.FromString(models.classifier())
    same, inputs, outputs = uff.from_tensorflow(graph_def, quiet=True, return_graph_info=True)
    assert data == same == Path("net.uff").read_bytes()
    assert [node.name for node in inputs + outputs] == ["image", "softmax"]
    with pytest.raises(uff.UffException, match="no tensor 'prob'"):
        uff.from_tensorflow(graph_def, ["prob"])
