package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxLabel        = 256
	maxSkippedLines = 1_000_000
	maxNullTexts    = 1000
)

// ParseLoadOptions checks and decodes the OPTIONS of LOAD DATA, given under
// lower-case names. The warnings name options that have no effect. A failure is
// an *Error. Date patterns, time zones and encodings are passed on unchecked.
func ParseLoadOptions(given map[string]string) (options LoadOptions, warnings []string, err error) {
	r := optionsReader{values: values{given: given}, LoadOptions: DefaultLoadOptions()}
	r.readDialect()
	for _, name := range slices.Sorted(maps.Keys(given)) {
		read, known := optionReaders[name]
		if !known {
			return LoadOptions{}, nil, unknownOption(name)
		}
		read(&r, name)
	}
	r.checkHeader()
	r.checkMerge()
	r.separateLevels()
	r.checkSeparators()
	r.warnOfUnused()
	if r.err != nil {
		return LoadOptions{}, nil, r.err
	}
	return r.LoadOptions, r.warnings, nil
}

type optionsReader struct {
	values
	LoadOptions
}

// optionReaders holds, for each load option, the function that reads it when it is given.
var optionReaders = map[string]func(r *optionsReader, name string){
	"fileformat":                (*optionsReader).readFileFormat,
	"dialect":                   func(*optionsReader, string) {}, // read before the others
	"escape_unenclosed_field":   func(r *optionsReader, name string) { r.CSV.UnenclosedEscape = r.ascii(name, r.given[name]) },
	"delimiter":                 (*optionsReader).readDelimiter,
	"quotechar":                 (*optionsReader).readQuote,
	"escapechar":                (*optionsReader).readEscape,
	"commentchar":               func(r *optionsReader, name string) { r.CSV.Comment = r.ascii(name, r.given[name]) },
	"line_separator":            (*optionsReader).readLineSeparator,
	"complex_delimiter_level_1": (*optionsReader).readComplexDelimiter,
	"complex_delimiter_level_2": (*optionsReader).readComplexDelimiter,
	"complex_delimiter_level_3": (*optionsReader).readComplexDelimiter,
	"header":                    func(r *optionsReader, name string) { r.CSV.Header = r.boolean(name) },
	"fileheader":                (*optionsReader).readFileHeader,
	"skip_header":               func(r *optionsReader, name string) { r.CSV.SkipHeader = r.integer(name, 0, maxSkippedLines) },
	"skip_footer":               func(r *optionsReader, name string) { r.CSV.SkipFooter = r.integer(name, 0, maxSkippedLines) },
	"missing_columns": func(r *optionsReader, name string) {
		r.CSV.MissingColumnsAreNull = r.choice(name, "FAIL", "NULL") == "NULL"
	},
	"extra_columns": func(r *optionsReader, name string) {
		r.CSV.ExtraColumnsFail = r.choice(name, "IGNORE", "FAIL") == "FAIL"
	},
	"maxcolumns":                func(r *optionsReader, name string) { r.CSV.MaxColumns = r.integer(name, 1, MaxColumns) },
	"encoding":                  (*optionsReader).readEncoding,
	"skip_empty_line":           func(r *optionsReader, name string) { r.CSV.SkipEmptyLines = r.boolean(name) },
	"trim":                      func(r *optionsReader, name string) { r.CSV.Trim = r.boolean(name) },
	"serialization_null_format": func(r *optionsReader, name string) { r.CSV.NullFormat = r.given[name] },
	"is_empty_data_bad_record":  func(r *optionsReader, name string) { r.CSV.EmptyIsBad = r.boolean(name) },
	"null_if":                   (*optionsReader).readNullIf,
	"locale":                    (*optionsReader).readLocale,
	"cast":                      func(r *optionsReader, name string) { r.CSV.Cast = r.boolean(name) },
	"dateformat":                func(r *optionsReader, name string) { r.CSV.DateFormat = r.given[name] },
	"timestampformat":           func(r *optionsReader, name string) { r.CSV.TimestampFormat = r.given[name] },
	"timezone":                  func(r *optionsReader, name string) { r.CSV.TimeZone = r.trimmed(name) },
	"binary_decoder":            (*optionsReader).readBinaryDecoder,
	"bad_records_action":        (*optionsReader).readAction,
	"bad_records_logger_enable": func(r *optionsReader, name string) { r.BadRecordsLogger = r.boolean(name) },
	"bad_record_path":           func(r *optionsReader, name string) { r.BadRecordPath = r.trimmed(name) },
	"max_bad_records":           (*optionsReader).readMaxBadRecords,
	"sort_scope":                func(r *optionsReader, _ string) { r.SortScope = r.scope() },
	"global_sort_partitions":    func(r *optionsReader, name string) { r.GlobalSortPartitions = r.integer(name, 1, maxRanges) },
	"scale_factor":              func(r *optionsReader, name string) { r.ScaleFactor = r.integer(name, 1, 300) },
	"sort_column_bounds":        (*optionsReader).readBounds,
	"merge_keys":                (*optionsReader).readMergeKeys,
	"sequence_column":           (*optionsReader).readSequenceColumn,
	"delete_on":                 func(r *optionsReader, name string) { r.DeleteOn = r.given[name] },
	"skip_loaded_files":         func(r *optionsReader, name string) { r.SkipLoadedFiles = r.boolean(name) },
	"changed_files":             (*optionsReader).readChangedFiles,
	"min_rows":                  (*optionsReader).readMinRows,
	"label":                     (*optionsReader).readLabel,
	"dry_run":                   func(r *optionsReader, name string) { r.DryRun = r.boolean(name) },
	"load_min_size_inmb":        func(r *optionsReader, name string) { r.warn(name, "has no effect here: %s", noNodes) },
	"multiline": func(r *optionsReader, name string) {
		r.warn(name, "has no effect here: a line end inside quotes is always part of the field")
	},
}

