"""How each engine is started, and where it leaves its files."""

import json
import os
import socket
import time
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from http.client import HTTPConnection
from pathlib import Path
from typing import Protocol

from job import Job, declare, literal
from process import Process, Usage, project, run, script
from workspace import Workspace


class Engine(Protocol):
    def load(self, job: Job, workspace: Workspace) -> Usage: ...

    def files(self, job: Job) -> list[Path]:
        """Lists the data files written: Parquet files in the order of their rows, or CarbonData's own."""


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
class CarbonData:
    """CarbonData on Spark. Only its LOAD is timed, once the JVM has done the same load into another table."""

    command = Path(os.environ.get("CARBONLOAD_TEST_CARBON", Path.home() / ".cache/carbonload/ci/carbon"), "bin/carbon-sql")

    def load(self, job: Job, workspace: Workspace) -> Usage:
        options = f"'MULTILINE'='{job.shape.quoted_newlines}', 'ESCAPECHAR'='\"', 'BAD_RECORDS_ACTION'='FAIL'"
        loads = (f"{_create(job, name, {})} LOAD DATA INPATH {literal(job.source)} INTO TABLE {name} OPTIONS ({options});" for name in ("warm", "bench"))
        statements, log = Path(job.scratch, "load.sql"), Path(job.scratch, "carbondata.log")
        statements.write_text("\n".join(loads))
        usage = run([str(self.command), str(job.output), str(statements)], log)
        *_, last = (json.loads(line) for line in log.read_text(errors="replace").splitlines() if line.startswith('{"sql"'))
        return replace(usage, seconds=last["wall_s"], cpu_seconds=last["cpu_s"])

    def files(self, job: Job) -> list[Path]:
        return _native_files(job)


@dataclass(frozen=True)
class Carbonload:
    properties: dict[str, str] = field(default_factory=dict)
    workers: int = 0  # one-core workers over an external nats-server; 0 runs all in the coordinator
    warehouse: str = ""  # in place of the job's output folder
    export: bool = False  # writes CarbonData's own files

    def load(self, job: Job, workspace: Workspace) -> Usage:
        memory = ["--memory", job.memory] if job.memory else []
        command = [workspace.program("coordinator"), "run", "--json", "--warehouse", self.warehouse or str(job.output), "-e", self._sql(job), *memory]
        log = Path(job.scratch, "coordinator.log")
        if not self.workers:
            return _time(command, log, job)
        with ExitStack() as servers:
            url, workers = self._start_cluster(servers, Path(job.scratch), workspace)
            usage = run([*command, "--nats", url], log)
            all_used = [usage, *(worker.stop() for worker in workers)]
            return Usage(usage.seconds, max(used.peak_bytes for used in all_used), sum(used.cpu_seconds for used in all_used))

    def files(self, job: Job) -> list[Path]:
        return _native_files(job) if self.export else _live_files(job)

    def _sql(self, job: Job) -> str:
        if job.before:
            return f"""LOAD DATA INPATH "{job.source}" INTO TABLE bench OPTIONS ('MERGE_KEYS'={literal(job.merge_key)})"""
        create = _create(job, "bench", self.properties)
        # LOAD's literals have no escapes, so the path goes in the quotes that a path is less likely to hold.
        files = f'read_files("{job.source}", schema => {literal(declare(job.shape.columns))})'
        if self.export:
            return f'{create} EXPORT TABLE bench TO "{job.native_table}" AS SELECT * FROM {files}'
        if not job.select:
            return f'{create} LOAD DATA INPATH "{job.source}" INTO TABLE bench'
        return f"{create} INSERT INTO bench SELECT {job.select.ours} FROM {files} {job.select.where}"

    def _start_cluster(self, servers: ExitStack, scratch: Path, workspace: Workspace) -> tuple[str, list[Process]]:
        port, monitor = free_port(), free_port()
        command = [workspace.program("nats-server"), "-js", "-sd", str(scratch), "-a", "127.0.0.1", "-p", str(port), "-m", str(monitor)]
        await_ready(servers.enter_context(Process(command, scratch / "nats.log")), monitor, "/healthz")

        url, workers = f"nats://127.0.0.1:{port}", []
        for core in cores()[: self.workers]:
            port = free_port()
            command = ["taskset", "-c", str(core), workspace.program("worker"), "--nats", url, "--metrics-addr", f"127.0.0.1:{port}"]
            workers.append(servers.enter_context(Process(command, scratch / f"worker-{core}.log")))
            await_ready(workers[-1], port, "/readyz")
        return url, workers


def as_parquet(job: Job, workspace: Workspace) -> list[Path]:
    """Copies the rows of a job's native table, in their order, to Parquet files that verify.py can read."""
    copy = replace(job, scratch=str(Path(job.scratch, "copy")))
    statement = f"CREATE TABLE bench STORED AS carbondata AS SELECT * FROM carbondata.`{job.native_table}`"
    run([workspace.program("coordinator"), "run", "--warehouse", str(copy.output), "-e", statement], Path(job.scratch, "copy.log"))
    return Carbonload().files(copy)


def _native_files(job: Job) -> list[Path]:
    return sorted(path for path in job.native_table.glob("Fact/**/[!.]*") if path.is_file())


def _create(job: Job, name: str, more_properties: dict[str, str]) -> str:
    sorting = {"SORT_SCOPE": "GLOBAL_SORT", "SORT_COLUMNS": ",".join(job.keys)} if job.keys else {"SORT_SCOPE": "NO_SORT"}
    properties = ", ".join(f"{literal(key)}={literal(value)}" for key, value in (sorting | more_properties).items())
    stored = {column: kind for column, kind in job.columns.items() if column != job.partition}
    partitions = f"PARTITIONED BY ({job.partition} {job.columns[job.partition]})" if job.partition else ""
    return f"CREATE TABLE {name} ({declare(stored)}) {partitions} STORED AS carbondata TBLPROPERTIES ({properties});"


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


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def await_ready(server: Process, port: int, path: str) -> None:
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
