package coordinator

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// Change deletes or updates some of a table's rows.
type Change struct {
	// Name is "database.table", for logs.
	Name  string
	Table *table.Snapshot
	// Operation names the change in the table's history.
	Operation string
	// Match says, by the log alone, whether some rows of a block may be among them, and whether all must.
	Match func(table.Block) (some, all bool)
	// Filter passes them. Its Input has only the columns that it needs.
	Filter expr.Spec
	// Set has new values by place among the table's columns. If it is empty, the rows are deleted.
	Set map[int]ddl.Expr
}

// Change commits nothing if no row matches. It fails with table.ErrOutdated if another change was quicker.
func (c *Coordinator) Change(ctx context.Context, change Change) (result Result, err error) {
	j := &job{env: c, name: change.Name, table: change.Table, options: blockOptions(), started: time.Now(), result: Result{Changes: &Changes{}}}
	defer j.finish(ctx, &result)
	work, err := j.planChange(change)
	switch {
	case err != nil:
	case len(work.unsure) == 0 && (len(change.Set) == 0 || len(work.sure) == 0): // It needs neither workers nor a work folder.
		if err = work.run(ctx); err == nil && len(j.revision.dropped) > 0 {
			err = j.table.Delete(ctx, work.edit())
		}
	default:
		err = j.run(ctx, func() (table.Edit, error) { return work.edit(), nil })
	}
	return j.result, err
}

// changeJob is a Change on its way.
type changeJob struct {
	*job
	change Change
	// All the rows of the blocks in sure match, and those of the blocks in unsure must be counted.
	sure, unsure []table.Block
	// moves says that updated rows may belong in another place, and so are loaded anew.
	moves bool
}

func (j *job) planChange(change Change) (*changeJob, error) {
	defer j.timePhase("plan")()
	c := &changeJob{job: j, change: change}
	j.revision = &revision{work: c.run, reads: func(block table.Block) bool {
		some, _ := change.Match(block)
		return some
	}}
	if err := j.planRows(nil, nil); err != nil {
		return nil, err
	}
	for place := range change.Set {
		c.moves = c.moves || slices.Contains(j.plan.SortKey, place) || slices.Contains(j.plan.RangeKey, place)
	}
	for _, block := range j.table.Blocks {
		if some, all := change.Match(block); all && block.Rows >= 0 {
			c.sure = append(c.sure, block)
		} else if some {
			c.unsure = append(c.unsure, block)
		}
	}
	_, err := expr.Compile(*c.updatedRows())
	return c, err
}

func (c *changeJob) run(ctx context.Context) error {
	matches, err := c.countMatches(ctx)
	if err != nil {
		return err
	}
	var changes []blockChange
	var touched []table.Block
	var rows int64
	inPlace := len(c.change.Set) > 0 && !c.moves
	for _, block := range c.table.Blocks {
		if count := matches[block.Path]; count > 0 {
			change := blockChange{Block: block, loses: count}
			if inPlace {
				change.loses = 0
			}
			changes, touched, rows = append(changes, change), append(touched, block), rows+count
		}
	}
	if len(c.change.Set) > 0 {
		c.result.Changes.Updated = rows
	} else {
		c.result.Changes.Deleted = rows
	}
	if inPlace {
		all := c.updatedRows()
		all.KeepOthers = true
		return c.rewrite(ctx, changes, all, nil)
	}
	if err := c.rewrite(ctx, changes, c.otherRows(), nil); err != nil || !c.moves || rows == 0 {
		return err
	}
	return c.explainBadRow(c.loadUpdated(ctx, touched, rows))
}

// countMatches returns the count of matching rows by the path of their block.
func (c *changeJob) countMatches(ctx context.Context) (map[string]int64, error) {
	matches := map[string]int64{}
	for _, block := range c.sure {
		matches[block.Path] = block.Rows
	}
	if len(c.unsure) == 0 {
		return matches, nil
	}
	step, err := c.newStep(&c.change.Filter)
	if err != nil {
		return nil, err
	}
	// Its rows are only counted, so they need not be the table's.
	input := &step.plan.Input
	input.Columns, input.PartitionColumns, input.LongStrings = c.change.Filter.Input[:1], 0, nil
	step.plan.SortKey, step.plan.RangeKey = nil, nil
	if err := step.takeBlocks(ctx, c.unsure); err != nil {
		return nil, err
	}
	each := make([]int, len(c.unsure))
	for i := range each {
		each[i] = i
	}
	if err := step.readStretches(ctx, each, checking(task.Bounds{Ranges: 1})); err != nil {
		return nil, err
	}
	for i, block := range c.unsure {
		matches[block.Path] = step.result.PartitionRows[i]
	}
	return matches, nil
}

// wholeRows returns a query of the matching rows as they are.
func (c *changeJob) wholeRows() *expr.Spec {
	query := c.change.Filter
	query.Input, query.Select = c.table.Definition.AllColumns(), nil
	for _, column := range query.Input {
		query.Select = append(query.Select, ddl.Expr{Kind: ddl.ColumnExpr, Name: strings.ToLower(column.Name)})
	}
	return &query
}

// otherRows returns a query of the rows for which the condition is false or NULL.
func (c *changeJob) otherRows() *expr.Spec {
	truth := func(text string) ddl.Expr {
		return ddl.Expr{Kind: ddl.LiteralExpr, Literal: ddl.Literal{Kind: ddl.BooleanLiteral, Text: text}}
	}
	query, matches := c.wholeRows(), truth("true")
	if query.Where != nil {
		matches = *query.Where
	}
	query.Where = &ddl.Expr{Kind: ddl.CallExpr, Name: "when", Args: []ddl.Expr{matches, truth("false"), truth("true")}}
	return query
}

// updatedRows returns a query of the matching rows with their new values, which alone are held to the limit of a string.
func (c *changeJob) updatedRows() *expr.Spec {
	query := c.wholeRows()
	query.Target = query.Input
	for place := range query.Input {
		value, isSet := c.change.Set[place]
		if isSet {
			query.Select[place] = value
		}
		if !isSet || slices.Contains(c.plan.Settings.LongStringColumns, place) {
			query.LongStrings = append(query.LongStrings, place)
		}
	}
	return query
}

// loadUpdated loads the new versions of this many rows of some blocks.
func (c *changeJob) loadUpdated(ctx context.Context, from []table.Block, rows int64) error {
	if settings := c.plan.Settings; settings.GlobalSortPartitions == 0 {
		var size, all int64
		for _, block := range from {
			size, all = size+block.Size, all+max(block.Rows, 1)
		}
		share := min(1, float64(rows)/float64(all))
		c.plan.Settings.GlobalSortPartitions = rangepart.Count(int64(share*float64(size)), settings.BlockSize, settings.BlockletSize, c.options.ScaleFactor)
	}
	c.plan.Input.Query = c.updatedRows()
	if err := c.takeBlocks(ctx, from); err != nil {
		return err
	}
	return c.loadRows(ctx)
}

func (c *changeJob) edit() table.Edit {
	edit := table.Edit{Kind: table.Deletion}
	if len(c.blocks) > 0 {
		edit = table.Edit{Kind: table.Write, Adds: c.blocks, Started: c.started}
	}
	return c.revision.amend(edit, c.change.Operation)
}
