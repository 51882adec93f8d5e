//go:build amd64

package hashes

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/loadtests/datagen"
)

// A loadCase is a script that fills the table t from the file ${input}. It may use the folder ${warehouse}.
type loadCase struct {
	name   string
	input  *input
	script []string
}

const (
	load = "LOAD DATA INPATH '${input}' INTO TABLE t"

	noSort      = "'SORT_SCOPE'='NO_SORT'"
	localSort   = "'SORT_SCOPE'='LOCAL_SORT'"
	globalSort  = "'SORT_SCOPE'='GLOBAL_SORT'"
	threeRanges = "'GLOBAL_SORT_PARTITIONS'='3'"

	// fewRows make one full page and a short one.
	fewRows = 40_000
)

func codec(name string) string { return "'carbon.column.compressor'='" + name + "'" }

func allCases() []loadCase {
	var cases []loadCase
	for _, shape := range datagen.Shapes() {
		cases = append(cases, shapeCases(shape)...)
	}
	return slices.Concat(cases, skewCases(), sizeCases(), sourceCases(), typeCases())
}

func generated(shape datagen.Shape, rows int64) *input {
	return &input{name: "rows.csv", write: datagen.Spec{Shape: shape, Rows: rows, Seed: 1}.Write}
}

// oneLoad is the case that creates a table of the shape with these properties, and loads it.
func oneLoad(name string, shape datagen.Shape, in *input, properties ...string) loadCase {
	return loadCase{shape.Name + "/" + name, in, []string{shape.CreateTable("t", properties...), load}}
}

// shapeCases loads a shape under every sort scope and every codec.
func shapeCases(shape datagen.Shape) []loadCase {
	in := generated(shape, fewRows)
	return []loadCase{
		oneLoad("no_sort", shape, in, noSort),
		oneLoad("local_sort", shape, in, localSort),
		oneLoad("global_sort", shape, in, globalSort, threeRanges),
		oneLoad("range_column", shape, in, localSort, threeRanges, "'RANGE_COLUMN'='"+shape.SortColumns[0]+"'"),
		partitioned(shape, in),
		oneLoad("zstd", shape, in, localSort, codec("zstd")),
		oneLoad("gzip", shape, in, localSort, codec("gzip")),
	}
}

// partitionColumns names a column with few values, for the shapes that have one.
var partitionColumns = map[string]string{
	"sales": "storeProvince", "sorted": "productCategory", "reversed": "productCategory",
	"lineitem": "l_returnflag", "prefixes": "status", "timestamps": "event", "fewkeys": "region",
}

func partitioned(shape datagen.Shape, in *input) loadCase {
	column, static := partitionColumns[shape.Name], ""
	if column == "" {
		column, static = "day DATE", " PARTITION (day='2024-02-29')"
	}
	create := shape.CreateTable("t", threeRanges) + " PARTITIONED BY (" + column + ")"
	return loadCase{shape.Name + "/partitioned", in, []string{create, load + static}}
}

// skewCases has keys that are spread over several ranges.
func skewCases() (cases []loadCase) {
	for _, keys := range []datagen.Keys{datagen.Zipf, datagen.Nulls} {
		in := &input{name: "rows.csv", write: datagen.Spec{Shape: datagen.Sales, Rows: fewRows, Seed: 1, Keys: keys}.Write}
		cases = append(cases, oneLoad(string(keys), datagen.Sales, in, "'RANGE_COLUMN'='productBatch'", "'GLOBAL_SORT_PARTITIONS'='8'"))
	}
	return cases
}

// sizeCases reaches the limits of pages, dictionaries, blocklets and blocks.
func sizeCases() []loadCase {
	sales, lineitem := generated(datagen.Sales, 400_000), generated(datagen.Lineitem, 150_000)
	text := &input{name: "rows.csv", write: writeLongText}
	const createText = "CREATE TABLE t (id INT, rare STRING, common STRING) TBLPROPERTIES ('LONG_STRING_COLUMNS'='rare'"
	return []loadCase{
		oneLoad("blocks", datagen.Sales, sales, globalSort, "'GLOBAL_SORT_PARTITIONS'='2'", "'TABLE_BLOCKSIZE'='2'", "'TABLE_BLOCKLET_SIZE'='1'"),
		oneLoad("ranges_from_size", datagen.Sales, sales, noSort, "'TABLE_BLOCKSIZE'='4'", "'TABLE_BLOCKLET_SIZE'='1'"),
		oneLoad("one_blocklet", datagen.Sales, sales, localSort),
		oneLoad("blocks", datagen.Lineitem, lineitem, localSort, "'GLOBAL_SORT_PARTITIONS'='1'", "'TABLE_BLOCKSIZE'='1'", codec("zstd")),
		oneLoad("local_sort_in_ranges", datagen.Lineitem, lineitem, localSort, threeRanges),
		oneLoad("dictionary_threshold", datagen.Lineitem, lineitem, noSort, "'LOCAL_DICTIONARY_THRESHOLD'='1000'"),
		oneLoad("no_dictionary", datagen.Lineitem, lineitem, noSort, "'LOCAL_DICTIONARY_ENABLE'='false'"),
		{"long_text/large_pages", text, []string{createText + ")", load}},
		{"long_text/page_size", text, []string{createText + ", 'TABLE_PAGE_SIZE_INMB'='1')", load}},
	}
}

// writeLongText writes two columns whose pages are too large to be encoded whole. Only one suits a dictionary.
func writeLongText(w io.Writer) error {
	random := rand.New(rand.NewPCG(1, 1))
	text := []byte("id,rare,common\n")
	for id := range 3000 {
		rare := strings.Repeat(fmt.Sprintf("%016x ", random.Uint64()), 100+random.IntN(200))
		common := strings.Repeat(fmt.Sprintf("kind %d ", random.IntN(20)), 500)
		text = fmt.Appendf(text, "%d,%s,%s\n", id, rare, common)
	}
	_, err := w.Write(text)
	return err
}

