"""A quick run of the fuzzer, and the parts of it that a passing run never exercises."""

import os

import numpy as np
import pytest
from worker import Worker, WorkerDied
from written import TARGETS

from fuzz.generate import generate
from fuzz.judge import judge, smallest_failure
from fuzz.program import Input, Program, Step
from fuzz.rehearsal import Rejected, rehearse
from fuzz.shrink import shrink


def chain(values, *sources):
    array = np.array(values, "float32")
    steps = tuple(Step(f"t{n}", source, "", exact=False) for n, source in enumerate(sources))
    return Program((Input("x0", (None,), (array, array)),), steps, (steps[-1].name,), "v2", False)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(60))
def test_random_graph_matches_tensorflow_or_is_refused(seed, target):
    program = generate(seed)
    outcome = judge(program, [target])[target]
    if outcome.verdict not in ("pass", "refused"):
        program, outcome = smallest_failure(program, target, outcome)
    assert outcome.verdict in ("pass", "refused"), f"{outcome.detail}\n{program}"


def test_a_seed_replays():
    assert str(generate(7)) == str(generate(7)) != str(generate(8))


def test_shrinking_leaves_only_the_failing_step():
    program = chain([1, 2], "x0 + 1", "tf.sin(t0)", "tf.tanh(t1)", "t2 * t0")
    smallest = shrink(program, lambda candidate: "tanh" in str(candidate))
    assert [step.source for step in smallest.steps] == ["tf.tanh(t1)"]
    assert [x.shape for x in smallest.inputs] == [(2,)]


def test_a_floor_at_a_rounded_boundary_is_rejected():
    rehearse(chain([4.5], "tf.sqrt(x0)", "tf.floor(t0)"))
    with pytest.raises(Rejected, match="unstable"):
        rehearse(chain([4.0], "tf.sqrt(x0)", "tf.floor(t0)"))


def test_the_worker_starts_again_after_it_dies():
    worker = Worker()
    with pytest.raises(WorkerDied, match="exit 3"):
        worker.call(os._exit, 3)
    assert worker.call(abs, -2) == 2
