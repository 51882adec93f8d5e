package console

import (
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/statement"
)

type changesJSON struct {
	Inserted        int64 `json:"rows_inserted"`
	Updated         int64 `json:"rows_updated"`
	Deleted         int64 `json:"rows_deleted"`
	BlocksRewritten int   `json:"blocks_rewritten"`
	BlocksDropped   int   `json:"blocks_dropped"`
}

// changesJSONOf returns nil unless the report is of an upsert, or of a statement that changes rows, that did not fail.
func changesJSONOf(report statement.Report) *changesJSON {
	var c coordinator.Changes
	switch outcome := report.Outcome.(type) {
	case statement.RowsDeleted:
		c = coordinator.Changes(outcome)
	case statement.RowsUpdated:
		c = coordinator.Changes(outcome)
	default:
		if report.Load == nil || report.Load.Changes == nil || report.Status == statement.Failed {
			return nil
		}
		c = *report.Load.Changes
	}
	return &changesJSON{c.Inserted, c.Updated, c.Deleted, c.BlocksRewritten, c.BlocksDropped}
}

func upsertText(c *coordinator.Changes) string {
	return fmt.Sprintf("%s inserted, %s updated, %s deleted%s", spell.Count(c.Inserted, "row"), spell.Digits(c.Updated), spell.Digits(c.Deleted), blocksText(*c))
}

// blocksText ends a sentence about rows with what became of their blocks.
func blocksText(c coordinator.Changes) string {
	var parts []string
	if c.BlocksRewritten > 0 {
		parts = append(parts, spell.Count(c.BlocksRewritten, "block")+" rewritten")
	}
	if c.BlocksDropped > 0 {
		parts = append(parts, spell.Count(c.BlocksDropped, "block")+" dropped")
	}
	if parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}
