package carbon_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// edit replaces the matches of a pattern in a table's files whose names have an ending.
func edit(t *testing.T, folder, ending, pattern, replacement string) {
	t.Helper()
	changed := false
	for _, file := range filesIn(t, folder, ending) {
		old := string(readFile(t, file))
		edited := regexp.MustCompile(pattern).ReplaceAllString(old, replacement)
		changed = changed || edited != old
		sourcetest.Save(t, file, edited)
	}
	if !changed {
		t.Fatalf("no %s has %q", ending, pattern)
	}
}

func TestRefusals(t *testing.T) {
	warehouse := unpack(t)
	for _, c := range []struct{ ending, pattern, replacement, want string }{
		{"tablestatus", `"Success","loadName":"1"`, `"Streaming","loadName":"1"`, `segment "1" is a streaming segment`},
		{"tablestatus", `"Success"`, `"Streaming Finish"`, "streaming segment"},
		{"tablestatus", `"loadName":"2"`, `$0,"fileFormat":"orc","path":"/x"`, `segment "2" has the format "orc"`},
		{"tablestatus", `"Success"`, `"Done"`, `the status "Done"`},
		{"tablestatus", `"loadName":"2"`, `"loadName":"1"`, `segment "1" twice`},
		{".segment", `"/Fact(.*)"isRelative":true`, `"hdfs://me:secret@127.0.0.1:1/Fact$1"isRelative":false`, `"hdfs://127.0.0.1:1/Fact/Part0/Segment_0", which is not in the table's own store`},
		{format.DataExtension, "^\x15\x06", "\x15\x04", "format V2"},
		{format.MergedIndexExtension, "\x15\x06\x19", "\x15\x02\x19", "format V1"},
		{format.DataExtension, "snappy", "brotli", `the compressor "brotli"`},
	} {
		folder := t.TempDir()
		check(t, os.CopyFS(folder, os.DirFS(filepath.Join(warehouse, "scalars"))))
		edit(t, folder, c.ending, c.pattern, c.replacement)
		_, err := newSession(t).try(folder, "SELECT * FROM ${from}")
		sourcetest.RequireBadInput(t, err, folder, c.want)
	}
}

func TestFoldersThatAreNotOneTable(t *testing.T) {
	s, warehouse := newSession(t), unpack(t)
	sourcetest.Save(t, filepath.Join(warehouse, "sdk/_carbonload/stamp"), "")
	sourcetest.Save(t, filepath.Join(warehouse, "ours/_delta_log/0.json"), "")
	sourcetest.Save(t, filepath.Join(warehouse, "text/a.csv"), "")
	for folder, want := range map[string]string{
		"":                   "holds the CarbonData table",
		"changed/Fact":       "is a part of the CarbonData table",
		"parted/region=Nord": "is a part of the CarbonData table",
		"sdk":                "an export that has not finished",
		"ours":               "is a Delta table",
		"text":               "is not a CarbonData table",
		"text/a.csv":         "is a file",
		"absent":             "does not exist",
	} {
		_, err := s.try(filepath.Join(warehouse, folder), "SELECT * FROM ${from}")
		sourcetest.RequireMentions(t, fmt.Sprint(err), warehouse, want)
	}
	_, err := s.try("", "CREATE TABLE t (k INT) STORED AS carbondata; LOAD DATA INPATH '"+filepath.Join(warehouse, "changed")+"' INTO TABLE t")
	sourcetest.RequireBadInput(t, err, "SELECT * FROM carbondata.")
	_, err = s.try(filepath.Join(warehouse, "changed"), "INSERT INTO t SELECT k FROM ${from} OPTIONS ('skip_loaded_files'='true')")
	sourcetest.RequireMentions(t, fmt.Sprint(err), "SKIP_LOADED_FILES needs")
}

