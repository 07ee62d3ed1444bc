"""Gives a program its verdict on each target."""

import tempfile
from pathlib import Path

from worker import Worker, WorkerDied

from fuzz.rehearsal import TENSORFLOW_ERRORS
from fuzz.shrink import shrink
from fuzz.trial import Outcome, convert_and_run, summarise

_worker = Worker()


def judge(program, targets, verify=False):
    try:
        model = program.model()
    except TENSORFLOW_ERRORS as error:
        return dict.fromkeys(targets, Outcome("invalid", summarise(error), str(error)))
    with tempfile.TemporaryDirectory() as folder:
        source = model.save(Path(folder))
        return {target: _try(model, source, target, verify) for target in targets}


def _try(model, source, target, verify):
    destination = source.with_suffix(f".{target}")
    try:
        return _worker.call(
            convert_and_run, source, destination, model.inputs, model.outputs, model.samples, verify
        )
    except WorkerDied as death:
        return Outcome("broken" if destination.exists() else "crash", summarise(death), str(death))


def smallest_failure(program, target, outcome, verify=False):
    """The smallest program found that fails in the same way, and its own outcome."""

    def still_fails(candidate):
        nonlocal outcome
        found = judge(candidate, [target], verify)[target]
        if (found.verdict, found.kind) != (outcome.verdict, outcome.kind):
            return False
        outcome = found
        return True

    return shrink(program, still_fails), outcome
