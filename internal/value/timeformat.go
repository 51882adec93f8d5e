package value

import (
	"errors"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/schema"
)

// timeFormat is a pattern, or else a count since 1970 in a unit of 10^unitDigits microseconds.
type timeFormat struct {
	pattern    *datetime.Pattern
	unitDigits int
}

// timeFormats are tried in turn.
type timeFormats []timeFormat

const secondDigits = 6

var epochUnitDigits = map[string]int{"unix_seconds": secondDigits, "unix_millis": 3, "unix_micros": 0}

func formatOption(kind schema.Kind) string { return kind.String() + "FORMAT" }

// compileFormats reads the DATEFORMAT or the TIMESTAMPFORMAT.
func compileFormats(given string, kind schema.Kind) (formats timeFormats, _ error) {
	if given == "" {
		return nil, nil
	}
	for _, text := range splitFormats(given) {
		format, err := compileFormat(text, kind)
		if err != nil {
			return nil, fmt.Errorf("%s %q: %w", formatOption(kind), given, err)
		}
		formats = append(formats, format)
	}
	return formats, nil
}

// splitFormats cuts at each || that is not quoted.
func splitFormats(given string) (texts []string) {
	start, quoted := 0, false
	for at := 0; at < len(given); at++ {
		if quoted = quoted != (given[at] == '\''); !quoted && strings.HasPrefix(given[at:], "||") {
			texts = append(texts, given[start:at])
			start, at = at+2, at+1
		}
	}
	return append(texts, given[start:])
}

func compileFormat(text string, kind schema.Kind) (timeFormat, error) {
	text = strings.Trim(text, " \t") // as each value is
	name := strings.ToLower(text)
	switch unitDigits, isEpoch := epochUnitDigits[name]; {
	case isEpoch:
		return timeFormat{unitDigits: unitDigits}, nil
	case strings.HasPrefix(name, "unix"), strings.HasPrefix(name, "epoch"):
		return timeFormat{}, errors.New("the formats of numbers since 1970 are unix_seconds, unix_millis and unix_micros")
	case text == "":
		return timeFormat{}, errors.New("a pattern is empty; write || only between two")
	}
	pattern, err := datetime.Compile(text)
	if err == nil && kind == schema.Date && !pattern.HasDate() {
		err = errors.New("it has no year; add yyyy")
	}
	return timeFormat{pattern: pattern}, err
}

// parseFormatted reads a DATE or TIMESTAMP by the first format that gives one.
func (n *Notation) parseFormatted(formats timeFormats, kind schema.Kind, text []byte) (int64, Problem) {
	problem := Malformed
	for _, format := range formats {
		var moment datetime.Moment
		var ok bool
		if format.pattern != nil {
			moment, ok = format.pattern.Parse(text)
		} else {
			moment, ok = n.parseEpoch(text, format.unitDigits)
		}
		if !ok {
			continue
		}
		if kind == schema.Date && format.pattern != nil {
			return moment.Days, Fine
		}
		switch micros, ok := moment.Timestamp(n.zone); {
		case !ok:
			problem = OutOfRange
		case kind == schema.Date:
			return moment.Days, Fine
		default:
			return micros, Fine
		}
	}
	return 0, problem
}

// parseEpoch reads a count since 1970 in UTC. Like any timestamp, it is cut to the microsecond before it.
func (n *Notation) parseEpoch(text []byte, unitDigits int) (datetime.Moment, bool) {
	const farOutOfRange, microsPerDay = 1e18, secondsPerDay * 1_000_000
	text, negative := cutSign(text)
	whole, text := cutDigits(text)
	var decimals []byte
	if len(text) > 1 && (text[0] == '.' || string(text[:1]) == n.options.DecimalMark) {
		decimals, text = cutDigits(text[1:])
	}
	var count uint64
	for _, c := range whole {
		count = min(count*10+uint64(c-'0'), farOutOfRange)
	}
	micros := int64(min(count, farOutOfRange/digits.PowersOfTen[unitDigits]) * digits.PowersOfTen[unitDigits])
	isWhole, cut := true, int64(0)
	for i, c := range decimals {
		if isWhole = isWhole && c == '0'; i < unitDigits {
			micros += int64(uint64(c-'0') * digits.PowersOfTen[unitDigits-1-i])
		} else if c != '0' {
			cut = 1
		}
	}
	if negative {
		micros = -micros - cut
	}
	moment := datetime.Moment{Days: micros / microsPerDay, Micros: micros % microsPerDay, HasOffset: true}
	if moment.Micros < 0 {
		moment.Days, moment.Micros = moment.Days-1, moment.Micros+microsPerDay
	}
	return moment, len(whole) > 0 && len(text) == 0 && (decimals == nil || unitDigits == secondDigits || isWhole && n.options.Cast)
}
