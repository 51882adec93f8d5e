package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Definition is a table as CarbonData will know it. It takes the same packed rows as the table that it was made from.
type Definition struct {
	schema.Table
	// SameOrder says that rows which are sorted for that table are sorted by these SORT_COLUMNS too.
	SameOrder bool
	// Warnings say where the two differ.
	Warnings []string
}

var (
	// droppedProperties mean nothing to CarbonData, or would say of the files what is not so.
	droppedProperties = []string{"parquet_writer_version", "flat_folder", "inverted_index", "no_inverted_index"}
	// listProperties name columns. CarbonData removes their spaces only when it parses a statement.
	listProperties = []string{"range_column", "long_string_columns", "local_dictionary_include", "local_dictionary_exclude", "column_meta_cache"}
)

// Define returns the nearest to a table that CarbonData can have.
func Define(from schema.Table) (Definition, error) {
	settings, err := from.Settings()
	if err != nil {
		return Definition{}, failure.Usage.Mark(err)
	}
	d := Definition{SameOrder: true}
	d.Columns, d.PartitionBy = d.convert(from.Columns), d.convert(from.PartitionBy)
	d.setProperties(from, settings)
	d.setSortColumns(settings)
	return d, nil
}

func (d *Definition) convert(columns []schema.Column) (converted []schema.Column) {
	for _, column := range columns {
		was := column.Type
		if column.Name, column.Type = strings.ToLower(column.Name), widen(was); column.Type.String() != was.String() {
			d.Warnings = append(d.Warnings, fmt.Sprintf("CarbonData has no TINYINT, so the column %s is exported as %s", column.Name, column.Type))
		}
		converted = append(converted, column)
	}
	return converted
}

func widen(t schema.Type) schema.Type {
	if t.Kind == schema.Byte {
		t.Kind = schema.Short
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = widen(t.Fields[i].Type)
	}
	return t
}

// setProperties spells them as CarbonData's CREATE TABLE would have stored them.
func (d *Definition) setProperties(from schema.Table, settings schema.Settings) {
	p := map[string]string{"comment": from.Comment}
	maps.Copy(p, from.Properties)
	for _, name := range droppedProperties {
		delete(p, name)
	}
	for _, name := range listProperties {
		if list := strings.Join(strings.Fields(strings.ToLower(p[name])), ""); list != "" {
			p[name] = list
		} else {
			delete(p, name)
		}
	}
	for name, size := range map[string]int64{"table_blocksize": settings.BlockSize, "table_blocklet_size": settings.BlockletSize, "table_page_size_inmb": settings.PageSize} {
		if _, given := p[name]; given {
			p[name] = strconv.FormatInt(size>>20, 10)
		}
	}
	if settings.DictionaryThreshold == 0 {
		delete(p, "local_dictionary_threshold")
	}
	if settings.GlobalSortPartitions == 0 {
		delete(p, "global_sort_partitions")
	}
	p["local_dictionary_enable"] = strconv.FormatBool(!strings.EqualFold(strings.TrimSpace(p["local_dictionary_enable"]), "false"))
	p["carbon.column.compressor"] = string(settings.Compressor)
	d.Properties = p
}

// setSortColumns leaves out the BOOLEAN ones, whose NULLs CarbonData would read as false.
func (d *Definition) setSortColumns(settings schema.Settings) {
	var names []string
	all := d.AllColumns()
	for i, place := range settings.SortColumns {
		if column := all[place]; column.Type.Kind != schema.Boolean {
			d.SameOrder, names = d.SameOrder && i == len(names), append(names, column.Name)
		} else {
			d.Warnings = append(d.Warnings, fmt.Sprintf("the export's SORT_COLUMNS leave out %s, since CarbonData reads NULL in a BOOLEAN sort column as false; "+
				"ADD SEGMENT needs a table that is not sorted by it either", column.Name))
		}
	}
	d.Properties["sort_columns"], d.Properties["sort_scope"] = strings.Join(names, ","), string(settings.SortScope)
	if len(names) == 0 {
		d.Properties["sort_scope"] = string(schema.NoSort)
	}
}

// columns returns the columns as every file lists them.
func (d *Definition) columns() []format.Column {
	settings, _ := d.Settings() // Define has checked them.
	return format.ColumnsOf(d.Table, settings)
}

func (d *Definition) root(id string, stamp int64) format.Root {
	t := format.Table{ID: id, Columns: d.columns(), Evolution: format.Evolution{History: []format.Change{{Time: stamp}}}, Properties: d.Properties}
	all := d.AllColumns()
	var partitionBy []format.Column
	for i := range t.Columns {
		column := &t.Columns[i]
		if column.Ordinal < 0 {
			continue
		}
		if comment := all[column.Ordinal].Comment; comment != "" {
			properties := format.Properties{"comment": comment}
			maps.Copy(properties, column.Properties)
			column.Properties = properties
		}
		if int(column.Ordinal) >= len(d.Columns) {
			partitionBy = append(partitionBy, *column)
		}
	}
	if len(partitionBy) > 0 {
		slices.SortFunc(partitionBy, func(a, b format.Column) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
		t.Partitioning = &format.Partitioning{Columns: partitionBy, Kind: format.HivePartitions}
	}
	return format.Root{Table: t}
}
