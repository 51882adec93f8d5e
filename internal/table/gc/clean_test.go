package gc_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/gc"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const day = 24 * time.Hour

func clean(f tabletest.Fixture, options gc.Options) gc.Report {
	f.Helper()
	report, err := gc.Clean(f.Context(), f.Store, f.Open(), options)
	tabletest.Must(f, err)
	report.Retention = 0 // It has a test of its own.
	return report
}

func TestCleanWaitsForRetention(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Partitioned)
		f.Run(tabletest.Append("x:a"), tabletest.Append("y:bb"), tabletest.Append("y:c"))
		blocks := f.Open().Blocks
		f.Run(tabletest.Delete("0"))
		time.Sleep(7*day - time.Hour)
		f.Run(tabletest.Delete("1"))
		tabletest.Equal(t, "report", clean(f, gc.Options{}), gc.Report{RetainedFiles: 2, RetainedBytes: 3})

		time.Sleep(2 * time.Hour)
		want, version := gc.Report{Files: tabletest.PathsOf(blocks[:1]), Bytes: 1, RetainedFiles: 1, RetainedBytes: 2}, f.Open().Version
		tabletest.Equal(t, "dry run", clean(f, gc.Options{DryRun: true}), want)
		tabletest.Equal(t, "version after a dry run", f.Open().Version, version)
		tabletest.Equal(t, "files after a dry run", f.Files(""), tabletest.PathsOf(blocks))
		tabletest.Equal(t, "report", clean(f, gc.Options{}), want)
		segments := f.Open().Segments()
		tabletest.Equal(t, "cleaned", []bool{segments[0].Cleaned, segments[1].Cleaned, segments[2].Cleaned}, []bool{true, false, false})

		tabletest.Equal(t, "forced", clean(f, gc.Options{Force: true}), gc.Report{Files: tabletest.PathsOf(blocks[1:2]), Bytes: 2})
		f.WantNoStrays()
		_, err := os.Stat(filepath.Join(f.Location, "p=x"))
		tabletest.WantError(t, err, fs.ErrNotExist)
	})
}

func TestCleanHeedsTheTablesRetention(t *testing.T) {
	for interval, retention := range map[string]time.Duration{"interval 30 days": 30 * day, "1 HOUR": time.Hour, "interval 1 week 2 days": 9 * day} {
		synctest.Test(t, func(t *testing.T) {
			f := tabletest.New(t, tabletest.Plain)
			f.ConfigureAsOther(delta.FileRetentionKey, interval)
			f.Run(tabletest.Append("a"), tabletest.Delete("0"))
			time.Sleep(retention - time.Minute)
			report, err := gc.Clean(t.Context(), f.Store, f.Open(), gc.Options{})
			tabletest.Must(t, err)
			tabletest.Equal(t, interval, report, gc.Report{RetainedFiles: 1, RetainedBytes: 1, Retention: retention})
			time.Sleep(time.Minute)
			tabletest.Equal(t, "files deleted", len(clean(f, gc.Options{}).Files), 1)
		})
	}
}

func TestCleanDoesNotGuessARetention(t *testing.T) {
	for _, interval := range []string{"", "30", "interval 1 month", "interval -1 days", "NaN days"} {
		f := tabletest.New(t, tabletest.Plain)
		f.ConfigureAsOther(delta.FileRetentionKey, interval)
		_, err := gc.Clean(t.Context(), f.Store, f.Open(), gc.Options{})
		tabletest.WantRefusal(t, err, failure.Environment, delta.FileRetentionKey)
		f.Run(tabletest.Clean)
	}
}

func TestRemovalJustAfterForcedCleanIsRetained(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // The clock stands still.
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"), tabletest.Overwrite("b"), tabletest.Clean, tabletest.Overwrite("c"))
		tabletest.Equal(t, "report", clean(f, gc.Options{}), gc.Report{RetainedFiles: 1, RetainedBytes: 1})
	})
}

