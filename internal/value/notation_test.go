package value

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/value/valuetest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var (
	booleanType, intType, longType = schema.Type{Kind: schema.Boolean}, schema.Type{Kind: schema.Int}, schema.Type{Kind: schema.Long}
	doubleType, binaryType         = schema.Type{Kind: schema.Double}, schema.Type{Kind: schema.Binary}
	dateType, timestampType        = schema.Type{Kind: schema.Date}, schema.Type{Kind: schema.Timestamp}
)

// notationOf takes options as "name=value;name=value".
func notationOf(tb testing.TB, options string) *Notation {
	tb.Helper()
	given := map[string]string{}
	for option := range strings.SplitSeq(options, ";") {
		if name, value, ok := strings.Cut(option, "="); ok {
			given[name] = value
		}
	}
	parsed, _, err := schema.ParseLoadOptions(given)
	if err != nil {
		tb.Fatal(err)
	}
	n, err := NewNotation(parsed.CSV)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

const bad = "bad"

func read(n *Notation, t schema.Type, text string) string {
	scalar := NewScalar(t)
	packed, p := n.Append(nil, &scalar, []byte(text))
	if p != Fine {
		return bad
	}
	payload, _ := row.Next(packed)
	return Text(t, payload)
}

func TestNotations(t *testing.T) {
	money := decimalType(9, 2)
	for _, c := range []struct {
		options string
		typ     schema.Type
		values  map[string]string
	}{
		{"locale=de", money, map[string]string{"1.349,90": "1349.90", "-,5": "-0.50", "1.250": "1250.00", "1,5e2": "150.00",
			"1.5": bad, "0.125": bad, "1234.567": bad, ".125": bad, "1.23.456": bad, "1,234.5": bad, "1,2,3": bad, "1.000.": bad, "5-": bad}},
		{"locale=en", intType, map[string]string{"1,000": "1000", "-12,345,678": "-12345678", "1,00": bad, "1,0000": bad, "1,000.0": bad, "1,00,000": bad}},
		{"locale=fr", doubleType, map[string]string{"1 234\u00a0567\u202f890,5": "1.2345678905e+09", "NaN": "NaN", "1.5": bad, "12 5": bad, "1 234\xff": bad}},
		{"cast=true", intType, map[string]string{"4.0": "4", "-0.000": "0", "1234.000": "1234", "12.00": "12", "1e3": "1000", "7-": "-7", "−7": "-7",
			"-2147483648.0": "-2147483648", "2147483648.0": bad, "12.000": bad, "12.000-": bad, "4.5": bad, "4.0000000000000000001": bad, "-7-": bad, "-": bad, "1e-1": bad}},
		{"cast=true;locale=en", intType, map[string]string{"12.000": "12", "1,200.0-": "-1200"}},
		{"cast=true;locale=de", intType, map[string]string{"12.000": "12000", "12,000": "12"}},
		{"cast=true", longType, map[string]string{"9007199254740993.0": "9007199254740993", "1e19": bad, "1e40": bad}},
		{"cast=true", doubleType, map[string]string{"14.20-": "-14.2", "−1e−2": "-0.01", "1,5": bad}},
		{"cast=true", booleanType, map[string]string{"T": "true", "Off": "false", "yes": "true", "0": "false", "TRUE": "true", "2": bad, "tr": bad, "\x11": bad}},
		{"dialect=postgres_csv", booleanType, map[string]string{"t": "true", "f": "false", "1": bad}},
		{"dialect=mysql", booleanType, map[string]string{"1": "true", "\x00": "false", "2": bad, "t": bad}},
		{"dialect=mysql", dateType, map[string]string{"0000-00-00": bad, "2024-00-00": bad}},
		{"dialect=postgres_csv", binaryType, map[string]string{`\x6869`: "hi", `\x`: "", `a \\\000\377`: "a \\\x00\xff", `\x686`: bad, `\400`: bad, `a\`: bad}},
		{"dialect=postgres_csv;binary_decoder=hex", binaryType, map[string]string{"6869": "hi"}},
		{"", timestampType, map[string]string{"1900-01-01 00:19:32+00:19:32": "1900-01-01T00:00:00.000000Z", "1900-01-01 00:00:00+0019:32": bad, "0044-03-15 12:00:00+00 BC": bad}},
		{"timestampformat=unix_seconds;timezone=Asia/Tokyo", timestampType, map[string]string{
			"1741064767.000001": "2025-03-04T05:06:07.000001Z", "-0.0000001": "1969-12-31T23:59:59.999999Z", "253402300799.9999999": "9999-12-31T23:59:59.999999Z",
			"253402300800": bad, strings.Repeat("9", 40): bad, "1.7e9": bad, "1.": bad, ".5": bad, "-": bad}},
		{"timestampformat=UNIX_MILLIS", timestampType, map[string]string{"-1": "1969-12-31T23:59:59.999000Z", "1.0": bad}},
		{"timestampformat=unix_micros;cast=true", timestampType, map[string]string{"1.0": "1970-01-01T00:00:00.000001Z", "1.5": bad}},
		{"dateformat=dd/MM/yyyy || MM/dd/yyyy||yyyy'||'D||unix_seconds;timezone=+09:00", dateType, map[string]string{
			"01/02/2024": "2024-02-01", "01/31/2024": "2024-01-31", "2024||32": "2024-02-01", "-1": "1969-12-31", "86399": "1970-01-01", "2024-01-31": bad}},
	} {
		n := notationOf(t, c.options)
		for text, want := range c.values {
			if got := read(n, c.typ, text); got != want {
				t.Errorf("%s %q under %s is %q, want %q", c.typ, text, c.options, got, want)
			}
		}
	}
}

func TestWrongFormatsAreRefused(t *testing.T) {
	for format, want := range map[string]string{"yyyy||": "empty", "unix_nanos": "unix_micros", "yyyy||HH:mm": "no year", "yyyy||YYYY": "year of the week"} {
		if _, err := NewNotation(Options{DateFormat: format}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", format, err, want)
		}
	}
}

// localize writes a plain number with a locale's marks.
func localize(plain, decimalMark, groupMark string) string {
	digits := strings.TrimLeft(plain, "+-")
	whole := len(digits) - len(strings.TrimLeft(digits, "0123456789"))
	text := strings.Replace(digits[whole:], ".", decimalMark, 1)
	for ; whole > 3 && digits[0] != '0'; whole -= 3 {
		text = groupMark + digits[whole-3:whole] + text
	}
	return plain[:len(plain)-len(digits)] + digits[:whole] + text
}

func TestALocaleChangesOnlyTheMarks(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, locale := range [][3]string{{"en", ".", ","}, {"de", ",", "."}, {"de", ",", ""}, {"sv", ",", "\u00a0"}} {
		n := notationOf(t, "locale="+locale[0])
		for range 3000 {
			plain := valuetest.RandomNumber(random)
			for _, typ := range []schema.Type{longType, doubleType, decimalType(30, 6)} {
				text := localize(plain, locale[1], locale[2])
				if got, want := read(n, typ, text), read(new(Notation), typ, plain); got != want {
					t.Fatalf("%s %q under %s is %s, want %s", typ, text, locale[0], got, want)
				}
			}
		}
	}
}

// checkCast holds CAST to big numbers: it takes every whole number that fits, and no other.
func checkCast(t *testing.T, n *Notation, text string) {
	want := bad
	if exact, ok := new(big.Rat).SetString(text); ok && exact.IsInt() && exact.Num().IsInt64() {
		want = exact.Num().String()
	}
	if got := read(n, longType, text); got != want {
		t.Fatalf("%q is %s, want %s", text, got, want)
	}
}

func TestCastLosesNothing(t *testing.T) {
	random, n := rand.New(rand.NewPCG(5, 5)), notationOf(t, "cast=true;locale=en")
	for range 20000 {
		checkCast(t, n, valuetest.RandomNumber(random))
	}
}

func TestEpochNumbersAgreeWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	seconds, millis := notationOf(t, "timestampformat=unix_seconds"), notationOf(t, "timestampformat=unix_millis")
	for range 5000 {
		nanos := int64(random.Uint64()) >> random.IntN(64)
		if text := big.NewRat(nanos, 1e9).FloatString(9); read(seconds, timestampType, text) != time.Unix(0, nanos).UTC().Format(timestampLayout) {
			t.Fatalf("%s seconds are %s", text, read(seconds, timestampType, text))
		}
		count, want := nanos>>14, bad
		if at := time.UnixMilli(count).UTC(); InRange(at) {
			want = at.Format(timestampLayout)
		}
		if got := read(millis, timestampType, fmt.Sprint(count)); got != want {
			t.Fatalf("%d milliseconds are %s, want %s", count, got, want)
		}
	}
}

func TestHints(t *testing.T) {
	for _, c := range []struct {
		typ        schema.Type
		text, want string
	}{
		{doubleType, "1,250", "it would fit LOCALE='en' (as 1250) or LOCALE='de' (as 1.25)"},
		{intType, "12.000", "it would fit LOCALE='de' (as 12000) or CAST='true' with LOCALE='en' (as 12)"},
		{doubleType, "1.234,5-", "it would fit CAST='true' with LOCALE='de'"},
		{timestampType, "1741064767089", "it would fit TIMESTAMPFORMAT='unix_millis'"},
		{dateType, "20240131", "it would fit DATEFORMAT='yyyyMMdd'"},
		{dateType, "2024年1月31日", "it would fit DATEFORMAT='yyyy年MM月dd日'"},
		{dateType, "2024-01-31T00:00:00Z", `it would fit DATEFORMAT="yyyy-MM-dd'T'HH:mm:ssXXX"`},
		{timestampType, "January 31, 2024 9:05 PM", "it would fit TIMESTAMPFORMAT='MMM dd, yyyy hh:mm a'"},
		{timestampType, "31/Jan/2024:10:20:30 -0700", "it would fit TIMESTAMPFORMAT='dd/MMM/yyyy:HH:mm:ss XXX'"},
		{timestampType, "Wed Jan 31 10:20:30 UTC 2024", "it would fit TIMESTAMPFORMAT='EEE MMM dd HH:mm:ss XXX yyyy'"},
		{timestampType, "20240131 102030.5", "it would fit TIMESTAMPFORMAT='yyyyMMdd HHmmss.SSS'"},
		{timestampType, "2024-01-31 10:20:30 CST", "it must exist"},
		{timestampType, "10:11:12", "it must exist"},
		{dateType, "45322", "it may be a spreadsheet's count of days"},
		{timestampType, "45322.5", "it may be a spreadsheet's count of days"},
		{dateType, "yyyy-mm-dd", "correct the value"},
		{timestampType, "1741064767089.0", "it would fit CAST='true' with TIMESTAMPFORMAT='unix_millis'"},
		{intType, "[1, 2]", "no option reads a list"},
		{doubleType, "m/s2", "write the number alone"},
	} {
		if got := notationOf(t, "").Hint(Malformed, c.typ, c.text); !strings.HasPrefix(got, c.want) || strings.HasPrefix(c.want, "it would") && got != c.want {
			t.Errorf("%s %q: got %q, want %q", c.typ, c.text, got, c.want)
		}
	}
}

// FuzzNotation checks that no option changes what a number without marks means, and that any text can be explained.
func FuzzNotation(f *testing.F) {
	for _, seed := range []string{"1.234,5", "−4.0", "14.20-", "1e3", `\x68`, `a\101`, "-1.5", "31 Jan 2024 1:00 pm +01:00:30"} {
		f.Add(seed)
	}
	cast := notationOf(f, "cast=true;locale=en")
	other := notationOf(f, "dialect=postgres_text;locale=fr;cast=true;dateformat=unix_millis||d.M.yy;timestampformat=unix_seconds")
	f.Fuzz(func(t *testing.T, text string) {
		if _, exponent, _ := strings.Cut(strings.ToLower(text), "e"); numeral.MatchString(text) && len(exponent) < 4 {
			checkCast(t, cast, text)
		}
		for _, typ := range []schema.Type{booleanType, intType, doubleType, decimalType(9, 2), binaryType, dateType, timestampType} {
			plain, got := read(new(Notation), typ, text), read(other, typ, text)
			if got == bad && other.Hint(Malformed, typ, text) == "" {
				t.Errorf("%s %q has no hint", typ, text)
			}
			if (typ.Kind == schema.Int || typ.Kind == schema.Double) && plain != bad && !strings.Contains(text, ".") && got != plain {
				t.Errorf("%s %q is %s, want %s", typ, text, got, plain)
			}
		}
	})
}
