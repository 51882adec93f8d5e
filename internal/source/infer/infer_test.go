package infer_test

import (
	"archive/zip"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/source/infer"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

type options = sourcetest.Options

// outcome is what was inferred, and what a load with that then found.
type outcome struct {
	infer.Result
	sourcetest.Found
}

func (o outcome) schema() string {
	var columns []string
	for _, column := range o.Result.Columns {
		columns = append(columns, column.Name+" "+column.Type.String())
	}
	return strings.Join(columns, ", ")
}

// save writes files, given as names and texts in turn, and returns their folder.
func save(t testing.TB, namesAndTexts ...string) string {
	folder := t.TempDir()
	for file := range slices.Chunk(namesAndTexts, 2) {
		sourcetest.Save(t, filepath.Join(folder, file[0]), file[1])
	}
	return folder
}

func inferPath(t testing.TB, store storage.Store, path string, given options) (infer.Result, error) {
	files, _, err := source.List(t.Context(), store, []string{path})
	if err != nil {
		return infer.Result{}, err
	}
	return formats.Infer(t.Context(), store, sourcetest.Spooler(t, store), files, given)
}

// inferAndLoad returns the error of inference. One of the load fails the test.
func inferAndLoad(t *testing.T, path string, given options) (o outcome, err error) {
	t.Helper()
	if o.Result, err = inferPath(t, stores.New(), path, given); err != nil {
		return o, err
	}
	if o.Found, err = load(t, o.Result, given); err != nil {
		t.Fatalf("%s with %v does not load: %v", o.schema(), o.Settled, err)
	}
	return o, nil
}

func load(t *testing.T, inferred infer.Result, given options) (found sourcetest.Found, err error) {
	all := options{}
	maps.Copy(all, given)
	maps.Copy(all, inferred.Settled)
	spec := sourcetest.Spec(t, "a INT", all)
	spec.Columns, spec.Guess, found.Columns = inferred.Columns, inferred.Guess, inferred.Columns
	for _, name := range inferred.LongStrings {
		spec.LongStrings = append(spec.LongStrings, slices.IndexFunc(spec.Columns, func(c schema.Column) bool { return c.Name == name }))
	}
	reader, err := formats.NewReader(stores.New(), spec)
	if err != nil {
		return found, err
	}
	reader.Spooler = sourcetest.Spooler(t, stores.New())
	files, _, err := reader.Inspect(t.Context(), inferred.Files)
	for _, file := range files {
		if _, err := reader.Scan(t.Context(), file, source.Request{End: file.Size}, &found); err != nil {
			return found, err
		}
	}
	return found, err
}

type example struct {
	name  string
	files []string
	given options
	// Either schema and rows are set, or fails holds what the error mentions.
	schema, rows, warns, fails string
}

func csv(text string) []string  { return []string{"a.csv", text} }
func json(text string) []string { return []string{"a.json", text} }

func check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			got, err := inferAndLoad(t, save(t, e.files...), e.given)
			if e.fails != "" {
				sourcetest.RequireBadInput(t, err, e.fails)
				return
			}
			if err != nil {
				t.Fatal(err)
			}
			if rows := strings.Join(got.Kept, "|"); got.schema() != e.schema || rows != e.rows || len(got.Bad) > 0 {
				t.Errorf("got  %.500s: %.500s\nwant %.500s: %.500s\nbad: %.500v", got.schema(), rows, e.schema, e.rows, got.Bad)
			}
			sourcetest.RequireMentions(t, strings.Join(got.Warnings, "\n"), e.warns)
		})
	}
}

