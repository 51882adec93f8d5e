// Package value turns text into packed values, and packed values into text.
//
// Each type has one parser, which defines what it accepts. A file's format finds the text of a
// value and decides what is NULL, and then calls a Notation, which the load's options shape.
// Parse, ParseStored and ParseLiteral serve the text of statements and of a table's log.
package value

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// MaxStringLength is the most characters in a string outside LONG_STRING_COLUMNS.
const MaxStringLength = 32000

// Problem is what keeps text from being a value.
type Problem uint8

// The problems.
const (
	Fine Problem = iota
	Malformed
	OutOfRange
	TooLong
	// Inexact is a number that the type holds only rounded. Only AppendExact and Scalar.Unaltered mind that.
	Inexact
)

func unless(ok bool, p Problem) Problem {
	if ok {
		return Fine
	}
	return p
}

// Scalar is a type, with the limits of its values worked out.
type Scalar struct {
	Type schema.Type
	// Long admits strings of any length.
	Long bool
	// Unaltered makes Inexact of any text that Notation.Alters.
	Unaltered bool
	// Largest is the largest value of an integer type, and 0 for any other.
	Largest uint64

	bound Magnitude // the least that a DECIMAL cannot hold
	scale int
}

var largestInteger = [schema.Map + 1]uint64{
	schema.Byte: math.MaxInt8, schema.Short: math.MaxInt16, schema.Int: math.MaxInt32, schema.Long: math.MaxInt64,
}

// NewScalar prepares a type for parsing.
func NewScalar(t schema.Type) Scalar {
	return Scalar{Type: t, Largest: largestInteger[t.Kind], scale: t.Scale, bound: Magnitude{Low: 1}.shifted(cmp.Or(t.Precision, maxPrecision))}
}

// Options are those of a load. A Notation heeds the ones that say how a scalar is written.
type Options = schema.CSVOptions

// Notation is Options, compiled. It is safe for concurrent use.
// The zero Notation reads ISO 8601 in UTC, and takes the bytes of a BINARY as they are.
type Notation struct {
	options         Options
	date, timestamp timeFormats // empty for ISO 8601
	zone            *datetime.Zone
	// respells says that a number may be written otherwise than the parsers take it.
	respells bool
	// truths holds the words for a BOOLEAN besides true and false, in lower case.
	truths map[string]int64
	trials *Trials[*Notation]
}

// NewNotation checks and compiles options.
func NewNotation(options Options) (*Notation, error) {
	zone, err := datetime.LoadZone(options.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("TIMEZONE %w", err)
	}
	return (&Notation{zone: zone}).With(options)
}

// With compiles other options, but keeps the time zone, which is slow to load.
func (n *Notation) With(options Options) (_ *Notation, err error) {
	options.BinaryDecoder = strings.ToLower(options.BinaryDecoder)
	if decoder := options.BinaryDecoder; decoder != "" && decoder != "hex" && decoder != "base64" {
		return nil, fmt.Errorf("BINARY_DECODER must be base64 or hex, not %q", decoder)
	}
	n = &Notation{options: options, zone: n.zone, respells: options.Cast || options.DecimalMark != "", truths: truthsOf(&options)}
	n.trials = NewTrials(options, n.With)
	if n.date, err = compileFormats(options.DateFormat, schema.Date); err != nil {
		return nil, err
	}
	if n.timestamp, err = compileFormats(options.TimestampFormat, schema.Timestamp); err != nil {
		return nil, err
	}
	return n, nil
}

// IsPostgres reports whether a dialect writes values as PostgreSQL does.
func IsPostgres(dialect schema.Dialect) bool {
	return dialect == schema.PostgresCSV || dialect == schema.PostgresText
}

// ISODates reports whether a DATE is read by datetime.ParseDate.
func (n *Notation) ISODates() bool { return n.date == nil }

// ISOTimestampsInUTC reports whether datetime.UsualTimestamp reads a TIMESTAMP rightly, if at all.
func (n *Notation) ISOTimestampsInUTC() bool { return n.timestamp == nil && n.zone == nil }

// Verbatim reports whether the spaces around the text of such a value are a part of it.
func (n *Notation) Verbatim(kind schema.Kind) bool {
	return kind == schema.String || kind == schema.Binary && n.options.BinaryDecoder == ""
}

// Append packs a scalar. The result means nothing unless the Problem is Fine.
// The caller has trimmed the text, and vouches for the encoding of a string.
func (n *Notation) Append(dst []byte, s *Scalar, text []byte) ([]byte, Problem) {
	if s.Unaltered {
		return n.appendUnaltered(dst, *s, text)
	}
	switch kind := s.Type.Kind; kind {
	case schema.String:
		if !s.Long && IsLong(text) {
			return dst, TooLong
		}
		return row.AppendBytes(dst, text), Fine
	case schema.Binary:
		return n.appendBinary(dst, text)
	case schema.Boolean, schema.Date, schema.Timestamp:
		number, p := n.ParseAsInteger(kind, text)
		return row.AppendInt(dst, number), p
	}
	if n.respells {
		return n.appendRespelled(dst, s, text)
	}
	return s.appendNumber(dst, text)
}

// IsLong reports whether a string has more than MaxStringLength characters.
func IsLong(text []byte) bool {
	return len(text) > MaxStringLength && utf8.RuneCount(text) > MaxStringLength
}

// ParseAsInteger reads a BOOLEAN, DATE or TIMESTAMP as the integer that is packed for it.
func (n *Notation) ParseAsInteger(kind schema.Kind, text []byte) (int64, Problem) {
	switch {
	case kind == schema.Boolean:
		return n.parseBoolean(text)
	case kind == schema.Date && n.date == nil:
		days, ok := datetime.ParseDate(text)
		return days, unless(ok, Malformed)
	case kind == schema.Date:
		return n.parseFormatted(n.date, kind, text)
	case n.timestamp != nil:
		return n.parseFormatted(n.timestamp, kind, text)
	}
	moment, ok := datetime.ParseTimestamp(text)
	if !ok {
		return 0, Malformed
	}
	micros, ok := moment.Timestamp(n.zone)
	return micros, unless(ok, OutOfRange)
}

// Seal completes a value whose payload was appended after one byte, at start, left for its length.
func Seal(dst []byte, start int) []byte {
	var prefix [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(prefix[:], uint64(len(dst)-start))
	if size > 1 {
		dst = append(dst, prefix[1:size]...)
		copy(dst[start+size:], dst[start+1:])
	}
	copy(dst[start:], prefix[:size])
	return dst
}
