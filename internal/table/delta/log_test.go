package delta_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/schema"
)

func checkpointName(version int64) string { return fmt.Sprintf("%020d.checkpoint.parquet", version) }

func readLog(f tabletest.Fixture, name string) string {
	data, err := os.ReadFile(filepath.Join(f.Location, delta.LogFolder, name))
	tabletest.Must(f, err)
	return string(data)
}

func checkpoints(f tabletest.Fixture) (versions []int64) {
	for version := range f.State().Version + 1 {
		if slices.Contains(f.Files(delta.LogFolder), delta.LogFolder+"/"+checkpointName(version)) {
			versions = append(versions, version)
		}
	}
	return versions
}

func TestCheckpointHoldsTheWholeState(t *testing.T) {
	definition := tabletest.Widened(tabletest.Partitioned, tabletest.EveryType...)
	definition.Columns[0].Comment, definition.Comment = `the "key"`, "naïve <table>"
	definition.Properties = map[string]string{"sort_columns": "id", "empty": ""}
	f := tabletest.New(t, definition)
	f.Run(tabletest.Load(table.Edit{Label: "first"}, "x/%:a", ":b"), tabletest.Append("y:c"), tabletest.Append("y:d"), tabletest.Append("z:e"),
		tabletest.Compact("1", "2"), tabletest.Delete("3"))
	metadata := f.State().Metadata
	metadata.Name, metadata.Format.Options = "theirs", map[string]string{"a": "b"}
	f.CommitAsOther(delta.Action{Metadata: metadata})
	before, beforeState := f.Open(), f.State()
	version := f.FillToCheckpoint()
	fromCommits, err := before.Refresh(t.Context())
	tabletest.Must(t, err)
	state, err := f.DeltaLog().Refresh(t.Context(), beforeState)
	tabletest.Must(t, err)

	f.ExpireCommitsBefore(version + 1)
	restored := f.Open()
	tabletest.Equal(t, "definition", restored.Definition, definition)
	tabletest.Equal(t, "metadata", f.State().Metadata, metadata)
	tabletest.Equal(t, "blocks", restored.Blocks, fromCommits.Blocks)
	tabletest.Equal(t, "txns", f.State().Txns, state.Txns)
	tabletest.Equal(t, "removed files", f.State().Tombstones, state.Tombstones)
	tabletest.Equal(t, "segments", restored.Segments(), fromCommits.Segments())
	tabletest.WantError(t, tabletest.Load(table.Edit{Label: "first"})(f, restored), table.ErrAlreadyLoaded)
	tabletest.Must(t, tabletest.Append("x:f")(f, restored))
	tabletest.Equal(t, "the next segment", f.Open().Blocks[4].Segment, "17")
	tabletest.Equal(t, "contents", f.Contents(), "abcdf")
}

func TestOldCheckpointsGo(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	for range 3 {
		f.FillToCheckpoint()
	}
	tabletest.Equal(t, "checkpoints", checkpoints(f), []int64{40, 60})
	tabletest.Equal(t, "hint", readLog(f, "_last_checkpoint"), `{"version":60,"size":63}`)

	f.ExpireCommitsBefore(40)
	f.FillToCheckpoint()
	tabletest.Equal(t, "checkpoints that commits cannot replace", checkpoints(f), []int64{40, 60, 80})
}

func TestDamagedCheckpointIsPassedOver(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"))
	version := f.FillToCheckpoint()
	f.Remove(delta.LogFolder + "/" + checkpointName(version))
	f.Write(delta.LogFolder+"/"+checkpointName(version), "PAR1")
	f.Write(fmt.Sprintf("%s/%020d.checkpoint.0000000001.0000000002.parquet", delta.LogFolder, version+5), "one part of two")
	tabletest.Equal(t, "contents", f.Contents(), "a")

	f.ExpireCommitsBefore(version)
	_, err := table.Open(t.Context(), f.Store, f.Location)
	tabletest.WantRefusal(t, err, failure.Environment, checkpointName(version))
}

func TestGapInTheLog(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"), tabletest.Append("b"))
	f.Remove(path.Join(delta.LogFolder, delta.CommitName(1)))
	_, err := table.Open(t.Context(), f.Store, f.Location)
	tabletest.WantRefusal(t, err, failure.Environment, delta.CommitName(1)+" is missing")
}

func TestDropDuringCommit(t *testing.T) {
	for _, recreate := range []bool{false, true} {
		t.Run(fmt.Sprint("recreated=", recreate), func(t *testing.T) {
			f := tabletest.New(t, tabletest.Plain)
			late := f.Before(".json", func() {
				if f.Run(tabletest.Drop); recreate {
					tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
				}
			})
			tabletest.WantError(t, late.Try(tabletest.Append("a")), table.ErrConflict)
			if !recreate {
				tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
			}
			tabletest.Equal(t, "version", f.Open().Version, 0)
			f.WantNoStrays()
		})
	}
}

func TestDropDuringCheckpoint(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(slices.Repeat([]tabletest.Statement{tabletest.Append("a")}, tabletest.CheckpointInterval-1)...)
	f.Before(".checkpoint.parquet", func() { f.Run(tabletest.Drop) }).Run(tabletest.Append("b"))
	tabletest.Equal(t, "the log", f.Files(delta.LogFolder), nil)
}

