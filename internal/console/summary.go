package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/statement"
)

const (
	chartLines  = 12
	chartWidth  = 30
	shownCauses = 10
)

func (t *Text) loadSummary(report statement.Report) {
	result := report.Load
	if report.Status == statement.Failed {
		if result.BadRecords.Count > 1 { // The error itself describes a single one.
			t.badRecords(result)
		}
		return
	}
	rows, took := spell.Count(result.RowsLoaded, "row"), durationText(report.Took)
	exported, isExported := report.Outcome.(statement.Exported)
	switch {
	case isExported:
		t.line("Exported %s to %s in %s.", rows, exported.Folder, took)
	case report.DryRun && report.Statement == "EXPORT":
		t.line("Dry run: %s would be exported. Nothing was written. Checked in %s.", rows, took)
	case report.DryRun:
		t.line("Dry run: %s would be loaded into %s. Nothing was written. Checked in %s.", rows, report.Table, took)
	case result.Segment == "":
		t.line("Loaded %s into %s in %s.", rows, report.Table, took)
	default:
		t.line("Loaded %s into %s as segment %s in %s.", rows, report.Table, result.Segment, took)
	}
	t.line("  read   %s at %.1f MB/s", spell.Size(result.BytesIn), float64(result.BytesIn)/(1<<20)/max(report.Took.Seconds(), 1e-6))
	if files := report.Files; files != nil {
		t.line("  took   %s, and skipped %s loaded before", spell.Count(files.New, "file"), spell.Digits(int64(files.Skipped)))
	}
	if removed := result.RowsRemoved; removed != nil && *removed > 0 {
		t.line("  OVERWRITE removed %s", spell.Count(*removed, "row"))
	}
	if result.TasksReused > 0 {
		t.line("  reused %s of a load that was stopped", spell.Count(int64(result.TasksReused), "task"))
	}
	if result.RowsFiltered > 0 {
		t.line("  WHERE dropped %s", spell.Count(result.RowsFiltered, "row"))
	}
	if result.Changes != nil {
		t.line("  merged %s", upsertText(result.Changes))
	}
	if !report.DryRun {
		t.line("  wrote  %s in %s", spell.Size(result.BytesOut), spell.Count(result.Blocks, "block"))
	}
	t.rangeChart(result.PartitionRows)
	if result.BadRecords.Count > 0 {
		t.badRecords(result)
	}
}

// rangeChart draws a bar for each range or, when there are many, for the largest of each group of neighbors.
// What it prints calls a range a partition, as the JSON does.
func (t *Text) rangeChart(rows []int64) {
	skew := statement.Skew(rows)
	if len(rows) < 2 || skew == 0 {
		return
	}
	perLine, largest := (len(rows)+chartLines-1)/chartLines, slices.Max(rows)
	if perLine == 1 {
		t.line("  rows per partition (the largest has %.2f times the mean):", skew)
	} else {
		t.line("  rows in the largest of every %d partitions (the largest of all has %.2f times the mean):", perLine, skew)
	}
	var labels []string
	var counts []int64
	for first := 0; first < len(rows); first += perLine {
		last := min(first+perLine, len(rows)) - 1
		label := strconv.Itoa(first)
		if last > first {
			label = fmt.Sprintf("%d-%d", first, last)
		}
		labels, counts = append(labels, label), append(counts, slices.Max(rows[first:last+1]))
	}
	labelWidth := len(slices.MaxFunc(labels, func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
	for i, count := range counts {
		t.line("    %*s %s %*s", labelWidth, labels[i], bar(float64(count)/float64(largest), chartWidth),
			len(spell.Digits(largest)), spell.Digits(count))
	}
}

func (t *Text) badRecords(result *coordinator.Result) {
	bad := result.BadRecords
	t.line("  %s, %s dropped:", spell.Count(bad.Count, "bad record"), spell.Digits(result.RowsRejected))
	for _, cause := range bad.Causes[:min(len(bad.Causes), shownCauses)] {
		t.line("    %*s  %s%s", len(spell.Digits(bad.Causes[0].Count)), spell.Digits(cause.Count), inColumn(cause.Column), cause.Reason)
	}
	if hidden := len(bad.Causes) - shownCauses; hidden > 0 {
		t.line("    and %s", spell.Count(hidden, "rarer cause"))
	}
	if len(bad.First) > 0 {
		t.line("  starting with:")
	}
	lastHint := ""
	for _, record := range bad.First {
		t.line("    %s, line %d: %s%.60q: %s", record.File, record.Line, inColumn(record.Column), record.Value, record.Reason)
		if record.Hint != "" && record.Hint != lastHint {
			t.line("      %s", record.Hint)
			lastHint = record.Hint
		}
	}
	if bad.Folder != "" {
		t.line("  saved in %s", bad.Folder)
	}
}

func inColumn(column string) string {
	if column == "" {
		return ""
	}
	return "column " + column + ": "
}
