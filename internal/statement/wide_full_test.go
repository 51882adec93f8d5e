//go:build integration

package statement_test

import (
	"fmt"
	"testing"
)

// 200 MB is a whole page of the narrower shapes, and passes the size at which a page of one column ends.
func TestFullPagesOfWideTablesReadBack(t *testing.T) {
	for _, shape := range wideShapes {
		for _, mebibytes := range []int64{64, 512} {
			t.Run(fmt.Sprintf("%s in %d MiB", shape.name, mebibytes), func(t *testing.T) {
				shape.roundTrip(t, mebibytes<<20, 200e6/shape.rowBytes)
			})
		}
	}
}
