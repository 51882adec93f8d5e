package schema

import (
	"slices"
	"strings"
)

// readMergeKeys refuses a blank list, which is most likely an empty variable and would load keys twice.
func (r *optionsReader) readMergeKeys(name string) {
	seen := map[string]bool{}
	for _, item := range strings.SplitN(r.given[name], ",", MaxColumns+1) {
		key := bareName(item)
		if key == "" || seen[key] {
			r.refuse(name, "distinct column names with commas between them")
			return
		}
		seen[key], r.MergeKeys = true, append(r.MergeKeys, key)
	}
}

func (r *optionsReader) readSequenceColumn(name string) {
	if r.SequenceColumn = bareName(r.given[name]); r.SequenceColumn == "" || strings.Contains(r.SequenceColumn, ",") {
		r.refuse(name, "the name of one column")
	}
}

func bareName(text string) string { return strings.ToLower(strings.Trim(text, "` \t\r\n")) }

func (r *optionsReader) checkMerge() {
	for _, name := range []string{"sequence_column", "delete_on"} {
		if r.has(name) && !r.has("merge_keys") {
			r.fail(name, "needs MERGE_KEYS, which says what makes two rows the same")
		}
	}
	if slices.Contains(r.MergeKeys, r.SequenceColumn) {
		r.fail("sequence_column", "cannot be one of MERGE_KEYS, since it chooses among rows whose keys are equal")
	}
}
