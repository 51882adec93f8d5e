package scratch

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestReadsBackWhatWasWrittenSinceReset(t *testing.T) {
	dir := t.TempDir()
	file := New(dir)
	for _, parts := range [][]string{nil, {"a longer ", "text"}, {"short"}} {
		file.Reset()
		for _, part := range parts {
			if _, err := io.WriteString(file, part); err != nil {
				t.Fatal(err)
			}
		}
		got, err := io.ReadAll(io.NewSectionReader(file, 0, 100))
		if want := strings.Join(parts, ""); err != nil || string(got) != want {
			t.Errorf("read %q, %v; want %q", got, err, want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 && runtime.GOOS != "windows" {
		t.Errorf("a kill would leave %v", left)
	}
	if err := errors.Join(file.Close(), file.Close()); err != nil {
		t.Error(err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("Close left %v", left)
	}
}

func TestMissingFolderFailsOnlyAWrite(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	if err := New(dir).Close(); err != nil {
		t.Error(err)
	}
	_, err := New(dir).Write([]byte("x"))
	if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), dir+": ") {
		t.Errorf("got %v", err)
	}
}

func TestFullDiskOrQuotaSaysWhatToDo(t *testing.T) {
	for _, cause := range []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT} {
		err := New("/data/tmp").explain("write", &fs.PathError{Op: "write", Path: "/data/tmp/x", Err: cause})
		want := "cannot write a scratch file in /data/tmp: " + cause.Error() + "; free some space, or use another scratch folder"
		if !errors.Is(err, cause) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
