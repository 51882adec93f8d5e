package query_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

// anyCondition also has tests that convert their column, and so change its order.
func anyCondition(r *rand.Rand, rows [][]int, depth int) string {
	switch kind := r.IntN(8); {
	case depth == 0 && kind == 0:
		return fmt.Sprintf([]string{"text0 > %d", "text0 BETWEEN '0' AND %d", "abs(tiny) < %d", "tiny < added - %d", "part %% 100 = %d"}[r.IntN(5)], r.IntN(13)*50)
	case depth == 0:
		sql, _ := modelCondition(r, rows)
		return sql
	case kind < 2:
		return "NOT (" + anyCondition(r, rows, depth-1) + ")"
	default:
		return fmt.Sprintf("(%s %s %s)", anyCondition(r, rows, depth-1), []string{"AND", "OR"}[kind%2], anyCondition(r, rows, r.IntN(depth)))
	}
}

func TestAMatcherNeverContradictsTheRows(t *testing.T) {
	var none, all, tried int
	for seed := range uint64(6) {
		r := rand.New(rand.NewPCG(seed, 1))
		f, rows := modelTable(t, r)
		for range 80 {
			where := anyCondition(r, rows, r.IntN(3))
			filter, err := ddl.ParseExpr(where)
			blocktest.Check(t, err)
			for _, block := range f.snapshot.Blocks {
				one := f.snapshot.Contents()
				one.Blocks = []table.Block{block}
				q, err := query.Prepare(f.store, query.Table(one), &ddl.Select{Count: true, Filter: &filter, Limit: -1}, query.Options{Cores: 1})
				var matches int64
				if err != nil || q.Run(t.Context(), func(count *row.Batch) error { matches = row.Int(count.Data[1:]); return nil }) != nil {
					continue // A literal does not fit its column.
				}
				maySome, mustAll := q.Matcher()(block)
				if tried++; !maySome && matches > 0 || mustAll && matches < block.Rows {
					t.Errorf("%s passes %d of %d rows, but the matcher says some: %v, all: %v", where, matches, block.Rows, maySome, mustAll)
				} else if mustAll {
					all++
				} else if !maySome {
					none++
				}
			}
		}
	}
	if none < tried/4 || all < tried/10 {
		t.Errorf("of %d blocks it ruled out only %d, and was sure of only %d", tried, none, all)
	}
}
