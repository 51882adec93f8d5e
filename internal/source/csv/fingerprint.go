package csv

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// fingerprint identifies a header, however it is quoted, in little enough room for a plan of a million files.
type fingerprint struct {
	// Start holds its first bytes, quotes aside.
	Start  []byte `json:"start"`
	Digest []byte `json:"digest"`

	// The rest holds for its names in any order. Initials has the first byte of each.
	Initials []byte `json:"initials"`
	// Size counts its bytes and Sum adds them, quotes aside. Quotes may make it as long as Longest.
	Size    int `json:"size"`
	Sum     int `json:"sum"`
	Longest int `json:"longest"`
	// Sorted is the digest of the names in order.
	Sorted []byte `json:"sorted"`
}

func fingerprintOf(record *lex.Record, d *lex.Dialect) *fingerprint {
	const startSize = 12
	names := fieldsOf(record, d)
	p := &fingerprint{Digest: digestOf(names), Longest: len(record.Content()) + len(`""`)*len(names)}
	for _, c := range record.Content() {
		if len(p.Start) < startSize && int(c) != d.OpeningQuote() {
			p.Start = append(p.Start, c)
		}
	}
	slices.Sort(names)
	for _, name := range names {
		p.Initials = append(p.Initials, name[:min(1, len(name))]...)
	}
	p.Initials, p.Sorted = slices.Compact(p.Initials), digestOf(names)
	p.Size, p.Sum = weigh(record.Content(), d)
	return p
}

// starts is a quick test that a record passes if it repeats the header.
func (p *fingerprint) starts(text []byte, d *lex.Dialect) bool {
	rest := p.Start
	for _, c := range text {
		switch {
		case len(rest) == 0:
			return true
		case c == rest[0]:
			rest = rest[1:]
		case int(c) != d.OpeningQuote():
			return false
		}
	}
	return len(rest) == 0
}

// weighs is a quick test that a record passes if it has the header's names in any order.
func (p *fingerprint) weighs(text []byte, d *lex.Dialect) bool {
	if len(text) < p.Size || len(text) > p.Longest {
		return false
	}
	size, sum := weigh(text, d)
	return size == p.Size && sum == p.Sum
}

func weigh(text []byte, d *lex.Dialect) (size, sum int) {
	quote := d.OpeningQuote()
	for _, c := range text {
		if int(c) != quote {
			size, sum = size+1, sum+int(c)
		}
	}
	return size, sum
}

func (p *fingerprint) hasNames(fields []string) bool {
	slices.Sort(fields)
	return bytes.Equal(digestOf(fields), p.Sorted)
}

// unmarkedFields is fieldsOf for a record that may start with a byte order mark, which hides an opening quote from the lexer.
func (f *format) unmarkedFields(record *lex.Record, d *lex.Dialect) []string {
	if text, marked := bytes.CutPrefix(record.Content(), []byte(utf8Mark)); marked {
		scanner := f.scanText(text, d)
		defer scanner.Close()
		if record = scanner.Next(); record == nil {
			return nil
		}
	}
	return fieldsOf(record, d)
}

func fieldsOf(record *lex.Record, d *lex.Dialect) []string {
	fields := make([]string, record.Len())
	var scratch []byte
	for i := range fields {
		text, _ := d.Unquote(record.Field(i), &scratch)
		fields[i] = string(text)
	}
	return fields
}

func digestOf(fields []string) []byte {
	const size = 12
	var joined []byte
	for _, field := range fields {
		joined = append(binary.AppendUvarint(joined, uint64(len(field))), field...)
	}
	sum := sha256.Sum256(joined)
	return sum[:size]
}