func TestScalars(t *testing.T) {
	var examples []example
	add := func(given options, typ, values, rows string) {
		text := "v\n" + strings.ReplaceAll(values, "|", "\n") + "\n"
		if rows == "" {
			rows = "<" + strings.ReplaceAll(values, "|", ">|<") + ">"
		}
		examples = append(examples, example{name: values, files: csv(text), given: given.With("header", "true").With("delimiter", ";"), schema: "v " + typ, rows: rows})
	}
	for _, values := range []string{
		"1|00123", "-01", "01.5", "+15551234567", "1|x", "NaN|inf", "1e999", "1e-999", "1|true", "0x10", "1,000", strings.Repeat("1234567890", 4),
		"01/02/2024", "31/01/2024|01/31/2024", "31/01/24", "2024-02-30", "2024-01-31-05", "2024-01-31 10:00:00|2024-01-31 10:00:00Z",
		"2024-01-31|2024-01-31T10:00:00+02:00", "2024-01-31 10:00:00.1234567", "2024-01-31|31/01/2024", "1e300|9007199254740993",
	} {
		add(nil, "STRING", values, "")
	}
	add(nil, "BIGINT", `1|-2| 3 |"4"|\N|""|0|9223372036854775807`, "1|-2|3|4|NULL|NULL|0|9223372036854775807")
	add(nil, "BIGINT", "20240131", "20240131")
	add(nil, "DOUBLE", "1|2.50|1e3|NaN|0.30000000000000004", "1|2.5|1000|NaN|0.30000000000000004")
	add(nil, "DECIMAL(38,0)", "1|12345678901234567890|100000000000000000000", "1|12345678901234567890|100000000000000000000")
	add(nil, "DECIMAL(38,1)", "0.5|9007199254740993", "0.5|9007199254740993.0")
	add(nil, "DECIMAL(38,19)", "0.1234567890123456789|25e-1", "0.1234567890123456789|2.5000000000000000000")
	add(nil, "BOOLEAN", "true|FALSE", "true|false")
	add(nil, "DATE", "2024-01-31", "2024-01-31")
	add(nil, "DATE", "01/02/2024|31/1/2024", "2024-02-01|2024-01-31")
	add(nil, "DATE", "Jan 2 2024", "2024-01-02")
	add(nil, "TIMESTAMP", "2024-01-31|2024-01-31 10:00:00.123456000", "2024-01-31T00:00:00|2024-01-31T10:00:00.123456")
	add(nil, "TIMESTAMP", "2024-01-31T10:00:00+02:00|2024-01-31 10:00Z", "2024-01-31T08:00:00|2024-01-31T10:00:00")
	add(nil, "TIMESTAMP", "2024/01/02 10:30", "2024-01-02T10:30:00")
	add(nil, "STRING", `\N`, "NULL")
	add(options{"locale": "de"}, "DOUBLE", "1.234,5|2", "1234.5|2")
	add(options{"locale": "de"}, "STRING", "1.5", "")
	add(options{"null_if": "NA,-"}, "BIGINT", `1|NA|"-"`, "1|NULL|NULL")
	add(options{"dateformat": "MM/dd/yyyy"}, "DATE", "01/02/2024", "2024-01-02")
	add(options{"dateformat": "MM/dd/yyyy"}, "STRING", "31/01/2024", "")
	add(options{"dateformat": "yyyyMMdd"}, "DATE", "20240131", "2024-01-31")
	add(options{"timestampformat": "unix_seconds"}, "BIGINT", "5", "5")
	add(options{"dialect": "postgres_csv"}, "BOOLEAN", "t|f", "true|false")
	add(options{"is_empty_data_bad_record": "true"}, "STRING", `1|""`, "<1>|<>")
	check(t, examples)
}

