package source_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestList(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{
		"in/a.csv", "in/b.txt", "in/_SUCCESS", "in/.a.csv.crc", "in/2024/c.csv", "in/2024/01/d.csv",
		"odd [1]/数据 [2].csv", "odd [1]/e.csv", "job/_temporary/f.csv", "marks/_SUCCESS", "links/g.csv",
		"put/h.csv", "put/i.csv._COPYING_",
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
		{paths: "job", want: "job/_temporary/f.csv", warning: "unfinished output"},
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
				paths = append(paths, filepath.Join(root, path))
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
	}
}
