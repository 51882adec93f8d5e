-- examples/sales.sql, for the cluster of compose.s3.yaml. Its input must be in the bucket.

CREATE TABLE IF NOT EXISTS productdb.productSalesTable (
  productNumber Int,
  productName String,
  storeCity String,
  storeProvince String,
  productCategory String,
  productBatch String,
  saleQuantity Int,
  revenue Int)
STORED AS carbondata
TBLPROPERTIES ('table_blocksize'='128', 'SORT_COLUMNS'='productBatch, productName');

LOAD DATA INPATH 's3://carbonload/examples/sales.csv' INTO TABLE productdb.productSalesTable;
