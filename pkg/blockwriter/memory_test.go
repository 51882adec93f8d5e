package blockwriter

import (
	"testing"

	"github.com/carbonload/carbonload/pkg/schema"
)

func TestSharesAddUp(t *testing.T) {
	for memory := int64(1 << 20); memory < 1<<40; memory += memory / 3 {
		s := divideMemory(Options{Memory: memory, Settings: schema.Settings{BlockletSize: 64 << 20}})
		page := vectorSlack * int64(s.pageBudget())
		for _, leaf := range []int64{0, 256 << 10, maxLoadedData} {
			var use usage
			n := s.encoders(page, leaf, 64)
			use.encoders.Store(int64(n) * encoderMemory(leaf))
			total := page + max(page, s.pagesInFlight(&use)) + use.encoders.Load() + s.blocklets
			if n == 1 { // it is allowed whatever the memory
				total -= encoderMemory(leaf)
			}
			if total > memory {
				t.Errorf("of %d bytes, with leaves of %d: pages, their encoders and blocklets take %d", memory, leaf, total)
			}
		}
	}
}
