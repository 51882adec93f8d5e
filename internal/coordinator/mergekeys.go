package coordinator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// planUpsert checks MERGE_KEYS and SEQUENCE_COLUMN, if there are any, against the table.
func (j *job) planUpsert(load Load) (err error) {
	if len(j.options.MergeKeys) == 0 {
		return nil
	}
	if load.Overwrite {
		return failure.Usage.Errorf("MERGE_KEYS replaces rows by their keys, and OVERWRITE replaces them all; remove one of the two")
	}
	u := &upsertJob{job: j}
	if u.places.Keys, err = j.placesOf("MERGE_KEYS", j.options.MergeKeys); err != nil {
		return err
	}
	if name := j.options.SequenceColumn; name != "" {
		if u.places.Sequence, err = j.placesOf("SEQUENCE_COLUMN", []string{name}); err != nil {
			return err
		}
	}
	j.revision, j.result.Changes = &revision{work: u.run}, &Changes{}
	j.plan.Input.Upsert = &source.Upsert{Keys: u.places.Keys}
	if load.DeleteOn == nil || load.Query == nil {
		return nil
	}
	// A query gives the columns that are read for DELETE_ON alone behind the table's.
	return j.planDeleteOn(*load.DeleteOn, load.Query.Target[len(j.plan.Input.Columns)-len(load.Static):])
}

func (j *job) placesOf(option string, names []string) (places []int, err error) {
	for _, name := range names {
		switch place := placeOf(j.plan.Input.Columns, name); {
		case place < 0:
			return nil, failure.Usage.Errorf("%s names %.80q, which is not a column of the table; DESCRIBE lists its columns", option, name)
		case j.plan.Input.Columns[place].Type.Kind.Complex():
			return nil, failure.Usage.Errorf("%s names %s, whose type %s cannot be compared; choose a column of a simple type", option, name, j.plan.Input.Columns[place].Type)
		default:
			places = append(places, place)
		}
	}
	return places, nil
}

func placeOf(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

// ExtraNames returns the columns that DELETE_ON reads and the table lacks.
func (l *Load) ExtraNames() []string {
	if l.DeleteOn == nil {
		return nil
	}
	columns := l.Table.Definition.AllColumns()
	return slices.DeleteFunc(expr.Names(*l.DeleteOn.Where), func(name string) bool { return placeOf(columns, name) >= 0 })
}

// planDeleteOnFor is for a load that has no query to give the extra columns their types. They are
// read as text, unless the first file gives them types of its own.
func (j *job) planDeleteOnFor(ctx context.Context, load Load, files []source.File) (err error) {
	if load.DeleteOn == nil || load.Query != nil {
		return nil
	}
	var extra []schema.Column
	for _, name := range load.ExtraNames() {
		extra = append(extra, schema.Column{Name: name, Type: schema.Type{Kind: schema.String}})
	}
	spooler := j.reader.Spooler
	if len(extra) > 0 && len(files) > 0 && j.options.FileFormat != "csv" {
		options := map[string]string{}
		if j.options.FileFormat != "" {
			options["fileformat"] = j.options.FileFormat
		}
		found, _ := formats.Infer(ctx, j.env.Store, spooler, files[:1], options) // What is wrong with the file shows when it is inspected.
		typed := slices.ContainsFunc(found.Files, func(file source.File) bool { return file.Format != "" && file.Format != "csv" && file.Format != "json" })
		for i := range extra {
			if place := placeOf(found.Columns, extra[i].Name); place >= 0 && (typed || found.Columns[place].Type.Kind.Complex()) {
				extra[i].Type = found.Columns[place].Type
			}
		}
	}
	if err := j.planDeleteOn(*load.DeleteOn, extra); err != nil {
		return err
	}
	if j.reader, err = formats.NewReader(j.env.Store, j.plan.Input); err == nil {
		j.reader.Spooler = spooler
	}
	return err
}

func (j *job) planDeleteOn(condition expr.Spec, extra []schema.Column) error {
	condition.Input = slices.Concat(j.plan.Input.Columns, extra)
	where := *condition.Where
	// A flag that is read as text may stand alone, as it could if it had its type.
	if where.Kind == ddl.ColumnExpr && placeOf(extra, where.Name) >= 0 {
		where = ddl.Expr{Kind: ddl.CastExpr, Name: "cast", Pos: where.Pos, Args: []ddl.Expr{where}, Type: schema.Type{Kind: schema.Boolean}}
	}
	condition.Where = new(withEmptyAsNull(where, extra))
	if _, err := expr.Compile(condition); err != nil {
		return fmt.Errorf("in the text of DELETE_ON, %w", err)
	}
	j.plan.Input.Upsert.DeleteOn = &condition
	return nil
}

// withEmptyAsNull makes an expression take empty text in some columns for NULL, so that a flag may be left blank.
func withEmptyAsNull(tree ddl.Expr, columns []schema.Column) ddl.Expr {
	if place := placeOf(columns, tree.Name); tree.Kind == ddl.ColumnExpr && place >= 0 && columns[place].Type.Kind == schema.String {
		empty := ddl.Expr{Kind: ddl.LiteralExpr, Pos: tree.Pos, Literal: ddl.Literal{Kind: ddl.StringLiteral}}
		return ddl.Expr{Kind: ddl.CallExpr, Name: "nullif", Pos: tree.Pos, Args: []ddl.Expr{tree, empty}}
	}
	tree.Args = slices.Clone(tree.Args)
	for i, operand := range tree.Args {
		tree.Args[i] = withEmptyAsNull(operand, columns)
	}
	return tree
}
