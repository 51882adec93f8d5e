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
class Job:
    """Read the files in `source`, and write them as Snappy Parquet under `scratch`."""

    shape: Shape
    source: str
    scratch: str
    sort: bool
    memory: str | None  # None is the engine's default
    extension: str = "csv"  # or csv.gz, or jsonl
    threads: int | None = None  # None is one for each core
    projected: bool = False  # the time is an estimate for as many cores as threads

    @property
    def pattern(self) -> str:
        return f"{self.source}/*.{self.extension}"

    @property
    def output(self) -> Path:
        return Path(self.scratch, "output")

    @property
    def keys(self) -> list[str]:
        return self.shape.sort_columns if self.sort else []

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "Job":
        fields = json.loads(text)
        return Job(shape=Shape(**fields.pop("shape")), **fields)


def literal(value: object) -> str:
    """Quotes a value as a standard SQL string."""
    return "'" + str(value).replace("'", "''") + "'"
