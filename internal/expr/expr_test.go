package expr_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// What expressions mean is tested against Spark, in loadtests/spark. These tests are of the rest.

func parse(t testing.TB, texts ...string) (trees []ddl.Expr) {
	t.Helper()
	for _, text := range texts {
		tree, err := ddl.ParseExpr(text)
		if err != nil {
			t.Fatal(err)
		}
		trees = append(trees, tree)
	}
	return trees
}

func columns(t testing.TB, list string) []schema.Column {
	t.Helper()
	statements, err := ddl.Parse("CREATE TABLE t ("+list+")", nil)
	if err != nil {
		t.Fatal(err)
	}
	return statements[0].(*ddl.CreateTable).Definition.Columns
}

func compile(t testing.TB, spec expr.Spec) *expr.Program {
	t.Helper()
	program, err := expr.Compile(spec)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

// rowOf packs constants.
func rowOf(t testing.TB, constants ...string) []byte {
	t.Helper()
	packed, _, _ := compile(t, expr.Spec{Select: parse(t, constants...)}).NewEvaluator().Append(nil, nil)
	return packed
}

func events(t testing.TB) expr.Spec {
	return expr.Spec{
		Input:  columns(t, "id BIGINT, email STRING, cents BIGINT, seen TIMESTAMP"),
		Alias:  "E",
		Select: parse(t, "id", "lower(trim(e.EMAIL))", "CAST(cents / 100 AS DECIMAL(12,2))", "input_file_name()", "to_date(seen)"),
		Where:  &parse(t, "email NOT LIKE '%@test.example'")[0],
		Target: columns(t, "id BIGINT, email STRING, price DECIMAL(12,2), file STRING, day DATE"),
	}
}

func event(t testing.TB, email, cents string) []byte {
	return rowOf(t, "7", email, cents, "TIMESTAMP '2024-01-31 23:30:00'")
}

func TestASpecSurvivesJSON(t *testing.T) {
	spec := events(t)
	spec.TimeZone, spec.Now = "Asia/Tokyo", time.Date(2026, 1, 2, 23, 0, 0, 0, time.UTC)
	spec.Select, spec.Target = append(spec.Select, parse(t, "current_date", "current_timestamp()", "X'ff00'")...), nil
	text, err := json.Marshal(spec)
	var sent expr.Spec
	if err := errors.Join(err, json.Unmarshal(text, &sent)); err != nil || !reflect.DeepEqual(sent, spec) {
		t.Fatalf("%s became %+v, %v", text, sent, err)
	}
	evaluator := compile(t, sent).NewEvaluator()
	evaluator.SetFile("in/a.csv")
	got, kept, faults := evaluator.Append([]byte{0}, event(t, "' Ann@Example.org '", "1999"))
	want := rowOf(t, "NULL", "7", "'ann@example.org'", "19.99", "'in/a.csv'", "DATE '2024-02-01'", "DATE '2026-01-03'", "TIMESTAMP '2026-01-02 23:00:00'", "X'ff00'")
	if !bytes.Equal(got, want) || !kept || faults != nil {
		t.Errorf("got %q, %v, %v; want %q", got, kept, faults, want)
	}
}

func TestResultsAndUses(t *testing.T) {
	program := compile(t, expr.Spec{
		Input: columns(t, "a INT, unread INT, s STRUCT<x:INT>, f INT"), Alias: "t",
		Select: parse(t, "T.A", "CAST(a AS BIGINT)", "s.x", "a + 1", "array(NULL)"), Where: &parse(t, "f > 0")[0],
	})
	integer := schema.Type{Kind: schema.Int}
	want := []expr.Result{
		{"a", integer, 0}, {"a", schema.Type{Kind: schema.Long}, -1}, {"x", integer, -1}, {"(a + 1)", integer, -1},
		{"array(NULL)", schema.ArrayOf(schema.Type{Kind: schema.String}), -1},
	}
	if got := program.Results(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if !program.Uses(0) || program.Uses(1) || !program.Uses(2) || !program.Uses(3) {
		t.Error("the used columns are wrong")
	}
}

func TestOnlyTheFailingResultsAreNull(t *testing.T) {
	evaluator := compile(t, expr.Spec{
		Input:  columns(t, "s STRING, n INT"),
		Select: parse(t, "s", "n", "coalesce(1 / n, 5)", "TRY_CAST(1 % n AS STRING)", "s", "lpad('', 32001)", "lpad('', 32001) IS NULL"),
		Target: columns(t, "a INT, b INT, c INT, d STRING, e STRING, f STRING, g BOOLEAN"),
	}).NewEvaluator()
	for range 2 {
		got, kept, faults := evaluator.Append(nil, rowOf(t, "'x'", "0"))
		for i := range faults {
			faults[i].Hint, faults[i].Value = "", strings.TrimSpace(faults[i].Value)
		}
		want := []expr.Fault{
			{0, "not an INT", "x", ""}, {2, "division by zero", "1.0 / 0.0", ""}, {3, "division by zero", "1 % 0", ""}, {5, "longer than 32000 characters", "...", ""},
		}
		if !kept || !bytes.Equal(got, rowOf(t, "NULL", "0", "NULL", "NULL", "'x'", "NULL", "false")) || !reflect.DeepEqual(faults, want) {
			t.Errorf("got %q, %v, %+v", got, kept, faults)
		}
	}
}

func TestColumnsPassThroughInAnyOrder(t *testing.T) {
	const long, middling = "lpad('', 32001)", "lpad('', 200)"
	evaluator := compile(t, expr.Spec{
		Input:       columns(t, "a STRING, b STRING, c STRING, d STRING, e STRING"),
		Select:      parse(t, "b", "c", "d", "a", "length(c)", "b", "a"),
		Target:      columns(t, "b STRING, c STRING, d STRING, a STRING, n INT, b2 STRING, a2 STRING"),
		LongStrings: []int{1},
	}).NewEvaluator()
	got, _, faults := evaluator.Append(nil, rowOf(t, "''", "NULL", middling, "'d'", "'e'"))
	if !bytes.Equal(got, rowOf(t, "NULL", middling, "'d'", "''", "200", "NULL", "''")) || faults != nil {
		t.Errorf("got %q, %v", got, faults)
	}
	got, _, faults = evaluator.Append(nil, rowOf(t, "'a'", "'b'", long, long))
	if !bytes.Equal(got, rowOf(t, "'b'", long, "NULL", "'a'", "32001", "'b'", "'a'")) || len(faults) != 1 || faults[0].Output != 2 {
		t.Errorf("got %d bytes and %d faults", len(got), len(faults))
	}
}

func TestFilter(t *testing.T) {
	evaluator := compile(t, expr.Spec{Input: columns(t, "n INT"), Select: parse(t, "n"), Where: &parse(t, "6 / n > 2 OR n = 0")[0]}).NewEvaluator()
	for n, want := range map[string]struct{ kept, fails bool }{"1": {kept: true}, "3": {}, "NULL": {}, "0": {fails: true}} {
		got, kept, faults := evaluator.Append(nil, rowOf(t, n))
		if kept != want.kept || kept != (got != nil) || want.fails != (len(faults) == 1 && faults[0].Output == expr.Filter) {
			t.Errorf("%s: got %q, %v, %v", n, got, kept, faults)
		}
	}
}

func TestStoreAssignment(t *testing.T) {
	for _, c := range []struct{ value, column, want string }{
		{"1.9", "INT", "1"},
		{"1.005e0", "DECIMAL(3,2)", "1.01"},
		{"' 12 '", "BIGINT", "12"},
		{"true", "STRING", "'true'"},
		{"NULL", "MAP<INT,INT>", "NULL"},
		{"DATE '2024-01-31'", "TIMESTAMP", "TIMESTAMP '2024-01-31'"},
		{"named_struct('x', 1, 'y', array('2'))", "STRUCT<a:STRING,b:ARRAY<INT>>", "named_struct('a', '1', 'b', array(2))"},
		{"128", "TINYINT", "out of range for TINYINT"},
		{"'1.5'", "INT", "not an INT"},
		{"map(1.1, 1, 1.2, 2)", "MAP<INT,INT>", "duplicate key in a map"},
		{"X'ff'", "STRING", "not valid UTF-8"},
		{"array(lpad('', 32001))", "ARRAY<STRING>", "longer than 32000 characters"},
		{"1", "BOOLEAN", "refused"},
		{"1", "TIMESTAMP", "refused"},
		{"array(1)", "STRING", "refused"},
		{"'1'", "ARRAY<INT>", "refused"},
	} {
		program, err := expr.Compile(expr.Spec{Select: parse(t, c.value), Target: columns(t, "c "+c.column)})
		if (err != nil) != (c.want == "refused") {
			t.Errorf("%s into %s: %v", c.value, c.column, err)
		}
		if err != nil {
			continue
		}
		got, _, faults := program.NewEvaluator().Append(nil, nil)
		if faults != nil && faults[0].Reason != c.want || faults == nil && !bytes.Equal(got, rowOf(t, c.want)) {
			t.Errorf("%s into %s: got %q, %v; want %s", c.value, c.column, got, faults, c.want)
		}
	}
}

func TestErrorsGiveThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"n +\n  nope":                   `line 2, column 3, at "nope": there is no column "nope"; the columns are n, s`,
		"n + true":                      `line 1, column 3, at "(n + true)": + cannot take INT and BOOLEAN`,
		"other.n":                       `there is no column "other"`,
		"t.nope":                        `there is no column "nope"`,
		"1 + sum(n)":                    `column 5, at "sum(n)": sum is an aggregate`,
		"rank()":                        "rank is a window function",
		"soundex(s)":                    `the function "soundex" is not supported; run it in an engine`,
		"lower(s, s)":                   "lower takes 1 argument, not 2",
		"n > 'x'":                       `"x": not a BIGINT`,
		"CAST(n AS DECIMAL(39))":        "precision of 1 to 38",
		"CAST(n AS DATE)":               "INT cannot be cast to DATE",
		"round(1.5, n)":                 "must be a constant",
		"sha2(s, 100)":                  "224, 256, 384 or 512",
		"date_trunc('eon', s)":          "the units are",
		"to_date(s, 'YYYY-MM-dd')":      "write y for the year",
		"to_date(s, 'yyyy-MM-ddTHH')":   "put it in quotes",
		`s LIKE 'a\\b'`:                 "escape character",
		"s RLIKE 'a(?=b)'":              "lookahead is not supported",
		"s RLIKE '(?<!b)a'":             "lookbehind is not supported",
		`s RLIKE r'(a)\1'`:              "a backreference is not supported",
		"s RLIKE 'a++'":                 "a possessive quantifier is not supported",
		"s RLIKE '[a-z&&[^b]]'":         "intersection",
		"s RLIKE '(a'":                  "missing closing )",
		"s RLIKE lpad('', 20000, 'a')":  "past the limit of 16 KiB",
		"lpad('', 2147483647)":          "result too large",
		"current_date - current_date()": "INTERVAL",
	} {
		_, err := expr.Compile(expr.Spec{Input: columns(t, "n INT, s STRING"), Alias: "t", Select: parse(t, text)})
		if _, placed := errors.AsType[*ddl.Error](err); !placed || failure.ClassOf(err) != failure.Usage || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAGuardedConstantFailsOnlyTheRowsThatReachIt(t *testing.T) {
	evaluator := compile(t, expr.Spec{Input: columns(t, "b BOOLEAN"), Select: parse(t, "if(b, 1 / 0, 2)")}).NewEvaluator()
	for b, want := range map[string]int{"true": 1, "false": 0} {
		if _, _, faults := evaluator.Append(nil, rowOf(t, b)); len(faults) != want {
			t.Errorf("%s: got %v", b, faults)
		}
	}
}

func TestOneRowTakesBoundedMemory(t *testing.T) {
	input := row.AppendInt(row.AppendBytes(nil, bytes.Repeat([]byte("a"), 1<<20)), 1<<31-1)
	many := strings.Repeat("s, ", 1000) + "s"
	for _, text := range []string{
		"lpad(s, n)", "rpad(s, n, s)", "replace(s, 'a', s)", "regexp_replace(s, 'a', s)", "concat(" + many + ")", "array(" + many + ")",
		"concat_ws(s, split(s, 'a'))", "regexp_replace(lpad('', 10000, s), '.+', lpad('', 100000, '$0'))",
	} {
		evaluator := compile(t, expr.Spec{Input: columns(t, "s STRING, n INT"), Select: parse(t, text, "upper(substr(s, 1, 1))")}).NewEvaluator()
		got, _, faults := evaluator.Append(nil, input)
		if len(faults) != 1 || faults[0].Reason != "result too large" || !bytes.Equal(got, rowOf(t, "NULL", "'A'")) {
			t.Errorf("%.40s: got %d bytes and %v", text, len(got), faults)
		}
	}
}

// If nullif, CASE or BETWEEN computed its value for each use, this would take 2^100 steps.
func TestAValueUsedTwiceIsComputedOnce(t *testing.T) {
	text := "n + 1"
	for range 100 {
		text = "CASE nullif(" + text + ", 0) WHEN 1 THEN 1 WHEN 2 THEN 2 END"
		text = "if(" + text + " BETWEEN 2 AND 3, 2, 0)"
	}
	got, _, _ := compile(t, expr.Spec{Input: columns(t, "n INT"), Select: parse(t, text)}).NewEvaluator().Append(nil, rowOf(t, "1"))
	if !bytes.Equal(got, rowOf(t, "2")) {
		t.Errorf("got %q", got)
	}
}

func TestUsualRowsAllocateNothing(t *testing.T) {
	spec := events(t)
	spec.TimeZone, spec.Target = "Europe/Paris", nil
	spec.Select = append(spec.Select, parse(t,
		"CAST(cents AS DECIMAL(38,18)) * 1.19 / CAST(seen AS DECIMAL(38,18))", "round(cents / 8, 2)", "CAST(cents || '.5' AS DOUBLE)", "CAST(cents / 7 AS STRING)",
		"CAST(CAST(cents AS STRING) AS INT) IN (1, 2, id)", "split(email, '@')[1]", "md5(email)", "sha2(email, 256)", "upper(email || 'é')", "lpad(id, 9, '0')",
		"to_timestamp(date_format(seen, 'dd MMM yyyy HH:mm'), 'dd MMM yyyy HH:mm')", "CAST(CAST(seen AS STRING) AS TIMESTAMP)", "date_trunc('month', seen)",
		"concat_ws('-', id, NULL, email)", "map('a', id, 'b', cents)", "nullif(replace(email, 'A', ''), '')", "TRY_CAST(email AS INT)",
	)...)
	evaluator, input := compile(t, spec).NewEvaluator(), event(t, "' Ann@Example.org '", "1999")
	var out []byte
	var faults []expr.Fault
	if allocations := testing.AllocsPerRun(10, func() { out, _, faults = evaluator.Append(out[:0], input) }); allocations != 0 || faults != nil {
		t.Errorf("got %v allocations, and the faults %v", allocations, faults)
	}
}

func BenchmarkEvents(b *testing.B) {
	evaluator, input := compile(b, events(b)).NewEvaluator(), event(b, "' Ann.Smith1234@Example.org '", "1999")
	evaluator.SetFile("/data/in/2024-01-31/part-00001.csv")
	var out []byte
	for b.Loop() {
		out, _, _ = evaluator.Append(out[:0], input)
	}
}
