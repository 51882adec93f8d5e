package convert_test

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
)

type options = sourcetest.Options

var (
	postgresCSV, postgresText = options{"dialect": "postgres_csv"}, options{"dialect": "postgres_text"}
	mySQL, hive, carbonData   = options{"dialect": "mysql"}, options{"dialect": "hive"}, options{"dialect": "carbondata"}
)

// load reads each field as the last of a record, with a delimiter that the fields do not hold.
func load(t *testing.T, typ string, given options, fields ...string) sourcetest.Found {
	t.Helper()
	given = given.With("header", "false").With("delimiter", "¦")
	var text strings.Builder
	for _, field := range fields {
		text.WriteString("1" + strings.ReplaceAll(given["delimiter"], `\t`, "\t") + field + "\n")
	}
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "a INT, v "+typ, given), "data.csv", text.String())
	if err != nil {
		t.Fatalf("%s %.200q under %v: %v", typ, fields, given, err)
	}
	return all
}

const bad = "bad"

func TestFieldsUnderOptions(t *testing.T) {
	nullIf, escape := options{"null_if": `NA,-999,2024-01-01,\x`}, options{"escape_unenclosed_field": `\`, "complex_delimiter_level_1": "$"}
	for _, c := range []struct {
		typ     string
		options options
		values  map[string]string
	}{
		{"STRING", nullIf, map[string]string{"NA": "NULL", `"NA"`: "<NA>", "  NA": "<  NA>", "na": "<na>", "NAB": "<NAB>", "": "<>", `\N`: "NULL"}},
		{"STRING", nullIf.With("trim", "true"), map[string]string{" NA ": "NULL", ` "NA" `: "<NA>"}},
		{"STRING", options{"null_if": "NA,"}, map[string]string{"": "NULL", `""`: "<>"}},
		{"INT", nullIf, map[string]string{"-999": "NULL", `" -999"`: "NULL", "-9990": "-9990", "-0999": "-999", "na": bad}},
		{"DATE", nullIf, map[string]string{"2024-01-01": "NULL", "2024-01-02": "2024-01-02"}},
		{"BINARY", nullIf, map[string]string{`" NA"`: "NULL"}},
		{"ARRAY<STRING>", nullIf, map[string]string{`"NA"`: "NULL", "NA\x01b": "[<NA> <b>]"}},
		{"DOUBLE", options{"locale": "de"}, map[string]string{"1.250": "1250", "1,250": "1.25", "1.25": bad}},
		{"DECIMAL(9,2)", options{"locale": "de"}, map[string]string{"1.250": "1250.00"}},

		{"STRING", escape, map[string]string{`a\tb\\\q\¦`: "<a\tb\\q¦>", `\N`: "NULL", `\\N`: `<\N>`, `"a\tb"`: `<a\tb>`, "a\\\nb": "<a\nb>"}},
		{"STRING", escape.With("null_if", `\x,y`), map[string]string{`\x`: "NULL", `\y`: "<y>"}},
		{"STRING", escape.With("trim", "true"), map[string]string{` a\  `: "<a >"}},
		{"ARRAY<STRING>", escape, map[string]string{`a\$b$\N$\\N$\\`: `[<a$b> NULL <\N> <\>]`}},
		{"STRUCT<a:STRING,b:INT>", escape, map[string]string{`a\$b$1`: `[<a$b> 1]`}},

		{"STRING", postgresCSV, map[string]string{"": "NULL", `""`: "<>", `\N`: `<\N>`}},
		{"STRING", postgresText, map[string]string{"": "<>", `\N`: "NULL", `\303\251\x41`: "<éA>", `\377`: bad}},
		{"BINARY", postgresText, map[string]string{`\\x6869`: "0x6869", "": "0x", `h\\151`: "0x6869"}},
		{"ARRAY<STRING>", postgresText, map[string]string{
			`{a,"b c",NULL,"NULL","",null}`: "[<a> <b c> NULL <NULL> <> NULL]", `{"\\"\\\\", x y ,\\,}`: `[<"\> <x y> <,>]`, "{}": "[]", "[0:0]={a}": "[<a>]",
			"{{a}}": bad, "{a": bad, "{a}b": bad, "{a,}": bad, `{"a}`: bad, `{"a"b}`: bad, `{a"b"}`: bad, "a": bad}},
		{"ARRAY<ARRAY<ARRAY<ARRAY<ARRAY<INT>>>>>", postgresText, map[string]string{"{{{{{1,2},{3,NULL}}}}}": "[[[[[1 2] [3 NULL]]]]]", "{1$2}": bad}},
		{"STRUCT<a:INT,b:STRING,c:STRING>", postgresText, map[string]string{`(1,"a""b",)`: `[1 <a"b> NULL]`, `(,NULL,"")`: "[NULL <NULL> <>]", "(1,a)": bad, "(1,a,b,c)": bad}},
		{"MAP<STRING,INT>", postgresText, map[string]string{`"a"=>"1", b=>NULL`: "[<a> 1 <b> NULL]", "": "[]", `a=>1,a=>2`: bad, "NULL=>1": bad, `{"a": 1}`: bad}},
		{"ARRAY<INT>", postgresCSV.With("complex_delimiter_level_1", "$"), map[string]string{"1$2": "[1 2]"}},
		{"BINARY", mySQL, map[string]string{"": "0x", "\xff\\0": "0xff00", `\N`: "NULL"}},
		{"MAP<STRING,ARRAY<INT>>", hive, map[string]string{"": "[]", "a\x031\x042\x02b\x03\x02c\x03\\N": "[<a> [1 2] <b> [] <c> NULL]"}},
		{"BINARY", hive, map[string]string{"aGk=": "0x6869", "": "0x"}},

		{"DECIMAL(3,1)", carbonData, map[string]string{"100": "NULL", "x": bad}},
		{"DOUBLE", carbonData, map[string]string{"1e999": "NULL"}},
		{"TINYINT", carbonData, map[string]string{"128": bad}},
		{"STRUCT<a:INT,b:INT>", carbonData, map[string]string{"1\x012\x013": "[1 2]", "1": bad}},
		{"MAP<INT,INT>", carbonData, map[string]string{"1\x022\x011\x023": "[1 3]"}},
		{"DATE", carbonData, map[string]string{"2024-01-31 10:00": "2024-01-31", "2024-01-32 x": bad}},
		{"TIMESTAMP", carbonData, map[string]string{"2024-01-31 10:00:00 CST": "2024-01-31T10:00:00", "2024-01-31 25:00:00": bad}},
	} {
		for field, want := range c.values {
			got := bad
			if all := load(t, c.typ, c.options, field); len(all.Bad) == 0 {
				got = strings.TrimPrefix(strings.Join(all.Kept, "\n"), "1 ")
			}
			if got != want {
				t.Errorf("%s %q under %v is %q, want %q", c.typ, field, c.options, got, want)
			}
		}
	}
}

func TestValuesThatLoadButDrawAWarning(t *testing.T) {
	comma, tab := options{"delimiter": ","}, options{"delimiter": `\t`}
	for _, c := range []struct {
		typ, field string
		options    options
		want       string
	}{
		{"BINARY", `\x6869`, comma, "DIALECT='postgres_csv' reads"},
		{"BINARY", `\\x6869`, tab, "DIALECT='postgres_text' reads"},
		{"BINARY", `\x6869`, tab, `DIALECT='postgres_csv' with DELIMITER='\t' reads`},
		{"ARRAY<STRING>", `"{a,""b c""}"`, comma, "DIALECT='postgres_csv' reads"},
		{"ARRAY<STRING>", `{a,"b c"}`, tab, "DIALECT='postgres_text' reads"},
		{"ARRAY<STRING>", `['a', 'b']`, nil, "lists in brackets"},
		{"DOUBLE", "1e999", carbonData, "as CarbonData does"},
		{"BINARY", `\x6869`, postgresCSV, ""},
		{"BINARY", `\xyz`, comma, ""},
		{"ARRAY<STRING>", `{"a": 1}`, tab, ""},
		{"STRING", `{a}`, comma, ""},
	} {
		all := load(t, c.typ, c.options, c.field, c.field)
		got := strings.Join(all.Report.Warnings.Texts(), "\n")
		if len(all.Kept) != 2 || (got == "") != (c.want == "") || got != "" && (!strings.Contains(got, c.want) || !strings.Contains(got, ": 2;")) {
			t.Errorf("%s %q under %v: %q with warnings %q", c.typ, c.field, c.options, all.Kept, got)
		}
	}
}

var (
	optionName = regexp.MustCompile(`\b(CAST|LOCALE|NULL_IF|TRIM|DIALECT|[A-Z]+(FORMAT|CHAR)|[A-Z]+_[A-Z_0-9]+)\b`)
	setting    = regexp.MustCompile(`( with )?\b([A-Z_0-9]+)=(?:'([^']*)'|"([^"]*)")`)
)

// proposals returns the given options as each remedy in a hint would change them.
func proposals(hint string, given options) (proposed []options) {
	for _, match := range setting.FindAllStringSubmatch(hint, -1) {
		if match[1] == "" {
			proposed = append(proposed, given.With("header", "false"))
		}
		proposed[len(proposed)-1][strings.ToLower(match[2])] = match[3] + match[4]
	}
	return proposed
}

// spellings are of values that some option reads, or that none does.
var spellings = []string{
	"1,234.5", "1.234,5", "1 234", "12.000", "4.0", "14.20-", "−3", "yes", "t", "N/A", "-", `"\N"`, "0000-00-00", "", ` "5"`, `"5" `, "'5'", `"a"b`,
	"31/01/2024", "01/02/24", "2024-01-31T10:00:00Z", "Jan 31, 2024 1:05 PM", "20240131", "1741064767", "1741064767089", "45322", "45322.5",
	"kg", "m/s2", "°C", "```", "$5", "{1,2}", "(1,2)", "1$2", "1:2$3:4", "a=>1", "1\x01NA", "6869", "aGk=",
}

func TestEachOptionThatAHintNamesReadsTheValue(t *testing.T) {
	random := rand.New(rand.NewPCG(8, 8))
	fields := slices.Clone(spellings)
	for range 60 {
		field := []rune(spellings[random.IntN(len(spellings))])
		if !slices.Contains(field, '"') {
			fields = append(fields, string(slices.Insert(field, random.IntN(len(field)+1), []rune("01.,-: /")[random.IntN(8)])))
		}
	}
	types := []string{"INT", "DECIMAL(6,2)", "DOUBLE", "BOOLEAN", "DATE", "TIMESTAMP", "BINARY", "ARRAY<INT>", "STRUCT<a:INT,b:INT>", "MAP<INT,INT>"}
	tried := map[string]int{}
	for _, given := range []options{nil, {"locale": "de", "null_if": "x", "dateformat": "yyyy", "binary_decoder": "hex", "is_empty_data_bad_record": "true"}, postgresCSV} {
		for _, typ := range types {
			for _, fault := range load(t, typ, given, fields...).Bad {
				if name := optionName.FindString(setting.ReplaceAllString(fault.Hint, "")); name != "" {
					t.Errorf("%s %q: %q names %s without a value", typ, fault.Value, fault.Hint, name)
				}
				field := fields[fault.Line-1]
				for _, proposed := range proposals(fault.Hint, given) {
					if again := load(t, typ, proposed, field).Bad; slices.ContainsFunc(again, sameFault(fault)) && proposed["bad_records_action"] == "" {
						t.Errorf("%s %q under %v: %q does not help: %+v", typ, field, given, fault.Hint, again)
					}
				}
				for _, match := range setting.FindAllStringSubmatch(fault.Hint, -1) {
					tried[match[2]]++
				}
			}
		}
	}
	for name := range strings.FieldsSeq("CAST LOCALE NULL_IF TRIM QUOTECHAR DIALECT DATEFORMAT TIMESTAMPFORMAT BINARY_DECODER " +
		"COMPLEX_DELIMITER_LEVEL_2 SERIALIZATION_NULL_FORMAT IS_EMPTY_DATA_BAD_RECORD") {
		if tried[name] == 0 {
			t.Errorf("no hint names %s, only %v", name, slices.Sorted(maps.Keys(tried)))
		}
	}
}

// sameFault allows for a nested value that has another bad member.
func sameFault(fault source.BadRecord) func(source.BadRecord) bool {
	return func(again source.BadRecord) bool { return again.Value == fault.Value }
}

func TestBadRecordsDoNotCompileOptionsAgain(t *testing.T) {
	const rows, mostEach = 2000, 40
	for typ, field := range map[string]string{"DOUBLE": "1.234,5", "INT": "N/A", "TIMESTAMP": "01/02/2024 10:00", "ARRAY<INT>": "1$2"} {
		spec := sourcetest.Spec(t, "v "+typ, options{"timezone": "Europe/Oslo", "delimiter": ";"})
		f := sourcetest.MustInspect(t, spec, "data.csv", "v\n"+strings.Repeat(field+"\n", rows))
		count := testing.AllocsPerRun(1, func() {
			if all, err := f.ScanWhole(t); err != nil || len(all.Bad) != rows {
				t.Fatalf("%d bad records, %v", len(all.Bad), err)
			}
		})
		if t.Log(typ, count/rows); count > rows*mostEach {
			t.Errorf("%s %q: %.0f allocations for each bad record", typ, field, count/rows)
		}
	}
}
