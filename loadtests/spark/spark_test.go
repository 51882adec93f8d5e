package spark

import (
	"compress/gzip"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var answersFile = flag.String("answers", "testdata/answers.jsonl.gz", "what record.py wrote")

// table is the first record: the rows that every expression is evaluated on, as constant expressions.
type table struct {
	Columns []string
	Rows    [][]string
}

// answer is what Spark made of an expression.
type answer struct {
	SQL, Zone, Name string
	// Type is empty if Spark refused the expression.
	Type string
	// Values holds for each row the result's text, or nil for NULL, or false for an error.
	Values []any
}

func readAnswers(t *testing.T) (input table, answers []answer) {
	t.Helper()
	file, err := os.Open(*answersFile)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	records := json.NewDecoder(text)
	for err = records.Decode(&input); err == nil && records.More(); {
		answers = append(answers, answer{})
		err = records.Decode(&answers[len(answers)-1])
	}
	if err != nil || len(answers) == 0 {
		t.Fatalf("read %d answers: %v", len(answers), err)
	}
	return input, answers
}

func compile(input []schema.Column, zone string, texts ...string) (*expr.Program, error) {
	spec := expr.Spec{Input: input, TimeZone: zone}
	for _, text := range texts {
		tree, err := ddl.ParseExpr(text)
		if err != nil {
			return nil, err
		}
		spec.Select = append(spec.Select, tree)
	}
	return expr.Compile(spec)
}

func (in table) pack(t *testing.T) (columns []schema.Column, rows [][]byte) {
	t.Helper()
	columns = make([]schema.Column, len(in.Columns))
	for _, cells := range in.Rows {
		program, err := compile(nil, "", cells...)
		if err != nil {
			t.Fatal(err)
		}
		for i, result := range program.Results() {
			columns[i] = schema.Column{Name: in.Columns[i], Type: result.Type}
		}
		packed, _, _ := program.NewEvaluator().Append(nil, nil)
		rows = append(rows, packed)
	}
	return columns, rows
}

func TestExpressionsAgreeWithSpark(t *testing.T) {
	input, answers := readAnswers(t)
	columns, rows := input.pack(t)
	counts := map[string]int{}
	for _, want := range answers {
		program, err := compile(columns, want.Zone, want.SQL)
		switch {
		case err != nil && want.Type == "":
			counts["expressions that both refuse"]++
			continue
		case err != nil:
			if why := knownRefusal(want, err); why != "" {
				counts["expressions refused: "+why]++
			} else {
				t.Errorf("%s: %.200v, but Spark gives %s", want.SQL, err, want.Type)
			}
			continue
		case want.Type == "":
			if tree, _ := ddl.ParseExpr(want.SQL); comparesUnlikeArrays(columns, tree) {
				counts["expressions that only Spark refuses: unlike arrays"]++
			} else {
				t.Errorf("%s: Spark refuses it", want.SQL)
			}
			continue
		}
		kind := program.Results()[0].Type
		if got := strings.ToLower(kind.String()); got != sparkTypes.Replace(want.Type) {
			t.Errorf("%s: has the type %s, and in Spark %s", want.SQL, got, want.Type)
			continue
		}
		counts["expressions evaluated"]++
		if name := program.Results()[0].Name; name != want.Name && !namedOtherwise.MatchString(want.SQL) {
			t.Errorf("%s: has the name %s, and in Spark %s", want.SQL, name, want.Name)
		}
		text := "CAST(" + want.SQL + " AS STRING)"
		if kind.Kind == schema.Binary {
			text = "md5(" + want.SQL + ")"
		}
		if program, err = compile(columns, want.Zone, text); err != nil {
			t.Fatal(err)
		}
		evaluator := program.NewEvaluator()
		for i, packed := range rows {
			got, fault := evaluate(evaluator, packed)
			if got == want.Values[i] {
				counts["values and errors that agree"]++
			} else if why := knownDifference(want.SQL, input.cells(i, program), got, want.Values[i], fault); why != "" {
				counts["values that differ: "+why]++
			} else {
				t.Errorf("%s in %s: got %#v %s, and Spark %#v, for%s", want.SQL, want.Zone, got, fault.Reason, want.Values[i], input.cells(i, program))
				break
			}
		}
	}
	for what, count := range counts {
		t.Log(count, what)
	}
}

var sparkTypes = strings.NewReplacer("void", "string")

// evaluate returns a result in the form of answer.Values.
func evaluate(evaluator *expr.Evaluator, input []byte) (any, expr.Fault) {
	out, _, faults := evaluator.Append(nil, input)
	if len(faults) > 0 {
		return false, faults[0]
	}
	if text, _ := row.Next(out); text != nil {
		return string(text), expr.Fault{}
	}
	return nil, expr.Fault{}
}

// cells lists what a program reads of a row.
func (in table) cells(place int, program *expr.Program) string {
	var list strings.Builder
	for i, name := range in.Columns {
		if program.Uses(i) {
			fmt.Fprintf(&list, " %s=%s", name, in.Rows[place][i])
		}
	}
	return list.String()
}