// sourceCases reads compressed text, Parquet and a table's own blocks.
func sourceCases() []loadCase {
	shape := datagen.Lineitem
	plain := generated(shape, fewRows)
	compressed := &input{name: "rows.csv.gz", write: func(w io.Writer) error {
		// Stored and not deflated, so that the file is the same under any version of Go.
		out, err := gzip.NewWriterLevel(w, gzip.NoCompression)
		if err != nil {
			return err
		}
		return errors.Join(plain.write(out), out.Close())
	}}
	return []loadCase{
		oneLoad("gz_global_sort", shape, compressed, globalSort, threeRanges),
		oneLoad("gz_no_sort", shape, compressed, noSort, threeRanges),
		{"lineitem/parquet_global_sort", plain, throughParquet(shape.CreateTable("staged", noSort), shape.CreateTable("t", globalSort, threeRanges))},
		{"lineitem/parquet_no_sort", plain, throughParquet(shape.CreateTable("staged", noSort), shape.CreateTable("t", noSort, threeRanges))},
		{"lineitem/compaction_global_sort", plain, compacted(shape.CreateTable("t", globalSort, threeRanges))},
		{"lineitem/compaction_no_sort", plain, compacted(shape.CreateTable("t", noSort))},
	}
}

// throughParquet loads the input into the table staged, and that table's one block into t.
func throughParquet(createStaged, create string) []string {
	return []string{
		createStaged, "LOAD DATA INPATH '${input}' INTO TABLE staged",
		create, "LOAD DATA INPATH '${warehouse}/default/staged/*/*.parquet' INTO TABLE t",
	}
}

func compacted(create string) []string {
	return []string{create, load, load, "ALTER TABLE t COMPACT 'MAJOR'"}
}

// typeCases has every type, nested ones included.
func typeCases() []loadCase {
	in := &input{name: "rows.csv", write: writeEveryType}
	create := everyType.CreateTable
	return []loadCase{
		oneLoad("no_sort", everyType, in, noSort),
		oneLoad("global_sort", everyType, in, globalSort, threeRanges),
		oneLoad("zstd", everyType, in, localSort, codec("zstd")),
		oneLoad("gzip", everyType, in, localSort, codec("gzip")),
		{"every_type/parquet", in, throughParquet(create("staged", noSort), create("t", localSort))},
		{"every_type/compaction", in, compacted(create("t", localSort))},
	}
}

var everyType = datagen.Shape{
	Name:        "every_type",
	SortColumns: []string{"flag", "day"},
	Columns: []datagen.Column{
		{Name: "flag", Type: "BOOLEAN"}, {Name: "tiny", Type: "TINYINT"}, {Name: "small", Type: "SMALLINT"},
		{Name: "id", Type: "INT"}, {Name: "big", Type: "BIGINT"}, {Name: "ratio", Type: "DOUBLE"},
		{Name: "d9", Type: "DECIMAL(9,2)"}, {Name: "d18", Type: "DECIMAL(18,4)"}, {Name: "d38", Type: "DECIMAL(38,6)"},
		{Name: "word", Type: "STRING"}, {Name: "bytes", Type: "BINARY"}, {Name: "day", Type: "DATE"}, {Name: "moment", Type: "TIMESTAMP"},
		{Name: "list", Type: "ARRAY<INT>"}, {Name: "point", Type: "STRUCT<x:DOUBLE,label:STRING>"},
		{Name: "counts", Type: "MAP<STRING,BIGINT>"}, {Name: "legs", Type: "ARRAY<STRUCT<km:INT,via:STRING>>"},
	},
}

// writeEveryType writes rows of everyType, with a tenth of the values and of their members NULL.
func writeEveryType(w io.Writer) error {
	random := rand.New(rand.NewPCG(1, 1))
	n := random.IntN
	value := func(format string, args ...any) string {
		if n(10) == 0 {
			return `\N`
		}
		return fmt.Sprintf(format, args...)
	}
	members := func(member func(i int) string) string {
		list := make([]string, n(4))
		for i := range list {
			list[i] = member(i)
		}
		return value("%s", strings.Join(list, "\x01"))
	}
	var names []string
	for _, column := range everyType.Columns {
		names = append(names, column.Name)
	}
	lines := []string{strings.Join(names, ",")}
	for id := range fewRows {
		lines = append(lines, strings.Join([]string{
			value("%t", n(2) == 0), value("%d", n(256)-128), value("%d", n(65536)-32768),
			value("%d", id), value("%d", int64(random.Uint64())), value("%de-3", n(1e6)-5e5),
			value("%d.%02d", n(1000), n(100)), value("-%d.%04d", n(1e12), n(1e4)), value("%d%018d.5", n(1e12), n(1e18)),
			value("word%d", n(500)), value("%x", random.Uint32()),
			value("%04d-%02d-%02d", 1+n(9999), 1+n(12), 1+n(28)), value("2024-01-01 %02d:%02d:00.%06d", n(24), n(60), n(1e6)),
			members(func(int) string { return value("%d", n(100)) }),
			value("%s\x01%s", value("%d.25", n(1000)), value("label%d", id)),
			members(func(i int) string { return fmt.Sprintf("key%d\x02%s", i, value("%d", n(1e9))) }),
			members(func(int) string { return value("%s\x02%s", value("%d", n(900)), value("road%d", n(40))) }),
		}, ","))
	}
	_, err := io.WriteString(w, strings.Join(lines, "\n")+"\n")
	return err
}
