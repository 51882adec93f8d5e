package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
)

// Explain names the action and the location in err, which may be nil, gives it a class,
// and adds the fix when it takes an operator to make one.
func Explain(action, location string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s %q: %w", action, location, withoutPath(err))
	switch {
	case errors.Is(err, ErrChanged):
		return failure.InputChanged.Errorf("%w; try again once nothing writes to it", err)
	case isDiskFull(err):
		return failure.DiskFull.Errorf("%w: the disk is full or a quota is used up; free some space, or use another location", err)
	case errors.Is(err, fs.ErrPermission):
		return failure.PermissionDenied.Errorf("%w; give the user that runs this process access to it, or use another location", err)
	case errors.Is(err, syscall.EROFS):
		return failure.Environment.Errorf("%w; mount it for writing, or use another location", err)
	case slices.ContainsFunc(lasting, func(cause error) bool { return errors.Is(err, cause) }):
		return failure.Environment.Default(err)
	default:
		return failure.Transient.Default(err)
	}
}

// lasting are the other causes that no wait can cure.
var lasting = []error{syscall.ENAMETOOLONG, syscall.ENOTDIR, syscall.EISDIR, syscall.EFBIG, syscall.ELOOP}

// withoutPath drops the unquoted path that the os and hdfs packages put in their errors.
func withoutPath(err error) error {
	switch wrapper := err.(type) { //nolint:errorlint // Deeper layers carry explanations, which must stay.
	case *fs.PathError:
		return wrapper.Err
	case *os.LinkError:
		return wrapper.Err
	default:
		return err
	}
}
