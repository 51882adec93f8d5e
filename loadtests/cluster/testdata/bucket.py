"""Other engines at a table in a bucket: bucket.py read TABLE, or bucket.py append TABLE CSV."""

import sys

import polars
from deltalake import DeltaTable, write_deltalake
from pyarrow import csv, int32


def read(table: str) -> None:
    """Prints, for each reader, the count of the rows, of their distinct ids, and the sum of those."""
    for frame in polars.DataFrame(DeltaTable(table).to_pyarrow_table()), polars.read_delta(table):
        print(frame.height, frame["id"].n_unique(), frame["id"].sum())


def append(table: str, path: str) -> None:
    """Says when it is ready, so that the race starts after Python has."""
    rows = csv.read_csv(path, convert_options=csv.ConvertOptions(column_types={"part": int32()}))
    opened = DeltaTable(table, storage_options={"timeout": "180s"})  # the test holds its commit back
    print("ready", flush=True)
    sys.stdin.read()
    write_deltalake(opened, rows, mode="append")


if __name__ == "__main__":
    if sys.argv[1] == "read":
        read(sys.argv[2])
    else:
        append(sys.argv[2], sys.argv[3])
