"""A graph as text, for people."""

from collections.abc import Iterator

from tfport.ir.graph import Graph, Value


def show(graph: Graph) -> str:
    return "\n".join(_lines(graph, {}, ""))


def _lines(graph: Graph, names: dict[Value, str], indent: str) -> Iterator[str]:
    def define(values: tuple[Value, ...]) -> str:
        return ", ".join(f"{names.setdefault(v, f'%{len(names)}')}: {v}" for v in values)

    def use(value: Value) -> str:
        if not value.is_constant:
            return names[value]
        short = isinstance(value.size, int) and value.size <= 8
        return str(value.array.tolist()) if short else f"<{value}>"

    yield f"{indent}({define(graph.inputs)}) {{"
    for node in graph.nodes:
        arguments = [*map(use, node.inputs), *(f"{k}={v}" for k, v in node.attrs.items())]
        call = f"{node.op.name}({', '.join(arguments)})"
        yield f"{indent}  {define(node.outputs)} = {call}  # {node.origin}"
        for region in node.regions:
            yield from _lines(region, names, indent + "    ")
    yield f"{indent}}} -> {', '.join(map(use, graph.outputs))}"
