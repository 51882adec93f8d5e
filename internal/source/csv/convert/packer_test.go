package convert

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value/valuetest"
	"github.com/carbonload/carbonload/pkg/schema"
)

func decimalType(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

var everyType = []schema.Type{
	{Kind: schema.Boolean}, {Kind: schema.Byte}, {Kind: schema.Short}, {Kind: schema.Int}, {Kind: schema.Long},
	{Kind: schema.Double}, {Kind: schema.String}, {Kind: schema.Binary}, {Kind: schema.Date}, {Kind: schema.Timestamp},
	decimalType(1, 0), decimalType(9, 2), decimalType(3, 1), decimalType(6, 6), decimalType(30, 3), decimalType(19, 0), decimalType(18, 18), decimalType(38, 10), decimalType(38, 30),
	schema.ArrayOf(schema.Type{Kind: schema.Int}),
}

var optionSets = []schema.CSVOptions{
	{Delimiter: ",", NullFormat: `\N`},
	{Delimiter: ",", Trim: true},
	{Delimiter: "-", NullFormat: "0", EmptyIsBad: true},
	{Delimiter: "¦", NullFormat: "123456789", Escape: `\`, DateFormat: "yyyyMMdd"},
	{Delimiter: ",", NullFormat: `\N`, NullIf: []string{"", "127", "é", "true", "2024-02-29"}, EmptyIsBad: true, Cast: true, DecimalMark: ".", GroupMarks: ","},
	{Delimiter: ";", NullFormat: `\N`, UnenclosedEscape: ".", Trim: true, Dialect: schema.MySQL},
	{Delimiter: ";", DecimalMark: ",", GroupMarks: ".", Dialect: schema.CarbonData},
	{Delimiter: ",", TimeZone: "Asia/Shanghai"},
}

// newPacker returns a packer that reads field i as types[i], and a function that scans text for it.
func newPacker(tb testing.TB, options schema.CSVOptions, types ...schema.Type) (*Packer, func(string) *lex.Scanner) {
	tb.Helper()
	options.Quote = `"`
	dialect, err := lex.NewDialect(options, options.Delimiter)
	if err != nil {
		tb.Fatal(err)
	}
	rules, err := NewRules(options)
	if err != nil {
		tb.Fatal(err)
	}
	var columns []source.Column
	for i, t := range types {
		columns = append(columns, source.Column{Name: "c" + strconv.Itoa(i), Type: t, EmptyIsNull: i == 1})
	}
	p, err := rules.NewPacker(dialect, columns, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return p, func(text string) *lex.Scanner {
		return lex.NewScanner(strings.NewReader(text), dialect, lex.Limits{Bytes: len(text) + 1<<16, Fields: len(text) + 1})
	}
}

// checkShortcuts packs each record with and without the shortcuts, which must make no difference.
func checkShortcuts(t *testing.T, options schema.CSVOptions, typ schema.Type, text string) {
	p, scan := newPacker(t, options, typ, typ)
	s := scan(text)
	defer s.Close()
	for {
		group, unfinished := p.Stage(s, math.MaxInt64)
		for i := range max(group.Len, 1) {
			r := s.Next()
			if r == nil {
				return
			}
			decodable := p.rules.Decodable(r.Content())
			fast, fastFault := p.Pack(nil, r, decodable, i)
			plain, plainFault := p.Pack(nil, r, false, i)
			if !bytes.Equal(fast, plain) || !reflect.DeepEqual(fastFault, plainFault) {
				t.Fatalf("%s %q: %x with %+v, want %x with %+v", typ, r.Content(), fast, fastFault, plain, plainFault)
			}
			if decodable && unfinished>>i&1 == 0 && (!bytes.Equal(p.Staged(i), plain) || plainFault != nil || p.Emptied > 0) {
				t.Fatalf("%s %q: staged %x, want %x with %+v", typ, r.Content(), p.Staged(i), plain, plainFault)
			}
		}
	}
}

var edgeFields = []string{
	"", `\N`, "0", "123456789", "127", "128", "-128", "-129", "32768", "-2147483648", "2147483648", "9223372036854775807",
	"9223372036854775808", "-9223372036854775808", "9999999999999999999", "9007199254740993", "-0", "-", ".", "1.", ".1", "1..2",
	"99.9", "100.0", "099.9", "12345.67", "123456.78", "-1.25", ".25", "0.123456", "1.123456", "1.2:", "99999999", "8388607", "8388608",
	"true", "FALSE", "2024-02-29", "20240229", "2024-02-29 10:00:00", `a""b`, "é", strings.Repeat("x", 32), strings.Repeat("x", 33), strings.Repeat("x", 127),
	"0001-01-01T00:00:00", "0000-12-31 23:59:59", "9999-12-31 23:59:59.999999", "1969-12-31 23:59:59.5", "2023-02-29 10:00:00", "2024-02-29 24:00:00",
	"2024-02-29 10:00:00.", "2024-02-29 10:00:00.1234567", "2024-02-29 10:00:00Z", "2024-02-29 10:00:00+01", "2024-02-29 10:00:00 ", "2024-02-29 10:00",
}

func TestShortcutsGiveWhatThePlainParsersDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	field := func() string {
		text := valuetest.RandomNumber(random)
		if random.IntN(3) == 0 {
			text = edgeFields[random.IntN(len(edgeFields))]
		}
		if at := random.IntN(len(text) + 1); random.IntN(8) == 0 {
			text = text[:at] + string(" /:.-\t\xb0"[random.IntN(7)]) + text[at:]
		}
		if random.IntN(5) == 0 && !strings.Contains(text, `"`) || strings.Contains(text, `""`) {
			return `"` + text + `"`
		}
		return text
	}
	for _, options := range optionSets {
		var text strings.Builder
		for range 3000 {
			text.WriteString(field() + options.Delimiter + field() + "\n")
		}
		for _, typ := range everyType {
			checkShortcuts(t, options, typ, text.String())
		}
	}
}

func FuzzShortcuts(f *testing.F) {
	for i, field := range edgeFields {
		f.Add(field+`,"`+field+`"`, uint8(0), uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, options, typ uint8) {
		checkShortcuts(t, optionSets[int(options)%len(optionSets)], everyType[int(typ)%len(everyType)], text)
	})
}

func BenchmarkPack(b *testing.B) {
	const fields = 8
	for _, c := range []struct {
		typ   schema.Type
		field string
	}{
		{schema.Type{Kind: schema.Int}, "123456"},
		{schema.Type{Kind: schema.String}, "product-12345"},
		{schema.Type{Kind: schema.Double}, "1234.567"},
		{schema.Type{Kind: schema.Double}, "0.30000000000000004"},
		{decimalType(15, 2), "12345.67"},
		{schema.Type{Kind: schema.Date}, "2024-01-31"},
		{schema.Type{Kind: schema.Timestamp}, "2024-01-31 10:20:30"},
	} {
		b.Run(c.typ.Kind.String()+" "+c.field, func(b *testing.B) {
			p, scan := newPacker(b, optionSets[0], slices.Repeat([]schema.Type{c.typ}, fields)...)
			s := scan(strings.Repeat(strings.Repeat(c.field+",", fields)+"\n", lex.MostGrouped))
			defer s.Close()
			var group *lex.Group
			for b.Loop() {
				group, _ = p.Stage(s, math.MaxInt64)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*fields*group.Len), "ns/field")
		})
	}
}
