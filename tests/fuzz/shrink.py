"""Makes a failing program as small as it can be while it still fails."""

import re
from dataclasses import replace

from fuzz.draft import Value
from fuzz.program import Input
from fuzz.rehearsal import Rejected, rehearse


def shrink(program, still_fails):
    while True:
        candidates = (candidate.pruned() for candidate in _simplifications(program))
        smaller = next((c for c in candidates if _is_stable(c) and still_fails(c)), None)
        if smaller is None:
            return program
        program = smaller


def _is_stable(program):
    try:
        rehearse(program)
    except Rejected:
        return False
    return True


def _simplifications(program):
    """Each has fewer steps, outputs, dynamic dimensions or distinct samples. The boldest first."""
    for step in program.steps:
        if program.outputs != (step.name,):
            yield replace(program, outputs=(step.name,))
    if len(program.outputs) > 2:
        for dropped in program.outputs:
            yield replace(program, outputs=tuple(y for y in program.outputs if y != dropped))
    inner_steps = [step for step in reversed(program.steps) if step.name not in program.outputs]
    rehearsal = rehearse(program)
    for step in inner_steps:
        yield _fed_instead(program, step, rehearsal.arrays(step.name))
    for step in inner_steps:
        for operand in step.operands:
            yield _bypassed(program, step, operand)
    yield from _with_simpler_inputs(program)


def _fed_instead(program, step, arrays):
    fed = Input(step.name, tuple(Value(step.name, arrays).shape), arrays)
    steps = tuple(other for other in program.steps if other is not step)
    return replace(program, inputs=(*program.inputs, fed), steps=steps)


def _bypassed(program, step, operand):
    steps = tuple(
        replace(other, source=re.sub(rf"\b{step.name}\b", operand, other.source))
        for other in program.steps
        if other is not step
    )
    return replace(program, steps=steps)


def _with_simpler_inputs(program):
    if any(x.arrays[0] is not x.arrays[1] for x in program.inputs):
        for kept in (0, 1):
            inputs = tuple(replace(x, arrays=(x.arrays[kept],) * 2) for x in program.inputs)
            yield replace(program, inputs=inputs)
    for x in program.inputs:
        for axis, size in enumerate(Value(x.name, x.arrays).shape):
            if x.shape[axis] is None and size is not None:
                fixed = replace(x, shape=(*x.shape[:axis], size, *x.shape[axis + 1 :]))
                yield replace(program, inputs=tuple(fixed if y is x else y for y in program.inputs))
