"""Checks that Parquet files hold a job's rows, in key order: verify.py JOB_AS_JSON FILE..."""

import sys
from pathlib import Path

import duckdb

from job import Job, literal
from peers import duckdb_rows


def digest(connection: duckdb.DuckDBPyConnection, job: Job, table: str) -> str:
    """Sums a hash of every row, so that the order of the rows does not matter."""
    values = ", ".join(f"{name}::{kind}" for name, kind in job.columns.items())
    [(rows, total)] = connection.execute(f"SELECT count(*), sum(hash({values})) FROM {table}").fetchall()
    return f"{rows} rows with hash {total}"


def find_problem(job: Job, files: list[str]) -> str | None:
    if not files:
        return "no Parquet file was written"
    connection = duckdb.connect()
    connection.execute("SET TimeZone='UTC'; SET enable_progress_bar=false")
    saved = Path(job.source + (".selected.digest" if job.select else ".digest"))
    if not saved.exists():
        saved.write_text(digest(connection, job, f"({duckdb_rows(job)})"))

    output = f"read_parquet([{', '.join(map(literal, files))}], hive_partitioning={bool(job.partition)})"
    if (written := digest(connection, job, output)) != saved.read_text():
        return f"the output has {written}, but the input has {saved.read_text()}"
    if job.keys:
        key = f"row({', '.join(job.keys)})"
        pairs = f"SELECT {key} AS this, lag({key}) OVER () AS previous FROM {output}"
        [(descents,)] = connection.execute(f"SELECT count(*) FROM ({pairs}) WHERE this < previous").fetchall()
        if descents:
            return f"{descents} rows are out of key order"
    return None


if __name__ == "__main__":
    sys.exit(find_problem(Job.from_json(sys.argv[1]), sys.argv[2:]))
