//go:build integration && linux

package statement_test

import (
	"fmt"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

func TestNewFilesOnS3GoByTheirETags(t *testing.T) {
	server := testbed.StartS3(t)
	server.Setenv(t)
	bucket := server.Folder(t)
	l := landing{newWarehouseIn(t, bucket.Root)}
	l.run("CREATE TABLE t (id INT) STORED AS carbondata")
	load := func(path string) string {
		return fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS (%s)", bucket.At(path), skipLoaded)
	}
	upload := func(name string, id int) {
		check(t, bucket.Store.Remove(t.Context(), bucket.At(name)))
		bucket.Put(name, csvOf(id))
	}
	for id := range 9 { // The last of these merges the lists.
		upload(fmt.Sprintf("in/%d.csv", id), id)
		l.want(load("in"), statement.Success)
	}
	upload("in/0.csv", 0)
	l.want(load("in"), statement.AlreadyLoaded)
	l.want(load("in/0.csv"), statement.AlreadyLoaded)
	upload("in/0.csv", 9)
	l.wantFailure(load("in"), failure.LoadedFileChanged, "its ETag was")
	l.wantRows("SELECT COUNT(*) FROM t", "[9]")
}
