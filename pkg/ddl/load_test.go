package ddl

import (
	"slices"
	"testing"
)

func TestSplitPathsKeepsCommasInBraces(t *testing.T) {
	for list, want := range map[string][]string{
		"a,b":             {"a", "b"},
		"{a,b}.csv,c":     {"{a,b}.csv", "c"},
		"x,{a,{b,c}}/{,}": {"x", "{a,{b,c}}/{,}"},
		"a{,b":            {"a{", "b"},
		"a},{b,{c,d}":     {"a}", "{b", "{c,d}"},
	} {
		if got := splitPaths(list); !slices.Equal(got, want) {
			t.Errorf("%q gives %q, want %q", list, got, want)
		}
	}
}
