package coordinator_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
)

// spotty has 1000 records, of which those on lines 101, 201 ... 1001 are bad.
func spotty(t *testing.T) string {
	return save(t, t.TempDir(), "in.csv", lines("id,n", 1000, func(i int) string {
		if i%100 == 99 {
			return fmt.Sprintf("%d,x%d", i, i)
		}
		return fmt.Sprintf("%d,%d", i, i)
	}))
}

func TestBadRecordActions(t *testing.T) {
	for action, want := range map[string]struct{ loaded, rejected int64 }{"force": {1000, 0}, "ignore": {990, 10}, "redirect": {990, 10}} {
		r := newRig(t, "(id INT, n INT) TBLPROPERTIES ('bad_record_path'='"+filepath.ToSlash(t.TempDir())+"')", resources{splitSize: 1 << 10})
		got := r.load(spotty(t), "'bad_records_action'='"+action+"'")
		if got.RowsRead != 1000 || got.RowsLoaded != want.loaded || got.RowsRejected != want.rejected || int64(len(r.rows())) != want.loaded {
			t.Errorf("%s: %+v", action, got)
		}
		bad := got.BadRecords
		if len(bad.Causes) != 1 || bad.Causes[0].Column != "n" || bad.Causes[0].Count != 10 || len(bad.First) != 5 || bad.First[4].Line != 501 {
			t.Errorf("%s: bad records %+v", action, bad)
		}
		if (bad.Folder != "") != (action == "redirect") {
			t.Errorf("%s: saved in %q", action, bad.Folder)
		}
	}
}

func TestBadRecordsThatFailALoad(t *testing.T) {
	const ignore = "'bad_records_action'='ignore'"
	for _, c := range []struct {
		options []string
		says    string
	}{
		{nil, `in.csv", line 101, column n`},
		{[]string{ignore, "'max_bad_records'='9'"}, "more than 9 bad records"},
		{[]string{ignore, "'max_bad_records'='10'"}, ""},
		{[]string{ignore, "'max_bad_records'='0.9%'"}, "10 of 1000 rows"},
		{[]string{ignore, "'max_bad_records'='1%'"}, ""},
		{[]string{ignore, "'header'='false'", "'delimiter'=';'"}, "every row (1001)"},
	} {
		r := newRig(t, "(id INT, n INT) TBLPROPERTIES ('sort_columns'='n')", resources{splitSize: 1 << 10})
		_, err := r.tryLoad(t.Context(), spotty(t), c.options...)
		if c.says == "" {
			must(t, err)
			continue
		}
		storagetest.WantFailure(t, err, failure.BadInput, c.says)
		if r.wantNoStrays(); r.snapshot().Version != 0 {
			t.Errorf("%v: the table changed", c.options)
		}
	}
}

func TestRedirectedRecordsLoadOnceMended(t *testing.T) {
	folder := t.TempDir()
	save(t, folder, "a.csv", "id,n\r\n1,1\r\n2,\"oops\"\r\n")
	save(t, folder, "b.csv.gz", "n;id\noops;3\n4;4\noops;5")
	r := newRig(t, "(id INT, n INT)", resources{})
	saved := r.load(folder, "'bad_records_action'='redirect'", "'bad_records_logger_enable'='true'", "'bad_record_path'='"+t.TempDir()+"'").BadRecords.Folder

	for name, want := range map[string]string{"00000-a.csv": "id,n\r\n2,\"oops\"\r\n", "00001-b.csv": "n;id\noops;3\noops;5\n"} {
		got := read(t, filepath.Join(saved, name))
		if got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
		save(t, saved, name, strings.ReplaceAll(got, "oops", "0"))
	}
	r.load(saved)
	if got, want := r.rows(), []string{"1|1", "4|4", "2|0", "3|0", "5|0"}; !slices.Equal(got, want) {
		t.Errorf("rows %v, want %v", got, want)
	}
}

