package query_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A model column turns small numbers into stored values and into literals, keeping their
// order. So the naive filter compares plain numbers, and shares nothing with the real one.
type modelColumn struct {
	name, sqlType string
	// step is the distance between numbers that the type can store. Literals also fall in between.
	step    int
	value   func(n int) any
	literal func(n int) string
}

const (
	modelRange = 200
	modelNull  = math.MinInt
)

func same(n int) any { return n }

func modelDouble(n int) float64 {
	if n >= modelRange-10 {
		return math.NaN()
	}
	return float64(n) / 4
}

func modelText(prefix string) modelColumn {
	text := func(n int) string { return fmt.Sprintf("%s%04d", prefix, n+2*modelRange) }
	return modelColumn{fmt.Sprint("text", len(prefix)), "STRING", 1, func(n int) any { return text(n) }, func(n int) string { return "'" + text(n) + "'" }}
}

func modelTime(unit time.Duration) func(int) string {
	return func(n int) string {
		return time.Unix(0, 0).UTC().Add(time.Duration(n) * unit).Format("'2006-01-02 15:04:05.999999999'")
	}
}

func halves(n int) string { return fmt.Sprint(float64(n) / 2) }

var modelColumns = []modelColumn{
	{"tiny", "TINYINT", 2, func(n int) any { return n / 2 }, halves},
	{"big", "BIGINT", 1, func(n int) any { return n<<55 + 1 }, func(n int) string {
		return new(big.Int).Add(new(big.Int).Lsh(big.NewInt(int64(n)), 55), big.NewInt(1)).String()
	}},
	{"price", "DECIMAL(5,2)", 2, func(n int) any { return n / 2 }, func(n int) string { return halves(n) + "e-2" }},
	{"wide", "DECIMAL(38,30)", 1, func(n int) any { return new(big.Int).Mul(big.NewInt(int64(n)*1e12), big.NewInt(1e18)) }, func(n int) string { return fmt.Sprint(n) }},
	{"ratio", "DOUBLE", 1, func(n int) any { return modelDouble(n) }, func(n int) string { return fmt.Sprintf("'%v'", modelDouble(n)) }},
	modelText(""),
	modelText(strings.Repeat("é", 31)), // bounds are cut inside the number
	{"day", "DATE", 2, func(n int) any { return n / 2 }, modelTime(12 * time.Hour)},
	{"moment", "TIMESTAMP", 2, func(n int) any { return n / 2 }, modelTime(500 * time.Nanosecond)},
	{"added", "INT", 1, same, func(n int) string { return fmt.Sprint(n) }},
	{"part", "INT", 1, same, func(n int) string { return fmt.Sprint(n) }},
}

func (c modelColumn) compare(a, b int) int {
	if c.sqlType == "DOUBLE" {
		a, b = min(a, modelRange-10), min(b, modelRange-10)
	}
	return cmp.Compare(a, b)
}

func modelDefinition(stored int) string {
	var columns []string
	for _, c := range modelColumns[:stored] {
		columns = append(columns, "`"+c.name+"` "+c.sqlType)
	}
	return "(" + strings.Join(columns, ", ") + ") PARTITIONED BY (part INT)"
}

func packModel(numbers []int, places ...int) []byte {
	values := make([]any, len(places))
	for i, place := range places {
		if numbers[place] != modelNull {
			values[i] = modelColumns[place].value(numbers[place])
		}
	}
	return blocktest.Pack(values...)
}

// modelBlock makes columns that drift, so that statistics have something to prune.
func modelBlock(r *rand.Rand) [][]int {
	rows := make([][]int, 1+r.IntN(150))
	part := []int{modelNull, -50, 0, 50}[r.IntN(4)]
	for _, c := range modelColumns[:len(modelColumns)-1] {
		n, drift, nulls := r.IntN(2*modelRange)-modelRange, r.IntN(4), []int{0, 0, 10, 95, 100}[r.IntN(5)]
		for i := range rows {
			n = min(n+r.IntN(drift+1), modelRange)
			if rows[i] = append(rows[i], n/c.step*c.step); r.IntN(100) < nulls {
				rows[i][len(rows[i])-1] = modelNull
			}
		}
	}
	for i := range rows {
		rows[i] = append(rows[i], part)
	}
	return rows
}

