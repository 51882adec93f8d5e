package export

import (
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/schema"
)

var quote = strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace

// OpenSQL returns what opens an export in CarbonData, as a table of this name.
func OpenSQL(name, location string, from schema.Table) string {
	if len(from.PartitionBy) == 0 {
		return fmt.Sprintf("CREATE EXTERNAL TABLE `%s` STORED AS carbondata LOCATION '%s'", name, quote(location))
	}
	// Unless it is told of the partitions, CarbonData finds no rows.
	return fmt.Sprintf("CREATE EXTERNAL TABLE `%s` (%s) PARTITIONED BY (%s) STORED AS carbondata LOCATION '%s'; MSCK REPAIR TABLE `%[1]s`",
		name, declare(from.Columns), declare(from.PartitionBy), quote(location))
}

func declare(columns []schema.Column) string {
	declarations := make([]string, len(columns))
	for i, column := range columns {
		declarations[i] = fmt.Sprintf("`%s` %s", strings.ToLower(column.Name), widen(column.Type))
	}
	return strings.Join(declarations, ", ")
}

// AddSQL returns what adds the segment of an export without partitions to one of CarbonData's tables.
func AddSQL(name, location string) string {
	return fmt.Sprintf("ALTER TABLE `%s` ADD SEGMENT OPTIONS ('path'='%s', 'format'='carbon')", name, quote(storage.Join(location, SegmentFolder)))
}