// age makes a file look as if it was written this long ago.
func age(f tabletest.Fixture, file string, by time.Duration) {
	tabletest.Must(f, os.Chtimes(filepath.Join(f.Location, file), time.Time{}, time.Now().Add(-by)))
}

func TestCleanFencesOnlyDeadLoads(t *testing.T) {
	for name, c := range map[string]struct {
		options gc.Options
		pause   time.Duration
		dead    bool
	}{
		"short pause":       {gc.Options{}, gc.Grace - time.Minute, false},
		"long pause":        {gc.Options{}, gc.Grace, true},
		"force":             {gc.Options{Force: true}, 0, true},
		"stale in progress": {gc.Options{StaleInProgress: true}, 0, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := tabletest.New(t, tabletest.Partitioned)
				running, runningEdit := f.Begin("x:a")
				stalled, stalledEdit := f.Stalled().Begin("x:b", "y:c")
				age(f, f.Files(loaddir.WorkRoot + "/" + stalled.ID())[0], c.pause)

				report := clean(f, c.options)
				_, err := running.Commit(t.Context(), runningEdit)
				tabletest.Must(t, errors.Join(err, running.Close(t.Context())))
				if _, err = stalled.Commit(t.Context(), stalledEdit); !c.dead {
					tabletest.Must(t, err)
					tabletest.Equal(t, "running loads", len(report.RunningLoads), 2)
					tabletest.Equal(t, "contents", f.Contents(), "abc")
					return
				}
				tabletest.WantRefusal(t, err, failure.Transient, "fenced")
				tabletest.Equal(t, "report", report, gc.Report{
					Files: tabletest.PathsOf(stalledEdit.Adds), Bytes: 2, DeadLoads: []string{stalled.ID()}, RunningLoads: []string{running.ID()},
				})
				f.WantNoStrays()
			})
		})
	}
}

func TestLoadCommitsJustBeforeItsFence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Plain)
		stalled, edit := f.Stalled().Begin("a")
		report := clean(f.Before(".json", func() {
			_, err := stalled.Commit(t.Context(), edit)
			tabletest.Must(t, err)
		}), gc.Options{Force: true})
		tabletest.Equal(t, "files and loads cleaned", len(report.Files)+len(report.DeadLoads), 0)
		tabletest.Equal(t, "contents", f.Contents(), "a")
		f.WantNoStrays()
	})
}

func TestCleanRemovesAbandonedTempFiles(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	commit := delta.LogFolder + "/" + delta.CommitName(0)
	old, fresh := storage.TempBeside(commit), storage.TempBeside(commit)
	f.Write(old, "old")
	f.Write(fresh, "fresh")
	age(f, old, 2*gc.Grace)
	tabletest.Equal(t, "report", clean(f, gc.Options{}), gc.Report{Files: []string{old}, Bytes: 3})
	tabletest.Equal(t, "forced", clean(f, gc.Options{Force: true}), gc.Report{Files: []string{fresh}, Bytes: 5})
	tabletest.Equal(t, "the log", f.Files(delta.LogFolder), []string{commit})
}

// fullDisk takes only empty files until something that holds bytes has been removed.
type fullDisk struct {
	storage.Store
	hasRoom bool
}

func (s *fullDisk) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if len(data) > 0 && !s.hasRoom {
		return storage.NoEffect(failure.Environment.Mark(syscall.ENOSPC))
	}
	return s.Store.PutIfAbsent(ctx, location, data)
}

func (s *fullDisk) Remove(ctx context.Context, location string) error {
	info, _ := s.Stat(ctx, location)
	s.hasRoom = s.hasRoom || !info.IsDir && info.Size > 0
	return s.Store.Remove(ctx, location)
}

func TestCleanOnAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"))
		dead, edit := f.Stalled().Begin("bb")
		tabletest.WantError(t, f.Through(&fullDisk{Store: f.Store}).Try(tabletest.Clean), syscall.ENOSPC)
		tabletest.Equal(t, "a block stays while its load has no fence", slices.Contains(f.Files(""), edit.Adds[0].Path), true)

		f.Run(tabletest.Overwrite("c"))
		report := clean(f.Through(&fullDisk{Store: f.Store}), gc.Options{Force: true})
		tabletest.Equal(t, "bytes freed", report.Bytes, 3)
		tabletest.Equal(t, "fenced", f.Open().Fenced(dead.ID()), true)
		tabletest.Equal(t, "contents", f.Contents(), "c")
		f.WantNoStrays()
	})
}

func TestEachCallOfCleanFails(t *testing.T) {
	t.Parallel()
	original := tabletest.New(t, tabletest.Partitioned)
	original.Run(tabletest.Append("x:a"), tabletest.Append("y:b"), tabletest.Delete("0"))
	dead, edit := original.Stalled().Begin("y:c")
	tabletest.FailEachCall(t, original, func(f tabletest.Fixture, faulty storage.Store) {
		snapshot, err := table.Open(f.Context(), faulty, f.Location)
		if err == nil {
			err = tabletest.Clean(f.Through(faulty), snapshot)
		}
		if !slices.Contains(f.Files(""), edit.Adds[0].Path) && !f.Open().Fenced(dead.ID()) {
			f.Fatal("a block was deleted before its load was fenced")
		}
		if err != nil {
			tabletest.WantError(f, err, storagetest.ErrInjected)
			f.Run(tabletest.Clean)
		}
		tabletest.Equal(f, "contents", f.Contents(), "b")
		f.WantNoStrays()
	})
}

func TestCleanAndDropSpareOthersFiles(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, elsewhere := tabletest.New(t, tabletest.Partitioned), tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("x:a"))
		elsewhere.Run(tabletest.Append("b"))
		ours := path.Dir(f.Open().Blocks[0].Path)
		const block = "/part-00000-00000-a.parquet"
		others := []string{
			"notes.txt", "export.parquet", "p=x" + block, "load-importantbackups" + block, "load-2026" + block,
			"load-importantbackups2026" + block, "_carbonload/importantbackups/a", "_carbonload/notes.txt",
			"copy/" + ours + block, ours + "/notes.txt", ours + "/more" + block,
			ours + "/export.parquet", ours + "/part-00000-00000-a (copy).parquet",
		}
		for _, file := range others {
			f.Write(file, "")
		}
		theirs := elsewhere.Open().Locate(elsewhere.Open().Blocks[0])
		for link, target := range map[string]string{
			"p=link": elsewhere.Location, "load-" + loaddir.NewID(): storage.Dir(theirs),
			loaddir.WorkRoot + "/" + loaddir.NewID(): elsewhere.Location, ours + block: theirs,
		} {
			tabletest.Must(t, os.Symlink(target, filepath.Join(f.Location, link)))
			others = append(others, link)
		}
		nested := tabletest.NewIn(t, f.Store, storage.Join(f.Location, "p=nested"), tabletest.Plain)
		inside := tabletest.Fixture{TB: t, Store: f.Store, Location: storage.Join(f.Location, "p=inside")}
		tabletest.Must(t, table.Create(t.Context(), f.Store, inside.Location, tabletest.Plain))
		nested.Run(tabletest.Append("c"))
		inside.Run(tabletest.Append("d"))
		others = slices.Concat(others, f.Files("p=nested"), f.Files("p=inside"))
		slices.Sort(others)
		spared := []string{delta.LogFolder + "/" + delta.CommitName(1) + ".bak", delta.LogFolder + "/notes.txt"}
		for _, file := range spared {
			f.Write(file, "")
		}

		f.Run(tabletest.Delete("0"), tabletest.Clean)
		tabletest.Equal(t, "files after Clean", f.Files(""), others)
		f.Run(tabletest.Append("x:e"), tabletest.Drop)
		tabletest.Equal(t, "files after Drop", f.Files(""), others)
		tabletest.Equal(t, "the log after Drop", f.Files(delta.LogFolder), spared)
		tabletest.Equal(t, "other tables", elsewhere.Contents()+nested.Contents()+inside.Contents(), "bcd")
	})
}
