package convert

import (
	"bytes"
	"fmt"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/schema"
)

// notice is a reason to warn of a value that loads.
type notice uint8

const (
	droppedAsCarbonData notice = iota
	looksLikeJSON
	// looksLikePostgres is followed by one notice for each further item of Packer.postgresRemedies.
	looksLikePostgres
	noticeCount = looksLikePostgres + 2
)

func (p *Packer) notice(n notice) {
	if p.trials != nil {
		p.inHand.noticed[n]++
	}
}

// noticeForeignText looks at a BINARY or an ARRAY that has loaded, for another program's way to write one.
func (p *Packer) noticeForeignText(s *step, text, field []byte) {
	if len(text) < 2 || p.trials == nil {
		return
	}
	switch first, last := text[0], text[len(text)-1]; {
	case s.column.Type.Kind == schema.Binary:
		if !bytes.HasPrefix(text, []byte(`\x`)) && !bytes.HasPrefix(text, []byte(`\\x`)) || !p.rules.notation.Verbatim(schema.Binary) {
			return
		}
	case first != '{' && first != '[', p.rules.postgresNesting, bytes.Contains(text, p.rules.complexDelimiters[0]):
		return
	case first == '[' && last == ']':
		p.notice(looksLikeJSON)
		return
	}
	remedies := p.postgresRemedies()
	for i := range remedies {
		// COPY's text format doubles the backslash. Without that, the trial would read \x68 as an escape.
		if s.column.Type.Kind == schema.Binary && (remedies[i][0].Value == string(schema.PostgresText)) != (text[1] == '\\') {
			continue
		}
		if _, found := p.firstReading(remedies[i:i+1], s, field); found {
			p.notice(looksLikePostgres + notice(i))
			return
		}
	}
}

// Warnings counts the values so far that loaded, but perhaps not as they were meant.
func (p *Packer) Warnings() (warnings source.Warnings) {
	for i := range p.steps {
		for n, count := range p.steps[i].noticed {
			if count > 0 {
				warnings.Add(p.warning(notice(n), &p.steps[i].column), count)
			}
		}
	}
	return warnings
}

func (p *Packer) warning(n notice, column *source.Column) source.Warning {
	values := "values of column " + column.Name
	switch n {
	case droppedAsCarbonData:
		return source.Warning{What: values + " dropped or cut as CarbonData does", Advice: "without DIALECT they are bad records"}
	case looksLikeJSON:
		return source.Warning{
			What:   values + " that look like lists in brackets, each stored as one element",
			Advice: fmt.Sprintf("write the elements with %q between them and nothing around, or export the rows as JSON", p.rules.complexDelimiters[0]),
		}
	}
	remedy := p.postgresRemedies()[n-looksLikePostgres]
	return source.Warning{What: values + " that look like PostgreSQL's, stored as literal text", Advice: remedy.String() + " reads them"}
}
