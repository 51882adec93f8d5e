"""How each engine is started, and where it leaves its files."""

import json
import os
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path
from typing import Protocol

from job import Job, declare, literal
from process import Process, Usage, project, run, script
from workspace import Workspace


class Engine(Protocol):
    def load(self, job: Job, workspace: Workspace) -> Usage: ...

    def files(self, job: Job) -> list[Path]:
        """Lists the Parquet files written, in the order of their rows."""


@dataclass(frozen=True)
class Peer:
    package: str

    def load(self, job: Job, workspace: Workspace) -> Usage:
        return _time(script("peers.py", self.package, job.to_json()), Path(job.scratch, "peer.log"), job)

    def files(self, job: Job) -> list[Path]:
        if job.before:
            return _live_files(job)
        return sorted(path for path in job.output.rglob("*.parquet") if path.is_file())


@dataclass(frozen=True)
class Carbonload:
    properties: dict[str, str] = field(default_factory=dict)
    workers: int = 0  # one-core workers over an external nats-server; 0 runs all in the coordinator

    def load(self, job: Job, workspace: Workspace) -> Usage:
        memory = ["--memory", job.memory] if job.memory else []
        command = [workspace.program("coordinator"), "run", "--warehouse", str(job.output), "-e", self._sql(job), *memory]
        log = Path(job.scratch, "coordinator.log")
        if not self.workers:
            return _time(command, log, job)
        with ExitStack() as servers:
            url, workers = self._start_cluster(servers, Path(job.scratch), workspace)
            usage = run([*command, "--nats", url], log)
            all_used = [usage, *(worker.stop() for worker in workers)]
            return Usage(usage.seconds, max(used.peak_bytes for used in all_used), sum(used.cpu_seconds for used in all_used))

    def files(self, job: Job) -> list[Path]:
        return _live_files(job)

    def _sql(self, job: Job) -> str:
        if job.before:
            return f"""LOAD DATA INPATH "{job.source}" INTO TABLE bench OPTIONS ('MERGE_KEYS'={literal(job.merge_key)})"""
        sorting = {"SORT_SCOPE": "GLOBAL_SORT", "SORT_COLUMNS": ",".join(job.keys)} if job.keys else {"SORT_SCOPE": "NO_SORT"}
        properties = ", ".join(f"{literal(key)}={literal(value)}" for key, value in (sorting | self.properties).items())
        stored = {name: kind for name, kind in job.columns.items() if name != job.partition}
        partitions = f"PARTITIONED BY ({job.partition} {job.columns[job.partition]})" if job.partition else ""
        create = f"CREATE TABLE bench ({declare(stored)}) {partitions} STORED AS carbondata TBLPROPERTIES ({properties});"
        # LOAD's literals have no escapes, so the path goes in the quotes that a path is less likely to hold.
        if not job.select:
            return f'{create} LOAD DATA INPATH "{job.source}" INTO TABLE bench'
        files = f'read_files("{job.source}", schema => {literal(declare(job.shape.columns))})'
        return f"{create} INSERT INTO bench SELECT {job.select.ours} FROM {files} {job.select.where}"

    def _start_cluster(self, servers: ExitStack, scratch: Path, workspace: Workspace) -> tuple[str, list[Process]]:
        port, monitor = _free_port(), _free_port()
        command = [workspace.program("nats-server"), "-js", "-sd", str(scratch), "-a", "127.0.0.1", "-p", str(port), "-m", str(monitor)]
        _await_ready(servers.enter_context(Process(command, scratch / "nats.log")), monitor, "/healthz")

        url, workers = f"nats://127.0.0.1:{port}", []
        for core in cores()[: self.workers]:
            port = _free_port()
            command = ["taskset", "-c", str(core), workspace.program("worker"), "--nats", url, "--metrics-addr", f"127.0.0.1:{port}"]
            workers.append(servers.enter_context(Process(command, scratch / f"worker-{core}.log")))
            _await_ready(workers[-1], port, "/readyz")
        return url, workers


def _live_files(job: Job) -> list[Path]:
    """Lists the files of a Delta table whose log has all its commits. Ours come in the order of their ranges."""
    live = {}
    for commit in sorted(job.table.glob("_delta_log/*.json")):
        for action in map(json.loads, commit.read_text().splitlines()):
            if "add" in action:
                tags = action["add"].get("tags") or {}
                live[action["add"]["path"]] = [int(tags.get(f"carbonload.{name}", 0)) for name in ("partition", "block")]
            elif "remove" in action:
                del live[action["remove"]["path"]]
    return [job.table / path for path in sorted(live, key=live.__getitem__)]


def _time(command: list[str], log: Path, job: Job) -> Usage:
    return project(command, log, job.threads) if job.projected and job.threads else run(command, log, job.threads)


def cores() -> list[int]:
    """Lists the cores that this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _await_ready(server: Process, port: int, path: str) -> None:
    deadline = time.monotonic() + 30
    while not _answers(port, path):
        if time.monotonic() > deadline:
            raise server.failure("a server was not ready after 30 s")
        time.sleep(0.05)


def _answers(port: int, path: str) -> bool:
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    try:
        connection.request("GET", path)
        return connection.getresponse().status == 200
    except OSError:
        return False
    finally:
        connection.close()
