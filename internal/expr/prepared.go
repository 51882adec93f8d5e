package expr

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// maxPatternSize limits the memory that a compiled pattern takes.
const maxPatternSize = 16 << 10

// preparer returns the compiled form of a pattern that is not NULL. It returns nil after Evaluator.fail.
type preparer[T any] func(e *Evaluator, pattern []byte) *T

// lastPattern is what a preparer last compiled for one Evaluator.
type lastPattern struct {
	text     string
	compiled any
}

// prepare compiles a constant pattern now, and any other each time that it differs from the row before.
func prepare[T any](s site, pattern node, compile func(string) (*T, error)) preparer[T] {
	limited := func(text []byte) (*T, error) {
		if len(text) > maxPatternSize {
			return nil, fmt.Errorf("it is past the limit of %d KiB", maxPatternSize>>10)
		}
		return compile(string(text))
	}
	if pattern.value != nil {
		compiled, err := limited(pattern.value)
		if err != nil {
			s.fail("the pattern %.80q cannot be used: %v", pattern.value, err)
		}
		return func(*Evaluator, []byte) *T { return compiled }
	}
	place := s.patterns
	s.patterns++
	return func(e *Evaluator, text []byte) *T {
		last := e.patterns[place]
		if last.compiled == nil || last.text != string(text) {
			compiled, err := limited(text)
			if err != nil {
				e.fail(&problem{"invalid pattern", err.Error()}, value.Excerpt(text))
				return nil
			}
			last = lastPattern{string(text), compiled}
			e.patterns[place] = last
		}
		return last.compiled.(*T)
	}
}

// withPattern applies an operation to a value and a compiled pattern.
func withPattern[T any](s site, t schema.Type, n, pattern node, compile func(string) (*T, error), op func(e *Evaluator, v []byte, compiled *T) []byte) node {
	prepared := prepare(s, pattern, compile)
	if pattern.value != nil {
		compiled, arg := prepared(s.folder, pattern.value), n.eval
		return computed(t, func(e *Evaluator) []byte {
			if v := arg(e); v != nil {
				return op(e, v, compiled)
			}
			return nil
		})
	}
	return binary(t, n, pattern, func(e *Evaluator, v, text []byte) []byte {
		if compiled := prepared(e, text); compiled != nil {
			return op(e, v, compiled)
		}
		return nil
	})
}
