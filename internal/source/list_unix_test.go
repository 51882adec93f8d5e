//go:build unix

package source_test

import (
	"path/filepath"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestAPipeIsNotSkippedAsEmpty(t *testing.T) {
	folder := t.TempDir()
	sourcetest.Save(t, filepath.Join(folder, "a.csv"), "text")
	if err := syscall.Mkfifo(filepath.Join(folder, "b.csv"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, _, err := source.List(t.Context(), stores.New(), []string{folder})
	storagetest.WantFailure(t, err, failure.Usage, "b.csv", "pipe", "save the data to a file")
}
