-- A job in CarbonData's usual style: a staging table over text files, then INSERT ... SELECT.
-- From the root of the repository:
--
--   go run ./cmd/coordinator run -f examples/etl.sql --var input=examples/etl
--
-- Running it again replaces the same days.

CREATE DATABASE IF NOT EXISTS etl;
USE etl;

SET hive.exec.dynamic.partition.mode=nonstrict;
SET carbon.options.bad.records.action=IGNORE;
SET carbon.options.global.sort.partitions=3;

DROP TABLE IF EXISTS orders_text;
CREATE EXTERNAL TABLE orders_text (
  order_id BIGINT,
  city STRING,
  product STRING,
  cents BIGINT,
  placed STRING,
  status STRING)
ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' NULL DEFINED AS ''
STORED AS TEXTFILE
LOCATION '${input}';

CREATE TABLE IF NOT EXISTS orders (
  order_id BIGINT,
  city STRING,
  product STRING,
  amount DECIMAL(10,2))
PARTITIONED BY (day DATE)
STORED BY 'carbondata'
TBLPROPERTIES ('SORT_COLUMNS'='city, order_id');

-- A day that does not exist makes its row a bad record.
INSERT OVERWRITE TABLE orders PARTITION (day)
SELECT
  order_id,
  nvl(city, 'unknown'),
  lower(trim(product)),
  CAST(cents AS DECIMAL(12,0)) / 100 * if(status = 'refunded', -1, 1),
  to_date(placed, 'dd/MM/yyyy HH:mm')
FROM orders_text
WHERE status <> 'test';

SHOW PARTITIONS orders;
