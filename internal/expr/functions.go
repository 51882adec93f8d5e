package expr

const inputFileName = "input_file_name"

// functions holds every function, and the operators under the names that ddl.CallExpr gives them.
var functions map[string]function

func init() {
	functions = map[string]function{
		"=": takes(2, 2, equal), "!=": takes(2, 2, comparison(true, false, true)), "<=>": takes(2, 2, nullSafeEqual),
		"<": takes(2, 2, comparison(true, false, false)), "<=": takes(2, 2, atMost),
		">": takes(2, 2, comparison(false, false, true)), ">=": takes(2, 2, atLeast),
		"between": takes(3, 3, between), "in": takes(2, many, in),
		"and": takes(2, many, and).guarding(), "or": takes(2, many, or).guarding(), "not": simple(booleanType, booleanType, not),
		"isnull": takes(1, 1, nullTest(true)), "isnotnull": takes(1, 1, nullTest(false)),
		inputFileName: takes(0, 0, func(site, []node) node { return computed(stringType, func(e *Evaluator) []byte { return e.file }) }),
	}
}
