//go:build integration && amd64

package hashes

import "testing"

func TestResourcesChangeNoBlock(t *testing.T) {
	program, cases, dir := findCoordinator(t).program, allCases(), t.TempDir()
	for name, c := range map[string]coordinator{
		"1_core":                {program, []string{"GOMAXPROCS=1"}, nil},
		"2_cores_least_memory":  {program, []string{"GOMAXPROCS=2"}, []string{"--memory=16MiB"}},
		"16_cores_large_memory": {program, []string{"GOMAXPROCS=16"}, []string{"--memory=8GiB"}},
		"16_cores_small_splits": {program, []string{"GOMAXPROCS=16"}, []string{"--split-size=512KiB"}},
	} {
		t.Run(name, func(t *testing.T) { checkCases(t, c, cases, dir) })
	}
}
