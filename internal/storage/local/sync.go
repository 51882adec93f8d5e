package local

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"
)

// syncName makes the whole path to a file durable. Syncing only the folders
// that this call made would not do: another writer may have made the others a
// moment ago. A folder with no changes costs little.
func syncName(location string) error {
	folder := filepath.Dir(location)
	if err := syncFolder(folder); err != nil {
		return err
	}
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		err := syncFolder(parent)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			break // No writer like us made anything from here up.
		}
		if err != nil {
			return err
		}
	}
	return nil
}
