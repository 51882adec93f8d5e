package expr

import "slices"

// connective makes AND, which the first false decides, or OR, which the first true does.
func connective(decisive bool) binder {
	return func(s site, args []node) node {
		for i := range args {
			args[i] = s.argument(args[i], booleanType)
		}
		operands := evalsOf(args)
		return computed(booleanType, func(e *Evaluator) []byte {
			result := boolean(!decisive)
			for _, operand := range operands {
				if v := operand(e); v == nil {
					result = nil
				} else if isTrue(v) == decisive {
					return v
				}
			}
			return result
		})
	}
}

var and, or = connective(false), connective(true)

func not(_ *Evaluator, v []byte) []byte { return boolean(!isTrue(v)) }

func nullTest(wanted bool) binder {
	return func(_ site, args []node) node {
		operand := args[0].eval
		return computed(booleanType, func(e *Evaluator) []byte { return boolean(operand(e) == nil == wanted) })
	}
}

// when takes pairs of a condition and a result, and then perhaps the result for when none holds.
func when(s site, args []node) node {
	conditions, results := unzip(args)
	for _, condition := range conditions {
		s.condition(condition)
	}
	otherwise := null(voidType)
	if len(args)%2 == 1 {
		otherwise = args[len(args)-1]
	}
	results, t := s.unify(append(results, otherwise)...)
	tests, branches := evalsOf(conditions), evalsOf(results)
	return computed(t, func(e *Evaluator) []byte {
		chosen := 0
		for chosen < len(tests) && !isTrue(tests[chosen](e)) {
			chosen++
		}
		return branches[chosen](e)
	})
}

func ifElse(s site, args []node) node {
	if args[0].typ.Kind == void {
		args[0] = null(booleanType)
	}
	return when(s, args)
}

// caseOf is CASE with a value, which each WHEN is compared with.
func caseOf(s site, args []node) node {
	return s.share(args[0], func(v node) node {
		branches := slices.Clone(args[1:])
		for i := 0; i+1 < len(branches); i += 2 {
			branches[i] = equal(s, []node{v, branches[i]})
		}
		return when(s, branches)
	})
}

func coalesce(s site, args []node) node {
	args, t := s.unify(args...)
	choices := evalsOf(args)
	return computed(t, func(e *Evaluator) []byte {
		for _, choice := range choices {
			if v := choice(e); v != nil {
				return v
			}
		}
		return nil
	})
}

func nullIf(s site, args []node) node {
	return s.share(args[0], func(v node) node {
		return when(s, []node{equal(s, []node{v, args[1]}), null(voidType), v})
	})
}
