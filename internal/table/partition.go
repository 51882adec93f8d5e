package table

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// nullFolderValue stands for NULL in a folder's name, as in Hive.
	nullFolderValue = "__HIVE_DEFAULT_PARTITION__"
	// maxFolderName is the longest name, in bytes, that HDFS and the usual local file systems take.
	maxFolderName = 255
)

// PartitionOf returns the folder, such as "a=1/b=x%2Fy", and the values for the log, of the partition
// with these packed values. An empty string becomes NULL, since Delta cannot tell the two apart,
// and -0 becomes 0, which it equals.
func PartitionOf(columns []schema.Column, packedValues []byte) (folder string, values map[string]*string, err error) {
	names := make([]string, len(columns))
	values = make(map[string]*string, len(columns))
	for i, column := range columns {
		var payload []byte
		payload, packedValues = row.Next(packedValues)
		if names[i], values[column.Name], err = partitionFolder(column, payload); err != nil {
			return "", nil, failure.BadInput.Errorf("partition column %s: the value %.40q %w",
				column.Name, value.Text(column.Type, payload), err)
		}
	}
	return strings.Join(names, "/"), values, nil
}

func partitionFolder(column schema.Column, payload []byte) (name string, logText *string, err error) {
	name = escapeFolderText(column.Name) + "="
	if len(payload) == 0 {
		return name + nullFolderValue, nil, nil
	}
	text := value.Text(column.Type, payload)
	if column.Type.Kind == schema.Double && row.Float(payload) == 0 {
		text = "0"
	}
	if !utf8.ValidString(text) {
		return "", nil, errors.New("is not UTF-8 text, as the log requires")
	}
	if kind := column.Type.Kind; (kind == schema.Date || kind == schema.Timestamp) && !value.InRange(value.Time(column.Type, payload)) {
		return "", nil, errors.New("is outside the years 1 to 9999")
	}
	if name += escapeFolderText(text); len(name) > maxFolderName {
		return "", nil, fmt.Errorf("needs a folder name of %d bytes and the limit is %d; shorten it or partition by another column",
			len(name), maxFolderName)
	}
	return name, &text, nil
}

// escapeFolderText keeps the letters of every script readable, and escapes whatever a file system or a reader may interpret.
func escapeFolderText(text string) string {
	escaped := delta.Escape(text, unicode.IsLetter)
	if escaped == nullFolderValue {
		return "%5F" + escaped[1:]
	}
	if rest, ok := strings.CutSuffix(escaped, "."); ok {
		return rest + "%2E" // Windows drops a final dot.
	}
	return escaped
}

// PartitionRow undoes PartitionOf: it packs a block's partition values, in the order of columns.
func PartitionRow(columns []schema.Column, values map[string]*string) (packed []byte, err error) {
	for _, column := range columns {
		text := values[column.Name]
		if text == nil || *text == "" {
			packed = row.AppendNull(packed)
		} else if packed, err = value.ParseStored(packed, column.Type, *text); err != nil {
			return nil, fmt.Errorf("partition column %s: %w", column.Name, err)
		}
	}
	return packed, nil
}

// PartitionName returns a partition as users know it, such as "a=1/b=x%2Fy": the name that a load
// gives its folder, however the log spells the values, so equal partitions have equal names.
// Values that are not valid stay as they are spelled.
func PartitionName(columns []schema.Column, values map[string]*string) string {
	if packed, err := PartitionRow(columns, values); err == nil {
		if folder, _, err := PartitionOf(columns, packed); err == nil {
			return folder
		}
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		escaped := nullFolderValue
		if text := values[column.Name]; text != nil && *text != "" {
			escaped = escapeFolderText(*text)
		}
		names[i] = escapeFolderText(column.Name) + "=" + escaped
	}
	return strings.Join(names, "/")
}

// partitionNamer returns a PartitionName for the table's blocks that names each partition only once.
func (s *Snapshot) partitionNamer() func(values map[string]*string) string {
	columns, names := s.Definition.PartitionBy, map[string]string{}
	var key []byte
	return func(values map[string]*string) string {
		key = key[:0]
		for _, column := range columns {
			if text := values[column.Name]; text != nil {
				key = row.AppendBytes(key, []byte(*text))
			} else {
				key = row.AppendNull(key)
			}
		}
		name, ok := names[string(key)]
		if !ok {
			name = PartitionName(columns, values)
			names[string(key)] = name
		}
		return name
	}
}

// PartitionNames returns the sorted names of the partitions that these blocks are in.
func (s *Snapshot) PartitionNames(blocks []Block) []string {
	if len(s.Definition.PartitionBy) == 0 {
		return nil
	}
	nameOf, names := s.partitionNamer(), map[string]bool{}
	for _, block := range blocks {
		names[nameOf(block.PartitionValues)] = true
	}
	return slices.Sorted(maps.Keys(names))
}
