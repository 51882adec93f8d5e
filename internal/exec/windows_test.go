package exec

import (
	"testing"

	"github.com/carbonload/carbonload/internal/task"
)

func TestWindowsTakeTheSameShareOfEveryStride(t *testing.T) {
	const stride, window, fileSize, files = 1000, 300, 130, 1000
	w := newWindows(task.Sample{Stride: stride, Window: window})
	taken := make([]int64, fileSize*files/stride)
	for file := range files {
		for part := range w.within(task.Chunk{File: file, End: fileSize}) {
			if part.File != file || part.Start < 0 || part.Start >= part.End || part.End > fileSize {
				t.Fatalf("%+v is not within file %d", part, file)
			}
			taken[(int64(file)*fileSize+part.Start)/stride] += part.End - part.Start
		}
	}
	for i, size := range taken {
		if size != window {
			t.Errorf("stride %d gave %d bytes, want %d", i, size, window)
		}
	}
}
