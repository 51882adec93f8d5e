//go:build amd64

package hashes

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// input is a file that is generated for the first case that needs it.
type input struct {
	name  string
	write func(io.Writer) error

	once       sync.Once
	path, hash string
	err        error
}

func (in *input) generate(dir string) error {
	in.once.Do(func() {
		var data bytes.Buffer
		if in.err = in.write(&data); in.err != nil {
			return
		}
		in.hash = fmt.Sprintf("%.4x", sha256.Sum256(data.Bytes()))
		in.path = filepath.Join(dir, in.hash+"-"+in.name)
		in.err = os.WriteFile(in.path, data.Bytes(), 0o644)
	})
	return in.err
}

// coordinator is a build of the program, and how to run it.
type coordinator struct {
	program    string
	env, flags []string
}

// findCoordinator returns the one that -coordinator names, or else builds the present code.
func findCoordinator(t *testing.T) coordinator {
	t.Helper()
	if *givenCoordinator != "" {
		_, err := os.Stat(*givenCoordinator) // as below, for go test's cache
		must(t, err)
		return coordinator{program: *givenCoordinator}
	}
	// go test reuses a result until a file that the test itself looked at changes, and does not see the build's.
	for _, source := range []string{"cmd", "internal", "pkg", "go.mod"} {
		must(t, filepath.WalkDir(filepath.Join("..", "..", source), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
	dir := t.TempDir()
	output, err := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "github.com/carbonload/carbonload/cmd/coordinator").CombinedOutput()
	if err != nil {
		t.Fatalf("cannot build the coordinator: %v\n%s", err, output)
	}
	return coordinator{program: filepath.Join(dir, "coordinator")}
}

// run runs a case, and returns the blocks of its table as SHOW BLOCKS lists them, and the table's folder.
func (c coordinator) run(t *testing.T, test loadCase) (blocks []map[string]any, folder string) {
	t.Helper()
	warehouse := t.TempDir()
	command := exec.CommandContext(t.Context(), c.program, slices.Concat([]string{
		"run", "--json", "--warehouse", warehouse, "--var", "warehouse=" + warehouse, "--var", "input=" + test.input.path,
		"-e", strings.Join(test.script, ";\n") + ";\nSHOW BLOCKS FOR TABLE t",
	}, c.flags)...)
	command.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "CARBONLOAD_") }), c.env...)
	var log bytes.Buffer
	command.Stderr = &log
	output, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s%s", err, output, &log)
	}
	var shown struct {
		Columns []string
		Rows    [][]any
	}
	results := bytes.Split(bytes.TrimSpace(output), []byte("\n"))
	must(t, json.Unmarshal(results[len(results)-1], &shown))
	for _, values := range shown.Rows {
		block := map[string]any{}
		for i, column := range shown.Columns {
			block[column] = values[i]
		}
		blocks = append(blocks, block)
	}
	return blocks, filepath.Join(warehouse, "default", "t")
}

// measure runs a case and hashes its blocks. Names are left out, since they hold random ids.
func (c coordinator) measure(t *testing.T, test loadCase) record {
	t.Helper()
	blocks, folder := c.run(t, test)
	result, hash := record{input: test.input.hash, blocks: len(blocks)}, sha256.New()
	for _, block := range blocks {
		name, rows := block["path"].(string), int(block["rows"].(float64))
		data, err := os.ReadFile(filepath.Join(folder, name))
		must(t, err)
		partition := path.Dir(path.Dir(name)) // what is above the load's folder
		fmt.Fprintf(hash, "%s %v %d %x\n", partition, block["partition"], rows, sha256.Sum256(data))
		result.rows += rows
		result.pages += int(block["pages"].(float64))
		result.size += len(data)
	}
	result.hash = fmt.Sprintf("%.12x", hash.Sum(nil))
	return result
}