func modelCondition(r *rand.Rand, rows [][]int) (string, func([]int) bool) {
	place := r.IntN(len(modelColumns))
	c := modelColumns[place]
	near := func() int {
		if n := rows[r.IntN(len(rows))][place]; n != modelNull && r.IntN(5) > 0 {
			return n + r.IntN(3) - 1
		}
		return r.IntN(3*modelRange) - 3*modelRange/2 // past what TINYINT and BIGINT hold
	}
	a, b := near(), near()
	tests := []struct {
		sql   string
		holds func(toA, toB int) bool
	}{
		{"= A", func(x, _ int) bool { return x == 0 }},
		{"!= A", func(x, _ int) bool { return x != 0 }},
		{"< A", func(x, _ int) bool { return x < 0 }},
		{"<= A", func(x, _ int) bool { return x <= 0 }},
		{"> A", func(x, _ int) bool { return x > 0 }},
		{">= A", func(x, _ int) bool { return x >= 0 }},
		{"BETWEEN A AND Z", func(x, y int) bool { return x >= 0 && y <= 0 }},
		{"IN (A, NULL, Z)", func(x, y int) bool { return x == 0 || y == 0 }},
		{"IS NOT NULL", func(_, _ int) bool { return true }},
		{"IS NULL", func(_, _ int) bool { return false }},
	}
	test := tests[r.IntN(len(tests))]
	sql := strings.NewReplacer("AND", "AND", "A", c.literal(a), "Z", c.literal(b)).Replace(test.sql)
	return "`" + c.name + "` " + sql, func(numbers []int) bool {
		if n := numbers[place]; n != modelNull {
			return test.holds(c.compare(n, a), c.compare(n, b))
		}
		return test.sql == "IS NULL"
	}
}

// modelTable loads two segments, and adds a column between them.
func modelTable(t *testing.T, r *rand.Rand) (f *fixture, rows [][]int) {
	added, part := len(modelColumns)-2, len(modelColumns)-1
	f = newTable(t, modelDefinition(added))
	for stored := added; stored <= part; stored++ {
		var places []int
		for place := range stored {
			places = append(places, place)
		}
		blocks := make([][][]byte, 1+r.IntN(3))
		for i := range blocks {
			for _, numbers := range modelBlock(r) {
				if stored == added {
					numbers[added] = modelNull
				}
				rows, blocks[i] = append(rows, numbers), append(blocks[i], packModel(numbers, append(places, part)...))
			}
		}
		f.load(schema.Settings{PageSize: 100, BlockletSize: 3000}, blocks...)
		if stored == added {
			blocktest.Check(t, f.snapshot.Alter(t.Context(), blocktest.Define(t, modelDefinition(part))))
			f.refresh()
		}
	}
	return f, rows
}

func TestResultsEqualANaiveFilter(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			f, rows := modelTable(t, r)
			for range 80 {
				matches := slices.Clone(rows)
				var conditions []string
				for range 1 + r.IntN(2) {
					sql, holds := modelCondition(r, rows)
					conditions, matches = append(conditions, sql), slices.DeleteFunc(matches, func(n []int) bool { return !holds(n) })
				}
				from, options := " FROM t WHERE "+strings.Join(conditions, " AND "), query.Options{Cores: 1 + r.IntN(12)}
				f.expect("SELECT COUNT(*)"+from, options, blocktest.Pack(len(matches)))
				if limit := r.IntN(100); limit < 40 {
					from, matches = fmt.Sprint(from, " LIMIT ", limit), matches[:min(limit, len(matches))]
				}
				first, second := r.IntN(len(modelColumns)), r.IntN(len(modelColumns))
				var want [][]byte
				for _, numbers := range matches {
					want = append(want, packModel(numbers, first, second))
				}
				f.expect(fmt.Sprintf("SELECT `%s`, `%s`%s", modelColumns[first].name, modelColumns[second].name, from), options, want...)
			}
		})
	}
}
