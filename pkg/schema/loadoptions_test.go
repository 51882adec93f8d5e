package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/schema"
)

func TestParseLoadOptions(t *testing.T) {
	type options = schema.LoadOptions
	defaults := func(*options) {}
	delimiter := func(text string) func(*options) { return func(o *options) { o.CSV.Delimiter = text } }
	tests := []struct {
		given   pairs
		change  func(*options)
		warning string
	}{
		{nil, defaults, ""},
		{pairs{"delimiter": `\t`}, delimiter("\t"), ""},
		{pairs{"delimiter": `\001`}, delimiter("\x01"), ""},
		{pairs{"delimiter": `\u00a7`}, delimiter("§"), ""},
		{pairs{"delimiter": `\|`}, delimiter("|"), ""},
		{pairs{"delimiter": `\`}, delimiter(`\`), ""},
		{pairs{"delimiter": " "}, delimiter(" "), ""},
		{pairs{"delimiter": "¦¦"}, delimiter("¦¦"), ""},
		{pairs{"quotechar": ""}, func(o *options) { o.CSV.Quote, o.CSV.NoQuote = "", true }, ""},
		{pairs{"quotechar": `"'`}, defaults, `only "\"" is used`},
		{pairs{"fileformat": "JSON", "header": "true"}, func(o *options) { o.FileFormat = "json" }, "HEADER has no effect while FILEFORMAT is json"},
		{
			pairs{"skip_header": "2", "skip_footer": "1", "missing_columns": "null", "extra_columns": "Fail"},
			func(o *options) {
				o.CSV.SkipHeader, o.CSV.SkipFooter, o.CSV.MissingColumnsAreNull, o.CSV.ExtraColumnsFail = 2, 1, true, true
			}, "",
		},
		{pairs{"null_if": "NA, n/a,", "cast": "true"}, func(o *options) { o.CSV.NullIf, o.CSV.Cast = []string{"NA", "n/a", ""}, true }, ""},
		{pairs{"locale": "de_DE"}, func(o *options) { o.CSV.DecimalMark, o.CSV.GroupMarks = ",", "." }, ""},
		{
			pairs{"dialect": "MySQL", "delimiter": ",", "quotechar": `"`},
			func(o *options) {
				o.CSV.Dialect, o.CSV.Delimiter, o.CSV.UnenclosedEscape, o.CSV.LineSeparator = schema.MySQL, ",", `\`, "\n"
				o.CSV.SkipEmptyLines, o.CSV.HeaderOptional = false, true
			}, "",
		},
		{
			pairs{"dialect": "postgres_csv", "header": "true", "skip_empty_line": "true"},
			func(o *options) { o.CSV.Dialect, o.CSV.Delimiter, o.CSV.NullFormat = schema.PostgresCSV, ",", "" }, "",
		},
		{pairs{"escapechar": `"`, "commentchar": "", "encoding": "utf-8", "fileheader": " "}, defaults, ""},
		{
			pairs{"quotechar": "'", "escapechar": `\`, "commentchar": "#", "line_separator": `\r\n`},
			func(o *options) {
				o.CSV.Quote, o.CSV.Escape, o.CSV.Comment, o.CSV.LineSeparator = "'", `\`, "#", "\r\n"
			}, "",
		},
		{pairs{"header": "FALSE"}, func(o *options) { o.CSV.Header = false }, ""},
		{pairs{"fileheader": `Id, "City"`}, func(o *options) { o.CSV.Header, o.CSV.FileHeader = false, []string{"id", "city"} }, ""},
		{
			pairs{"skip_empty_line": "false", "trim": "true", "is_empty_data_bad_record": "true", "serialization_null_format": ""},
			func(o *options) {
				o.CSV.SkipEmptyLines, o.CSV.Trim, o.CSV.EmptyIsBad, o.CSV.NullFormat = false, true, true, ""
			}, "",
		},
		{
			pairs{"dateformat": "d/M", "timestampformat": "H:m", "timezone": " Asia/Tokyo"},
			func(o *options) { o.CSV.DateFormat, o.CSV.TimestampFormat, o.CSV.TimeZone = "d/M", "H:m", "Asia/Tokyo" }, "",
		},
		{
			pairs{"encoding": "GBK", "binary_decoder": "HEX", "maxcolumns": "10"},
			func(o *options) { o.CSV.Encoding, o.CSV.BinaryDecoder, o.CSV.MaxColumns = "GBK", "hex", 10 }, "",
		},
		{pairs{"complex_delimiter_level_3": "::"}, func(o *options) { o.CSV.ComplexDelimiters[2] = "::" }, ""},
		{pairs{"complex_delimiter_level_1": `\001`}, defaults, ""},
		{pairs{"complex_delimiter_level_1": `\x`}, func(o *options) { o.CSV.ComplexDelimiters[0] = `\x` }, ""},
		{pairs{"complex_delimiter_level_1": `\002`}, func(o *options) { o.CSV.ComplexDelimiters = [4]string{"\x02", "\x03", "\x04", "\x05"} }, ""},
		{
			pairs{"bad_records_action": "redirect", "bad_record_path": "Bad", "max_bad_records": "0"},
			func(o *options) { o.BadRecordsAction, o.BadRecordPath, o.MaxBadRecords = schema.Redirect, "Bad", 0 }, "",
		},
		{
			pairs{"bad_records_action": "Force", "bad_records_logger_enable": "true", "max_bad_records": "12.5 %"},
			func(o *options) { o.BadRecordsAction, o.BadRecordsLogger, o.MaxBadShare = schema.Force, true, 0.125 }, "",
		},
		{pairs{"max_bad_records": "5"}, func(o *options) { o.MaxBadRecords = 5 }, "while BAD_RECORDS_ACTION is FAIL"},
		{pairs{"bad_record_path": "p"}, func(o *options) { o.BadRecordPath = "p" }, "no effect unless"},
		{
			pairs{"sort_scope": "no_sort", "global_sort_partitions": "7", "scale_factor": "300"},
			func(o *options) { o.SortScope, o.GlobalSortPartitions, o.ScaleFactor = schema.NoSort, 7, 300 }, "SCALE_FACTOR has no effect",
		},
		{pairs{"sort_column_bounds": "a,1;m,5;"}, func(o *options) { o.SortColumnBounds = [][]string{{"a", "1"}, {"m", "5"}} }, ""},
		{pairs{"label": "Night 1", "dry_run": "true"}, func(o *options) { o.Label, o.DryRun = "Night 1", true }, ""},
		{pairs{"multiline": "false"}, defaults, "MULTILINE has no effect"},
		{pairs{"load_min_size_inmb": "x"}, defaults, "LOAD_MIN_SIZE_INMB has no effect"},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprint(tt.given), func(t *testing.T) {
			got, warnings, err := schema.ParseLoadOptions(tt.given)
			if err != nil {
				t.Fatal(err)
			}
			want := schema.DefaultLoadOptions()
			tt.change(&want)
			wantEqual(t, got, want)
			wantWarning(t, warnings, tt.warning)
		})
	}
}

func TestParseLoadOptionsRefusals(t *testing.T) {
	tests := []struct {
		name, value string
		beside      pairs
		fault       string
	}{
		{"null_format", "", nil, "nearest known name is SERIALIZATION_NULL_FORMAT"},
		{"sort_columns", "a", nil, "give it in TBLPROPERTIES"},
		{"delimiter", "", nil, "one character"},
		{"delimiter", `\x01`, nil, `an escape such as \t`},
		{"delimiter", `"`, nil, "must differ from QUOTECHAR"},
		{"delimiter", `\n`, nil, "ends a line"},
		{"quotechar", "«", nil, "one ASCII character"},
		{"escapechar", `\\`, nil, `write '\' for a backslash`},
		{"commentchar", "//", nil, "one ASCII character"},
		{"line_separator", "abc", nil, "one or two characters"},
		{"complex_delimiter_level_1", "", nil, "one or more characters"},
		{"complex_delimiter_level_1", ";", pairs{"delimiter": ";"}, "must differ from DELIMITER"},
		{"complex_delimiter_level_2", "$", pairs{"complex_delimiter_level_1": "$"}, "must differ"},
		{"fileformat", "ORC", nil, "ORC and Avro are not read"},
		{"fileformat", "xml", nil, "csv, json or parquet"},
		{"dialect", "postgres", nil, "postgres_csv, postgres_text, mysql, hive or carbondata"},
		{"locale", "de-CH", nil, "as the file does"},
		{"locale", "es-MX", nil, "as the file does"},
		{"skip_footer", "-1", nil, "from 0 to 1000000"},
		{"null_if", strings.Repeat(",", 1000), nil, "limit of 1000 items"},
		{"missing_columns", "ignore", nil, "FAIL or NULL"},
		{"escape_unenclosed_field", ";", pairs{"delimiter": ";"}, "must differ from DELIMITER"},
		{"header", "yes", nil, "true or false"},
		{"fileheader", "a", pairs{"header": "true"}, "remove one of the two"},
		{"fileheader", strings.Repeat(",", schema.MaxColumns), nil, "limit of 20000 columns"},
		{"maxcolumns", "1", pairs{"fileheader": "a,b"}, "FILEHEADER names 2 columns"},
		{"maxcolumns", "20001", nil, "from 1 to 20000"},
		{"binary_decoder", "base32", nil, "base64 or hex"},
		{"bad_records_action", "skip", nil, "FAIL, FORCE, IGNORE or REDIRECT"},
		{"max_bad_records", "-1", nil, "a count such as 100"},
		{"max_bad_records", "101%", nil, "from 0% to 100%"},
		{"max_bad_records", "NaN%", nil, "from 0% to 100%"},
		{"global_sort_partitions", "0", nil, "from 1 to 100000"},
		{"sort_column_bounds", "a,1;m", nil, "one value for each sort column"},
		{"label", " ", nil, "printable characters"},
		{"label", "a\nb", nil, "printable characters"},
		{"label", strings.Repeat("x", 257), nil, "from 1 to 256"},
	}
	for _, tt := range tests {
		t.Run(fmt.Sprintf("%s=%.20s", tt.name, tt.value), func(t *testing.T) {
			_, _, err := schema.ParseLoadOptions(merged(tt.beside, pairs{tt.name: tt.value}))
			wantEqual(t, wantError(t, err, tt.fault), tt.name)
		})
	}
}
