package testbed

import (
	"strings"
	"sync"
)

// Transcript is text that may be read while it grows.
type Transcript struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (t *Transcript) Write(data []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(data)
}

func (t *Transcript) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}
