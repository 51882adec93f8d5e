// Package blockstats turns what the block writer measured into the statistics of a table's log.
package blockstats

import (
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/schema"
)

// JSON returns the statistics of a block with these stored columns, as the log holds them.
func JSON(columns []schema.Column, block blockwriter.Block) string {
	return table.Stats(columns, block)
}
