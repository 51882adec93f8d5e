package memory

import (
	"math"
	"runtime"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	// usualBudget takes the longest record that a load allows, and a blocklet of the default size.
	usualBudget = 512 << 20
	// coreBudget lets every core write a range of its own.
	coreBudget = 256 << 20
)

// DefaultBudget returns the budget of a process that was given none.
func DefaultBudget() int64 {
	limit := uint64(math.MaxInt64)
	for _, find := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if found, err := find(); err == nil {
			limit = min(limit, found)
		}
	}
	return budgetFor(int64(limit), runtime.GOMAXPROCS(0))
}

// budgetFor gives each core its budget, up to a quarter of the memory. A small machine gives up to half of its own.
func budgetFor(limit int64, cores int) int64 {
	const mebibyte = 1 << 20
	budget := max(min(coreBudget*int64(cores), limit/4), min(usualBudget, limit/2))
	return budget / mebibyte * mebibyte
}

// RuntimeLimit returns the size at which the garbage collector should hold the Go runtime of a process with
// this budget. From 256 MiB on, that keeps its resident size within a tenth over the budget.
func RuntimeLimit(budget int64) int64 {
	const (
		// allowance is what NATS, plans and garbage may take beside the budget.
		allowance = 48 << 20
		// program is the resident part of the executable, which the runtime does not count.
		program       = 32 << 20
		leastPromised = 256 << 20
	)
	promised := max(budget, leastPromised)
	return min(budget+allowance, promised+promised/10-program)
}
