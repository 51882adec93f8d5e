package console

import (
	"fmt"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/statement"
)

// message puts a report's outcome into words. It is empty if there is no outcome, and is not yet Safe.
func message(report statement.Report) string {
	switch o := report.Outcome.(type) {
	case statement.Created:
		return fmt.Sprintf("Created %s %s.", o.Kind, o.Name)
	case statement.AlreadyExists:
		return fmt.Sprintf("%s %s already exists.", capitalized(o.Kind), o.Name)
	case statement.Altered:
		return fmt.Sprintf("Altered %s %s.", o.Kind, o.Name)
	case statement.Unchanged:
		return fmt.Sprintf("%s %s has these columns already.", capitalized(o.Kind), o.Name)
	case statement.Refreshed:
		return fmt.Sprintf("%s %s is up to date: nothing is cached.", capitalized(o.Kind), o.Name)
	case statement.DefaultSet:
		return fmt.Sprintf("%s is %q for the rest of the script, unless a statement or a table says otherwise.", strings.ToUpper(o.Option), o.Value)
	case statement.Staged:
		return fmt.Sprintf("Copied %s (%s) into the staging table %s.", spell.Count(o.Files, "file"), spell.Size(o.Bytes), report.Table)
	case statement.Exported:
		return "To open it in CarbonData, run: " + o.Next[0]
	case statement.NotFound:
		return fmt.Sprintf("%s %s does not exist.", capitalized(o.Kind), o.Name)
	case statement.Using:
		return fmt.Sprintf("Using %s %s.", o.Kind, o.Name)
	case statement.Dropped:
		return droppedMessage(o)
	case statement.LabelRepeated:
		return fmt.Sprintf("The label %q is already loaded into %s; nothing was done.", o.Label, report.Table)
	case statement.NoNewFiles:
		return fmt.Sprintf("No new files for %s; nothing was done.", report.Table)
	case statement.Restored:
		return restoredMessage(o, report.Table)
	case statement.NothingToCompact:
		reason := "too few segments qualify for COMPACTION_LEVEL_THRESHOLD"
		if o.Major {
			reason = "it has no two neighboring segments that qualify and stay below MAJOR_COMPACTION_SIZE"
		}
		return fmt.Sprintf("Nothing to compact in %s: %s.", report.Table, reason)
	case statement.SegmentsDeleted:
		return fmt.Sprintf("Deleted %s from %s: %s. The files stay until CLEAN FILES.", spell.Count(len(o.IDs), "segment"), report.Table, spell.List(o.IDs))
	case statement.RowsDeleted:
		return fmt.Sprintf("Deleted %s from %s%s.", spell.Count(o.Deleted, "row"), report.Table, blocksText(coordinator.Changes(o)))
	case statement.RowsUpdated:
		return fmt.Sprintf("Updated %s in %s%s.", spell.Count(o.Updated, "row"), report.Table, blocksText(coordinator.Changes(o)))
	case statement.Cleaned:
		return cleanedMessage(o, report.DryRun)
	case statement.Explained:
		return fmt.Sprintf("Reads %s, %s and %s, in %s.",
			keptOf(o.Blocks, "block"), keptOf(o.Blocklets, "blocklet"), keptOf(o.Pages, "page"), spell.Count(len(o.Splits), "split"))
	default:
		return ""
	}
}

func capitalized(word string) string { return strings.ToUpper(word[:1]) + word[1:] }

func droppedMessage(dropped statement.Dropped) string {
	start := fmt.Sprintf("Dropped %s %s", dropped.Object.Kind, dropped.Object.Name)
	switch {
	case dropped.KeptAt != "":
		return start + ". It was made with LOCATION, so its files stay in " + dropped.KeptAt
	case dropped.Tables > 0:
		return start + " with " + spell.Count(dropped.Tables, "table") + "."
	default:
		return start + "."
	}
}

func restoredMessage(restored statement.Restored, table string) string {
	if !restored.Changed {
		return fmt.Sprintf("Table %s is as it was at version %d; nothing was done.", table, restored.Version)
	}
	return fmt.Sprintf("Restored %s to version %d: %s brought back and %s removed.",
		table, restored.Version, spell.Count(restored.BlocksAdded, "block"), spell.Digits(int64(restored.BlocksRemoved)))
}

func cleanedMessage(cleaned statement.Cleaned, dryRun bool) string {
	verb := "Deleted"
	if dryRun {
		verb = "Dry run: would delete"
	}
	text := fmt.Sprintf("%s %s (%s).", verb, spell.Count(cleaned.Files, "file"), spell.Size(cleaned.Bytes))
	if cleaned.Uploads > 0 {
		text = fmt.Sprintf("%s and %s.", strings.TrimSuffix(text, "."), spell.Count(cleaned.Uploads, "unfinished upload"))
	}
	if cleaned.RetainedFiles > 0 {
		text += fmt.Sprintf(" Files removed from the table in the last %s stay for its readers, unless 'force'='true'.", periodText(cleaned.Retention))
	}
	return text
}

func periodText(period time.Duration) string {
	const day = 24 * time.Hour
	if period%day == 0 {
		return spell.Count(int64(period/day), "day")
	}
	return period.String()
}

func keptOf(count query.Count, noun string) string {
	return spell.Digits(int64(count.Kept)) + " of " + spell.Count(count.Total, noun)
}
