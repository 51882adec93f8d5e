package parallel

import (
	"runtime"
	"sync"
)

// tokens is the process's one pool of CPU: a token for each of GOMAXPROCS, given out in order of asking.
var tokens struct {
	sync.Mutex
	held    int
	waiting []chan struct{}
}

// Acquire waits for a CPU token. Until Release, its holder must not wait for another
// goroutine, which might need that token.
func Acquire() {
	tokens.Lock()
	if takeFreeToken() {
		tokens.Unlock()
		return
	}
	granted := make(chan struct{})
	tokens.waiting = append(tokens.waiting, granted)
	tokens.Unlock()
	<-granted
}

func tryAcquire() bool {
	tokens.Lock()
	defer tokens.Unlock()
	return takeFreeToken()
}

func takeFreeToken() bool {
	if tokens.held >= runtime.GOMAXPROCS(0) {
		return false
	}
	tokens.held++
	return true
}

// Release gives a CPU token back.
func Release() {
	tokens.Lock()
	defer tokens.Unlock()
	if len(tokens.waiting) == 0 {
		tokens.held--
		return
	}
	close(tokens.waiting[0])
	tokens.waiting = tokens.waiting[1:]
}

// Spread calls work on this goroutine, and on one more for each CPU token that is free now, up to
// most calls in all. It waits for no token, so it may be called with one.
func Spread(most int, work func()) {
	helpers := 0
	for helpers+1 < most && tryAcquire() {
		helpers++
	}
	_ = Run(1+helpers, func(i int) error {
		if i > 0 {
			defer Release()
		}
		work()
		return nil
	})
}
