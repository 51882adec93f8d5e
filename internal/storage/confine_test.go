//go:build unix

package storage_test

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func confine(f storagetest.Folder, prefixes ...string) storage.Store {
	f.T.Helper()
	store, err := storage.Confine(f.Store, prefixes)
	f.Must(err)
	return store
}

// maze returns a folder "in", whose links lead in and out, beside two that are not allowed.
func maze(t *testing.T) (all, confined storagetest.Folder) {
	all = storagetest.Local(t)
	all.Put("in/sub/file", []byte("allowed"))
	all.Put("out/file", []byte("private"))
	all.Put("in2/file", []byte("private"))
	for link, target := range map[string]string{
		"in/inner":    "sub",
		"in/exit":     "../out",
		"in/absolute": all.At("out"),
		"in/chain":    "exit",
		"in/tofile":   "../out/file",
		"in/dangling": "../out/new",
		"in/twisted":  "exit/../out/new",
		"in/loop":     "loop",
		"entrance":    "in",
	} {
		all.Must(os.Symlink(target, all.At(link)))
	}
	return all, all.Through(confine(all, all.At("in")))
}

func wantOutsideUntouched(all storagetest.Folder) {
	all.T.Helper()
	all.WantNames("", "entrance", "in", "in2", "out")
	for _, folder := range []string{"out", "in2"} {
		all.WantNames(folder, "file")
		all.WantFile(folder+"/file", []byte("private"))
	}
}

func TestConfinedStoreIsAStore(t *testing.T) {
	f := storagetest.Local(t)
	storagetest.Suite(t, confine(f, f.At("other"), "file://"+f.At("not/there/yet")), f.At("not/there/yet"))
}

func TestConfineRefusesWhatLeadsOutside(t *testing.T) {
	all, confined := maze(t)
	for _, name := range []string{
		"", "out/file", "in2/file", "in/..", "in/../out/file", "in/missing/../../out/new",
		"in/exit/file", "in/exit/new/deep", "in/absolute/file", "in/chain/file", "in/dangling/new", "in/twisted/new", "in/loop/new",
	} {
		for _, err := range storagetest.CallAll(t.Context(), confined.Store, all.Root+"/"+name) {
			storagetest.WantFailure(t, err, failure.Environment, "--allow")
		}
	}
	wantOutsideUntouched(all)
}

func TestConfineRemovesALinkButDoesNotFollowItOutside(t *testing.T) {
	all, confined := maze(t)
	for _, link := range []string{"in/twisted", "in/tofile", "in/dangling", "in/exit"} {
		for call, err := range storagetest.CallAll(t.Context(), confined.Store, all.At(link)) {
			if strings.HasPrefix(call, "Remove") {
				all.Must(err)
			} else {
				storagetest.WantFailure(t, err, failure.Environment, "--allow")
			}
		}
	}
	all.WantNames("in", "absolute", "chain", "inner", "loop", "sub")
	wantOutsideUntouched(all)
}

func TestConfineFollowsLinksThatStayInside(t *testing.T) {
	all, confined := maze(t)
	confined.WantFile("in/inner/file", []byte("allowed"))
	confined.WantFile("entrance/sub/file", []byte("allowed"))
	all.Through(confine(all, all.At("entrance"))).Put("in/inner/new/file", []byte("new"))
	all.WantFile("in/sub/new/file", []byte("new"))

	// To the kernel this is out/file, since ".." comes after the link.
	_, err := confined.Store.Open(t.Context(), all.Root+"/in/exit/../out/file")
	all.WantError(err, fs.ErrNotExist, "in/out/file")
}

func TestConfineChecksBothEndsOfARename(t *testing.T) {
	all, confined := maze(t)
	for _, names := range [][2]string{{"in/sub/file", "out/new"}, {"in/sub/file", "in/exit/new"}, {"out/file", "in/new"}, {"in/exit/file", "in/new"}} {
		storagetest.WantFailure(t, confined.Store.Rename(t.Context(), all.At(names[0]), all.At(names[1])), failure.Environment, "--allow")
	}
	wantOutsideUntouched(all)
}

func TestConfineToOneFile(t *testing.T) {
	all, _ := maze(t)
	confined := all.Through(confine(all, all.At("out/file")))
	confined.WantFile("out/file", []byte("private"))
	_, err := confined.Store.List(t.Context(), all.At("out"))
	storagetest.WantFailure(t, err, failure.Environment, "--allow")
}

func TestNoPathGetsOutOfTheMaze(t *testing.T) {
	steps := strings.Fields(".. .. . in in2 out sub file new inner exit absolute chain tofile dangling twisted loop")
	all, confined := maze(t)
	rapid.Check(t, func(r *rapid.T) {
		// With two ".." at most, every path stays in the test's own folder.
		path := rapid.SliceOfN(rapid.SampledFrom(steps), 1, 5).Filter(func(path []string) bool {
			return strings.Count(strings.Join(path, "/"), "..") <= 2
		}).Draw(r, "path")
		location := all.At("in/sub") + "/" + strings.Join(path, "/")
		if data, _ := storage.ReadFile(t.Context(), confined.Store, location); string(data) == "private" {
			r.Fatalf("%s was read", location)
		}
		_ = storage.WriteFile(t.Context(), confined.Store, location, nil)
	})
	wantOutsideUntouched(all)
}

func TestConfineComparesHDFSLocationsWithoutConnecting(t *testing.T) {
	f := storagetest.Local(t)
	counted := &storagetest.Faulty{Store: f.Store, FailAt: 1}
	confined := confine(f.Through(counted), "hdfs://localhost:1/in/")
	for _, location := range []string{"hdfs://localhost:1/in2", "hdfs://localhost:1/in/../out", "hdfs://localhost:2/in/a", f.At("in")} {
		for _, err := range storagetest.CallAll(t.Context(), confined, location) {
			storagetest.WantFailure(t, err, failure.Environment, "--allow")
		}
	}
	_, err := confined.Stat(t.Context(), "hdfs://LOCALHOST:1/in/a")
	storagetest.WantFailure(t, err, failure.Transient, storagetest.ErrInjected.Error())
}
