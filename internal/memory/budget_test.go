package memory

import "testing"

func TestTheDefaultBudgetGrowsWithTheCoresWithinTheLimit(t *testing.T) {
	for _, c := range []struct {
		limit int64
		cores int
		want  int64
	}{{24576, 1, 512}, {24576, 2, 512}, {24576, 16, 4096}, {8192, 16, 2048}, {262144, 64, 16384}, {2048, 8, 512}, {1024, 8, 512}, {300, 2, 150}} {
		if got := budgetFor(c.limit<<20, c.cores) >> 20; got != c.want {
			t.Errorf("%d MiB and %d cores give %d MiB, want %d", c.limit, c.cores, got, c.want)
		}
	}
}

func TestTheRuntimeLimitLeavesRoomForTheProgram(t *testing.T) {
	for budget, want := range map[int64]int64{16: 64, 200: 248, 256: 249, 512: 531, 4096: 4144} {
		if got := RuntimeLimit(budget<<20) >> 20; got != want {
			t.Errorf("a budget of %d MiB gives %d MiB, want %d", budget, got, want)
		}
	}
}
