package blockwriter

import "testing"

func TestSharesAddUp(t *testing.T) {
	for memory := int64(1 << 20); memory < 1<<40; memory += memory / 3 {
		s := divideMemory(memory)
		page := vectorSlack * int64(s.pageBudget())
		for _, leaf := range []int64{0, 256 << 10, maxLoadedData} {
			encoders := s.encoders(page, leaf) * (encoderBaseMemory + leafCopies*leaf)
			if total := 2*page + encoders + s.blocklet; encoders < 0 || total > memory {
				t.Errorf("of %d bytes, with leaves of %d: two pages, their encoders and a blocklet take %d", memory, leaf, total)
			}
		}
	}
}
