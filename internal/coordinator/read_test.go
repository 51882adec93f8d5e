package coordinator

import "testing"

func TestSplitSize(t *testing.T) {
	const mib, gib = 1 << 20, 1 << 30
	for name, c := range map[string]struct{ input, split, want int64 }{
		"tiny":        {1000, 32 * mib, 4 * mib},
		"modest":      {512 * mib, 32 * mib, 16*mib + 1},
		"large":       {4 * gib, 32 * mib, 32 * mib},
		"huge":        {100 * gib, 32 * mib, 200 * mib},
		"vast":        {10_000 * gib, 32 * mib, 2 * gib},
		"small split": {100_000, 1024, 1024},
	} {
		if got := splitSize(c.input, c.split, 2); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
	if got := splitSize(512*mib, 32*mib, 16); got != 8*mib+1 {
		t.Errorf("16 cores get splits of %d, want four for each", got)
	}
}