func TestOtherLayoutsGiveTheSameRows(t *testing.T) {
	for name, change := range map[string]func(t *testing.T, folder string){
		"no segment files": func(t *testing.T, folder string) { edit(t, folder, "tablestatus", `,"segmentFile":"[^"]*"`, "") },
		"deltas by their range of times": func(t *testing.T, folder string) {
			edit(t, filepath.Join(folder, "Metadata"), "", `"deleteDeltaStartTimestamp":"\d+"(,"deltaFileStamps":\[[^]]*\])?`, `"deleteDeltaStartTimestamp":"1"`)
		},
		"absolute locations": func(t *testing.T, folder string) {
			edit(t, folder, ".segment", `"/Fact(.*)"isRelative":true`, `"file:`+folder+`/Fact$1"isRelative":false`)
		},
		"a load in progress": func(t *testing.T, folder string) {
			edit(t, folder, "tablestatus", `\]`, `,{"loadName":"9","loadStatus":"Insert In Progress"}]`)
		},
		"a status with versions": func(t *testing.T, folder string) {
			var root format.Root
			_, err := format.Unmarshal(readFile(t, filepath.Join(folder, format.SchemaFile)), &root, 1<<20)
			check(t, err)
			root.Table.Properties["latestversion"] = "77"
			sourcetest.Save(t, filepath.Join(folder, format.SchemaFile), string(format.Append(nil, root)))
			check(t, os.Rename(filepath.Join(folder, format.StatusFile), filepath.Join(folder, format.StatusFile+"_77")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, folder := newSession(t), filepath.Join(unpack(t), "changed")
			want := s.run(folder, "SELECT * FROM ${from}").rows
			change(t, folder)
			requireSameRows(t, s.run(folder, "SELECT * FROM ${from}").rows, want)
		})
	}
}

func TestLooseFolders(t *testing.T) {
	s, warehouse := newSession(t), unpack(t)
	segment := s.run(filepath.Join(warehouse, "paged/Fact/Part0/Segment_0"), "SELECT * FROM ${from}")
	requireSameRows(t, segment.rows, s.run(filepath.Join(warehouse, "paged"), "SELECT * FROM ${from}").rows)
	sourcetest.RequireMentions(t, strings.Join(segment.warnings, "\n"), "is one segment of the table")

	sdk := filepath.Join(warehouse, "sdk")
	whole := len(s.run(sdk, "SELECT * FROM ${from}").rows)
	check(t, os.Remove(filesIn(t, sdk, format.IndexExtension)[0]))
	rest := s.run(sdk, "SELECT * FROM ${from}")
	if len(rest.rows) != whole*2/3 {
		t.Errorf("got %d of %d rows with two of three indexes", len(rest.rows), whole)
	}
	sourcetest.RequireMentions(t, strings.Join(rest.warnings, "\n"), "that no index lists")
}

func TestLooseFilesWithOtherColumns(t *testing.T) {
	s, folder := newSession(t), t.TempDir()
	add := func(name, columns, values string) {
		exported := t.TempDir()
		s.run("", fmt.Sprintf("CREATE TABLE %s (%s) STORED AS carbondata; EXPORT TABLE %[1]s TO '%[3]s' AS SELECT %s", name, columns, exported, values))
		check(t, os.CopyFS(filepath.Join(folder, name), os.DirFS(filepath.Join(exported, "Fact/Part0/Segment_0"))))
	}
	add("a", "n INT, gone STRING", "1, 'x'")
	add("b", "s STRING, n BIGINT", "'y', 2")
	got := s.run(folder, "SELECT * FROM ${from}")
	requireSameRows(t, got.rows, []string{`["y" "2"]`, `[NULL "1"]`})
	sourcetest.RequireMentions(t, strings.Join(got.warnings, "\n"), `1 column that the table does not know`, `"gone"`)

	add("c", "n STRING", "'z'")
	_, err := s.try(folder, "SELECT * FROM ${from}")
	sourcetest.RequireBadInput(t, err, `column "n" is INT in the file, which cannot be read as the table's STRING`)
}

func TestHeaderAndFooterPastTheFirstRead(t *testing.T) {
	var columns, values []string
	for i := range 1500 {
		columns, values = append(columns, fmt.Sprintf("a_column_with_a_long_name_%d STRING", i)), append(values, fmt.Sprintf("'%030d'", i))
	}
	s, folder := newSession(t), t.TempDir()
	got := s.run(folder, fmt.Sprintf("CREATE TABLE t (%s) STORED AS carbondata; EXPORT TABLE t TO '%s' AS SELECT %s; SELECT * FROM ${from}",
		strings.Join(columns, ","), folder, strings.Join(values, ",")))
	requireSameRows(t, got.rows, []string{"[" + strings.ReplaceAll(strings.Join(values, " "), "'", `"`) + "]"})
}

func TestLikeTakesOverTheDefinition(t *testing.T) {
	warehouse := unpack(t)
	for table, want := range map[string][]string{
		"sorted":   {"x DECIMAL(38,10)", "COMMENT 'Sorted, and Indexed'", "'sort_scope'='local_sort'", "'long_string_columns'='v'", "'carbon.column.compressor'='zstd'", "'table_blocksize'='256'"},
		"parted":   {"later STRING)\nPARTITIONED BY (\n  region STRING,\n  yr INT)", "'sort_columns'='k'"},
		"altered":  {"i BIGINT", "m DECIMAL(25,6)", "'sort_columns'='renamed,k'", "'long_string_columns'='ds'"},
		"reshaped": {"st STRUCT<a:BIGINT,c:STRING>", "list ARRAY<BIGINT>"},
		"sdk":      {"y TINYINT", "f DOUBLE"},
	} {
		shown := newSession(t).run(filepath.Join(warehouse, table), "CREATE TABLE t LIKE ${from}; SHOW CREATE TABLE t")
		sourcetest.RequireMentions(t, strings.ReplaceAll(shown.rows[0], "`", ""), want...)
	}
}

func TestQueries(t *testing.T) {
	s, folder := newSession(t), filepath.Join(unpack(t), "paged")
	query := "SELECT upper(s), a[0] FROM ${from} WHERE k = 46 AND a[0] = 29"
	want := slices.Repeat([]string{`["S35" "29"]`}, 200)
	want = append(want, slices.Repeat([]string{`["S36" "29"]`}, 500)...)
	requireSameRows(t, s.run(folder, query).rows, want)
	requireSameRows(t, s.run(folder, "CREATE TABLE t (s STRING, n INT) STORED AS carbondata; INSERT INTO t "+query+"; SELECT * FROM t").rows, want)
	requireSameRows(t, s.run(folder, "SELECT k FROM ${from} LIMIT 2").rows, []string{`["1"]`, `["1"]`})

	s.Memory = 100 << 10
	_, err := s.try(folder, "SELECT * FROM ${from}")
	sourcetest.RequireMentions(t, fmt.Sprint(err), dataFiles(t, folder)[0], "raise --memory")
}

// farStore says that a folder is remote, and counts the reads of its data files.
type farStore struct {
	storage.Store
	folder string
	reads  atomic.Int64
}

func (s *farStore) Capabilities(location string) storage.Capabilities {
	return storage.Capabilities{Remote: strings.HasPrefix(location, s.folder)}
}

func (s *farStore) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := s.Store.Open(ctx, location)
	if err == nil && strings.HasSuffix(location, format.DataExtension) {
		file = countedFile{file, &s.reads}
	}
	return file, err
}

