package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
)

const sortedByKey = "(k INT) TBLPROPERTIES ('sort_columns'='k', 'sort_scope'='global_sort', 'global_sort_partitions'='2')"

// countdown returns a file of the numbers below n, largest first, and the rows of a table that has sorted them.
func countdown(t *testing.T, n int, more string) (path string, rows []string) {
	for i := range n {
		rows = append(rows, fmt.Sprint(i))
	}
	return save(t, t.TempDir(), "in.csv", lines("k", n, func(i int) string { return fmt.Sprint(n - 1 - i) })+more), rows
}

func TestEachStorageCallFailsInTurn(t *testing.T) {
	path, want := countdown(t, 400, "oops\n")
	// load returns the number of storage calls.
	load := func(t *testing.T, store *storagetest.Faulty) int {
		r, rejects := newRig(t, sortedByKey, resources{splitSize: 1 << 10, store: store}), t.TempDir()
		options := []string{"'label'='once'", "'bad_records_action'='redirect'", "'bad_record_path'='" + rejects + "'"}
		result, err := r.tryLoad(t.Context(), path, options...)
		calls := store.Calls()
		if err != nil {
			if !strings.Contains(err.Error(), storagetest.ErrInjected.Error()) {
				t.Errorf("the error hides its cause (%v): %v", store.Fault(), err)
			}
			if failure.ClassOf(err) != failure.UnknownOutcome && len(r.rows()) > 0 {
				t.Errorf("the table changed, although: %v", err)
			}
		}
		if err != nil || len(result.Warnings) > 0 {
			if _, err := r.tryLoad(t.Context(), path, options...); !errors.Is(err, table.ErrAlreadyLoaded) {
				must(t, err)
			}
		}
		if got := r.rows(); !slices.Equal(got, want) {
			t.Errorf("after %v the table has %d rows, which are not the %d wanted", store.Fault(), len(got), len(want))
		}
		if saved := published(t, rejects); len(saved) != 1 || read(t, saved[0]) != "k\noops\n" {
			t.Errorf("after %v the bad record is in %v", store.Fault(), saved)
		}
		if len(result.Warnings) == 0 {
			r.wantNoStrays()
		}
		return calls
	}

	calls := load(t, &storagetest.Faulty{Store: stores.New()})
	for call := 1; call <= calls; call++ {
		for _, moment := range []storagetest.Moment{storagetest.Before, storagetest.After} {
			t.Run(fmt.Sprint(call, moment), func(t *testing.T) {
				t.Parallel()
				load(t, &storagetest.Faulty{Store: stores.New(), FailAt: call, Moment: moment})
			})
		}
	}
}

func TestLostRunsAreScannedAgain(t *testing.T) {
	path, want := countdown(t, 2000, "")
	for name, harm := range map[string]func(run string) error{
		"deleted":   os.Remove,
		"cut short": func(run string) error { return os.Truncate(run, 100) },
		"altered": func(run string) error {
			data := []byte(read(t, run))
			data[50]++
			return os.WriteFile(run, data, 0o600)
		},
	} {
		r := newRig(t, sortedByKey, resources{splitSize: 1 << 10})
		r.onPhase = func(phase string) {
			if phase == "write" && !slices.Contains(r.phases, "rescan") {
				for _, file := range filesUnder(t, r.location) {
					if filepath.Ext(file) == ".run" {
						must(t, harm(file))
					}
				}
			}
		}
		r.load(path)
		if r.wantNoStrays(); !slices.Equal(r.rows(), want) || !slices.Contains(r.phases, "rescan") {
			t.Errorf("%s: %d rows after %v", name, len(r.rows()), r.phases)
		}
	}
}

func TestInputThatChangesFailsTheLoad(t *testing.T) {
	for _, when := range []string{"sample", "scan", "write"} {
		for _, remove := range []bool{false, true} {
			path, _ := countdown(t, 100, "")
			r := newRig(t, sortedByKey, resources{})
			r.onPhase = func(phase string) {
				if phase == when && remove {
					must(t, os.Remove(path))
				} else if phase == when {
					save(t, filepath.Dir(path), "in.csv", "k\n1\n")
				}
			}
			_, err := r.tryLoad(t.Context(), path)
			storagetest.WantFailure(t, err, failure.Environment, "in.csv", "changed during the load")
			r.wantNoStrays()
		}
	}
}

func TestCancelledLoadLeavesNothing(t *testing.T) {
	path, _ := countdown(t, 5000, "")
	for _, when := range []string{"sample", "scan", "write"} {
		ctx, cancel := context.WithCancel(t.Context())
		r := newRig(t, sortedByKey, resources{splitSize: 1 << 10})
		r.onPhase = func(phase string) {
			if phase == when {
				cancel()
			}
		}
		if _, err := r.tryLoad(ctx, path); !errors.Is(err, context.Canceled) || r.snapshot().Version != 0 {
			t.Errorf("cancelled at %s: %v, version %d", when, err, r.snapshot().Version)
		}
		r.stop()
		r.wantNoStrays()
		cancel()
	}
}

func TestLostSamplesAreDrawnAgain(t *testing.T) {
	path, want := countdown(t, 2000, "")
	for losses, wantErr := range map[int]string{1: "", math.MaxInt: "was lost 5 times"} {
		r := newRig(t, sortedByKey, resources{workers: 2})
		r.onPhaseEnd = func() {
			for _, file := range filesUnder(t, r.location) {
				if filepath.Ext(file) == ".keys" && losses > 0 {
					losses--
					must(t, os.Remove(file))
				}
			}
		}
		result, err := r.tryLoad(t.Context(), path)
		if r.wantNoStrays(); wantErr != "" {
			storagetest.WantFailure(t, err, failure.Transient, ".keys", wantErr)
		} else if err != nil || !slices.Equal(r.rows(), want) || !slices.Equal(result.PartitionRows, []int64{1000, 1000}) {
			t.Errorf("the ranges have %v rows after %v; %v", result.PartitionRows, r.phases, err)
		}
	}
}
