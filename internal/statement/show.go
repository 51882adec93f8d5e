package statement

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) showDatabases(ctx context.Context) error {
	names, err := s.catalog.Databases(ctx)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, name := range names {
		rows = append(rows, []any{name})
	}
	return s.show([]string{"database"}, rows)
}

func (s *script) showTables(ctx context.Context, show *ddl.ShowTables) error {
	database := cmp.Or(show.Database, s.database)
	if found, err := s.catalog.HasDatabase(ctx, database); err != nil {
		return err
	} else if !found && database != s.database {
		return noDatabase(database)
	}
	names, err := s.catalog.Tables(ctx, database)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, name := range names {
		rows = append(rows, []any{database, name})
	}
	return s.show([]string{"database", "table"}, rows)
}

func (s *script) showCreateTable(ctx context.Context, show *ddl.ShowCreateTable, report *Report) error {
	snapshot, err := s.open(ctx, show.Table, report)
	if err != nil {
		return err
	}
	name, location := s.qualified(show.Table), snapshot.Location
	if location == s.catalog.Folder(name) {
		location = ""
	}
	return s.show([]string{"create_table"}, [][]any{{SQL(ddl.FormatCreateTable(name, snapshot.Definition, location))}})
}

// showSegments lists the highest id first, as CarbonData does.
func (s *script) showSegments(ctx context.Context, show *ddl.ShowSegments, report *Report) error {
	snapshot, err := s.open(ctx, show.Table, report)
	if err != nil {
		return err
	}
	var rows [][]any
	for _, segment := range slices.Backward(snapshot.Segments()) {
		if int64(len(rows)) == show.Limit {
			break
		}
		if segment.Cleaned && !show.History {
			continue
		}
		var started, took any
		if !segment.Started.IsZero() {
			started, took = segment.Started, segment.Took
		}
		rows = append(rows, []any{
			segment.ID, segment.Status.String(), started, took,
			knownCount(segment.Rows), int64(len(segment.Blocks)), Bytes(segment.Size), append(Names{}, snapshot.PartitionNames(segment.Blocks)...),
		})
	}
	return s.show([]string{"id", "status", "start_time", "time_taken", "rows", "blocks", "size", "partitions"}, rows)
}

func (s *script) showPartitions(ctx context.Context, show *ddl.ShowPartitions, report *Report) error {
	snapshot, err := s.open(ctx, show.Table, report)
	if err != nil {
		return err
	}
	columns := snapshot.Definition.PartitionBy
	if len(columns) == 0 {
		return failure.Usage.Errorf("the table is not PARTITIONED BY anything; SHOW BLOCKS lists the ranges of its loads")
	}
	tallies := map[string]tally{}
	for _, block := range snapshot.Blocks {
		name := table.PartitionName(columns, block.PartitionValues)
		sum := tallies[name]
		sum.add(block)
		tallies[name] = sum
	}
	var rows [][]any
	for _, name := range slices.Sorted(maps.Keys(tallies)) {
		rows = append(rows, []any{name, knownCount(tallies[name].rows), tallies[name].blocks, tallies[name].size})
	}
	return s.show([]string{"partition", "rows", "blocks", "size"}, rows)
}

func (s *script) showBlocks(ctx context.Context, show *ddl.ShowBlocks, report *Report) error {
	snapshot, err := s.open(ctx, show.Table, report)
	if err != nil {
		return err
	}
	settings, err := snapshot.Definition.Settings()
	if err != nil {
		return failure.Usage.Mark(err)
	}
	key := leadingKey(snapshot.Definition, settings)
	err = s.Output.Header([]string{"path", "segment", "partition", "rows", "pages", "size", "fill", "key_range", "hdfs_block_size"})
	if err != nil {
		return err
	}
	for _, block := range snapshot.Blocks {
		var hdfsBlockSize any
		if location := snapshot.Locate(block); s.Store.Capabilities(location).BlockSizes {
			info, err := s.Store.Stat(ctx, location)
			if err != nil {
				return err
			}
			hdfsBlockSize = Bytes(info.BlockSize)
		}
		var rangeNumber, pages any
		if block.Segment != table.ExternalSegment {
			rangeNumber, pages = int64(block.Range), int64(block.Pages)
		}
		err := s.Output.Row([]any{
			block.Path, block.Segment, rangeNumber, knownCount(block.Rows), pages, Bytes(block.Size),
			Fill(float64(block.Size) / float64(settings.BlockSize)), keyBounds(block, key), hdfsBlockSize,
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// leadingKey returns the column that a table's blocks are cut by, or nil.
func leadingKey(definition schema.Table, settings schema.Settings) *schema.Column {
	switch {
	case settings.RangeColumn >= 0:
		return &definition.AllColumns()[settings.RangeColumn]
	case len(settings.SortColumns) > 0:
		return &definition.AllColumns()[settings.SortColumns[0]]
	default:
		return nil
	}
}

func keyBounds(block table.Block, key *schema.Column) any {
	if key == nil {
		return nil
	}
	bounds := block.Bounds([]schema.Column{*key})[0]
	if bounds.Min == nil || bounds.Max == nil {
		return nil
	}
	return KeyBounds{Column: *key, Min: bounds.Min, Max: bounds.Max}
}

// tally adds up blocks. Its rows are negative once a block's are unknown.
type tally struct {
	rows, blocks int64
	size         Bytes
}

func (t *tally) add(block table.Block) {
	t.blocks++
	t.size += Bytes(block.Size)
	if t.rows < 0 || block.Rows < 0 {
		t.rows = -1
	} else {
		t.rows += block.Rows
	}
}

// knownCount makes NULL of a count that another engine did not record.
func knownCount(n int64) any {
	if n < 0 {
		return nil
	}
	return n
}
