package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// source reads a table's name, a call of read_files, or a format and a path.
func (p *parser) source() Source {
	ahead := *p
	first := ahead.advance()
	word := strings.ToLower(first.text)
	switch {
	case first.kind == wordToken && word == "read_files" && ahead.is("("):
		*p = ahead
		return Source{Files: p.readFiles()}
	case p.atName() && ahead.is("("):
		p.fail(first, "read_files is the one function that gives rows; %s", useAnEngine)
	case first.kind == wordToken && ahead.accept(".") && ahead.token.kind == backtickToken:
		if from, ok := ahead.formatAndPath(first); ok {
			*p = ahead
			return from
		}
	}
	return Source{Table: p.tableName()}
}

// formatAndPath reads the path in csv.`path`.
func (p *parser) formatAndPath(format token) (from Source, ok bool) {
	path := p.token.text
	switch name := strings.ToLower(format.text); {
	case strings.TrimSpace(path) == "":
		return from, false
	case name == "delta":
		from.Delta = path
	case name == "carbondata":
		from.Carbon = path
	case name == "csv" || name == "json" || name == "parquet":
		from.Files = &Files{Paths: []string{path}, Options: map[string]string{"fileformat": name}}
	case !schema.ValidName(path) && slices.Contains([]string{"orc", "avro", "text", "iceberg"}, name):
		p.fail(format, "%s is not read; the formats before a path are csv, json, parquet, delta and carbondata", name)
	default:
		return from, false
	}
	if schema.ValidName(path) && len(path) <= maxFolderName {
		from.Table = TableName{Database: strings.ToLower(format.text), Name: strings.ToLower(path)}
	}
	p.advance()
	return from, true
}

// readFiles reads ('paths', option => value, ...).
func (p *parser) readFiles() *Files {
	call := p.token
	p.expect("(")
	files := &Files{Paths: p.paths()}
	var given pairs
	for p.accept(",") {
		key, name := p.key()
		if name == "format" {
			name = "fileformat"
		}
		if _, repeated := given.keys[name]; repeated {
			p.fail(key, "%.80q is given twice; remove one of the two", name)
		}
		if !p.accept("=>") {
			p.expected(`"=>" and the option's value`)
		}
		if name == "schema" {
			files.Columns = p.schemaText()
			given.set(name, key, "")
		} else {
			given.set(name, key, p.plainValue())
		}
	}
	if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
	delete(given.values, "schema")
	for _, name := range slices.Sorted(maps.Keys(given.values)) {
		if slices.Contains(loadWideOptions, name) {
			p.fail(given.keys[name], "%s concerns the whole load; give it in the OPTIONS that close an INSERT", strings.ToUpper(name))
		}
	}
	_, _, err := schema.ParseLoadOptions(given.values)
	p.blame(err, given.keys, nil, call)
	files.Options = given.values
	return files
}

// schemaText reads a literal that holds column definitions.
func (p *parser) schemaText() (columns []schema.Column) {
	at := p.token
	text := p.text("the columns")
	inner := &parser{lexer: lexer{script: text}, locator: locator{script: text}}
	inner.advance()
	reader := newColumnParser(inner)
	for more := true; more; more = inner.accept(",") {
		columns = append(columns, reader.definition(reader.declare(), 0))
	}
	if inner.token.kind != endToken {
		inner.expected(`"," or the end of the schema`)
	}
	_, _, err := schema.Define(schema.Table{Columns: columns})
	inner.blame(err, nil, reader.declared, inner.token)
	if inner.err != nil {
		p.fail(at, "in the schema, %v", inner.err)
	}
	return columns
}
