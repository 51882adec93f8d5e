package export

import (
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

// NextStatements returns CarbonData's statements that open an export as a table of this name, and that add its rows to one.
// There is only the first for a table with partitions or without rows.
func NextStatements(name, location string, partitioned, hasRows bool) []string {
	quote := strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace
	open := fmt.Sprintf("CREATE EXTERNAL TABLE `%s` STORED AS carbondata LOCATION '%s'", name, quote(location))
	if partitioned || !hasRows {
		return []string{open}
	}
	return []string{open, fmt.Sprintf("ALTER TABLE `%s` ADD SEGMENT OPTIONS ('path'='%s', 'format'='carbon')", name, quote(storage.Join(location, SegmentFolder)))}
}
