package statement_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var update = flag.Bool("update", false, "rewrite the transcripts in testdata")

// A transcript holds comments (#) and scripts (>), each followed by its text, its JSON and its error.
func TestTranscripts(t *testing.T) {
	forEachTranscript(t, func(t *testing.T) string { return t.TempDir() })
}

func forEachTranscript(t *testing.T, newRoot func(*testing.T) string) {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(path)
			check(t, err)
			got := replay(newWarehouseIn(t, newRoot(t)), string(want))
			if *update {
				check(t, os.WriteFile(path, []byte(got), 0o600))
			} else if got != string(want) {
				t.Errorf("%s", diff.Diff(path, want, "got", []byte(got)))
			}
		})
	}
}

func replay(w *warehouse, transcript string) string {
	here, err := os.Getwd()
	check(w.t, err)
	places := strings.NewReplacer(w.root, "ROOT", here, ".")
	var replayed strings.Builder
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, "#") {
			replayed.WriteString(line)
		} else if script, ok := strings.CutPrefix(line, ">"); ok {
			var text, json strings.Builder
			if err := w.print(steadyOutputs{places, []statement.Output{console.NewText(&text), console.NewJSON(&json)}}, script); err != nil {
				fmt.Fprintf(&json, "! %s: %v\n", failure.ClassOf(err), err)
			}
			replayed.WriteString(line + randomPart.ReplaceAllString(places.Replace(text.String()+json.String()), "ID") + "\n")
		}
	}
	return replayed.String()
}

// steadyOutputs feeds several outputs, with fixed values for what differs between runs, stores or encoders.
type steadyOutputs struct {
	places  *strings.Replacer
	outputs []statement.Output
}

const steadySize = 2048

var (
	blockName = regexp.MustCompile(`load-.*\.parquet`)
	// randomPart matches a load's id, and the end of a block's name, in a message.
	randomPart = regexp.MustCompile(`\b[a-z0-9]{20}\b|\b[a-z0-9]{10}\.parquet`)
)

func (s steadyOutputs) each(call func(statement.Output) error) (err error) {
	for _, output := range s.outputs {
		err = errors.Join(err, call(output))
	}
	return err
}

func (s steadyOutputs) Header(columns []string) error {
	return s.each(func(output statement.Output) error { return output.Header(columns) })
}

func (s steadyOutputs) Row(cells []any) error {
	for i, cell := range cells {
		switch cell := cell.(type) {
		case string:
			cells[i] = blockName.ReplaceAllString(s.places.Replace(cell), "load-ID/BLOCK.parquet")
		case time.Time:
			cells[i] = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
		case time.Duration:
			cells[i] = time.Second
		case statement.Fill:
			cells[i] = statement.Fill(0.25)
		case statement.Bytes:
			if cells[i] = min(cell, 1) * steadySize; cell >= 1<<20 { // Only an HDFS block is that large.
				cells[i] = nil
			}
		}
	}
	return s.each(func(output statement.Output) error { return output.Row(cells) })
}

func (s steadyOutputs) PackedRows(columns []schema.Column, batch *row.Batch) error {
	return s.each(func(output statement.Output) error { return output.PackedRows(columns, batch) })
}

func (s steadyOutputs) Done(report statement.Report) error {
	report.Took, report.Traffic = time.Second, nil
	if cleaned, ok := report.Outcome.(statement.Cleaned); ok {
		cleaned.Bytes = min(cleaned.Bytes, 1) * steadySize
		report.Outcome = cleaned
	}
	if report.Load != nil && report.Filters { // It may have read blocks.
		report.Load.BytesIn = min(report.Load.BytesIn, 1) * steadySize
	}
	if report.Load != nil {
		report.Load.BytesOut = min(report.Load.BytesOut, 1) * steadySize
	}
	for i, merge := range report.Merges {
		report.Merges[i].Bytes = min(merge.Bytes, 1) * steadySize
	}
	return s.each(func(output statement.Output) error { return output.Done(report) })
}
