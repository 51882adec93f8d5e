package task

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
		splits, at := files.Divide(files.Whole(), n), Position{}
		for _, split := range splits {
			size := files.Size(split)
			switch {
			case split.From != at || split.To.Compare(at) < 0:
				t.Fatalf("seed %d: %+v follows %+v", seed, split, at)
			case split.To.Offset > 0 && (!files[split.To.File].Splittable() || split.To.Offset >= files[split.To.File].Size):
				t.Fatalf("seed %d: %+v is no place to cut", seed, split.To)
			case allSplittable && size != total/int64(n) && size != total/int64(n)+1:
				t.Fatalf("seed %d: one of %d splits has %d of %d bytes", seed, n, size, total)
			}
			at = split.To
		}
		if len(splits) != n || at != files.Whole().To {
			t.Fatalf("seed %d: %d splits end at %+v, want %d to the end", seed, len(splits), at, n)
		}
	}
}
