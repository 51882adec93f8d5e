package lex

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/carbonload/carbonload/pkg/schema"
)

// parsed is a record with its fields unquoted.
type parsed struct {
	Offset, Line int64
	Raw          string
	Comment      bool
	Fields       []string
}

// malformed stands for a field with text after its closing quote.
const malformed = "<malformed>"

var roomy = Limits{Bytes: 1 << 30, Fields: 1 << 30}

func dialectOf(tb testing.TB, options schema.CSVOptions) *Dialect {
	tb.Helper()
	if options.Quote == "" {
		options.Quote = `"`
	}
	if options.Delimiter == "" {
		options.Delimiter = ","
	}
	d, err := NewDialect(options, options.Delimiter)
	if err != nil {
		tb.Fatal(err)
	}
	return d
}

func scanAll(tb testing.TB, input io.Reader, d *Dialect, limits Limits) (records []parsed, err error) {
	tb.Helper()
	s := NewScanner(input, d, limits)
	defer s.Close()
	var scratch []byte
	for r := s.Next(); r != nil; r = s.Next() {
		p := parsed{Offset: r.Offset, Line: r.Line, Raw: string(r.Raw()), Comment: r.IsComment()}
		for i := 0; i < r.Len() && !p.Comment; i++ {
			field := r.Field(i)
			text, quoting := d.Unquote(field, &scratch)
			if r.SimpleQuotes && len(field) > 0 && int(field[0]) == d.quote && !bytes.Equal(text, field[1:len(field)-1]) {
				tb.Fatalf("%q is called simple", r.Raw())
			}
			switch quoting {
			case Malformed:
				text = []byte(malformed)
			case Bare:
				text = d.Unescape(text, &scratch)
			case Quoted:
			}
			p.Fields = append(p.Fields, string(text))
		}
		records = append(records, p)
	}
	return records, s.Err()
}

// model is the grammar written the obvious way, sharing no code with the scanner.
type model struct {
	*Dialect
	rest string
	line int64
}

func (m *model) take(prefix string) (found bool) {
	m.rest, found = strings.CutPrefix(m.rest, prefix)
	return found
}

func (m *model) takeByte(c int) bool { return c != none && m.take(string([]byte{byte(c)})) }

func (m *model) lineEndAhead() string {
	ends := []string{"\r\n", "\n", "\r"}
	if m.lineSeparator != "" {
		ends = []string{m.lineSeparator}
	}
	for _, end := range ends {
		if strings.HasPrefix(m.rest, end) {
			return end
		}
	}
	return ""
}

func (m *model) atFieldEnd() bool {
	return m.rest == "" || m.lineEndAhead() != "" || strings.HasPrefix(m.rest, m.delimiter)
}

// step takes a line end, or else one byte.
func (m *model) step() string {
	text := m.lineEndAhead()
	if text != "" {
		m.line++
	} else {
		text = m.rest[:min(1, len(m.rest))]
	}
	m.take(text)
	return text
}

func (m *model) bare() string {
	var b strings.Builder
	for !m.atFieldEnd() {
		if m.takeByte(m.bareEscape) {
			b.WriteString(m.afterEscape())
		} else {
			b.WriteString(m.step())
		}
	}
	return b.String()
}

var numericEscape = regexp.MustCompile(`^([0-7]{1,3}|x[[:xdigit:]]{1,2})`)

