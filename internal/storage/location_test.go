//go:build unix

package storage_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func withDefaultFS(t *testing.T, url string) storage.Store {
	conf := storagetest.Local(t)
	conf.Put("core-site.xml", []byte("<configuration><property><name>fs.defaultFS</name><value>"+url+"</value></property></configuration>"))
	t.Setenv("HADOOP_CONF_DIR", conf.Root)
	return conf.Store
}

func TestAbs(t *testing.T) {
	store := withDefaultFS(t, "\n  hdfs://main/\n")
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for written, want := range map[string]string{
		"/a//b/../c/":               "/a/c",
		"a b/c":                     filepath.Join(here, "a b/c"),
		"12:30.csv":                 filepath.Join(here, "12:30.csv"),
		"file:///a/%20?#":           "/a/%20?#",
		"file:/a":                   "/a",
		"FILE://localhost/a":        "/a",
		"hdfs://nn:8020":            "hdfs://nn:8020/",
		"HDFS://nn:8020/a//b/":      "hdfs://nn:8020/a/b",
		"hdfs://service/../../a":    "hdfs://service/a",
		"hdfs://[::1]:9000/p=%2F?#": "hdfs://[::1]:9000/p=%2F?#",
		"hdfs://nn/me@example":      "hdfs://nn/me@example",
		"hdfs:///a":                 "hdfs://main/a",
		"hdfs:/a":                   "hdfs://main/a",
	} {
		if got, err := store.Abs(written); got != want || err != nil {
			t.Errorf("Abs(%q) = %q, %v; want %q", written, got, err, want)
		}
	}
}

func TestAbsRefuses(t *testing.T) {
	store := withDefaultFS(t, "file:///")
	for written, fix := range map[string]string{
		"":                  "give a local path",
		"abfs://bucket/key": "abfs:// locations are not supported",
		"file://data/a.csv": "three slashes",
		"hdfs://nn:port/a":  "hdfs://host:port/path",
		"hdfs://nn1,nn2/a":  "hdfs://nameservice/path",
		"hdfs:///a":         "fs.defaultFS",
	} {
		_, err := store.Abs(written)
		storagetest.WantFailure(t, err, failure.Usage, fix)
	}
}

func TestJoinDirAndBase(t *testing.T) {
	for _, test := range []struct{ got, want string }{
		{storage.Join("/a", "b/c", "d"), "/a/b/c/d"},
		{storage.Join("hdfs://nn:1", "b/c", "d"), "hdfs://nn:1/b/c/d"},
		{storage.Join("hdfs://nn/a", "../../../other"), "hdfs://nn/other"},
		{storage.Dir("/a/b"), "/a"},
		{storage.Dir("/"), "/"},
		{storage.Dir("hdfs://nn/a"), "hdfs://nn/"},
		{storage.Dir("hdfs://nn/"), "hdfs://nn/"},
		{storage.Base("/a/b.csv"), "b.csv"},
		{storage.Base("hdfs://nn/a/b.csv"), "b.csv"},
	} {
		if test.got != test.want {
			t.Errorf("got %q, want %q", test.got, test.want)
		}
	}
}

func TestStoresTakeOnlyAbsoluteLocations(t *testing.T) {
	f := storagetest.Local(t)
	t.Chdir(f.Root)
	for _, store := range []storage.Store{f.Store, confine(f, f.Root)} {
		for _, err := range storagetest.CallAll(t.Context(), store, "relative") {
			storagetest.WantFailure(t, err, failure.Usage, "absolute")
		}
	}
}

func TestErrorsNeverShowAPassword(t *testing.T) {
	f := storagetest.Local(t)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, url := range []string{
		"hdfs://me:hunter2@127.0.0.1/a", "HDFS://me:hunter2@127.0.0.1/a", "hdfs://me:hunter2/x@127.0.0.1/a",
		"file://me:hunter2@/a", "s3a://me:hunter2@bucket/a", "https://127.0.0.1/a?key=hunter2",
	} {
		_, absErr := f.Store.Abs(url)
		_, confineErr := storage.Confine(f.Store, []string{url})
		for _, errs := range []map[string]error{
			{"Abs": absErr, "Confine": confineErr},
			storagetest.CallAll(t.Context(), f.Store, url),
			storagetest.CallAll(ended, f.Store, url),
			storagetest.CallAll(t.Context(), confine(f, f.Root), url),
		} {
			for call, err := range errs {
				if err == nil || strings.Contains(err.Error(), "hunter2") {
					t.Errorf("%s(%q) gave %v", call, url, err)
				}
			}
		}
	}
}

func FuzzAbs(f *testing.F) {
	for _, seed := range []string{"a/../b", "file:///a", "hdfs://nn:1/a/../..", "hdfs:/a", "hdfs://[::1]", "c://d", "hdfs://a@b"} {
		f.Add(seed)
	}
	store := stores.New()
	defer store.Close()
	f.Fuzz(func(t *testing.T, written string) {
		location, err := store.Abs(written)
		if err != nil {
			return
		}
		if again, err := store.Abs(location); again != location || err != nil {
			t.Errorf("Abs(%q) = %q, but Abs of that = %q, %v", written, location, again, err)
		}
		if joined := storage.Join(storage.Dir(location), storage.Base(location)); joined != location {
			t.Errorf("Dir and Base of %q join to %q", location, joined)
		}
	})
}
