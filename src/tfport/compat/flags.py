"""Reads an old tool's command line, as people paste it."""

import argparse
import re
from collections.abc import Mapping, Sequence
from typing import NoReturn

from tfport.compat.conversion import note
from tfport.errors import UsageError
from tfport.values import parse_names, unquoted

_LINE_BREAKS = ("", "\\", "^", "`")
_TRUTH = {"true": True, "1": True, "false": False, "0": False}


class Parser(argparse.ArgumentParser):
    """Every flag is either followed, accepted with a note, or refused."""

    def __init__(self, program: str, description: str) -> None:
        super().__init__(program, usage="%(prog)s FLAG...", description=description)
        self._needless: dict[str, str] = {}
        self._refused: dict[str, str] = {}

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")

    def text(self, *flags: str, help: str, required: bool = False) -> None:
        self.add_argument(*flags, type=unquoted, metavar="TEXT", help=help, required=required)

    def names(self, *flags: str, help: str) -> None:
        self.add_argument(
            *flags, type=name_list, action="extend", metavar="A,B", default=[], help=help
        )

    def switch(self, *flags: str, help: str) -> None:
        self.add_argument(*flags, type=boolean, nargs="?", const=True, metavar="BOOL", help=help)

    def needless(self, reasons: Mapping[str, str]) -> None:
        """Keys are flags, with spaces between them."""
        self._needless |= self._declare(reasons)

    def refused(self, alternatives: Mapping[str, str]) -> None:
        self._refused |= self._declare(alternatives)

    def _declare(self, texts: Mapping[str, str]) -> dict[str, str]:
        each = {flag: text for flags, text in texts.items() for flag in flags.split()}
        for flag in each:
            self.add_argument(flag, dest=flag, nargs="?", const="true", help=argparse.SUPPRESS)
        return each

    def read(self, arguments: Sequence[str]) -> argparse.Namespace:
        flags = self.parse_args(self._repaired(arguments))
        for flag, alternative in self._refused.items():
            if (getattr(flags, flag) or "false").lower() != "false":
                raise UsageError(f"{flag} is not supported: {alternative}")
        for flag, reason in self._needless.items():
            if getattr(flags, flag) is not None:
                note(f"{flag} is not needed: {reason}")
        return flags

    def _completed(self, start: str) -> str:
        """argparse finds a prefix ambiguous even if it only fits two spellings of one flag."""
        known = self._option_string_actions
        fitting = {action: flag for flag, action in known.items() if flag.startswith(start)}
        return start if start in known or len(fitting) != 1 else fitting.popitem()[1]

    def _repaired(self, arguments: Sequence[str]) -> list[str]:
        """Without line continuations, and with lists that a space has split joined again."""
        repaired: list[str] = []
        for argument in (text.strip() for text in arguments if text.strip() not in _LINE_BREAKS):
            if re.fullmatch(r"-[a-z]{2}[\w-]{2,}(=.*)?", argument, re.DOTALL):
                argument = f"-{argument}"  # C++ tools also take one dash
            if argument.startswith("--"):
                flag, equals, value = argument.partition("=")
                argument = self._completed(flag) + equals + value
            last = repaired[-1] if repaired else ""
            if re.match(r"-\d\S*[,:]", argument) and last.startswith("--") and "=" not in last:
                repaired[-1] += f"={argument}"  # argparse would take -1,28,28 for a flag
            elif last.endswith((",", "=")) and not re.match(r"--?[a-zA-Z]", argument):
                repaired[-1] += argument
            else:
                repaired.append(argument)
        return repaired


def name_list(text: str) -> list[str]:
    return parse_names([unquoted(text).strip("[]")])


def boolean(text: str) -> bool:
    if unquoted(text).lower() not in _TRUTH:
        raise argparse.ArgumentTypeError(f"{text!r} is neither true nor false")
    return _TRUTH[unquoted(text).lower()]


def number(text: str) -> float:
    return float(unquoted(text).replace("\u2212", "-"))


def number_list(text: str) -> list[float]:
    return [number(entry) for entry in name_list(text)]
