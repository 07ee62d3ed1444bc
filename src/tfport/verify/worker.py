"""The child process that runs converted files, so that a runtime's abort or hang stays there."""

import importlib
import os
import pickle
import sys
from pathlib import Path


def main(target: str) -> None:
    """Answers each (path, feeds) on standard input with ("done", outputs) or a failure."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # runtimes print
    try:
        runtime = importlib.import_module(f"tfport.targets.{target}.runtime")
    except ImportError as error:
        runtime, missing = None, error.name
    while sys.stdin.buffer.peek(1):
        path, feeds = pickle.load(sys.stdin.buffer)
        try:
            answer = ("done", runtime.load(Path(path))(feeds)) if runtime else ("missing", missing)
        except Exception as error:
            answer = ("failed", str(error) or type(error).__name__)
        pickle.dump(answer, answers)
        answers.flush()
