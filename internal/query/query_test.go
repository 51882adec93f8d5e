package query_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const pageRows = 32000

var pack = blocktest.Pack

// sorted returns whole pages of rows (id, id % 10, part), where id counts up and comes twice.
func sorted(firstPage, pages int, part string) [][]byte {
	return blocktest.Rows(pages*pageRows, func(i int) []any {
		id := (firstPage*pageRows + i + 1) / 2
		return []any{id, id % 10, part}
	})
}

const sortedDefinition = "(id INT, digit INT) PARTITIONED BY (part STRING)"

func TestPruningAndDistribution(t *testing.T) {
	f := newTable(t, sortedDefinition)
	f.load(schema.Settings{}, sorted(0, 6, "a"))
	f.load(schema.Settings{BlockletSize: 1}, sorted(6, 3, "b"))
	for _, c := range []struct {
		where                    string
		cores, count             int
		blocks, blocklets, pages int
		pagesOfSplits            []int
	}{
		{"id = 20000", 4, 2, 1, 1, 1, []int{1}},
		{"id = 16000", 1, 2, 1, 1, 2, []int{2}}, // a value that spans two pages
		{"id = 120000", 4, 2, 1, 1, 1, []int{1}},
		{"id IN (5, 90000, 143000)", 2, 6, 2, 2, 3, []int{2, 1}},
		{"id = 20000.5", 4, 0, 0, 0, 0, nil},
		{"id > 144000", 4, 0, 0, 0, 0, nil},
		{"id IS NULL", 4, 0, 0, 0, 0, nil},
		{"part = 'c'", 4, 0, 0, 0, 0, nil},
		{"digit = 3", 2, 28800, 2, 4, 9, []int{6, 3}},
		{"digit = 3", 3, 28800, 2, 4, 9, []int{6, 1, 1, 1}},
		{"digit = 3", 5, 28800, 2, 4, 9, []int{3, 3, 1, 1, 1}},
		{"digit = 3 AND part = 'a'", 4, 19200, 1, 1, 6, []int{1, 2, 1, 2}},
		{"digit = 3 AND part = 'a'", 64, 19200, 1, 1, 6, []int{1, 1, 1, 1, 1, 1}},
	} {
		sql := "SELECT COUNT(*) FROM t WHERE " + c.where
		f.expect(sql, query.Options{Cores: c.cores}, pack(c.count))
		plan := f.explain(sql, c.cores)
		var pagesOfSplits []int
		for _, split := range plan.Splits {
			pagesOfSplits = append(pagesOfSplits, split.Pages)
		}
		want := [3]query.Count{{Total: 2, Kept: c.blocks}, {Total: 4, Kept: c.blocklets}, {Total: 9, Kept: c.pages}}
		if [3]query.Count{plan.Blocks, plan.Blocklets, plan.Pages} != want || !slices.Equal(pagesOfSplits, c.pagesOfSplits) {
			t.Errorf("%s on %d cores: %+v, want %v and splits of %v pages", c.where, c.cores, plan, want, c.pagesOfSplits)
		}
	}
}

func TestWhatIsPrunedOrPastTheLimitNeedNotBeReadable(t *testing.T) {
	f := newTable(t, sortedDefinition)
	f.load(schema.Settings{}, sorted(0, 3, "a"), sorted(3, 1, "b"))
	first := f.snapshot.Locate(f.snapshot.Blocks[0])
	data, err := os.ReadFile(first)
	blocktest.Check(t, err)
	data[100] ^= 1 // in the first page of id
	blocktest.Check(t, os.WriteFile(first, data, 0o600))
	blocktest.Check(t, os.Remove(f.snapshot.Locate(f.snapshot.Blocks[1])))

	options := query.Options{Cores: 1}
	f.expect("SELECT * FROM t WHERE id = 20001", options, pack(20001, 1, "a"), pack(20001, 1, "a"))
	f.expect("SELECT digit FROM t LIMIT 2", options, pack(0), pack(1))
	f.expect("SELECT COUNT(*) FROM t WHERE part < 'b'", options, pack(3*pageRows))
	if _, err := f.run("SELECT COUNT(*) FROM t", options); !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "delete the segment") {
		t.Errorf("with a block gone: %v", err)
	}
	if _, err := f.run("SELECT id FROM t", options); failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), "0.parquet") {
		t.Errorf("with a page damaged: %v", err)
	}
}

