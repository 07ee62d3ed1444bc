"""The child process that runs converted files, so that a runtime's abort or hang stays there."""

import importlib
import os
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any


def timed(model: Callable[[Any], Any], feeds: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    return model(feeds), time.perf_counter() - start


def main(target: str) -> None:
    """Answers each (path, series of feeds, choices) on standard input with results or a failure."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # runtimes print
    try:
        runtime = importlib.import_module(f"tfport.targets.{target}.runtime")
    except ImportError as error:
        runtime, missing = None, error.name
    questions = os.fdopen(0, "rb")
    while questions.peek(1):
        path, series, choices = pickle.load(questions)
        try:
            model = runtime and runtime.load(Path(path), **choices)
            answer = ("done", [timed(model, x) for x in series]) if model else ("missing", missing)
        except Exception as error:
            answer = ("failed", str(error) or type(error).__name__)
        pickle.dump(answer, answers)
        answers.flush()
