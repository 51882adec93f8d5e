package console

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// JSON is a statement.Output that writes one object a line for each statement. Rows are written as they
// come, so "columns" and "rows" precede the status, which is not known until they end.
type JSON struct {
	// out keeps its first error and returns it from every later write.
	out     *bufio.Writer
	inRows  bool
	hasRows bool
}

// NewJSON returns an output that writes to stdout.
func NewJSON(stdout io.Writer) *JSON { return &JSON{out: bufio.NewWriter(stdout)} }

// Header implements statement.Output.
func (j *JSON) Header(columns []string) error {
	j.inRows, j.hasRows = true, false
	j.out.WriteString(`{"columns":`)
	j.out.Write(marshal(columns))
	_, err := j.out.WriteString(`,"rows":[`)
	return err
}

// Row implements statement.Output.
func (j *JSON) Row(cells []any) error {
	if j.hasRows {
		j.out.WriteByte(',')
	}
	j.hasRows = true
	line := append(j.out.AvailableBuffer(), '[')
	for i, cell := range cells {
		if i > 0 {
			line = append(line, ',')
		}
		line = appendCell(line, cell)
	}
	_, err := j.out.Write(append(line, ']'))
	return err
}

// PackedRows implements statement.Output.
func (j *JSON) PackedRows(columns []schema.Column, batch *row.Batch) error {
	return unpack(columns, batch, j.Row)
}

// appendCell spares the commonest cells the cost of an encoder.
func appendCell(line []byte, cell any) []byte {
	switch cell := cell.(type) {
	case int64:
		return strconv.AppendInt(line, cell, 10)
	case string:
		if spell.IsPrintableASCII(cell) && !strings.ContainsAny(cell, `"\`) {
			return append(append(append(line, '"'), cell...), '"')
		}
	}
	return append(line, marshal(jsonCell(cell))...)
}

// Done implements statement.Output.
func (j *JSON) Done(report statement.Report) error {
	object := marshal(reportJSONOf(report))
	if j.inRows {
		j.out.WriteString("],")
		object, j.inRows = object[1:], false // Header opened the object.
	}
	j.out.Write(object)
	j.out.WriteByte('\n')
	return j.out.Flush()
}

// ScriptFailed reports a script of which nothing ran, such as one that does not parse.
func (j *JSON) ScriptFailed(err error) error {
	return j.Done(statement.Report{Statement: "SCRIPT", Status: statement.Failed, Err: err})
}

func seconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1e6 }

// jsonCell returns what stands for a cell in JSON.
func jsonCell(cell any) any {
	switch cell := cell.(type) {
	case float64:
		if math.IsNaN(cell) || math.IsInf(cell, 0) {
			return floatText(cell)
		}
	case time.Time:
		return cell.UTC()
	case time.Duration:
		return seconds(cell)
	case []any:
		list := make([]any, len(cell))
		for i, element := range cell {
			list[i] = jsonCell(element)
		}
		return list
	case statement.KeyBounds:
		t := cell.Column.Type
		return jsonCell(structMembers{{"column", cell.Column.Name}, {"min", cellOf(t, cell.Min)}, {"max", cellOf(t, cell.Max)}})
	case mapEntries:
		pairs := make([]any, len(cell))
		for i, pair := range cell {
			pairs[i] = jsonCell(pair[:])
		}
		return pairs
	case structMembers:
		members := make([][]byte, len(cell))
		for i, member := range cell {
			members[i] = fmt.Appendf(nil, "%s:%s", marshal(member.name), marshal(jsonCell(member.value)))
		}
		return json.RawMessage(fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))))
	}
	return cell
}

// marshal encodes a value on one line that is as harmless on a terminal as Safe's text.
func marshal(value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Every value given here has an encoding.
	}
	line := bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))
	if !bytes.ContainsFunc(line, func(r rune) bool { return !spell.Harmless(r) }) {
		return line
	}
	var escaped []byte
	for _, r := range string(line) {
		if spell.Harmless(r) {
			escaped = append(escaped, string(r)...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}