// IsLoadOption reports whether ParseLoadOptions knows a lower-case name.
func IsLoadOption(name string) bool { return optionReaders[name] != nil }

func unknownOption(name string) error {
	advice := "the nearest known name is " + nearest(name, slices.Sorted(maps.Keys(optionReaders)))
	if _, ok := findProperty(name); ok {
		advice = "it is a table property, so give it in TBLPROPERTIES"
	}
	return &Error{Property: name, Message: fmt.Sprintf("unknown load option %.80q; %s", name, advice)}
}

func (r *optionsReader) readFileFormat(name string) {
	if format := strings.ToLower(r.trimmed(name)); format == "orc" || format == "avro" {
		r.fail(name, "cannot be %s: ORC and Avro are not read; export the data as Parquet, CSV or JSON", format)
	}
	r.FileFormat = r.choice(name, "csv", "json", "parquet")
}

// readNullIf drops the spaces around each item, unless it has nothing else.
func (r *optionsReader) readNullIf(name string) {
	if strings.Count(r.given[name], ",") >= maxNullTexts {
		r.fail(name, "is past the limit of %d items", maxNullTexts)
		return
	}
	for item := range strings.SplitSeq(r.given[name], ",") {
		r.CSV.NullIf = append(r.CSV.NullIf, cmp.Or(strings.Trim(item, " \t"), item))
	}
}

func (r *optionsReader) readFileHeader(name string) {
	if r.trimmed(name) == "" {
		return
	}
	if strings.Count(r.given[name], ",") >= MaxColumns {
		r.fail(name, "is past the limit of %d columns", MaxColumns)
		return
	}
	for item := range strings.SplitSeq(r.given[name], ",") {
		r.CSV.FileHeader = append(r.CSV.FileHeader, strings.ToLower(strings.Trim(item, "\" \t")))
	}
}

