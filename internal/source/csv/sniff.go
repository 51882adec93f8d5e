package csv

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/source/infer"
)

// top is the first records of a file under one delimiter. They tell its delimiter and header where there is no table to go by.
type top struct {
	delimiter string
	announced bool
	// records holds trimmed fields, with "" for NULL.
	records [][]string
	// width is the commonest number of fields, and regular counts the records that have it and sound quotes.
	width, regular int
}

// bestTop picks the delimiter that cuts the most records into one number of fields, or else the first.
func (i *inspection) bestTop(dialects []*lex.Dialect, sample *infer.Sample) (*top, error) {
	var tops []*top
	first, firstErr := i.readTop(dialects[0])
	for place, dialect := range dialects {
		t, err := first, firstErr
		if place > 0 {
			t, err = i.readTop(dialect)
		}
		if err == nil && t.width > 1 {
			if header, _ := t.findHeader(sample); len(header) > 1 {
				tops = append(tops, t)
			}
		}
	}
	if len(tops) == 0 {
		return first, firstErr
	}
	slices.SortStableFunc(tops, func(a, b *top) int { return b.regular*len(a.records) - a.regular*len(b.records) })
	tied := slices.DeleteFunc(slices.Clone(tops), func(t *top) bool { return t.regular*len(tops[0].records) < tops[0].regular*len(t.records) })
	if len(tied) == 1 {
		return tied[0], nil
	}
	// Values seldom hold a tab, and a header that fits the values below it is no accident.
	for _, fits := range []func(*top) bool{
		func(t *top) bool { return t.delimiter == "\t" },
		func(t *top) bool { _, verdict := t.findHeader(sample); return verdict == isHeader },
	} {
		if left := slices.DeleteFunc(slices.Clone(tied), func(t *top) bool { return !fits(t) }); len(left) == 1 {
			return left[0], nil
		}
	}
	return nil, source.FormatErrorf(0, "both %q and %q could be what separates the fields; set delimiter", tied[0].delimiter, tied[1].delimiter)
}

// readTop fails only if it cannot read even one record. Later faults are left to the scan.
func (i *inspection) readTop(dialect *lex.Dialect) (*top, error) {
	t := &top{delimiter: dialect.Delimiter(), announced: i.layout.Announced != ""}
	scanner := i.format.scanHead(i.head, i.head.offset, dialect)
	defer scanner.Close()
	var shapes []shape
	var unquoted, unescaped []byte
	for record := scanner.Next(); record != nil && len(t.records) < headerLines; record = scanner.Next() {
		if record.IsComment() || record.IsBlank() {
			continue
		}
		fields, sound := make([]string, record.Len()), true
		for place := range fields {
			field, quoting := dialect.Unquote(lex.TrimSpace(record.Field(place)), &unquoted)
			if sound = sound && quoting != lex.Malformed; quoting == lex.Bare && string(field) == i.format.options.NullFormat {
				continue
			} else if quoting == lex.Bare {
				field = dialect.Unescape(field, &unescaped)
			}
			fields[place] = string(bytes.TrimSpace(field))
		}
		if t.records = append(t.records, fields); sound {
			shapes = append(shapes, shape{fields: len(fields)})
		}
	}
	switch err := scanner.Err(); {
	case len(t.records) == 0 && errors.Is(err, errHeadEnds):
		return nil, source.FormatErrorf(i.head.line+1, "no record ends within the first %d MiB; check for an unclosed quote, or give a schema", headSize>>20)
	case len(t.records) == 0 && err != nil:
		return nil, i.format.scannerError(scanner, i.head.line+scanner.Line()+1)
	case len(t.records) == 0:
		return t, nil
	}
	// The last records decide a tie, since titles come first.
	slices.Reverse(shapes)
	if t.width = commonestWidth(shapes); t.width == 0 {
		t.width = len(t.records[0])
	}
	for _, s := range shapes {
		if s.fields == t.width {
			t.regular++
		}
	}
	return t, nil
}

type verdictOnHeader uint8

const (
	undecided verdictOnHeader = iota
	isRow
	// seemsHeader goes by the words of a line alone, and isHeader by the types below it or by other files.
	seemsHeader
	isHeader
)

// findHeader returns the record that would be the header, and whether it is.
// It passes over titles only if a header plainly follows, since they might be rows.
func (t *top) findHeader(sample *infer.Sample) ([]string, verdictOnHeader) {
	if start := slices.IndexFunc(t.records, func(fields []string) bool { return !t.isTitle(fields) }); start > 0 && start < len(t.records)-1 {
		if verdict := judge(t.records[start], t.records[start+1:], sample); verdict >= seemsHeader {
			return t.records[start], verdict
		}
	}
	return t.records[0], judge(t.records[0], t.records[1:], sample)
}

