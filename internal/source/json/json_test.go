package json_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
)

type options = sourcetest.Options

// writer spells records with some text before, between and after them.
func writer(open, between, closing, indent string) sourcetest.Writer {
	return func(_ testing.TB, records []sourcetest.Record) string {
		var texts []string
		for _, record := range records {
			text, _ := json.Marshal(record)
			if indent != "" {
				text, _ = json.MarshalIndent(record, "", indent)
			}
			texts = append(texts, string(text))
		}
		return open + strings.Join(texts, between) + closing
	}
}

func TestTheFormatKeepsTheContract(t *testing.T) {
	lines := writer("", "\n", "\n", "")
	t.Run("lines", func(t *testing.T) { sourcetest.Run(t, "data.jsonl", nil, lines) })
	t.Run("array", func(t *testing.T) { sourcetest.Run(t, "data.json", nil, writer("[", ",\n", "]", "")) })
	t.Run("pretty", func(t *testing.T) { sourcetest.Run(t, "data.JSON", nil, writer("", "\n", "\n", " ")) })
	t.Run("gzip", func(t *testing.T) {
		sourcetest.Run(t, "data.ndjson.gz", nil, func(tb testing.TB, records []sourcetest.Record) string {
			return sourcetest.Gzip(lines(tb, records))
		})
	})
}

// example is a file and what a load under FORCE makes of it.
type example struct {
	name, columns, file string
	options             options
	text                string
	// rows are separated by semicolons, and so are bad, which has the line, column and reason of each.
	rows, bad string
	// warns and fails are parts of the warnings and of the error.
	warns, fails string
}

func (e example) check(t *testing.T) {
	spec := sourcetest.Spec(t, cmp.Or(e.columns, "id INT, s STRING"), e.options.With("bad_records_action", "force"))
	f, err := sourcetest.Inspect(t, spec, cmp.Or(e.file, "in.json"), e.text)
	var all sourcetest.Found
	if err == nil {
		all, err = f.ScanWhole(t)
	}
	if e.fails != "" {
		sourcetest.RequireBadInput(t, err, strings.Split(e.fails, ";")...)
		return
	}
	if err != nil {
		t.Fatal(err)
	}
	if got := strings.Join(all.Kept, ";"); got != e.rows {
		t.Errorf("rows %.500q, want %.500q", got, e.rows)
	}
	if got := spellBad(all.Bad); got != e.bad {
		t.Errorf("bad records %q, want %q", got, e.bad)
	}
	if got := strings.Join(append(f.Warnings, all.Report.Warnings.Texts()...), "\n"); !strings.Contains(got, e.warns) || e.warns == "" && got != "" {
		t.Errorf("warnings %q, want %q", got, e.warns)
	}
	if f.File.Splittable() {
		sourcetest.RequireSameInChunks(t, f, 1+f.File.Size/100, 2+f.File.Size/30, 1+f.File.Size/3)
	}
}

func spellBad(records []source.BadRecord) string {
	var texts []string
	for _, bad := range records {
		texts = append(texts, strings.Join(strings.Fields(fmt.Sprint(bad.Line, " ", bad.Column, " ", bad.Reason)), " "))
	}
	return strings.Join(texts, ";")
}

func checkAll(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, e.check)
	}
}

func lines(texts ...string) string { return strings.Join(texts, "\n") + "\n" }

// head is as many records as Inspect looks at.
var head, headRows = strings.Repeat(`{"id":0}`+"\n", 100), strings.Repeat("0 NULL;", 100)

