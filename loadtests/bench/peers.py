"""Does one job with another engine: peers.py ENGINE JOB_AS_JSON.

Each engine is told the column types, uses every core and writes Snappy Parquet. Each is imported
inside its function, so that a process pays only for the one that it runs.
"""

import os
import sys
from dataclasses import replace
from pathlib import Path

from job import Job, literal


def order_by(job: Job) -> str:
    return f"ORDER BY {', '.join(job.keys)}" if job.keys else ""


def duckdb_input(job: Job) -> str:
    columns = ", ".join(f"{name}: {literal(kind)}" for name, kind in job.shape.columns.items())
    if job.extension == "jsonl":
        return f"read_json({literal(job.pattern)}, columns={{{columns}}}, format='newline_delimited')"
    dialect = """header=true, auto_detect=false, delim=',', quote='"', escape='"'"""
    return f"read_csv({literal(job.pattern)}, columns={{{columns}}}, {dialect})"


def duckdb_rows(job: Job) -> str:
    if job.before:
        before, changes = duckdb_input(replace(job, source=job.before)), duckdb_input(job)
        return f"FROM {before} WHERE {job.merge_key} NOT IN (SELECT {job.merge_key} FROM {changes}) UNION ALL FROM {changes}"
    if not job.select:
        return f"FROM {duckdb_input(job)}"
    return f"SELECT {job.select.duckdb} FROM {duckdb_input(job)} {job.select.where}"


def run_duckdb(job: Job) -> None:
    import duckdb

    connection = duckdb.connect()
    if job.threads:
        connection.execute(f"SET threads={job.threads}")
    if job.memory:
        connection.execute(f"SET memory_limit={literal(job.memory)}")
    target = literal(job.output / "data.parquet")
    partitions = f", PARTITION_BY ({job.partition})" if job.partition else ""
    connection.execute(f"COPY ({duckdb_rows(job)} {order_by(job)}) TO {target} (FORMAT parquet, COMPRESSION snappy{partitions})")


def run_polars(job: Job) -> None:
    import polars as pl

    def polars_type(kind: str) -> pl.DataType:
        if kind.startswith("DECIMAL"):
            precision, scale = kind.removeprefix("DECIMAL(").removesuffix(")").split(",")
            return pl.Decimal(int(precision), int(scale))
        return {
            "BOOLEAN": pl.Boolean(), "SMALLINT": pl.Int16(), "INT": pl.Int32(), "BIGINT": pl.Int64(),
            "DOUBLE": pl.Float64(), "STRING": pl.String(), "DATE": pl.Date(), "TIMESTAMP": pl.Datetime("us"),
        }[kind]  # fmt: skip

    frame = pl.scan_csv(job.pattern, schema={name: polars_type(kind) for name, kind in job.shape.columns.items()})
    if job.keys:
        frame = frame.sort(job.keys)
    frame.sink_parquet(job.output / "data.parquet", compression="snappy")


def run_clickhouse(job: Job) -> None:
    import chdb

    def clickhouse_type(kind: str) -> str:
        spelled = {"STRING": "String", "DATE": "Date32", "TIMESTAMP": "DateTime64(6, 'UTC')"}.get(kind, kind)
        # Nullable columns are slower, so its users declare as few as they can.
        needs_null = job.shape.empty_fields and kind == "DOUBLE"
        return f"Nullable({spelled})" if needs_null else spelled

    structure = ", ".join(f"{name} {clickhouse_type(kind)}" for name, kind in job.shape.columns.items())
    statement = f"""
        INSERT INTO FUNCTION file({literal(job.output / "data.parquet")}, Parquet)
        SELECT * FROM file({literal(job.pattern)}, CSVWithNames, {literal(structure)}) {order_by(job)}
        SETTINGS output_format_parquet_compression_method='snappy', input_format_csv_trim_whitespaces=0"""
    chdb.query(statement)


def run_spark(job: Job) -> None:
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    settings: dict[str, bool | float | int | str | None] = {
        "spark.driver.memory": "4g",  # the default, 1g, spills on these sizes
        "spark.local.dir": job.scratch,
        "spark.ui.enabled": False,
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    }
    spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
    schema = ", ".join(f"{name} {kind}" for name, kind in job.shape.columns.items())
    # multiLine stops Spark from splitting a file, so it is on only where the data needs it.
    frame = spark.read.csv(job.source, schema, header=True, escape='"', multiLine=job.shape.quoted_newlines, mode="FAILFAST")
    if job.keys:
        frame = frame.orderBy(*job.keys)
    frame.write.parquet(str(job.output), mode="overwrite", compression="snappy")

    # The JVM's memory counts toward this process's peak only once it has been waited for.
    jvm = getattr(spark.sparkContext._gateway, "proc")
    spark.stop()
    jvm.communicate()


def run_deltalake(job: Job) -> None:
    import pyarrow
    from deltalake import DeltaTable
    from pyarrow import csv

    table = DeltaTable(job.table)
    schema = pyarrow.schema(table.schema().to_arrow())
    [file] = Path(job.source).iterdir()
    changes = csv.read_csv(file, csv.ReadOptions(column_names=schema.names, skip_rows=1), convert_options=csv.ConvertOptions(column_types=schema))
    # Unless the source is streamed, the range of its keys lets the merge skip files.
    merge = table.merge(changes, f"t.{job.merge_key} = s.{job.merge_key}", source_alias="s", target_alias="t", streamed_exec=False)
    merge.when_matched_update_all().when_not_matched_insert_all().execute()


if __name__ == "__main__":
    runners = {"duckdb": run_duckdb, "polars": run_polars, "chdb": run_clickhouse, "pyspark": run_spark, "deltalake": run_deltalake}
    runners[sys.argv[1]](Job.from_json(sys.argv[2]))
