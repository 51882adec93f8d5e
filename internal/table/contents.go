package table

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Contents is what a reader needs of a table at one version.
type Contents struct {
	Location string
	// Columns include those of PartitionBy, and are in the order of SELECT *.
	Columns, PartitionBy []schema.Column
	// LongStrings names the columns of LONG_STRING_COLUMNS.
	LongStrings []string
	Blocks      []Block
}

// Contents returns the snapshot's rows.
func (s *Snapshot) Contents() *Contents {
	contents := &Contents{Location: s.Location, Columns: s.Definition.AllColumns(), PartitionBy: s.Definition.PartitionBy, Blocks: s.Blocks}
	settings, _ := s.Definition.Settings() // Reading needs none of them.
	for _, place := range settings.LongStringColumns {
		contents.LongStrings = append(contents.LongStrings, contents.Columns[place].Name)
	}
	return contents
}

// Locate returns the absolute location of a block.
func (c *Contents) Locate(block Block) string { return storage.Join(c.Location, block.Path) }

// ReadContents reads the newest version of any engine's Delta table, or fails with ErrNotFound.
func ReadContents(ctx context.Context, store storage.Store, location string) (*Contents, error) {
	state, err := readLog(ctx, delta.Log{Store: store, Table: location})
	if err != nil {
		return nil, err
	}
	contents := &Contents{Location: location, Blocks: blocksOf(state)}
	if err = state.CheckReadable(); err == nil {
		err = contents.setColumns(state.Metadata)
	}
	if err != nil {
		return nil, failure.BadInput.Errorf("%q: %w", location, err)
	}
	return contents, nil
}

// setColumns keeps the capitals of partition columns, as a Definition does, since blocks' values go by them.
func (c *Contents) setColumns(metadata *delta.Metadata) error {
	whole, err := delta.DecodeSchemaToRead(metadata.SchemaString)
	if err != nil {
		return fmt.Errorf("the table's schema: %w", err)
	}
	c.Columns = inLowerCase(whole.Columns)
	for _, name := range metadata.PartitionColumns {
		i := placeOf(whole.Columns, name)
		if i < 0 {
			return fmt.Errorf("the table's schema lacks the partition column %.100q", name)
		}
		c.Columns[i].Name = name
		c.PartitionBy = append(c.PartitionBy, c.Columns[i])
	}
	return nil
}
