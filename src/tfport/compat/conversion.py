"""One call of `tfport.convert`, on behalf of an old tool."""

import contextlib
import logging
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

import tfport
from tfport import formats
from tfport.destination import staged
from tfport.frontend.boundary import Boundary, find_boundary
from tfport.frontend.edges import Edges
from tfport.options import PathLike, Request, make_request
from tfport.receipt import Receipt
from tfport.text import printable

_IN_REQUEST = (
    "inputs",
    "outputs",
    "signature",
    "pin",
    "nchw_inputs",
    "nchw_outputs",
    "tags",
    "rename",
    "drop_fake_quant",
)


def note(text: str) -> None:
    """Goes to standard error, unless the caller has set up logging."""
    logging.getLogger("tfport").warning("tfport: %s", printable(text))


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="tfport-") as folder:
        yield Path(folder)


class Conversion(NamedTuple):
    """`options` are those of `tfport.convert`."""

    model: Path
    target: str
    options: dict[str, Any]

    def with_options(self, **options: Any) -> "Conversion":
        return self._replace(options=self.options | options)

    @property
    def request(self) -> Request:
        return make_request(**{key: own for key, own in self.options.items() if key in _IN_REQUEST})

    def load(self) -> formats.Model:
        return formats.load(self.model.expanduser(), self.request.signature, self.request.tags)

    def boundary(self, model: formats.Model) -> Boundary:
        return find_boundary(model, Edges(model.nodes), self.request)

    def write(self, destination: PathLike) -> Receipt:
        """The old tools take any name for their output, so here the suffix means nothing."""
        destination = Path(destination).expanduser()
        if destination.suffix.lower() == f".{self.target}":
            return tfport.convert(self.model, destination, **self.options)
        with staged(destination, self.model) as path:
            written = path.with_name(f"{path.name}.{self.target}")
            receipt = tfport.convert(self.model, written, **self.options)
            written.rename(path)
        return receipt._replace(path=str(destination))

    @contextlib.contextmanager
    def written(self) -> Iterator[tuple[Path, Receipt]]:
        """The file, alone in a scratch folder."""
        with scratch_folder() as folder:
            path = folder / f"model.{self.target}"
            yield path, self.write(path)

    def announce(self, destination: PathLike) -> None:
        """Prints the same conversion as a `tfport convert` command."""
        name = Path(destination).parent / f"{Path(destination).stem}.{self.target}"
        rest = {key: own for key, own in self.options.items() if key not in _IN_REQUEST and own}
        words = [word for option in rest.items() for word in _spelled(*option)]
        command = f"{self.request.command(self.model, name)} {shlex.join(words)}"
        click.echo(printable(f"Short form: {command}".rstrip()))


def _spelled(keyword: str, value: Any) -> list[str]:
    flag = f"--{keyword.replace('_', '-')}"
    if isinstance(value, dict):  # one flag, in the singular, for each entry
        pairs = ((flag.removesuffix("s"), f"{name}={_listed(own)}") for name, own in value.items())
        return [word for pair in pairs for word in pair]
    return [flag] if value is True else [flag, _listed(value)]


def _listed(value: Any) -> str:
    return (
        ",".join(repr(n).removesuffix(".0") for n in value)
        if isinstance(value, tuple)
        else str(value)
    )
