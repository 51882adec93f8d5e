"""Runs programs and measures them from outside."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import projection


class Failure(Exception):
    """An engine did not finish, or wrote the wrong rows."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    cpu_seconds: float


class Process:
    """A program that has been started. Leaving a `with` block stops it."""

    def __init__(self, command: list[str], log: Path, threads: int | None = None) -> None:
        # Settings in the caller's shell would make the figures other than the defaults'.
        environment = {key: value for key, value in os.environ.items() if not key.startswith("CARBONLOAD_")}
        if threads:
            environment |= {"GOMAXPROCS": str(threads), "POLARS_MAX_THREADS": str(threads)}
        self._log = log
        with log.open("wb") as output:
            self._started = time.perf_counter()
            self._child = subprocess.Popen(
                command, cwd=log.parent, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self._child.kill()
        self._child.wait()

    def wait(self) -> Usage:
        # A child's peak starts at this process's own, so no engine is ever imported here.
        _, status, usage = os.wait4(self._child.pid, 0)
        seconds = time.perf_counter() - self._started
        self._child.returncode = os.waitstatus_to_exitcode(status)
        if self._child.returncode != 0:
            raise self.failure(f"exit code {self._child.returncode}")
        return Usage(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime + usage.ru_stime)

    def project(self, cores: int) -> Usage:
        seconds = projection.watch(self._child.pid, cores)
        return replace(self.wait(), seconds=seconds)

    def stop(self) -> Usage:
        if self._child.poll() is not None:
            raise self.failure("a server exited early")
        self._child.terminate()
        return self.wait()

    def failure(self, what: str) -> Failure:
        return Failure(f"{what}:\n{self._log.read_text(errors='replace')[-1500:].strip()}")


def run(command: list[str], log: Path, threads: int | None = None) -> Usage:
    with Process(command, log, threads) as process:
        return process.wait()


def project(command: list[str], log: Path, cores: int) -> Usage:
    """Runs a command on one core, and gives the seconds that it would take on many. projection.py says how."""
    allowed = os.sched_getaffinity(0)
    confined, *others = sorted(allowed)
    try:
        os.sched_setaffinity(0, {confined})  # the child inherits it
        with Process(command, log, cores) as process:
            os.sched_setaffinity(0, others)
            return process.project(cores)
    finally:
        os.sched_setaffinity(0, allowed)


def script(name: str, *arguments: str) -> list[str]:
    """Returns the command that runs another file of the benchmark in a process of its own."""
    return [sys.executable, str(Path(__file__).with_name(name)), *arguments]
