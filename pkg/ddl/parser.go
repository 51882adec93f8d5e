// Package ddl parses scripts in Apache CarbonData's dialect of SQL into checked statements.
package ddl

import (
	"fmt"
	"strings"
)

// MaxScriptSize is the most bytes that a script may have, before or after its variables are replaced.
const MaxScriptSize = 16 << 20

const scriptTooLong = "the script is past the limit of 16 MiB; split it into several"

// Parse returns the statements of a UTF-8 script, or an *Error for its first fault.
//
// Each ${NAME} outside a comment is replaced from vars. A value inside a literal
// stays inside that literal. Anywhere else it must be a name or a number, and is
// never taken for a keyword.
func Parse(script string, vars map[string]string) ([]Statement, error) {
	if len(script) > MaxScriptSize {
		return nil, &Error{Pos: Position{Line: 1, Column: 1}, Message: scriptTooLong}
	}
	script = strings.TrimPrefix(script, string(byteOrderMark))
	p := &parser{lexer: lexer{script: script, vars: vars}, locator: locator{script: script}}
	p.advance()
	var statements []Statement
	for p.token.kind != endToken {
		if !p.accept(";") {
			statements = append(statements, p.statement())
		}
	}
	if p.err != nil {
		return nil, p.err
	}
	return statements, nil
}

// parser is a recursive descent parser. It keeps its first error and from then
// on sees only the end of the script, so rules need not check for failure.
type parser struct {
	lexer   lexer
	locator locator
	token   token
	err     *Error
	// depth counts the expressions that are open.
	depth int
}

// statementRules holds each statement's opening words, and the rule for the rest of it.
var statementRules = []struct {
	opening string
	parse   func(*parser) Statement
}{
	{"CREATE TABLE", (*parser).createTable},
	{"CREATE EXTERNAL TABLE", (*parser).createExternalTable},
	{"CREATE TEMPORARY", func(p *parser) Statement { return p.createTemporary(false) }},
	{"CREATE TEMP", func(p *parser) Statement { return p.createTemporary(false) }},
	{"CREATE OR REPLACE TEMPORARY", func(p *parser) Statement { return p.createTemporary(true) }},
	{"CREATE OR REPLACE TEMP", func(p *parser) Statement { return p.createTemporary(true) }},
	{"CREATE DATABASE", (*parser).createDatabase},
	{"CREATE SCHEMA", (*parser).createDatabase},
	{"LOAD DATA", (*parser).load},
	{"INSERT INTO", func(p *parser) Statement { return p.insert(false) }},
	{"INSERT OVERWRITE", func(p *parser) Statement { return p.insert(true) }},
	{"EXPORT TABLE", (*parser).export},
	{"ALTER TABLE", (*parser).alterTable},
	{"DROP TABLE", (*parser).dropTable},
	{"DROP VIEW", (*parser).dropView},
	{"DROP DATABASE", (*parser).dropDatabase},
	{"DROP SCHEMA", (*parser).dropDatabase},
	{"DELETE FROM", (*parser).deleteFrom},
	{"UPDATE", (*parser).update},
	{"TRUNCATE", (*parser).truncate},
	{"RESTORE", (*parser).restore},
	{"CLEAN FILES", (*parser).cleanFiles},
	{"USE", func(p *parser) Statement { return &Use{Database: p.databaseName()} }},
	{"SET", (*parser).set},
	{"REFRESH TABLE", func(p *parser) Statement { return &RefreshTable{Table: p.tableName()} }},
	{"SHOW DATABASES", (*parser).showDatabases},
	{"SHOW SCHEMAS", (*parser).showDatabases},
	{"SHOW TABLES", (*parser).showTables},
	{"SHOW CREATE TABLE", func(p *parser) Statement { return &ShowCreateTable{Table: p.tableName()} }},
	{"SHOW SEGMENTS", func(p *parser) Statement { return p.showSegments(false) }},
	{"SHOW HISTORY SEGMENTS", func(p *parser) Statement { return p.showSegments(true) }},
	{"SHOW PARTITIONS", (*parser).showPartitions},
	{"SHOW BLOCKS", func(p *parser) Statement { return &ShowBlocks{Table: p.forTable()} }},
	{"SHOW LOADED FILES", (*parser).showLoadedFiles},
	{"DESCRIBE", (*parser).describe},
	{"DESC", (*parser).describe},
	{"SELECT", func(p *parser) Statement { return p.wholeQuery() }},
	{"EXPLAIN", (*parser).explain},
}

