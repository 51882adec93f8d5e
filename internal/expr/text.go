package expr

import (
	"bytes"
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/hex"
	"slices"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// units measures a STRING in characters, or a BINARY in bytes.
type units struct{ characters bool }

var characters = units{characters: true}

func unitsOf(t schema.Type) units { return units{t.Kind != schema.Binary} }

func (u units) count(text []byte) int {
	if u.characters {
		return utf8.RuneCount(text)
	}
	return len(text)
}

// offset returns the length in bytes of the first so many units, or of all if there are fewer.
func (u units) offset(text []byte, count int) int {
	if !u.characters || count >= len(text) || count <= 0 {
		return min(max(count, 0), len(text))
	}
	for i, b := range text {
		if utf8.RuneStart(b) {
			if count == 0 {
				return i
			}
			count--
		}
	}
	return len(text)
}

// texts converts arguments to STRING, unless all are BINARY.
func (s site) texts(args ...node) ([]node, schema.Type) {
	if len(args) > 0 && !slices.ContainsFunc(args, func(n node) bool { return n.typ.Kind != schema.Binary }) {
		return args, binaryType
	}
	for i := range args {
		args[i] = s.argument(args[i], stringType)
	}
	return args, stringType
}

func length(s site, args []node) node {
	args, t := s.texts(args...)
	u := unitsOf(t)
	return unary(intType, args[0], func(e *Evaluator, text []byte) []byte { return e.int(int64(u.count(text))) })
}

func concat(s site, args []node) node {
	if len(args) > 0 && !slices.ContainsFunc(args, func(n node) bool { return n.typ.Kind != schema.Array }) {
		args, t := s.unify(args...)
		return variadic(t, args, join) // the payloads of arrays join as text does
	}
	args, t := s.texts(args...)
	return withNulls(t, args, join) // as in Spark, the arguments after a NULL may still fail
}

func join(e *Evaluator, parts [][]byte) []byte {
	out := e.buffer
	for i := 0; i < len(parts) && !overfull(out); i++ {
		if parts[i] == nil {
			return nil
		}
		out = append(out, parts[i]...)
	}
	return e.keep(out)
}

// concatWS joins strings, and the elements of arrays, and passes over NULL.
func concatWS(s site, args []node) node {
	isArray := make([]bool, len(args))
	for i, arg := range args {
		t := stringType
		if isArray[i] = i > 0 && arg.typ.Kind == schema.Array; isArray[i] {
			t = schema.ArrayOf(t)
		}
		args[i] = s.argument(arg, t)
	}
	return withNulls(stringType, args, func(e *Evaluator, parts [][]byte) []byte {
		if parts[0] == nil {
			return nil
		}
		out, separator := e.buffer, []byte(nil)
		add := func(part []byte) {
			if part != nil && !overfull(out) {
				out, separator = append(append(out, separator...), part...), parts[0]
			}
		}
		for i := 1; i < len(parts); i++ {
			if !isArray[i] {
				add(parts[i])
				continue
			}
			for elements := parts[i]; len(elements) > 0; {
				var one []byte
				one, elements = row.Next(elements)
				add(one)
			}
		}
		return e.keep(out)
	})
}

// substr counts from 1, or from the end if the start is negative.
func substr(s site, args []node) node {
	text, t := s.texts(args[0])
	u := unitsOf(t)
	return variadic(t, append(text, s.argument(args[1], intType), s.argument(args[2], intType)), func(_ *Evaluator, v [][]byte) []byte {
		text, start := v[0], int(row.Int(v[1]))
		if start > 0 {
			start--
		} else if start < 0 {
			start += u.count(text)
		}
		text = text[u.offset(text, start):]
		return text[:u.offset(text, int(row.Int(v[2]))+min(start, 0))]
	})
}

// trimmer makes trim, ltrim or rtrim. They drop spaces, or else the characters of a first argument.
func trimmer(left, right bool) binder {
	spaces := func(_ *Evaluator, text []byte) []byte {
		for left && len(text) > 0 && text[0] == ' ' {
			text = text[1:]
		}
		for right && len(text) > 0 && text[len(text)-1] == ' ' {
			text = text[:len(text)-1]
		}
		return text
	}
	given := func(_ *Evaluator, text, set []byte) []byte {
		kept := func(r rune) bool { return !bytes.ContainsRune(set, r) }
		start := bytes.IndexFunc(text, kept)
		if start < 0 {
			return text[:0]
		}
		if right {
			last := bytes.LastIndexFunc(text, kept)
			text = text[:last+characters.offset(text[last:], 1)]
		}
		if left {
			text = text[start:]
		}
		return text
	}
	return func(_ site, args []node) node {
		if len(args) == 1 {
			return unary(stringType, args[0], spaces)
		}
		return binary(stringType, args[1], args[0], given)
	}
}

func replace(_ site, args []node) node {
	return variadic(stringType, args, func(e *Evaluator, v [][]byte) []byte {
		text, old, out := v[0], v[1], e.buffer
		at := bytes.Index(text, old)
		if at < 0 || len(old) == 0 {
			return text
		}
		for ; at >= 0 && !overfull(out); at = bytes.Index(text, old) {
			out, text = append(append(out, text[:at]...), v[2]...), text[at+len(old):]
		}
		return e.keep(append(out, text...))
	})
}

// padder makes lpad or rpad, which also cut text that is too long.
func padder(left bool) binder {
	return func(s site, args []node) node {
		filler := stringConstant(" ")
		if len(args) == 3 {
			filler = args[2]
		} else if args[0].typ.Kind == schema.Binary {
			filler = constant(binaryType, []byte{0})
		}
		texts, t := s.texts(args[0], filler)
		u := unitsOf(t)
		return variadic(t, []node{texts[0], s.argument(args[1], intType), texts[1]}, func(e *Evaluator, v [][]byte) []byte {
			text, wanted, filler := v[0], int(row.Int(v[1])), v[2]
			missing, each := wanted-u.count(text), u.count(filler)
			if missing <= 0 || each == 0 {
				return text[:u.offset(text, wanted)]
			}
			out := e.buffer
			if len(out)+missing/each*len(filler) > MaxComputedBytes {
				return e.failOn(tooLarge, intType, v[1])
			}
			if !left {
				out = append(out, text...)
			}
			for ; missing > 0; missing -= each {
				out = append(out, filler[:u.offset(filler, missing)]...)
			}
			if left {
				out = append(out, text...)
			}
			return e.keep(out)
		})
	}
}

func md5Of(e *Evaluator, data []byte) []byte {
	sum := md5.Sum(data)
	return e.keep(hex.AppendEncode(e.buffer, sum[:]))
}

func sha2(s site, args []node) node {
	if bits := args[1].value; bits != nil && !slices.Contains([]int64{0, 224, 256, 384, 512}, row.Int(bits)) {
		return s.fail("sha2 takes 224, 256, 384 or 512 bits")
	}
	return binary(stringType, args[0], args[1], func(e *Evaluator, data, bits []byte) []byte {
		var sum []byte
		switch row.Int(bits) {
		case 224:
			sum = new(sha256.Sum224(data))[:]
		case 0, 256:
			sum = new(sha256.Sum256(data))[:]
		case 384:
			sum = new(sha512.Sum384(data))[:]
		case 512:
			sum = new(sha512.Sum512(data))[:]
		default:
			return nil
		}
		return e.keep(hex.AppendEncode(e.buffer, sum))
	})
}
