package ddl_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

var update = flag.Bool("update", false, "rewrite the results in testdata")

// testVars are the variables of every script in testdata.
var testVars = map[string]string{
	"day": "20261224", "table": "Shop.Sales", "n": "5", "below": "-1.5", "segment": "0.1", "yes": "TRUE", "empty": "",
	"keyword": "OVERWRITE", "quote": `x'); DROP TABLE t; --\`, "statement": "t; DROP TABLE u", "clause": "t CASCADE",
	"comment": "t--", "nested": "${day}", "windows": `C:\new\table`,
}

// A file in testdata is a run of cases with an empty line between them.
// Each is a script, a line of four dashes, and what Parse makes of the script.
const resultMark = "\n----\n"

type testCase struct{ script, want string }

func testFiles(t testing.TB) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(files) == 0 {
		t.Fatalf("no test files: %v", err)
	}
	return files
}

func readCases(t testing.TB, file string) []testCase {
	t.Helper()
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var cases []testCase
	for text := range strings.SplitSeq(strings.TrimSpace(string(content)), "\n\n") {
		script, want, _ := strings.Cut(text, resultMark)
		cases = append(cases, testCase{script, want})
	}
	return cases
}

func TestScripts(t *testing.T) {
	for _, file := range testFiles(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var rewritten []string
			for _, c := range readCases(t, file) {
				got := result(c.script)
				rewritten = append(rewritten, c.script+resultMark+got+"\n")
				if got != c.want && !*update {
					t.Errorf("%s\ngot:\n%s\nwant:\n%s", c.script, got, c.want)
				}
			}
			if *update {
				if err := os.WriteFile(file, []byte(strings.Join(rewritten, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// Every script, right or wrong, has the same result however an editor saved it.
func TestScriptsAsPeopleSaveThem(t *testing.T) {
	for _, file := range testFiles(t) {
		for _, c := range readCases(t, file) {
			saved := "\uFEFF" + strings.ReplaceAll(c.script, "\n", "\r\n")
			want := result(c.script)
			if got := strings.ReplaceAll(result(saved), `\r\n`, `\n`); got != strings.ReplaceAll(want, `\r\n`, `\n`) {
				t.Errorf("%q\ngot:\n%s\nwant:\n%s", saved, got, want)
			}
		}
	}
}

func result(script string) string {
	statements, err := ddl.Parse(script, testVars)
	if err != nil {
		return "error: " + err.Error()
	}
	if len(statements) == 0 {
		return "no statements"
	}
	var lines []string
	for _, statement := range statements {
		lines = append(lines, statement.Kind()+" "+describe(reflect.ValueOf(statement)))
	}
	return strings.Join(lines, "\n")
}

// describe spells a value briefly, without the fields that have their default.
func describe(value reflect.Value) string {
	switch v := value.Interface().(type) {
	case ddl.TableName, schema.Type, time.Time:
		return fmt.Sprint(v)
	case ddl.Expr:
		return describeExpr(v)
	case ddl.Select:
		if v.Plain { // The older fields say it all.
			return describeFields(reflect.ValueOf(ddl.Select{Table: v.Table, Columns: v.Columns, Count: v.Count, Where: v.Where, Limit: v.Limit}), reflect.Zero(value.Type()))
		}
	case ddl.Load:
		v.Given = nil
		return describeFields(reflect.ValueOf(v), reflect.Zero(value.Type()))
	case schema.Column:
		if v.Comment == "" {
			return v.Name + " " + v.Type.String()
		}
	case schema.LoadOptions:
		return describeFields(value, reflect.ValueOf(schema.DefaultLoadOptions()))
	case schema.CSVOptions:
		return describeFields(value, reflect.ValueOf(schema.DefaultLoadOptions().CSV))
	}
	switch value.Kind() {
	case reflect.Pointer:
		return describe(value.Elem())
	case reflect.Struct:
		return describeFields(value, reflect.Zero(value.Type()))
	case reflect.Slice, reflect.Array:
		items := make([]string, value.Len())
		for i := range items {
			items[i] = describe(value.Index(i))
		}
		return "[" + strings.Join(items, ", ") + "]"
	case reflect.String, reflect.Map:
		return fmt.Sprintf("%q", value)
	default:
		return fmt.Sprint(value)
	}
}

func describeFields(value, defaults reflect.Value) string {
	var fields []string
	for i := range value.NumField() {
		if field := value.Type().Field(i); field.IsExported() && !reflect.DeepEqual(value.Field(i).Interface(), defaults.Field(i).Interface()) {
			fields = append(fields, field.Name+": "+describe(value.Field(i)))
		}
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

func describeExpr(e ddl.Expr) string {
	if e.Kind == ddl.LiteralExpr {
		return fmt.Sprintf("%q", e.Literal.Text)
	}
	if len(e.Args) == 0 {
		return e.Name
	}
	return e.Name + describe(reflect.ValueOf(e.Args))
}