func TestLayouts(t *testing.T) {
	const two, rows = "a BIGINT, b STRING", "1 <x>|2 <y>"
	const unnamed, plain = "_c0 BIGINT, _c1 STRING", "a,b\n1,x\n2,y\n"
	long := strings.Repeat("é", 32001)
	check(t, []example{
		{name: "tabs", files: csv("a\tb\n1\tx\n2\ty\n"), schema: two, rows: rows},
		{name: "semicolons", files: csv("a;b\n1;x,y\n2;y,z\n"), schema: two, rows: "1 <x,y>|2 <y,z>"},
		{name: "one column", files: csv("name\na;b\nc;d\n"), schema: "name STRING", rows: "<a;b>|<c;d>"},
		{name: "two delimiters", files: csv("1,5;2,5\n3,5;4,5\n"), fails: "set delimiter"},
		{name: "sep", files: csv("\uFEFFsep=~\r\na~b\r\n1~x\r\n2~y\r\n"), schema: two, rows: rows},
		{name: "titles", files: csv("Sales report\n\n" + plain), schema: two, rows: rows},
		{name: "padded titles", files: csv("Report,,\na,b,c\n1,2,3\n"), schema: "a BIGINT, b BIGINT, c BIGINT", rows: "1 2 3"},
		{name: "trailing delimiters", files: csv("a,b,\n1,x,\n2,y,\n"), schema: two, rows: rows},
		{name: "trailing delimiters below", files: csv("a,b\n1,x,\n2,y,\n"), schema: two, rows: rows},
		{name: "joined", files: csv("a,b\n1,x\na,b\n2,y\n"), schema: two, rows: rows},
		{name: "margins", files: csv("x,y,z\n" + plain + "total,2\n"), given: options{"skip_header": "1", "skip_footer": "1"}, schema: two, rows: rows},
		{name: "UTF-16", files: csv("\xff\xfea\x00\n\x001\x00\n\x00"), schema: "a BIGINT", rows: "1"},
		{name: "Latin-1", files: csv("caf\xe9\n1\n"), fails: "ENCODING"},
		{name: "Latin-1 as told", files: csv("caf\xe9\n1\n"), given: options{"encoding": "latin1"}, schema: "cafe BIGINT", rows: "1"},
		{name: "long text", files: csv("a,b\n1," + long + "\n"), schema: two, rows: "1 <" + long + ">"},
		{name: "binary", files: csv(sourcetest.Gzip(plain)), fails: "not CSV text"},
		{name: "blank", files: csv("\n\n"), fails: "no columns"},
		{name: "only a header", files: csv("id,name\n"), schema: "id STRING, name STRING"},

		{name: "no header", files: csv("1|x\n2|y\n"), schema: unnamed, rows: rows, warns: "fileheader"},
		{name: "no header, codes", files: csv("007,x\n008,y\n"), schema: "_c0 STRING, _c1 STRING", rows: "<007> <x>|<008> <y>"},
		{name: "no header, repeats", files: csv("Ann,Rome\nBob,Rome\n"), schema: "_c0 STRING, _c1 STRING", rows: "<Ann> <Rome>|<Bob> <Rome>"},
		{name: "no header, missing value", files: csv("NA,x\n2,y\n"), schema: "_c0 STRING, _c1 STRING", rows: "<NA> <x>|<2> <y>"},
		{name: "all text", files: csv("Ann,Lyon\nBob,Rome\n"), fails: "header => false"},
		{name: "streets", files: csv("Main Street\nHigh Street\n"), fails: "header => false"},
		{name: "half and half", files: csv("1,unknown\n2,3\n"), fails: "header => true"},
		{name: "all text, as told", files: csv("Ann,Lyon\nBob,Rome\n"), given: options{"header": "true"}, schema: "ann STRING, lyon STRING", rows: "<Bob> <Rome>"},
		{name: "all text, usual names", files: csv("Name,City\nBob,Rome\n"), schema: "name STRING, city STRING", rows: "<Bob> <Rome>", warns: "header => false"},
		{name: "above codes", files: csv("plz\n01067\nNA\n"), schema: "plz STRING", rows: "<01067>|<NA>"},
		{name: "above mostly numbers", files: csv("v\n1\n2\nx\n"), schema: "v STRING", rows: "<1>|<2>|<x>", warns: "header => false"},
		{name: "above missing values", files: csv("x\nNA\n-\n"), fails: "header => false"},
		{name: "years", files: csv("country,2019,2020\nPeru,1,2\n"), schema: "country STRING, _2019 BIGINT, _2020 BIGINT", rows: "<Peru> 1 2"},
		{name: "only years", files: csv("2019,2020\n1,2\n"), fails: "header => true"},
		{name: "told of none", files: csv(plain), given: options{"header": "false"}, schema: "_c0 STRING, _c1 STRING", rows: "<a> <b>|<1> <x>|<2> <y>"},
		{name: "FILEHEADER", files: csv("1;x\n2;y\n"), given: options{"fileheader": "A,b"}, schema: two, rows: rows},
		{name: "a dump", files: csv("1\tx\n2\ty\n\\.\n"), given: options{"dialect": "postgres_text"}, schema: unnamed, rows: rows},
		{name: "a dump with a header", files: csv(plain), given: options{"dialect": "postgres_csv"}, schema: two, rows: rows},

		{name: "ISO and other dates", files: csv("a,b\n2024-01-31,31.01.2024\n"), schema: "a DATE, b DATE", rows: "2024-01-31 2024-01-31"},
		{name: "opposite dates", files: csv("a,b\n31/01/2024,01/31/2024\n"), schema: "a DATE, b STRING", rows: "2024-01-31 <01/31/2024>", warns: "column b stays STRING"},
		{name: "ISO and other timestamps", files: csv("a,b\n2024/01/31 10:00,2024-01-31 10:00\n"), schema: "a STRING, b TIMESTAMP", rows: "<2024/01/31 10:00> 2024-01-31T10:00:00"},
	})
}

