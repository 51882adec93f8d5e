"""Reads each folder of blocks under a directory with three engines, and compares it with its rows.json."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

READERS: dict[str, Callable[[Path], pa.Table]] = {
    "pyarrow": lambda path: pq.ParquetFile(path, page_checksum_verification=True).read(),
    "DuckDB": lambda path: duckdb.read_parquet(str(path)).to_arrow_table(),
    "Polars": lambda path: pl.read_parquet(path).to_arrow(),
}
V1_ENCODINGS = {"PLAIN", "RLE_DICTIONARY", "RLE"}  # RLE is that of the levels


def spell(array: pa.Array) -> list[Any]:
    """Spells bytes in hex, other scalars as the integer that stores them, and complex values as flat lists."""
    kind, present = array.type, array.drop_null()
    values: list[Any]
    if pa.types.is_struct(kind):
        values = [list(members) for members in zip(*map(spell, present.flatten()))]
    elif pa.types.is_nested(kind):
        elements, ends = spell(present.values), present.offsets.to_pylist()
        values = [elements[start:end] for start, end in zip(ends, ends[1:])]
        if pa.types.is_map(kind) or is_map_entry(kind.value_type):
            values = [[part for entry in entries for part in entry] for entries in values]
    elif pa.types.is_decimal(kind):
        values = [int.from_bytes(raw, "little", signed=True) for raw in present.view(pa.binary(16)).to_pylist()]
    elif pa.types.is_boolean(kind):
        values = present.cast(pa.int8()).to_pylist()
    elif pa.types.is_primitive(kind):
        values = present.view(pa.type_for_alias(f"int{kind.bit_width}")).to_pylist()
    else:
        values = [raw.hex() for raw in present.cast(pa.large_binary()).to_pylist()]
    following = iter(values)
    return [next(following) if valid else None for valid in array.is_valid().to_pylist()]


def is_map_entry(kind: pa.DataType) -> bool:
    """Polars reads a map as a list of these."""
    return bool(pa.types.is_struct(kind) and kind.field(0).name == "key")


def encodings(folder: Path) -> set[str]:
    found: set[str] = set()
    for path in folder.glob("*.parquet"):
        for group in pq.read_metadata(path).to_dict()["row_groups"]:
            found.update(*(column["encodings"] for column in group["columns"]))
    return found


def main() -> None:
    failed = False
    for folder in sorted(Path(sys.argv[1]).iterdir()):
        want = json.loads((folder / "rows.json").read_text())
        if folder.name.startswith("v1") and (others := encodings(folder) - V1_ENCODINGS):
            failed = True
            print(f"{folder.name} FAIL: it has {others}")
        for name, read in READERS.items():
            print(folder.name, name, flush=True)
            batches = [batch for path in sorted(folder.glob("*.parquet")) for batch in read(path).to_batches()]
            got = [row for batch in batches for row in spell(batch.to_struct_array())]
            if got != want:
                failed = True
                wrong = next((pair for pair in zip(got, want) if pair[0] != pair[1]), (len(got), len(want)))
                print(f"  FAIL: got and want are {wrong}"[:1000])
    sys.exit(failed)


if __name__ == "__main__":
    main()
