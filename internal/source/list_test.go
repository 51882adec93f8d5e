package source_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestList(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{
		"in/a.csv", "in/b.txt", "in/_SUCCESS", "in/.a.csv.crc", "in/2024/c.csv", "in/2024/01/d.csv",
		"odd [1]/数据 [2].csv", "odd [1]/e.csv", "job/_temporary/f.csv", "marks/_SUCCESS", "links/g.csv",
		"put/h.csv", "put/i.csv._COPYING_", "twins/n.csv", "twins/n.csv.gz", "{x,y}/o.csv",
		"job/j.csv", "job/.k=1/k.csv", "job/_other/l.csv", "job/.staging/f.csv", "job/_tmp.1/f.csv", "job/_spark_metadata/0", "job/_impala_insert_staging/f.csv",
		"lake/db/t/_delta_log/0.json", "lake/db/t/p=1/m.csv", "hudi/.hoodie/hoodie.properties",
	} {
		sourcetest.Save(t, filepath.Join(root, name), "text")
	}
	sourcetest.Save(t, filepath.Join(root, "in/empty.csv"), "")
	for link, target := range map[string]string{"links/loop": ".", "links/same.csv": "g.csv", "links/broken": "nowhere"} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ paths, want, warning, err string }{
		{paths: "in", want: "in/2024/01/d.csv,in/2024/c.csv,in/a.csv,in/b.txt", warning: "skipping 2 files named _* or .*"},
		{paths: "in/b.txt,in/*.csv,in/a.csv", want: "in/a.csv,in/b.txt"},
		{paths: "in/20??/[b-d].csv", want: "in/2024/c.csv"},
		{paths: "in/[!ab_.]*", want: "in/2024/01/d.csv,in/2024/c.csv"},
		{paths: "in/**/*.csv", want: "in/2024/01/d.csv,in/2024/c.csv,in/a.csv"},
		{paths: "in/_SUCCESS", want: "in/_SUCCESS"},
		{paths: "odd [1]/数据 [2].csv", want: "odd [1]/数据 [2].csv"},
		{paths: "odd [1]/e*", want: "odd [1]/e.csv"},
		{paths: "job", want: "job/.k=1/k.csv,job/_other/l.csv,job/j.csv", warning: "skipping 5 folders"},
		{paths: "job/**/*.csv", want: "job/.k=1/k.csv,job/_other/l.csv,job/j.csv", warning: "_impala_insert_staging"},
		{paths: "job/*/[fl].csv", want: "job/_other/l.csv", warning: "reading 2 folders"},
		{paths: "job/_t*", err: "folders of unfinished output"},
		{paths: "job/_temporary", want: "job/_temporary/f.csv"},
		{paths: "jo?/_temporary", want: "job/_temporary/f.csv"},
		{paths: "jo?/.staging/*", want: "job/.staging/f.csv"},
		{paths: "lake", err: "Delta table"},
		{paths: "lake/db/*", err: "Delta table"},
		{paths: "hudi", err: "Hudi table"},
		{paths: "lake/db/t/*", want: "lake/db/t/p=1/m.csv", warning: "Delta table"},
		{paths: "lake/**/*.csv", want: "lake/db/t/p=1/m.csv", warning: "Delta table"},
		{paths: "lake/db/t/p=1/*", want: "lake/db/t/p=1/m.csv", warning: "Delta table"},
		{paths: "lake/db/t/p=1", want: "lake/db/t/p=1/m.csv", warning: "Delta table"},
		{paths: "lake/db/t/p=1/m.csv", want: "lake/db/t/p=1/m.csv"},
		{paths: "twins", want: "twins/n.csv,twins/n.csv.gz", warning: "may double rows"},
		{paths: "in/{a.csv;b.txt;a.*}", want: "in/a.csv,in/b.txt"},
		{paths: "in/*.{csv;tsv}", want: "in/a.csv"},
		{paths: "in/{a;z}.csv", want: "in/a.csv", warning: "z.csv"},
		{paths: "{in/2024{;/01};links}/[c-g].csv", want: "in/2024/01/d.csv,in/2024/c.csv,links/g.csv"},
		{paths: "{x;y}/*.csv", want: "{x;y}/o.csv"},
		{paths: `?x;y\}/o.csv`, want: "{x;y}/o.csv"},
		{paths: "in/{y;z}.csv", err: "matches nothing"},
		{paths: "in/{a.csv", err: "matches nothing"},
		{paths: "links", want: "links/g.csv", warning: "leading nowhere"},
		{paths: "put", want: "put/h.csv", warning: "not finished copying"},
		{paths: "put/*.csv*", want: "put/h.csv", warning: "i.csv._COPYING_"},
		{paths: "put/i*", err: "._COPYING_, are skipped"},
		{paths: "put/i.csv._COPYING_", want: "put/i.csv._COPYING_"},
		{paths: "in,missing", err: "does not exist"},
		{paths: "in,in/*.json", err: "matches nothing"},
		{paths: "missing/*.csv", err: "matches nothing"},
		{paths: "marks,in/empty.csv", err: "no input file"},
	} {
		under := func(list string) (paths []string) {
			for path := range strings.SplitSeq(list, ",") {
				paths = append(paths, filepath.Join(root, strings.ReplaceAll(path, ";", ",")))
			}
			return paths
		}
		files, warnings, err := source.List(t.Context(), stores.New(), under(c.paths))
		if c.err != "" {
			if err == nil || failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), c.err) {
				t.Errorf("%s: got %v, want %q", c.paths, err, c.err)
			}
			continue
		}
		var got []string
		for _, file := range files {
			got = append(got, file.Location)
		}
		if err != nil || !slices.Equal(got, under(c.want)) {
			t.Errorf("%s: got %q, %v", c.paths, got, err)
		}
		sourcetest.RequireMentions(t, strings.Join(warnings, "\n"), c.warning)
		if c.warning == "" && len(warnings) > 0 && !strings.Contains(warnings[0], "named _* or .*") {
			t.Errorf("%s: %q", c.paths, warnings)
		}
	}
}

