//go:build integration

package hdfs_test

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

const mib = storagetest.MiB

// hadoop runs one of Hadoop's own tools on the test cluster.
func hadoop(t *testing.T, tool string, args ...string) string {
	t.Helper()
	dir := os.Getenv("CARBONLOAD_TEST_HDFS_DIR")
	if dir == "" {
		t.Fatal("CARBONLOAD_TEST_HDFS_DIR is not set; source DIR/env of loadtests/hdfs/cluster.sh")
	}
	out, err := exec.CommandContext(t.Context(), "../../../loadtests/hdfs/cluster.sh", append([]string{tool, dir}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", tool, args, err, out)
	}
	return string(out)
}

func TestHDFS(t *testing.T) {
	f := storagetest.HDFS(t)
	storagetest.Suite(t, f.Store, f.Root)
}

func TestHDFSListsSizes(t *testing.T) {
	f := storagetest.HDFS(t)
	f.Put("file", []byte("data"))
	if entries, err := f.Store.List(t.Context(), f.Root); err != nil || len(entries) != 1 || !entries[0].HasInfo() || entries[0].Size != 4 {
		t.Errorf("List = %+v, %v; want one file of 4 bytes", entries, err)
	}
}

func TestHDFSConfined(t *testing.T) {
	f := storagetest.HDFS(t)
	store, err := storage.Confine(f.Store, []string{f.At("in")})
	f.Must(err)
	confined := f.Through(store)
	confined.Must(confined.Store.PutIfAbsent(t.Context(), f.At("in/file"), []byte("data")))
	confined.WantFile("in/file", []byte("data"))
	for _, err := range storagetest.CallAll(t.Context(), confined.Store, f.Root+"/in/../out") {
		storagetest.WantFailure(t, err, failure.Environment, "--allow")
	}
	f.WantNames("", "in")
}

func TestHDFSPutIfAbsentRaceBetweenClients(t *testing.T) {
	clients := make([]storage.Store, 8)
	for i := range clients {
		clients[i] = storagetest.NewRouter(t)
	}
	storagetest.RacePuts(storagetest.HDFS(t), clients)
}

func TestHDFSBlockSize(t *testing.T) {
	f := storagetest.HDFS(t)
	var want strings.Builder
	for i, test := range []struct{ asked, size, want int64 }{
		{0, 10, 128 * mib},
		{1, 10, mib},
		{2 * mib, mib, 2 * mib},
		{mib + 1, mib + 1, mib + 512},
		{mib + 512, mib + 512, mib + 512},
		{3*mib - 1, 3*mib - 1, 3 * mib},
		{2048 * mib, 10, 2048 * mib},
	} {
		name, data := strconv.Itoa(i), storagetest.Noise(int(test.size))
		file := f.Create(name, storage.CreateOptions{BlockSize: test.asked, Durable: true})
		f.Write(file, data)
		f.Must(file.Close())
		f.WantFile(name, data)
		if got := f.Open(name).Info().BlockSize; got != test.want {
			t.Errorf("asked for blocks of %d bytes and got %d, want %d", test.asked, got, test.want)
		}
		fmt.Fprintf(&want, "%d %d 644\n", test.size, test.want)
	}
	if got := hadoop(t, "dfs", "-stat", "%b %o %a", f.At("*")); got != want.String() {
		t.Errorf("Hadoop reports these sizes, block sizes and modes:\n%swant:\n%s", got, &want)
	}
	report := hadoop(t, "fsck", f.Root, "-files")
	if strings.Count(report, " 1 block(s):  OK") != strings.Count(want.String(), "\n") {
		t.Errorf("not every file is one sound block:\n%s", report)
	}
}

func TestHDFSFilesAreTheSameToHadoop(t *testing.T) {
	f, local := storagetest.HDFS(t), storagetest.Local(t)
	data := storagetest.Noise(2*mib + 5)
	f.Put("ours", data)
	hadoop(t, "dfs", "-get", f.At("ours"), local.At("copy"))
	local.WantFile("copy", data)
	hadoop(t, "dfs", "-D", "dfs.blocksize=1m", "-put", local.At("copy"), f.At("theirs"))
	f.WantFile("theirs", data)
}

// The first Close of a small file often comes before the DataNode has reported its block.
func TestHDFSCloseWaitsForReplication(t *testing.T) {
	f := storagetest.HDFS(t)
	names := make([]string, 120)
	for i := range names {
		names[i] = fmt.Sprintf("%03d", i)
		f.Put(names[i], []byte("data"))
	}
	f.WantNames("", names...) // The test cluster lists 100 names at a time.
	if report := hadoop(t, "fsck", f.Root, "-openforwrite"); strings.Contains(report, "OPENFORWRITE") || !strings.Contains(report, "Total files:\t120") {
		t.Errorf("want 120 closed files:\n%s", report)
	}
}

func TestHDFSRefusesToReadAFileThatIsStillOpen(t *testing.T) {
	f := storagetest.HDFS(t)
	data := storagetest.Noise(2 * mib)
	file := f.Create("file", storage.CreateOptions{})
	f.Write(file, data) // More than fits on the way, so the DataNode has some.
	_, err := f.Store.Open(t.Context(), f.At("file"))
	storagetest.WantFailure(t, err, failure.Transient, "still being written")
	f.Must(file.Close())
	f.WantFile("file", data)
}

func TestHDFSNeverMixesAFileWithItsReplacement(t *testing.T) {
	f := storagetest.HDFS(t)
	data := storagetest.Noise(2 * mib)
	f.Put("file", data)
	file := f.Open("file")
	f.WantRange(file, data, 0, 10)
	f.Must(f.Store.Remove(t.Context(), f.At("file")))
	f.Put("file", make([]byte, len(data)))
	_, err := file.ReadAt(make([]byte, 10), mib)
	storagetest.WantFailure(t, err, failure.Transient, "replaced")
}

func TestHDFSPermissionDenied(t *testing.T) {
	f := storagetest.HDFS(t)
	f.Put("locked/file", []byte("kept"))
	f.Put("secret", []byte("kept"))
	hadoop(t, "dfs", "-chmod", "700", f.At("locked"), f.At("secret"))
	t.Setenv("HADOOP_USER_NAME", "guest")
	guest := storagetest.NewRouter(t)
	for _, err := range storagetest.CallAll(t.Context(), guest, f.At("locked/file")) {
		f.WantError(err, fs.ErrPermission, "locked/file")
		storagetest.WantFailure(t, err, failure.Environment, "HADOOP_USER_NAME")
	}
	_, err := guest.Open(t.Context(), f.At("secret"))
	f.WantError(err, fs.ErrPermission, "secret")
	f.WantError(guest.PutIfAbsent(t.Context(), f.At("new/file"), nil), fs.ErrPermission, "new/file")
	f.WantFile("locked/file", []byte("kept"))
}

func TestHDFSOutOfRoom(t *testing.T) {
	f := storagetest.HDFS(t)
	f.Put("quota/first", nil)
	hadoop(t, "dfsadmin", "-setSpaceQuota", "1k", f.At("quota"))
	err := storage.WriteFile(t.Context(), f.Store, f.At("quota/file"), []byte("data"))
	storagetest.WantFailure(t, err, failure.Environment, "quota", "free some space")
	err = f.Store.PutIfAbsent(t.Context(), f.At("quota/commit"), []byte("data"))
	storagetest.WantFailure(t, err, failure.Environment, "quota", "free some space")
	f.WantNoEffect(err)
	f.WantNames("quota", "first")

	// A DataNode is full when it has no room for a whole block, however small the file.
	file := f.Create("huge", storage.CreateOptions{BlockSize: 1 << 47})
	f.Write(file, []byte("data"))
	storagetest.WantFailure(t, file.Close(), failure.Environment, "the disk is full")
}

func TestHDFSRefusesAColon(t *testing.T) {
	f := storagetest.HDFS(t)
	err := storage.WriteFile(t.Context(), f.Store, f.At("12:30/file"), nil)
	storagetest.WantFailure(t, err, failure.Usage, "':'")
	err = f.Store.PutIfAbsent(t.Context(), f.At("12:30"), nil)
	storagetest.WantFailure(t, err, failure.Usage, "':'")
}

func TestHDFSRefusesErasureCoding(t *testing.T) {
	f := storagetest.HDFS(t)
	f.Put("old", []byte("replicated"))
	hadoop(t, "ec", "-setPolicy", "-path", f.Root)
	hadoop(t, "dfs", "-touchz", f.At("striped"))
	_, err := f.Store.Open(t.Context(), f.At("striped"))
	storagetest.WantFailure(t, err, failure.Environment, "erasure coding")
	err = f.Store.PutIfAbsent(t.Context(), f.At("new"), []byte("data"))
	storagetest.WantFailure(t, err, failure.Environment, "erasure coding")
	f.WantNames("", "old", "striped")
	f.WantFile("old", []byte("replicated"))
}
