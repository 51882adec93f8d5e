package carbon_test

import (
	"encoding/hex"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/carbonload/carbonload/internal/client"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// session runs scripts with a real coordinator and worker.
type session struct {
	statement.Runner
	t testing.TB
	// stop ends the worker before the test does.
	stop func()
}

func newSession(t testing.TB) *session {
	router := stores.New()
	t.Cleanup(func() { _ = router.Close() })
	return newSessionOn(t, router)
}

func newSessionOn(t testing.TB, store storage.Store) *session {
	const memory = 256 << 20
	log, collectors := slog.New(slog.DiscardHandler), metrics.New("coordinator", "test")
	loader := client.New(client.Options{SplitSize: 1 << 20, Memory: memory, Scratch: t.TempDir(), Store: store, Metrics: collectors, Log: log})
	stop := sync.OnceFunc(loader.Close)
	t.Cleanup(stop)
	return &session{t: t, stop: stop, Runner: statement.Runner{Store: store, Warehouse: t.TempDir(), Loader: loader, Log: log, Metrics: collectors, Memory: memory, Scratch: t.TempDir()}}
}

// result is what a script has put out.
type result struct {
	columns []schema.Column
	// rows are spelled, and sorted once the script has ended.
	rows     []string
	warnings []string
}

func (r *result) Header([]string) error { return nil }

func (r *result) Row(cells []any) error {
	r.rows = append(r.rows, fmt.Sprint(cells...))
	return nil
}

func (r *result) PackedRows(columns []schema.Column, batch *row.Batch) error {
	r.columns = columns
	for i := range batch.Len() {
		r.rows = append(r.rows, spellPacked(schema.Type{Kind: schema.Struct, Fields: columns}, batch.Row(i)))
	}
	return nil
}

func (r *result) Done(report statement.Report) error {
	r.warnings = append(r.warnings, report.Warnings...)
	return nil
}

// try runs a script in which ${from} is a CarbonData folder as a source.
func (s *session) try(folder, script string) (found result, err error) {
	statements, err := ddl.Parse(strings.ReplaceAll(script, "${from}", "carbondata.`"+folder+"`"), nil)
	if err != nil {
		return found, err
	}
	runner := s.Runner
	runner.Output = &found
	err = runner.Run(s.t.Context(), statements)
	slices.Sort(found.rows)
	return found, err
}

func (s *session) run(folder, script string) result {
	s.t.Helper()
	found, err := s.try(folder, script)
	if err != nil {
		s.t.Fatalf("%s: %v", script, err)
	}
	return found
}

func spellPacked(t schema.Type, payload []byte) string {
	switch {
	case payload == nil:
		return "NULL"
	case t.Kind == schema.Double:
		return fmt.Sprint(row.Float(payload))
	case t.Kind == schema.Timestamp:
		return strconv.Quote(value.Time(t, payload).Format("2006-01-02 15:04:05.999999"))
	case t.Kind == schema.Binary:
		return strconv.Quote(hex.EncodeToString(payload))
	case !t.Kind.Complex():
		return strconv.Quote(value.Text(t, payload))
	}
	var parts []string
	for i := 0; len(payload) > 0; i++ {
		var part []byte
		part, payload = row.Next(payload)
		parts = append(parts, spellPacked(t.Fields[i%len(t.Fields)].Type, part))
	}
	return spellParts(t, parts)
}

// spellParts sorts the entries of a MAP, whose order Spark does not keep.
func spellParts(t schema.Type, parts []string) string {
	if t.Kind == schema.Map {
		var entries []string
		for entry := range slices.Chunk(parts, 2) {
			entries = append(entries, strings.Join(entry, ":"))
		}
		parts = slices.Sorted(slices.Values(entries))
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func requireSameRows(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("sorted row %d of %d, where %d are wanted:\ngot  %s\nwant %s", i, len(got), len(want), got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("got %d rows, want %d", len(got), len(want))
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