func TestFraming(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("[{\"s\":\"é🌿\"},\r\n{\"s\":\"x\"}]")
	checkAll(t, []example{
		{name: "marks, CRLF and blanks", text: "\ufeff{\"id\":1}\r\n\r\n \t\r\n {\"id\":2} \r\n\ufeff{\"id\":3}", rows: "1 NULL;2 NULL;3 NULL"},
		{name: "only blanks", text: "\ufeff \n\n"},
		{name: "FILEFORMAT", file: "in.csv", options: options{"fileformat": "json"}, text: `{"id":1}`, rows: "1 NULL"},
		{name: "joined", text: `{"id":1}{"id":2} {"id":3}`, rows: "1 NULL;2 NULL;3 NULL"},
		{name: "joined and broken", text: `{"id":1}{"id":x}{"id":3}`, fails: "line 1;not valid JSON"},
		{name: "empty array", text: "\ufeff\n [ \n ] \n"},
		{name: "array", text: "[\n {\"id\": 1},\n 5,\n {\n  \"id\": \"x\"\n }\n]", rows: "1 NULL;NULL NULL;NULL NULL", bad: "3 not a JSON object;4 id not an INT"},
		{name: "cut array", text: "[{\"id\":1},\n{\"id\":2}", fails: "line 2;ends before the array"},
		{name: "cut element", text: "[{\"id\":1},\n{\"id\":2", fails: "line 2;ends inside the record"},
		{name: "trailing comma", text: "[{\"id\":1},\n]", fails: "line 2;expected a value"},
		{name: "missing comma", text: "[{\"id\":1}\n{\"id\":2}]", fails: "line 2;expected a comma"},
		{name: "two arrays", text: `[{"id":1}][{"id":2}]`, fails: "text follows the array"},
		{name: "an array as the first line", text: lines(`[1]`, `{"id":2}`), rows: "NULL NULL;2 NULL", bad: "1 not a JSON object"},
		{name: "UTF-16", text: utf16, rows: "NULL <é🌿>;NULL <x>"},
		{name: "half a UTF-16 pair", text: strings.Replace(utf16, "\x3f\xdf", "a\x00", 1), rows: "NULL NULL;NULL <x>", bad: "1 s not valid in the file's encoding"},
		{name: "UTF-16 without a mark", text: utf16[2:], fails: "UTF-16"},
		{name: "not text", text: "\xd0\xcf\x11\xe0", fails: "not JSON text"},
		{name: "pretty after lines", text: head + lines(`{`, ` "s": [`, `  {"id": 5}`, ` ]`, `}`, `{"id":1}`), rows: headRows + "NULL <[\n  {\"id\": 5}\n ]>;1 NULL"},
		{name: "pretty and broken", text: head + lines(`{`, ` "s": [`, `  {"id": 5}`, ` ],`, `}`), fails: "line 105;expected a key"},
		{name: "pretty and cut", text: lines(`{"s": [`, `  {"id": 5}`), fails: "line 1;ends inside the record"},
		{
			name: "cut lines",
			text: lines(`{"id":1,"s":`, `{"id":2}`, `{"id":3,"s":"ab`, `{`, ` {"id":4}`, `{"s":[`, `[1]`, `{"id":5`),
			rows: "NULL NULL;2 NULL;NULL NULL;NULL NULL;4 NULL;NULL NULL;NULL NULL;NULL NULL",
			bad:  "1 a cut line;3 a cut line;4 a cut line;6 a cut line;7 not a JSON object;8 a cut line",
		},
		{
			name: "invalid lines", text: lines(`{"id":1},`, `{"id":01}`, `{"id":2,"x":[1,]}`, `{"x":NaN}`, `id,s`, `null`),
			rows: strings.Repeat("NULL NULL;", 5) + "NULL NULL",
			bad:  "1 not valid JSON;2 not valid JSON;3 not valid JSON;4 not valid JSON;5 not valid JSON;6 not a JSON object",
		},
	})
}