func (m *model) afterEscape() string {
	if digits := numericEscape.FindString(m.rest); m.numericEscapes && digits != "" {
		m.take(digits)
		code, _ := strconv.ParseUint("0"+digits, 0, 16)
		return string([]byte{byte(code)})
	}
	text := cmp.Or(m.step(), string(rune(m.bareEscape)))
	return cmp.Or(map[string]string{"t": "\t", "n": "\n", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\x00"}[text], text)
}

func (m *model) field() (text string, closed bool) {
	start := m.rest
	for m.trim && !m.atFieldEnd() && (m.take(" ") || m.take("\t")) {
		continue
	}
	quote := m.quote
	if !m.takeByte(quote) {
		m.rest = start
		return m.bare(), true
	}
	var b strings.Builder
	for m.rest != "" {
		switch {
		case m.unescapesQuoted && m.takeByte(m.escape):
			b.WriteString(m.afterEscape())
		case m.takeByte(m.escape):
			if m.rest != "" && int(m.rest[0]) != quote && int(m.rest[0]) != m.escape {
				b.WriteByte(byte(m.escape))
			}
			b.WriteString(m.step())
		case !m.takeByte(quote):
			b.WriteString(m.step())
		case m.takeByte(quote):
			b.WriteByte(byte(quote))
		default:
			rest := m.rest
			m.bare()
			if after := rest[:len(rest)-len(m.rest)]; after != "" && (!m.trim || strings.Trim(after, " \t") != "") {
				return malformed, true
			}
			return b.String(), true
		}
	}
	return "", false
}

func modelParse(text string, d *Dialect) (records []parsed, err error) {
	for m := (model{Dialect: d, rest: text}); m.rest != ""; {
		p := parsed{Offset: int64(len(text) - len(m.rest)), Line: m.line, Comment: m.takeByte(d.comment)}
		for p.Comment && m.rest != "" && m.lineEndAhead() == "" {
			m.step()
		}
		for more := !p.Comment; more; more = m.take(d.delimiter) {
			field, closed := m.field()
			if !closed {
				return records, ErrUnclosedQuote
			}
			p.Fields = append(p.Fields, field)
		}
		m.step()
		p.Raw = text[p.Offset : len(text)-len(m.rest)]
		records = append(records, p)
	}
	return records, nil
}

func TestGrammar(t *testing.T) {
	type options = schema.CSVOptions
	for _, c := range []struct {
		name    string
		options options
		text    string
		want    [][]string
		err     error
	}{
		{name: "nothing"},
		{name: "no last line end", text: "a,b\nc,", want: [][]string{{"a", "b"}, {"c", ""}}},
		{name: "mixed line ends", text: "a\r\nb\rc\n\rd\r", want: [][]string{{"a"}, {"b"}, {"c"}, {""}, {"d"}}},
		{name: "quotes", text: `"a,b","c""d",""` + "\n\"e\r\nf\"", want: [][]string{{"a,b", `c"d`, ""}, {"e\r\nf"}}},
		{name: "a quote in a bare field", text: `3" pipe, "a` + "\nb", want: [][]string{{`3" pipe`, ` "a`}, {"b"}}},
		{name: "text after a quote", text: `"a"b"c,d`, want: [][]string{{malformed, "d"}}},
		{name: "unclosed", text: "a\n\"b\nc\n", want: [][]string{{"a"}}, err: ErrUnclosedQuote},
		{name: "no default escape or comment", text: `#a,"b\"`, want: [][]string{{"#a", `b\`}}},
		{name: "escape", options: options{Escape: `\`}, text: `"a\"b","c\\","d\e",f\,"g""h"`, want: [][]string{{`a"b`, `c\`, `d\e`, `f\`, `g"h`}}},
		{name: "comment", options: options{Comment: "#"}, text: "#a,\"b\nc,#d\n\"\n#e\"", want: [][]string{nil, {"c", "#d"}, {"\n#e"}}},
		{name: "spaces around quotes", options: options{Trim: true}, text: ` "a,b" , "c" d`, want: [][]string{{"a,b", malformed}}},
		{name: "apostrophes", options: options{Quote: "'"}, text: `'a,''b',"c`, want: [][]string{{"a,'b", `"c`}}},
		{name: "wide delimiter", options: options{Delimiter: "¦"}, text: "a¦§¦\"¦\"", want: [][]string{{"a", "§", "¦"}}},
		{name: "long delimiter", options: options{Delimiter: "::"}, text: `a:b:::c::"::"::::`, want: [][]string{{"a:b", ":c", "::", "", ""}}},
		{name: "no quote", options: options{NoQuote: true}, text: "\"a,b\n\"c\"", want: [][]string{{`"a`, "b"}, {`"c"`}}},
		{name: "bare escapes", options: options{UnenclosedEscape: `\`}, text: "a\\,\\\r\n\\t\\01,\\\\\n\"\\t\",\\\"\\", want: [][]string{{"a,\r\n\t\x001", `\`}, {`\t`, `"\`}}},
		{name: "numeric escapes", options: options{Dialect: schema.PostgresText, UnenclosedEscape: `\`}, text: `\1011\x4Ag\xg\8`, want: [][]string{{"A1Jgxg8"}}},
		{name: "MySQL's quotes", options: options{Dialect: schema.MySQL, UnenclosedEscape: `\`}, text: `"a\"\0\\",b`, want: [][]string{{"a\"\x00\\", "b"}}},
		{name: "line separator", options: options{LineSeparator: "\r\n"}, text: "a\nb\r\nc\r", want: [][]string{{"a\nb"}, {"c\r"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			records, err := scanAll(t, strings.NewReader(c.text), dialectOf(t, c.options), roomy)
			var got [][]string
			for _, record := range records {
				got = append(got, record.Fields)
			}
			if !reflect.DeepEqual(got, c.want) || !errors.Is(err, c.err) {
				t.Errorf("got %q, %v; want %q, %v", got, err, c.want, c.err)
			}
		})
	}
}

var dialects = []schema.CSVOptions{
	{}, {Escape: `\`}, {Comment: "#"}, {Trim: true}, {Delimiter: "\t", Trim: true, Escape: `\`, Comment: "#"},
	{Delimiter: "¦"}, {Delimiter: " ", Trim: true}, {Quote: "'", Escape: "#", Comment: "#"},
	{LineSeparator: "\n"}, {LineSeparator: "\r\n", Comment: "#"}, {LineSeparator: "||"}, {LineSeparator: "§"}, {LineSeparator: "§|"},
	{NoQuote: true}, {NoQuote: true, Comment: "#", Trim: true}, {Delimiter: "||"}, {Delimiter: "| |", Trim: true, Comment: "#"},
	{Delimiter: strings.Repeat("|", lookahead)}, {Delimiter: "¦¦", NoQuote: true, LineSeparator: "§"}, {Delimiter: "||", UnenclosedEscape: `\`},
	{UnenclosedEscape: `\`}, {UnenclosedEscape: `\`, Escape: `\`, Comment: "#", Trim: true, LineSeparator: "\r\n"},
	{Dialect: schema.MySQL, UnenclosedEscape: `\`, LineSeparator: "\n"}, {Dialect: schema.PostgresText, UnenclosedEscape: `\`, NoQuote: true},
}

func checkAgainstModel(t *testing.T, text string, input io.Reader, d *Dialect) {
	t.Helper()
	got, err := scanAll(t, input, d, roomy)
	want, wantErr := modelParse(text, d)
	for i := range min(len(got), len(want)) {
		if !reflect.DeepEqual(got[i], want[i]) {
			t.Fatalf("%#v: record %d is\n%.300q, want\n%.300q", *d, i, got[i].Raw, want[i].Raw)
		}
	}
	if len(got) != len(want) || !errors.Is(err, wantErr) {
		t.Fatalf("%#v: %d records and %v, want %d and %v", *d, len(got), err, len(want), wantErr)
	}
}

// randomText is mostly well formed, so that it takes the fast path, with one odd spilled in every so many.
func randomText(random *rand.Rand, d *Dialect, size, oddOneIn int) string {
	quote := string(rune(max(d.quote, '"')))
	odd := []string{
		quote, quote + quote, `\`, `\\`, `\` + quote, "\\\n", `\x`, `\0`, "17", "#", " ", "\t", "\r", "\n", "\r\n", "|", "§", "¦", "\xc2", "\x00", d.delimiter,
	}
	ends := []string{"\n", "\r\n", "\r"}
	if d.lineSeparator != "" {
		ends = []string{d.lineSeparator}
	}
	var b strings.Builder
	for b.Len() < size {
		word := "abcdefghij"[:random.IntN(10)]
		switch end, kind := ends[random.IntN(len(ends))], random.IntN(9); {
		case random.IntN(oddOneIn) == 0:
			b.WriteString(odd[random.IntN(len(odd))])
		case kind < 3:
			b.WriteString(quote + word + []string{"", end, quote + quote, d.delimiter}[random.IntN(4)] + quote + d.delimiter)
		case kind < 5:
			b.WriteString(word + end)
		default:
			b.WriteString(word + d.delimiter)
		}
	}
	return b.String()
}

func TestScannerAgreesWithTheModel(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, options := range dialects {
		d := dialectOf(t, options)
		for round := range 300 {
			text := randomText(random, d, random.IntN(700), []int{1, 3, 20, 1000}[round%4])
			checkAgainstModel(t, text, strings.NewReader(text), d)
			checkAgainstModel(t, text, iotest.DataErrReader(iotest.OneByteReader(strings.NewReader(text))), d)
		}
	}
}

func TestRecordsAcrossBuffers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	d := dialectOf(t, schema.CSVOptions{})
	var b strings.Builder
	for _, size := range []int{bufferSize / 2, bufferSize - 1, 3 * bufferSize, (keptBuffers + 2) * bufferSize, bufferSize} {
		b.WriteString(randomText(random, d, bufferSize/3, 1<<30))
		b.WriteString(`"` + strings.Repeat("a line\r\n", size/8) + "\"\r\n")
	}
	checkAgainstModel(t, b.String(), strings.NewReader(b.String()), d)
}

func TestDetachedScannersGiveTheSameRecords(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, options := range dialects {
		d := dialectOf(t, options)
		text := randomText(random, d, random.IntN(bufferSize/2), 1000) + strings.Repeat("x", random.IntN(2*bufferSize)) + randomText(random, d, 5000, 1000)
		whole, s := NewScanner(strings.NewReader(text), d, roomy), NewScanner(iotest.HalfReader(strings.NewReader(text)), d, roomy)
		for ready := s.Ready(); ready != nil; ready = s.Ready() {
			part, end := s, s.Offset()+int64(len(ready))
			if len(ready) <= MostDetached {
				part = s.Detach()
			}
			for part.Offset() < end {
				got, want := part.Next(), whole.Next()
				if got.Offset != want.Offset || got.Line != want.Line || !bytes.Equal(got.Raw(), want.Raw()) || !bytes.Equal(got.Field(got.Len()-1), want.Field(want.Len()-1)) {
					t.Fatalf("%#v: got %.100q at %d, want %.100q at %d", *d, got.Raw(), got.Offset, want.Raw(), want.Offset)
				}
			}
		}
		if whole.Next() != nil || !errors.Is(s.Err(), whole.Err()) || s.Line() != whole.Line() {
			t.Errorf("%#v: ends at line %d with %v, want %d and %v", *d, s.Line(), s.Err(), whole.Line(), whole.Err())
		}
	}
}

func TestLimits(t *testing.T) {
	d := dialectOf(t, schema.CSVOptions{})
	const big = 5 * bufferSize
	for _, c := range []struct {
		name, record string
		limits       Limits
		err          error
		size         int // if it must be known
	}{
		{"at both limits", "ab,cd", Limits{Bytes: 5, Fields: 2}, nil, 0},
		{"a byte over", "ab,cde", Limits{Bytes: 5, Fields: 2}, ErrTooLong, 6},
		{"a field over", "a,b,c", Limits{Bytes: 5, Fields: 2}, ErrTooWide, 5},
		{"long, at the limit", strings.Repeat("x", big), Limits{Bytes: big, Fields: 1}, nil, 0},
		{"long, a byte over", strings.Repeat("x", big+1), Limits{Bytes: big, Fields: 1}, ErrTooLong, big + 1},
		{"just held", strings.Repeat("x", big), Limits{Bytes: 2 * big, Held: big, Fields: 1}, nil, 0},
		{"measured but not held", strings.Repeat("x", big), Limits{Bytes: 2 * big, Held: 100, Fields: 1}, ErrTooLong, big},
		{"unclosed and not held", `"` + strings.Repeat("x", big), Limits{Bytes: 2 * big, Held: 100, Fields: 1}, ErrUnclosedQuote, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := NewScanner(strings.NewReader("1\r\n"+c.record+"\r\n2\r\n"), d, c.limits)
			defer s.Close()
			for s.Next() != nil {
				continue
			}
			if s.Next() != nil || !errors.Is(s.Err(), c.err) {
				t.Fatalf("got %v, want %v", s.Err(), c.err)
			}
			if c.err == nil {
				return
			}
			head, size, _ := s.Unfinished()
			if s.Offset() != 3 || s.Line() != 1 || len(head) == 0 || !strings.HasPrefix(c.record, string(head)) || c.size > 0 && size != c.size {
				t.Errorf("the record is at %d, line %d, has %d bytes and starts %.20q", s.Offset(), s.Line(), size, head)
			}
		})
	}
}

func TestDialectRefusesACharacterWithTwoMeanings(t *testing.T) {
	for want, options := range map[string]schema.CSVOptions{
		"from 1 to 64 bytes":                      {Delimiter: strings.Repeat("|", 65), Quote: `"`},
		"QUOTECHAR must differ from DELIMITER":    {Delimiter: "'", Quote: "'"},
		"DELIMITER must differ from the line end": {Delimiter: "|", Quote: `"`, LineSeparator: "|\n"},
		"COMMENTCHAR must differ from QUOTECHAR":  {Delimiter: ",", Quote: "#", Comment: "#"},
		"one ASCII character":                     {Delimiter: ",", Quote: "«"},
	} {
		if _, err := NewDialect(options, options.Delimiter); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzScanner(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 3))
	for i, options := range dialects {
		f.Add(randomText(random, dialectOf(f, options), 200, 10), uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, dialect uint8) {
		checkAgainstModel(t, text, strings.NewReader(text), dialectOf(t, dialects[int(dialect)%len(dialects)]))
	})
}
