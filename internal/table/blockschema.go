package table

import (
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// BlockSchema is what the log asks of a table's blocks. It says more than the table's definition
// only if another engine has added columns. It survives a trip through JSON.
type BlockSchema struct {
	// Columns are the stored columns in the log's spelling, which blocks and their statistics
	// must have too: some readers do not find a column whose case differs.
	Columns []schema.Column `json:"columns"`
	// NotNull lists what cannot be NULL, each as a path of names through Columns and their Fields.
	NotNull [][]string `json:"not_null,omitempty"`
}

// BlockSchema returns what the log asks of new blocks.
func (s *Snapshot) BlockSchema() BlockSchema { return s.stored }

// Check refuses rows with a NULL that the schema forbids, which would make the table unreadable for other engines.
func (b BlockSchema) Check(rows *row.Batch) error {
	whole := schema.Type{Kind: schema.Struct, Fields: b.Columns}
	for _, path := range b.NotNull {
		for i := range rows.Len() {
			if hasNull(rows.Row(i), whole, path) {
				return failure.BadInput.Errorf("the input has a NULL in %.200q, where the table's schema allows none; "+
					"give it a value, or allow NULL with the engine that added the column", strings.Join(path, "."))
			}
		}
	}
	return nil
}

// hasNull reports whether a value has a NULL at the end of a path. The members of a NULL STRUCT count
// as NULL, as they do for other engines.
func hasNull(payload []byte, t schema.Type, path []string) bool {
	if len(path) == 0 {
		return payload == nil
	}
	place := placeOf(t.Fields, path[0])
	if t.Kind == schema.Struct {
		if payload != nil {
			payload, _ = row.Next(row.Skip(payload, place))
		}
		return hasNull(payload, t.Fields[place].Type, path[1:])
	}
	for i := 0; len(payload) > 0; i++ {
		var part []byte
		if part, payload = row.Next(payload); i%len(t.Fields) == place && hasNull(part, t.Fields[place].Type, path[1:]) {
			return true
		}
	}
	return false
}

func (b BlockSchema) forbidsNull(path []string) bool {
	return slices.ContainsFunc(b.NotNull, func(p []string) bool { return slices.Equal(p, path) })
}

// admits reports whether blocks that were written for an earlier schema are right for this one.
func (b BlockSchema) admits(earlier BlockSchema) bool {
	for _, path := range b.NotNull {
		if !earlier.forbidsNull(path) {
			return false
		}
	}
	return keepsColumns(b.Columns, earlier.Columns)
}

// keepsColumns reports whether each earlier column is still there, with its type. A STRUCT may have gained members.
func keepsColumns(now, earlier []schema.Column) bool {
	types := make(map[string]schema.Type, len(now))
	for _, column := range now {
		types[column.Name] = column.Type
	}
	return !slices.ContainsFunc(earlier, func(column schema.Column) bool {
		is, was := types[column.Name], column.Type
		return is.Kind != was.Kind || is.Precision != was.Precision || is.Scale != was.Scale || !keepsColumns(is.Fields, was.Fields)
	})
}