func TestNames(t *testing.T) {
	names := fmt.Sprintf("%s BIGINT, %s BIGINT", source.LegalName("价格"), source.LegalName("数量"))
	clash := "a_b BIGINT, " + source.DistinctName("a b") + " BIGINT"
	check(t, []example{
		{name: "odd", files: csv(",Unit Price,Größe (cm),2nd,TupleId,select\n1,2,3,4,5,6\n"), rows: "1 2 3 4 5 6",
			schema: "_c0 BIGINT, unit_price BIGINT, grosse_cm BIGINT, _2nd BIGINT, tupleid_ BIGINT, select BIGINT"},
		{name: "repeated", files: csv("a,A,a_2,a\n1,2,3,4\n"), schema: "a BIGINT, a_3 BIGINT, a_2 BIGINT, a_4 BIGINT", rows: "1 2 3 4"},
		{name: "not Latin", files: []string{"a.csv", "价格,数量\n1,2\n", "b.csv", "数量,价格\n4,3\n", "c.json", `{"数量":6,"价格":5}`}, schema: names, rows: "1 2|3 4|5 6"},
		{name: "clashing", files: []string{"a.csv", "a_b,a b\n1,2\n", "b.csv", "a b,a_b\n4,3\n", "c.json", `{"a b":6,"a_b":5}`}, schema: clash, rows: "1 2|3 4|5 6"},
		{name: "respelled", files: []string{"a.csv", "Unit Price\n1\n", "b.csv", "unit_price\n2\n"}, schema: "unit_price BIGINT", rows: "1|2"},
		{name: "keys by case", files: json(`{"a":1,"A":2,"s":{"1":3,"x y":4}}`), rows: "1 2 [3 4]",
			schema: "a BIGINT, " + source.DistinctName("A") + " BIGINT, s STRUCT<_1:BIGINT,x_y:BIGINT>"},
	})
}

func TestAQueryPassesOverRenamedKeys(t *testing.T) {
	path := save(t, json(`{"a":1,"A":2,"a b":3,"a_b":4,"2x":5,"":6}`)...) + "/a.json"
	inferred, err := inferPath(t, stores.New(), path, nil)
	if err != nil {
		t.Fatal(err)
	}
	spec := sourcetest.Spec(t, "a BIGINT, a_b BIGINT", options{"extra_columns": "fail"})
	spec.Query = &expr.Spec{Input: inferred.Columns, Select: []ddl.Expr{{Kind: ddl.ColumnExpr, Name: "a"}, {Kind: ddl.ColumnExpr, Name: "a_b"}}}
	file, err := sourcetest.InspectPath(t, stores.New(), spec, path)
	if err != nil {
		t.Fatal(err)
	}
	if found, err := file.ScanWhole(t); err != nil || !slices.Equal(found.Kept, []string{"1 4"}) || len(found.Report.Warnings) > 0 {
		t.Errorf("got %+v, %v", found, err)
	}
}

