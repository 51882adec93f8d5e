//go:build carbonsql

package carbon_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

var (
	seed   = flag.Uint64("seed", 1, "of the random tables")
	update = flag.Bool("update", false, "write small tables, and keep them as "+keptTables)
)

func TestRandomTablesHaveCarbonDatasRows(t *testing.T) {
	installed := os.Getenv("CARBONLOAD_TEST_CARBON")
	if installed == "" {
		t.Fatal("set CARBONLOAD_TEST_CARBON to the folder that holds bin/carbon-sql")
	}
	home := t.TempDir()
	warehouse, file := filepath.Join(home, "warehouse"), filepath.Join(home, "tables.sql")
	tables := script{Large: !*update, Warehouse: warehouse, random: rand.New(rand.NewPCG(*seed, 0))}
	check(t, os.WriteFile(file, []byte(tables.text(t)), 0o600))

	command := exec.CommandContext(t.Context(), filepath.Join(installed, "bin/carbon-sql"), "--keep-going", home, file)
	// Hive would refuse to drop a column from the middle. Even seeds leave index files unmerged.
	command.Env = append(os.Environ(), fmt.Sprintf("CARBON_JAVA_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC "+
		"-Dspark.hadoop.hive.metastore.disallow.incompatible.col.type.changes=false -Dcarbon.merge.index.in.segment=%t", *seed%2 == 1))
	var logged bytes.Buffer
	command.Stderr = &logged
	printed, err := command.Output()
	if err != nil {
		t.Errorf("carbon-sql: %v\n%.3000s", err, &logged)
	}
	for line := range bytes.Lines(printed) {
		var done struct {
			SQL, Error string
			Rows       json.RawMessage
		}
		check(t, json.Unmarshal(line, &done))
		if done.Error != "" {
			t.Errorf("%.200s: %s", done.SQL, done.Error)
		} else if strings.HasPrefix(done.SQL, "SELECT") {
			name := done.SQL[strings.LastIndexByte(done.SQL, ' ')+1:]
			check(t, os.WriteFile(filepath.Join(warehouse, name+".json"), done.Rows, 0o600))
		}
	}
	if *update {
		keep(t, warehouse)
	}
	requireCarbonDatasRows(t, warehouse)
}

// keep leaves out locks and Hadoop's checksums.
func keep(t *testing.T, warehouse string) {
	var kept bytes.Buffer
	archive := zip.NewWriter(&kept)
	check(t, fs.WalkDir(os.DirFS(warehouse), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(path, "_") || strings.HasSuffix(path, ".lock") || strings.HasSuffix(path, ".crc") {
			return err
		}
		data, err := os.ReadFile(filepath.Join(warehouse, path))
		check(t, err)
		if bytes.Contains(data, []byte(filepath.Dir(warehouse))) {
			t.Errorf("%s holds a path of this machine", path)
		}
		member, err := archive.Create(path)
		check(t, err)
		_, err = member.Write(data)
		return err
	}))
	check(t, archive.Close())
	check(t, os.WriteFile(keptTables, kept.Bytes(), 0o644))
}
