// Package value turns text into packed values, and packed values into text.
//
// Each type has one parser, which defines what it accepts. A file's format finds the text of a
// value and decides what is NULL, and then calls a Notation, which the load's options shape.
// Parse, ParseStored and ParseLiteral serve the text of statements and of a table's log.
package value

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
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
	return Scalar{Type: t, Largest: largestInteger[t.Kind], scale: t.Scale, bound: Magnitude{Low: 1}.shifted(t.Precision)}
}

// Options are those of a load that say how values are written. Each may be empty.
type Options struct {
	DateFormat, TimestampFormat, TimeZone, BinaryDecoder string
}

// Notation is Options, compiled. It is safe for concurrent use.
// The zero Notation reads ISO 8601 in UTC, and takes the bytes of a BINARY as they are.
type Notation struct {
	options         Options
	date, timestamp *datetime.Pattern // nil for ISO 8601
	zone            *datetime.Zone
}

// NewNotation checks and compiles options.
func NewNotation(options Options) (*Notation, error) {
	options.BinaryDecoder = strings.ToLower(options.BinaryDecoder)
	n := &Notation{options: options}
	var err error
	if n.date, err = compilePattern("DATEFORMAT", options.DateFormat); err != nil {
		return nil, err
	}
	if n.date != nil && !n.date.HasDate() {
		return nil, fmt.Errorf("DATEFORMAT %q: it has no year; add yyyy", options.DateFormat)
	}
	if n.timestamp, err = compilePattern("TIMESTAMPFORMAT", options.TimestampFormat); err != nil {
		return nil, err
	}
	if n.zone, err = datetime.LoadZone(options.TimeZone); err != nil {
		return nil, fmt.Errorf("TIMEZONE %w", err)
	}
	if decoder := options.BinaryDecoder; decoder != "" && decoder != "hex" && decoder != "base64" {
		return nil, fmt.Errorf("BINARY_DECODER must be base64 or hex, not %q", decoder)
	}
	return n, nil
}

func compilePattern(option, pattern string) (*datetime.Pattern, error) {
	if pattern == "" {
		return nil, nil
	}
	compiled, err := datetime.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%s %q: %w", option, pattern, err)
	}
	return compiled, nil
}

// Verbatim reports whether the text of such a value is the value itself, spaces and all.
func (n *Notation) Verbatim(kind schema.Kind) bool {
	return kind == schema.String || kind == schema.Binary && n.options.BinaryDecoder == ""
}

// Append packs a scalar. The result means nothing unless the Problem is Fine.
// The caller has trimmed the text, and vouches for the encoding of a string.
func (n *Notation) Append(dst []byte, s *Scalar, text []byte) ([]byte, Problem) {
	switch kind := s.Type.Kind; kind {
	case schema.String:
		if !s.Long && IsLong(text) {
			return dst, TooLong
		}
		return row.AppendBytes(dst, text), Fine
	case schema.Binary:
		return n.appendBinary(dst, text)
	case schema.Decimal:
		return s.appendDecimal(dst, text)
	case schema.Double:
		double, p := parseDouble(text)
		return row.AppendFloat(dst, double), p
	case schema.Boolean, schema.Date, schema.Timestamp:
		number, p := n.ParseAsInteger(kind, text)
		return row.AppendInt(dst, number), p
	}
	number, p := parseInteger(text, s.Largest)
	return row.AppendInt(dst, number), p
}

// IsLong reports whether a string has more than MaxStringLength characters.
func IsLong(text []byte) bool {
	return len(text) > MaxStringLength && utf8.RuneCount(text) > MaxStringLength
}

func (n *Notation) appendBinary(dst, text []byte) ([]byte, Problem) {
	start := len(dst)
	var err error
	switch n.options.BinaryDecoder {
	case "":
		return row.AppendBytes(dst, text), Fine
	case "hex":
		dst, err = hex.AppendDecode(append(dst, 0), text)
	default:
		dst, err = base64.RawStdEncoding.AppendDecode(append(dst, 0), bytes.TrimRight(text, "=\r\n"))
	}
	return Seal(dst, start), unless(err == nil, Malformed)
}

// ParseAsInteger reads a BOOLEAN, DATE or TIMESTAMP as the integer that is packed for it.
func (n *Notation) ParseAsInteger(kind schema.Kind, text []byte) (int64, Problem) {
	var moment datetime.Moment
	var ok bool
	switch {
	case kind == schema.Date && n.date == nil:
		moment.Days, ok = datetime.ParseDate(text)
		return moment.Days, unless(ok, Malformed)
	case kind == schema.Date:
		moment, ok = n.date.Parse(text)
		return moment.Days, unless(ok, Malformed)
	case kind == schema.Boolean:
		return parseBoolean(text)
	case n.timestamp == nil:
		moment, ok = datetime.ParseTimestamp(text)
	default:
		moment, ok = n.timestamp.Parse(text)
	}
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
