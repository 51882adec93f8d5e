package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/statement"
)

var outputs = map[string]func(io.Writer) statement.Output{
	"text": func(w io.Writer) statement.Output { return NewText(w) },
	"json": func(w io.Writer) statement.Output { return NewJSON(w) },
}

var selected = statement.Report{Statement: "SELECT", Status: statement.Success}

// render gives an output one statement's result.
func render(format string, report statement.Report, columns []string, rows ...[]any) string {
	var out strings.Builder
	output := outputs[format](&out)
	if columns != nil {
		_ = output.Header(columns) // A Builder cannot fail.
	}
	for _, cells := range rows {
		_ = output.Row(cells)
	}
	_ = output.Done(report)
	return out.String()
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestUsersTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		bad := coordinator.BadRecords{
			Count: 1, Folder: text, Causes: []coordinator.Cause{{Column: text, Reason: text, Count: 1}},
			First: []coordinator.BadRecord{{File: text, Column: text, Value: text, Reason: text, Hint: text}},
		}
		report := statement.Report{Outcome: statement.Created{Name: text}, Warnings: []string{text}, Load: &coordinator.Result{BadRecords: bad}}
		cells := []any{text, []any{text}, structMembers{{name: text, value: text}}, statement.Names{text}}
		for format := range outputs {
			printed := render(format, report, []string{text, "b", "c", "d"}, cells)
			dangerous := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }
			if strings.ContainsFunc(printed, dangerous) || !utf8.ValidString(printed) {
				t.Fatalf("%s printed %q", format, printed)
			}
		}
		var decoded struct{ Rows [][]any }
		line := render("json", report, []string{"a"}, []any{text})
		if err := json.Unmarshal([]byte(line), &decoded); err != nil || decoded.Rows[0][0] != text || strings.Count(line, "\n") != 1 {
			t.Fatalf("%q does not read back: %v", line, err)
		}
	})
}

func TestCells(t *testing.T) {
	for _, test := range []struct {
		cell       any
		text, json string
	}{
		{int64(math.MinInt64), "-9223372036854775808", "-9223372036854775808"},
		{1234567.25, "1234567.25", "1234567.25"},
		{1e300, "1e+300", "1e+300"},
		{math.NaN(), "NaN", `"NaN"`},
		{[]any{math.Inf(-1), nil, "a, b"}, `[-Infinity, NULL, "a, b"]`, `["-Infinity",null,"a, b"]`},
		{decimal("0.10"), "0.10", `"0.10"`},
		{statement.Bytes(1023), "1023 B", "1023"},
		{statement.Bytes(1<<20 - 1), "1.0 MB", "1048575"},
		{statement.Fill(0.5), "█████░░░░░  50%", "0.5"},
		{statement.Fill(1.5), "██████████ 150%", "1.5"},
		{90 * time.Second, "1m30s", "90"},
		{time.Unix(86400, 0), "1970-01-02 00:00:00", `"1970-01-02T00:00:00Z"`},
		{structMembers{{name: "z", value: true}, {name: "a", value: nil}}, "{z: true, a: NULL}", `{"z":true,"a":null}`},
		{mapEntries{{int64(1), math.Inf(1)}}, "{1: Infinity}", `[[1,"Infinity"]]`},
	} {
		equal(t, cellText(test.cell), test.text)
		equal(t, string(marshal(jsonCell(test.cell))), test.json)
	}
}

func TestGridAlignsWideCharactersAndNumbers(t *testing.T) {
	got := render("text", selected, []string{"city", "n", "note"}, []any{"北京市", int64(5), ""}, []any{"Oslo", int64(120), nil})
	equal(t, got, `city      n  note
------  ---  ----
北京市    5
Oslo    120  NULL
(2 rows)
`)
}

