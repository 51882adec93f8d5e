package plan

import (
	"math/rand/v2"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
)

func TestDivideCoversEveryByteOnce(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		files, allSplittable := make(Files, 1+random.IntN(6)), true
		for i := range files {
			files[i] = source.File{Location: []string{"a.csv", "a.csv", "a.gz"}[random.IntN(3)], Size: 1 + random.Int64N(1<<random.IntN(50))}
			allSplittable = allSplittable && files[i].Splittable()
		}
		n, total := 1+random.IntN(50), files.Size(files.Whole())
		spans, at := files.Divide(files.Whole(), n), Position{}
		for _, span := range spans {
			size := files.Size(span)
			switch {
			case span.From != at || span.To.Compare(at) < 0:
				t.Fatalf("seed %d: %+v follows %+v", seed, span, at)
			case span.To.Offset > 0 && (!files[span.To.File].Splittable() || span.To.Offset >= files[span.To.File].Size):
				t.Fatalf("seed %d: %+v is no place to cut", seed, span.To)
			case allSplittable && size != total/int64(n) && size != total/int64(n)+1:
				t.Fatalf("seed %d: one of %d spans has %d of %d bytes", seed, n, size, total)
			}
			at = span.To
		}
		if len(spans) != n || at != files.Whole().To {
			t.Fatalf("seed %d: %d spans end at %+v, want %d to the end", seed, len(spans), at, n)
		}
	}
}
