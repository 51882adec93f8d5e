package storage

import (
	"errors"
	"io/fs"
	"strings"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
)

func TestSystemErrorsGetAClassAndAFix(t *testing.T) {
	for _, test := range []struct {
		cause syscall.Errno
		class failure.Class
		fix   string
	}{
		{syscall.ENOSPC, failure.Environment, "free some space"},
		{syscall.EDQUOT, failure.Environment, "free some space"},
		{syscall.EACCES, failure.Environment, "give the user"},
		{syscall.EROFS, failure.Environment, "mount it for writing"},
		{syscall.ENAMETOOLONG, failure.Environment, ""},
		{syscall.ENOTDIR, failure.Environment, ""},
		{syscall.EFBIG, failure.Environment, ""},
		{syscall.ELOOP, failure.Environment, ""},
		{syscall.EIO, failure.Transient, ""},
	} {
		const location = "/data/\x1b[2J\nblock"
		err := Explain("write", location, &fs.PathError{Op: "write", Path: location, Err: test.cause})
		if !errors.Is(err, test.cause) || failure.ClassOf(err) != test.class || !strings.Contains(err.Error(), test.fix) {
			t.Errorf("%v became %q of class %s; want class %s and %q", test.cause, err, failure.ClassOf(err), test.class, test.fix)
		}
		if strings.ContainsAny(err.Error(), "\x1b\n") {
			t.Errorf("%q holds control characters", err)
		}
	}
}