type countedFile struct {
	storage.File
	reads *atomic.Int64
}

func (f countedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.reads.Add(1)
	return f.File.ReadAt(p, offset)
}

func TestRemoteBlockletsTakeOneRequestEach(t *testing.T) {
	const rows, ends = 130_000, 4 // The header and the footer are read for the plan and for the scan.
	folder := t.TempDir()
	store := &farStore{Store: stores.New(), folder: folder}
	s := newSessionOn(t, store)
	input := saveJSON(t, rows, func(i int) any { return map[string]int{"a": i * 0x1e3779b97f4a7c15, "b": i * 0x3f58476d1ce4e5b9} })
	want := s.run(folder, "CREATE TABLE t (a BIGINT, b BIGINT) STORED AS carbondata TBLPROPERTIES ('table_blocklet_size'='1');"+
		"LOAD DATA INPATH '"+input+"' INTO TABLE t; EXPORT TABLE t TO '"+folder+"'; SELECT * FROM t").rows
	store.reads.Store(0)
	requireSameRows(t, s.run(folder, "SELECT * FROM ${from}").rows, want)
	if pages := int64(rows/format.PageRows + 1); store.reads.Load() > ends+pages {
		t.Errorf("%d reads for at most %d blocklets", store.reads.Load(), pages)
	}
	requireSameRows(t, s.run(folder, "CREATE TABLE u STORED AS carbondata TBLPROPERTIES ('sort_columns'='a') AS SELECT * FROM ${from}; SELECT * FROM u").rows, want)
}

func TestBlockletLargerThanMemory(t *testing.T) {
	const rows = 10 * format.PageRows
	s, folder := newSession(t), t.TempDir()
	input := saveJSON(t, rows, func(i int) any { return map[string]int{"a": i * 0x1e3779b97f4a7c15} })
	s.run(folder, "CREATE TABLE t (a BIGINT) STORED AS carbondata; EXPORT TABLE t TO '"+folder+"' AS SELECT * FROM json.`"+input+"`")
	s.Memory = 2 << 20
	last := rows - 1
	requireSameRows(t, s.run(folder, fmt.Sprintf("SELECT COUNT(*) FROM ${from} WHERE a <> %d", last*0x1e3779b97f4a7c15)).rows, []string{fmt.Sprintf(`["%d"]`, last)})
}