func TestKeys(t *testing.T) {
	const nested = "id INT, box STRUCT<w:INT,h:INT>"
	failing := options{"extra_columns": "fail"}
	checkAll(t, []example{
		{name: "any case and order", text: lines(`{"S":"a","\u0049d":1}`, `{"id":2,"s":null}`, `{}`, `{ "s" : "b" }`), rows: "1 <a>;2 NULL;NULL NULL;NULL <b>"},
		{name: "twice", text: lines(`{"id":1,"s":"a","S":"b"}`, `{"id":null,"id":1,"s":"c"}`), rows: "1 NULL;NULL <c>", bad: "1 s a repeated key;2 id a repeated key"},
		{name: "extra", columns: nested, text: `{"x":{"id":9},"id":1,"x":2,"box":{"h":2,"d":3}}`, rows: "1 [NULL 2]", warns: `take: "x", "box.d"`},
		{name: "a late extra", text: head + lines(`{"x":1}`, `{"x":2}`), rows: headRows + "NULL NULL;NULL NULL", warns: `"x", which the table does not take: 2`},
		{name: "refused extra", options: failing, text: head + `{"x":1}`, fails: `line 101;"x";EXTRA_COLUMNS`},
		{name: "refused member", options: failing, columns: nested, text: `{"box":{"d":1}}`, fails: `line 1;"box.d"`},
		{name: "plain names", columns: "weight_kg INT", text: `{"Weight (kg)":1}`, rows: "1"},
		{name: "an exact key wins", text: lines(`{"$id":"x","id":1}`, `{"$id":"y"}`), rows: "1 NULL;NULL NULL", warns: `"$id"`},
		{name: "no column", text: `{"data":[{"id":1}]}`, fails: `no record has any;"data"`},
		{name: "a late column", text: strings.Repeat("{}\n", 200) + `{"id":1}`, rows: strings.Repeat("NULL NULL;", 200) + "1 NULL"},
		{name: "folder", file: "s=a%2Fb/in.json", text: lines(`{"id":1}`, `{}`), rows: "1 <a/b>;NULL <a/b>"},
		{name: "the file's own column wins", file: "id=x/in.json", text: lines(`{"s":"a"}`, `{"id":2}`), rows: "NULL <a>;2 NULL"},
		{name: "bad folder", file: "id=x/in.json", text: `{"s":"a"}`, fails: "name of a folder"},
	})
}

func TestManyExtraKeysDrawOneWarning(t *testing.T) {
	var text strings.Builder
	for i := range 6000 {
		fmt.Fprintf(&text, `{"k%d":0,"id":%d}`+"\n", i, i)
	}
	all, warnings, err := sourcetest.Load(t, sourcetest.Spec(t, "id INT", nil), "in.json", text.String())
	if err != nil || len(all.Kept) != 6000 || all.Kept[5999] != "5999" || len(warnings) != 1 || len(all.Report.Warnings) != 0 {
		t.Errorf("%d rows, %q, %v, %v", len(all.Kept), warnings, all.Report.Warnings, err)
	}
}

