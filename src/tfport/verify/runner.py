"""Runs converted files in a child process, which starts early so that its imports cost no time."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

_START = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from tfport.verify.worker import main; main(sys.argv[1])"
)


class RuntimeMissing(Exception):
    """The runtime's package is not installed."""


class RuntimeFailure(Exception):
    """The runtime rejected the file, died or hung."""


class Runner:
    def __init__(self, target: str) -> None:
        self.target = target
        self._child = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-c", _START, self.target, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1"},
        )

    def __enter__(self) -> Runner:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError), self._child:
            self._child.kill()

    def run(self, path: Path, feeds: dict[str, Any], seconds: float) -> dict[str, Any]:
        return self.run_series(path, [feeds], seconds)[0][0]

    def run_series(
        self, path: Path, series: list[dict[str, Any]], seconds: float, **choices: str
    ) -> list[tuple[dict[str, Any], float]]:
        """Loads the file once, and gives the outputs and the seconds of each call."""
        if self._child.returncode is not None:
            self._child = self._start()
        child = self._child
        assert child.stdin and child.stdout
        watchdog = threading.Timer(seconds, child.kill)
        watchdog.start()
        try:
            pickle.dump((str(path), series, choices), child.stdin)
            child.stdin.flush()
            status, answer = pickle.load(child.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            timed_out = watchdog.finished.is_set() or not watchdog.is_alive()
            raise RuntimeFailure(
                f"it did not finish in {seconds:.0f} s"
                if timed_out
                else f"it died with status {child.returncode}"
            ) from None
        finally:
            watchdog.cancel()
        if status == "done":
            return answer
        raise (RuntimeMissing if status == "missing" else RuntimeFailure)(answer)
