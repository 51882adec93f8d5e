package coordinator_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/gc"
)

const (
	labelled     = "'label'='night'"
	inKeyOrder   = "(id INT, note STRING, key INT) TBLPROPERTIES ('sort_columns'='key', 'sort_scope'='global_sort')"
	fourRanges   = "'global_sort_partitions'='4'"
	plainRows    = 2000
	plainSplits  = 8
	rangeNote    = `range `
	blockNote    = `block `
	ofBlockFiles = ".parquet"
)

// inTurn does one task at a time, in plainSplits splits of plainInput.
var inTurn = resources{splitSize: 4 << 10, slots: 1}

func plainInput(t *testing.T) string {
	return save(t, t.TempDir(), "a.csv", lines("id,note,key", plainRows, func(i int) string { return fmt.Sprintf("%04d,n%04d,%04d", i, i, i*7%plainRows) }))
}

func loading(path string, options ...string) func(context.Context, *rig) (coordinator.Result, error) {
	return func(ctx context.Context, r *rig) (coordinator.Result, error) { return r.tryLoad(ctx, path, options...) }
}

// frozenAtThirdRange has done all its scans and two of four ranges.
func (r *rig) frozenAtThirdRange(input string) *victim {
	return r.stalledLoad(inTurn, nth(3, ofBlockFiles), loading(input, labelled, fourRanges)).awaitNotes(rangeNote, 2).freeze()
}

func (r *rig) wantBlocksOf(definition, input string, options ...string) {
	r.t.Helper()
	plain := newRig(r.t, definition, resources{})
	plain.load(input, options...)
	if got, want := r.fingerprints(), plain.fingerprints(); !slices.Equal(got, want) {
		r.t.Errorf("the blocks are\n%v, and those of a plain load\n%v", got, want)
	}
}

func wantReused(t *testing.T, result coordinator.Result, want int) {
	t.Helper()
	if result.TasksReused != want {
		t.Errorf("%d tasks were reused, want %d", result.TasksReused, want)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func TestRerunTakesOverScansAndRanges(t *testing.T) {
	r, input := newRig(t, inKeyOrder, resources{workers: 2}), plainInput(t) // with another split size
	old := r.frozenAtThirdRange(input)
	result := r.load(input, labelled, fourRanges)
	wantReused(t, result, plainSplits+2)
	if result.RowsRead != plainRows || result.RowsLoaded != plainRows || slices.Contains(result.PartitionRows, 0) || slices.Contains(r.phases, "sample") {
		t.Errorf("got %+v after the phases %v", result, r.phases)
	}
	wantError(t, old.thaw(), table.ErrAlreadyLoaded)
	r.wantBlocksOf(inKeyOrder, input, fourRanges)
	r.wantNoStrays()
}

func TestThawedCoordinatorNeitherCommitsNorDeletes(t *testing.T) {
	for name, freeze := range map[string]func(*rig, string) *victim{
		"in a range": (*rig).frozenAtThirdRange,
		"about to seal": func(r *rig, input string) *victim {
			return r.stalledLoad(inTurn, nth(1, "/terms/term-"), loading(input, labelled, fourRanges)).freeze()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
			old := freeze(r, input)
			r.onPhase = func(string) { wantError(t, old.thaw(), table.ErrConflict) }
			if r.load(input, labelled, fourRanges); slices.Contains(r.phases, "rescan") {
				t.Error("runs were deleted")
			}
			r.wantBlocksOf(inKeyOrder, input, fourRanges)
			r.wantNoStrays()
		})
	}
}

func TestFinishedBlocksOfARangeAreKept(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for name, test := range map[string]struct{ definition, input string }{
		"partitions": {"(id INT, note STRING) PARTITIONED BY (key INT)", lines("id,note,key", 500, func(i int) string { return fmt.Sprintf("%d,a,%d", i, i%5) })},
		"full blocks": {
			"(id INT, note STRING, key INT) TBLPROPERTIES ('sort_columns'='key', 'table_blocksize'='1', 'table_blocklet_size'='1')",
			lines("id,note,key", 280_000, func(i int) string { return fmt.Sprintf("%d,%x,%d", i, random.Uint32(), random.IntN(99)) }),
		},
	} {
		t.Run(name, func(t *testing.T) {
			const oneRange = "'global_sort_partitions'='1'"
			r, input := newRig(t, test.definition, resources{}), save(t, t.TempDir(), "a.csv", test.input)
			old := r.stalledLoad(resources{}, nth(3, ofBlockFiles), loading(input, labelled, oneRange)).awaitNotes(blockNote, 2).freeze()
			written := filesUnder(t, r.location)
			r.load(input, labelled, oneRange)
			wantError(t, old.thaw(), table.ErrAlreadyLoaded)
			snapshot := r.snapshot()
			for i, block := range snapshot.Blocks {
				if kept := slices.Contains(written, snapshot.Locate(block)); kept != (i < 2) {
					t.Errorf("block %d of %d: kept is %t", i, len(snapshot.Blocks), kept)
				}
			}
			r.wantBlocksOf(test.definition, input, oneRange)
			r.wantNoStrays()
		})
	}
}

func TestRerunOfAnotherLoadStartsAfresh(t *testing.T) {
	for name, change := range map[string]func(r *rig, input string) (option string){
		"input of the same size": func(r *rig, input string) string {
			must(r.t, os.WriteFile(input, []byte(strings.Replace(read(r.t, input), "n0000", "other", 1)), 0o600))
			must(r.t, os.Chtimes(input, time.Time{}, time.Now().Add(time.Hour)))
			return fourRanges
		},
		"ranges": func(*rig, string) string { return "'global_sort_partitions'='3'" },
		"option": func(*rig, string) string { return fourRanges + ", 'bad_records_action'='force'" },
		"table": func(r *rig, _ string) string {
			snapshot := r.snapshot()
			definition := snapshot.Definition
			definition.Properties = map[string]string{"sort_columns": "note", "sort_scope": "global_sort"}
			must(r.t, snapshot.Alter(r.t.Context(), definition))
			return fourRanges
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
			old := r.frozenAtThirdRange(input)
			result := r.load(input, labelled, change(r, input))
			wantReused(t, result, 0)
			r.wantNoStrays()
			wantError(t, old.thaw(), table.ErrAlreadyLoaded)
			if rows := r.rows(); len(rows) != plainRows || name == "input of the same size" && rows[0] != "0|other|0" {
				t.Errorf("the table has %d rows, the first of which is %s", len(rows), rows[0])
			}
			r.wantNoStrays()
		})
	}
}

