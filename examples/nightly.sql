-- A whole nightly job; docs/nightly.md explains it. From the root of the repository:
--
--   go run ./cmd/coordinator run -f examples/nightly.sql --var landing=examples/nightly --var today=2026-12-26
--
-- Running it again changes nothing, so a scheduler may retry it after any failure, or run it every hour.

CREATE TABLE IF NOT EXISTS shop.orders (
  order_id BIGINT,
  city STRING,
  product STRING,
  amount DECIMAL(10,2),
  changed TIMESTAMP)
PARTITIONED BY (day DATE)
STORED AS carbondata
TBLPROPERTIES ('SORT_COLUMNS'='city, order_id');

-- Takes the files that are new. Each order keeps its latest change, and one whose op is D goes.
LOAD DATA INPATH '${landing}' INTO TABLE shop.orders
OPTIONS (
  'SKIP_LOADED_FILES'='true',
  'MERGE_KEYS'='order_id',
  'SEQUENCE_COLUMN'='changed',
  'DELETE_ON'='op = "D"');

-- Keeps two weeks. Whole days are dropped without being read.
DELETE FROM shop.orders WHERE day < date_sub(DATE '${today}', 14);

-- Merges the small blocks that late changes leave in a day.
ALTER TABLE shop.orders COMPACT 'MAJOR';

-- Deletes the blocks that were replaced over a week ago, and what killed loads left. Until then, RESTORE can undo a night.
CLEAN FILES FOR TABLE shop.orders OPTIONS ('statistics'='false');

DESCRIBE HISTORY shop.orders LIMIT 5;
