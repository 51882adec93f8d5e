"""Loads from a bucket into a bucket of SeaweedFS, through a proxy that holds each request back."""

import json
import os
import sys
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from engines import Carbonload, await_ready, free_port
from job import Job
from process import Process, Usage, run
from workspace import Workspace

INPUT, WAREHOUSE = "s3://bench/input", "s3://bench/warehouse"
SETTINGS = {
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "testsecret",
    "AWS_SESSION_TOKEN": "",
    "AWS_PROFILE": "",
    "AWS_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


@dataclass(frozen=True)
class InBucket:
    """Each run has a new server. Copying the input into it, and the table out for the check, is not timed."""

    engine: Carbonload
    delay_ms: int

    def load(self, job: Job, workspace: Workspace) -> Usage:
        scratch, tool = Path(job.scratch), workspace.program("s3bench")
        server, proxy = free_port(), free_port()
        with ExitStack() as stack:
            stack.enter_context(patch.dict(os.environ, SETTINGS | _endpoint(server)))
            await_ready(stack.enter_context(Process(_seaweed(scratch, server), scratch / "weed.log")), server, "/status")
            delay = [tool, "delay", f"127.0.0.1:{proxy}", f"http://127.0.0.1:{server}", f"{self.delay_ms}ms"]
            await_ready(stack.enter_context(Process(delay, scratch / "proxy.log")), proxy, "/status")
            run([tool, "copy", job.source, INPUT], scratch / "upload.log")  # SeaweedFS makes the bucket
            os.sync()
            with patch.dict(os.environ, _endpoint(proxy)):
                usage = replace(self.engine, warehouse=WAREHOUSE).load(replace(job, source=INPUT), workspace)
            run([tool, "copy", WAREHOUSE, str(job.output)], scratch / "download.log")
        _print_requests(scratch / "coordinator.log")
        return usage

    def files(self, job: Job) -> list[Path]:
        return self.engine.files(job)


def _endpoint(port: int) -> dict[str, str]:
    return dict.fromkeys(["AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"], f"http://127.0.0.1:{port}")


def _seaweed(scratch: Path, port: int) -> list[str]:
    folder = scratch / "seaweed"
    folder.mkdir()
    ports = [f"-{service}.port={free_port()}" for service in ("master", "volume", "filer")]
    ports += [f"-{service}.port.grpc={free_port()}" for service in ("master", "volume", "filer", "s3")]
    return [
        "weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
        "-master.volumeSizeLimitMB=1024", "-volume.max=0", "-s3", f"-s3.port={port}", "-s3.port.iceberg=0", *ports,
    ]  # fmt: skip


def _print_requests(log: Path) -> None:
    report = [json.loads(line) for line in log.read_text().splitlines() if line.startswith("{")][-1]
    requests = {operation: usage["requests"] for operation, usage in report["s3"].items()}
    total = sum(requests.values())
    print(f"{total} requests, {total / report['bytes_in'] * 1e9:.0f} for each GB of input: {requests}", file=sys.stderr)
