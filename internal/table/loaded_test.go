package table_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/ledger"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// loadFiles loads a file for each letter, whose one row is that letter.
func loadFiles(letters string) tabletest.Statement {
	var edit table.Edit
	for _, letter := range letters {
		edit.Files = append(edit.Files, ledger.Entry{Path: string(letter), Rows: 1})
	}
	return tabletest.Load(edit, letters)
}

func restore(version int64) tabletest.Statement {
	return func(f tabletest.Fixture, s *table.Snapshot) error {
		_, err := s.Restore(f.Context(), version)
		return err
	}
}

func onRecord(f tabletest.Fixture) (letters string) {
	f.Helper()
	tabletest.Must(f, f.Open().FileRecord(true).Each(f.Context(), func(file table.LoadedFile) bool {
		letters += file.Path
		return true
	}))
	return letters
}

func wantRowsAndRecord(f tabletest.Fixture, rows, record string) {
	f.Helper()
	tabletest.Equal(f, "rows and record", []string{f.Contents(), onRecord(f)}, []string{rows, record})
}

func wantCode(t *testing.T, err error, code failure.Code, part string) {
	t.Helper()
	if err == nil || failure.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v (%v), want %v with %q", err, failure.CodeOf(err), code, part)
	}
}

func TestOnlyOneOfTwoLoadsTakesAFile(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(loadFiles("z"), restore(0))
	before := f.Open()
	f.Run(loadFiles("ab"), restore(0), loadFiles("cd"), tabletest.Delete("2"), restore(1), loadFiles("ef"), tabletest.Compact("0", "3"))
	for _, taken := range []string{"fg", "yz"} { // A RESTORE has put z back.
		if err := loadFiles(taken)(f, before); !errors.Is(err, table.ErrFilesTaken) {
			t.Errorf("loading %s: %v", taken, err)
		}
	}
	tabletest.Must(t, loadFiles("ac")(f, before))
	wantRowsAndRecord(f, "acefz", "acefz")
	tabletest.Equal(t, "lists", len(f.Files(ledger.FolderName)), 5)

	before = f.Open()
	f.Run(restore(0))
	if err := loadFiles("g")(f, before); !errors.Is(err, table.ErrFilesTaken) {
		t.Errorf("a load that passed over files which are no longer on record: %v", err)
	}
}

func TestTheRecordOutlivesItsRowsAndTheCommits(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	for _, letter := range "abcdefghij" {
		f.Run(loadFiles(string(letter)))
	}
	f.Run(tabletest.Compact("0", "1"), tabletest.Delete("2"), tabletest.Overwrite("z"), tabletest.Clean)
	f.ExpireCommitsBefore(f.FillToCheckpoint())
	wantRowsAndRecord(f, "z", "abcdefghij")
	f.Run(tabletest.Clean)
	tabletest.Equal(t, "lists, with a merged one", len(f.Files(ledger.FolderName)), 11)
	f.Run(tabletest.Drop)
	tabletest.Equal(t, "files after DROP TABLE", len(f.Files("")), 0)
}

func TestRowsAndRecordAgreeAfterAnyFault(t *testing.T) {
	original := tabletest.New(t, tabletest.Plain)
	original.Run(loadFiles("a"))
	tabletest.FailEachCall(t, original, func(f tabletest.Fixture, faulty storage.Store) {
		want := "a"
		if s, err := table.Open(f.Context(), faulty, f.Location); err == nil && loadFiles("b")(f.Through(faulty), s) == nil {
			want = "ab"
		}
		f.Run(tabletest.Clean)
		wantRowsAndRecord(f, want, want)
		tabletest.Equal(f, "lists", len(f.Files(ledger.FolderName)), len(want))
	})
}

func TestCleaningFencesTheLoadOfAStrayList(t *testing.T) {
	f, id := tabletest.New(t, tabletest.Plain), loaddir.NewID()
	running, _ := f.Begin("r")
	spared := []string{ledger.FolderName + "/" + ledger.NewName(running.ID()), ledger.FolderName + "/~notes.txt"}
	for _, file := range append(spared, ledger.FolderName+"/"+ledger.NewName(id)) {
		f.Write(file, "list")
	}
	f.Run(tabletest.Clean)
	tabletest.Equal(t, "files", f.Files(ledger.FolderName), spared)
	tabletest.Equal(t, "fenced", f.Open().Fenced(id), true)
}

func TestRestoreGoesBothWays(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	labelled := tabletest.Load(table.Edit{Label: "x"}, "x")
	f.Run(loadFiles("a"), labelled, loadFiles("b"), tabletest.Compact("0", "1"), tabletest.AddColumn("more"), tabletest.Delete("2"))
	f.FillToCheckpoint()
	f.Run(restore(1))
	wantRowsAndRecord(f, "a", "a")
	tabletest.Equal(t, "definition", f.Open().Definition, tabletest.Plain)
	f.Run(labelled, loadFiles("b"), restore(6))
	wantRowsAndRecord(f, "ax", "ab")
	if repeat, ok := errors.AsType[*table.AlreadyLoadedError](f.Try(labelled)); !ok || repeat.Segment != "1" {
		t.Errorf("the label gives %v", repeat)
	}
	tabletest.Equal(t, "columns", len(f.Open().Definition.Columns), len(tabletest.Plain.Columns)+1)
}

func TestRestoreRefusesWhatIsGone(t *testing.T) {
	setUp := func(t *testing.T) (f tabletest.Fixture, block string) {
		f = tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"))
		block = f.Open().Blocks[0].Path
		f.Run(tabletest.Overwrite("b"))
		return f, block
	}
	t.Run("a block", func(t *testing.T) {
		f, block := setUp(t)
		f.Remove(block)
		wantCode(t, f.Try(restore(1)), failure.VersionGone, block)
		wantCode(t, f.Try(restore(3)), failure.VersionNotFound, "newest is 2")
	})
	t.Run("a commit", func(t *testing.T) {
		f, _ := setUp(t)
		checkpoint := f.FillToCheckpoint()
		f.ExpireCommitsBefore(checkpoint)
		f.Run(tabletest.Append("c"), restore(checkpoint))
		wantCode(t, f.Try(restore(1)), failure.VersionGone, "no longer reaches")
		versions, err := f.Open().Versions(t.Context(), -1)
		tabletest.Must(t, err)
		var got []string
		for _, v := range versions {
			got = append(got, fmt.Sprint(v.Number-checkpoint, " ", v.Operation, " ", v.RowsAfter))
		}
		tabletest.Equal(t, "history", got, []string{"2 RESTORE 1", "1 WRITE 2"})
	})
	t.Run("a block that is about to be cleaned", func(t *testing.T) {
		f, block := setUp(t)
		err := f.Before(".json", func() {
			f.Run(tabletest.Clean)
			f.Write(block, "a") // As if the clean-up had committed, and not yet deleted it.
		}).Try(restore(1))
		wantCode(t, err, failure.VersionGone, "CLEAN FILES")
	})
	t.Run("but not one whose clean-up comes second", func(t *testing.T) {
		f, _ := setUp(t)
		f.Before(".json", func() { f.Run(restore(1)) }).Run(tabletest.Clean)
		tabletest.Equal(t, "rows", f.Contents(), "a")
	})
}
