"""Has other engines read or change a table: engines.py COMMAND TABLE [ARGUMENT]."""

import json
import operator
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable, Field, QueryBuilder, write_deltalake
from deltalake.schema import ArrayType, PrimitiveType, StructType

COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {"=": operator.eq, "<": operator.lt, ">": operator.gt}


def leaves(fields: Any, parents: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from leaves(field.type, (*parents, field.name))
        else:
            yield (*parents, field.name)


def ids(rows: Any) -> list[int]:
    return sorted(rows["id"].to_pylist())


def sql_literal(value: Any) -> str:
    kind = value.type
    text = value.cast(pa.string()).as_py().replace("'", "''")
    if pa.types.is_timestamp(kind):
        return f"arrow_cast('{text}', 'Timestamp(Microsecond, Some(\"UTC\"))')"
    if pa.types.is_decimal(kind):
        return f"CAST('{value.as_py():f}' AS DECIMAL({kind.precision},{kind.scale}))"
    names = {"double": "DOUBLE", "string": "VARCHAR", "bool": "BOOLEAN", "date32[day]": "DATE"}
    return f"CAST('{text}' AS {names.get(str(kind), 'BIGINT')})"


class Readers:
    """Compares each engine's pruned read with its own filter over all the rows."""

    def __init__(self, location: str) -> None:
        table = DeltaTable(location)
        self.dataset = table.to_pyarrow_dataset()
        self.rows = self.dataset.to_table()
        self.scan = pl.scan_delta(location)
        self.frame = self.scan.collect()
        self.queries = QueryBuilder().register("t", table)
        self.faults: list[str] = []

    def expect(self, what: str, got: Any, want: Any) -> None:
        if got != want:
            self.faults.append(f"{what[:200]}: got {got}, want {want}")

    def check(self, arrow: Any, polars: pl.Expr, sql: str | None) -> None:
        want = ids(self.rows.filter(arrow))
        self.expect(f"pyarrow, {arrow}", ids(self.dataset.to_table(["id"], filter=arrow)), want)
        pruned = self.scan.filter(polars).select("id").collect()
        self.expect(f"Polars, {arrow}", sorted(pruned["id"]), sorted(self.frame.filter(polars)["id"]))
        if sql:
            marked = pa.table(self.queries.execute(f"SELECT id, {sql} AS hit FROM t").read_all())
            found = pa.table(self.queries.execute(f"SELECT id FROM t WHERE {sql}").read_all())
            self.expect(f"QueryBuilder, {sql}", ids(found), ids(marked.filter(pc.field("hit"))))

    def check_column(self, path: tuple[str, ...]) -> None:
        arrow, polars, sql = pc.field(*path), pl.col(path[0]), f'"{path[0]}"'
        for member in path[1:]:
            polars, sql = polars.struct.field(member), f"{sql}['{member}']"
        values = self.dataset.to_table({"value": arrow})["value"]
        nested = pa.types.is_nested(values.type)  # QueryBuilder cannot test these for NULL.
        self.check(arrow.is_null(), polars.is_null(), None if nested else f"{sql} IS NULL")
        self.check(arrow.is_valid(), polars.is_not_null(), None if nested else f"{sql} IS NOT NULL")
        if nested or pa.types.is_binary(values.type):
            return
        for value in values.filter(pc.equal(values, values)).unique():  # Neither NULL nor NaN is a usable literal.
            literal = pl.lit(pl.Series(pa.array([value]))[0], pl.Series(values).dtype)
            for name, compare in COMPARISONS.items():
                self.check(compare(arrow, value), compare(polars, literal), f"{sql} {name} {sql_literal(value)}")


def filters(location: str, want_ids: str) -> None:
    """Checks the rows' ids, and filters each column by each of its values."""
    readers = Readers(location)
    readers.expect("ids in pyarrow", ids(readers.rows), json.loads(want_ids))
    readers.expect("ids in Polars", sorted(readers.frame["id"]), json.loads(want_ids))
    for path in leaves(readers.rows.schema):
        if path != ("id",):
            readers.check_column(path)
    if readers.faults:
        raise AssertionError("\n".join(readers.faults))


def read_with_each(location: str) -> dict[str, Any]:
    table = DeltaTable(location)
    queried = pa.table(QueryBuilder().register("t", table).execute("SELECT * FROM t").read_all())
    return {"pyarrow": table.to_pyarrow_table(), "Polars": pl.read_delta(location).to_arrow(), "QueryBuilder": queried}


def column_values(location: str, column: str, want: str) -> None:
    """Checks a column's values, in the order of the ids."""
    for engine, rows in read_with_each(location).items():
        got = [row[column] for row in sorted(rows.to_pylist(), key=operator.itemgetter("id"))]
        assert got == json.loads(want), f"{engine}, {column}: {got}"


def twins(location: str, count: str) -> None:
    """Checks that each partition column p_x equals the stored column x."""
    table = DeltaTable(location)
    for engine, rows in read_with_each(location).items():
        assert rows.num_rows == int(count), f"{engine}: {rows.num_rows} rows"
        for name in table.metadata().partition_columns:
            pairs = zip(rows[name].to_pylist(), rows[name.removeprefix("p_")].to_pylist())
            wrong = [(got, want) for got, want in pairs if repr(got) != repr(want)]
            assert not wrong, f"{engine}, {name}: {wrong}"


def append(location: str, row: str) -> None:
    write_deltalake(location, pa.Table.from_pylist([json.loads(row)]), mode="append")


def add_columns(location: str) -> None:
    """Adds columns that carbonload's SQL cannot describe."""
    text = PrimitiveType("string")
    DeltaTable(location).alter.add_columns(
        [
            Field("Region", text, metadata={"owner": "sales"}),
            Field("xs", ArrayType(PrimitiveType("integer"), contains_null=False)),
            Field("Place", StructType([Field("City", text, nullable=False)])),
        ]
    )


def optimize(location: str) -> None:
    DeltaTable(location).optimize.compact()


def expire(location: str) -> None:
    """Writes a checkpoint and deletes the commits before it."""
    DeltaTable(location).alter.set_table_properties({"delta.logRetentionDuration": "interval 0 seconds"})
    DeltaTable(location).create_checkpoint()
    DeltaTable(location).cleanup_metadata()


if __name__ == "__main__":
    commands: list[Callable[..., None]] = [filters, column_values, twins, append, add_columns, optimize, expire]
    next(command for command in commands if command.__name__ == sys.argv[1])(*sys.argv[2:])
    os._exit(0)  # deltalake's threads can abort the interpreter while it shuts down.
