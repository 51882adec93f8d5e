"""Writes a Delta table as another engine does: with a history, a checkpoint, and types and names that carbonload never writes."""

import datetime
import sys

import pyarrow as pa
from deltalake import DeltaTable, write_deltalake


def rows(ids: list[int], region: str | None) -> pa.Table:
    return pa.table(
        {
            "Id": pa.array(ids, pa.int32()),
            "Region": pa.array([region] * len(ids), pa.string()),
            "ratio": pa.array([i / 2 for i in ids], pa.float32()),
            "seen": pa.array([datetime.datetime(2026, 1, i) for i in ids], pa.timestamp("us")),
        }
    )


location = sys.argv[1]
write_deltalake(location, rows([1, 2], "a b/c"), partition_by=["Region"])
write_deltalake(location, rows([3], None), mode="append")
DeltaTable(location).create_checkpoint()
DeltaTable(location).delete('"Id" = 2')
write_deltalake(location, rows([5], "d").append_column("added", pa.array(["new"])), mode="append", schema_mode="merge")
