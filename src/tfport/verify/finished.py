"""Compares a finished file, from any converter, with a model. Only its outputs can be seen."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tfport.errors import VerificationError
from tfport.ir import Graph
from tfport.ops.quantization import relative_error
from tfport.receipt import Verification
from tfport.targets.listing import Listing, Tensor
from tfport.verify import diagnose
from tfport.verify.check import Expected, not_run
from tfport.verify.compare import describe, error_of
from tfport.verify.quantized import GARBAGE, follows_choice
from tfport.verify.runner import Runner, RuntimeFailure, RuntimeMissing


def compare(
    reference: Graph,
    trials: Sequence[Expected],
    are_real: bool,
    path: Path,
    file: Listing,
    runner: Runner,
) -> Verification:
    """`file` lists its inputs and outputs in the order of the reference's.

    All samples run on one loaded file, which exposes state that a call leaves behind.
    """
    series = [
        {x.name: _stored(x, array) for x, array in zip(file.inputs, trial.sample, strict=True)}
        for trial in trials
    ]
    seconds = 30 + 30 * sum(trial.seconds for trial in trials)
    try:
        answers = runner.run_series(path, series, seconds, **file.choices)
    except RuntimeMissing as missing:
        return not_run(missing)
    except RuntimeFailure as failure:
        cause = " ".join(str(failure).split())[:400]
        raise _differs(f"the runtime cannot run {path}: {cause}") from None
    results = [
        [x.to_real(np.asarray(arrays[x.name])) for x in file.outputs] for arrays, _ in answers
    ]
    errors = [
        list(map(error_of, actual, trial.outputs))
        for actual, trial in zip(results, trials, strict=True)
    ]
    largest = max(error for row in errors for error, _ in row)
    if file.has_rounded_weights and not all(is_close for row in errors for _, is_close in row):
        return _judge_rounded(reference, trials, results, are_real, path, file)
    doubts = []
    for number, (trial, actual, row) in enumerate(zip(trials, results, errors, strict=True), 1):
        wrong = {
            reference.outputs[
                i
            ]: f"the output {x.name} {describe(actual[i], trial.outputs[i])} on sample {number}"
            for i, x in enumerate(file.outputs)
            if not row[i][1]
        }
        if not wrong:
            doubts.append(trial.weakness and f"{trial.weakness}; give real ones with --data")
            continue
        run = diagnose.reference_run(reference, trial.sample, 10 + 10 * trial.seconds)
        unstable = diagnose.unstable_steps(run, {}, list(wrong))
        if causes := [cause for value, cause in wrong.items() if value not in unstable]:
            raise _differs(f"{path} differs from the model: {causes[0]}")
        doubts.append(f"{next(iter(wrong.values()))}, but rounding alone changes it (near ties)")
    if all(doubts):
        return Verification("inconclusive", doubts[0], largest, len(trials))
    sure = [
        error for row, doubt in zip(errors, doubts, strict=True) if not doubt for error, _ in row
    ]
    return Verification("matches", "", max(sure), doubts.count(""))


def _judge_rounded(
    reference: Graph,
    trials: Sequence[Expected],
    results: Sequence[Sequence[np.ndarray]],
    are_real: bool,
    path: Path,
    file: Listing,
) -> Verification:
    """Rounded weights cannot match, so the error is measured as `convert` measures its own."""
    chosen = follows_choice(reference)
    errors = {
        x.name: relative_error([row[i] for row in results], [trial.outputs[i] for trial in trials])
        for i, (x, value) in enumerate(zip(file.outputs, reference.outputs, strict=True))
        if value.dtype.kind == "f" and value not in chosen
    }
    if not errors:
        reason = "the file is quantised, and rounding can change every output by a lot"
        return Verification("inconclusive", f"{reason}; compare a file that ends at the scores")
    name, worst = max(errors.items(), key=lambda entry: entry[1])
    if worst < GARBAGE:
        return Verification("close", "given" if are_real else "generated", worst, len(trials))
    cause = f"the output {name} is off by {worst:.0%} of its size"
    if are_real:
        raise _differs(f"{path} differs from the model: {cause}")
    reason = f"{cause} on generated inputs; give real ones with --data"
    return Verification("inconclusive", reason, worst, len(trials))


def _stored(x: Tensor, array: np.ndarray) -> np.ndarray:
    return x.from_real(array) if array.dtype.kind == "f" else np.array(array, x.dtype, order="C")


def _differs(cause: str) -> VerificationError:
    return VerificationError(
        f"{cause}\nIf it was made from this model with these options, convert the model again "
        "with tfport convert."
    )
