"""Does with deltalake what each line of standard input asks, and answers with the table's version and rows."""

import json
import sys

import pyarrow
from deltalake import DeltaTable, QueryBuilder


def main() -> None:
    for line in sys.stdin:
        request: dict[str, str] = json.loads(line)
        if request["do"] == "vacuum":
            DeltaTable(request["table"]).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False, full=True)
        elif request["do"] == "checkpoint":
            DeltaTable(request["table"]).create_checkpoint()
        table = DeltaTable(request["table"])
        rows = pyarrow.table(QueryBuilder().register("t", table).execute("SELECT id, v, seq, p FROM t").read_all())
        print(json.dumps({"version": table.version(), "rows": rows.to_pylist()}), flush=True)


main()