func TestRerunMakesAgainWhatIsGone(t *testing.T) {
	r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
	old := r.frozenAtThirdRange(input)
	first := func(pattern string) string {
		found, _ := filepath.Glob(filepath.Join(r.location, pattern))
		return found[0]
	}
	must(t, os.Remove(first("_carbonload/*/*.0.run")))
	must(t, os.Truncate(first("load-*/part-00001-*"), 10))
	must(t, os.WriteFile(filepath.Join(first("_carbonload/*/journal"), "00000-99999999.json"), []byte(`{"bounds":{"ran`), 0o600))
	wantReused(t, r.load(input, labelled, fourRanges), plainSplits-1+1)
	wantError(t, old.thaw(), table.ErrAlreadyLoaded)
	r.wantBlocksOf(inKeyOrder, input, fourRanges)
	r.wantNoStrays()
}

func TestInterruptedRerunKeepsTheWork(t *testing.T) {
	r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
	first := r.frozenAtThirdRange(input)
	second := r.stalledLoad(inTurn, nth(2, ofBlockFiles), loading(input, labelled, fourRanges)).awaitNotes(rangeNote, 3)
	second.cancel()
	if wantError(t, second.thaw(), context.Canceled); !strings.Contains(fmt.Sprint(second.result.Warnings), "kept for 24 hours") {
		t.Errorf("the warnings are %q", second.result.Warnings)
	}
	if reused := r.load(input, labelled, fourRanges).TasksReused; reused < plainSplits+3 {
		t.Errorf("%d tasks were reused", reused)
	}
	wantError(t, first.thaw(), table.ErrAlreadyLoaded)
	r.wantBlocksOf(inKeyOrder, input, fourRanges)
	r.wantNoStrays()
}

