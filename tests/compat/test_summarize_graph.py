"""The old tool's report, line for line."""

from pathlib import Path

from commands.shell import attempt, succeed

GRAPH = """
node { name: "y" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
       attr { key: "shape" value { shape { dim { size: -1 } dim { size: 10 } } } } }
node { name: "z" op: "Placeholder" attr { key: "dtype" value { type: DT_UINT8 } } }
node { name: "out" op: "Mul" input: "y:0" input: "w" input: "^z" }
node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value"
       value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: 1234 } } float_val: 0.5 } } } }
"""
VARIABLE = """
node { name: "v\\033" op: "VariableV2" device: "/cpu:0"
       attr { key: "dtype" value { type: DT_INT64 } }
       attr { key: "shape" value { shape { unknown_rank: true } } } }
"""


def test_layout():
    Path("g.pb").write_text(GRAPH)
    assert succeed("tfport summarize_graph --in_graph=g.pb --print_structure").out.split("\n") == [
        "Found 2 possible inputs: (name=y, type=float(1), shape=[?,10]) "
        "(name=z, type=uint8(4), shape=None) ",
        "No variables spotted.",
        "Found 1 possible outputs: (name=out, op=Mul) ",
        "Found 1234 (1.23k) const parameters, 0 (0) variable parameters, and 1 control_edges",
        "Op types used: 2 Placeholder, 1 Const, 1 Mul",
        "To use with tensorflow/tools/benchmark:benchmark_model try these arguments:",
        "bazel run tensorflow/tools/benchmark:benchmark_model -- --graph=g.pb --show_flops "
        "--input_layer=y,z --input_layer_type=float,uint8 --input_layer_shape=-1,10: "
        "--output_layer=out",
        "y (Placeholder): []",
        "z (Placeholder): []",
        "w (Const): [], value=Tensor<type: float shape: [1234] values: 0.5 0.5 0.5...>",
        "out (Mul): [y:0, w, ^z]",
        "",
    ]


def test_variables_devices_and_escapes():
    Path("g.pb").write_text(VARIABLE)
    lines = succeed("tfport summarize_graph --in_graph=g.pb").out.splitlines()
    assert lines[:2] == [
        "No inputs spotted.",
        "Found 1 variables: (name=v\\x1b, type=int64(9), shape=<unknown>) ",
    ]
    assert lines[4] == "1 nodes assigned to device '/cpu:0'Op types used: 1 VariableV2"


def test_dangling_input():
    Path("g.pb").write_text(GRAPH.replace('input: "w"', 'input: "gone"'))
    outcome = attempt("tfport summarize_graph --in_graph=g.pb")
    assert outcome.code == 1 and outcome.out.endswith("Invalid input gone for node out\n")