func (r *optionsReader) checkHeader() {
	if len(r.CSV.FileHeader) == 0 {
		return
	}
	if r.has("header") && r.CSV.Header {
		r.fail("fileheader", "is for files with no header line, so it cannot go with 'HEADER'='true'; remove one of the two")
	}
	if len(r.CSV.FileHeader) > r.CSV.MaxColumns {
		r.fail("maxcolumns", "is %d, but FILEHEADER names %d columns", r.CSV.MaxColumns, len(r.CSV.FileHeader))
	}
	r.CSV.Header = false
}

func (r *optionsReader) readEncoding(name string) {
	if encoding := r.trimmed(name); !strings.EqualFold(encoding, "UTF-8") && !strings.EqualFold(encoding, "UTF8") {
		r.CSV.Encoding = encoding
	}
}

func (r *optionsReader) readBinaryDecoder(name string) {
	if r.CSV.BinaryDecoder = ""; r.trimmed(name) != "" {
		r.CSV.BinaryDecoder = r.choice(name, "base64", "hex")
	}
}

func (r *optionsReader) readAction(name string) {
	r.BadRecordsAction = BadRecordsAction(r.choice(name, string(Fail), string(Force), string(Ignore), string(Redirect)))
}

func (r *optionsReader) readMaxBadRecords(name string) {
	if text, isShare := strings.CutSuffix(r.trimmed(name), "%"); isShare {
		if percent, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && percent >= 0 && percent <= 100 {
			r.MaxBadShare = percent / 100
			return
		}
	} else if count, err := strconv.ParseInt(text, 10, 64); err == nil && count >= 0 {
		r.MaxBadRecords = count
		return
	}
	r.refuse(name, "a count such as 100, or a share from 0% to 100% such as 0.1%")
}

// readBounds reads bounds with semicolons between them and commas between the values of each.
func (r *optionsReader) readBounds(name string) {
	text := strings.TrimSuffix(r.trimmed(name), ";")
	if text == "" {
		return
	}
	if strings.Count(text, ";")+2 > maxRanges {
		r.fail(name, "is past the limit of %d partitions", maxRanges)
		return
	}
	for bound := range strings.SplitSeq(text, ";") {
		key := strings.SplitN(bound, ",", MaxColumns+1)
		if len(r.SortColumnBounds) > 0 && len(key) != len(r.SortColumnBounds[0]) {
			r.refuse(name, "bounds with one value for each sort column, as in 'a,1;m,5'")
			return
		}
		r.SortColumnBounds = append(r.SortColumnBounds, key)
	}
}

// readLabel refuses a blank label, which is most likely an empty variable and would guard nothing.
func (r *optionsReader) readLabel(name string) {
	r.Label = r.given[name]
	if r.trimmed(name) == "" || utf8.RuneCountInString(r.Label) > maxLabel || strings.ContainsFunc(r.Label, unicode.IsControl) {
		r.refuse(name, fmt.Sprintf("from 1 to %d printable characters", maxLabel))
	}
}

// warnOfUnused names the options that other options leave with nothing to do.
func (r *optionsReader) warnOfUnused() {
	if r.FileFormat != "" && r.FileFormat != "csv" {
		for _, name := range []string{"delimiter", "quotechar", "escapechar", "escape_unenclosed_field", "commentchar", "header", "fileheader"} {
			if r.has(name) {
				r.warn(name, "has no effect while FILEFORMAT is %s", r.FileFormat)
			}
		}
	}
	if r.has("max_bad_records") && r.BadRecordsAction == Fail {
		r.warn("max_bad_records", "has no effect while BAD_RECORDS_ACTION is FAIL: the first bad record fails the load")
	}
	if r.BadRecordPath != "" && r.BadRecordsAction != Redirect && !r.BadRecordsLogger {
		r.warn("bad_record_path", "has no effect unless BAD_RECORDS_ACTION is REDIRECT or BAD_RECORDS_LOGGER_ENABLE is true")
	}
	if r.has("scale_factor") && r.has("global_sort_partitions") {
		r.warn("scale_factor", "has no effect beside GLOBAL_SORT_PARTITIONS")
	}
}
