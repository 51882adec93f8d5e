package infer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/schema"
)

var text = schema.Type{Kind: schema.String}

// resolver turns shapes into types. DATEFORMAT and TIMESTAMPFORMAT hold for all columns, so it also settles those.
type resolver struct {
	rules *Rules
	// plain holds the kinds that some column needs to read in ISO 8601.
	plain    kinds
	patterns map[schema.Kind][]string
	warnings []string
	err      error
}

// resolve returns the columns of records, and the names of those with long strings.
func (r *resolver) resolve(record *Shape) (columns []schema.Column, long []string) {
	// The first pass only learns r.plain, on which the choice of patterns depends.
	for range 2 {
		r.patterns, r.warnings = map[schema.Kind][]string{}, nil
		columns, long = r.members(record, "")
	}
	if r.plain.has(schema.Date) && len(r.patterns[schema.Date]) > 0 {
		r.patterns[schema.Date] = append(r.patterns[schema.Date], "yyyy-MM-dd")
	}
	return columns, long
}

func (r *resolver) members(s *Shape, prefix string) (columns []schema.Column, long []string) {
	for _, m := range s.named() {
		column := schema.Column{Name: m.spelling}
		if !strings.EqualFold(m.label, column.Name) {
			column.Comment = m.label
		}
		if column.Type = r.typeOf(&m.shape, prefix+column.Name); column.Type.Kind == schema.String && m.shape.long {
			long = append(long, column.Name)
		}
		columns = append(columns, column)
	}
	return columns, long
}

// typeOf gives STRING for mixed shapes, and for a nested value with a long string, which only a column can hold.
func (r *resolver) typeOf(s *Shape, path string) schema.Type {
	t, holdsLong := text, false
	part := func(s *Shape, name string) schema.Type {
		t := r.typeOf(s, path+"."+name)
		holdsLong = holdsLong || t.Kind == schema.String && s.long
		return t
	}
	switch isArray, isObject := s.element != nil, s.object != nil; {
	case isArray && isObject, s.scalars.seen && (isArray || isObject):
	case isArray:
		t = schema.ArrayOf(part(s.element, "element"))
	case isObject && (s.entry != nil || len(s.object.members) == 0 || len(s.object.members) > mostMembers && s.stored == nil):
		e := s.asMap()
		e.value.noteClashes()
		t = schema.MapOf(part(&e.key, "key"), part(&e.value, "value"))
	case isObject:
		members, long := r.members(s, path+".")
		t, holdsLong = schema.Type{Kind: schema.Struct, Fields: members}, len(long) > 0
	case s.scalars.seen:
		t = r.scalarType(&s.scalars, path)
	case s.stored != nil:
		t = s.stored[0].typ
	}
	if holdsLong {
		t = text
	}
	for _, stored := range s.stored {
		wide, ok := widest(t, stored.typ)
		if !ok {
			r.err = cmp.Or(r.err, mismatch(path, s.stored, stored, t))
		}
		t = wide
	}
	return t
}

func (r *resolver) scalarType(s *scalars, path string) schema.Type {
	t := r.rules.typeOf(s)
	switch {
	case t.Kind != schema.String:
		r.plain |= 1 << t.Kind
	case !s.ruledOut.has(schema.Timestamp):
		r.warn(path, "some of its timestamps have a zone and some have none")
	case len(s.patterns) > 1:
		r.warn(path, "it fits both %s and %s; %sFORMAT says which", s.patterns[0].text, s.patterns[1].text, s.patterns[0].kind)
	case len(s.patterns) == 1 && r.adopt(s.patterns[0]):
		t.Kind = s.patterns[0].kind
	case len(s.patterns) == 1:
		r.warn(path, "its pattern %s cannot share one %sFORMAT with the other columns", s.patterns[0].text, s.patterns[0].kind)
	}
	return t
}

func (r *resolver) warn(path, format string, args ...any) {
	const most = 10
	if len(r.warnings) < most {
		r.warnings = append(r.warnings, "column "+path+" stays STRING: "+fmt.Sprintf(format, args...))
	}
}

// outline hides which number of a pattern is the day, and which the month.
var outline = strings.NewReplacer("MMM", "MMM", "MM", "0", "dd", "0")

// adopt adds a pattern to its option, unless one would then misread the other's column.
// No list of patterns stands for all the timestamps of ISO 8601.
func (r *resolver) adopt(p *pattern) bool {
	adopted := r.patterns[p.kind]
	switch {
	case slices.Contains(adopted, p.text):
		return true
	case p.kind == schema.Timestamp && r.plain.has(p.kind),
		slices.ContainsFunc(adopted, func(other string) bool { return outline.Replace(other) == outline.Replace(p.text) }):
		return false
	}
	r.patterns[p.kind] = append(adopted, p.text)
	return true
}

var integerDigits = map[schema.Kind]int{schema.Byte: 3, schema.Short: 5, schema.Int: 10, schema.Long: 19}

// widest returns a type that both load into, keeping the parts of the first.
func widest(a, b schema.Type) (schema.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	wholeDigits, isInteger := integerDigits[a.Kind]
	if a.Kind == schema.Decimal {
		wholeDigits = a.Precision - a.Scale
	}
	switch {
	case b.Kind == schema.Decimal && (isInteger || a.Kind == schema.Decimal):
		scale := max(a.Scale, b.Scale)
		t := schema.Type{Kind: schema.Decimal, Precision: max(wholeDigits, b.Precision-b.Scale) + scale, Scale: scale}
		return t, t.Precision <= maxPrecision
	case a.Kind == b.Kind:
		return a, true
	}
	return b, isInteger && (b.Kind <= schema.Long || b.Kind == schema.Double && a.Kind < schema.Long) || a.Kind == schema.String && b.Kind == schema.Binary
}

func mismatch(path string, all []storedType, stored storedType, found schema.Type) error {
	other := fmt.Sprintf("%.200s in other files", found)
	if place := slices.IndexFunc(all, func(t storedType) bool { return t.file != stored.file }); place >= 0 {
		other = fmt.Sprintf("%s in %q", nameOf(all[place].typ), all[place].file)
	}
	return failure.BadInput.Errorf("column %s is %s in %q but %s, and no type takes both; read the files separately, or give a schema",
		path, nameOf(stored.typ), stored.file, other)
}

func nameOf(t schema.Type) string { return strings.TrimSuffix(t.String(), "<>") }