func (p *parser) statement() Statement {
	pos := p.locator.position(p.token.start)
	p.lexer.raw = p.is("LOAD")
	for _, rule := range statementRules {
		if p.accept(rule.opening) {
			statement := rule.parse(p)
			statement.setPos(pos)
			p.end("")
			return statement
		}
	}
	p.refuse(unsupportedStatements)
	p.unknownStatement()
	return nil
}

// unknownStatement lists the statements that start with the present word, or else all first words.
func (p *parser) unknownStatement() {
	var firstWords, continuations []string
	seen := map[string]bool{}
	for _, rule := range statementRules {
		first, rest, _ := strings.Cut(rule.opening, " ")
		if p.is(first) {
			continuations = append(continuations, rest)
		}
		if !seen[first] {
			seen[first], firstWords = true, append(firstWords, first)
		}
	}
	if len(continuations) == 0 {
		p.expected("a statement that starts with " + oneOf(firstWords))
		return
	}
	first := p.advance()
	p.expected(oneOf(continuations) + " after " + strings.ToUpper(first.text))
}

// end requires the statement to be over. clauses names what else might have come.
func (p *parser) end(clauses string) {
	if p.atEnd() {
		return
	}
	if clauses != "" {
		clauses += " or "
	}
	p.expected(clauses + `a ";" to end the statement`)
}

func (p *parser) atEnd() bool { return p.token.kind == endToken || p.is(";") }

// advance returns the present token and moves to the next.
func (p *parser) advance() token {
	present := p.token
	if p.err == nil {
		p.token = p.lexer.next()
	}
	return present
}

// is reports whether the present token is this keyword or symbol.
func (p *parser) is(text string) bool {
	return (p.token.kind == wordToken || p.token.kind == symbolToken) &&
		len(p.token.text) == len(text) && strings.EqualFold(p.token.text, text)
}

// accept passes a phrase of keywords and symbols, with spaces between them, if all of it comes next.
func (p *parser) accept(phrase string) bool {
	_, ok := p.match(phrase)
	return ok
}

// match is accept that also returns a token that covers what it passed.
func (p *parser) match(phrase string) (passed token, ok bool) {
	bookmark, first := p.lexer, p.token
	passed.start = first.start
	for word := range strings.SplitSeq(phrase, " ") {
		if !p.is(word) {
			p.lexer, p.token = bookmark, first
			return token{}, false
		}
		passed.end = p.advance().end
	}
	return passed, true
}

// acceptUnlessLast passes an optional keyword, unless it is the name that must follow it.
func (p *parser) acceptUnlessLast(keyword string) bool {
	ahead := *p
	return ahead.accept(keyword) && !ahead.atEnd() && !ahead.is(".") && p.accept(keyword)
}

func (p *parser) expect(phrase string) {
	for word := range strings.SplitSeq(phrase, " ") {
		if p.accept(word) {
			continue
		}
		if !inWord(rune(word[0])) {
			word = `"` + word + `"`
		}
		p.expected(word)
	}
}

// list reads items with commas between them, in round brackets.
func (p *parser) list(item func()) { p.enclosed("(", ")", item) }

func (p *parser) enclosed(opening, closing string, item func()) {
	p.expect(opening)
	for more := true; more; more = p.accept(",") {
		item()
	}
	if !p.accept(closing) {
		p.expected(`"," or "` + closing + `"`)
	}
}

func (p *parser) expected(what string) {
	if p.token.kind == endToken {
		what += ", but the script ends"
	}
	p.fail(p.token, "expected %s", what)
}

// fail blames a token, unless there is an error already.
func (p *parser) fail(at token, format string, args ...any) {
	if p.err != nil {
		return
	}
	message := fmt.Sprintf(format, args...)
	if at.kind == invalidToken {
		message = at.text
	}
	p.err = &Error{Pos: p.locator.position(at.start), Text: p.lexer.script[at.start:at.end], Message: message}
	p.token = token{kind: endToken, start: at.start, end: at.start}
}

// oneOf joins choices as "A, B or C".
func oneOf(choices []string) string {
	last := len(choices) - 1
	if last == 0 {
		return choices[0]
	}
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}
