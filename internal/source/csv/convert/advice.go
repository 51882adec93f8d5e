package convert

import (
	"bytes"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// newTrial returns a packer without columns, that reads the fields of p's under other options.
func (p *Packer) newTrial(options schema.CSVOptions) (*Packer, error) {
	notation, err := p.rules.notation.With(options)
	if err != nil {
		return nil, err
	}
	trial := new(Packer)
	if trial.rules, err = newRules(options, notation); err != nil {
		return nil, err
	}
	trial.dialect, err = lex.NewDialect(options, p.dialect.Delimiter())
	return trial, err
}

// firstReading returns the first of the remedies under which a field is good.
func (p *Packer) firstReading(remedies []value.Remedy, s *step, field []byte) (value.Remedy, bool) {
	for remedy, trial := range p.trials.Under(remedies) {
		trial.decodable, trial.fault = p.decodable, nil
		if p.tried = trial.appendWritten(p.tried[:0], s, field); trial.fault == nil {
			return remedy, true
		}
	}
	return value.Remedy{}, false
}

// advise looks for an option that reads a bad field by finding its text, its members or its NULL in another way.
// Such an option goes before the advice of the type's parser. No guess made here decides a value.
func (p *Packer) advise(fault *source.BadRecord, s *step, field []byte) {
	remedy, found := p.firstReading(p.remediesFor(s, field, fault.Value), s, field)
	switch name := remedy[0].Name; {
	case !found:
	case name == "NULL_IF", name == "SERIALIZATION_NULL_FORMAT":
		fault.Hint = "if it means NULL, set " + remedy.String()
	case name == "TRIM":
		fault.Hint = TrimHint
	case remedy == noQuotes:
		fault.Hint += "; if quotes are only text, set " + remedy.String()
	default:
		fault.Hint = "it would fit " + remedy.String()
	}
}

// nullWords are, in lower case, those that programs write for NULL. NULL_IF reads any text, so it is tried only on them.
var nullWords = map[string]bool{
	"null": true, "(null)": true, "nil": true, "none": true, "na": true, "n/a": true, "#n/a": true, "<na>": true, "nan": true, "nat": true,
	"-": true, "--": true, ".": true, "?": true, `\n`: true, "infinity": true, "-infinity": true, "0000-00-00": true, "0000-00-00 00:00:00": true,
	"0000-00-00 00:00:00.000": true, "0000-00-00 00:00:00.000000": true,
}

var noQuotes = value.Set("QUOTECHAR", "")

// remediesFor lists what is worth a trial on a field, whose bad part is bad.
func (p *Packer) remediesFor(s *step, field []byte, bad string) (remedies []value.Remedy) {
	options := &p.rules.options
	if nullWords[strings.ToLower(bad)] || bad != "" && bad == options.NullFormat {
		list := strings.Join(append(slices.Clip(options.NullIf), bad), ",")
		remedies = append(remedies, value.Set("NULL_IF", list), value.Set("SERIALIZATION_NULL_FORMAT", bad))
	}
	if bad == "" {
		remedies = append(remedies, value.Set("IS_EMPTY_DATA_BAD_RECORD", "false"))
	}
	if len(lex.TrimSpace(field)) < len(field) {
		remedies = append(remedies, value.Set("TRIM", "true"))
	}
	if len(field) > 0 {
		switch first := field[0]; {
		case int(first) == p.dialect.OpeningQuote():
			remedies = append(remedies, value.Set("ESCAPECHAR", `\`), noQuotes)
		case first == '\'', first == '"':
			remedies = append(remedies, value.Set("QUOTECHAR", string(first)))
		}
	}
	if s.typ.scalar.Type.Kind.Complex() && !p.rules.postgresNesting {
		remedies = append(append(remedies, p.postgresRemedies()...), p.delimiterRemedies(field)...)
	}
	return remedies
}

// postgresRemedies holds the dialect of PostgreSQL that the file could be in, unless the load has a dialect.
func (p *Packer) postgresRemedies() []value.Remedy {
	switch delimiter := p.dialect.Delimiter(); {
	case p.rules.options.Dialect != "":
		return nil
	case delimiter == ",":
		return []value.Remedy{value.Set("DIALECT", string(schema.PostgresCSV))}
	case delimiter == "\t":
		return []value.Remedy{value.Set("DIALECT", string(schema.PostgresText)), value.Set("DIALECT", string(schema.PostgresCSV)).And("DELIMITER", `\t`)}
	default:
		return []value.Remedy{value.Set("DIALECT", string(schema.PostgresCSV)).And("DELIMITER", delimiter)}
	}
}

// delimiterRemedies tries the first few of the usual separators that a field holds: each alone, then in pairs.
func (p *Packer) delimiterRemedies(field []byte) (remedies []value.Remedy) {
	const usual, most = "$|;,#&@~^:=", 3
	var found []string
	for i := range len(usual) {
		if separator := usual[i : i+1]; len(found) < most && bytes.IndexByte(field, usual[i]) >= 0 && separator != p.dialect.Delimiter() {
			found = append(found, separator)
			remedies = append(remedies, value.Set("COMPLEX_DELIMITER_LEVEL_1", separator))
		}
	}
	for _, outer := range found {
		for _, inner := range found {
			if inner != outer {
				remedies = append(remedies, value.Set("COMPLEX_DELIMITER_LEVEL_1", outer).And("COMPLEX_DELIMITER_LEVEL_2", inner))
			}
		}
	}
	return remedies
}
