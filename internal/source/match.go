package source

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/carbonload/carbonload/pkg/row"
)

// Match is how the names of a file's fields fit its columns.
type Match struct {
	// Fields holds the field of each of Input.Columns, or -1 for one that is not read from the file.
	Fields []int
	// Found counts the columns that have a field.
	Found int
	// Missing names the columns that have no field, and that neither a folder nor MISSING_COLUMNS supplies.
	// If the file has none of the columns, it names them all.
	Missing []string
	// Extra names the fields that no column reads.
	Extra []string
	// Ambiguous, if not nil, says that two fields name one column. It reads well after "the header".
	Ambiguous error
}

// Match finds the columns among the names of a file's fields, in any case. If that leaves some out, it
// tries again by PlainName and by the names that inference gives.
// It changes nothing, so each line that may be a header can be tried.
func (in *Input) Match(names []string) Match {
	m, needed := in.matchBy(strings.ToLower, names)
	if (m.Found < needed || m.Ambiguous != nil) && !in.spec.OwnBlocks {
		again, _ := in.matchBy(in.plainUnlessColumn(), in.withInferredNames(names))
		if again.Found > m.Found || again.Found == m.Found && m.Ambiguous != nil && again.Ambiguous == nil {
			m = again
		}
	}
	used := make([]bool, len(names))
	for i, column := range in.Columns {
		switch field := m.Fields[i]; {
		case field >= 0:
			used[field] = true
		case column.Constant != nil, in.spec.OwnBlocks:
		case m.Found == 0 || !in.spec.MissingIsNull && !in.hasFolder(column):
			m.Missing = append(m.Missing, column.Name)
		}
	}
	for field, name := range names {
		if !used[field] && (name != "" || field < len(names)-1) { // a last field without a name is only a trailing delimiter
			m.Extra = append(m.Extra, name)
		}
	}
	return m
}

// matchBy matches the fields and columns whose names have the same key.
func (in *Input) matchBy(key func(string) string, names []string) (m Match, needed int) {
	m.Fields = slices.Repeat([]int{-1}, len(in.Columns))
	places := make(map[string]int, len(in.Columns))
	for i, column := range in.Columns {
		if column.Constant == nil {
			places[key(column.Name)] = i
			needed++
		}
	}
	for field, name := range names {
		switch place, isNeeded := places[key(name)]; {
		case !isNeeded:
		case m.Fields[place] < 0:
			m.Fields[place] = field
			m.Found++
		case m.Ambiguous == nil:
			m.Ambiguous = namedTwice(in.Columns[place].Name, names, m.Fields[place], field)
		}
	}
	return m, needed
}

// plainUnlessColumn returns PlainName, except that it keeps apart two columns that differ only in their accents.
func (in *Input) plainUnlessColumn() func(string) string {
	columns := make(map[string]int, len(in.Columns))
	for _, column := range in.Columns {
		columns[PlainName(column.Name)]++
	}
	return func(name string) string {
		if plain := PlainName(name); columns[plain] < 2 {
			return plain
		}
		return strings.ToLower(name)
	}
}

func namedTwice(column string, names []string, first, second int) error {
	spellings := ""
	if !strings.EqualFold(names[first], names[second]) {
		spellings = fmt.Sprintf(" (%.100q and %.100q)", names[first], names[second])
	}
	return fmt.Errorf("names the column %q twice, as fields %d and %d%s; rename one", column, first+1, second+1, spellings)
}

// Bind settles on a match: the columns without a field become constants, in Input.Columns and, when
// Inspect calls it, in every scan of the file. A format should first refuse a match that is
// Ambiguous or has Missing columns, in its own words.
func (in *Input) Bind(m Match) (warnings []string, err error) {
	switch {
	case m.Ambiguous != nil:
		return nil, FormatErrorf(0, "the file %v", m.Ambiguous)
	case len(m.Missing) > 0:
		return nil, FormatErrorf(0, "the file lacks %s: %s", Plural(len(m.Missing), "column"), QuoteSome(m.Missing))
	}
	for i, field := range m.Fields {
		if field < 0 && in.Columns[i].Constant == nil {
			if err := in.supply(i); err != nil {
				return nil, err
			}
			in.File.Absent = append(in.File.Absent, i)
		}
	}
	in.File.bound = true
	return in.JudgeExtra(m.Extra)
}