func TestRunningLoadIsNotTakenOver(t *testing.T) {
	t.Parallel()
	r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
	slow := r.stalledLoad(inTurn, nth(3, ofBlockFiles), loading(input, labelled, fourRanges)).awaitNotes(rangeNote, 2)
	wantReused(t, r.load(input, labelled, fourRanges), 0)
	wantError(t, slow.thaw(), table.ErrAlreadyLoaded)
	r.wantNoStrays()
}

func TestCleanFilesWaitsForARerun(t *testing.T) {
	for name, test := range map[string]struct {
		options gc.Options
		age     time.Duration
		reused  int
	}{
		"within the grace":  {age: 23 * time.Hour, reused: plainSplits + 2},
		"after the grace":   {age: 25 * time.Hour},
		"stale in progress": {options: gc.Options{StaleInProgress: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, input := newRig(t, inKeyOrder, resources{}), plainInput(t)
			old := r.frozenAtThirdRange(input)
			for _, file := range filesUnder(t, filepath.Join(r.location, "_carbonload")) {
				must(t, os.Chtimes(file, time.Time{}, time.Now().Add(-test.age)))
			}
			cleaned, err := gc.Clean(t.Context(), stores.New(), r.snapshot(), test.options)
			must(t, err)
			if kept := len(cleaned.Resumable) == 1; kept != (test.reused > 0) || kept == (len(cleaned.DeadLoads) == 1) {
				t.Errorf("got %+v", cleaned)
			} else if !kept {
				if err := old.thaw(); err == nil || !strings.Contains(err.Error(), "took it for dead") {
					t.Errorf("the thawed load ended with %v", err)
				}
				r.wantNoStrays()
			}
			wantReused(t, r.load(input, labelled, fourRanges), test.reused)
			r.wantBlocksOf(inKeyOrder, input, fourRanges)
		})
	}
}

// TestResumeAtAnyMoment freezes a load, and then its rerun, at any of the files that they create.
func TestResumeAtAnyMoment(t *testing.T) {
	const columns = "(id INT, note STRING, key INT) "
	definitions := []string{
		columns, inKeyOrder, columns + "TBLPROPERTIES ('sort_columns'='key')", "(id INT, note STRING) PARTITIONED BY (key INT) TBLPROPERTIES ('sort_columns'='id')",
	}
	for seed := range uint64(4 * len(definitions)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random, folder, badFolder := rand.New(rand.NewPCG(seed, 2)), t.TempDir(), t.TempDir()
			good, bad := awkwardInput(t, random, folder)
			definition, ranges := definitions[int(seed)%len(definitions)], fmt.Sprintf("'global_sort_partitions'='%d'", 1+random.IntN(6))
			options := []string{labelled, ranges, "'bad_records_action'='redirect'", "'bad_records_logger_enable'='true'", "'bad_record_path'='" + badFolder + "'"}
			r := newRig(t, definition, resources{workers: 2})
			r.CombineAbove = random.IntN(2)
			var victims []*victim
			for range 2 {
				kind := []string{"/", ".run", ".run", ofBlockFiles}[random.IntN(4)]
				v := r.stalledLoad(resources{splitSize: 4<<10 + random.Int64N(8<<10)}, nth(1+random.IntN(12), kind), loading(folder, options...))
				time.Sleep(time.Duration(random.IntN(50)) * time.Millisecond) // the journal may or may not catch up
				victims = append(victims, v.freeze())
			}
			result, err := r.tryLoad(t.Context(), folder, options...)
			errs := []error{err}
			for _, v := range victims {
				if errs = append(errs, v.thaw()); v.err == nil {
					result = v.result
				}
			}
			if errs = slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, table.ErrAlreadyLoaded) }); len(errs) != 1 || cmp.Or(errs...) != nil {
				t.Fatalf("besides those that found the label, the loads ended with %v", errs)
			}
			t.Log(result.TasksReused, "tasks were reused")
			wantRows(t, r.rows(), good, false)
			if got := loggedPlaces(t, result); !slices.Equal(got, bad) || len(filesUnder(t, badFolder)) != len(filesUnder(t, cmp.Or(result.BadRecords.Folder, badFolder))) {
				t.Errorf("the log has %v, want %v; the files are %v", got, bad, filesUnder(t, badFolder))
			}
			r.wantBlocksOf(definition, folder, ranges, "'bad_records_action'='ignore'")
			r.wantNoStrays()
		})
	}
}
