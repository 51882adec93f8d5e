//go:build amd64

package hashes

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
)

var (
	givenCoordinator = flag.String("coordinator", "", "run the coordinator at this absolute `path`, and not a build of the present code")
	update           = flag.Bool("update", false, "write the hashes to "+recordFile)
)

const (
	recordFile = "blocks.txt"
	recordHead = `# The blocks that each case of cases_test.go writes. A commit that changes a line here says why.
# To record them anew: go test ./loadtests/hashes -update
#
# "hash" covers each block in order: its partition folder, its range, its rows and all its bytes.
# "input" is a hash of the file that is loaded. If that changed, look at the generator first.
#
# case                               input    rows blocks pages     bytes  hash
`
	recordLine = "%-33s %8s %7d %6d %5d %9d  %s\n"
)

// record is what a case wrote.
type record struct {
	input                     string
	rows, blocks, pages, size int
	hash                      string
}

func readRecords(t *testing.T) map[string]record {
	t.Helper()
	text, err := os.ReadFile(recordFile)
	must(t, err)
	records := map[string]record{}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		var name string
		var r record
		_, err := fmt.Sscan(line, &name, &r.input, &r.rows, &r.blocks, &r.pages, &r.size, &r.hash)
		must(t, err)
		records[name] = r
	}
	return records
}

func writeRecords(t *testing.T, cases []loadCase, records map[string]record) {
	t.Helper()
	text := []byte(recordHead)
	for _, test := range cases {
		if r, ok := records[test.name]; ok {
			text = fmt.Appendf(text, recordLine, test.name, r.input, r.rows, r.blocks, r.pages, r.size, r.hash)
		}
	}
	must(t, os.WriteFile(recordFile, text, 0o644))
}

// runCases runs each case as a parallel subtest, with its input in dir, and hands on what it wrote.
func runCases(t *testing.T, c coordinator, cases []loadCase, dir string, each func(t *testing.T, name string, got record)) {
	t.Helper()
	for _, test := range cases {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			must(t, test.input.generate(dir))
			each(t, test.name, c.measure(t, test))
		})
	}
}

// checkCases compares what each case writes with its record.
func checkCases(t *testing.T, c coordinator, cases []loadCase, dir string) {
	t.Helper()
	records := readRecords(t)
	if len(records) != len(cases) {
		t.Errorf("%s has %d cases and the test has %d; run it with -update", recordFile, len(records), len(cases))
	}
	runCases(t, c, cases, dir, func(t *testing.T, name string, got record) {
		if want := records[name]; got != want {
			t.Errorf("the blocks changed; if that is meant, run with -update and say why in the commit\n got %+v\nwant %+v", got, want)
		}
	})
}

func TestBlocksAreAsRecorded(t *testing.T) {
	c, cases, dir := findCoordinator(t), allCases(), t.TempDir()
	if !*update {
		checkCases(t, c, cases, dir)
		return
	}
	records := readRecords(t) // the cases that -run leaves out keep theirs
	t.Cleanup(func() { writeRecords(t, cases, records) })
	var mu sync.Mutex
	runCases(t, c, cases, dir, func(_ *testing.T, name string, got record) {
		mu.Lock()
		defer mu.Unlock()
		records[name] = got
	})
}
