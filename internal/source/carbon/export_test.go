package carbon_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/schema"
)

// saveJSON writes records as JSON Lines.
func saveJSON(tb testing.TB, count int, record func(i int) any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	for i := range count {
		check(tb, encoder.Encode(record(i)))
	}
	return sourcetest.Save(tb, filepath.Join(tb.TempDir(), "rows.jsonl"), text.String())
}

func dataFiles(tb testing.TB, folder string) []string {
	files, err := filepath.Glob(filepath.Join(folder, "Fact/Part0/Segment_*/*.carbondata"))
	check(tb, err)
	return files
}

func TestContract(t *testing.T) {
	sourcetest.Run(t, "part-0.carbondata", sourcetest.Options{"fileformat": "carbondata"}, func(tb testing.TB, records []sourcetest.Record) string {
		if len(records) == 0 { // An export of no rows has no data file.
			return emptyFile(tb)
		}
		folder, rows := tb.TempDir(), saveJSON(tb, len(records), func(i int) any { return records[i] })
		s := newSession(tb)
		defer s.stop() // The suite looks for goroutines that are left.
		s.run("", fmt.Sprintf("CREATE TABLE t (%s) STORED AS carbondata TBLPROPERTIES ('long_string_columns'='note'); "+
			"EXPORT TABLE t TO '%s' AS SELECT * FROM read_files('%s', schema => '%[1]s')", sourcetest.Columns, folder, rows))
		stored, err := os.ReadFile(dataFiles(tb, folder)[0])
		check(tb, err)
		return string(stored)
	})
}

func TestExportsReadBack(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			definition, columns := g.table()
			count := []int{1, 50, 700}[g.IntN(3)]
			if seed == 12 {
				count = 40_000
			}
			record := g.values(schema.Type{Kind: schema.Struct, Fields: columns})
			rows := saveJSON(t, count, func(int) any { return record() })

			s, folder := newSession(t), t.TempDir()
			want := s.run(folder, fmt.Sprintf("CREATE TABLE t %s; LOAD DATA INPATH '%s' INTO TABLE t; EXPORT TABLE t TO '%s'; SELECT * FROM t", definition, rows, folder))
			got := s.run(folder, "CREATE TABLE back LIKE ${from}; INSERT INTO back SELECT * FROM ${from}; SELECT * FROM back")
			requireSameRows(t, got.rows, want.rows)
			if len(want.rows) != count || fmt.Sprint(got.columns) != fmt.Sprint(want.columns) {
				t.Errorf("%d of %d rows; got the columns %v, want %v", len(want.rows), count, got.columns, want.columns)
			}
		})
	}
}

// generator makes tables, and values that CarbonData's files can hold.
type generator struct{ *rand.Rand }

func (g generator) table() (definition string, columns []schema.Column) {
	var declared, sorted, long []string
	for i := range 1 + g.IntN(7) {
		column := schema.Column{Name: fmt.Sprint("c", i), Type: g.kind(2)}
		columns, declared = append(columns, column), append(declared, column.Name+" "+column.Type.String())
		switch kind := column.Type.Kind; {
		case kind == schema.String && g.IntN(3) == 0:
			long = append(long, column.Name)
		case slices.Contains([]schema.Kind{schema.Short, schema.Int, schema.Long, schema.String, schema.Date, schema.Timestamp}, kind) && g.IntN(2) == 0:
			sorted = slices.Insert(sorted, g.IntN(len(sorted)+1), column.Name)
		}
	}
	partitioning := ""
	if g.IntN(3) == 0 {
		partitioning, columns = "PARTITIONED BY (p BOOLEAN)", append(columns, schema.Column{Name: "p", Type: schema.Type{Kind: schema.Boolean}})
	}
	return fmt.Sprintf("(%s) %s STORED AS carbondata TBLPROPERTIES ('sort_columns'='%s', 'long_string_columns'='%s', 'carbon.column.compressor'='%s', "+
		"'local_dictionary_enable'='%t', 'table_blocklet_size'='1', 'global_sort_partitions'='%d')",
		strings.Join(declared, ", "), partitioning, strings.Join(sorted, ","), strings.Join(long, ","),
		[]string{"snappy", "zstd", "gzip"}[g.IntN(3)], g.IntN(2) == 0, 1+g.IntN(2)), columns
}

// kind leaves out TINYINT, which is exported as SMALLINT.
func (g generator) kind(depth int) schema.Type {
	switch t := (schema.Type{Kind: schema.Boolean + schema.Kind(g.IntN(int(schema.Map)))}); {
	case t.Kind == schema.Byte || t.Kind.Complex() && depth == 0:
		return schema.Type{Kind: schema.String}
	case t.Kind == schema.Decimal:
		t.Precision = 1 + g.IntN(38)
		t.Scale = g.IntN(t.Precision + 1)
		return t
	case t.Kind == schema.Array:
		return schema.ArrayOf(g.kind(depth - 1))
	case t.Kind == schema.Map:
		return schema.MapOf(schema.Type{Kind: schema.String}, g.kind(depth-1))
	case t.Kind == schema.Struct:
		t.Fields = []schema.Column{{Name: "a", Type: g.kind(depth - 1)}, {Name: "b", Type: g.kind(depth - 1)}}
		return t
	default:
		return t
	}
}

// integers have a spread and a centre of their own, which decide how they are stored.
func (g generator) integers(bits int) func() int64 {
	spread := 1 + g.IntN(bits)
	centre := int64(g.Uint64()) >> (64 - bits) >> spread << spread * int64(g.IntN(2))
	return func() int64 { return centre ^ int64(g.Uint64())>>(64-spread) }
}

// values returns a source of values that are not NULL, for encoding/json.
func (g generator) values(t schema.Type) func() any {
	var parts []func() any
	for _, field := range t.Fields {
		parts = append(parts, g.values(field.Type))
	}
	orNull := func(part func() any, first bool) any {
		if !first && g.IntN(4) == 0 { // A complex value of nothing but NULLs cannot be exported.
			return nil
		}
		return part()
	}
	bits := map[schema.Kind]int{schema.Short: 16, schema.Int: 32, schema.Date: 19, schema.Timestamp: 45}
	integer, divisor := g.integers(cmp.Or(bits[t.Kind], 64)), math.Pow10(g.IntN(4))
	return func() any {
		switch t.Kind {
		case schema.Boolean:
			return g.IntN(2) == 0
		case schema.Double:
			return float64(integer()) / divisor
		case schema.Decimal:
			digits := strings.Repeat(strconv.FormatUint(uint64(integer()), 10), t.Precision)[:1+g.IntN(t.Precision)]
			return fmt.Sprintf("%s%se-%d", []string{"", "-"}[g.IntN(2)], digits, t.Scale)
		case schema.String:
			return strings.Repeat(fmt.Sprint("é", integer()), g.IntN(3))
		case schema.Binary:
			return fmt.Append(nil, integer())
		case schema.Date:
			return time.Unix(integer()*86400, 0).UTC().Format(time.DateOnly)
		case schema.Timestamp:
			return time.UnixMilli(integer()).UTC()
		case schema.Array:
			elements := []any{}
			for i := range g.IntN(4) {
				elements = append(elements, orNull(parts[0], i == 0))
			}
			return elements
		case schema.Map:
			entries := map[string]any{}
			for range g.IntN(3) {
				entries[parts[0]().(string)] = orNull(parts[1], false)
			}
			return entries
		case schema.Struct:
			members, kept := map[string]any{}, g.IntN(len(parts))
			for i, field := range t.Fields {
				members[field.Name] = orNull(parts[i], i == kept)
			}
			return members
		}
		return integer()
	}
}
