package source

import (
	"testing"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A query that only passes its columns on costs nothing, because the formats then make its rows by themselves.
func TestOnlyRealWorkIsProjected(t *testing.T) {
	number, text := schema.Type{Kind: schema.Int}, schema.Type{Kind: schema.String}
	column := func(name string) ddl.Expr { return ddl.Expr{Kind: ddl.ColumnExpr, Name: name} }
	for name, c := range map[string]struct {
		change    func(*Spec)
		projected bool
	}{
		"other names": {func(*Spec) {}, false},
		"static partition": {func(s *Spec) {
			s.Columns, s.Constants = append(s.Columns, schema.Column{Name: "p", Type: text}), map[string]*string{"p": nil}
		}, false},
		"static partition with a source's name": {
			func(s *Spec) {
				s.Columns, s.Constants = append(s.Columns, schema.Column{Name: "b", Type: text}), map[string]*string{"b": nil}
			}, true,
		},
		"other order": {func(s *Spec) { s.Query.Select = []ddl.Expr{column("b"), column("a")} }, true},
		"other type":  {func(s *Spec) { s.Query.Input[0].Type = text }, true},
		"filter": {func(s *Spec) {
			s.Query.Where = &ddl.Expr{Kind: ddl.CallExpr, Name: "isnull", Args: []ddl.Expr{column("a")}}
		}, true},
	} {
		target := []schema.Column{{Name: "x", Type: number}, {Name: "y", Type: text}}
		spec := Spec{Columns: target, Query: &expr.Spec{
			Input: []schema.Column{{Name: "a", Type: number}, {Name: "b", Type: text}}, Select: []ddl.Expr{column("a"), column("b")}, Target: target,
		}}
		c.change(&spec)
		read, projection, err := spec.divide()
		if err != nil || (projection != nil) != c.projected || read.Columns[0].Name != "a" {
			t.Errorf("%s: formats read %v, then %v; error: %v", name, read.Columns, projection, err)
		}
	}
}
