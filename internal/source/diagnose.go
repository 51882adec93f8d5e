package source

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source/convert"
	"github.com/carbonload/carbonload/internal/source/csv"
)

// fieldCount returns the number of a record's fields, less the one that a trailing delimiter seems to start.
func (l *Layout) fieldCount(record *csv.Record) int {
	if l.TrailingDelimiter && endsInDelimiter(record) {
		return record.Len() - 1
	}
	return record.Len()
}

func endsInDelimiter(record *csv.Record) bool {
	return record.Len() > 1 && len(csv.TrimSpace(record.Field(record.Len()-1))) == 0
}

// checkShape returns the fault of a record as a whole, which goes before that of any one value.
func (s *scan) checkShape(record *csv.Record, valueFault *convert.Fault) *convert.Fault {
	count, wanted := s.file.Layout.fieldCount(record), s.file.Layout.Fields
	if count == wanted {
		for _, field := range s.unused {
			if valueFault == nil && !record.Tidy {
				valueFault = s.packer.CheckQuotes(record, field)
			}
		}
		return valueFault
	}
	fault := &convert.Fault{Value: convert.Excerpt(record.Content()), Reason: "too few fields"}
	advice := "BAD_RECORDS_ACTION='FORCE' loads missing fields as NULL"
	if count > wanted {
		fault.Reason = "too many fields"
		advice = fmt.Sprintf("a value that holds %q must be quoted, and numbers take no decimal comma or thousands separator", s.dialect.Delimiter())
	}
	for _, other := range usualDelimiters {
		if other != s.dialect.Delimiter() && wanted > 1 && count < wanted && bytes.Count(record.Content(), []byte(other)) >= wanted-1 {
			advice = fmt.Sprintf("if fields are separated by %q, set DELIMITER", other)
		}
	}
	if count > wanted && !s.spec.CSV.Trim && bytes.Contains(record.Content(), []byte(s.dialect.Delimiter()+" "+s.spec.CSV.Quote)) {
		advice = convert.TrimHint
	}
	fault.Hint = fmt.Sprintf("it has %s, not %d; %s", plural(count, "field"), wanted, advice)
	return fault
}

const (
	escapeHint  = `if a backslash escapes the quote after it, as in CarbonData, set ESCAPECHAR='\'`
	commentHint = "if lines that start with # are comments, as in CarbonData, set COMMENTCHAR='#'"
)

var totalsLabel = regexp.MustCompile(`(?i)^["\s]*(((grand|sub)[ -]?)?totals?|sum|summe|gesamt|合计|总计|合計)["\s:]*$`)

// recordHint looks for a cause of a fault in the record around it.
func (s *scan) recordHint(record *csv.Record, fault *convert.Fault) string {
	text := record.Content()
	switch {
	case s.spec.CSV.Comment == "" && bytes.HasPrefix(text, []byte("#")) && !bytes.HasPrefix(text, []byte("#N/A")):
		return commentHint
	case (!record.Tidy || fault.Column == "") && s.showsEscapes(text):
		return escapeHint
	case s.spec.CSV.LineSeparator != "" && fault.Column != "" && strings.Trim(fault.Value, "\r\n") != fault.Value:
		return "the value holds part of a line end; without LINE_SEPARATOR, lines may end in LF, CRLF or CR"
	case record.IsBlank():
		return "SKIP_EMPTY_LINE='true' skips blank lines"
	case fault.Column != "" && strings.EqualFold(strings.TrimPrefix(fault.Value, utf8Mark), fault.Column):
		if s.spec.CSV.Header {
			return "the header seems to be repeated; remove the line, or drop it with BAD_RECORDS_ACTION='IGNORE'"
		}
		return "the line seems to be a header; set HEADER='true' and give no FILEHEADER"
	}
	for i := range min(record.Len(), 3) {
		if field := record.Field(i); len(field) < 20 && totalsLabel.Match(field) {
			return "it seems to be a totals row; remove it, or drop it with BAD_RECORDS_ACTION='IGNORE'"
		}
	}
	return ""
}

func (r *Reader) showsEscapes(text []byte) bool {
	return r.spec.CSV.Escape == "" && bytes.Contains(text, []byte(`\`+r.spec.CSV.Quote))
}

// quoteHint advises on a record that starts with head and whose quote is never closed.
func (r *Reader) quoteHint(head []byte) string {
	switch {
	case r.showsEscapes(head):
		return escapeHint
	case r.spec.CSV.Comment == "" && bytes.HasPrefix(head, []byte("#")):
		return commentHint
	}
	return "close it, or set QUOTECHAR to a character that the file does not use"
}

// signatures holds the first bytes of files that are mistaken for CSV. None is plausible as text.
var signatures = []struct {
	starts []string
	advice string
}{
	{[]string{"PK\x03\x04"}, "it is a workbook (.xlsx or .ods) or a ZIP archive; save the sheet as CSV, or unpack the archive"},
	{[]string{"\xd0\xcf\x11\xe0"}, "it is an Excel workbook (.xls); save the sheet as CSV"},
	{[]string{"\xff\xfe\x00\x00", "\x00\x00\xfe\xff"}, "it is in UTF-32, which ENCODING does not offer; save it as UTF-8"},
	{[]string{"\xff\xfe", "\xfe\xff"}, "it starts with the byte order mark of UTF-16; set ENCODING='UTF-16'"},
	{[]string{"\x1f\x8b"}, "it is compressed with gzip; end its name with .gz"},
	{[]string{"\x28\xb5\x2f\xfd"}, "it is compressed with zstd; end its name with .zst"},
	{[]string{"BZh91AY&SY"}, "it is compressed with bzip2; end its name with .bz2"},
	{[]string{"\xfd7zXZ\x00", "7z\xbc\xaf", "\x04\x22\x4d\x18"}, "it is compressed with xz, 7-Zip or lz4; unpack it, or compress it as .gz, .bz2 or .zst"},
	{[]string{"PAR1\x15"}, "it is a Parquet file; end its name with .parquet"},
}

// notCSV says what a file that starts with head is instead, if that is plain to see.
func (r *Reader) notCSV(head []byte) string {
	for _, signature := range signatures {
		if slices.ContainsFunc(signature.starts, func(start string) bool { return bytes.HasPrefix(head, []byte(start)) }) {
			return signature.advice
		}
	}
	if len(head) >= 8 && r.spec.CSV.Delimiter != "\x00" {
		for i, name := range []string{"UTF-16BE", "UTF-16LE"} {
			if head[i]|head[i+2]|head[i+4]|head[i+6] == 0 && head[1-i] != 0 {
				return fmt.Sprintf("every other byte of its start is zero; set ENCODING='%s'", name)
			}
		}
	}
	return ""
}
