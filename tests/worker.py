"""Calls functions in another process, because a runtime may abort or hang on a bad file."""

import atexit
import subprocess
import sys
import tempfile
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection


class WorkerDied(Exception):
    """The process ended, or did not answer in time."""


class CallFailed(Exception):
    """The function raised. The message is its traceback."""


class Worker:
    """Starts on the first call, and again after it has died."""

    def __init__(self, timeout=60):
        self._timeout = timeout
        self._process = None
        atexit.register(self.stop)

    def call(self, function, *arguments):
        """The function travels by name, so it must belong to a module in `tests`."""
        if self._process is None:
            self._start()
        try:
            self._connection.send((function, arguments))
            if not self._connection.poll(self._timeout):
                self.stop()
                raise WorkerDied(f"no answer in {self._timeout} seconds")
            succeeded, result = self._connection.recv()
        except (EOFError, ConnectionError):
            status = self._process.wait()
            self._log.seek(0)
            last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.stop()
            raise WorkerDied(f"exit {status}: {last_line}") from None
        if not succeeded:
            raise CallFailed(result)
        return result

    def stop(self):
        if self._process is not None:
            self._process.kill()
            self._process.wait()
            self._connection.close()
            self._log.close()
            self._process = None

    def _start(self):
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, __file__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stderr=self._log,
            )


def _serve(connection):
    while True:
        try:
            function, arguments = connection.recv()
        except EOFError:
            return
        try:
            connection.send((True, function(*arguments)))
        except Exception:
            connection.send((False, traceback.format_exc()))


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
