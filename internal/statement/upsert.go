package statement

import (
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// deleteOnOf returns nil if there is no DELETE_ON.
func deleteOnOf(options schema.LoadOptions) *expr.Spec {
	if options.DeleteOn == "" {
		return nil
	}
	condition, _ := ddl.ParseExpr(options.DeleteOn) // The parser has checked it.
	return &expr.Spec{Where: &condition, Now: time.Now(), TimeZone: options.CSV.TimeZone}
}

// valuesNeeded counts those that an insert must give for the table's own columns, or returns -1 if they go by name.
func valuesNeeded(insert *ddl.Insert, request coordinator.Load) int {
	if insert.ByName || insert.Columns != nil {
		return -1
	}
	return len(request.Table.Definition.AllColumns()) - len(request.Static)
}

// namesOfValues returns what an insert calls its values.
func namesOfValues(insert *ddl.Insert, values []schema.Column) []string {
	if len(insert.Columns) == len(values) {
		return insert.Columns
	}
	return columnNames(values)
}

// selectExtras adds to an insert's query those of its source's columns that DELETE_ON needs, unless it selects them already.
func (s *script) selectExtras(insert *ddl.Insert, selected selection, request coordinator.Load, report *Report) (_ *ddl.Insert, _ selection, err error) {
	values := selected.query.Columns()
	wider, statement := *insert, *insert.Query
	wider.Query, wider.Columns, statement.Items = &statement, slices.Clone(insert.Columns), slices.Clone(statement.Items)
	for _, name := range request.ExtraNames() {
		if len(values) != valuesNeeded(insert, request) && lastNamed(namesOfValues(insert, values), name) >= 0 {
			continue
		}
		if lastNamed(columnNames(selected.from.Columns), name) < 0 {
			return nil, selected, failure.Usage.Errorf("DELETE_ON names %.80q, which is a column of neither the table, the query nor its source", name)
		}
		statement.Items = append(statement.Items, ddl.SelectItem{Expr: ddl.Expr{Kind: ddl.ColumnExpr, Pos: statement.Pos(), Name: name}})
		if wider.Columns != nil {
			wider.Columns = append(wider.Columns, name)
		}
	}
	if len(statement.Items) > len(insert.Query.Items) {
		selected.query, err = query.Prepare(s.Store, selected.from, &statement, s.queryOptions(insert.Options, report))
	}
	return &wider, selected, err
}

func lastNamed(names []string, name string) int {
	for place, candidate := range slices.Backward(names) {
		if strings.EqualFold(candidate, name) {
			return place
		}
	}
	return -1
}

// targetWithExtras is targetOf, with the columns that only DELETE_ON reads behind the table's. Their
// values are found by name, or else, in VALUES without a list of columns, are the last.
func targetWithExtras(insert *ddl.Insert, request coordinator.Load, values []schema.Column) (query.Target, error) {
	extras, names := request.ExtraNames(), slices.Clone(namesOfValues(insert, values))
	if needed := valuesNeeded(insert, request); insert.Query == nil && needed >= 0 && needed+len(extras) == len(values) {
		copy(names[needed:], extras)
	}
	var extraPlaces, ownPlaces []int
	for _, name := range extras {
		if extraPlaces = append(extraPlaces, lastNamed(names, name)); slices.Contains(extraPlaces, -1) {
			return query.Target{}, failure.Usage.Errorf("%s: DELETE_ON names %.80q, which the table lacks; give a value for it, and list it among the columns", valuesPos(insert), name)
		}
	}
	own := *insert
	var ownNames []string
	for place, name := range names {
		if !slices.Contains(extraPlaces, place) {
			ownPlaces, ownNames = append(ownPlaces, place), append(ownNames, name)
		}
	}
	if len(insert.Columns) == len(values) {
		own.Columns = ownNames
	}
	target, err := targetOf(&own, request, ownNames)
	if err != nil {
		return target, err
	}
	for i, place := range target.Places {
		if place >= 0 {
			target.Places[i] = ownPlaces[place]
		}
	}
	for i, place := range extraPlaces {
		target.LongStrings, target.Places = append(target.LongStrings, len(target.Columns)), append(target.Places, place)
		target.Columns = append(target.Columns, schema.Column{Name: extras[i], Type: values[place].Type})
	}
	return target, nil
}