func TestValues(t *testing.T) {
	v := func(texts ...string) string { return `{"v":` + strings.Join(texts, "}\n"+`{"v":`) + "}\n" }
	checkAll(t, []example{
		{
			name: "integers", columns: "v BIGINT", text: v(`9007199254740993`, `-9223372036854775808`, `" 7 "`, `""`, `-0`, `1.0`, `9223372036854775808`, `[1]`),
			rows: "9007199254740993;-9223372036854775808;7;NULL;0;NULL;NULL;NULL",
			bad:  "6 v not a BIGINT;7 v out of range for BIGINT;8 v an array in place of BIGINT",
		},
		{name: "decimals", columns: "v DECIMAL(30,2)", text: v(`1234567890123456789012345.675`, `-2.5e-1`, `0.005`, `"1.5"`), rows: "1234567890123456789012345.68;-0.25;0.01;1.50"},
		{name: "doubles", columns: "v DOUBLE", text: v(`0.1`, `-0`, `1E2`, `"NaN"`, `1e999`), rows: "0.1;-0;100;NaN;NULL", bad: "5 v out of range for DOUBLE"},
		{name: "booleans", columns: "v BOOLEAN", text: v(`true`, `"FALSE"`, `1`), rows: "true;false;NULL", bad: "3 v not a BOOLEAN"},
		{name: "dates", columns: "v DATE", options: options{"dateformat": "yyyyMMdd"}, text: v(`"20240131"`, `20240201`), rows: "2024-01-31;2024-02-01"},
		{name: "binary", columns: "v BINARY", options: options{"binary_decoder": "base64"}, text: v(`"aGk="`, `12`), rows: "0x6869;NULL", bad: "2 v a number in place of BINARY"},
		{
			name: "strings", columns: "v STRING", text: v(`"\ud83c\udf3f\n\/\u0000"`, `"\\N"`, `""`, `1.50`, `{"a": [true]}`, `"null"`),
			rows: "<🌿\n/\x00>;<\\N>;<>;<1.50>;<{\"a\": [true]}>;<null>",
		},
		{name: "LOCALE", columns: "v DECIMAL(9,3)", options: options{"locale": "de"}, text: v(`1.250`, `"1.250"`, `1.25e0`, `"1,5"`), rows: "1.250;1250.000;1.250;1.500"},
		{name: "CAST", columns: "v INT", options: options{"cast": "true"}, text: v(`12.000`, `"4.0"`, `"12.000"`, `1.5`), rows: "12;4;NULL;NULL", bad: "3 v not an INT;4 v not an INT"},
		{name: "epochs", columns: "v TIMESTAMP", options: options{"timestampformat": "unix_millis"}, text: v(`1500`, `"0"`), rows: "1970-01-01T00:00:01.5;1970-01-01T00:00:00"},
		{name: "TRIM", columns: "v STRING", options: options{"trim": "true"}, text: v(`" a\t"`), rows: "<a>"},
		{name: "empty is bad", columns: "v INT", options: options{"is_empty_data_bad_record": "true"}, text: v(`""`, `null`), rows: "NULL;NULL", bad: "1 v empty"},
		{name: "NULL_IF", options: options{"null_if": "NA,-9"}, text: lines(`{"id":" NA","s":"NA"}`, `{"id":-9,"s":-9}`), rows: "NULL <NA>;NULL NULL"},
		{
			name: "flaws", text: lines(`{"id":1,"s":"\ud83c"}`, "{\"id\":2,\"s\":\"\xff\"}", `{"x":["\udf3f"],"id":3,"s":"a"}`, `{"s":["\ud83c\u0041"]}`),
			rows: "1 NULL;2 NULL;3 <a>;NULL NULL", warns: `"x"`,
			bad: "1 s an unpaired surrogate;2 s not valid UTF-8;3 an unpaired surrogate;4 s an unpaired surrogate",
		},
		{
			name: "arrays", columns: "v ARRAY<STRUCT<a:INT,b:ARRAY<STRING>>>", text: v(`[]`, `[{"B":["x",null],"a":1},null,{}]`, `[{"a":"x"},3]`, `{}`),
			rows: "[];[[1 [<x> NULL]] NULL [NULL NULL]];[[NULL NULL] NULL];NULL", bad: "3 v not an INT;4 v not a JSON array",
		},
		{name: "maps", columns: "v MAP<STRING,INT>", text: v(`{"Up":1,"up":null}`, `{}`, `{"a":1,"b":2,"\u0061":3}`), rows: "[<Up> 1 <up> NULL];[];[<b> 2 <a> 3]", bad: "3 v a repeated MAP key"},
		{name: "typed map keys", columns: "v MAP<INT,INT>", text: v(`{"1":2,"":3}`, `{"x":1}`), rows: "[1 2];[]", bad: "1 v a NULL MAP key;2 v not an INT"},
	})
}

func TestEmptyPartitionValuesAreCounted(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT, s STRING", nil)
	spec.PartitionColumns = 1
	all, _, err := sourcetest.Load(t, spec, "in.json", lines(`{"id":1,"s":""}`, `{"s":"","id":"dropped"}`))
	if err != nil || !slices.Equal(all.Kept, []string{"1 NULL"}) || all.Report.Warnings.Count(source.EmptyPartitionValue) != 1 {
		t.Errorf("%+v, %v", all, err)
	}
}

