package ledger

import (
	"bytes"
	"testing"
)

// The checksums of frames would stop almost any change to a whole list, so this one is framed afresh.
func FuzzList(f *testing.F) {
	var w listWriter
	w.add(Entry{Path: "/in/a", Size: 1, ETag: "x"})
	w.add(Entry{Path: "/in/b", Rows: 2})
	f.Add(w.chunk, []byte{})
	f.Fuzz(func(t *testing.T, chunk, moreIndex []byte) {
		w := listWriter{chunk: chunk, count: 1}
		w.endChunk()
		w.index = append(w.index, moreIndex...)
		data := w.finish()
		r := &listReader{file: bytes.NewReader(data), lists: 1, explain: func(err error) error { return err }}
		if r.readIndex(int64(len(data))) != nil {
			return
		}
		for entries := 1; r.next(); entries++ {
			if entry := r.entry(string(r.path)); entry.List != 0 || len(entry.Path) > len(chunk) || entries > len(chunk) {
				t.Fatalf("entry %d of %d bytes is %+v", entries, len(chunk), entry)
			}
		}
	})
}
