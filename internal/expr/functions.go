package expr

import (
	"math"
	"time"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// inputFileName is the one function that differs between rows although it has no arguments.
const inputFileName = "input_file_name"

// functions holds every function, and the operators under the names that ddl.CallExpr gives them.
var functions map[string]function

// init breaks a cycle: a function's errors quote its call, and that needs this table.
func init() {
	functions = map[string]function{
		"+":   takes(1, 2, plus),
		"-":   takes(1, 2, minus),
		"*":   takes(2, 2, multiplication.bind),
		"/":   takes(2, 2, division.bind),
		"%":   takes(2, 2, remainder.bind),
		"div": takes(2, 2, div),

		"=":         takes(2, 2, equal),
		"!=":        takes(2, 2, comparison(true, false, true)),
		"<":         takes(2, 2, comparison(true, false, false)),
		"<=":        takes(2, 2, atMost),
		">":         takes(2, 2, comparison(false, false, true)),
		">=":        takes(2, 2, atLeast),
		"<=>":       takes(2, 2, nullSafeEqual),
		"between":   takes(3, 3, between),
		"in":        takes(2, many, in),
		"isnull":    takes(1, 1, nullTest(true)),
		"isnotnull": takes(1, 1, nullTest(false)),
		"like":      typed(2, like, stringType, stringType, stringType),
		"ilike":     typed(2, ilike, stringType, stringType, stringType),
		"rlike":     typed(2, rlike, stringType, stringType),

		"and":      takes(2, many, and).guarding(),
		"or":       takes(2, many, or).guarding(),
		"not":      simple(booleanType, booleanType, not),
		"when":     takes(2, many, when).guarding(),
		"case":     takes(3, many, caseOf).guarding(),
		"if":       takes(3, 3, ifElse).guarding(),
		"coalesce": takes(1, many, coalesce).guarding(),
		"nvl":      takes(2, 2, coalesce).guarding(),
		"nullif":   takes(2, 2, nullIf),
		"greatest": takes(2, many, extreme(1)),
		"least":    takes(2, many, extreme(-1)),

		"abs":   takes(1, 1, abs),
		"round": takes(1, 2, round).withLast(ddl.NumberLiteral, "0"),
		"floor": takes(1, 2, roundToward(decimal.Floor, math.Floor)),
		"ceil":  takes(1, 2, roundToward(decimal.Ceiling, math.Ceil)),

		"concat":         takes(0, many, concat),
		"concat_ws":      takes(1, many, concatWS),
		"substr":         takes(2, 3, substr).withLast(ddl.NumberLiteral, "2147483647"),
		"trim":           typed(1, trimmer(true, true), stringType, stringType),
		"ltrim":          typed(1, trimmer(true, false), stringType, stringType),
		"rtrim":          typed(1, trimmer(false, true), stringType, stringType),
		"lower":          simple(stringType, stringType, lower),
		"upper":          simple(stringType, stringType, upper),
		"length":         takes(1, 1, length),
		"replace":        typed(2, replace, stringType, stringType, stringType).withLast(ddl.StringLiteral, ""),
		"lpad":           takes(2, 3, padder(true)),
		"rpad":           takes(2, 3, padder(false)),
		"split":          typed(2, split, stringType, stringType, intType).withLast(ddl.NumberLiteral, "-1"),
		"regexp_replace": typed(3, regexpReplace, stringType, stringType, stringType, intType).withLast(ddl.NumberLiteral, "1"),
		"regexp_extract": typed(2, regexpExtract, stringType, stringType, intType).withLast(ddl.NumberLiteral, "1"),
		"md5":            simple(binaryType, stringType, md5Of),
		"sha2":           typed(2, sha2, binaryType, intType),

		"to_date":           takes(1, 2, toDate),
		"to_timestamp":      takes(1, 2, toTimestamp),
		"date_format":       typed(2, dateFormat, timestampType, stringType),
		"date_trunc":        typed(2, dateTrunc, stringType, timestampType),
		"date_add":          takes(2, 2, addDays(1)),
		"date_sub":          takes(2, 2, addDays(-1)),
		"datediff":          typed(2, dateDiff, dateType, dateType),
		"year":              calendarField(time.Time.Year),
		"quarter":           calendarField(quarter),
		"month":             calendarField(month),
		"day":               calendarField(time.Time.Day),
		"hour":              clockField(javatime.MicrosPerHour, javatime.MicrosPerDay),
		"minute":            clockField(javatime.MicrosPerMinute, javatime.MicrosPerHour),
		"second":            clockField(javatime.MicrosPerSecond, javatime.MicrosPerMinute),
		"from_unixtime":     typed(1, fromUnixTime, longType, stringType).withLast(ddl.StringLiteral, defaultTimePattern),
		"unix_timestamp":    takes(0, 2, unixTimestamp).withLast(ddl.StringLiteral, defaultTimePattern),
		"current_date":      takes(0, 0, currentDate),
		"current_timestamp": takes(0, 0, currentTimestamp),

		"[]":           takes(2, 2, element),
		"array":        takes(0, many, makeArray),
		"map":          takes(0, many, makeMap),
		"named_struct": takes(2, many, makeStruct),
		"size":         takes(1, 1, size),

		inputFileName: takes(0, 0, func(site, []node) node { return computed(stringType, func(e *Evaluator) []byte { return e.file }) }),
	}
}

// synonyms holds the other names of functions.
var synonyms = map[string]string{
	"||": "concat", "mod": "%", "ifnull": "nvl", "ceiling": "ceil", "substring": "substr", "lcase": "lower", "ucase": "upper",
	"char_length": "length", "character_length": "length", "regexp_like": "rlike", "dayofmonth": "day", "now": "current_timestamp",
}
