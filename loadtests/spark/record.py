"""Asks Spark for the name, type and values of each expression of the corpus, and saves its answers.

Needs Java 17 and the packages in requirements.txt. `go test ./loadtests/spark` checks the answers.
"""

import argparse
import gzip
import json
import random
import tempfile
from pathlib import Path
from typing import Any

import corpus
import py4j.java_gateway
import py4j.protocol
from pyspark.sql import SparkSession

ZONES = ["UTC", "America/New_York", "America/Sao_Paulo", "+05:30"]


class Oracle:
    """Evaluates expressions with Spark's analyzer and interpreter.

    A query stops at its first failing row, and a job for each row would take hours. So each
    expression is wrapped in TryEval, and evaluated over a local relation without a job.
    """

    def __init__(self, spark: Any, rows: list[list[str]]) -> None:
        self.session = spark._jsparkSession
        catalyst = spark._jvm.org.apache.spark.sql.catalyst
        self.try_eval = catalyst.expressions.TryEval
        self.to_seq = spark._jvm.PythonUtils.toSeq
        self.replace_expressions = catalyst.optimizer.ReplaceExpressions.apply
        self.evaluate = catalyst.optimizer.ConvertToLocalRelation.apply
        values = ", ".join("(" + ", ".join(row) + ")" for row in rows)
        table = self.session.sql(f"SELECT * FROM VALUES {values} AS v({', '.join(corpus.COLUMNS)})")
        self.input = table.queryExecution().optimizedPlan()
        self.single_rows = [
            self.input.copy(self.input.output(), self.input.data().slice(i, i + 1), False, self.input.stream()) for i in range(len(rows))
        ]
        spark._jvm.org.apache.spark.sql.classic.Dataset.ofRows(self.session, self.input).createOrReplaceTempView("input")

    def analyze(self, sql: str) -> Any:
        return self.session.sql(f"SELECT {sql} FROM input").queryExecution().analyzed()

    def answer(self, sql: str, zone: str) -> dict[str, Any]:
        """Gives no type if Spark refuses the expression. A value is its text, None for NULL or False for an error."""
        self.session.conf().set("spark.sql.session.timeZone", zone)
        answer: dict[str, Any] = {"sql": sql, "zone": zone}
        try:
            field = self.analyze(sql).schema().head()
            name, kind = field.name(), field.dataType().catalogString()
            text = f"md5({sql})" if kind == "binary" else f"CAST({sql} AS STRING)"
            plan = self.replace_expressions(self.analyze(f"to_json(array({text})) AS v"))
        except py4j.protocol.Py4JJavaError:
            return answer
        alias = plan.projectList().head()
        guarded = alias.withNewChildren(self.to_seq([self.try_eval(alias.child())]))
        rows = []
        # A map() that fails keeps its entries for the next row, so each row gets a copy of its own.
        for relation in self.single_rows if "map(" in sql else [self.input]:
            result = self.evaluate(plan.copy(self.to_seq([guarded.clone()]), relation))
            rows += json.loads(result.data().mkString("[", ",", "]"), strict=False)
        return answer | {"name": name, "type": kind, "values": [False if row[0] is None else row[0][0] for row in rows]}


def start_spark(warehouse: str) -> Any:
    settings = {
        "spark.master": "local[1]",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.sql.warehouse.dir": warehouse,
        "spark.sql.ansi.enabled": "true",
        "spark.sql.alwaysInlineCommonExpr": "true",
        "spark.sql.session.timeZone": "UTC",
    }
    spark = SparkSession.builder.config(map=dict(settings)).getOrCreate()
    spark.sparkContext.setLogLevel("OFF")
    # PySpark's translation of Java's exceptions takes dozens of calls for each.
    py4j.java_gateway.get_return_value = py4j.protocol.get_return_value
    return spark


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--count", type=int, default=6000, help="random expressions, besides the exhaustive ones")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "testdata" / "answers.jsonl.gz")
    options = parser.parse_args()

    chance = random.Random(options.seed)
    rows = corpus.rows(chance)
    with tempfile.TemporaryDirectory() as warehouse:
        spark = start_spark(warehouse)
        oracle = Oracle(spark, rows)
        records = [{"spark": spark.version, "seed": options.seed, "columns": list(corpus.COLUMNS), "rows": rows}]
        records += [oracle.answer(sql, chance.choice(ZONES)) for sql in corpus.expressions(chance, options.count)]
        spark.stop()
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    options.out.write_bytes(gzip.compress(lines.encode(), mtime=0))


if __name__ == "__main__":
    main()
