"""From a seed to a program."""

from fuzz.draft import ANY, Draft
from fuzz.program import Program
from fuzz.recipes import RECIPES

MOST_OUTPUTS = 4


def generate(seed):
    draft = Draft(seed, RECIPES)
    latest = _first_input(draft)
    for _ in range(draft.randint(2, 8)):
        latest = draft.extend(latest if draft.chance(0.8) else draft.choice(draft.values))
    read = {name for step in draft.steps for name in step.operands}
    # An output that is also read further on must survive the fusion of its readers.
    outputs = [step.name for step in draft.steps if step.name not in read or draft.chance(0.05)]
    return Program(
        inputs=tuple(draft.inputs),
        steps=tuple(draft.steps),
        outputs=tuple(outputs[-MOST_OUTPUTS:]) or (latest.source,),
        control_flow=draft.one_of("v1 v2"),
        strip_defaults=draft.chance(0.5),
    ).pruned()


def _first_input(draft):
    if draft.chance(0.35):
        dtype, resizable = "float32", range(3)
        shape = [draft.randint(1, 2), draft.randint(3, 9), draft.randint(3, 9), draft.randint(1, 4)]
    else:
        dtype = draft.choices(ANY, [10, 3, 1.5, 1, 1])[0]
        rank = draft.choices(range(7), [1, 3, 5, 5, 2, 2, 1.5])[0]
        shape = [draft.randint(1, 6 if rank < 4 else 3) for _ in range(rank)]
        resizable = range(rank)
    dynamic = [axis for axis in resizable if draft.chance(0.6)] if draft.chance(0.5) else []
    other = [
        max(1, n + draft.choice([-1, 1, 2])) if axis in dynamic else n
        for axis, n in enumerate(shape)
    ]
    if shape and draft.chance(0.05):
        axis = draft.choice(resizable)
        other[axis] = 0
        shape[axis] *= axis in dynamic
    return draft.add_input(dtype, [shape, other], dynamic)
