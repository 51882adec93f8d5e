package table_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestUnusableTablesAreRefused(t *testing.T) {
	withSchema := func(old, replacement string) func(tabletest.Fixture) {
		return func(f tabletest.Fixture) { f.ChangeSchemaAsOther(old, replacement) }
	}
	adding := func(uri string) func(tabletest.Fixture) {
		return func(f tabletest.Fixture) { f.CommitAsOther(delta.Action{Add: &delta.Add{Path: uri}}) }
	}
	for message, spoil := range map[string]func(tabletest.Fixture){
		`reader version 3 and writer version 7 with the features ["deletionVectors"]`: func(f tabletest.Fixture) {
			f.CommitAsOther(delta.Action{Protocol: &delta.Protocol{MinReaderVersion: 3, MinWriterVersion: 7, WriterFeatures: []string{"deletionVectors"}}})
		},
		"reader version 1 and writer version 3": func(f tabletest.Fixture) {
			f.CommitAsOther(delta.Action{Protocol: &delta.Protocol{MinReaderVersion: 1, MinWriterVersion: 3}})
		},
		`carbonload.format_version "2"`: func(f tabletest.Fixture) { f.ConfigureAsOther("carbonload.format_version", "2") },
		delta.TxnRetentionKey:           func(f tabletest.Fixture) { f.ConfigureAsOther(delta.TxnRetentionKey, "interval 1 day") },
		"not created by carbonload": func(f tabletest.Fixture) {
			f.CommitAsOther(delta.Action{Metadata: &delta.Metadata{ID: f.State().Metadata.ID}})
		},
		`the type "float"`:                withSchema(`"long"`, `"float"`),
		`the type "decimal(99,0)"`:        withSchema(`"long"`, `"decimal(99,0)"`),
		"NOT NULL":                        withSchema(`"string","nullable":true`, `"string","nullable":false`),
		"delta.invariants":                withSchema(`"metadata":{}`, `"metadata":{"delta.invariants":"id > 0"}`),
		`"/etc/a.parquet" is not named`:   adding("/etc/a.parquet"),
		`"%2Fa.parquet" is not named`:     adding("%2Fa.parquet"),
		`"%2E%2E/a.parquet" is not named`: adding("%2E%2E/a.parquet"),
		`"s3://b/a.parquet" is not named`: adding("s3://b/a.parquet"),
		"2.json\": the file is empty":     func(f tabletest.Fixture) { f.Write(delta.LogFolder+"/"+delta.CommitName(2), "") },
		"2.json\": unexpected end":        func(f tabletest.Fixture) { f.Write(delta.LogFolder+"/"+delta.CommitName(2), `{"add":{`) },
	} {
		t.Run(message, func(t *testing.T) {
			f := tabletest.New(t, tabletest.Partitioned)
			f.Run(tabletest.Append("a"))
			stale, files := f.Open(), f.Files("")
			spoil(f)
			_, err := table.Open(t.Context(), f.Store, f.Location)
			tabletest.WantRefusal(t, err, failure.Environment, message)
			if tabletest.Append("b")(f, stale) == nil {
				t.Error("a running load committed")
			}
			tabletest.Equal(t, "files", f.Files(""), files)
			// Only what may not be ours, or cannot be read, is kept from DROP TABLE.
			if err := tabletest.Drop(f, stale); strings.Contains(message, "carbonload") || strings.Contains(message, ".json") {
				tabletest.WantRefusal(t, err, failure.Environment, message)
			} else {
				tabletest.Must(t, err)
				files = nil
			}
			tabletest.Equal(t, "files after DROP TABLE", f.Files(""), files)
		})
	}
}

