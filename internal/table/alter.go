package table

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Alter gives the table a new definition. Its properties and comment may change, and columns may be added
// at the end; older blocks read them as NULL. It fails with ErrConflict if the definition has changed since the snapshot.
func (s *Snapshot) Alter(ctx context.Context, definition schema.Table) error {
	kept := len(s.Definition.Columns)
	if len(definition.Columns) < kept || !sameColumns(definition.Columns[:kept], s.Definition.Columns) ||
		!sameColumns(definition.PartitionBy, s.Definition.PartitionBy) {
		return failure.Usage.Errorf("a table's columns cannot be dropped, renamed, reordered or given another type")
	}
	added, operation := definition.Columns[kept:], "SET TBLPROPERTIES"
	if len(added) > 0 {
		operation = "ADD COLUMNS"
	}
	return s.commit(ctx, operation, func(current *Snapshot) ([]delta.Action, error) {
		if !reflect.DeepEqual(current.Definition, s.Definition) {
			return nil, s.conflict("the table was altered meanwhile")
		}
		was := current.state.Metadata
		altered := withProperties(*was, definition)
		if len(added) > 0 {
			return current.addColumns(altered, added)
		}
		if altered.Description == was.Description && maps.Equal(altered.Configuration, was.Configuration) {
			return nil, nil
		}
		return []delta.Action{{Metadata: &altered}}, nil
	})
}

func sameColumns(a, b []schema.Column) bool {
	return slices.EqualFunc(a, b, func(a, b schema.Column) bool { return a.Name == b.Name && a.Type.String() == b.Type.String() })
}

// addColumns returns the actions that put columns after the stored ones, and restate each block's statistics to cover them.
func (s *Snapshot) addColumns(metadata delta.Metadata, added []schema.Column) ([]delta.Action, error) {
	whole, err := delta.DecodeSchema(metadata.SchemaString)
	if err != nil {
		return nil, err
	}
	place := len(whole.Columns)
	for place > 0 && slices.Contains(metadata.PartitionColumns, whole.Columns[place-1].Name) {
		place--
	}
	if metadata.SchemaString, err = delta.InsertColumns(metadata.SchemaString, place, added); err != nil {
		return nil, err
	}
	actions := []delta.Action{{Metadata: &metadata}}
	widened := slices.Concat(s.stored.Columns, added)
	for _, block := range s.Blocks {
		if stats := delta.WidenStats(block.Stats, s.stored.Columns, widened); stats != block.Stats {
			add := *s.state.Files[block.Path]
			add.Stats, add.DataChange = stats, false
			actions = append(actions, delta.Action{Add: &add})
		}
	}
	return actions, nil
}
