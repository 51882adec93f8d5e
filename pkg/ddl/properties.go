package ddl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// pairs holds TBLPROPERTIES or OPTIONS under lower-case names.
type pairs struct {
	values map[string]string
	// keys holds each name where, and as, it was written.
	keys     map[string]token
	warnings []string
}

func (p *pairs) set(name string, at token, value string) {
	if p.values == nil {
		p.values, p.keys = map[string]string{}, map[string]token{}
	}
	p.values[name], p.keys[name] = value, at
}

// options reads a list in which no name may come twice.
func (p *parser) options() pairs {
	var options pairs
	p.pairs(&options, func(string, string) bool { return true })
	return options
}

// properties adds a list to into. As in CarbonData, a name may come again in another case.
func (p *parser) properties(into *pairs) {
	p.pairs(into, func(earlier, later string) bool { return earlier == later })
}

func (p *parser) pairs(into *pairs, clash func(earlier, later string) bool) {
	if p.accept("( )") {
		return
	}
	p.list(func() {
		key, name := p.key()
		if earlier, repeated := into.keys[name]; repeated {
			if clash(earlier.text, key.text) {
				p.fail(key, "%.80q is given twice; remove one of the two", name)
			}
			into.warnings = append(into.warnings, fmt.Sprintf("table property %.80q is given twice; the later value applies", name))
		}
		into.set(name, key, p.pairValue())
	})
}

// key reads the name of a property or an option, in quotes or not.
func (p *parser) key() (key token, name string) {
	if p.token.kind != stringToken && !p.atName() {
		p.expected("a name in quotes, as in 'NAME'='value'")
	}
	key = p.advance()
	parts := []string{key.text}
	for key.kind != stringToken && p.accept(".") {
		part := p.nameToken("property")
		parts, key.end = append(parts, part.text), part.end
	}
	key.text = strings.Join(parts, ".")
	if name = strings.ToLower(strings.TrimSpace(key.text)); name == "" {
		p.fail(key, "a property or an option needs a name")
	}
	return key, name
}

func (p *parser) pairValue() string {
	if p.token.kind != stringToken && !p.atPlainWord() { // Spark lets the sign be left out
		p.expect("=")
	}
	return p.plainValue()
}

func (p *parser) atPlainWord() bool {
	text := strings.ToLower(p.token.text)
	return p.atBareValue() && (text == "true" || text == "false" || wholeNumber.MatchString(text))
}

// plainValue reads text in quotes, a number, TRUE or FALSE.
func (p *parser) plainValue() string {
	if p.atPlainWord() {
		return p.advance().text
	}
	return p.text("a value")
}

// blame reports an error of package schema at the property or the column that it names, or else at fallback.
func (p *parser) blame(err error, keys, columns map[string]token, fallback token) {
	fault, ok := errors.AsType[*schema.Error](err)
	if !ok {
		return
	}
	at := fallback
	if key, ok := keys[fault.Property]; ok {
		at = key
	} else if column, ok := columns[fault.Column]; ok {
		at = column
	}
	p.fail(at, "%s", fault.Message)
}
