//go:build integration

package parquetread_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/pkg/row"
)

func TestReadsFilesOfOtherEngines(t *testing.T) {
	python, dir := os.Getenv("CARBONLOAD_TEST_PYTHON"), t.TempDir()
	if output, err := exec.CommandContext(t.Context(), python, "testdata/write_files.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("CARBONLOAD_TEST_PYTHON=%q must name a Python with pyarrow, duckdb and polars: %v\n%s", python, err, output)
	}
	read := func(t *testing.T, name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		blocktest.Check(t, err)
		return data
	}
	definition := string(read(t, "definition"))
	var want [][]byte
	for packed, width := read(t, "rows"), len(wanted(t, definition)); len(packed) > 0; {
		rest := row.Skip(packed, width)
		want, packed = append(want, packed[:len(packed)-len(rest)]), rest
	}
	for i, name := range strings.Fields(string(read(t, "files"))) {
		t.Run(name, func(t *testing.T) {
			reader := open(t, read(t, name), definition, parquetread.Options{Scratch: t.TempDir()})
			expectRows(t, reader, want)
			parquetread.Strategies[i%len(parquetread.Strategies)](reader)
			blocktest.Equal(t, "through scratch", scan(reader).rows, want)
		})
	}
}
