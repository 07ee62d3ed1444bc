"""Words the refusal of a model: every blocker, and the nearest cut that avoids them."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from tfport.errors import UnsupportedError
from tfport.formats import Model, Node, Tensor
from tfport.frontend import declared
from tfport.frontend.boundary import Boundary
from tfport.frontend.edges import Edges
from tfport.frontend.items import Blocked
from tfport.frontend.names import flags, name_of

_MOST_LINES = 20
_WIDEST_CUT = 8


def refusal(
    model: Model,
    edges: Edges,
    boundary: Boundary,
    blocked: Blocked,
    is_computed: Callable[[Tensor], bool | None],
) -> UnsupportedError:
    """`is_computed` is True for a tensor that depends on the inputs, and None for a blocked one."""
    groups: dict[tuple[str, str], list[Node]] = defaultdict(list)
    for blocker in blocked.blockers():
        assert blocker.node
        groups[blocker.node.op, blocker.reason].append(blocker.node)
    lines = [
        f"  {op} {reason} ({nodes[0].name}{f' and {len(nodes) - 1} more' * (len(nodes) > 1)})"
        for (op, reason), nodes in groups.items()
    ]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES:] = [f"  and {len(lines) - _MOST_LINES} more kinds"]
    culprits = [n for nodes in groups.values() for n in nodes if model.nodes.get(n.name) is n]
    advice = _cuts(model, edges, boundary, culprits, is_computed)
    if any("does not fit" in reason for _, reason in groups):
        shapes = ", ".join(
            f"{x.name} {list(x.shape or ())}".replace("None", "?") for x in boundary.inputs
        )
        advice.insert(0, f"Check the shapes of the inputs: {shapes}.")
    return UnsupportedError("\n".join(["the model cannot be converted:", *lines, *advice]))


def _cuts(
    model: Model,
    edges: Edges,
    boundary: Boundary,
    culprits: list[Node],
    is_computed: Callable[[Tensor], bool | None],
) -> list[str]:
    needed = boundary.structure.needed
    tainted = edges.after(culprits) & needed

    def crossing(users: Iterable[str]) -> list[Tensor]:
        tensors = [t for name in model.nodes if name in users for t in model.nodes[name].inputs]
        return list(dict.fromkeys(tensors))

    fed = {x.tensor for x in boundary.inputs}
    before = [
        t
        for t in [*crossing(tainted), *boundary.outputs.values()]
        if t not in fed and is_computed(t)
    ]

    def is_text(node: Node) -> bool:
        kind = declared.data_type(model, (node.name, 0))
        return kind is not None and kind.numpy is None

    upstream = edges.after(culprits, is_text)
    upstream |= edges.before(model.nodes[name] for name in upstream) & tainted
    after = [t for t in crossing(needed - upstream) if t[0] in upstream]

    def command(inputs: Iterable[Tensor], outputs: Iterable[Tensor]) -> str:
        cut = dict.fromkeys(inputs)
        used = edges.feeding(outputs, boundary.pins, lambda n: any(t[0] == n.name for t in cut))
        named = (name_of(tensor) for tensor in used if tensor in cut)
        return f"{flags('--input', named)} {flags('--output', map(name_of, outputs))}".strip()

    advice = []
    if 0 < len(before) <= _WIDEST_CUT:
        advice.append(f"To convert the part before that, use: {command(fed, before)}")
    if 0 < len(after) <= _WIDEST_CUT and not boundary.structure.in_loop & upstream:
        rest = command([*after, *fed], boundary.outputs.values())
        advice.append(f"To convert the part after it, use: {rest}")
    return advice or ["Convert a part without those nodes, by naming it with --input and --output."]