// supply makes a constant of a column that the file lacks.
func (in *Input) supply(place int) (err error) {
	column := &in.Columns[place]
	if column.Constant, err = in.FolderValue(*column); column.Constant == nil && err == nil {
		column.Constant = row.AppendNull(nil)
	}
	return err
}

// JudgeExtra applies EXTRA_COLUMNS to the names of fields, or of their members, that are not loaded.
// The field of a column that PARTITION fixes is no reason to fail.
func (in *Input) JudgeExtra(names []string) (warnings []string, err error) {
	names = slices.DeleteFunc(slices.Clone(names), in.IsUnused)
	if in.spec.ExtraFails {
		foreign := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			_, fixed := in.spec.Constants[PlainName(name)]
			return fixed
		})
		if len(foreign) > 0 {
			return nil, FormatErrorf(0, "the file has %s that the table does not take: %s; add to the table what it lacks, or set EXTRA_COLUMNS='IGNORE'",
				Plural(len(foreign), "column"), QuoteSome(foreign))
		}
	}
	if len(names) == 0 {
		return nil, nil
	}
	return []string{ExtraColumnsWarning(names)}, nil
}

// IsUnused reports whether a field's name is that of a column which nothing reads.
func (in *Input) IsUnused(name string) bool {
	if in.projection == nil {
		return false
	}
	names := []string{PlainName(name), LegalName(name), DistinctName(name)}
	return slices.ContainsFunc(in.Columns, func(c Column) bool { return c.Unused && slices.Contains(names, c.Name) })
}

// NamesInOrder names the fields of a file that has no names, given how many its records have. They are
// the columns in order: all of them if there are enough fields, and otherwise those that no folder
// supplies, of which MISSING_COLUMNS may excuse the last.
func (in *Input) NamesInOrder(fields int) []string {
	var all, own []string
	for _, column := range in.Columns {
		if column.Constant != nil {
			continue
		}
		if all = append(all, column.Name); !in.hasFolder(column) {
			own = append(own, column.Name)
		}
	}
	switch {
	case fields <= 0 || fields >= len(all):
		return all
	case fields == len(own), fields < len(own) && in.spec.MissingIsNull:
		return own[:fields]
	case in.spec.MissingIsNull:
		return all[:fields]
	}
	return all
}

// unaccented spells the Latin letters that Unicode does not take apart.
var unaccented = strings.NewReplacer("ß", "ss", "æ", "ae", "œ", "oe", "ø", "o", "ł", "l", "đ", "d", "ı", "i")

// PlainName spells a name as a column's would be: in lower case, without accents, and with an
// underscore for each run of characters that are neither letters nor digits. Such a run is dropped at
// either end, so "Weight (kg)" is weight_kg. A run of nothing but underscores stays, so _id is not id.
func PlainName(name string) string {
	var plain, run []rune
	endRun := func(inside bool) {
		if !slices.ContainsFunc(run, func(r rune) bool { return r != '_' }) {
			plain = append(plain, run...)
		} else if inside {
			plain = append(plain, '_')
		}
		run = run[:0]
	}
	for _, r := range unaccented.Replace(strings.ToLower(norm.NFKD.String(name))) {
		switch {
		case r >= '\u0300' && r <= '\u036f': // the accents; other scripts' marks are part of their letters
		case unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark):
			endRun(len(plain) > 0)
			plain = append(plain, r)
		default:
			run = append(run, r)
		}
	}
	endRun(false)
	return string(plain)
}