func TestRedirectedRecordsLoadAgain(t *testing.T) {
	for _, text := range []string{
		"\ufeff{\"id\":\"a\"}\r\n{\"id\":1}\n{\"id\":\"b\"}",
		"[\n  {\n    \"id\": \"a\"\n  },\n  {\"id\": 1}, {\"id\": \"b\"}\n]",
		`{"id":"a"}{"id":1}{"id":"b"}`,
	} {
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id INT", nil), "in.json", text)
		var saved []byte
		for _, bad := range all.Bad {
			saved = append(saved, bad.Raw...)
		}
		again, _, againErr := sourcetest.Load(t, sourcetest.Spec(t, "id STRING", nil), "in.jsonl", string(saved))
		if err := errors.Join(err, againErr); err != nil || !slices.Equal(all.Kept, []string{"1"}) || !slices.Equal(again.Kept, []string{"<a>", "<b>"}) {
			t.Errorf("%q gave %q, then %q, %v", text, all.Kept, again.Kept, err)
		}
	}
}

func TestDepthIsLimited(t *testing.T) {
	nest := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	checkAll(t, []example{
		{name: "at the limit", text: `{"s":` + nest(32) + `}`, rows: "NULL <" + nest(32) + ">"},
		{name: "past it", text: head + `{"s":` + nest(33) + `}`, fails: "line 101;limit of 32"},
		{name: "skipped", text: `[{"id":1,"x":` + nest(1e6) + `}]`, fails: "line 1;limit of 32"},
	})
}

func TestLongRecords(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT, s STRING", nil)
	spec.LongStrings = []int{1}
	record := func(size int) string { return `{"s":"` + strings.Repeat("x", size-len(`{"s":""}`)) + `"}` }
	const size = 3 << 20
	for _, text := range []string{lines(record(size), `{"id":1}`), "[" + record(size) + `,{"id":1}]`} {
		f := sourcetest.MustInspect(t, spec, "in.json", text)
		for _, maxRecord := range []int{size / 8, size - 1, size} {
			report, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, MaxRecord: maxRecord}, sourcetest.Discard{})
			large, isLarge := errors.AsType[*source.TooLargeError](err)
			if maxRecord < size && (!isLarge || large.Size != size) || maxRecord == size && (err != nil || report.Records != 2) {
				t.Errorf("within %d bytes: %+v, %v", maxRecord, report, err)
			}
		}
	}
	f := sourcetest.MustInspect(t, spec, "in.json", head+record(source.MaxRecordSize+1))
	_, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, MaxRecord: size}, sourcetest.Discard{})
	sourcetest.RequireBadInput(t, err, "limit of 64 MiB")
}

func TestEncodingAndSkippedLines(t *testing.T) {
	skip := options{"skip_header": "2", "skip_footer": "1"}
	long := strings.Repeat("x", 5000)
	for _, e := range []example{
		{name: "lines", options: skip, text: "\uFEFF" + long + "\r\n\n{\"id\":1}\n{\"id\":2}\n{\"id\":3}\n", rows: "1 NULL;2 NULL"},
		{name: "an array", options: skip, file: "in.json.gz", text: sourcetest.Gzip("Here:\n```json\n[{\"id\":1},\n{\"id\":2}]\n```"), rows: "1 NULL;2 NULL"},
		{name: "nothing left", options: skip, text: "{\"id\":1}\n{\"id\":2}"},
		{name: "Latin-1", options: options{"encoding": "latin1"}, text: "{\"s\":\"\xe9\"}", rows: "NULL <é>"},
		{name: "a mark overrides", options: options{"encoding": "latin1"}, text: "\uFEFF{\"s\":\"é\"}", rows: "NULL <é>"},
		{name: "unmarked UTF-16", options: options{"encoding": "UTF-16LE"}, text: "{\x00}\x00", rows: "NULL NULL"},
	} {
		t.Run(e.name, e.check)
	}
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id INT", skip), "in.json", "a\nb\n{\"id\":1}\n{\"id\":\"x\"}\nc\n")
	if err != nil || len(all.Bad) != 1 || all.Bad[0].Line != 4 {
		t.Errorf("got %+v, %v; want one bad record, in line 4", all.Bad, err)
	}
}
