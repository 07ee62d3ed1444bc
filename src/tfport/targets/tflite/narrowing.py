"""The one way to narrow the kernel table: say which written operators a runtime takes.

A node that needs another operator gets a substitute, or else its decomposition.
"""

from collections.abc import Callable
from typing import NamedTuple

from tfport.ir import Builder, Node, Op, Rule, Rules
from tfport.ir.builder import HIGHEST_RANK
from tfport.passes import ranks
from tfport.passes.legalize import Kernel, data_type
from tfport.passes.replay import combine
from tfport.targets.tflite import kernels, rewrites
from tfport.targets.tflite.subgraphs import Subgraph, Use
from tfport.targets.tflite.substitutes import SUBSTITUTES


class Table(NamedTuple):
    """What `legalize` takes."""

    name: str
    kernels: dict[Op, Kernel]
    rules: Rules


def _written_as(node: Node) -> list[Use]:
    with Builder():
        scratch = Subgraph("", [], kernels.EMITTERS)
        kernels.EMITTERS[node.op](scratch, node)
    return scratch.uses()


def narrowed(
    name: str, takes: Callable[[Use], bool], rank: int = HIGHEST_RANK, is_optional: bool = False
) -> Table:
    """If the limits are optional, a node that cannot be rewritten stays as it is."""

    def highest_rank(op: Op) -> int:
        is_capped = ranks.can_lower(op) or op.decompose is not None
        return min(kernels.KERNELS[op].rank, rank if is_capped else HIGHEST_RANK)

    def is_lacking(node: Node) -> bool:
        """False for what `legalize` rewrites anyway, as the results come here again."""
        kernel = kernels.KERNELS[node.op]
        return (
            (not kernel.accepts or kernel.accepts(node))
            and data_type(node) in kernel.dtypes
            and max(node.inputs[0].rank, node.output.rank) <= highest_rank(node.op)
            and not all(map(takes, _written_as(node)))
        )

    def narrow(op: Op, kernel: Kernel) -> Kernel:
        def accepts(node: Node) -> bool:
            return (not kernel.accepts or kernel.accepts(node)) and not is_lacking(node)

        return Kernel(kernel.dtypes, highest_rank(op), kernel.accepts if is_optional else accepts)

    def if_lacking(substitute: Rule) -> Rule:
        return lambda node: substitute(node) if is_lacking(node) else None

    table = {op: narrow(op, kernel) for op, kernel in kernels.KERNELS.items()}
    others = {op: list(map(if_lacking, rules)) for op, rules in SUBSTITUTES.items()}
    return Table(name, table, combine(rewrites.RULES, others))