func TestFailedLoadLogsButRedirectsNothing(t *testing.T) {
	r := newRig(t, "(id INT, n INT)", resources{})
	result, err := r.tryLoad(t.Context(), spotty(t),
		"'bad_records_action'='redirect'", "'bad_records_logger_enable'='true'", "'max_bad_records'='1'", "'bad_record_path'='"+t.TempDir()+"'")
	storagetest.WantFailure(t, err, failure.BadInput, "MAX_BAD_RECORDS")
	if files, places := filesUnder(t, result.BadRecords.Folder), loggedPlaces(t, result); len(files) != 1 || !slices.Equal(places, []string{"in.csv:101", "in.csv:201"}) {
		t.Errorf("files %v, with a log of %v", files, places)
	}
}

// published returns the files of bad records that are not marked as in progress.
func published(t *testing.T, folder string) []string {
	return slices.DeleteFunc(filesUnder(t, folder), func(file string) bool { return strings.HasSuffix(file, ".inprogress") })
}

// dying is the store of a coordinator that is killed at its commit: from then on, no call has any effect.
type dying struct {
	storage.Store
	afterCommit bool
	dead        atomic.Bool
}

var errDead = errors.New("the coordinator is dead")

func (s *dying) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if s.dead.Swap(true); s.afterCommit {
		return s.Store.PutIfAbsent(ctx, location, data)
	}
	return errDead
}

func (s *dying) unlessDead(call func() error) error {
	if s.dead.Load() {
		return errDead
	}
	return call()
}

func (s *dying) Rename(ctx context.Context, from, to string) error {
	return s.unlessDead(func() error { return s.Store.Rename(ctx, from, to) })
}

func (s *dying) RemoveAll(ctx context.Context, location string) error {
	return s.unlessDead(func() error { return s.Store.RemoveAll(ctx, location) })
}

func TestRedirectedRecordsExistOnceAfterAKillAndARerun(t *testing.T) {
	for _, afterCommit := range []bool{false, true} {
		r, rejects, path := newRig(t, "(id INT)", resources{}), t.TempDir(), save(t, t.TempDir(), "in.csv", "id\n1\noops\n")
		options := []string{"'label'='once'", "'bad_records_action'='redirect'", "'bad_record_path'='" + rejects + "'"}
		r.Store = &dying{Store: stores.New(), afterCommit: afterCommit}
		if _, err := r.tryLoad(t.Context(), path, options...); (err == nil) != afterCommit || len(published(t, rejects)) > 0 {
			t.Fatalf("killed after the commit: %t; the load gave %v and published %v", afterCommit, err, published(t, rejects))
		}
		r.Store = stores.New()
		if _, err := r.tryLoad(t.Context(), path, options...); errors.Is(err, table.ErrAlreadyLoaded) != afterCommit {
			t.Fatalf("killed after the commit: %t; the rerun gave %v", afterCommit, err)
		}
		again := newRig(t, "(id STRING)", resources{})
		if again.load(rejects); !slices.Equal(again.rows(), []string{"oops"}) || !slices.Equal(r.rows(), []string{"1"}) {
			t.Errorf("killed after the commit: %t; the table has %v, and its bad records load as %v", afterCommit, r.rows(), again.rows())
		}
	}
}

func TestRedirectNeedsAPath(t *testing.T) {
	_, err := newRig(t, "(id INT, n INT)", resources{}).tryLoad(t.Context(), spotty(t), "'bad_records_action'='redirect'")
	storagetest.WantFailure(t, err, failure.Usage, "BAD_RECORD_PATH")
}

func TestBadRecordPrintsAsOneSafeLine(t *testing.T) {
	record := coordinator.BadRecord{File: "a\nb.csv", Line: 3, Column: "n", Value: "\x1b[2J", Reason: "not an INT", Hint: "mend it"}
	if got, want := record.String(), `"a\nb.csv", line 3, column n: not an INT: "\x1b[2J"; mend it`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
