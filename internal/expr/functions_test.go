package expr

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func TestEveryFunctionIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/expressions.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range functionNames() {
		if !strings.Contains(string(page), "`"+name+"`") {
			t.Errorf("the page lacks %s", name)
		}
	}
}

// A binder goes on after an error, so it must bear arguments of every type.
func TestEveryFunctionTakesOrRefusesAnyArguments(t *testing.T) {
	var samples []ddl.Expr
	for _, text := range []string{"NULL", "true", "-1", "1.5", "''", "X'61'", "current_date", "array()", "map(1, NULL)", "named_struct('a', 1e0)", "input_file_name()"} {
		tree, err := ddl.ParseExpr(text)
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, tree)
	}
	var try func(call ddl.Expr)
	try = func(call ddl.Expr) {
		err := failure.Catch(func() error {
			program, err := Compile(Spec{Select: []ddl.Expr{call}})
			if err == nil {
				program.NewEvaluator().Append(nil, nil)
			}
			return err
		})
		if err != nil && failure.ClassOf(err) != failure.Usage {
			t.Fatalf("%s: %v", sqlOf(&call), err)
		}
		if given := call.Args; len(given) < min(functions[call.Name].most, 3) {
			for _, sample := range samples {
				call.Args = append(slices.Clip(given), sample)
				try(call)
			}
		}
	}
	for name := range functions {
		try(ddl.Expr{Kind: ddl.CallExpr, Name: name})
	}
}
