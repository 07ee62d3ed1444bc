"""The commands of the tools that tfport replaces. Each module of `compat` reads its own flags."""

import importlib

import click


def _old_tool(name: str, module: str, summary: str) -> click.Command:
    def run(arguments: tuple[str, ...]) -> None:
        importlib.import_module(f"tfport.compat.{module}").main(f"tfport {name}", arguments)

    return click.Command(
        name,
        callback=run,
        params=[click.Argument(["arguments"], nargs=-1, type=click.UNPROCESSED)],
        help=summary,
        add_help_option=False,
        context_settings={"ignore_unknown_options": True},
    )


OLD_TOOLS = (
    _old_tool("toco", "toco", "Convert to TFLite, with toco's flags."),
    _old_tool("tflite_convert", "toco", "Convert to TFLite, with tflite_convert's flags."),
    _old_tool("tf2onnx", "tf2onnx.command", "Convert to ONNX, with tf2onnx's flags."),
    _old_tool("convert-to-uff", "uff", "Convert to UFF, with convert-to-uff's flags."),
    _old_tool("summarize_graph", "summarize_graph", "Describe a graph, as summarize_graph does."),
)
