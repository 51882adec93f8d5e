package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Guess says that a Spec's types were inferred from a part of the input. Its scans reject
// a value that such a type would alter, and tell the schema that would take it.
type Guess struct {
	// Columns are all that were inferred.
	Columns []schema.Column
	// Exempt names those that are read as a type that the user chose.
	Exempt []string
	// Options holds what inference settled, as it would follow the schema in read_files.
	Options string
}

// mark sets Column.Guessed.
func (g *Guess) mark(columns []Column) {
	if g == nil {
		return
	}
	guessed := make(map[string]bool, len(g.Columns))
	for _, column := range g.Columns {
		guessed[column.Name] = true
	}
	for _, name := range g.Exempt {
		delete(guessed, name)
	}
	for i := range columns {
		columns[i].Guessed = guessed[columns[i].Name]
	}
}

// placeOf returns the place among Columns of one whose type is a guess, or -1.
func (g *Guess) placeOf(name string) int {
	if slices.Contains(g.Exempt, name) {
		return -1
	}
	return slices.IndexFunc(g.Columns, func(c schema.Column) bool { return c.Name == name })
}

// guessAdviser is a Sink that adds the schema to the hints of the guessed columns.
type guessAdviser struct {
	Sink
	guess *Guess
}

func (a guessAdviser) Reject(bad BadRecord) error {
	if place := a.guess.placeOf(bad.Column); !bad.Computed && place >= 0 && a.guess.Columns[place].Type.Kind != schema.String {
		columns := make([]string, len(a.guess.Columns))
		for i, column := range a.guess.Columns {
			if i == place {
				column.Type = schema.Type{Kind: wider(column.Type.Kind, bad.Value)}
			}
			columns[i] = column.Name + " " + column.Type.String()
		}
		advice := "the type was inferred from a sample, and this value needs schema => '" + strings.Join(columns, ", ") + "'" + a.guess.Options
		if strings.HasPrefix(bad.Hint, "it would fit") {
			advice = bad.Hint + "; otherwise, " + advice
		}
		bad.Hint = advice
	}
	return a.Sink.Reject(bad)
}

var widerKinds = map[schema.Kind]schema.Kind{schema.Long: schema.Double, schema.Date: schema.Timestamp}

// wider returns a kind that takes a text unaltered, beside the values of another.
func wider(kind schema.Kind, text string) schema.Kind {
	var plain value.Notation
	scalar := value.NewScalar(schema.Type{Kind: cmp.Or(widerKinds[kind], schema.String)})
	if _, problem := plain.Append(nil, &scalar, []byte(text)); problem != value.Fine || len(text) > value.SafeDigits && kind == schema.Long || plain.Alters(&scalar, []byte(text)) {
		return schema.String
	}
	return scalar.Type.Kind
}
