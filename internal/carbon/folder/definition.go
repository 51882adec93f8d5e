package folder

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Columns returns those of SELECT *, which has the partition columns last, and the names of the long strings among them.
func (t *Table) Columns() (columns, partitionBy []schema.Column, longStrings []string) {
	for _, node := range t.columns {
		column := schema.Column{Name: node.OwnName(), Type: node.SchemaType(), Comment: node.Properties["comment"]}
		if t.partitionPlace(column) < 0 {
			columns = append(columns, column)
		} else {
			partitionBy = append(partitionBy, column)
		}
		if node.Type == format.TypeLongString {
			longStrings = append(longStrings, column.Name)
		}
	}
	slices.SortFunc(partitionBy, func(a, b schema.Column) int { return t.partitionPlace(a) - t.partitionPlace(b) })
	return columns, partitionBy, longStrings
}

func (t *Table) partitionPlace(column schema.Column) int {
	if t.Stored.Partitioning == nil || t.Stored.Partitioning.Kind != format.HivePartitions {
		return -1
	}
	return slices.IndexFunc(t.Stored.Partitioning.Columns, func(by format.Column) bool { return strings.EqualFold(by.Name, column.Name) })
}

// takenOver are the properties that mean the same here, each after those that it depends on.
var takenOver = []string{
	"long_string_columns", "sort_columns", "sort_scope", "range_column", "global_sort_partitions",
	"table_blocksize", "table_blocklet_size", "table_page_size_inmb", "carbon.column.compressor",
	"local_dictionary_include", "local_dictionary_exclude", "dateformat", "timestampformat",
}

// Definition returns a table like this one. The warnings name the properties that it could not take.
func (t *Table) Definition() (table schema.Table, warnings []string) {
	var longStrings []string
	table.Columns, table.PartitionBy, longStrings = t.Columns()
	table.Comment, table.Properties = t.Stored.Properties["comment"], map[string]string{}
	given := map[string]string{}
	maps.Copy(given, t.Stored.Properties)
	given["long_string_columns"] = strings.Join(longStrings, ",")
	if _, stated := given["sort_columns"]; !stated {
		given["sort_columns"] = t.flaggedSortColumns()
	}
	if strings.EqualFold(given["sort_scope"], string(schema.LocalSort)) && len(table.PartitionBy) > 0 {
		given["sort_scope"] = string(schema.GlobalSort)
		warnings = append(warnings, "SORT_SCOPE is GLOBAL_SORT in place of LOCAL_SORT, which a partitioned table cannot have")
	}
	if given["bucket_columns"] != "" {
		warnings = append(warnings, "BUCKET_COLUMNS is not taken over: tables have no bucketing")
	}
	for _, name := range takenOver {
		if given[name] == "" {
			continue
		}
		table.Properties[name] = given[name]
		if _, err := table.Settings(); err != nil {
			delete(table.Properties, name)
			warnings = append(warnings, fmt.Sprintf("a property is not taken over: %v", err))
		}
	}
	return table, warnings
}

// flaggedSortColumns is for files without a schema, which have no properties.
func (t *Table) flaggedSortColumns() string {
	var names []string
	for _, column := range t.Stored.Columns {
		if column.Properties["sort_columns"] == "true" && !column.Dropped {
			names = append(names, column.Name)
		}
	}
	return strings.Join(names, ",")
}