func TestLogCleanupDuringCommit(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	late := f.Before(".json", func() {
		f.Run(slices.Repeat([]tabletest.Statement{tabletest.Append("a")}, tabletest.CheckpointInterval)...)
		f.ExpireCommitsBefore(tabletest.CheckpointInterval)
	})
	// No reader will see the commit, so it must not pass for a success.
	tabletest.WantRefusal(t, late.Try(tabletest.Append("b")), failure.UnknownOutcome, "cut short")
	tabletest.Equal(t, "contents", f.Contents(), strings.Repeat("a", tabletest.CheckpointInterval))
}

func TestEachCallOfACheckpointFails(t *testing.T) {
	t.Parallel()
	original := tabletest.New(t, tabletest.Plain)
	original.Run(slices.Repeat([]tabletest.Statement{tabletest.Append()}, tabletest.CheckpointInterval-1)...)
	tabletest.FailEachCall(t, original, func(f tabletest.Fixture, faulty storage.Store) {
		store := &struct{ storage.Store }{f.Store}
		snapshot := f.Through(store).Open()
		store.Store = faulty
		if err := tabletest.Append("a")(f, snapshot); err != nil {
			tabletest.Equal(f, "contents after a failure", f.Contents(), "")
			f.Run(tabletest.Append("a"))
		}
		tabletest.Equal(f, "contents", f.Contents(), "a")
		if snapshot, err := table.Open(f.Context(), faulty, f.Location); err == nil {
			tabletest.Equal(f, "blocks", snapshot.Blocks, f.Open().Blocks)
		}
	})
}

func TestUnknownFieldsOutliveCommitsAndCheckpoints(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	metadata := f.State().Metadata
	metadata.Unknown = delta.Unknown{"steward": json.RawMessage(`{"name":"Ann"}`)}
	f.CommitAsOther(delta.Action{Metadata: metadata})
	f.CommitText(`{"add":{"path":"a","partitionValues":{},"size":1,"baseRowId":null,"origin":[1.50],` +
		`"stats":"{\"numRecords\":1,\"nullCount\":{\"id\":0},\"tightBounds\":true}"}}`)
	version := f.FillToCheckpoint() + 1
	f.Run(tabletest.AddColumn("n"))
	for _, want := range []string{`,"steward":{"name":"Ann"}}}`, `,"origin":[1.50]}}`, `\"n\":1}`, `\"tightBounds\":true`} {
		if commit := readLog(f, delta.CommitName(version)); !strings.Contains(commit, want) || strings.Contains(commit, "baseRowId") {
			t.Errorf("no %s in %s", want, commit)
		}
	}
	tabletest.Equal(t, "checkpoints", checkpoints(f), nil)
}

func TestUnknownColumnsOfAnotherEnginesCheckpoint(t *testing.T) {
	type origin struct {
		Job string `parquet:"job"`
	}
	type add struct {
		Path      string            `parquet:"path"`
		Tags      map[string]string `parquet:"tags"`
		BaseRowID *int64            `parquet:"baseRowId"`
		Origin    *origin           `parquet:"origin"`
		Parsed    *origin           `parquet:"stats_parsed"`
	}
	type theirAction struct {
		Add      *add            `parquet:"add"`
		Metadata *delta.Metadata `parquet:"metaData"`
		Protocol *delta.Protocol `parquet:"protocol"`
	}
	f := tabletest.New(t, tabletest.Plain)
	tabletest.Must(t, parquet.WriteFile(filepath.Join(f.Location, delta.LogFolder, checkpointName(0)), []theirAction{
		{Metadata: f.State().Metadata}, {Protocol: f.State().Protocol},
		{Add: &add{Path: "a", Tags: map[string]string{"k": "v"}, BaseRowID: new(int64(7)), Origin: &origin{"nightly"}}},
		{Add: &add{Path: "b", Parsed: &origin{}}},
	}))
	tabletest.Equal(t, "files", f.State().Files, map[string]*delta.Add{
		"a": {Path: "a", Tags: map[string]string{"k": "v"}, Unknown: delta.Unknown{"baseRowId": []byte("7"), "origin": []byte(`{"job":"nightly"}`)}},
		"b": {Path: "b"},
	})
}

func TestWidenStatsOfAColumnThatBecameIndexed(t *testing.T) {
	var before []schema.Column
	for i := range delta.IndexedColumnCount + 1 {
		before = append(before, tabletest.Column(fmt.Sprint("c", i), schema.Int))
	}
	after := slices.Clone(before)
	slices.Reverse(after)
	tabletest.Equal(t, "statistics", delta.WidenStats(`{"numRecords":3,"nullCount":{"c0":0}}`, before, after), `{"numRecords":3}`)
}

func TestLargeCommitGetsACheckpoint(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	tabletest.Must(t, f.DeltaLog().Commit(t.Context(), f.State(), "WRITE", func(*delta.State) (actions []delta.Action, _ error) {
		for i := range 10_001 {
			actions = append(actions, delta.Action{Add: &delta.Add{Path: fmt.Sprint(i)}})
		}
		return actions, nil
	}))
	f.Run(tabletest.Append())
	tabletest.Equal(t, "checkpoints", checkpoints(f), []int64{1})
}
