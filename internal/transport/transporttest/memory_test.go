package transporttest

import (
	"testing"
	"testing/synctest"
)

func TestMemory(t *testing.T) {
	for name, test := range Suite {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(NewRig(t, NewMemory())) })
		})
	}
}
