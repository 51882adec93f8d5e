package codec

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

func words(size int) (text []byte) {
	random := rand.New(rand.NewPCG(1, 2))
	for len(text) < size {
		text = fmt.Appendf(text, "word%x ", random.IntN(500))
	}
	return text[:size]
}

func compress(t testing.TB, c Compressor, dst io.Writer, page []byte) {
	t.Helper()
	started := c.Start(dst, int64(len(page)), Quick)
	_, written := c.Write(page)
	if err := cmp.Or(started, written, c.Close()); err != nil {
		t.Fatal(err)
	}
}

func TestSnappyIsOneBlockWhateverTheGoroutines(t *testing.T) {
	for _, size := range []int{0, 1, fragmentSize, fragmentSize + 1, 2*roundFragments*fragmentSize + 7} {
		page := words(size)
		var alone, shared bytes.Buffer
		compress(t, &Snappy{goroutines: 1}, &alone, page)
		compress(t, &Snappy{goroutines: 3}, &shared, page)
		if !bytes.Equal(alone.Bytes(), shared.Bytes()) {
			t.Errorf("%d bytes: the output depends on the goroutines", size)
		}
		if got, err := snappy.DecodeStrict(nil, shared.Bytes()); err != nil || !bytes.Equal(got, page) {
			t.Errorf("%d bytes: decoded %d, %v", size, len(got), err)
		}
	}
}

func BenchmarkSnappy(b *testing.B) {
	page := words(4 << 20)
	for _, goroutines := range []int{1, 2} {
		b.Run(fmt.Sprint(goroutines, " goroutines"), func(b *testing.B) {
			b.SetBytes(int64(len(page)))
			c := &Snappy{goroutines: goroutines}
			for b.Loop() {
				compress(b, c, io.Discard, page)
			}
		})
	}
}
