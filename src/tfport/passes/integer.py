"""What a target states about its integer kernels, for the quantiser to keep to."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from tfport.ir import Grid, Node, Op


class IntegerForm(NamedTuple):
    accepts: Callable[[Node], bool]
    """Whether a node of the lowered graph has an integer kernel."""
    fixed: Mapping[Op, Grid]
    """The output grids that kernels insist on."""
    dense_per_channel: bool = True
    symmetric: bool = False
    integer_bias: bool = True
    only_inputs: bool = False
    """Whether results stay float, and are quantised where a kernel reads them."""
    may_grow: bool = False
    """Whether kernels pad their channels, so that a few more of them cost next to nothing."""
