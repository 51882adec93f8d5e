"""Writes one table in every way that pyarrow, DuckDB and Polars can, and the packed rows that it must read as."""

import datetime as dt
import decimal
import random
import struct
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 6000
EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.timezone.utc)
rng = random.Random(1)
decimal.getcontext().prec = 60
Source = Callable[[], Any]


def nullable(source: Source) -> Source:
    return lambda: None if rng.random() < 0.15 else source()


def signed(bits: int) -> Source:
    limit = 1 << (bits - 1)
    return lambda: rng.choice([-limit, limit - 1, rng.randrange(-limit, limit), rng.randrange(100)])


def decimals(precision: int, scale: int) -> Source:
    return lambda: decimal.Decimal(rng.randrange(1 - 10**precision, 10**precision)).scaleb(-scale)


def instants(micros: int) -> Source:
    return lambda: EPOCH + dt.timedelta(microseconds=rng.randrange(-(4 * 10**15), 4 * 10**15) // micros * micros)


def text() -> str:
    return rng.choice(["", "é世", f"/a/shared/prefix/{rng.randrange(10**6)}"])


def lists(item: Source) -> Source:
    return lambda: [nullable(item)() for _ in range(rng.randrange(4))]


def member() -> dict[str, Any]:
    return {"n": nullable(signed(32))(), "tags": nullable(lists(text))()}


MEMBER = pa.struct([("n", pa.int32()), ("tags", pa.list_(pa.string()))])
COLUMNS: list[tuple[str, str, Any, Source]] = [
    ("flag", "BOOLEAN", pa.bool_(), lambda: rng.random() < 0.5),
    ("i8", "TINYINT", pa.int8(), signed(8)),
    ("i16", "INT", pa.int16(), signed(16)),
    ("i32", "INT", pa.int32(), signed(32)),
    ("i64", "BIGINT", pa.int64(), signed(64)),
    ("u32", "BIGINT", pa.uint32(), lambda: rng.getrandbits(32)),
    ("u64", "DECIMAL(20,0)", pa.uint64(), lambda: rng.getrandbits(64)),
    ("f32", "DOUBLE", pa.float32(), lambda: rng.randrange(-(10**6), 10**6) / 8),
    ("f64", "DOUBLE", pa.float64(), lambda: rng.choice([rng.random(), float("inf"), float("nan")])),
    ("d9", "DECIMAL(9,2)", pa.decimal128(9, 2), decimals(9, 2)),
    ("d18", "DECIMAL(18,4)", pa.decimal128(18, 4), decimals(18, 4)),
    ("d38", "DECIMAL(38,10)", pa.decimal128(38, 10), decimals(38, 10)),
    ("note", "STRING", pa.string(), text),
    ("city", "STRING", pa.string(), lambda: rng.choice(["Oslo", "Lima"])),
    ("same", "INT", pa.int32(), lambda: 7),
    ("nothing", "STRING", pa.string(), lambda: None),
    ("untyped", "INT", pa.null(), lambda: None),
    ("raw", "BINARY", pa.binary(), lambda: rng.randbytes(rng.randrange(6))),
    ("digest", "BINARY", pa.binary(3), lambda: rng.randbytes(3)),
    ("born", "DATE", pa.date32(), lambda: dt.date.fromordinal(rng.randrange(1, 3_000_000))),
    ("ms", "TIMESTAMP", pa.timestamp("ms", "UTC"), instants(1000)),
    ("us", "TIMESTAMP", pa.timestamp("us"), instants(1)),
    ("ns", "TIMESTAMP", pa.timestamp("ns"), instants(1)),
    ("grid", "ARRAY<ARRAY<BIGINT>>", pa.list_(pa.list_(pa.int64())), lists(lists(signed(64)))),
    ("one", "STRUCT<n:INT,tags:ARRAY<STRING>>", MEMBER, member),
    ("many", "ARRAY<STRUCT<n:INT,tags:ARRAY<STRING>>>", pa.list_(MEMBER), lists(member)),
    ("pairs", "MAP<STRING,INT>", pa.map_(pa.string(), pa.int32()),
     lambda: [(str(key), nullable(signed(32))()) for key in range(rng.randrange(3))]),
]


def payload(value: Any) -> bytes:
    match value:
        case int():
            return value.to_bytes(max(value, ~value if value < 0 else 0).bit_length() // 8 + 1, "little", signed=True)
        case float():
            return struct.pack("<d", value)
        case decimal.Decimal():
            return payload(int(value.scaleb(-int(value.as_tuple().exponent))))
        case str():
            return value.encode()
        case bytes():
            return value
        case dt.datetime():
            return payload((value - EPOCH) // dt.timedelta(microseconds=1))
        case dt.date():
            return payload((value - EPOCH.date()).days)
        case dict():
            return payload(list(value.values()))
    return b"".join(payload(item) if isinstance(item, tuple) else pack(item) for item in value)


def pack(value: Any) -> bytes:
    if value is None:
        return b"\0"
    body = payload(value)
    size, header = len(body) + 1, bytearray()
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(header) + bytes([size]) + body


def write_pyarrow(table: Any, folder: Path) -> None:
    def encoded(**names: str) -> dict[str, Any]:
        by_column = {column: encoding for encoding, columns in names.items() for column in columns.split()}
        return {"use_dictionary": False, "column_encoding": by_column}

    variants: dict[str, dict[str, Any]] = {
        **{codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "brotli", "lz4", "zstd"]},
        "plain": {"use_dictionary": False},
        "dictionary-given-up": {"dictionary_pagesize_limit": 2000},
        "int96": {"use_deprecated_int96_timestamps": True},
        "old-lists": {"use_compliant_nested_type": False},
        "format-1.0": {"version": "1.0", "coerce_timestamps": "us"},
        "integer-decimals": {"store_decimal_as_integer": True},
        "indexed": {"write_page_index": True, "write_page_checksum": True},
        "delta": encoded(DELTA_BINARY_PACKED="i8 i32 i64 u32 u64 born ns same", DELTA_BYTE_ARRAY="note nothing digest d38",
                         DELTA_LENGTH_BYTE_ARRAY="raw city", RLE="flag"),
        "split": encoded(BYTE_STREAM_SPLIT="i32 i64 u32 f32 f64 d9 d38 digest"),
    }
    for name, options in variants.items():
        for pages in ["1.0", "2.0"]:
            pq.write_table(table, folder / f"pyarrow-{name}-pages{pages}.parquet", data_page_version=pages,
                           data_page_size=2000, write_batch_size=100, row_group_size=2500, **options)


def write_duckdb(table: Any, folder: Path) -> None:
    connection = duckdb.connect()
    connection.register("source", table)
    for codec in ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]:
        for version in ["V1", "V2"]:
            for limit in [0, 1000]:
                path = folder / f"duckdb-{codec}-{version}-dictionary{limit}.parquet"
                connection.execute(f"COPY source TO ? (FORMAT parquet, COMPRESSION {codec}, PARQUET_VERSION {version}, "
                                   f"DICTIONARY_SIZE_LIMIT {limit}, ROW_GROUP_SIZE 4096)", [str(path)])


def write_polars(table: Any, folder: Path) -> None:
    codecs: list[Any] = ["uncompressed", "snappy", "gzip", "brotli", "lz4", "zstd"]
    for codec in codecs:
        for page_size in [2000, None]:
            pl.DataFrame(table).write_parquet(folder / f"polars-{codec}-page{page_size}.parquet", compression=codec,
                                              data_page_size=page_size, row_group_size=2500)


def main(folder: Path) -> None:
    data = [[nullable(source)() for _ in range(ROWS)] for *_, source in COLUMNS]
    table = pa.table({name: pa.array(values, stored) for (name, _, stored, _), values in zip(COLUMNS, data)})
    for write in [write_pyarrow, write_duckdb, write_polars]:
        write(table, folder)
    (folder / "definition").write_text("(" + ", ".join(f"`{name}` {sql}" for name, sql, *_ in COLUMNS) + ")")
    (folder / "rows").write_bytes(b"".join(pack(value) for values in zip(*data) for value in values))
    (folder / "files").write_text("\n".join(sorted(path.name for path in folder.glob("*.parquet"))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