func TestOtherEnginesChanges(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"), tabletest.Append("b"), tabletest.Append("c"))
	snapshot, state := f.Open(), f.State()
	f.Write("part 0.parquet", "ax")
	f.Write(delta.LogFolder+"/"+delta.CommitName(4), `{"commitInfo":{"timestamp":"any"}}
{"cdc":{"path":"unknown"}}

{"add":{"path":"./part%200.parquet","partitionValues":{},"size":2,"dataChange":true,"stats":null,"tags":null}}
{"remove":{"path":"`+snapshot.Blocks[0].Path+`","dataChange":true}}`)
	f.Run(tabletest.Delete("2"))
	f.CommitAsOther(delta.Action{Add: state.Files[snapshot.Blocks[2].Path]})
	f.WantSegments("0 Marked for Delete", "1 Success", "2 Success", "external Success")
	tabletest.Equal(t, "rows of a file without statistics", f.Open().Blocks[2].Rows, -1)
	f.FillToCheckpoint()
	f.Run(tabletest.Clean)
	tabletest.Equal(t, "contents", f.Contents(), "abcx")
	f.Run(tabletest.Overwrite("d"), tabletest.Clean)
	tabletest.Equal(t, "contents", f.Contents(), "d")
	tabletest.Equal(t, "the other engine's file stays", slices.Contains(f.Files(""), "part 0.parquet"), true)
}

func TestAppendOnly(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.ConfigureAsOther(delta.AppendOnlyKey, "true")
	f.Run(tabletest.AddColumn("n"), tabletest.Append("a"), tabletest.Append("b"), tabletest.Compact("0", "1"))
	tabletest.WantRefusal(t, f.Try(tabletest.Overwrite("c")), failure.Usage, delta.AppendOnlyKey)
	tabletest.WantRefusal(t, f.Try(tabletest.Delete("0.1")), failure.Usage, delta.AppendOnlyKey)
	tabletest.Equal(t, "contents", f.Contents(), "ab")
}

// rewriting has another engine put one file in place of all blocks.
func rewriting(dataChange bool) tabletest.Statement {
	return func(f tabletest.Fixture, _ *table.Snapshot) error {
		state := f.State()
		actions := []delta.Action{{Add: &delta.Add{Path: fmt.Sprint(state.Version, ".parquet"), DataChange: dataChange}}}
		for _, add := range state.Files {
			actions = append(actions, delta.Action{Remove: add.Removal(state.Now(), dataChange)})
		}
		f.CommitAsOther(actions...)
		return nil
	}
}

func TestSegmentsThatAnotherEngineRewrote(t *testing.T) {
	for dataChange, status := range map[bool]string{false: "Compacted", true: "Marked for Delete"} {
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"), rewriting(dataChange))
		f.WantSegments("0 "+status, "external Success")
		f.Run(expiringLog)
		tabletest.Equal(t, "after a checkpoint", f.Open().Segments()[0].Status.String(), status)
	}
}

func TestOverwriteAfterAnotherEngineRewroteItsRows(t *testing.T) {
	for dataChange, want := range map[bool]error{false: nil, true: table.ErrConflict} {
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"))
		tabletest.WantError(t, f.Before(".json", func() { f.Run(rewriting(dataChange)) }).Try(tabletest.Overwrite("b")), want)
	}
}

func TestCompactAfterRestore(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"), tabletest.Append("b"))
	earlier := f.State()
	f.Run(tabletest.Compact("0", "1"))
	var restore []delta.Action
	for _, add := range f.State().Files {
		restore = append(restore, delta.Action{Remove: add.Removal(earlier.Now(), true)})
	}
	for _, add := range earlier.Files {
		restore = append(restore, delta.Action{Add: add})
	}
	f.CommitAsOther(restore...)
	f.WantSegments("0 Success", "0.1 Marked for Delete", "1 Success")
	f.Run(tabletest.Compact("0", "1"), tabletest.Clean)
	f.WantSegments("0 Compacted", "0.1 Marked for Delete", "0.2 Success", "1 Compacted")
	tabletest.Equal(t, "contents", f.Contents(), "ab")
	f.WantNoStrays()
}

func TestAlterKeepsWhatOtherEnginesWrote(t *testing.T) {
	const theirs = `{"name":"Xs","type":{"type":"array","elementType":"long","containsNull":false,"x":1},"nullable":true,"metadata":{"pii":[1.50]}}`
	f := tabletest.New(t, tabletest.Partitioned)
	f.ChangeSchemaAsOther(`]}`, ","+theirs+`]}`)
	before := f.State().Metadata.SchemaString
	f.Run(tabletest.SetProperty("a", "b"))
	tabletest.Equal(t, "schema after SET TBLPROPERTIES", f.State().Metadata.SchemaString, before)
	f.Run(tabletest.AddColumn("n"))
	if after := f.State().Metadata.SchemaString; !strings.Contains(after, theirs+`,{"name":"n"`) {
		t.Errorf("the schema became %s", after)
	}
}

