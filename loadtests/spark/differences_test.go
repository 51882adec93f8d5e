package spark

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// These functions name the differences that docs/expressions.md lists, and return "" for any other.

var failingConstant = regexp.MustCompile(`": ".*": (not an? |out of range|outside the years|division by zero|index out|does not fit|duplicate key|NULL as|no such group|invalid replacement)`)

func knownRefusal(want answer, err error) string {
	onlyNulls := !slices.ContainsFunc(want.Values, func(v any) bool { return v != nil })
	switch message := err.Error(); {
	case strings.Contains(want.Type, "interval") || strings.Contains(message, "INTERVAL"):
		return "INTERVAL"
	case strings.Contains(message, "the key of a map cannot be"):
		return "a complex key"
	case strings.Contains(message, "outside the years"):
		return "a constant outside the years 1 to 9999"
	case failingConstant.MatchString(message) && (slices.Contains(want.Values, any(false)) || onlyNulls):
		// Spark's optimizer, which the recording leaves out, folds constants too.
		return "a constant that fails"
	}
	return ""
}

func comparesUnlikeArrays(input []schema.Column, tree ddl.Expr) bool {
	if slices.Contains([]string{"=", "!=", "<", "<=", ">", ">=", "<=>", "nullif"}, tree.Name) {
		if program, err := expr.Compile(expr.Spec{Input: input, Select: tree.Args}); err == nil {
			a, b := program.Results()[0].Type, program.Results()[1].Type
			if a.Kind == schema.Array && b.Kind == schema.Array && a.String() != b.String() {
				return true
			}
		}
	}
	return slices.ContainsFunc(tree.Args, func(arg ddl.Expr) bool { return comparesUnlikeArrays(input, arg) })
}

var (
	namedOtherwise  = regexp.MustCompile(`trim\(|pad\(|\|\||1e0|\d\.\d|\d{20}|BD|- 0|\bd [-+]|\+ d\b|ESCAPE|CASE [^W]|TIMESTAMP'|CAST\(NULL|mp\.a|\)\.b`)
	splitsAtNothing = regexp.MustCompile(`split\(s, '', `)
	makesBigint     = regexp.MustCompile(`floor\(|ceil\(| div `)
	triesTimestamp  = regexp.MustCompile(`TRY_CAST\(.* AS TIMESTAMP\)`)
	hugeNumber      = regexp.MustCompile(`\d{12}|e\d\d`)
	roundsDigits    = regexp.MustCompile(`\(- |^- |abs\(| AS (\w*INT|TIMESTAMP)\)|to_timestamp\(`)
	manyDigits      = regexp.MustCompile(`[\d.]{36}`)
	anyDouble       = regexp.MustCompile(`\d\.\d+E-?\d+`)
)

// knownDifference takes the cells that the expression read, and the two results in the form of answer.Values.
func knownDifference(sql, cells string, got, spark any, fault expr.Fault) string {
	notFinite := fault.Value == "NaN" || strings.HasSuffix(fault.Value, "Infinity")
	switch {
	case fault.Reason == "outside the years 1 to 9999", got == nil && triesTimestamp.MatchString(sql) && hugeNumber.MatchString(sql+cells):
		return "outside the years 1 to 9999"
	case fault.Reason == "out of range for BIGINT" && makesBigint.MatchString(sql):
		return "floor, ceil or div past BIGINT"
	case strings.HasPrefix(fault.Reason, "out of range for DECIMAL") && notFinite:
		return "NaN or an infinity as a DECIMAL"
	case fault.Reason == "not valid UTF-8" && !utf8.ValidString(fault.Value):
		return "BINARY that is not UTF-8"
	case splitsAtNothing.MatchString(sql) && fault.Reason == "":
		return "split with a limit keeps the rest"
	case shortest(got) == shortest(spark):
		return "Java 17 writes more digits of a DOUBLE"
	case fault.Reason == "" && roundsDigits.MatchString(sql) && manyDigits.MatchString(cells):
		return "Spark rounds to 34 digits"
	}
	return ""
}

// shortest rewrites each DOUBLE with an exponent in a text with the fewest digits.
func shortest(result any) any {
	text, ok := result.(string)
	if !ok {
		return result
	}
	return anyDouble.ReplaceAllStringFunc(text, func(number string) string {
		v, _ := strconv.ParseFloat(number, 64)
		return strconv.FormatFloat(v, 'E', -1, 64)
	})
}
