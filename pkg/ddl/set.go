package ddl

import (
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/schema"
)

const timeZoneKey = "spark.sql.session.timeZone"

// settingOptions gives the load option that each key of SET, in lower case, is the default of.
var settingOptions = map[string]string{
	"carbon.options.bad.records.action":        "bad_records_action",
	"carbon.bad.records.action":                "bad_records_action",
	"carbon.options.bad.records.logger.enable": "bad_records_logger_enable",
	"carbon.options.bad.record.path":           "bad_record_path",
	"carbon.badrecords.location":               "bad_record_path",
	"carbon.options.is.empty.data.bad.record":  "is_empty_data_bad_record",
	"carbon.options.skip.empty.line":           "skip_empty_line",
	"carbon.options.serialization.null.format": "serialization_null_format",
	"carbon.options.binary.decoder":            "binary_decoder",
	"carbon.options.sort.scope":                "sort_scope",
	"carbon.options.global.sort.partitions":    "global_sort_partitions",
	"carbon.options.dateformat":                "dateformat",
	"carbon.options.date.format":               "dateformat",
	"carbon.date.format":                       "dateformat",
	"carbon.options.timestampformat":           "timestampformat",
	"carbon.options.timestamp.format":          "timestampformat",
	"carbon.timestamp.format":                  "timestampformat",
	"spark.sql.session.timezone":               "timezone",
}

func (p *parser) set() Statement {
	at, set := p.token, &Set{}
	switch {
	case p.accept("TIME ZONE"):
		set.Key, set.Value = timeZoneKey, p.text("a time zone")
	case p.atEnd():
		p.expected("key=value")
	default:
		set.Key, set.Value = p.setting()
	}
	if set.Option = settingOptions[strings.ToLower(set.Key)]; set.Option != "" {
		_, _, err := schema.ParseLoadOptions(map[string]string{set.Option: set.Value})
		p.blame(err, nil, nil, at)
	}
	return set
}

// setting reads key=value, which is not made of tokens: a date pattern, say, is written without quotes.
func (p *parser) setting() (key, value string) {
	at := p.token
	p.lexer.offset = at.start
	text, err := p.lexer.restOfSetting()
	at.end = p.lexer.offset
	key, value, found := strings.Cut(text, "=")
	if key = unquoted(key); err != nil {
		p.fail(token{start: at.start, end: at.end}, "%v", err)
	} else if !found || key == "" {
		p.fail(token{start: at.start, end: at.end}, "expected key=value; SET cannot show settings")
	}
	p.advance()
	return key, unquoted(value)
}

// restOfSetting reads up to a semicolon, a comment or the line's end, and replaces variables.
func (l *lexer) restOfSetting() (string, error) {
	var text strings.Builder
	for rest := l.rest(); rest != "" && !endsSetting(rest); rest = l.rest() {
		if !l.atVariable() {
			text.WriteByte(rest[0])
			l.offset++
			continue
		}
		value, err := l.variable()
		if err != nil {
			return "", err
		}
		text.WriteString(value)
	}
	if !utf8.ValidString(text.String()) {
		return "", errEncoding
	}
	return text.String(), nil
}

func endsSetting(rest string) bool {
	return strings.ContainsAny(rest[:1], ";\r\n") || strings.HasPrefix(rest, " --") || strings.HasPrefix(rest, "\t--") || strings.HasPrefix(rest, " /*")
}

// unquoted drops the spaces around text, and then a pair of quotes around all of it.
func unquoted(text string) string {
	text = strings.TrimSpace(text)
	if len(text) >= 2 && strings.ContainsAny(text[:1], "'\"`") && strings.IndexByte(text[1:], text[0]) == len(text)-2 {
		return text[1 : len(text)-1]
	}
	return text
}
