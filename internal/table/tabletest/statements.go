package tabletest

import (
	"cmp"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/table/gc"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Statement is a change that starts from a snapshot.
type Statement func(Fixture, *table.Snapshot) error

// Try carries out a statement from the newest version.
func (f Fixture) Try(statement Statement) error {
	f.Helper()
	return statement(f, f.Open())
}

// Run carries out statements in turn, each from the newest version.
func (f Fixture) Run(statements ...Statement) {
	f.Helper()
	for _, statement := range statements {
		Must(f, f.Try(statement))
	}
}

// writeBlocks writes a block for each spec, which is "letters" or "partition:letters".
func (f Fixture) writeBlocks(s *table.Snapshot, load *table.Load, specs []string) (blocks []table.Block, err error) {
	for i, spec := range specs {
		cut := strings.LastIndexByte(spec, ':')
		letters := spec[cut+1:]
		folder, values, err := table.PartitionOf(s.Definition.PartitionBy, row.AppendBytes(nil, []byte(spec[:max(cut, 0)])))
		if err != nil {
			return nil, err
		}
		block := table.Block{
			Path: loaddir.BlockPath(folder, load.ID(), 0, i, "test"),
			Size: int64(len(letters)), Rows: int64(len(letters)), Pages: 1, PartitionValues: values, Index: i,
		}
		if err := storage.WriteFile(f.Context(), f.Store, s.Locate(block), []byte(letters)); err != nil {
			return nil, err
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}

// Begin starts a load and writes its blocks. The load is closed when the test ends.
func (f Fixture) Begin(specs ...string) (*table.Load, table.Edit) {
	f.Helper()
	snapshot := f.Open()
	load, err := snapshot.Begin(f.Context())
	Must(f, err)
	f.Cleanup(func() { _ = load.Close(f.Context()) })
	blocks, err := f.writeBlocks(snapshot, load, specs)
	Must(f, err)
	return load, table.Edit{Adds: blocks}
}

// Commit does what a coordinator does: it writes blocks and commits the edit made of them.
func (f Fixture) Commit(s *table.Snapshot, specs []string, edit func([]table.Block) table.Edit) (segment string, err error) {
	load, err := s.Begin(f.Context())
	if err != nil {
		return "", err
	}
	defer load.Close(f.Context())
	blocks, err := f.writeBlocks(s, load, specs)
	if err != nil {
		return "", err
	}
	return load.Commit(f.Context(), edit(blocks))
}

// Load commits an edit with these blocks.
func Load(edit table.Edit, specs ...string) Statement {
	return func(f Fixture, s *table.Snapshot) error {
		_, err := f.Commit(s, specs, func(blocks []table.Block) table.Edit {
			made := edit
			made.Adds = blocks
			return made
		})
		return err
	}
}

// Append adds these blocks.
func Append(specs ...string) Statement { return Load(table.Edit{}, specs...) }

// Overwrite replaces the partitions of these blocks.
func Overwrite(specs ...string) Statement {
	return func(f Fixture, s *table.Snapshot) error {
		_, err := f.Commit(s, specs, func(blocks []table.Block) table.Edit {
			return table.Edit{Adds: blocks, Removes: s.OverwriteScope(blocks, nil)}
		})
		return err
	}
}

// Delete deletes segments.
func Delete(ids ...string) Statement {
	return func(f Fixture, s *table.Snapshot) error { return s.DeleteSegments(f.Context(), ids) }
}

// Merge merges segments by copying their blocks, and returns the new segment's id.
func (f Fixture) Merge(s *table.Snapshot, choice *compact.Choice) (segment string, err error) {
	var specs []string
	for _, block := range choice.Blocks {
		letters, err := storage.ReadFile(f.Context(), f.Store, s.Locate(block))
		if err != nil {
			return "", err
		}
		specs = append(specs, *cmp.Or(block.PartitionValues["p"], new(""))+":"+string(letters))
	}
	return f.Commit(s, specs, func(blocks []table.Block) table.Edit { return choice.Edit(blocks, time.Now()) })
}

// Compact merges these segments.
func Compact(ids ...string) Statement {
	return func(f Fixture, s *table.Snapshot) error {
		choice, err := compact.Custom(s, ids)
		if err == nil {
			_, err = f.Merge(s, choice)
		}
		return err
	}
}

// AddColumn adds an INT column.
func AddColumn(name string) Statement {
	return func(f Fixture, s *table.Snapshot) error {
		return s.Alter(f.Context(), Widened(s.Definition, Column(name, schema.Int)))
	}
}

// SetProperty makes this the table's only property.
func SetProperty(name, value string) Statement {
	return func(f Fixture, s *table.Snapshot) error {
		definition := s.Definition
		definition.Properties = map[string]string{name: value}
		return s.Alter(f.Context(), definition)
	}
}

// Clean is a forced CLEAN FILES.
func Clean(f Fixture, s *table.Snapshot) error {
	_, err := gc.Clean(f.Context(), f.Store, s, gc.Options{Force: true})
	return err
}

// Drop is DROP TABLE.
func Drop(f Fixture, _ *table.Snapshot) error { return gc.Drop(f.Context(), f.Store, f.Location) }
