package schema

// BadRecordsAction says what a load does with a record that it cannot convert.
type BadRecordsAction string

// The actions.
const (
	// Fail stops the load.
	Fail BadRecordsAction = "FAIL"
	// Force stores NULL in place of each bad field.
	Force BadRecordsAction = "FORCE"
	// Ignore drops the record.
	Ignore BadRecordsAction = "IGNORE"
	// Redirect drops the record and saves it under the bad record path.
	Redirect BadRecordsAction = "REDIRECT"
)

// LoadOptions are the OPTIONS of LOAD DATA. Start from DefaultLoadOptions.
// Where the table has a property of the same name, a zero value defers to it.
type LoadOptions struct {
	// FileFormat is "csv", "json" or "parquet", or empty to tell from each file.
	FileFormat string
	CSV        CSVOptions

	BadRecordsAction BadRecordsAction
	BadRecordsLogger bool
	BadRecordPath    string
	// MaxBadRecords is a count, and MaxBadShare a fraction of the rows read. Negative means no limit.
	MaxBadRecords int64
	MaxBadShare   float64

	SortScope            SortScope
	GlobalSortPartitions int
	ScaleFactor          int
	// SortColumnBounds holds hand-picked bounds between ranges, each with one text per sort column.
	SortColumnBounds [][]string

	// MergeKeys, if there are any, makes the load an upsert. They and SequenceColumn are names in lower case.
	MergeKeys      []string
	SequenceColumn string
	// DeleteOn is the text of a condition, for ddl.ParseExpr.
	DeleteOn string

	// SkipLoadedFiles takes only the files that the table has not loaded under this option.
	SkipLoadedFiles bool
	ChangedFiles    ChangedFiles
	// MinRows fails a load that has fewer.
	MinRows int64

	Label  string
	DryRun bool
}

// CSVOptions say how text becomes values. Escapes such as \t are already decoded.
// Other formats heed those that concern columns and values, as far as they apply.
type CSVOptions struct {
	// Dialect is empty for plain CSV.
	Dialect Dialect
	// Delimiter is one or more characters, or empty to find it from each file's header.
	Delimiter string
	// Quote is one ASCII character. So are Escape and Comment, or empty for none.
	Quote   string
	Escape  string
	Comment string
	// NoQuote says that no field is quoted, whatever Quote holds.
	NoQuote bool
	// UnenclosedEscape is the ASCII character that escapes the next one outside quotes, or empty for none.
	UnenclosedEscape string
	// LineSeparator is one or two characters, or empty for any of LF, CRLF and CR.
	LineSeparator string
	// Header says that each file names its columns. Otherwise FileHeader does,
	// in lower case, or, when that is empty too, the fields are in table order.
	Header     bool
	FileHeader []string
	// HeaderOptional, beside Header, admits files without one, whose fields are then in table order.
	HeaderOptional bool
	// SkipHeader and SkipFooter count the physical lines to drop from each file's start and end.
	SkipHeader, SkipFooter int
	// MissingColumnsAreNull admits a file that lacks some of the table's columns.
	MissingColumnsAreNull bool
	// ExtraColumnsFail refuses a file with a column that the table lacks.
	ExtraColumnsFail bool
	// MaxColumns is the most fields that a record may have.
	MaxColumns int
	// Encoding is an IANA or WHATWG name, or empty for UTF-8.
	Encoding string

	SkipEmptyLines bool
	Trim           bool
	NullFormat     string
	EmptyIsBad     bool
	// NullIf lists the texts that mean NULL besides NullFormat. One of them may be empty.
	NullIf []string
	// DecimalMark is "." or ",", and each character of GroupMarks may stand between thousands.
	// Both are empty unless a LOCALE is given.
	DecimalMark, GroupMarks string
	// Cast admits conversions that lose nothing, such as 4.0 to an integer.
	Cast bool
	// DateFormat and TimestampFormat are Java patterns or names such as unix_millis,
	// with || between those to try in turn, or empty for ISO 8601.
	DateFormat      string
	TimestampFormat string
	// TimeZone is an IANA name or an offset such as +08:00, or empty for UTC.
	TimeZone string
	// BinaryDecoder is "base64", "hex" or empty.
	BinaryDecoder     string
	ComplexDelimiters [4]string
}

// DefaultLoadOptions returns the options of a LOAD DATA that gives none.
func DefaultLoadOptions() LoadOptions {
	return LoadOptions{
		CSV: CSVOptions{
			Quote:             `"`,
			Header:            true,
			MaxColumns:        20000,
			SkipEmptyLines:    true,
			NullFormat:        `\N`,
			ComplexDelimiters: [4]string{"\x01", "\x02", "\x03", "\x04"},
		},
		BadRecordsAction: Fail,
		MaxBadRecords:    -1,
		MaxBadShare:      -1,
		ScaleFactor:      3,
	}
}
