-- CarbonData runs this template to write the tables of the tests. Each SELECT gives the rows that its table's folder must read as.
-- "rows" makes a query of random values of some types, and "scale" multiplies a count in the runs whose tables are not kept.

{{$scalars := "k INT, s STRING, b BOOLEAN, h SMALLINT, i INT, l BIGINT, d DOUBLE, e DOUBLE, m DECIMAL(9,2), n DECIMAL(18,5), w DECIMAL(19,0), x DECIMAL(38,10), day DATE, ts TIMESTAMP, v STRING, bin BINARY"}}
CREATE TABLE scalars ({{$scalars}}) STORED AS carbondata TBLPROPERTIES ('long_string_columns'='v');
{{range 4}}INSERT INTO scalars {{rows (scale 25) $scalars}};{{end}}
SELECT * FROM scalars;

CREATE TABLE sorted ({{$scalars}}) STORED AS carbondata COMMENT 'Sorted, and Indexed'
TBLPROPERTIES ('sort_columns'='b,h,day,s,ts,l,i', 'sort_scope'='local_sort', 'inverted_index'='b,h,day,s,ts,l', 'long_string_columns'='v',
  'local_dictionary_enable'='false', 'carbon.column.compressor'='zstd', 'table_blocksize'='256');
{{range 2}}INSERT INTO sorted {{rows (scale 40) $scalars}};{{end}}
-- The vector reader ignores the inverted index of some numbers, and so gives them to the wrong rows.
SET carbon.enable.vector.reader=false;
SELECT * FROM sorted;
SET carbon.enable.vector.reader=true;

{{$nested := "k INT, a ARRAY<INT>, t ARRAY<STRING>, st STRUCT<b:BOOLEAN,h:SMALLINT,l:BIGINT,d:DOUBLE,m:DECIMAL(9,2),x:DECIMAL(30,4),day:DATE,ts:TIMESTAMP,s:STRING,bin:BINARY>, mp MAP<STRING,INT>, deep ARRAY<STRUCT<a:ARRAY<DOUBLE>,s:STRUCT<s:STRING>>>, aa ARRAY<ARRAY<DATE>>, mm MAP<INT,MAP<STRING,ARRAY<STRING>>>"}}
CREATE TABLE nested ({{$nested}}) STORED AS carbondata TBLPROPERTIES ('carbon.column.compressor'='gzip');
INSERT INTO nested {{rows (scale 40) $nested}};
ALTER TABLE nested SET TBLPROPERTIES ('local_dictionary_enable'='false');
INSERT INTO nested {{rows (scale 40) $nested}};
SELECT * FROM nested;

{{$few := "k INT, s STRING, day DATE, m DECIMAL(9,2)"}}
CREATE TABLE changed ({{$few}}) STORED AS carbondata TBLPROPERTIES ('sort_columns'='s,day', 'inverted_index'='s');
{{range 3}}INSERT INTO changed {{rows (scale 30) $few}};{{end}}
DELETE FROM changed WHERE pmod(k, 7) = 0;
ALTER TABLE changed COMPACT 'custom' WHERE SEGMENT.ID IN (0, 1);
INSERT INTO changed VALUES (1, 'a block that is deleted whole', NULL, NULL);
INSERT INTO changed {{rows 5 $few}};
DELETE FROM TABLE changed WHERE SEGMENT.ID IN (4);
DELETE FROM changed WHERE pmod(k, 5) = 0 OR s = 'a block that is deleted whole';
UPDATE changed SET (s) = ('updated') WHERE pmod(k, 3) = 0;
DELETE FROM changed WHERE pmod(k, 11) = 1;
SELECT * FROM changed;

{{$before := "k INT, i INT, m DECIMAL(9,2), gone STRING, old STRING, sk INT"}}
CREATE TABLE altered ({{$before}}) STORED AS carbondata TBLPROPERTIES ('sort_columns'='sk');
INSERT INTO altered {{rows (scale 20) $before}};
ALTER TABLE altered CHANGE i i BIGINT;
ALTER TABLE altered CHANGE sk sk BIGINT;
ALTER TABLE altered CHANGE m m DECIMAL(25,6);
ALTER TABLE altered CHANGE old renamed STRING;
ALTER TABLE altered DROP COLUMNS (gone);
ALTER TABLE altered ADD COLUMNS (gone STRING, ds STRING, dh SMALLINT, di INT, dl BIGINT, dd DOUBLE, dm DECIMAL(9,2), dday DATE, dts TIMESTAMP, none INT)
TBLPROPERTIES ('default.value.ds'='Text', 'default.value.dh'='-3', 'default.value.di'='7', 'default.value.dl'='9000000000', 'default.value.dd'='1.5',
  'default.value.dm'='-12.3', 'default.value.dday'='1969-07-20', 'default.value.dts'='2001-02-03 04:05:06');
