"""What one import of a model shares between its graph and the functions that it calls."""

import contextlib
from collections.abc import Collection, Iterator

from tfport.errors import UnsupportedError
from tfport.formats import Function, Model
from tfport.frontend.items import Unsupported
from tfport.frontend.structure import Structure

DEEPEST_NESTING = 48
_MOST_VISITS = 40_000
_VISITS_PER_NODE = 64


class Session:
    def __init__(self, model: Model, stateful: Collection[str] = ()) -> None:
        self.model = model
        self.stateful = stateful
        """Variables known to change from call to call, whose saved value must not be used."""
        self.read: set[str] = set()
        self.written: set[str] = set()
        self.notes: set[str] = set()
        self.visited: set[int] = set()
        self.inlined_maps = 0
        """Loops that ran once and carried nothing but counters and lists."""
        self._structures: dict[str, Structure] = {}
        self._depth = 0
        self._visits = 0

    def function(self, name: str) -> tuple[Function, Structure]:
        if name not in self.model.functions:
            raise Unsupported(f"calls the function {name!r}, which is not in the file")
        function = self.model.functions[name]
        if name not in self._structures:
            roots = [*(node for node, _ in function.outputs), *function.control_outputs]
            arguments = {(argument, 0) for argument in function.arguments}
            self._structures[name] = Structure(function.nodes, roots, arguments)
        return function, self._structures[name]

    def inlined_nodes(self) -> int:
        return sum(len(structure.nodes) for structure in self._structures.values())

    @contextlib.contextmanager
    def nested(self) -> Iterator[None]:
        if self._depth >= DEEPEST_NESTING:
            raise UnsupportedError(
                f"calls, conditionals and loops are nested more than {DEEPEST_NESTING} deep, or a "
                "function calls itself; rewrite the recursion as a loop"
            )
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1

    def visit(self, node: object) -> None:
        """Bounds the work of inlining calls and of retrying nested loops."""
        self.visited.add(id(node))
        self._visits += 1
        if self._visits > _MOST_VISITS + _VISITS_PER_NODE * len(self.visited):
            raise UnsupportedError(
                f"inlining the model's calls and loops takes more than {self._visits - 1:,} steps; "
                "flatten the nested calls or loops"
            )
