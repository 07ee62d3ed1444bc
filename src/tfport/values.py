"""Option values as people type and paste them."""

import json
import re
from collections.abc import Sequence
from typing import Any

from tfport.errors import UsageError

_PASTED_DASH = re.compile("^[-\u2010-\u2015\u2212]{1,2}(?=[a-zA-Z])")
_QUOTES = "\"'\u2018\u2019\u201c\u201d"


def with_plain_dashes(arguments: Sequence[str]) -> list[str]:
    """Web pages turn -- into a long dash."""

    def plain(argument: str) -> str:
        match = _PASTED_DASH.match(argument)
        if not match or match[0].isascii():
            return argument
        rest = argument[match.end() :]
        return ("-" if len(rest) == 1 else "--") + rest

    return [plain(argument) for argument in arguments]


def unquoted(text: str) -> str:
    return text.strip().strip(_QUOTES)


def parse_names(texts: Sequence[str]) -> list[str]:
    """A tensor's name cannot hold a comma, so a comma separates names."""
    return [unquoted(name) for text in texts for name in text.split(",") if name.strip()]


def parse_inputs(texts: Sequence[str]) -> dict[str, list[int | None] | None]:
    inputs: dict[str, list[int | None] | None] = {}
    for text in texts:
        name, has_shape, shape = unquoted(text).partition("=")
        if has_shape:
            inputs[name.strip()] = parse_shape(shape, name)
        else:
            inputs.update(dict.fromkeys(parse_names([name])))
    return inputs


def parse_shape(text: str, name: str) -> list[int | None]:
    sizes = re.findall(
        r"[^,x\u00d7\s]+", unquoted(text).strip("[]()").lower().replace("\u2212", "-")
    )
    if not all(size in ("?", "none", "null", "-1") or size.isdecimal() for size in sizes):
        raise UsageError(f"cannot read {text!r} as a shape; write it like {name}=1,?,?,3")
    return [int(size) if size.isdecimal() else None for size in sizes]


def parse_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, unquoted(text).strip("[]()").replace("\u2212", "-").split(","))
    except ValueError:
        raise UsageError(f"cannot read {text!r} as a range; write it like -1,1") from None
    return low, high


def parse_pins(texts: Sequence[str]) -> dict[str, Any]:
    pins = {}
    for text in texts:
        name, _, value = unquoted(text).partition("=")
        try:
            pins[name.strip()] = json.loads(unquoted(value).lower().replace("\u2212", "-"))
        except (ValueError, RecursionError):
            raise UsageError(
                f"cannot read {text!r}; write a pin like {name}=1.0, {name}=false or {name}=[1,2]"
            ) from None
    return pins
