"""The tfport command."""

import gc
import os
import sys

import click

from tfport import __version__
from tfport.cli.convert import convert
from tfport.cli.inspect import inspect
from tfport.cli.old_tools import OLD_TOOLS
from tfport.cli.run import run
from tfport.cli.verify import verify
from tfport.errors import ConversionError, UsageError
from tfport.text import printable
from tfport.values import with_plain_dashes


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="tfport")
def command() -> None:
    """Converts TensorFlow models without TensorFlow, and checks the result by running it.

    \b
    Example:
      tfport convert frozen_inference_graph.pb -o model.tflite
    """


for subcommand in (convert, inspect, run, verify, *OLD_TOOLS):
    command.add_command(subcommand)


def main() -> None:
    """Runs the command in `sys.argv`, and raises SystemExit."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        command(with_plain_dashes(sys.argv[1:]), prog_name="tfport")
    except ConversionError as error:
        lines = map(printable, f"tfport: {error}".split("\n"))
        click.echo("\n".join(lines), err=True)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def as_process() -> None:
    """`main` for a process of its own, which is over in a few tenths of a second."""
    # A conversion makes many small objects that live to its end, so collecting only costs time.
    gc.disable()
    # By default the threads of NumPy's BLAS spin for 0.1 s, which a busy machine takes from us.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    try:
        main()
    except SystemExit as done:
        if done.code:
            raise
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)  # every file is closed, and taking the modules apart would only cost time


# CPython maps a piece of stack each time that calls cross the end of one, hundreds of times in a
# conversion. A frame this large gets one piece with room for all calls below it.
as_process.__code__ = as_process.__code__.replace(co_stacksize=1 << 15)