func TestBracesThatSpellTooMuchAreRefused(t *testing.T) {
	_, _, err := source.List(t.Context(), stores.New(), []string{filepath.Join(t.TempDir(), strings.Repeat("{a,b}", 40))})
	if failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), "more than 1000") {
		t.Errorf("got %v", err)
	}
}

func TestBracesMayBePartsOfTwoNames(t *testing.T) {
	root := t.TempDir()
	first, second := sourcetest.Save(t, filepath.Join(root, "a{1.csv"), "x"), sourcetest.Save(t, filepath.Join(root, "b}.csv"), "x")
	if files, _, err := source.List(t.Context(), stores.New(), []string{first + "," + second}); err != nil || len(files) != 2 {
		t.Errorf("got %v, %v", files, err)
	}
}

// sizeLister lists sizes as HDFS does, and counts the calls of Stat.
type sizeLister struct {
	storage.Store
	stats atomic.Int64
}

func (s *sizeLister) Stat(ctx context.Context, location string) (storage.Info, error) {
	s.stats.Add(1)
	return s.Store.Stat(ctx, location)
}

func (s *sizeLister) List(ctx context.Context, location string) ([]storage.Entry, error) {
	entries, err := s.Store.List(ctx, location)
	for i := range entries {
		info, _ := s.Store.Stat(ctx, storage.Join(location, entries[i].Name))
		entries[i].Size, entries[i].ModTime = info.Size, info.ModTime
	}
	return entries, err
}

func TestListedSizesSaveAStatOfEachFile(t *testing.T) {
	root, store := t.TempDir(), &sizeLister{Store: stores.New()}
	for i := range 200 {
		sourcetest.Save(t, filepath.Join(root, strconv.Itoa(i)), "text")
	}
	files, _, err := source.List(t.Context(), store, []string{root})
	if err != nil || len(files) != 200 || files[0].Size != 4 || store.stats.Load() > 50 {
		t.Errorf("%d files after %d calls, %v", len(files), store.stats.Load(), err)
	}
}
