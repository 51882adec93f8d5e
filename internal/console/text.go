// Package console shows results and progress: as text for people, or as JSON for programs.
package console

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Text is a statement.Output for people. It leaves errors and warnings to standard error.
type Text struct {
	// out keeps its first error and returns it from every later write.
	out *bufio.Writer
	// grid is the table being printed, if any.
	grid *grid
}

// NewText returns an output that writes to stdout.
func NewText(stdout io.Writer) *Text { return &Text{out: bufio.NewWriter(stdout)} }

// Header implements statement.Output.
func (t *Text) Header(columns []string) error {
	t.grid = newGrid(t.out, columns)
	return nil
}

// Row implements statement.Output.
func (t *Text) Row(cells []any) error {
	if sql, ok := cells[0].(statement.SQL); ok { // It is printed bare, to be run again.
		t.grid = nil
		t.sql(string(sql))
		return nil
	}
	return t.grid.add(cells)
}

func (t *Text) suggestion(suggested statement.Suggested) {
	t.sql("\n" + suggested.CreateTable)
	var options []string
	for _, name := range slices.Sorted(maps.Keys(suggested.Options)) {
		options = append(options, fmt.Sprintf("'%s'='%s'", strings.ToUpper(name), strings.ReplaceAll(suggested.Options[name], "'", "''")))
	}
	if len(options) > 0 {
		t.line("-- LOAD DATA reads these files so with OPTIONS (%s)", strings.Join(options, ", "))
	}
}

func (t *Text) nextSteps(exported statement.Exported) {
	for i, next := range exported.Next {
		t.line("%s", []string{"To open it in CarbonData, run:", "Or, to add its rows to a table there that has the same columns and SORT_COLUMNS:"}[i])
		t.line("  %s;", next)
	}
}

func (t *Text) sql(text string) {
	for line := range strings.Lines(text) {
		t.line("%s", strings.TrimSuffix(line, "\n"))
	}
}

// PackedRows implements statement.Output.
func (t *Text) PackedRows(columns []schema.Column, batch *row.Batch) error {
	return unpack(columns, batch, t.grid.add)
}

// Done implements statement.Output.
func (t *Text) Done(report statement.Report) error {
	failed := report.Status == statement.Failed
	if t.grid != nil && (!failed || t.grid.rows > 0) {
		t.grid.release()
		if !failed && report.Outcome == nil {
			t.line("%s", t.grid.footer())
		}
	}
	t.grid = nil
	switch outcome := report.Outcome.(type) {
	case nil:
	case statement.Suggested:
		t.suggestion(outcome)
	case statement.Exported:
		t.loadSummary(report)
		t.nextSteps(outcome)
		return t.out.Flush()
	default:
		t.line("%s", message(report))
	}
	if report.Load != nil && report.Status != statement.AlreadyLoaded {
		t.loadSummary(report)
	}
	for _, merge := range report.Merges {
		t.line("Merged %s of %s (%s) into segment %s: %s in %s, %s.",
			spell.Count(len(merge.Inputs), "segment"), report.Table, spell.List(merge.Inputs), merge.Segment,
			spell.Count(merge.Rows, "row"), spell.Count(merge.Blocks, "block"), spell.Size(merge.Bytes))
		if merge.BlocksKept > 0 {
			t.line("  %s had nothing to merge with, and stayed in place", spell.Count(merge.BlocksKept, "block"))
		}
	}
	return t.out.Flush()
}

// ScriptFailed reports a script of which nothing ran. Such a script has no results, so this prints nothing.
func (*Text) ScriptFailed(error) error { return nil }

// line prints one Safe line.
func (t *Text) line(format string, args ...any) {
	t.out.WriteString(spell.Safe(fmt.Sprintf(format, args...)))
	t.out.WriteByte('\n')
}
