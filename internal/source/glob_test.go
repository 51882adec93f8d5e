package source

import (
	"slices"
	"testing"
)

func FuzzExpandBraces(f *testing.F) {
	for _, pattern := range []string{"a{b,c{d,}}e", `\{a,b}`, "{a}{,", "}{a,b}{"} {
		f.Add(pattern)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		choices := expandBraces(pattern)
		if len(choices) == 0 || firstChoice(pattern) == nil && !slices.Equal(choices, []string{pattern}) {
			t.Fatalf("%q spells %q", pattern, choices)
		}
		if len(choices) <= mostChoices && slices.ContainsFunc(choices, func(choice string) bool { return firstChoice(choice) != nil }) {
			t.Fatalf("%q is not spelled out in %q", pattern, choices)
		}
	})
}
