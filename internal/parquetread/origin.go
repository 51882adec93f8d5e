package parquetread

import (
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// origin is what a footer says about the program that wrote the file, as far as that changes what its values mean.
type origin struct {
	createdBy               string
	sparkVersion, sparkZone string
	// Spark sets these when it was told to write the calendar of its old releases.
	legacyDateTime, legacyInt96 bool
	arrowSchema                 string
}

// note takes a key and a value of the footer, and reports whether it keeps the value.
func (o *origin) note(key, value string) bool {
	switch key {
	case "org.apache.spark.version":
		o.sparkVersion = value
	case "org.apache.spark.timeZone":
		o.sparkZone = value
	case "org.apache.spark.legacyDateTime":
		o.legacyDateTime = true
	case "org.apache.spark.legacyINT96":
		o.legacyInt96 = true
	case "ARROW:schema":
		o.arrowSchema = value
	default:
		return false
	}
	return true
}

// hasLegacyCalendar reports whether a leaf's dates or instants are in Spark's hybrid calendar.
// As in Spark, the keys count only in a file that gives Spark's version.
func (o *origin) hasLegacyCalendar(n *node) bool {
	var major, minor int
	if parsed, _ := fmt.Sscanf(o.sparkVersion, "%d.%d", &major, &minor); parsed == 0 {
		return false
	}
	if n.physical == format.Int96 {
		return o.legacyInt96 || slices.Compare([]int{major, minor}, []int{3, 1}) < 0
	}
	return o.legacyDateTime || major < 3
}

// markLocalInt96 finds the INT96 leaves that hold the time on a wall clock. The type cannot say so itself,
// so they are taken for instants, as Spark and Hive write them, unless the writer is known to mean otherwise.
func (o *origin) markLocalInt96(leaves []*node) {
	if o.sparkVersion != "" || !slices.ContainsFunc(leaves, func(n *node) bool { return n.physical == format.Int96 }) {
		return
	}
	isImpala := strings.HasPrefix(o.createdBy, "impala")
	zoneless := zonelessArrowLeaves(o.arrowSchema, len(leaves))
	for i, n := range leaves {
		n.localInt96 = isImpala || zoneless != nil && zoneless[i]
	}
}
