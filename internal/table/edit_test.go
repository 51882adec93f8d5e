package table_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// inTurn is several statements, each from the newest version.
func inTurn(statements ...tabletest.Statement) tabletest.Statement {
	return func(f tabletest.Fixture, _ *table.Snapshot) error {
		f.Run(statements...)
		return nil
	}
}

func changingSchema(old, replacement string) tabletest.Statement {
	return func(f tabletest.Fixture, _ *table.Snapshot) error {
		f.ChangeSchemaAsOther(old, replacement)
		return nil
	}
}

func expiringLog(f tabletest.Fixture, _ *table.Snapshot) error {
	f.ExpireCommitsBefore(f.FillToCheckpoint())
	return nil
}

// editKinds has an edit of each kind, for a table with the segments 0 (x:a), 1 (x:b) and 2 (y:c),
// and the rows that it takes out and puts in.
var editKinds = map[string]struct {
	run           tabletest.Statement
	removes, adds string
}{
	"append":    {tabletest.Append("x:z"), "", "z"},
	"overwrite": {tabletest.Overwrite("x:z"), "ab", "z"},
	"compact":   {tabletest.Compact("0", "1"), "", ""},
	"delete":    {tabletest.Delete("0"), "a", ""},
	"read":      {tabletest.Load(table.Edit{Reads: table.Scope{Partitions: []string{"p=x"}}}, "y:z"), "", "z"},
}

func threeSegments(t *testing.T) tabletest.Fixture {
	f := tabletest.New(t, tabletest.Partitioned)
	f.Run(tabletest.Append("x:a"), tabletest.Append("x:b"), tabletest.Append("y:c"))
	return f
}

// TestEditsMeetChanges commits each kind of edit after each change that can come between its start and its commit.
func TestEditsMeetChanges(t *testing.T) {
	const needPartition, needSegment, needColumns = "overwrite read", "compact delete", "append overwrite compact read"
	for name, c := range map[string]struct {
		meanwhile tabletest.Statement
		fails     string
	}{
		"nothing":                {inTurn(), ""},
		"append":                 {tabletest.Append("x:d"), needPartition},
		"append elsewhere":       {tabletest.Append("y:d"), ""},
		"append and undo":        {inTurn(tabletest.Append("x:d"), tabletest.Delete("3")), ""},
		"overwrite":              {tabletest.Overwrite("x:d"), needPartition + needSegment},
		"overwrite elsewhere":    {tabletest.Overwrite("y:d"), ""},
		"delete":                 {tabletest.Delete("0"), needPartition + needSegment},
		"delete elsewhere":       {tabletest.Delete("2"), ""},
		"compact":                {tabletest.Compact("0", "1"), needSegment},
		"compact in part":        {tabletest.Compact("1", "2"), "compact"},
		"compact twice":          {inTurn(tabletest.Compact("0", "1"), tabletest.Append("y:d"), tabletest.Compact("0.1", "2", "3")), needSegment},
		"compact, add column":    {inTurn(tabletest.Compact("0", "1"), tabletest.AddColumn("n")), needSegment},
		"append, compact":        {inTurn(tabletest.Append("x:d"), tabletest.Compact("0", "1", "3")), needPartition + needSegment},
		"compact, delete":        {inTurn(tabletest.Compact("1", "2"), tabletest.Delete("1.1")), needPartition + "compact"},
		"compact, swap a row":    {inTurn(tabletest.Compact("0"), tabletest.Delete("0.1"), tabletest.Append("x:d"), tabletest.Compact("1", "3")), needPartition + needSegment},
		"log expired":            {expiringLog, ""},
		"compact, log expired":   {inTurn(tabletest.Compact("0", "1"), expiringLog), needPartition + needSegment},
		"set property":           {tabletest.SetProperty("sort_columns", "id"), ""},
		"add column":             {tabletest.AddColumn("n"), ""},
		"clean":                  {tabletest.Clean, ""},
		"column gets a comment":  {changingSchema(`"metadata":{}`, `"metadata":{"comment":"key"}`), ""},
		"column gets a new type": {changingSchema(`"long"`, `"string"`), needColumns},
		"column gets a new name": {changingSchema(`"id"`, `"Id"`), needColumns},
		"column gets NOT NULL":   {changingSchema("true", "false"), needColumns},
	} {
		for kind, edit := range editKinds {
			t.Run(name+"/"+kind, func(t *testing.T) {
				f := threeSegments(t)
				stale := f.Open()
				f.Run(c.meanwhile)
				version, files, rows := f.Open().Version, f.Files(""), []byte(f.Contents())
				if err := edit.run(f, stale); strings.Contains(c.fails, kind) {
					tabletest.WantError(t, err, table.ErrConflict)
					tabletest.WantRefusal(t, err, failure.Transient, "conflict with another change")
					tabletest.Equal(t, "version", f.Open().Version, version)
					tabletest.Equal(t, "files", f.Files(""), files)
				} else {
					tabletest.Must(t, err)
					rows = append(slices.DeleteFunc(rows, func(r byte) bool { return strings.IndexByte(edit.removes, r) >= 0 }), edit.adds...)
				}
				tabletest.Equal(t, "contents", f.Contents(), string(rows))
			})
		}
	}
}

