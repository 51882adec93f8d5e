package expr_test

import (
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// FuzzExpression requires of any text either a printable error with a place, or a well-formed result for any string.
func FuzzExpression(f *testing.F) {
	for _, text := range []string{
		"CASE n WHEN 1 THEN -d / 3 ELSE round(f, -2) % 1.5BD END", "n NOT BETWEEN 1L AND s OR NOT t IS NULL AND n IN (1, NULL, 2e0)",
		"trim(LEADING 'a' FROM s) || substr(s FROM -2 FOR n) || lpad(s, n, 'é')", "s LIKE s ESCAPE '!' OR 'abc' RLIKE s OR s ILIKE '%a_'",
		`regexp_replace(s, r'(?i)^(?<x>[\p{L}a-c\d]+?)\b|\Qa\E$', '$1\\$')`, "regexp_extract('a1 b', s, n - 2)", "split('a,b', s, n)[0]", "regexp_replace('ab', '(a)', s)",
		"to_timestamp(s, 'yyyy-MM-dd[ HH:mm:ss.SSS XXX]')", "date_format(t, s)", "to_date('2024-01-31', s) + n", "date_trunc(s, t)", "s::timestamp",
		"TRY_CAST(map(s, a, 'k', NULL) AS MAP<INT,ARRAY<DATE>>)", "array(named_struct('x', a[n], 'y', X'61')).x", "floor(d, -1) div ceil(f)", "CAST(s AS DECIMAL(38,37)) * d",
	} {
		f.Add(text, "2024-01-31 12:30:45.5 +01:00")
		f.Add(text, "(é|[^a])*$")
	}
	input := columns(f, "s STRING, n INT, d DECIMAL(20,3), f DOUBLE, t TIMESTAMP, a ARRAY<STRING>")
	others := rowOf(f, "3", "-12345678901234567.891", "2.5e0", "TIMESTAMP '2024-03-31 01:30:00'", "array('1', NULL, '')")
	f.Fuzz(func(t *testing.T, text, s string) {
		tree, err := ddl.ParseExpr(text)
		var program *expr.Program
		if err == nil {
			program, err = expr.Compile(expr.Spec{Input: input, Select: []ddl.Expr{tree}, TimeZone: "Europe/Paris"})
		}
		if err != nil {
			if fault, ok := errors.AsType[*ddl.Error](err); !ok || fault.Pos.Line < 1 || len(err.Error()) > 4000 || strings.ContainsFunc(err.Error(), unicode.IsControl) {
				t.Fatalf("%q is not one short line with a place", err)
			}
			return
		}
		out, _, _ := program.NewEvaluator().Append(nil, append(row.AppendBytes(nil, []byte(strings.ToValidUTF8(s, ""))), others...))
		if result, rest := row.Next(out); len(rest) > 0 || !wellFormed(program.Results()[0].Type, result) {
			t.Fatalf("%q is no %s", out, program.Results()[0].Type)
		}
	})
}

func wellFormed(t schema.Type, payload []byte) bool {
	switch {
	case payload == nil || t.Kind == schema.Binary:
		return true
	case t.Kind == schema.String:
		return utf8.Valid(payload)
	case t.Kind == schema.Double:
		return len(payload) == 8
	case !t.Kind.Complex():
		high, low := row.Int128(payload)
		return string(row.AppendInt128(nil, high, low)[1:]) == string(payload)
	}
	count := 0
	for ; len(payload) > 0; count++ {
		var part []byte
		if part, payload = row.Next(payload); !wellFormed(t.Fields[count%len(t.Fields)].Type, part) {
			return false
		}
	}
	return count%len(t.Fields) == 0
}
