package table

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A table's configuration holds its properties under propertyPrefix.
const (
	propertyPrefix   = "carbonload."
	formatVersionKey = propertyPrefix + "format_version"
	formatVersion    = "1"
)

// checkFormat refuses a table that this program did not make, or whose files it may not know.
func checkFormat(metadata *delta.Metadata) error {
	switch version, ok := metadata.Configuration[formatVersionKey]; {
	case !ok:
		return fmt.Errorf("this Delta table was not created by carbonload: it has no %s", formatVersionKey)
	case version != formatVersion:
		return fmt.Errorf("the table has %s %.40q, and this program knows only version %s: upgrade carbonload",
			formatVersionKey, version, formatVersion)
	}
	return nil
}

func definitionOf(metadata *delta.Metadata) (schema.Table, BlockSchema, error) {
	whole, err := delta.DecodeSchema(metadata.SchemaString)
	if err != nil {
		return schema.Table{}, BlockSchema{}, fmt.Errorf("the table's schema: %w", err)
	}
	definition, stored := schema.Table{Comment: metadata.Description}, BlockSchema(whole)
	for _, name := range metadata.PartitionColumns {
		i := placeOf(stored.Columns, name)
		if i < 0 {
			return schema.Table{}, BlockSchema{}, fmt.Errorf("the table's schema lacks the partition column %.100q", name)
		}
		if stored.forbidsNull([]string{name}) {
			return schema.Table{}, BlockSchema{}, fmt.Errorf("carbonload cannot enforce NOT NULL on the partition column %.100q", name)
		}
		definition.PartitionBy = append(definition.PartitionBy, stored.Columns[i])
		stored.Columns = slices.Delete(stored.Columns, i, i+1)
	}
	definition.Columns = inLowerCase(stored.Columns)
	for key, value := range metadata.Configuration {
		if name, ours := strings.CutPrefix(key, propertyPrefix); ours && key != formatVersionKey {
			if definition.Properties == nil {
				definition.Properties = map[string]string{}
			}
			definition.Properties[name] = value
		}
	}
	return definition, stored, nil
}

func placeOf(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == name })
}

func inLowerCase(columns []schema.Column) []schema.Column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].Name, columns[i].Type.Fields = strings.ToLower(columns[i].Name), inLowerCase(columns[i].Type.Fields)
	}
	return columns
}

func newMetadata(definition schema.Table) delta.Metadata {
	metadata := delta.Metadata{SchemaString: delta.EncodeSchema(definition.AllColumns())}
	for _, column := range definition.PartitionBy {
		metadata.PartitionColumns = append(metadata.PartitionColumns, column.Name)
	}
	return withProperties(metadata, definition)
}

// withProperties returns metadata with this definition's properties and comment. Other engines' settings stay.
func withProperties(metadata delta.Metadata, definition schema.Table) delta.Metadata {
	configuration := map[string]string{delta.LogCleanupKey: "false"}
	maps.Copy(configuration, metadata.Configuration)
	maps.DeleteFunc(configuration, func(key, _ string) bool { return strings.HasPrefix(key, propertyPrefix) })
	for name, value := range definition.Properties {
		configuration[propertyPrefix+name] = value
	}
	configuration[formatVersionKey] = formatVersion
	metadata.Configuration, metadata.Description = configuration, definition.Comment
	return metadata
}