func TestEditsOfADroppedTable(t *testing.T) {
	for kind, edit := range editKinds {
		t.Run(kind, func(t *testing.T) {
			f := threeSegments(t)
			tabletest.WantError(t, f.Before(".json", func() { f.Run(tabletest.Drop) }).Try(edit.run), table.ErrConflict)
			tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
			tabletest.Equal(t, "version", f.Open().Version, 0)
			f.WantNoStrays()
		})
	}
}

func TestEachCallOfEachEditFails(t *testing.T) {
	for kind, edit := range editKinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			failEachCallOf(t, threeSegments(t), edit.run, strings.Replace("abc", edit.removes, "", 1)+edit.adds)
		})
	}
}

func TestOtherConflicts(t *testing.T) {
	for name, c := range map[string]struct {
		first, second tabletest.Statement
		want          error
	}{
		"overwrites of a new partition": {tabletest.Overwrite("z:d"), tabletest.Overwrite("z:e"), table.ErrConflict},
		"compactions of empty segments": {tabletest.Compact("3"), tabletest.Compact("3"), table.ErrConflict},
		"alter, alter":                  {tabletest.AddColumn("n"), tabletest.AddColumn("m"), table.ErrConflict},
		"append, alter":                 {tabletest.Append("x:d"), tabletest.AddColumn("n"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			f := threeSegments(t)
			f.Run(tabletest.Append())
			stale := f.Open()
			f.Run(c.first)
			tabletest.WantError(t, c.second(f, stale), c.want)
		})
	}
}

func TestOverwriteOfAWholeTableSurvivesACompaction(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"), tabletest.Append("b"))
	tabletest.Must(t, f.Before(".json", func() { f.Run(tabletest.Compact("0", "1")) }).Try(tabletest.Overwrite("c")))
	tabletest.Equal(t, "contents", f.Contents(), "c")
	f.WantSegments("0 Compacted", "0.1 Marked for Delete", "1 Compacted", "2 Success")
}

func TestOverwrite(t *testing.T) {
	t.Run("a whole table, and ids are never used again", func(t *testing.T) {
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"), tabletest.Append(), tabletest.Overwrite("b"), tabletest.Delete("2"), tabletest.Clean, tabletest.Load(table.Edit{Partial: true}, "c"))
		f.WantSegments("0 Marked for Delete", "1 Marked for Delete", "2 Marked for Delete", "3 Partial Success")
		f.Run(tabletest.Overwrite())
		tabletest.Equal(t, "contents", f.Contents(), "")
	})
	t.Run("the partitions that it writes or names", func(t *testing.T) {
		f := tabletest.New(t, tabletest.Partitioned)
		f.Run(tabletest.Append("x:a", "y:b"), tabletest.Append(":c"), tabletest.Append("z:d"), tabletest.Overwrite("x:e", ":f"), tabletest.Overwrite())
		tabletest.Equal(t, "contents", f.Contents(), "bdef")
		f.Run(tabletest.Load(table.Edit{Removes: f.Open().OverwriteScope(nil, map[string]*string{"p": new("z")})}))
		tabletest.Equal(t, "contents", f.Contents(), "bef")
		f.WantSegments("0 Success", "1 Marked for Delete", "2 Marked for Delete", "3 Success", "4 Success", "5 Success")
		tabletest.Equal(t, "partitions", f.Open().PartitionNames(f.Open().Blocks), []string{"p=" + nullFolderValue, "p=x", "p=y"})
	})
}

func TestCommitRefusesBadEdits(t *testing.T) {
	f := tabletest.New(t, tabletest.Partitioned)
	f.Run(tabletest.Append("x:ab"))
	load, good := f.Begin("x:c")
	with := func(edit func(*table.Block)) table.Edit {
		block := good.Adds[0]
		edit(&block)
		return table.Edit{Adds: []table.Block{block}}
	}
	for message, edit := range map[string]table.Edit{
		"is not in a folder":   with(func(b *table.Block) { b.Path = "p=x/other.parquet" }),
		"not in a folder of":   with(func(b *table.Block) { b.Path = "../" + b.Path }),
		"one value for each":   with(func(b *table.Block) { b.PartitionValues = nil }),
		"is given twice":       {Adds: slices.Repeat(good.Adds, 2)},
		"1 rows in place of 2": {Adds: good.Adds, Kind: table.Compaction, Removes: table.Scope{Segments: []string{"0"}}},
	} {
		_, err := load.Commit(t.Context(), edit)
		tabletest.WantRefusal(t, err, failure.Transient, message)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := load.Commit(cancelled, good)
	tabletest.WantError(t, err, context.Canceled)
	tabletest.Must(t, load.Close(cancelled))
	_, err = load.Commit(t.Context(), good)
	tabletest.WantRefusal(t, err, failure.Transient, "already been committed or closed")
	tabletest.Equal(t, "contents", f.Contents(), "ab")
	f.WantNoStrays()
}
