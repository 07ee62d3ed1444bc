"""Converts and runs one model. This is the worker's side, so it never imports TensorFlow."""

import re
import traceback
from dataclasses import dataclass

from written import first_difference

import tfport
from tfport.errors import ConversionError, VerificationError

FAULTS = ("wrong", "broken", "crash")


@dataclass(frozen=True)
class Outcome:
    verdict: str  # "pass", "refused", a fault, or "invalid" if TensorFlow rejects the graph
    kind: str = ""
    detail: str = ""


def summarise(message):
    """A message without its names and numbers, so that like failures group together."""
    text = " ".join(str(message).split())
    return re.sub(r"'[^']*'|\S*/\S*|\[[\d, ?-]*\]|_\d+|\b\d+\b", "#", text)[:160]


def convert_and_run(source, destination, inputs, outputs, samples, verify):
    try:
        tfport.convert(source, destination, inputs=inputs, outputs=outputs, verify=verify)
    except VerificationError as error:
        return Outcome("wrong", "fails verification", str(error))
    except ConversionError as error:
        return Outcome("refused", summarise(error), str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1].name
        return Outcome("crash", f"{type(error).__name__} in {place}", traceback.format_exc(-4))
    try:
        difference = first_difference(destination, samples)
    except Exception as error:
        return Outcome("broken", summarise(error), str(error))
    return Outcome("wrong", "differs", difference) if difference else Outcome("pass")
