"""What is compared with what."""

from dataclasses import dataclass, replace

from bucket import InBucket
from engines import CarbonData, Carbonload, Engine, Peer
from job import Select, Shape
from upserts import Upsert
from workspace import Dataset


@dataclass(frozen=True)
class Choice:
    """An engine as --engines names it."""

    label: str
    engine: Carbonload | Peer | CarbonData
    memory: str | None = None


ENGINES = {
    "duckdb": Choice("DuckDB", Peer("duckdb")),
    "carbonload": Choice("carbonload", Carbonload()),
    "duckdb-limited": Choice("DuckDB in 512 MiB", Peer("duckdb"), memory="512MiB"),
    "polars": Choice("Polars", Peer("polars")),
    "chdb": Choice("ClickHouse", Peer("chdb")),
    "pyspark": Choice("Spark", Peer("pyspark")),
    "carbondata": Choice("CarbonData, warm", CarbonData()),
}
DUEL = [ENGINES["duckdb"], ENGINES["carbonload"]]
CLEANED_EVENTS = Select(
    columns={"id": "BIGINT", "email": "STRING", "amount": "DECIMAL(12,2)", "file": "STRING", "day": "DATE"},
    ours="id, lower(trim(email)), CAST(cents / 100 AS DECIMAL(12,2)), input_file_name(), to_date(seen)",
    duckdb="id, lower(trim(email)) AS email, CAST(cents / 100 AS DECIMAL(12,2)) AS amount, filename AS file, seen::DATE AS day",
    where="WHERE email NOT LIKE '%@test.example'",
    partition="day",
)
UPSERTS = {
    "upsert": Upsert(loads=10, recent=False),
    "upsert-recent": Upsert(loads=10, recent=True),
    "upsert-oneload": Upsert(loads=1, recent=False),
    "upsert-oneload-recent": Upsert(loads=1, recent=True),
}
ON_S3 = ["s3", "s3-workers", "s3-files"]
SPECIAL = ["nosort", "gzip", "json", "insert", "transform", "export", "export-lineitem", "threads", "range", "large", "files", "workers", "small", *UPSERTS, *ON_S3]


@dataclass(frozen=True)
class Entrant:
    label: str
    engine: Engine
    data: Dataset
    sort: bool = True
    memory: str | None = None
    threads: int | None = None
    projected: bool = False
    select: Select | None = None
    upsert: Upsert | None = None


@dataclass(frozen=True)
class Scenario:
    name: str
    entrants: list[Entrant]  # ratios are to the first


def plan(names: list[str], shapes: dict[str, Shape], engines: list[Choice], scale: float) -> list[Scenario]:
    def scaled(count: int) -> int:
        return max(1, round(count * scale))

    def race(data: Dataset, sort: bool = True, among: list[Choice] = engines) -> list[Entrant]:
        return [Entrant(choice.label, choice.engine, data, sort, choice.memory) for choice in among]

    def export(shape: Shape) -> list[Entrant]:
        ours = [Choice("LOAD to Parquet", Carbonload()), Choice("EXPORT to native files", Carbonload(export=True))]
        return race(Dataset(shape, scaled(shape.rows)), among=[*(c for c in engines if isinstance(c.engine, CarbonData)), *ours])

    entrants = {name: race(Dataset(shape, scaled(shape.rows))) for name, shape in shapes.items()}

    sales = Dataset(shapes["sales"], scaled(shapes["sales"].rows))
    tenfold = Dataset(sales.shape, 10 * sales.rows)
    scattered = Dataset(sales.shape, sales.rows, files=scaled(10_000))
    events = Dataset(shapes["events"], scaled(shapes["events"].rows))
    ranges = {"RANGE_COLUMN": "productBatch", "GLOBAL_SORT_PARTITIONS": "16"}
    partitions = {"GLOBAL_SORT_PARTITIONS": "8"}  # one partition is one task, which a second worker cannot share
    entrants |= {
        "nosort": [*race(sales, sort=False), Entrant("carbonload, sorted", Carbonload(), sales)],
        "gzip": race(replace(sales, extension="csv.gz"), among=DUEL),
        "json": race(replace(sales, extension="jsonl"), among=DUEL),
        "insert": [
            Entrant("LOAD", Carbonload(), sales),
            Entrant("INSERT ... SELECT *", Carbonload(), sales, select=Select(sales.shape.columns, "*", "*")),
        ],
        "transform": [Entrant(choice.label, choice.engine, events, sort=False, memory="512MiB", select=CLEANED_EVENTS) for choice in DUEL],
        "export": export(shapes["sales"]),
        "export-lineitem": export(shapes["lineitem"]),
        "threads": [Entrant(f"GOMAXPROCS={threads}", Carbonload(), sales, threads=threads) for threads in (2, 16)],
        "range": [
            Entrant("1 partition", Carbonload(), sales),
            Entrant("RANGE_COLUMN, 16 partitions", Carbonload(ranges), sales),
        ],
        "large": [
            Entrant(f"{sales.rows:,} rows in 256 MiB", Carbonload(), sales, memory="256MiB"),
            Entrant(f"{tenfold.rows:,} rows in 256 MiB", Carbonload(), tenfold, memory="256MiB"),
        ],
        "files": [
            Entrant("1 file", Carbonload(), sales),
            Entrant(f"{scattered.files:,} files", Carbonload(), scattered),
        ],
        "workers": [
            Entrant("1 one-core worker", Carbonload(partitions, workers=1), sales),
            Entrant("2 one-core workers", Carbonload(partitions, workers=2), sales),
        ],
        "small": race(Dataset(sales.shape, 1000)),
    }
    for name, (engine, data) in zip(ON_S3, [(Carbonload(), sales), (Carbonload(partitions, workers=2), sales), (Carbonload(), scattered)]):
        entrants[name] = [Entrant(f"{delay} ms a request", InBucket(engine, delay), data) for delay in (0, 30)]
    for name, upsert in UPSERTS.items():
        entrants[name] = [
            Entrant("deltalake", Peer("deltalake"), sales, upsert=upsert),
            Entrant("carbonload in 512 MiB", Carbonload(), sales, memory="512MiB", upsert=upsert),
        ]
    return [Scenario(name, entrants[name]) for name in names]


def projected(scenario: Scenario, cores: int) -> Scenario:
    return Scenario(scenario.name, [replace(entrant, threads=cores, projected=True) for entrant in scenario.entrants])
