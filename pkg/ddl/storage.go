package ddl

import "strings"

const carbonFormat = "carbondata"

// storage is what the clauses of CREATE TABLE say of its files.
type storage struct {
	// format is carbonFormat, a FILEFORMAT, or empty if no clause names one.
	format string
	// spark says that USING named the format, so that its defaults are Spark's and not Hive's.
	spark bool
	// quoted says that Hive reads the text with OpenCSVSerde.
	quoted bool
}

func (s storage) holdsFiles() bool { return s.format != "" && s.format != carbonFormat }

// The formats by the lower-case names that each clause takes.
var (
	carbonNames = map[string]string{
		"carbondata": carbonFormat, "org.apache.carbondata.format": carbonFormat,
		"org.apache.carbondata.hive.carbonstoragehandler": carbonFormat, "org.apache.spark.sql.carbonsource": carbonFormat,
	}
	storedAsNames = map[string]string{"carbondata": carbonFormat, "textfile": "csv", "parquet": "parquet", "parquetfile": "parquet", "jsonfile": "json"}
	usingNames    = map[string]string{
		"carbondata": carbonFormat, "org.apache.spark.sql.carbonsource": carbonFormat,
		"csv": "csv", "com.databricks.spark.csv": "csv", "json": "json", "org.apache.spark.sql.json": "json",
		"parquet": "parquet", "org.apache.spark.sql.parquet": "parquet",
	}
	// A SerDe goes by its class alone, since the same ones are in several packages.
	serdeNames = map[string]string{
		"lazysimpleserde": "csv", "multidelimitserde": "csv", "opencsvserde": "csv", "jsonserde": "json", "parquethiveserde": "parquet",
	}
)

// dottedName reads a name such as com.databricks.spark.csv, in quotes or not, and returns it in lower case.
func (p *parser) dottedName(what string) (token, string) {
	if p.token.kind != stringToken && !p.atName() {
		p.expected(what)
	}
	return p.key()
}

func (p *tableParser) namedFormat(names map[string]string, choices string) {
	at, name := p.dottedName(choices)
	if names[name] == "" {
		p.fail(at, "expected %s", choices)
	}
	p.setFormat(at, names[name])
}

// setFormat lets ROW FORMAT and STORED AS TEXTFILE agree on JSON, as in Hive.
func (p *tableParser) setFormat(at token, format string) {
	switch earlier := p.storage.format; {
	case earlier == "", earlier == format, earlier == "csv" && format == "json":
		p.storage.format = format
	case earlier != "json" || format != "csv":
		p.fail(at, "the table has two formats, %s and %s; keep one", earlier, format)
	}
}

func (p *tableParser) storedAs() {
	if !p.accept("INPUTFORMAT") {
		p.namedFormat(storedAsNames, "carbondata, or for a staging table TEXTFILE, PARQUET or JSONFILE")
		return
	}
	at := p.token // This is how Hive's SHOW CREATE TABLE writes it.
	switch className(p.text("a class")) {
	case "textinputformat":
		p.setFormat(at, "csv")
	case "mapredparquetinputformat":
		p.setFormat(at, "parquet")
	default:
		p.fail(at, "this INPUTFORMAT is not supported; a staging table holds text or Parquet")
	}
	p.expect("OUTPUTFORMAT")
	p.text("a class")
}

func className(qualified string) string {
	return strings.ToLower(qualified[strings.LastIndex(qualified, ".")+1:])
}

func (p *tableParser) storedBy() {
	p.namedFormat(carbonNames, "'carbondata' or 'org.apache.carbondata.format'")
}

func (p *tableParser) using() {
	p.storage.spark = true
	p.namedFormat(usingNames, "carbondata, or for a staging table csv, json or parquet")
}

// delimitedClauses gives the property that each part of ROW FORMAT DELIMITED stands for in Hive.
var delimitedClauses = []struct{ opening, property string }{
	{"FIELDS TERMINATED BY", "field.delim"},
	{"ESCAPED BY", "escape.delim"},
	{"COLLECTION ITEMS TERMINATED BY", "collection.delim"},
	{"MAP KEYS TERMINATED BY", "mapkey.delim"},
	{"LINES TERMINATED BY", "line.delim"},
	{"NULL DEFINED AS", "serialization.null.format"},
}

func (p *tableParser) rowFormat() {
	if p.accept("SERDE") {
		p.serde()
		return
	}
	at := p.token
	if !p.accept("DELIMITED") {
		p.expected("DELIMITED or SERDE")
	}
	p.setFormat(at, "csv")
	for _, clause := range delimitedClauses {
		if opening, ok := p.match(clause.opening); ok {
			p.given.set(clause.property, opening, p.text("a character"))
		}
	}
}

func (p *tableParser) serde() {
	at := p.token
	class := className(p.text("a class"))
	if serdeNames[class] == "" {
		p.fail(at, "this SERDE is not supported; use ROW FORMAT DELIMITED, OpenCSVSerde or JsonSerDe")
	}
	p.setFormat(at, serdeNames[class])
	p.storage.quoted = class == "opencsvserde"
	if p.accept("WITH SERDEPROPERTIES") {
		p.properties(&p.given)
	}
}
