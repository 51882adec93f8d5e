package schema

// Dialect names the program that wrote a text file. ParseLoadOptions fills in that writer's
// punctuation; a reader looks at the dialect only for what no other option can say.
type Dialect string

// The dialects.
const (
	// PostgresCSV is COPY's csv format.
	PostgresCSV Dialect = "postgres_csv"
	// PostgresText is COPY's text format.
	PostgresText Dialect = "postgres_text"
	// MySQL is what SELECT INTO OUTFILE writes.
	MySQL Dialect = "mysql"
	// Hive is a table that is STORED AS TEXTFILE.
	Hive Dialect = "hive"
	// CarbonData is CSV as Apache CarbonData reads it.
	CarbonData Dialect = "carbondata"
)

// readDialect sets a writer's defaults, and so runs before any other option is read.
func (r *optionsReader) readDialect() {
	csv := &r.CSV
	csv.Dialect = Dialect(r.choice("dialect", string(PostgresCSV), string(PostgresText), string(MySQL), string(Hive), string(CarbonData)))
	switch csv.Dialect {
	case "":
		return
	case PostgresCSV:
		csv.Delimiter, csv.NullFormat = ",", ""
	case PostgresText:
		csv.Delimiter, csv.UnenclosedEscape = "\t", `\`
		csv.Quote, csv.NoQuote = "", true
	case MySQL:
		csv.Delimiter, csv.UnenclosedEscape = "\t", `\`
		csv.Quote, csv.NoQuote = "", true
		csv.LineSeparator = "\n" // a CR in a value is not escaped
	case Hive:
		csv.Delimiter, csv.BinaryDecoder = "\x01", "base64"
		csv.Quote, csv.NoQuote = "", true
		csv.ComplexDelimiters = [4]string{"\x02", "\x03", "\x04", "\x05"}
	case CarbonData:
		csv.Delimiter, csv.Escape, csv.Comment, csv.MaxColumns = ",", `\`, "#", 2000
	}
	// To each of these writers, a line of empty fields is a row.
	csv.SkipEmptyLines = false
	csv.HeaderOptional = csv.Dialect != CarbonData && !r.has("header") && r.trimmed("fileheader") == ""
}