func (t *top) isTitle(fields []string) bool {
	filled := len(slices.DeleteFunc(slices.Clone(fields), func(field string) bool { return field == "" }))
	if len(fields) < t.width {
		return 2*filled <= t.width || strings.HasPrefix(fields[0], "#")
	}
	return t.width > 2 && filled == 1 && fields[0] != ""
}

var (
	yearName = regexp.MustCompile(`^(19|20)\d\d$`)
	// codeText matches codes, phone numbers and addresses, and missingText the usual words for no value.
	codeText    = regexp.MustCompile(`^[-+(]?\d[^\pL]*$|\S@\S+\.|://`)
	missingText = regexp.MustCompile(`^(?i:n/?a|null|none|nan|-?inf|-|\?)$`)
	// commonNames are words that name columns far more often than they fill them.
	commonNames = strings.Fields(`id key code name names firstname lastname surname username title label type kind category class group
		description comment comments note notes text word value status date time year month day city country state region address street
		zip email phone url path file user customer product item company department author language gender color colour source target
		origin destination first last column col field question answer sku tag tags`)
)

// evidence counts the fields of a line by what they suggest.
type evidence struct {
	// known are columns of other files, aboveTyped are text above numbers, dates or codes, and wordy only look like names.
	known, aboveTyped, wordy int
	// Years fill columns, and name them too.
	values, years int
}

func (e *evidence) weigh(field string, below []string, sample *infer.Sample) {
	isValue := func(text string) bool { return sample.Rules.IsTyped(text) || codeText.MatchString(text) }
	switch {
	case sample.Knows(strings.ToLower(field)):
		e.known++
	case yearName.MatchString(field):
		e.years++
	case isValue(field), missingText.MatchString(field), slices.Contains(below, field):
		e.values++
	default:
		below = slices.DeleteFunc(below, missingText.MatchString)
		texts := len(slices.DeleteFunc(slices.Clone(below), isValue))
		if texts == 0 && len(below) > 0 {
			e.aboveTyped++
		} else if 2*texts < len(below) || isCommonName(field) && !standsAmong(field, below) || standsOut(field, below) {
			e.wordy++
		}
	}
}

func isCommonName(field string) bool {
	return len(strings.Fields(field)) < 3 && slices.ContainsFunc(strings.Split(source.PlainName(field), "_"), func(word string) bool {
		return slices.Contains(commonNames, strings.TrimRight(word, "0123456789"))
	})
}

// standsAmong reports whether a word of a field is also in the values below it, as in Main Street above High Street.
func standsAmong(field string, below []string) bool {
	words := strings.Split(source.PlainName(field), "_")
	return slices.ContainsFunc(below, func(text string) bool {
		return slices.ContainsFunc(strings.Split(source.PlainName(text), "_"), func(word string) bool { return slices.Contains(words, word) })
	})
}

// standsOut reports whether a field lacks the digits or capitals that all the values below it have.
func standsOut(field string, below []string) bool {
	return len(below) > 1 && slices.ContainsFunc([]func(rune) bool{unicode.IsDigit, unicode.IsUpper}, func(class func(rune) bool) bool {
		lacks := func(text string) bool { return !strings.ContainsFunc(text, class) }
		return lacks(field) && !slices.ContainsFunc(below, lacks)
	})
}

// judge says whether a line is the header of some records. A row that is taken for one is lost, so doubt leaves it undecided.
func judge(line []string, records [][]string, sample *infer.Sample) verdictOnHeader {
	records = slices.DeleteFunc(slices.Clone(records), func(fields []string) bool { return slices.Equal(fields, line) }) // as in joined files
	var e evidence
	for place, field := range line {
		var below []string
		for _, fields := range records {
			if place < len(fields) && fields[place] != "" {
				below = append(below, fields[place])
			}
		}
		if field != "" {
			e.weigh(field, below, sample)
		}
	}
	names := e.known + e.aboveTyped + e.wordy
	switch {
	case 2*e.known > len(line), e.known+e.aboveTyped > 0 && names > 2*e.values:
		return isHeader
	case names > 0 && e.values == 0:
		return seemsHeader
	case names > 0, e.values == 0 && e.years != 1, len(line) > 2 && slices.Equal(line[:3], []string{"", "0", "1"}): // the last is pandas' unnamed columns
		return undecided
	}
	return isRow
}

func undecidedError(line []string) error {
	return fmt.Errorf("%w whether the first line (%s) is a header or a row; set header => true or header => false", infer.ErrUndecided, source.QuoteSome(line))
}