ALTER TABLE altered SET TBLPROPERTIES ('sort_columns'='renamed,k');
INSERT INTO altered {{rows (scale 20) "k INT, i BIGINT, m DECIMAL(25,6), renamed STRING, sk BIGINT, gone STRING, ds STRING, dh SMALLINT, di INT, dl BIGINT, dd DOUBLE, dm DECIMAL(9,2), dday DATE, dts TIMESTAMP, none INT"}};
ALTER TABLE altered CHANGE dm dm DECIMAL(12,4);
ALTER TABLE altered SET TBLPROPERTIES ('long_string_columns'='ds');
SELECT * FROM altered;

{{$parts := "k INT, st STRUCT<a:INT,b:STRING>, a ARRAY<INT>, m ARRAY<DECIMAL(5,1)>"}}
CREATE TABLE reshaped ({{$parts}}) STORED AS carbondata;
INSERT INTO reshaped {{rows (scale 20) $parts}};
ALTER TABLE reshaped CHANGE st st STRUCT<a:BIGINT,c:STRING>;
ALTER TABLE reshaped CHANGE a list ARRAY<BIGINT>;
ALTER TABLE reshaped CHANGE m m ARRAY<DECIMAL(9,3)>;
-- The vector reader, which complex columns rule out, gives a BOOLEAN's default to only one row.
ALTER TABLE reshaped ADD COLUMNS (later STRUCT<a:INT>, db BOOLEAN) TBLPROPERTIES ('default.value.db'='true');
INSERT INTO reshaped {{rows (scale 20) "k INT, st STRUCT<a:BIGINT,c:STRING>, list ARRAY<BIGINT>, m ARRAY<DECIMAL(9,3)>, later STRUCT<a:INT>, db BOOLEAN"}};
SELECT * FROM reshaped;

-- LOAD has its own way from text to pages, and compaction a third.
INSERT OVERWRITE DIRECTORY '{{.Warehouse}}/_text' USING csv
SELECT k, s, d, day, s AS v, s AS bin, concat_ws('$', s, s) AS t, concat_ws('$', k % 9, d, day, d, s) AS st, concat(k, '@', s) AS mp FROM ({{rows (scale 30) "k INT, s STRING, d DOUBLE, day DATE"}});
CREATE TABLE loaded (k INT, s STRING, d DOUBLE, day DATE, v STRING, bin BINARY, t ARRAY<STRING>, st STRUCT<h:SMALLINT,d:DOUBLE,day:DATE,m:DECIMAL(9,2),s:STRING>, mp MAP<INT,STRING>)
STORED AS carbondata TBLPROPERTIES ('long_string_columns'='v', 'sort_columns'='s');
{{range $i := 3}}
LOAD DATA INPATH '{{$.Warehouse}}/_text' INTO TABLE loaded
OPTIONS ('header'='false', 'bad_records_action'='force', 'complex_delimiter_level_1'='$', 'complex_delimiter_level_2'='@');
{{if eq $i 1}}ALTER TABLE loaded COMPACT 'major';{{end}}
{{end}}
SELECT * FROM loaded;

CREATE TABLE parted (k INT, d DOUBLE) PARTITIONED BY (region STRING, yr INT) STORED AS carbondata TBLPROPERTIES ('sort_columns'='k');
{{range 2}}INSERT INTO parted SELECT k, d, element_at(array('a/b c', 'Nord', '', NULL), pmod(k, 4) + 1), nullif(2024 + pmod(hash(k), 2), 2024) FROM ({{rows (scale 30) "k INT, d DOUBLE"}});{{end}}
INSERT INTO parted VALUES (1, 1, 'dropped', 1), (2, 2, 'replaced', 1), (3, 3, 'kept', 1);
ALTER TABLE parted DROP PARTITION (region='dropped', yr=1);
INSERT OVERWRITE TABLE parted PARTITION (region='replaced', yr=1) VALUES (4, 4);
DELETE FROM parted WHERE pmod(k, 5) = 0;
UPDATE parted SET (d) = (0.5) WHERE pmod(k, 7) = 3;
ALTER TABLE parted ADD COLUMNS (later STRING);
SELECT * FROM parted;

