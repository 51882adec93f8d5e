//go:build integration && linux

// Package vega_test loads the tables of PyPI's vega_datasets with no schema and no option, and compares them with DuckDB's reading.
package vega_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	text, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, text)
	}
	return string(text)
}

// Every file in the package's _data is a table. The three JSON files beside that folder are not: each is one object that indexes the data sets.
func TestEveryTableLoadsWithDuckDBsValues(t *testing.T) {
	const tables = 17
	python := os.Getenv("CARBONLOAD_TEST_PYTHON")
	if python == "" {
		t.Fatal("CARBONLOAD_TEST_PYTHON must name a Python with the packages of .ci/requirements.txt")
	}
	folder := output(t, exec.Command(python, "-c", `from importlib.metadata import distribution as d; print(d("vega_datasets").locate_file("vega_datasets/_data"), end="")`))
	files, err := os.ReadDir(folder)
	if err != nil || len(files) != tables {
		t.Fatalf("%s has %d files, not %d: %v", folder, len(files), tables, err)
	}
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			path, warehouse := filepath.Join(folder, file.Name()), t.TempDir()
			sql := fmt.Sprintf("CREATE TABLE t STORED AS carbondata AS SELECT * FROM read_files('%s')", path)
			output(t, testbed.Command("coordinator", "run", "--warehouse", warehouse, "-e", sql))
			output(t, exec.Command(python, "testdata/compare.py", path, filepath.Join(warehouse, "default", "t")))
		})
	}
}
