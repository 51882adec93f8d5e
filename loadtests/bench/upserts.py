"""The table and the changes of an upsert. As a script it writes their files: upserts.py JOB_AS_JSON UPSERT_AS_JSON FOLDER."""

import json
import os
import shutil
import sys
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from job import Job, declare, literal
from process import run, script
from workspace import Workspace

KEY = "id"


@dataclass(frozen=True)
class Upsert:
    """A hundredth as many rows as the table has. One in ten of them is new."""

    loads: int  # that filled the table, each with the next keys
    recent: bool  # the keys to update are among the last twentieth, and not spread over all


def prepare(job: Job, upsert: Upsert, workspace: Workspace) -> Job:
    """Turns a load of some rows into an upsert, whose output folder holds a table of those rows, numbered."""
    folder = Path(f"{job.source}-upsert-{upsert.loads}loads-{'recent' if upsert.recent else 'spread'}")
    shape = replace(job.shape, columns={KEY: "BIGINT"} | job.shape.columns, sort_columns=[KEY])
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        run(script("upserts.py", job.to_json(), json.dumps(asdict(upsert)), str(partial)), Path(job.scratch, "changes.log"))
        create = f"CREATE TABLE bench ({declare(shape.columns)}) STORED AS carbondata TBLPROPERTIES ('SORT_SCOPE'='GLOBAL_SORT', 'SORT_COLUMNS'='{KEY}')"
        loads = [f'LOAD DATA INPATH "{file}" INTO TABLE bench' for file in sorted((partial / "before").iterdir())]
        command = [workspace.program("coordinator"), "run", "--warehouse", str(partial / "warehouse"), "-e", ";".join([create, *loads])]
        run(command, Path(job.scratch, "table.log"))
        partial.rename(folder)
        os.sync()
    # No engine alters a file that a table has, so links are as good as a copy.
    shutil.copytree(folder / "warehouse", job.output, copy_function=os.link, dirs_exist_ok=True)
    return replace(job, shape=shape, source=str(folder / "changes"), sort=False, before=str(folder / "before"))


def write_files(job: Job, upsert: Upsert, folder: Path) -> None:
    import duckdb

    from peers import duckdb_input

    connection = duckdb.connect()
    connection.execute(f"CREATE TABLE numbered AS SELECT row_number() OVER () AS {KEY}, * FROM {duckdb_input(job)}")
    [(rows,)] = connection.execute("SELECT count(*) FROM numbered").fetchall()
    for name in ("before", "changes"):
        (folder / name).mkdir(parents=True)
    for load in range(upsert.loads):
        part = f"FROM numbered WHERE ({KEY} - 1) * {upsert.loads} // {rows} = {load}"
        connection.execute(f"COPY ({part}) TO {literal(folder / 'before' / f'{load:03}.csv')}")

    new, oldest = rows // 1000, rows - rows // 20 if upsert.recent else 0
    updates = f"SELECT * REPLACE (revenue + 1 AS revenue) FROM numbered WHERE {KEY} > {oldest} ORDER BY hash({KEY}) LIMIT {rows // 100 - new}"
    inserts = f"SELECT * REPLACE ({KEY} + {rows} AS {KEY}) FROM numbered WHERE {KEY} <= {new}"
    connection.execute(f"COPY (FROM (({updates}) UNION ALL ({inserts})) ORDER BY hash({KEY})) TO {literal(folder / 'changes' / 'changes.csv')}")


if __name__ == "__main__":
    write_files(Job.from_json(sys.argv[1]), Upsert(**json.loads(sys.argv[2])), Path(sys.argv[3]))
