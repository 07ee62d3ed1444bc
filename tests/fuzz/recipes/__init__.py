"""The ways to extend a random graph. Every `@recipe` in these modules is used."""

from fuzz.draft import Recipe
from fuzz.recipes import arithmetic, control_flow, indexing, layers, layout

RECIPES = [
    member
    for module in (arithmetic, control_flow, indexing, layers, layout)
    for member in vars(module).values()
    if isinstance(member, Recipe)
]
