"""compare.py FILE TABLE: fails unless a table has the rows that DuckDB reads from a file, in order."""

import datetime
import os
import sys

import deltalake
import duckdb

# DuckDB leaves dates that are written so as text.
PATTERNS = ["%b %d %Y", "%Y/%m/%d %H:%M", "%Y/%m/%d %H:%M:%S"]


def parse(text: str) -> datetime.datetime:
    for pattern in PATTERNS:
        try:
            return datetime.datetime.strptime(text, pattern)
        except ValueError:
            pass
    raise ValueError(f"we made a date of {text!r}")


def is_same(ours: object, theirs: object) -> bool:
    if isinstance(ours, datetime.datetime):
        return ours.replace(tzinfo=None) == (parse(theirs) if isinstance(theirs, str) else theirs)
    if isinstance(ours, datetime.date) and isinstance(theirs, str):
        return ours == parse(theirs).date()
    return ours == theirs


def compare(file: str, table: str) -> str:
    """Returns the first difference, or nothing."""
    read = duckdb.execute(f"SELECT * FROM read_{'csv' if file.endswith('.csv') else 'json'}(?)", [file])
    names, theirs = [column[0] for column in read.description], read.fetchall()
    loaded = deltalake.DeltaTable(table).to_pyarrow_table()
    ours = list(zip(*(column.to_pylist() for column in loaded.columns)))
    if not ours or (len(ours), loaded.num_columns) != (len(theirs), len(names)):
        return f"we have {len(ours)} rows of {loaded.column_names}, and DuckDB {len(theirs)} of {names}"
    for number, (our_row, their_row) in enumerate(zip(ours, theirs), 1):
        for name, our, their in zip(names, our_row, their_row):
            if not is_same(our, their):
                return f"row {number}, {name}: we have {our!r}, and DuckDB {their!r}"
    return ""


if __name__ == "__main__":
    difference = compare(*sys.argv[1:])
    print(difference, flush=True)
    os._exit(1 if difference else 0)  # Python sometimes aborts at a normal exit, once deltalake has read a table.
