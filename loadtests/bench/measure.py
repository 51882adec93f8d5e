"""Runs a scenario's entrants in turn and takes the medians."""

import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import upserts
from engines import CarbonData, as_parquet
from job import Job
from process import Failure, run, script
from scenarios import Entrant, Scenario
from workspace import Workspace


class WrongOutput(Failure):
    """An engine finished, but its files are not the input in key order."""


@dataclass(frozen=True)
class Figures:
    seconds: float
    peak_bytes: float
    output_bytes: float
    cpu_seconds: float


@dataclass
class Result:
    entrant: Entrant
    runs: list[Figures] = field(default_factory=list)
    failure: Failure | None = None

    @property
    def medians(self) -> Figures | None:
        if self.failure:
            return None
        return Figures(
            median(figures.seconds for figures in self.runs),
            median(figures.peak_bytes for figures in self.runs),
            median(figures.output_bytes for figures in self.runs),
            median(figures.cpu_seconds for figures in self.runs),
        )


def measure(scenario: Scenario, workspace: Workspace, runs: int) -> list[Result]:
    """Alternates the entrants, so that a slow minute on the machine falls on all of them."""
    for source in {workspace.source(entrant.data) for entrant in scenario.entrants}:
        _warm_cache(source)
    results = [Result(entrant) for entrant in scenario.entrants]
    for turn in range(1, runs + 1):
        for result in (result for result in results if not result.failure):
            try:
                result.runs.append(_run_once(result.entrant, workspace, check=turn == 1))
                outcome = f"{result.runs[-1].seconds:.2f} s"
            except Failure as failure:
                result.failure, outcome = failure, f"failed with {failure}"
            print(f"{scenario.name} {turn}/{runs}, {result.entrant.label}: {outcome}", file=sys.stderr)
    return results


def _run_once(entrant: Entrant, workspace: Workspace, check: bool) -> Figures:
    with tempfile.TemporaryDirectory(prefix="run-", dir=workspace.root) as scratch:
        data = entrant.data
        job = Job(
            data.shape, str(workspace.source(data)), scratch, entrant.sort, entrant.memory,
            extension=data.extension, threads=entrant.threads, projected=entrant.projected, select=entrant.select,
        )  # fmt: skip
        job.output.mkdir()
        if entrant.upsert:
            job = upserts.prepare(job, entrant.upsert, workspace)
        usage = entrant.engine.load(job, workspace)
        files = entrant.engine.files(job)
        if check:
            try:
                parquet = as_parquet(job, workspace) if job.native_table.exists() else files
                # The names of CarbonData's files do not sort as its ranges do.
                expected = replace(job, sort=False) if isinstance(entrant.engine, CarbonData) else job
                run(script("verify.py", expected.to_json(), *map(str, parquet)), Path(scratch, "verify.log"))
            except Failure as failure:
                raise WrongOutput(f"wrong output; the check gave {failure}") from None
        return Figures(usage.seconds, usage.peak_bytes, sum(file.stat().st_size for file in files), usage.cpu_seconds)


def _warm_cache(source: Path) -> None:
    """Reads the input once, so that the first engine does not fetch it from disk for the others."""
    for path in source.iterdir():
        with path.open("rb") as file:
            while file.read(1 << 20):
                pass
