"""Draws a converted file's operators in Graphviz's DOT language."""

from tfport.targets.listing import Listing
from tfport.text import printable


def as_dot(listing: Listing) -> str:
    """Nodes are numbered, so that the model's names appear in labels only."""
    lines: list[str] = []
    makers = {}

    def add(shape: str, *label: str) -> str:
        lines.append(f"  n{len(lines)} [shape={shape}, label={_quoted(*label)}];")
        return f"n{len(lines) - 1}"

    for x in listing.inputs:
        makers[x.stored_as or x.name] = add("ellipse", x.name, x.type)
    users = []
    for operator in listing.operators:
        node = add("box", operator.type, *(x.name for x in operator.outputs[:1]))
        makers.update((x.name, node) for x in operator.outputs)
        users += [(x, node) for x in operator.inputs]
    users += [(x, add("ellipse", x.name, x.type)) for x in listing.outputs]
    edges = (
        f"  {maker} -> {node} [label={_quoted(x.type)}];"
        for x, node in users
        if (maker := makers.get(x.stored_as or x.name))
    )
    return "\n".join(["digraph model {", *lines, *edges, "}", ""])


def _quoted(*lines: str) -> str:
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    return '"' + "\\n".join(printable(line).translate(escapes) for line in lines) + '"'