func TestLiterals(t *testing.T) {
	f := newTable(t, "(id INT, n BIGINT, x DOUBLE, s STRING, ok BOOLEAN, at TIMESTAMP, tags ARRAY<INT>)")
	f.load(schema.Settings{},
		[][]byte{pack(0, math.MinInt64, math.Copysign(0, -1), "", 0, -1, []any{})},
		[][]byte{pack(1, math.MaxInt64, math.Inf(1), "é", 1, 0, []any{nil})},
		[][]byte{pack(2, 0, math.NaN(), "z", nil, 1, nil), pack(3, nil, math.Inf(-1), nil, nil, nil, nil)})
	for where, ids := range map[string][]any{
		"n < 1e300": {0, 1, 2}, "n > -1e300": {0, 1, 2}, "n >= 9223372036854775808": {}, "n > 9223372036854775806.5": {1},
		"n < -9223372036854775807.5": {0}, "n = '0'": {2}, "n != 0.5": {0, 1, 2}, "n > -1e-40": {1, 2},
		"n = NULL": {}, "n != NULL": {}, "n BETWEEN NULL AND 5": {},
		"x = 0": {0}, "x = 'NaN'": {2}, "x > 'Infinity'": {2}, "x != 0": {1, 2, 3}, "x > 1e999": {1, 2}, "x < -1e999": {3}, "x = 1e999": {},
		"s = ''": {0}, "s > 'z'": {1}, "s >= ''": {0, 1, 2}, "s IS NULL": {3},
		"ok = TRUE": {1}, "ok < 'true'": {0},
		"at = DATE '1970-01-01'": {1}, "at > '1970-01-01T08:00:00+08:00'": {2}, "at < TIMESTAMP '1970-01-01 00:00:00.0000001'": {0, 1},
		"tags IS NULL": {2, 3}, "tags IS NOT NULL": {0, 1},
	} {
		f.expect("SELECT id FROM t WHERE "+where, query.Options{}, blocktest.Rows(len(ids), func(i int) []any { return ids[i : i+1] })...)
	}
	for sql, want := range map[string]string{
		"SELECT nope FROM t":                          `no column "nope"`,
		"SELECT * FROM t WHERE nope IS NULL":          `no column "nope"`,
		"SELECT * FROM t WHERE n = DATE '2024-01-31'": `line 1, column 25: WHERE on column "n": the date "2024-01-31" cannot be compared`,
		"SELECT * FROM t WHERE n = '1/2'":             "write a number",
		"SELECT * FROM t WHERE x = TRUE":              "write a number",
		"SELECT * FROM t WHERE ok = 1":                "write TRUE or FALSE",
		"SELECT * FROM t WHERE at > '1/2/2024'":       "write a date such as",
		"SELECT * FROM t WHERE tags = 1":              "only IS NULL",
	} {
		if _, err := f.prepare(sql, query.Options{}); failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", sql, err, want)
		}
	}
}

func TestAnEmptyTable(t *testing.T) {
	f := newTable(t, sortedDefinition)
	f.expect("SELECT * FROM t", query.Options{})
	f.expect("SELECT COUNT(*) FROM t", query.Options{}, pack(0))
	for sql, want := range map[string]string{"*": "id INT digit INT part STRING ", "COUNT(*)": "count BIGINT ", "part": "part STRING "} {
		q, err := f.prepare("SELECT "+sql+" FROM t WHERE id > 0", query.Options{})
		blocktest.Check(t, err)
		var got strings.Builder
		for _, column := range q.Columns() {
			fmt.Fprint(&got, column.Name, " ", column.Type, " ")
		}
		if got.String() != want {
			t.Errorf("%s has the columns %q, want %q", sql, got.String(), want)
		}
	}
}

func TestFilesOfOtherEngines(t *testing.T) {
	type record struct {
		X    float32 `parquet:"X"`
		ID   int32   `parquet:"id"`
		Part int32   `parquet:"part"`
	}
	f := newTable(t, "(id BIGINT, x DOUBLE, note STRING) PARTITIONED BY (part INT)")
	f.load(schema.Settings{}, [][]byte{pack(1, 9.0, "ours", 7)})
	data := blocktest.Foreign(t, []record{{1, 2, 99}, {float32(math.NaN()), 3, 99}}) // its bounds leave NaN out
	f.addExternal(data, `{"part":"7"}`)
	f.addExternal(data, `{"part":null}`)
	f.expect("SELECT COUNT(*) FROM t", query.Options{}, pack(5))
	f.expect("SELECT id, note, part FROM t WHERE x > 5", query.Options{}, pack(1, "ours", 7), pack(3, nil, 7), pack(3, nil, nil))
	f.expect("SELECT id FROM t WHERE part IS NULL", query.Options{}, pack(2), pack(3))
	f.expect("SELECT id FROM t WHERE part = 7 AND note IS NULL", query.Options{}, pack(2), pack(3))
}

func TestPagesLargerThanACoresShareOfMemory(t *testing.T) {
	const memory = 16 << 20
	f := newTable(t, "(id INT, text STRING)")
	rows := blocktest.Rows(pageRows+80, func(i int) []any {
		if i < pageRows {
			return []any{i, "short"} // emitted before the memory runs out
		}
		return []any{i, strings.Repeat(fmt.Sprint(i), 60_000)}
	})
	f.load(schema.Settings{PageSize: 6 << 20}, rows, rows, rows, rows)
	want := slices.Repeat(rows, 4)
	q, err := f.prepare("SELECT * FROM t", query.Options{Memory: memory, Cores: 4, Scratch: t.TempDir()})
	blocktest.Check(t, err)

	liveHeap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	liveHeap() // a pool is emptied by the second collection
	before, seen := liveHeap(), 0
	blocktest.Check(t, q.Run(t.Context(), func(batch *row.Batch) error {
		blocktest.Equal(t, fmt.Sprint("from row ", seen), blocktest.Copy(nil, batch), want[seen:seen+batch.Len()])
		if seen += batch.Len(); seen%16 == 0 && liveHeap()-before > memory {
			t.Fatalf("the query holds %d bytes", liveHeap()-before)
		}
		return nil
	}))
	if seen != len(want) {
		t.Errorf("%d rows, want %d", seen, len(want))
	}
	f.expect("SELECT COUNT(*) FROM t WHERE text != 'x'", query.Options{Memory: memory, Cores: 4}, pack(len(want)))
	if _, err := f.run("SELECT * FROM t", query.Options{Memory: 768 << 10}); failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), "raise --memory") {
		t.Errorf("with too little memory: %v", err)
	}
}

func TestStopsWhenAsked(t *testing.T) {
	f := newTable(t, sortedDefinition)
	f.load(schema.Settings{}, slices.Repeat([][][]byte{sorted(0, 1, "a")}, 8)...)
	q, err := f.prepare("SELECT * FROM t", query.Options{Cores: 2})
	blocktest.Check(t, err)
	if err := q.Run(t.Context(), func(*row.Batch) error { return fs.ErrClosed }); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after an error from emit: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := q.Run(ctx, func(*row.Batch) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}
