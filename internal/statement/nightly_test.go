package statement_test

import (
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func runNightly(w *warehouse, landing, today string) {
	w.t.Helper()
	script, err := os.ReadFile("../../examples/nightly.sql")
	check(w.t, err)
	statements, err := ddl.Parse(string(script), map[string]string{"landing": landing, "today": today})
	check(w.t, err)
	runner := w.Runner
	runner.Output = console.NewText(io.Discard)
	check(w.t, runner.Run(w.t.Context(), statements))
}

func TestNightlyExampleOnItsOwnFiles(t *testing.T) {
	w := newWarehouse(t)
	runNightly(w, "../../examples/nightly", "2026-12-26")
	w.wantRows("SELECT order_id, amount FROM shop.orders WHERE day = '2026-12-24'", `[1001,"39.90"]`, `[1002,"19.50"]`, `[1004,"39.90"]`)
	w.wantRows("SELECT COUNT(*) FROM shop.orders", "[6]")
}

// shop writes each day's changes to its orders, and knows what they add up to.
type shop struct {
	*rand.Rand
	orders map[int]order
	lastID int
}

type order struct {
	amount       int
	changed, day time.Time
}

func (s *shop) export(day time.Time) []byte {
	text := []byte("op,order_id,city,product,amount,changed,day\n")
	write := func(op string, id int, o order) {
		text = fmt.Appendf(text, "%s,%d,City %d,Kettle,%d,%s,%s\n", op, id, id%7, o.amount, o.changed.Format(time.DateTime), o.day.Format(time.DateOnly))
	}
	for _, id := range slices.Sorted(maps.Keys(s.orders)) {
		switch o := s.orders[id]; s.IntN(40) {
		case 0, 1:
			s.orders[id] = order{s.IntN(1000), day, o.day}
			write("U", id, s.orders[id])
		case 2:
			delete(s.orders, id)
			write("D", id, order{o.amount, day, o.day})
		case 3: // It comes too late to count.
			write("U", id, order{-1, o.changed.Add(-time.Minute), o.day})
		}
	}
	for range 50 {
		s.lastID++
		s.orders[s.lastID] = order{s.IntN(1000), day, day}
		write("I", s.lastID, s.orders[s.lastID])
	}
	return text
}

func TestNightlyExampleForThirtyDays(t *testing.T) {
	t.Parallel()
	l, source := landing{newWarehouse(t)}, shop{Rand: rand.New(rand.NewPCG(1, 2)), orders: map[int]order{}}
	const days, daysKept = 30, 14
	for night := range days {
		day := time.Date(2026, 12, 10+night, 0, 0, 0, 0, time.UTC)
		today := day.AddDate(0, 0, 1)
		if l.put(day.Format(time.DateOnly)+".csv", source.export(day)); night%9 == 4 {
			continue // The job did not run, and the next one catches up.
		}
		runNightly(l.warehouse, l.inputs, today.Format(time.DateOnly))

		maps.DeleteFunc(source.orders, func(_ int, o order) bool { return o.day.Before(today.AddDate(0, 0, -daysKept)) })
		var want [][]any
		for id, o := range source.orders {
			want = append(want, []any{id, fmt.Sprint(o.amount, ".00"), o.day.Format(time.DateOnly)})
		}
		l.wantRows("SELECT order_id, amount, day FROM shop.orders", sortedJSON(want)...)
		if blocks := l.run("SHOW BLOCKS FOR TABLE shop.orders").Rows; len(blocks) != min(night+1, daysKept) {
			t.Fatalf("after night %d there are %d blocks, want one for each day", night, len(blocks))
		}
		newest := l.rows("DESCRIBE HISTORY shop.orders LIMIT 1")
		runNightly(l.warehouse, l.inputs, today.Format(time.DateOnly))
		l.wantRows("DESCRIBE HISTORY shop.orders LIMIT 1", newest...)
	}
	if files := l.run("SHOW LOADED FILES FOR TABLE shop.orders").Rows; len(files) != days {
		t.Errorf("%d files are on record", len(files))
	}
}
