"""Run with: python3 -m unittest discover -s loadtests/bench"""

import tempfile
import unittest
from pathlib import Path

import duckdb

from job import Job, Shape, literal
from peers import duckdb_input
from verify import find_problem

ROWS = 300_000  # several row groups, which DuckDB reads on several threads


class VerifyTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        source = self.folder / "input"
        source.mkdir()
        (source / "a.csv").write_text("city,id,price\n" + "".join(f"c{i % 7},{i},{i}.25\n" for i in range(ROWS)))
        columns = {"city": "STRING", "id": "INT", "price": "DECIMAL(9,2)"}
        shape = Shape("test", ROWS, columns, ["city", "id"], empty_fields=False, quoted_newlines=False)
        self.job = Job(shape, str(source), str(self.folder), sort=True, memory=None)

    def check(self, *queries: str) -> str:
        """Writes a file for each query over the input, and returns what is wrong with them."""
        files = [str(self.folder / f"{i}.parquet") for i in range(len(queries))]
        for query, file in zip(queries, files):
            duckdb.execute(f"COPY (WITH t AS (FROM {duckdb_input(self.job)}) {query}) TO {literal(file)}")
        return find_problem(self.job, files) or ""

    def test_order_within_and_across_files(self) -> None:
        low, high = "FROM t WHERE city < 'c3' ORDER BY city, id", "FROM t WHERE city >= 'c3' ORDER BY city, id"
        self.assertEqual(self.check(low, high), "")
        self.assertEqual(self.check(high, low), "1 rows are out of key order")
        self.assertIn("out of key order", self.check("FROM t ORDER BY city, id DESC"))

    def test_lost_and_altered_rows(self) -> None:
        self.assertIn(f"has {ROWS - 1} rows", self.check("FROM t WHERE id != 5 ORDER BY city, id"))
        altered = "SELECT city, id, if(id = 5, 5.26, price) AS price FROM t ORDER BY city, id"
        self.assertIn("but the input has", self.check(altered))
        self.assertIn("no Parquet file", self.check())
