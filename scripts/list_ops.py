"""Prints docs/ops.md from the importers' registry and the targets' kernel tables."""

import textwrap

from tfport import ops
from tfport.frontend import registry, structure
from tfport.ir import Op
from tfport.targets.onnx import kernels as onnx
from tfport.targets.tflite import kernels as tflite
from tfport.targets.uff import kernels as uff

HEAD = """# Supported ops

`python scripts/list_ops.py > docs/ops.md` writes this page from the code.
[Converting](converting.md#what-is-refused) has the reasons for refusals.

## TensorFlow ops

All of these convert to TFLite and to ONNX. One converts to UFF if its IR operations do.
"""
OPERATIONS = """
## IR operations

A kernel is one of the target's own operators. Anything else is rewritten into operations that have
one, and refused if that fails.

| Operation | TFLite | ONNX | UFF |
|---|---|---|---|"""


def page() -> str:
    control = structure.SWITCHES | structure.MERGES | structure.ENTERS | structure.EXITS
    names = sorted(control | {op for op in registry.all_ops() if " " not in op}, key=str.lower)
    lines = [HEAD, textwrap.fill(", ".join(names) + ".", 100), OPERATIONS]
    tables = [tflite.EMITTERS, onnx.EMITTERS, uff.EMITTERS]
    for op in sorted({op for op in vars(ops).values() if isinstance(op, Op)}, key=repr):
        cells = ["kernel" if op in table else "" for table in tables]
        lines.append(f"| `{op}` | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