func TestRowsStream(t *testing.T) {
	const rows = 10 * measuredRows
	for format, newOutput := range outputs {
		var out bytes.Buffer
		output := newOutput(&out)
		err := output.Header([]string{"a"})
		for range rows {
			err = errors.Join(err, output.Row([]any{"value"}))
		}
		early := bytes.Count(out.Bytes(), []byte("value"))
		err = errors.Join(err, output.Done(selected))
		if all := bytes.Count(out.Bytes(), []byte("value")); err != nil || early < rows*9/10 || all != rows {
			t.Errorf("%s wrote %d rows before the end and %d in all: %v", format, early, all, err)
		}
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestClosedOutputStopsTheRows(t *testing.T) {
	for format, newOutput := range outputs {
		output := newOutput(closedPipe{})
		err := output.Header([]string{"a"})
		for i := 0; err == nil && i < 2*measuredRows; i++ {
			err = output.Row([]any{"value"})
		}
		if !errors.Is(err, syscall.EPIPE) || !errors.Is(output.Done(selected), syscall.EPIPE) {
			t.Errorf("%s: %v", format, err)
		}
	}
}

func TestFailureAmongRows(t *testing.T) {
	failed := statement.Report{Statement: "SELECT", Status: statement.Failed, Err: errors.New("damaged")}
	equal(t, render("json", failed, []string{"a"}, []any{"x"}),
		`{"columns":["a"],"rows":[["x"]],"statement":"SELECT","status":"failed","seconds":0,"warnings":[],"error":"damaged","error_code":"transient"}`+"\n")
	equal(t, render("text", failed, []string{"a"}, []any{"x"}), "a\n-\nx\n")
	equal(t, render("text", failed, []string{"a"}), "")
}

func TestScriptFailed(t *testing.T) {
	var out strings.Builder
	if err := errors.Join(NewText(&out).ScriptFailed(io.EOF), NewJSON(&out).ScriptFailed(io.EOF)); err != nil {
		t.Fatal(err)
	}
	equal(t, out.String(), `{"statement":"SCRIPT","status":"failed","seconds":0,"warnings":[],"error":"EOF","error_code":"transient"}`+"\n")
}

func TestLoadSummary(t *testing.T) {
	report := statement.Report{Table: "db.t", Status: statement.PartialSuccess, Took: 2 * time.Second, Load: &coordinator.Result{
		Segment: "3", RowsLoaded: 1_500_000, RowsRejected: 12, BytesIn: 100 << 20, BytesOut: 25 << 20, Blocks: 2,
		PartitionRows: []int64{1_000_000, 0, 500_000},
		BadRecords: coordinator.BadRecords{
			Count: 12, Folder: "/bad",
			Causes: []coordinator.Cause{{Column: "day", Reason: "not a date", Count: 11}, {Reason: "too few fields", Count: 1}},
			First: []coordinator.BadRecord{
				{File: "/a.csv", Line: 2, Column: "day", Value: "31/1/24", Reason: "not a date", Hint: "set DATEFORMAT"},
				{File: "/a.csv", Line: 9, Column: "day", Value: "1/2/24", Reason: "not a date", Hint: "set DATEFORMAT"},
			},
		},
	}}
	equal(t, render("text", report, nil), `Loaded 1,500,000 rows into db.t as segment 3 in 2.00s.
  read   100.0 MB at 50.0 MB/s
  wrote  25.0 MB in 2 blocks
  rows per partition (the largest has 2.00 times the mean):
    0 ██████████████████████████████ 1,000,000
    1 ░░░░░░░░░░░░░░░░░░░░░░░░░░░░░░         0
    2 ███████████████░░░░░░░░░░░░░░░   500,000
  12 bad records, 12 dropped:
    11  column day: not a date
     1  too few fields
  starting with:
    /a.csv, line 2: column day: "31/1/24": not a date
      set DATEFORMAT
    /a.csv, line 9: column day: "1/2/24": not a date
  saved in /bad
`)
}

func TestChartIsBoundedAndShowsTheLargest(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rows := slices.Repeat([]int64{10}, rapid.IntRange(2, 100000).Draw(t, "partitions"))
		rows[rapid.IntRange(0, len(rows)-1).Draw(t, "largest")] = 7777
		printed := render("text", statement.Report{Load: &coordinator.Result{PartitionRows: rows}}, nil)
		if strings.Count(printed, "\n") > 4+chartLines || strings.Count(printed, "█ 7,777\n") != 1 {
			t.Fatal(printed)
		}
	})
}