CREATE TABLE paged (k INT, s STRING, a ARRAY<INT>) STORED AS carbondata TBLPROPERTIES ('sort_columns'='k', 'inverted_index'='k', 'carbon.column.compressor'='zstd');
INSERT INTO paged SELECT id DIV 700, concat('s', id DIV 900), array(id DIV 1100, 1) FROM range(0, 66000, 1, 1);
DELETE FROM paged WHERE k IN (0, 45, 94);
SELECT * FROM paged;

-- Fractions that lie close together, far from zero, are stored as their distances from the highest.
CREATE TABLE fractions (d DOUBLE, n DOUBLE, a ARRAY<DOUBLE>) STORED AS carbondata;
INSERT INTO fractions SELECT (12345678 + id) / 100D, -(1234567 + 7 * id) / 1000D, array((7654321 + id) / 10D) FROM range(0, 40, 1, 1);
SELECT * FROM fractions;

CREATE TABLE empty (k INT) STORED AS carbondata;
SELECT * FROM empty;

CREATE TABLE flat ({{$few}}) STORED AS carbondata TBLPROPERTIES ('flat_folder'='true');
{{range 2}}INSERT INTO flat {{rows 5 $few}};{{end}}
DELETE FROM flat WHERE pmod(k, 3) = 0;
SELECT * FROM flat;

CREATE TABLE sdk (k INT, y TINYINT, f FLOAT, s STRING, day DATE, a ARRAY<FLOAT>) USING carbon;
{{range 3}}INSERT INTO sdk {{rows (scale 15) "k INT, y TINYINT, f DOUBLE, s STRING, day DATE, a ARRAY<DOUBLE>"}};{{end}}
SELECT k, y, CAST(f AS DOUBLE), s, day, CAST(a AS ARRAY<DOUBLE>) FROM sdk;

{{if .Large}}
-- Several blocklets and blocks, dictionaries that are given up, and short pages.
{{$wide := "k INT, s STRING, t STRING, l BIGINT, x DECIMAL(38,10), a ARRAY<STRING>"}}
CREATE TABLE large ({{$wide}}) STORED AS carbondata TBLPROPERTIES ('table_blocksize'='4', 'table_blocklet_size'='1', 'table_page_size_inmb'='1', 'sort_columns'='s', 'inverted_index'='s');
INSERT INTO large SELECT k, s, concat(t, k), l, x, a FROM ({{rows 150000 $wide}});
DELETE FROM large WHERE pmod(k, 9) = 0;
SELECT * FROM large;

-- These two hold absolute paths.
CREATE TABLE outside ({{$few}}) USING carbon;
INSERT INTO outside {{rows 50 $few}};
CREATE TABLE added ({{$few}}) STORED AS carbondata;
INSERT INTO added {{rows 50 $few}};
ALTER TABLE added ADD SEGMENT OPTIONS ('path'='{{.Warehouse}}/outside', 'format'='carbon');
DELETE FROM added WHERE pmod(k, 3) = 0;
SELECT * FROM added;

CREATE TABLE located (k INT) PARTITIONED BY (p STRING) STORED AS carbondata;
ALTER TABLE located ADD PARTITION (p='far') LOCATION '{{.Warehouse}}/far';
INSERT INTO located VALUES (1, 'far'), (2, 'far'), (3, 'near'), (4, 'near');
INSERT INTO located VALUES (5, 'far'), (6, 'near');
ALTER TABLE located COMPACT 'major';
DELETE FROM located WHERE k IN (1, 3);
SELECT * FROM located;

CREATE TABLE dated (k INT) PARTITIONED BY (day DATE, m DECIMAL(9,2), ts TIMESTAMP, b BOOLEAN) STORED AS carbondata;
INSERT INTO dated VALUES (1, DATE'1969-07-20', 1.5, TIMESTAMP'2001-02-03 04:05:06', true), (2, NULL, NULL, NULL, false);
SELECT * FROM dated;

CREATE TABLE buckets ({{$few}}) STORED AS carbondata TBLPROPERTIES ('bucket_number'='3', 'bucket_columns'='s');
INSERT INTO buckets {{rows 50 $few}};
DELETE FROM buckets WHERE pmod(k, 3) = 0;
SELECT * FROM buckets;
{{end}}
