//go:build amd64

package hashes

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

func TestLoadsAndCompactionsFollowTheWriterVersion(t *testing.T) {
	const v1 = "'PARQUET_WRITER_VERSION'='V1'"
	c, in := findCoordinator(t), &input{name: "rows.csv", write: writeEveryType}
	must(t, in.generate(t.TempDir()))
	for _, test := range []struct {
		name      string
		script    []string
		wantDelta bool
	}{
		{"default", []string{everyType.CreateTable("t"), load}, true},
		{"created", []string{everyType.CreateTable("t", v1), load}, false},
		{"unset", []string{everyType.CreateTable("t", v1), "ALTER TABLE t UNSET TBLPROPERTIES ('parquet_writer_version')", load}, true},
		{"altered and compacted", []string{
			everyType.CreateTable("t"), load, "ALTER TABLE t SET TBLPROPERTIES (" + v1 + ")", load, "ALTER TABLE t COMPACT 'MAJOR'",
		}, false},
	} {
		blocks, folder := c.run(t, loadCase{test.name, in, test.script})
		if len(blocks) != 1 {
			t.Fatalf("%s: got %d blocks, want 1", test.name, len(blocks))
		}
		if got := newerEncodings(t, filepath.Join(folder, blocks[0]["path"].(string))); (len(got) > 0) != test.wantDelta {
			t.Errorf("%s: beside the plain and dictionary encodings, the block has %v", test.name, got)
		}
	}
}

// newerEncodings lists the encodings in a block that version 1 does not have.
func newerEncodings(t *testing.T, path string) (found []format.Encoding) {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	for _, group := range file.Metadata().RowGroups {
		for _, column := range group.Columns {
			found = append(found, column.MetaData.Encoding...)
		}
	}
	return slices.DeleteFunc(found, func(e format.Encoding) bool {
		return e == format.Plain || e == format.RLEDictionary || e == format.RLE
	})
}
