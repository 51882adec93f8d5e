"""The work that every engine is given, in a form that passes between processes as JSON."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Shape:
    """A kind of data, as `gen -list` describes it."""

    name: str
    rows: int
    columns: dict[str, str]  # name to SQL type, in the order of the file
    sort_columns: list[str]
    empty_fields: bool
    quoted_newlines: bool


@dataclass(frozen=True)
class Select:
    """A query on the files, whose rows are written in place of theirs."""

    columns: dict[str, str]  # of its result
    ours: str  # the select list in Spark's SQL, and in DuckDB's
    duckdb: str
    where: str = ""
    partition: str = ""  # the last column, if it is one of PARTITIONED BY


@dataclass(frozen=True)
class Job:
    """Read the files in `source`, and write them with Snappy under `scratch`."""

    shape: Shape
    source: str
    scratch: str
    sort: bool
    memory: str | None  # None is the engine's default
    extension: str = "csv"  # or csv.gz, or jsonl
    threads: int | None = None  # None is one for each core
    projected: bool = False  # the time is an estimate for as many cores as threads
    select: Select | None = None  # None is a LOAD
    before: str | None = None  # for an upsert by the first column: the files whose rows `table` holds already

    @property
    def pattern(self) -> str:
        return f"{self.source}/*.{self.extension}"

    @property
    def output(self) -> Path:
        return Path(self.scratch, "output")

    @property
    def table(self) -> Path:
        return self.output / "default" / "bench"

    @property
    def merge_key(self) -> str:
        return next(iter(self.shape.columns))

    @property
    def native_table(self) -> Path:
        """Is where an engine that writes CarbonData's own files puts its table."""
        return self.output / "warehouse" / "bench"

    @property
    def columns(self) -> dict[str, str]:
        return self.select.columns if self.select else self.shape.columns

    @property
    def partition(self) -> str:
        return self.select.partition if self.select else ""

    @property
    def keys(self) -> list[str]:
        return self.shape.sort_columns if self.sort else []

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Job":
        fields = json.loads(text)
        select = fields.pop("select")
        return Job(shape=Shape(**fields.pop("shape")), select=select and Select(**select), **fields)


def literal(value: object) -> str:
    """Quotes a value as a standard SQL string."""
    return "'" + str(value).replace("'", "''") + "'"


def declare(columns: dict[str, str]) -> str:
    return ", ".join(f"{name} {kind}" for name, kind in columns.items())
