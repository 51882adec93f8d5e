package expr

import (
	"slices"

	"github.com/carbonload/carbonload/pkg/ddl"
)

// Names returns the names that an expression without an alias takes for columns, in order of first mention.
func Names(tree ddl.Expr) (names []string) {
	if tree.Kind == ddl.ColumnExpr && tree.Name != "current_date" && tree.Name != "current_timestamp" {
		return []string{tree.Name}
	}
	for _, operand := range tree.Args {
		for _, name := range Names(operand) {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

// ReadsFileName reports whether an expression calls input_file_name.
func ReadsFileName(tree ddl.Expr) bool {
	return tree.Kind == ddl.CallExpr && tree.Name == inputFileName || slices.ContainsFunc(tree.Args, ReadsFileName)
}
