package datagen

import (
	"bytes"
	"fmt"
	"slices"
)

// jsonLines spells the CSV lines of a shape as JSON objects, so that both formats hold the same rows.
type jsonLines struct {
	// keys holds what stands before each value, and quoted says which values are strings.
	keys     []string
	quoted   []bool
	columns  []Column
	csv, raw []byte
}

func newJSONLines(columns []Column) *jsonLines {
	j := &jsonLines{columns: columns}
	before := '{'
	for _, column := range columns {
		j.keys, before = append(j.keys, fmt.Sprintf("%c%q:", before, column.Name)), ','
		j.quoted = append(j.quoted, slices.Contains([]string{"STRING", "DATE", "TIMESTAMP"}, column.Type))
	}
	return j
}

// respell replaces the CSV line that buf holds from start on.
func (j *jsonLines) respell(buf []byte, start int) []byte {
	j.csv, buf = append(j.csv[:0], buf[start:]...), buf[:start]
	line := j.csv
	for i, key := range j.keys {
		j.raw, line = cutField(j.raw[:0], line)
		switch buf = append(buf, key...); {
		case string(j.raw) == `\N`, len(j.raw) == 0 && j.columns[i].Type != "STRING":
			buf = append(buf, "null"...)
		case j.quoted[i]:
			buf = appendString(buf, j.raw)
		default:
			buf = append(buf, j.raw...)
		}
	}
	return append(buf, "}\n"...)
}

// cutField appends the text of a line's first field to dst, and returns the other fields.
func cutField(dst, line []byte) (text, rest []byte) {
	if line[0] != '"' {
		end := bytes.IndexAny(line, ",\n")
		return append(dst, line[:end]...), line[end+1:]
	}
	for {
		text, line, _ = bytes.Cut(line[1:], []byte{'"'})
		if dst = append(dst, text...); line[0] != '"' {
			return dst, line[1:]
		}
		dst = append(dst, '"')
	}
}

// appendString appends a JSON string, with no more escapes than it needs.
func appendString(dst, text []byte) []byte {
	dst = append(dst, '"')
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
