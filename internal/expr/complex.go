package expr

import (
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// pack makes the payload of an ARRAY, a MAP or a STRUCT.
func pack(e *Evaluator, parts [][]byte) []byte {
	out := e.buffer
	for i := 0; i < len(parts) && !overfull(out); i++ {
		out = appendValue(out, parts[i])
	}
	return e.keep(out)
}

func (s site) packed(t schema.Type, parts []node, op variadicOp) node {
	if nesting(t) > schema.MaxNesting {
		return s.fail("this value is past the nesting limit of %d", schema.MaxNesting)
	}
	return withNulls(t, parts, op)
}

func makeArray(s site, args []node) node {
	elements, t := s.unify(args...)
	return s.packed(schema.ArrayOf(t), elements, pack)
}

func makeMap(s site, args []node) node {
	keys, values := unzip(args)
	if len(args)%2 != 0 {
		return s.fail("map takes pairs of a key and a value")
	}
	keys, keyType := s.unify(keys...)
	values, valueType := s.unify(values...)
	if keyType.Kind.Complex() {
		return s.fail("the key of a map cannot be %s", describe(keyType))
	}
	for i := range keys {
		args[2*i], args[2*i+1] = keys[i], values[i]
	}
	return s.packed(schema.MapOf(keyType, valueType), args, func(e *Evaluator, parts [][]byte) []byte {
		for i := 0; keyType.Kind == schema.Double && i < len(parts); i += 2 {
			if parts[i] != nil && row.Float(parts[i]) == 0 {
				parts[i] = e.float(0) // not -0
			}
		}
		if pairs := pack(e, parts); e.checkKeys(keyType, pairs) {
			return pairs
		}
		return nil
	})
}

// unzip splits the pairs at the start of nodes into their first and second halves.
func unzip(nodes []node) (firsts, seconds []node) {
	for ; len(nodes) >= 2; nodes = nodes[2:] {
		firsts, seconds = append(firsts, nodes[0]), append(seconds, nodes[1])
	}
	return firsts, seconds
}

// checkKeys requires a map's keys to be present and distinct.
func (e *Evaluator) checkKeys(t schema.Type, pairs []byte) bool {
	base := len(e.stack)
	defer func() { e.stack = e.stack[:base] }()
	for len(pairs) > 0 {
		key, rest := row.Next(pairs)
		if key == nil {
			e.fail(nullKey, "")
			return false
		}
		e.stack, pairs = append(e.stack, key), row.Skip(rest, 1)
	}
	keys, compare := e.stack[base:], comparator(t)
	slices.SortFunc(keys, compare)
	for i := 1; i < len(keys); i++ {
		if compare(keys[i-1], keys[i]) == 0 {
			e.failOn(duplicateKey, t, keys[i])
			return false
		}
	}
	return true
}

func makeStruct(s site, args []node) node {
	names, members := unzip(args)
	t := schema.Type{Kind: schema.Struct}
	for i, name := range names {
		if name.typ.Kind == schema.String && name.value != nil {
			t.Fields = append(t.Fields, schema.Column{Name: strings.ToLower(string(name.value)), Type: members[i].typ})
		}
	}
	if 2*len(t.Fields) != len(args) {
		return s.fail("named_struct takes pairs of a name in quotes and a value")
	}
	return s.packed(t, members, pack)
}

// member is parent.name: a member of a struct, that member of each struct in an array, or a map's value.
func (s site) member(parent node, name string) node {
	structure := parent.typ
	switch structure.Kind {
	case schema.Map:
		return s.fold(element(s, []node{parent, stringConstant(name)}), parent)
	case schema.Array:
		structure = structure.Fields[0].Type
	}
	if structure.Kind != schema.Struct {
		return s.fail("%s has no members", describe(parent.typ))
	}
	named := func(field schema.Column) bool { return strings.EqualFold(field.Name, name) }
	place := slices.IndexFunc(structure.Fields, named)
	if place < 0 || slices.ContainsFunc(structure.Fields[place+1:], named) {
		return s.fail("%.80q must name one member; they are %.400q", name, listNames(structure.Fields))
	}
	pick := func(_ *Evaluator, members []byte) []byte {
		member, _ := row.Next(row.Skip(members, place))
		return member
	}
	t := structure.Fields[place].Type
	if parent.typ.Kind == schema.Struct {
		return s.fold(unary(t, parent, pick), parent)
	}
	return s.fold(unary(schema.ArrayOf(t), parent, func(e *Evaluator, elements []byte) []byte {
		out := e.buffer
		for len(elements) > 0 {
			var one []byte
			if one, elements = row.Next(elements); one != nil {
				one = pick(e, one)
			}
			out = appendValue(out, one)
		}
		return e.keep(out)
	}), parent)
}

// element is parent[index].
func element(s site, args []node) node {
	parent, index := args[0], args[1]
	switch kind := parent.typ.Kind; {
	case kind == schema.Array && (isInteger(index.typ) || index.typ.Kind == void):
		return binary(parent.typ.Fields[0].Type, parent, index, arrayElement)
	case kind == schema.Map:
		keyType := concrete(parent.typ.Fields[0].Type)
		compare := comparator(keyType)
		return binary(parent.typ.Fields[1].Type, parent, s.argument(index, keyType), func(_ *Evaluator, pairs, wanted []byte) []byte {
			for len(pairs) > 0 {
				var key, value []byte
				key, pairs = row.Next(pairs)
				if value, pairs = row.Next(pairs); key != nil && compare(key, wanted) == 0 {
					return value
				}
			}
			return nil
		})
	case index.typ.Kind == schema.String && index.value != nil && holds(parent.typ, schema.Struct):
		return s.member(parent, string(index.value))
	}
	return s.fail("%s has no element at %s; an ARRAY takes an integer, and a MAP a key", describe(parent.typ), describe(index.typ))
}

func arrayElement(e *Evaluator, elements, index []byte) []byte {
	for left := row.Int(index); left >= 0 && len(elements) > 0; left-- {
		var one []byte
		if one, elements = row.Next(elements); left == 0 {
			return one
		}
	}
	return e.fail(noSuchElement, strconv.FormatInt(row.Int(index), 10))
}

func size(s site, args []node) node {
	t := args[0].typ
	if t.Kind != schema.Array && t.Kind != schema.Map && t.Kind != void {
		return s.fail("size takes an ARRAY or a MAP, not %s", describe(t))
	}
	return unary(intType, args[0], func(e *Evaluator, parts []byte) []byte {
		count := 0
		for ; len(parts) > 0; count++ {
			parts = row.Skip(parts, len(t.Fields))
		}
		return e.int(int64(count))
	})
}