func TestColumnsWithCapitals(t *testing.T) {
	f := tabletest.New(t, schema.Table{Columns: []schema.Column{tabletest.Column("region", schema.String), tabletest.Column("s", schema.Struct, tabletest.Column("n", schema.Int))}})
	definition := f.Open().Definition
	f.ChangeSchemaAsOther(`"region"`, `"Region"`)
	f.ChangeSchemaAsOther(`"n"`, `"N"`)
	tabletest.Equal(t, "definition", f.Open().Definition, definition)
	loadParquet(f, table.Edit{}, valuesOf("region", "EU"))
	block := f.Open().Blocks[0]
	tabletest.Equal(t, "statistics", block.Stats, `{"numRecords":1,"minValues":{"Region":"EU"},"maxValues":{"Region":"EU"},"nullCount":{"Region":0,"s":{"N":1}}}`)
	tabletest.Equal(t, "bounds", block.Bounds(definition.Columns)[0], table.Bounds{Min: []byte("EU"), Max: []byte("EU")})
}

func TestForbiddenNulls(t *testing.T) {
	null, one := row.AppendNull(nil), row.AppendInt(nil, 1)
	of := func(values ...[]byte) []byte { return row.AppendBytes(nil, slices.Concat(values...)) }
	const (
		list   = `{"type":"array","elementType":"long","containsNull":false}`
		pairs  = `{"type":"map","keyType":"long","valueType":"long","valueContainsNull":false}`
		member = `{"type":"struct","fields":[{"name":"a","type":"long","nullable":true},{"name":"B","type":"long","nullable":false}]}`
	)
	for path, c := range map[string]struct {
		field     string
		good, bad []byte
	}{
		"id":               {`"long","nullable":false`, one, null},
		"id.element":       {list + `,"nullable":true`, of(one, one), of(one, null)},
		"id.value":         {pairs + `,"nullable":true`, of(), of(one, one, one, null)},
		"id.B":             {member + `,"nullable":true`, of(null, one), of(one, null)},
		"id.element.B":     {`{"type":"array","containsNull":true,"elementType":` + member + `},"nullable":true`, of(of(null, one)), of(of(one, one), null)},
		"id.value.element": {`{"type":"map","keyType":"long","valueContainsNull":true,"valueType":` + list + `},"nullable":true`, null, of(one, of(null))},
	} {
		t.Run(path, func(t *testing.T) {
			f := tabletest.New(t, tabletest.Partitioned)
			f.ChangeSchemaAsOther(`"long","nullable":true`, c.field)
			var rows row.Batch
			rows.Append(slices.Concat(c.good, null))
			tabletest.Must(t, f.Open().BlockSchema().Check(&rows))
			rows.Append(slices.Concat(c.bad, one))
			tabletest.WantRefusal(t, f.Open().BlockSchema().Check(&rows), failure.BadInput, `NULL in "`+path+`"`)
		})
	}
}

func FuzzLog(f *testing.F) {
	seed := tabletest.New(f, tabletest.Widened(tabletest.Partitioned, tabletest.EveryType...))
	seed.Run(tabletest.Append("x:a"), tabletest.Overwrite("x:b"))
	var whole []byte
	for version := range int64(3) {
		commit, err := os.ReadFile(filepath.Join(seed.Location, delta.LogFolder, delta.CommitName(version)))
		tabletest.Must(f, err)
		whole = append(whole, commit...)
	}
	f.Add(string(whole))
	f.Fuzz(func(t *testing.T, commit string) {
		f := tabletest.Fixture{TB: t, Store: seed.Store, Location: t.TempDir()}
		f.Write(delta.LogFolder+"/"+delta.CommitName(0), commit)
		snapshot, err := table.Open(t.Context(), f.Store, f.Location)
		if err != nil {
			return
		}
		_, _ = snapshot.Retention()
		for _, segment := range snapshot.Segments() {
			for _, block := range segment.Blocks {
				block.Bounds(snapshot.Definition.AllColumns())
				if !strings.HasPrefix(path.Join("/table", block.Path), "/table/") {
					t.Fatalf("%q is outside the table", block.Path)
				}
			}
		}
	})
}
