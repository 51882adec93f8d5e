package local_test

import (
	"cmp"
	"os"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/local"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestOnlyARefusedLinkHadNoEffect(t *testing.T) {
	for cause, refused := range map[syscall.Errno]bool{
		syscall.ENOSPC: true, syscall.EDQUOT: true, syscall.EACCES: true, syscall.EROFS: true, syscall.EPERM: true, syscall.ENOTSUP: true,
		syscall.EIO: false, syscall.ETIMEDOUT: false, syscall.ENOTCONN: false, syscall.ESTALE: false,
	} {
		f, links := storagetest.Local(t), 0
		store := local.WithLink(func(from, to string) error {
			links++
			return &os.LinkError{Op: "link", Old: from, New: to, Err: cause}
		})
		err := store.PutIfAbsent(t.Context(), f.At("commit"), []byte("data"))
		f.WantError(err, cause, "commit")
		if storage.HadNoEffect(err) != refused || links != 1 {
			t.Errorf("%v: HadNoEffect is %t after %d links; want %t after one", cause, !refused, links, refused)
		}
		f.WantNames("")
	}
}

func TestLinkWhoseReplyWasLostIsASuccess(t *testing.T) {
	for _, cause := range []error{syscall.EEXIST, syscall.EIO} {
		f := storagetest.Local(t)
		store := local.WithLink(func(from, to string) error { return cmp.Or(os.Link(from, to), cause) })
		f.Must(store.PutIfAbsent(t.Context(), f.At("commit"), []byte("data")))
		f.WantFile("commit", []byte("data"))
		f.WantNames("", "commit")
	}
}

func TestPutStartsAfreshIfCleanupTakesItsFile(t *testing.T) {
	f, links := storagetest.Local(t), 0
	store := local.WithLink(func(from, to string) error {
		if links++; links == 1 && storage.IsTemp(storage.Base(from)) {
			f.Must(os.Remove(from))
		}
		return os.Link(from, to)
	})
	f.Must(store.PutIfAbsent(t.Context(), f.At("commit"), []byte("data")))
	f.WantFile("commit", []byte("data"))
	if links != 2 {
		t.Errorf("%d links were tried, want 2", links)
	}
}

func TestPutWhoseFolderCannotBeSyncedIsNotDurable(t *testing.T) {
	for _, cause := range []error{syscall.EIO, syscall.ENOSPC} {
		f := storagetest.Local(t)
		err := local.WithFailingSync(cause).PutIfAbsent(t.Context(), f.At("commit"), []byte("data"))
		f.WantError(err, storage.ErrNotDurable, "commit")
		if storage.HadNoEffect(err) {
			t.Errorf("%v passes for a put with no effect", err)
		}
		f.WantFile("commit", []byte("data"))
	}
}
