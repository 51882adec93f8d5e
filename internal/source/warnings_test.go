package source_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/source"
)

func TestWarningsKeepTheirWording(t *testing.T) {
	var w source.Warnings
	w.Add(source.EmptyPartitionValue, 1)
	w.Add(source.BlankLine, 2)
	w.Add(source.Warning{What: "never met"}, 0)
	want := []string{
		"blank lines skipped: 2; SKIP_EMPTY_LINE='false' makes them rows",
		"empty partition values stored as NULL, because readers cannot tell the two apart: 1",
	}
	if !slices.Equal(w.Texts(), want) {
		t.Errorf("got %q", w.Texts())
	}
}

func TestWarningsAreBoundedAndSumTheSameInAnyParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var whole, merged source.Warnings
		var total int64
		for _, kinds := range rapid.SliceOf(rapid.SliceOfN(rapid.IntRange(0, 60), 0, 80)).Draw(t, "parts") {
			var part source.Warnings
			for _, kind := range kinds {
				whole.Add(source.Warning{What: fmt.Sprint("key ", kind)}, 1)
				part.Add(source.Warning{What: fmt.Sprint("key ", kind)}, 1)
			}
			merged.Merge(part)
			total += int64(len(kinds))
		}
		for _, counted := range whole {
			total -= counted.Count
		}
		if !slices.Equal(whole, merged) || len(whole) > 21 || total != 0 {
			t.Fatalf("%v in one, %v in parts, %d not counted", whole, merged, total)
		}
	})
}
