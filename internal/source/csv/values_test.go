package csv_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

var dollarLevels = sourcetest.Options{"complex_delimiter_level_1": "$", "complex_delimiter_level_2": ":", "complex_delimiter_level_3": "@"}

// loadField loads one field, between two others, under FORCE.
func loadField(t *testing.T, typ, field string, options sourcetest.Options) (value string, bad []source.BadRecord) {
	t.Helper()
	spec := sourcetest.Spec(t, "a INT, v "+typ+", z INT", options.With("bad_records_action", "force"))
	all, _, err := sourcetest.Load(t, spec, "data.csv", "a;v;z\n1;"+field+";2\n")
	if err != nil || len(all.Kept) != 1 {
		t.Fatalf("%s %.50q: %d rows, %v", typ, field, len(all.Kept), err)
	}
	return strings.TrimSuffix(strings.TrimPrefix(all.Kept[0], "1 "), " 2"), all.Bad
}

func TestCSVValues(t *testing.T) {
	trim, longest := sourcetest.Options{"trim": "true"}, strings.Repeat("数", 32000)
	for _, c := range []struct {
		typ, field, want string
		options          sourcetest.Options
	}{
		{"TINYINT", "-128", "-128", nil},
		{"SMALLINT", "+007", "7", nil},
		{"INT", " \t2147483647 ", "2147483647", nil},
		{"INT", `" 5"`, "5", nil},
		{"BIGINT", "-9223372036854775808", "-9223372036854775808", nil},
		{"BIGINT", "000000000000000000000000012", "12", nil},
		{"DOUBLE", "0.1", "0.1", nil},
		{"DOUBLE", "-1.25E+2", "-125", nil},
		{"DOUBLE", "NaN", "NaN", nil},
		{"FLOAT", "-Infinity", "-Inf", nil},
		{"DECIMAL(5,2)", "1.005", "1.01", nil},
		{"DECIMAL(5,2)", "-1.005", "-1.01", nil},
		{"DECIMAL(5,2)", "-.004", "0.00", nil},
		{"DECIMAL(5,2)", "9.9999e2", "999.99", nil},
		{"DECIMAL(38,0)", "-" + strings.Repeat("9", 38), "-" + strings.Repeat("9", 38), nil},
		{"BOOLEAN", " TRUE", "true", nil},
		{"BOOLEAN", "false", "false", nil},
		{"DATE", "0001-01-01", "0001-01-01", nil},
		{"DATE", "31/01/2024", "2024-01-31", sourcetest.Options{"dateformat": "dd/MM/yyyy"}},
		{"DATE", "2024-01-31", "2024-01-31", sourcetest.Options{"timezone": "Pacific/Auckland"}},
		{"TIMESTAMP", "2024-01-31T10:00:00.5+01:00", "2024-01-31T09:00:00.5", sourcetest.Options{"timezone": "Asia/Tokyo"}},
		{"TIMESTAMP", "1/31/2024 9:00 AM", "2024-01-31T00:00:00", sourcetest.Options{"timestampformat": "M/d/yyyy h:mm a", "timezone": "Asia/Tokyo"}},
		{"STRING", " a ", "< a >", nil},
		{"STRING", " a ", "<a>", trim},
		{"STRING", ` "a;""b""" `, `<a;"b">`, trim},
		{"STRING", `"a\"b"`, `<a"b>`, sourcetest.Options{"escapechar": `\`}},
		{"STRING", "'a;b'", "<a;b>", sourcetest.Options{"quotechar": "'"}},
		{"STRING", "a\x00\uFFFD", "<a\x00\uFFFD>", nil},
		{"STRING", longest, "<" + longest + ">", nil},
		{"BINARY", "A\xff", "0x41ff", nil},
		{"BINARY", "00fF", "0x00ff", sourcetest.Options{"binary_decoder": "HEX"}},
		{"BINARY", "AP8=", "0x00ff", sourcetest.Options{"binary_decoder": "base64"}},

		{"STRING", "", "<>", nil},
		{"STRING", "", "<>", sourcetest.Options{"is_empty_data_bad_record": "true"}},
		{"STRING", `\N`, "NULL", nil},
		{"STRING", `"\N"`, `<\N>`, nil},
		{"STRING", "null", "<null>", nil},
		{"STRING", "", "NULL", sourcetest.Options{"serialization_null_format": ""}},
		{"STRING", `""`, "<>", sourcetest.Options{"serialization_null_format": ""}},
		{"STRING", "not available", "NULL", sourcetest.Options{"serialization_null_format": "not available"}},
		{"INT", "-999", "NULL", sourcetest.Options{"serialization_null_format": "-999"}},
		{"INT", `""`, "NULL", nil},
		{"INT", ` \N `, "NULL", sourcetest.Options{"is_empty_data_bad_record": "true"}},
		{"DATE", "  ", "NULL", nil},
		{"BINARY", `\N`, "NULL", nil},
		{"ARRAY<INT>", "", "NULL", nil},

		{"ARRAY<INT>", "1\x01\x01 3", "[1 NULL 3]", nil},
		{"ARRAY<STRING>", `a$$\N`, "[<a> <> NULL]", dollarLevels},
		{"ARRAY<STRING>", strings.Repeat("x", 200), "[<" + strings.Repeat("x", 200) + ">]", nil},
		{"STRUCT<n:STRING,d:ARRAY<DATE>>", `"a;b$2024-01-31:2024-02-01"`, "[<a;b> [2024-01-31 2024-02-01]]", dollarLevels},
		{"MAP<STRING,ARRAY<INT>>", "a:1@2$b:", "[<a> [1 2] <b> NULL]", dollarLevels},
		{"MAP<INT,MAP<INT,INT>>", "1:2\x043@4\x045", "[1 [2 3 4 5]]", dollarLevels},
		{"ARRAY<INT>", "1||2", "[1 2]", sourcetest.Options{"complex_delimiter_level_1": "||"}},
	} {
		if got, bad := loadField(t, c.typ, c.field, c.options); got != c.want || len(bad) > 0 {
			t.Errorf("%s %.50q under %v is %.50q with faults %+v, want %.50q", c.typ, c.field, c.options, got, bad, c.want)
		}
	}
}

func TestBadCSVValuesNameTheFix(t *testing.T) {
	for _, c := range []struct {
		typ, field, forced, reason, hint string
		options                          sourcetest.Options
	}{
		{"TINYINT", "128", "NULL", "out of range", "wider type", nil},
		{"BIGINT", "9223372036854775808", "NULL", "out of range", "wider type", nil},
		{"BIGINT", "18446744073709551617", "NULL", "out of range", "wider type", nil},
		{"DECIMAL(5,2)", "999.995", "NULL", "out of range for DECIMAL(5,2)", "wider type", nil},
		{"DOUBLE", "1e999", "NULL", "out of range", "", nil},
		{"DOUBLE", "0x1p3", "NULL", "not a DOUBLE", "", nil},
		{"DOUBLE", "1_000", "NULL", "not a DOUBLE", "", nil},
		{"INT", "1.0", "NULL", "not an INT", "CAST='true'", nil},
		{"INT", "1.5", "NULL", "not an INT", "DECIMAL or DOUBLE", nil},
		{"DOUBLE", "12,5", "NULL", "not a DOUBLE", "LOCALE='de'", nil},
		{"DECIMAL(9,2)", "1,234.5", "NULL", "not a DECIMAL", "LOCALE='en'", nil},
		{"DECIMAL(9,2)", "$12.50", "NULL", "not a DECIMAL", "the number alone", nil},
		{"INT", "N/A", "NULL", "not an INT", "NULL_IF='N/A'", nil},
		{"INT", `"\N"`, "NULL", "not an INT", `NULL_IF='\N'`, nil},
		{"INT", "", "NULL", "empty", "IS_EMPTY_DATA_BAD_RECORD", sourcetest.Options{"is_empty_data_bad_record": "true"}},
		{"INT", ` "5"`, "NULL", "not an INT", "TRIM='true'", nil},
		{"INT", "'5'", "NULL", "not an INT", "QUOTECHAR", nil},
		{"BOOLEAN", "yes", "NULL", "not a BOOLEAN", "CAST='true'", nil},
		{"DATE", "31/01/2024", "NULL", "not a DATE", "DATEFORMAT='dd/MM/yyyy'", nil},
		{"DATE", "01/02/2024", "NULL", "not a DATE", "DATEFORMAT='dd/MM/yyyy' or DATEFORMAT='MM/dd/yyyy'", nil},
		{"DATE", "2024-01-31 00:00:00", "NULL", "not a DATE", "DATEFORMAT='yyyy-MM-dd HH:mm:ss'", nil},
		{"DATE", "2023-02-29", "NULL", "not a DATE", "exist in the calendar", nil},
		{"TIMESTAMP", "31.01.2024 10:00", "NULL", "not a TIMESTAMP", "TIMESTAMPFORMAT='dd.MM.yyyy HH:mm'", nil},
		{"TIMESTAMP", "9999-12-31 23:00:00", "NULL", "out of range", "1 to 9999", sourcetest.Options{"timezone": "-05:00"}},
		{"STRING", strings.Repeat("x", 32001), "NULL", "32000 characters", "LONG_STRING_COLUMNS", nil},
		{"STRING", "caf\xe9", "NULL", "not valid UTF-8", "ENCODING", nil},
		{"INT", "1\xa0000", "NULL", "not valid UTF-8", "ENCODING", nil},
		{"STRING", `"a"b`, "NULL", "text after a closing quote", "twice", nil},
		{"STRING", `"a" `, "NULL", "text after a closing quote", "TRIM='true'", nil},
		{"STRING", `"a \"b\" c"`, "NULL", "text after a closing quote", "ESCAPECHAR", nil},
		{"BINARY", "abc", "NULL", "not hex", "BINARY_DECODER='base64'", sourcetest.Options{"binary_decoder": "hex"}},
		{"BINARY", "a*==", "NULL", "not base64", "correct the value", sourcetest.Options{"binary_decoder": "base64"}},
		{"ARRAY<INT>", "1$2", "[NULL]", "not an INT", "COMPLEX_DELIMITER_LEVEL_1", nil},
		{"ARRAY<INT>", "1$x$3", "[1 NULL 3]", "not an INT", "", dollarLevels},
		{"STRUCT<a:INT,b:INT>", "1", "[1 NULL]", "STRUCT members", "needs 2", nil},
		{"STRUCT<a:INT,b:INT>", "1$2$3", "[1 2]", "STRUCT members", "needs 2", dollarLevels},
		{"MAP<INT,INT>", "1:2$3", "[1 2 3 NULL]", "without a value", `separated by ":"`, dollarLevels},
		{"MAP<INT,INT>", `\N:2$3:4`, "[3 4]", "NULL MAP key", "FORCE", dollarLevels},
		{"MAP<INT,INT>", "1:2$3:4$01:5", "[3 4 1 5]", "repeated MAP key", "FORCE", dollarLevels},
		{"MAP<INT,INT>", strings.Repeat("1:2$", 40) + "1:3", "[1 3]", "repeated MAP key", "FORCE", dollarLevels},
	} {
		got, bad := loadField(t, c.typ, c.field, c.options)
		if got != c.forced || len(bad) != 1 || bad[0].Column != "v" || bad[0].Line != 2 || len(bad[0].Value) > 1000 {
			t.Errorf("%s %.50q is %.50q with faults %.200v", c.typ, c.field, got, bad)
			continue
		}
		sourcetest.RequireMentions(t, bad[0].Reason, c.reason)
		sourcetest.RequireMentions(t, bad[0].Hint, c.hint)
	}
}

func TestCSVConstantsAndPartitionValues(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT, day DATE, gone INT, city STRING", nil)
	spec.Constants, spec.PartitionColumns = map[string]*string{"day": new("2024-01-31"), "gone": nil}, 3
	all, _, err := sourcetest.Load(t, spec, "data.csv", "city,id\nOslo,1\n,2\n")
	want := []string{"1 2024-01-31 NULL <Oslo>", "2 2024-01-31 NULL NULL"}
	if err != nil || !slices.Equal(all.Kept, want) || all.Report.Warnings.Count(source.EmptyPartitionValue) != 1 {
		t.Errorf("got %q, %+v, %v", all.Kept, all.Report, err)
	}
}

func TestWrongCSVOptionsAreUsageErrors(t *testing.T) {
	for want, options := range map[string]sourcetest.Options{
		`DATEFORMAT "YYYY-MM-dd"`:  {"dateformat": "YYYY-MM-dd"},
		`DATEFORMAT "HH:mm"`:       {"dateformat": "HH:mm"},
		`TIMESTAMPFORMAT "hh:mm"`:  {"timestampformat": "hh:mm"},
		`TIMEZONE "Mars/Olympus"`:  {"timezone": "Mars/Olympus"},
		`ENCODING "klingon" is no`: {"encoding": "klingon"},
	} {
		_, err := formats.NewReader(stores.New(), sourcetest.Spec(t, "a INT", options))
		if err == nil || failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for want, spec := range map[string]source.Spec{
		"nests too deeply":          sourcetest.Spec(t, "a MAP<INT,MAP<INT,ARRAY<INT>>>", nil),
		"FILEHEADER lacks 1 column": sourcetest.Spec(t, "a INT, b INT", sourcetest.Options{"fileheader": "a,c"}),
	} {
		_, err := sourcetest.Inspect(t, spec, "data.csv", "a\n")
		if err == nil || failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
