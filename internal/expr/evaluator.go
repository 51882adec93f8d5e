package expr

import (
	endian "encoding/binary"
	"math"
	"math/bits"

	"golang.org/x/text/transform"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
)

// MaxComputedBytes is the most that the values computed for one row may take, all together.
const MaxComputedBytes = 32 << 20

// eval computes a payload for the present row. It returns nil for NULL, and after Evaluator.fail.
type eval func(*Evaluator) []byte

// Evaluator applies a Program to rows. Each goroutine needs its own.
type Evaluator struct {
	program *Program
	file    []byte
	// starts holds the offset of each input column in the present row, and then of their end.
	starts []int
	slots  [][]byte
	// buffer holds the values computed for the present row. It is never nil, so neither is an empty value in it.
	buffer []byte
	// stack holds the arguments of the functions that are being evaluated.
	stack [][]byte
	// problem is the first that the present expression met.
	problem *problem
	culprit string
	faults  []Fault

	patterns         map[int]lastPattern
	toLower, toUpper transform.Transformer
}

// NewEvaluator returns an evaluator whose input_file_name is empty.
func (p *Program) NewEvaluator() *Evaluator {
	return &Evaluator{program: p, file: []byte{}, starts: make([]int, len(p.operands)+1), slots: make([][]byte, p.slots), buffer: make([]byte, 0, 1024), patterns: map[int]lastPattern{}}
}

// SetFile sets the value of input_file_name.
func (e *Evaluator) SetFile(name string) { e.file = append(e.file[:0], name...) }

// Append appends the results for one input row to dst, as one row, and reports whether it did.
//
// A result that fails is NULL in that row and has a fault, so the caller must drop the row unless
// such NULLs were asked for. A filter that fails has a fault too, and nothing is appended.
// The faults are valid until the next call.
func (e *Evaluator) Append(dst, input []byte) (out []byte, kept bool, faults []Fault) {
	p := e.program
	e.buffer, e.faults = e.buffer[:0], e.faults[:0]
	e.unpack(input)
	if p.filter != nil {
		passes := isTrue(p.filter(e))
		if e.problem != nil {
			e.faults = append(e.faults, e.takeFault(Filter))
			return dst, false, e.faults
		}
		if !passes && p.keepsOthers {
			return append(dst, input...), true, nil
		} else if !passes {
			return dst, false, nil
		}
	}
	for i := range p.steps {
		step := &p.steps[i]
		if step.eval == nil {
			if columns := input[e.starts[step.from]:e.starts[step.to]]; len(columns) <= value.MaxStringLength {
				dst = appendMostlyShort(dst, columns)
			} else {
				dst = e.appendEach(dst, step.result, columns)
			}
		} else if result := step.eval(e); len(result) > 0 && len(result) < 0x7f && e.problem == nil {
			dst = appendMostlyShort(append(dst, byte(len(result)+1)), result)
		} else {
			dst = e.appendChecked(dst, step.result, result)
		}
	}
	if len(e.faults) == 0 {
		return dst, true, nil
	}
	return dst, true, e.faults
}

// appendMostlyShort is append, with one copy of a fixed size in place of a call where both sides have room for that.
func appendMostlyShort(dst, src []byte) []byte {
	const short = 16
	if end := len(dst); len(src) <= short && cap(src) >= short && cap(dst)-end >= short {
		*(*[short]byte)(dst[end : end+short]) = [short]byte(src[:short])
		return dst[:end+len(src)]
	}
	return append(dst, src...)
}

// appendEach appends packed values as the results from one on.
func (e *Evaluator) appendEach(dst []byte, output int, values []byte) []byte {
	for ; len(values) > 0; output++ {
		var result []byte
		result, values = row.Next(values)
		dst = e.appendChecked(dst, output, result)
	}
	return dst
}

// appendChecked appends any result: it may be NULL or long, or have failed.
func (e *Evaluator) appendChecked(dst []byte, output int, result []byte) []byte {
	if len(result) > value.MaxStringLength && e.program.limited[output] {
		e.checkLengths(&e.program.results[output].Type, result, tooLong)
	}
	if e.problem != nil {
		e.faults, result = append(e.faults, e.takeFault(output)), nil
	}
	return appendValue(dst, result)
}

// unpack finds the columns of a row. A first byte of 1 to 127 is the size of a whole value, which spares a call.
func (e *Evaluator) unpack(input []byte) {
	operands := e.program.operands
	at, ends, slots := 0, e.starts[1:len(operands)+1], e.slots[:len(operands)]
	for i, operand := range operands {
		if size := int(int8(input[at])); size > 0 {
			if operand {
				slots[i] = input[at+1 : at+size]
			}
			at += size
		} else {
			payload, rest := row.Next(input[at:])
			slots[i], at = payload, len(input)-len(rest)
		}
		ends[i] = at
	}
}

func appendValue(dst, payload []byte) []byte {
	if payload == nil {
		return row.AppendNull(dst)
	}
	return row.AppendBytes(dst, payload)
}

// The payloads of BOOLEAN, with room behind them for row.Int's quick path.
var yes, no = []byte{1, 7: 0}[:1], []byte{0, 7: 0}[:1]

func boolean(truth bool) []byte {
	if truth {
		return yes
	}
	return no
}

func isTrue(payload []byte) bool { return len(payload) > 0 && payload[0] != 0 }

// int and float store a whole word, of which the payload of an integer is the part that it needs.
func (e *Evaluator) int(v int64) []byte {
	return e.word(uint64(v))[:bits.Len64(uint64(v^v>>63))>>3+1]
}

func (e *Evaluator) float(v float64) []byte { return e.word(math.Float64bits(v)) }

func (e *Evaluator) word(v uint64) []byte {
	e.buffer = append(e.buffer, 0, 0, 0, 0, 0, 0, 0, 0)
	word := (*[8]byte)(e.buffer[len(e.buffer)-8:])
	endian.LittleEndian.PutUint64(word[:], v)
	return word[:]
}

func (e *Evaluator) decimal(v decimal.Number) []byte { return e.number(v.Append(e.buffer)) }

// number takes the buffer with one packed number appended, and returns that number's payload.
func (e *Evaluator) number(grown []byte) []byte {
	start := len(e.buffer) + 1
	e.buffer = grown
	return grown[start:]
}

// keep takes the buffer with a payload appended, and returns that payload.
func (e *Evaluator) keep(grown []byte) []byte {
	if overfull(grown) {
		return e.fail(tooLarge, "")
	}
	start := len(e.buffer)
	e.buffer = grown
	return grown[start:]
}

// overfull tells a loop that builds a value to stop, since keep will refuse it.
func overfull(buffer []byte) bool { return len(buffer) > MaxComputedBytes }
