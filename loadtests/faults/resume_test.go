//go:build integration && linux

package faults_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/datagen"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

var (
	resumeRows  = flag.Int64("resume-rows", 100_000, "rows of sales that TestResume loads")
	resumeTries = flag.Int("resume-tries", 1, "times that TestResume takes each measure")
)

// killAt is the share of a whole load's time after which its coordinator is killed.
const killAt = 0.8

// TestResume reports what a rerun costs after a late kill. It checks only that the blocks are those of a whole load.
func TestResume(t *testing.T) {
	input := t.TempDir()
	_, err := datagen.Spec{Shape: datagen.Sales, Rows: *resumeRows, Seed: *seed}.WriteFiles(input, 1)
	testbed.Must(t, err)
	sorted := datagen.Sales.CreateTable("t", "'SORT_SCOPE'='GLOBAL_SORT'")
	byProvince := strings.NewReplacer(", storeProvince STRING", "", " STORED AS", " PARTITIONED BY (storeProvince STRING) STORED AS").Replace(sorted)

	var report strings.Builder
	report.WriteString("| Table | Workers | Without LABEL | Whole load | Rerun | Ratio | Tasks reused | Misses |\n|---|---|---|---|---|---|---|---|\n")
	for _, shape := range []struct{ name, create string }{
		{"16 ranges", datagen.Sales.CreateTable("t", "'SORT_SCOPE'='GLOBAL_SORT'", "'GLOBAL_SORT_PARTITIONS'='16'")},
		{"One range of 30 partitions", byProvince},
		{"One range of one block", sorted},
	} {
		for _, count := range []int{0, workers} {
			t.Run(fmt.Sprintf("%s, %d workers", shape.name, count), func(t *testing.T) {
				cluster := &testbed.Cluster{Folder: storagetest.Local(t)}
				if count > 0 {
					cluster = testbed.New(cluster.Folder, 0)
				}
				for range count {
					cluster.AddWorker("--memory=512MiB")
				}
				r := resumption{testbed.Table{Cluster: cluster, Name: "t", Location: cluster.At("default/t")}, shape.create, input}
				fmt.Fprintf(&report, "| %s | %d | %s |\n", shape.name, count, r.measure())
			})
		}
	}
	t.Logf("%d rows, killed at %.0f%% of a whole load's time; medians of %d\n%s", *resumeRows, 100*killAt, *resumeTries, &report)
}

// resumption loads one input again and again into a table that is made anew each time.
type resumption struct {
	testbed.Table
	create, input string
}

const labelled = " OPTIONS ('LABEL'='night')"

// measure returns the cells of a row of the report.
func (r resumption) measure() string {
	var plain, whole, rerun []time.Duration
	for range *resumeTries {
		plain, whole = append(plain, r.timeWhole("")), append(whole, r.timeWhole(labelled))
	}
	want, misses := r.blocks(), 0
	var reused []int
	for len(rerun) < *resumeTries && misses < *resumeTries+2 {
		r.reset()
		killed := r.start(labelled)
		time.Sleep(time.Duration(killAt * float64(median(whole))))
		killed.Kill()
		started := time.Now()
		report := r.start(labelled).Succeeded()
		if report.Status == "already_loaded" { // this load was faster than usual
			misses++
		} else {
			rerun, reused = append(rerun, time.Since(started)), append(reused, report.TasksReused)
		}
		if got := r.blocks(); !slices.Equal(got, want) {
			r.T.Errorf("the blocks are\n%v, and those of a whole load\n%v", got, want)
		}
	}
	if len(rerun) == 0 {
		return fmt.Sprintf("%.2f s | %.2f s | | | | %d", median(plain).Seconds(), median(whole).Seconds(), misses)
	}
	return fmt.Sprintf("%.2f s | %.2f s | %.2f s | %.2f | %d | %d", median(plain).Seconds(), median(whole).Seconds(), median(rerun).Seconds(),
		float64(median(rerun))/float64(median(whole)), median(reused), misses)
}

func (r resumption) reset() { r.Run("DROP TABLE IF EXISTS t; " + r.create) }

func (r resumption) start(options string) *testbed.Process {
	return r.Coordinate(fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t%s", r.input, options), "--split-size=32MiB")
}

func (r resumption) timeWhole(options string) time.Duration {
	r.reset()
	started := time.Now()
	r.start(options).Succeeded()
	return time.Since(started)
}

func (r resumption) blocks() (hashes []string) {
	snapshot := r.Snapshot()
	for _, block := range snapshot.Blocks {
		data, err := os.ReadFile(filepath.Clean(snapshot.Locate(block)))
		r.Must(err)
		hashes = append(hashes, fmt.Sprintf("%d.%d:%.6x", block.Range, block.Index, sha256.Sum256(data)))
	}
	return hashes
}

func median[T int | time.Duration](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}
