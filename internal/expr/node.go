package expr

import "github.com/carbonload/carbonload/pkg/schema"

// node is a compiled expression.
type node struct {
	typ  schema.Type
	eval eval
	// constant says that every row gives value.
	constant bool
	value    []byte
	// literal marks an integer written in the statement. Beside a DECIMAL it has only the digits that it needs.
	literal bool
	// column is the input column that this is, or -1.
	column int
}

func computed(t schema.Type, compute eval) node { return node{typ: t, eval: compute, column: -1} }

func constant(t schema.Type, payload []byte) node {
	n := computed(t, func(*Evaluator) []byte { return payload })
	n.constant, n.value = true, payload
	return n
}

func null(t schema.Type) node { return constant(t, nil) }

// The operations on values that are not NULL.
type (
	unaryOp    func(e *Evaluator, a []byte) []byte
	binaryOp   func(e *Evaluator, a, b []byte) []byte
	variadicOp func(e *Evaluator, args [][]byte) []byte
)

// unary, binary and variadic apply an operation, and give NULL at the first argument that is NULL.
func unary(t schema.Type, arg node, op unaryOp) node {
	if column := arg.column; column >= 0 { // the usual case, with one call less
		return computed(t, func(e *Evaluator) []byte {
			if a := e.slots[column]; a != nil {
				return op(e, a)
			}
			return nil
		})
	}
	first := arg.eval
	return computed(t, func(e *Evaluator) []byte {
		if a := first(e); a != nil {
			return op(e, a)
		}
		return nil
	})
}

func binary(t schema.Type, left, right node, op binaryOp) node {
	first, second := left.eval, right.eval
	if b := right.value; b != nil { // the usual case, with one call less
		return computed(t, func(e *Evaluator) []byte {
			if a := first(e); a != nil {
				return op(e, a, b)
			}
			return nil
		})
	}
	return computed(t, func(e *Evaluator) []byte {
		if a := first(e); a != nil {
			if b := second(e); b != nil {
				return op(e, a, b)
			}
		}
		return nil
	})
}

func variadic(t schema.Type, args []node, op variadicOp) node { return gather(t, args, op, true) }

// withNulls applies an operation that takes NULL like any other argument.
func withNulls(t schema.Type, args []node, op variadicOp) node { return gather(t, args, op, false) }

func gather(t schema.Type, args []node, op variadicOp, stopAtNull bool) node {
	evals := evalsOf(args)
	return computed(t, func(e *Evaluator) []byte {
		base := len(e.stack)
		for _, arg := range evals {
			v := arg(e)
			if v == nil && stopAtNull {
				e.stack = e.stack[:base]
				return nil
			}
			e.stack = append(e.stack, v)
		}
		result := op(e, e.stack[base:])
		e.stack = e.stack[:base]
		return result
	})
}

func evalsOf(nodes []node) []eval {
	evals := make([]eval, len(nodes))
	for i := range nodes {
		evals[i] = nodes[i].eval
	}
	return evals
}
