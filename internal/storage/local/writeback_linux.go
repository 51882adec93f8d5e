package local

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback asks the kernel to begin writing part of a file to disk, and does not wait for it.
func startWriteback(file *os.File, offset, length int64) {
	// These are only hints: the final fsync reports any error.
	_ = unix.SyncFileRange(int(file.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
	// A load never reads its blocks, so pages that have reached the disk can serve the rest
	// of the file. Fresh ones cost more, and would push runs and input out of the cache.
	if offset > 0 {
		_ = unix.Fadvise(int(file.Fd()), 0, offset, unix.FADV_DONTNEED)
	}
}
