package export

import (
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/fit"
	"github.com/carbonload/carbonload/pkg/schema"
)

// BlockFolder returns the folder of the blocks with these values, which are as table.PartitionOf gives them.
// It is spelled as Hive does, so that CarbonData's own loads find the same one. Only a TIMESTAMP keeps
// its zone, without which it would match other rows in each session.
func BlockFolder(partitionBy []schema.Column, values map[string]*string) string {
	if len(partitionBy) == 0 {
		return SegmentFolder
	}
	return strings.Join(partitionSpecs(partitionBy, values, escapeForHive), "/")
}

// partitionSpecs returns name=value for each column.
func partitionSpecs(partitionBy []schema.Column, values map[string]*string, escape func(string) string) (specs []string) {
	for _, column := range partitionBy {
		text := fit.NullPartition
		if value := values[column.Name]; value != nil {
			text = *value
			if column.Type.Kind == schema.Double && strings.Trim(text, "-0123456789") == "" {
				text += ".0"
			}
		}
		specs = append(specs, strings.ToLower(column.Name)+"="+escape(text))
	}
	return specs
}

func escapeForHive(text string) string {
	var escaped strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || strings.IndexByte("\"#%'*/:=?\\\x7f{[]^", b) >= 0 {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// escapeForSegment spells a value for the segment file. REFRESH TABLE takes it from there as it stands, up to any "=".
func escapeForSegment(text string) string {
	if strings.Contains(text, "=") {
		return escapeForHive(text)
	}
	return text
}
