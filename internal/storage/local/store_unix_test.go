//go:build unix

package local_test

import (
	"io/fs"
	"os"
	"slices"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestLocalPermissionDenied(t *testing.T) {
	f := storagetest.Local(t)
	f.Put("locked/file", nil)
	f.Must(os.Chmod(f.At("locked"), 0))
	t.Cleanup(func() { f.Must(os.Chmod(f.At("locked"), 0o700)) })
	if os.Geteuid() == 0 { // Nothing is denied to root.
		const nobody = 65534
		if err := syscall.Seteuid(nobody); err != nil {
			t.Skipf("root cannot become another user here: %v", err)
		}
		t.Cleanup(func() { f.Must(syscall.Seteuid(0)) })
	}
	f.WantNoEffect(f.Store.PutIfAbsent(t.Context(), f.At("locked/commit"), nil))
	for _, err := range storagetest.CallAll(t.Context(), f.Store, f.At("locked/file")) {
		f.WantError(err, fs.ErrPermission, "locked/file")
		storagetest.WantFailure(t, err, failure.Environment, "give the user")
	}
}

func TestPipeIsRefusedWithoutWaitingForItsWriter(t *testing.T) {
	f := storagetest.Local(t)
	f.Must(syscall.Mkfifo(f.At("pipe"), 0o600))
	_, err := f.Store.Open(t.Context(), f.At("pipe"))
	storagetest.WantFailure(t, err, failure.Usage, f.At("pipe"), "save the data to a file")
}

func TestLinksAreListedAndRemovedButNotFollowed(t *testing.T) {
	f := storagetest.Local(t)
	f.Put("data/file", []byte("kept"))
	f.Must(os.Mkdir(f.At("tree"), 0o700))
	f.Must(os.Symlink("../data", f.At("tree/link")))
	entries, err := f.Store.List(t.Context(), f.At("tree"))
	if want := []storage.Entry{{Name: "link", IsLink: true}}; err != nil || !slices.Equal(entries, want) {
		t.Errorf("List = %v, %v; want %v", entries, err, want)
	}
	direct, err := f.Store.Resolve(t.Context(), f.At("data/file"))
	f.Must(err)
	if linked, err := f.Store.Resolve(t.Context(), f.At("tree/link/file")); linked != direct || err != nil {
		t.Errorf("Resolve = %q, %v; want %q", linked, err, direct)
	}
	f.WantFile("tree/link/file", []byte("kept"))
	f.Must(f.Store.RemoveAll(t.Context(), f.At("tree")))
	f.WantNames("", "data")
	f.WantFile("data/file", []byte("kept"))
}

func TestPutThatCannotWriteItsFileHadNoEffect(t *testing.T) {
	f := storagetest.Local(t)
	var limit syscall.Rlimit
	f.Must(syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	f.Must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 10, Max: limit.Max}))
	err := f.Store.PutIfAbsent(t.Context(), f.At("commit"), make([]byte, 100))
	f.Must(syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit))
	f.WantError(err, syscall.EFBIG, "commit")
	f.WantNoEffect(err)
	f.WantNames("")
}
