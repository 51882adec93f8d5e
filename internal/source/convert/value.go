// Package convert turns the fields of CSV records into packed rows.
//
// Each type has one plain parser, which defines what it accepts. Packer first tries
// word-at-a-time shortcuts for the usual spellings, which must give the same bytes.
package convert

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source/csv"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// MaxStringLength is the most characters in a string outside LONG_STRING_COLUMNS.
const MaxStringLength = 32000

// Rules are a load's options, compiled. They are safe for concurrent use.
type Rules struct {
	options           schema.CSVOptions
	date, timestamp   *datetime.Pattern // nil for ISO 8601
	zone              *datetime.Zone
	complexDelimiters [4][]byte
}

// NewRules compiles the options that concern values.
func NewRules(options schema.CSVOptions) (*Rules, error) {
	r := &Rules{options: options}
	var err error
	if r.date, err = compilePattern("DATEFORMAT", options.DateFormat); err != nil {
		return nil, err
	}
	if r.date != nil && !r.date.HasDate() {
		return nil, fmt.Errorf("DATEFORMAT %q: it has no year; add yyyy", options.DateFormat)
	}
	if r.timestamp, err = compilePattern("TIMESTAMPFORMAT", options.TimestampFormat); err != nil {
		return nil, err
	}
	if r.zone, err = datetime.LoadZone(options.TimeZone); err != nil {
		return nil, fmt.Errorf("TIMEZONE %w", err)
	}
	r.options.BinaryDecoder = strings.ToLower(options.BinaryDecoder)
	if decoder := r.options.BinaryDecoder; decoder != "" && decoder != "hex" && decoder != "base64" {
		return nil, fmt.Errorf("BINARY_DECODER must be base64 or hex, not %q", decoder)
	}
	for level, delimiter := range options.ComplexDelimiters {
		r.complexDelimiters[level] = []byte(delimiter)
		if delimiter == "" {
			r.complexDelimiters[level] = []byte{byte(level + 1)}
		}
	}
	return r, nil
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

// value says how text becomes a value of one type.
type value struct {
	kind      schema.Kind
	long      bool    // a string of any length
	largest   uint64  // of an integer
	bound     uint128 // the least magnitude that a DECIMAL cannot hold
	scale     int
	delimiter [2][]byte // between a complex value's members, and between a key and its value
	separator []byte    // between this value and the next, if it is a member
	members   []value
	typ       schema.Type
}

var largestInteger = [schema.Map + 1]uint64{
	schema.Byte: math.MaxInt8, schema.Short: math.MaxInt16, schema.Int: math.MaxInt32, schema.Long: math.MaxInt64,
}

func scalarValue(t schema.Type) value {
	return value{kind: t.Kind, typ: t, largest: largestInteger[t.Kind], scale: t.Scale, bound: uint128{low: 1}.shifted(t.Precision)}
}

// newValue compiles a type whose text may use the given complex delimiters, if they suffice.
func newValue(t schema.Type, delimiters [][]byte) (v value, ok bool) {
	v = scalarValue(t)
	if !t.Kind.Complex() {
		return v, true
	}
	levels := 1
	if t.Kind == schema.Map {
		levels = 2
	}
	if len(delimiters) < levels {
		return v, false
	}
	copy(v.delimiter[:], delimiters[:levels])
	for _, field := range t.Fields {
		member, ok := newValue(field.Type, delimiters[levels:])
		if !ok {
			return v, false
		}
		member.separator = v.delimiter[0]
		v.members = append(v.members, member)
	}
	return v, true
}

// Literal packs a scalar from its default spelling, with no marker for NULL.
func Literal(dst []byte, t schema.Type, text string) ([]byte, error) {
	if t.Kind.Complex() {
		return dst, fmt.Errorf("a value of type %s cannot be written as text here", t)
	}
	c, v := converter{Rules: &Rules{}}, scalarValue(t)
	v.long = true
	packed, p := c.appendScalar(dst, &v, c.trimmed(&v, []byte(text)))
	if p != fine {
		return dst, fmt.Errorf("%q is %s", Excerpt([]byte(text)), c.reason(p, &v))
	}
	return packed, nil
}

// converter holds the plain parsers, and the first fault that they met.
type converter struct {
	*Rules
	// decodable says that the text in hand is known to be free of encoding errors.
	decodable bool
	fault     *Fault
	scratch   []byte
}

// Decodable reports whether text came through its encoding without an error.
// A decoder leaves U+FFFD in place of what it could not read.
func (r *Rules) Decodable(text []byte) bool {
	return csv.ValidUTF8(text) && (r.options.Encoding == "" || !bytes.Contains(text, []byte("\uFFFD")))
}

// trimmed drops the spaces around text, unless they are part of the value.
func (c *converter) trimmed(v *value, text []byte) []byte {
	verbatim := v.kind == schema.String || v.kind.Complex() || v.kind == schema.Binary && c.options.BinaryDecoder == ""
	if verbatim && !c.options.Trim {
		return text
	}
	return csv.TrimSpace(text)
}

// appendValue appends the value of text, or records a fault and appends NULL.
func (c *converter) appendValue(dst []byte, v *value, text []byte, quoted bool) []byte {
	written, p := text, fine
	text = c.trimmed(v, text)
	switch null := c.options.NullFormat; {
	case !quoted && (string(text) == null || string(written) == null):
	case len(text) == 0 && v.kind != schema.String:
		if c.options.EmptyIsBad {
			p = empty
		}
	case v.kind.Complex():
		return c.appendComplex(dst, v, text)
	default:
		var packed []byte
		if packed, p = c.appendScalar(dst, v, text); p == fine {
			return packed
		}
	}
	if p != fine {
		c.fail(p, v, text)
	}
	return row.AppendNull(dst)
}

func (c *converter) appendScalar(dst []byte, v *value, text []byte) ([]byte, problem) {
	switch v.kind {
	case schema.String:
		return c.appendString(dst, v, text)
	case schema.Binary:
		return c.appendBinary(dst, text)
	case schema.Decimal:
		return v.appendDecimal(dst, text)
	case schema.Double:
		double, p := parseDouble(text)
		return row.AppendFloat(dst, double), p
	case schema.Boolean, schema.Date, schema.Timestamp:
		number, p := c.parseAsInteger(v.kind, text)
		return row.AppendInt(dst, number), p
	}
	number, p := parseInteger(text, v.largest)
	return row.AppendInt(dst, number), p
}

func (c *converter) appendString(dst []byte, v *value, text []byte) ([]byte, problem) {
	switch {
	case !c.decodable && !c.Decodable(text):
		return dst, undecodable
	case len(text) > MaxStringLength && !v.long && utf8.RuneCount(text) > MaxStringLength:
		return dst, tooLong
	}
	return row.AppendBytes(dst, text), fine
}

func (c *converter) appendBinary(dst, text []byte) ([]byte, problem) {
	var err error
	switch c.options.BinaryDecoder {
	case "":
		if c.options.Encoding != "" && !c.decodable && !c.Decodable(text) {
			return dst, undecodable
		}
		return row.AppendBytes(dst, text), fine
	case "hex":
		c.scratch, err = hex.AppendDecode(c.scratch[:0], text)
	default:
		c.scratch, err = base64.RawStdEncoding.AppendDecode(c.scratch[:0], bytes.TrimRight(text, "=\r\n"))
	}
	if err != nil {
		return dst, malformed
	}
	return row.AppendBytes(dst, c.scratch), fine
}

// parseAsInteger reads a BOOLEAN, DATE or TIMESTAMP.
func (r *Rules) parseAsInteger(kind schema.Kind, text []byte) (int64, problem) {
	var moment datetime.Moment
	var ok bool
	switch {
	case kind == schema.Date && r.date == nil:
		moment.Days, ok = datetime.ParseDate(text)
		return moment.Days, unless(ok, malformed)
	case kind == schema.Date:
		moment, ok = r.date.Parse(text)
		return moment.Days, unless(ok, malformed)
	case kind == schema.Boolean:
		return parseBoolean(text)
	case r.timestamp == nil:
		moment, ok = datetime.ParseTimestamp(text)
	default:
		moment, ok = r.timestamp.Parse(text)
	}
	if !ok {
		return 0, malformed
	}
	micros, ok := moment.Timestamp(r.zone)
	return micros, unless(ok, outOfRange)
}

// sealPayload writes the length of the payload that follows the one byte left for it at start.
func sealPayload(dst []byte, start int) []byte {
	var prefix [binary.MaxVarintLen64]byte
	size := binary.PutUvarint(prefix[:], uint64(len(dst)-start))
	if size > 1 {
		dst = append(dst, prefix[1:size]...)
		copy(dst[start+size:], dst[start+1:])
	}
	copy(dst[start:], prefix[:size])
	return dst
}