func TestManyFiles(t *testing.T) {
	check(t, []example{
		{name: "union", files: []string{"a.csv", "a,b\n1,2\n", "b.csv", "b;c\n2.5;3\n"}, schema: "a BIGINT, b DOUBLE, c BIGINT", rows: "1 2 NULL|NULL 2.5 3", warns: "different columns"},
		{name: "a header that another file shows", files: []string{"a.csv", "p,q\nx,y\n", "b.csv", "p,q\n1,z\n"}, schema: "p STRING, q STRING", rows: "<x> <y>|<1> <z>"},
		{name: "with and without a header", files: []string{"a.csv", "a,b\n1,2\n", "b.csv", "3,4\n5,6\n"}, fails: "read the files separately"},
		{name: "widths", files: []string{"a.csv", "1,2\n", "b.csv", "3,4,5\n"}, fails: "no header says which"},
		{name: "packed", files: []string{"a.csv.gz", sourcetest.Gzip("a\n1\n"), "b.zip", sourcetest.Zip(zip.Deflate, "x.csv", "a\n2\n", "y.json", `{"a":3.5}`),
			"c.tgz", sourcetest.Gzip(sourcetest.Tar("z.csv", "a\n4\n"))}, schema: "a DOUBLE", rows: "1|2|3.5|4"},
		{name: "folders", files: []string{"Day=2024-01-31/n=01/1k=1/a.csv", "a\n1\n", "Day=__HIVE_DEFAULT_PARTITION__/n=2/1k=2/a=9/a.csv", "a\n2\n"},
			schema: "a BIGINT, day DATE, n STRING, _1k BIGINT", rows: "1 2024-01-31 <01> 1|2 NULL <2> 2"},
		{name: "a folder for some", files: []string{"a.csv", "a\n1\n", "k=5/b.csv", "a\n2\n"}, schema: "a BIGINT, k BIGINT", rows: "1 NULL|2 5"},
		{name: "folders and no header", files: []string{"k=x/a.csv", "1,2\n"}, schema: "_c0 BIGINT, _c1 BIGINT, k STRING", rows: "1 2 <x>"},
	})
}

func TestJSON(t *testing.T) {
	var manyKeys, entries []string
	for i := range 300 {
		manyKeys, entries = append(manyKeys, fmt.Sprintf(`{"m":{"k%d":{"n":%d}}}`, i, i)), append(entries, fmt.Sprintf("[<k%d> [%d]]", i, i))
	}
	long := `["` + strings.Repeat("x", 32001) + `"]`
	check(t, []example{
		{name: "scalars", files: json(`{"a":1,"b":"1","c":true,"d":"2024-01-31","e":null,"f":1}` + "\n" + `{"f":1.5,"g":12345678901234567890}`),
			schema: "a BIGINT, b STRING, c BOOLEAN, d DATE, e STRING, f DOUBLE, g DECIMAL(38,0)",
			rows:   "1 <1> true 2024-01-31 NULL 1 NULL|NULL NULL NULL NULL NULL 1.5 12345678901234567890"},
		{name: "an empty string is no date", files: json(`[{"d":"2024-01-31"},{"d":""}]`), schema: "d STRING", rows: "<2024-01-31>|<>"},
		{name: "nested", files: json("[\n {\"a\": [{\"x\": 1}, {\"y\": [true]}],\n  \"b\": [], \"c\": {}}\n]"),
			schema: "a ARRAY<STRUCT<x:BIGINT,y:ARRAY<BOOLEAN>>>, b ARRAY<STRING>, c MAP<STRING,STRING>", rows: "[[1 NULL] [NULL [true]]] [] []"},
		{name: "mixed", files: json(`{"a":1,"b":[1],"c":[1,"x"]}{"a":{"x": 1},"b":{}}`), schema: "a STRING, b STRING, c ARRAY<STRING>", rows: `<1> <[1]> [<1> <x>]|<{"x": 1}> <{}> NULL`},
		{name: "many keys", files: json(strings.Join(manyKeys, "\n")), schema: "m MAP<STRING,STRUCT<n:BIGINT>>", rows: strings.Join(entries, "|")},
		{name: "a long member", files: json(`{"a":` + long + `}`), schema: "a STRING", rows: "<" + long + ">"},
		{name: "any LOCALE", files: json(`{"a":1.125}`), given: options{"locale": "de"}, schema: "a DOUBLE", rows: "1.125"},
		{name: "no objects", files: json(`[1,2]`), fails: "not a JSON object"},
		{name: "no keys", files: json(`[]`), fails: "no columns"},
		{name: "under another name", files: []string{"a.txt", `{"a":1}`}, fails: "FILEFORMAT"},
	})
}
