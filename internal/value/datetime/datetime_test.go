package datetime

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

const shown = "2006-01-02 15:04:05.999999"

// show spells a parsed moment in UTC, or gives "" for one that was refused.
func show(m Moment, ok bool, zone *Zone) string {
	if !ok {
		return ""
	}
	micros, ok := m.Timestamp(zone)
	if !ok {
		return ""
	}
	return time.UnixMicro(micros).UTC().Format(shown)
}

func TestISOTimestamps(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-29":                    "2024-02-29 00:00:00",
		"2024-2-9 1:02":                 "2024-02-09 01:02:00",
		"2024-02-29T23:59:59":           "2024-02-29 23:59:59",
		"1969-12-31 23:59:59.5":         "1969-12-31 23:59:59.5",
		"2024-01-31 10:00:00,123456789": "2024-01-31 10:00:00.123456",
		"2024-01-31T10:00:00Z":          "2024-01-31 10:00:00",
		"2024-01-31T10:00+05:30":        "2024-01-31 04:30:00",
		"2024-01-31 23:00:00.25 -0800":  "2024-02-01 07:00:00.25",
		"2024-01-31 10:00:00 UTC":       "2024-01-31 10:00:00",
		"1582-10-10 12:00:00":           "1582-10-10 12:00:00",
		"0001-01-01 00:00:00":           "0001-01-01 00:00:00",
		"9999-12-31 23:59:59.999999":    "9999-12-31 23:59:59.999999",

		"": "", "2023-02-29": "", "1900-02-29": "", "0000-01-01": "", "24-01-31": "", "2024/01/31": "",
		"2024-01-31 24:00:00": "", "2024-01-31 10:00:60": "", "2024-01-31 10": "", "2024-01-31 10:00:00.": "",
		"2024-01-31 10:00:00 PM": "", "2024-01-31 10:00:00+19:00": "", "2024-01-31 10:00.5": "",
		"9999-12-31 23:00:00-05:00": "", "0001-01-01 00:00:00+01:00": "",
	} {
		m, ok := ParseTimestamp([]byte(text))
		if got := show(m, ok, nil); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestDatesAgreeWithTheStandardLibrary(t *testing.T) {
	var text []byte
	for days := int64(firstDay); days <= lastDay; days += 11 {
		text = time.Unix(days*secondsPerDay, 0).UTC().AppendFormat(text[:0], time.DateOnly)
		if got, ok := ParseDate(text); !ok || got != days {
			t.Fatalf("%s is day %d (%v), want %d", text, got, ok, days)
		}
	}
	// Every wrong byte in every place must be seen by the code that reads eight at once.
	for at := range fullDateTimeSize {
		for c := range 256 {
			text = []byte("2024-02-19 13:45:09")
			text[at] = byte(c)
			want, err := time.Parse(time.DateTime, string(text))
			m, ok := fullDateTime(text)
			if wantOK := err == nil && (c != ' ' || at == 10) || at == 10 && c == 'T'; ok != wantOK || ok && err == nil && show(m, ok, nil) != want.Format(shown) {
				t.Fatalf("%q is %q (%v), want %v (%v)", text, show(m, ok, nil), ok, want, err)
			}
		}
	}
}

var patternCases = []struct{ pattern, text, want string }{
	{"dd/MM/yyyy", "31/01/2024", "2024-01-31 00:00:00"},
	{"yyyy/MM/dd", "2015/7/3", "2015-07-03 00:00:00"},
	{"yyyy/MM/dd", "2015/7/3 10:00", ""},
	{"yyyy/MM/dd", "15/7/3", ""},
	{"MM/dd/yyyy", "31/01/2024", ""},
	{"yyyyMMdd", "20240131", "2024-01-31 00:00:00"},
	{"yyyyMMdd", "2024111", ""},
	{"yyyyMMddHHmmssSSS", "20240131102030045", "2024-01-31 10:20:30.045"},
	{"dd.MM.yy", "01.02.49", "2049-02-01 00:00:00"},
	{"dd.MM.yy", "01.02.50", "1950-02-01 00:00:00"},
	{"dd-MMM-yyyy", "05-SEP-2024", "2024-09-05 00:00:00"},
	{"ddMMMyyyy", "5Sep2024", "2024-09-05 00:00:00"},
	{"EEEE, MMMM d, yyyy", "Thursday, February 29, 2024", "2024-02-29 00:00:00"},
	{"EEE d MMM yyyy", "Fri 29 Feb 2024", ""},
	{"yyyy-DDD", "2024-366", "2024-12-31 00:00:00"},
	{"yyyy-DDD", "2023-366", ""},
	{"yyyy-MM", "2024-03", "2024-03-01 00:00:00"},
	{"yyyy年M月d日", "2024年1月31日", "2024-01-31 00:00:00"},
	{"M/d/yyyy h:mm a", "1/2/2024 12:05 AM", "2024-01-02 00:05:00"},
	{"M/d/yyyy h:mm a", "1/2/2024 12:05 pm", "2024-01-02 12:05:00"},
	{"M/d/yyyy h:mm a", "1/2/2024 13:05 PM", ""},
	{"yyyy-MM-dd kk", "2024-01-02 24", "2024-01-02 00:00:00"},
	{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", "2024-01-02T03:04:05.5+08:00", "2024-01-01 19:04:05.5"},
	{"yyyy-MM-dd HH:mm z", "2024-01-02 03:04 GMT-1", "2024-01-02 04:04:00"},
	{"yyyy-MM-dd HH:mm z", "2024-01-02 03:04 CST", ""},
	{"yyyy-MM-dd H 'o''clock'", "2024-01-02 3 o'clock", "2024-01-02 03:00:00"},
	{"HH:mm:ss", "03:04:05", "1970-01-01 03:04:05"},
}

func TestPatterns(t *testing.T) {
	for _, c := range patternCases {
		p, err := Compile(c.pattern)
		if err != nil {
			t.Fatalf("%s: %v", c.pattern, err)
		}
		m, ok := p.Parse([]byte(c.text))
		if got := show(m, ok, nil); got != c.want {
			t.Errorf("%q under %s is %q, want %q", c.text, c.pattern, got, c.want)
		}
	}
}

func TestTrapsAreRefusedWithTheFix(t *testing.T) {
	for pattern, fix := range map[string]string{
		"YYYY-MM-dd":             "yyyy",
		"yyyy-mm-dd":             "write MM",
		"yyyy-MM-DD":             "write dd",
		"yyyy-MM-dd hh:mm:ss":    "write HH",
		"yyyy-MM-dd HH:MM:ss":    "mm the minute",
		"yyyy-mm-dd HH:mm:ss":    "MM is the month",
		"yyyy-MM-dd HH:mm:SS":    "write ss",
		"yyyy-MM-dd HH:mm a":     "write hh",
		"yyyy-MM-ddTHH:mm:ss":    "'T'",
		"yyyy-MM-dd'T":           "never closed",
		"MM-dd":                  "add yyyy",
		"yyyy-dd":                "add MM",
		"%Y-%m-%d":               "Java pattern",
		"2006-01-02":             "add yyyy",
		"yyyy-MM-dd HH:mm:ss ss": "repeats",
	} {
		if _, err := Compile(pattern); err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%s: got %v, want %q", pattern, err, fix)
		}
	}
}

func TestZones(t *testing.T) {
	for _, c := range []struct{ zone, text, want string }{
		{"", "2024-06-01 12:00:00", "2024-06-01 12:00:00"},
		{"+05:30", "2024-06-01 12:00:00", "2024-06-01 06:30:00"},
		{"GMT+8", "2024-06-01 12:00:00", "2024-06-01 04:00:00"},
		{"Asia/Shanghai", "2024-06-01 12:00:00Z", "2024-06-01 12:00:00"},
		{"America/New_York", "2024-03-10 02:30:00", "2024-03-10 07:30:00"}, // skipped
		{"America/New_York", "2024-11-03 01:30:00", "2024-11-03 05:30:00"}, // repeated
		{"America/New_York", "2024-11-03 02:00:00", "2024-11-03 07:00:00"},
	} {
		zone, err := LoadZone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		m, ok := ParseTimestamp([]byte(c.text))
		if got := show(m, ok, zone); got != c.want {
			t.Errorf("%s in %q is %q, want %q", c.text, c.zone, got, c.want)
		}
	}
	for _, name := range []string{"Local", "Mars/Olympus", "+25:00", "../UTC"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q is taken for a zone", name)
		}
	}
}

func TestZonesAgreeWithTheStandardLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range []string{"Europe/Dublin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "Africa/Casablanca", "America/Los_Angeles"} {
		location, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		zone := tabulate(location)
		for i := range 5000 {
			seconds := random.Int64N([]int64{1 << 32, (lastDay - 2) * secondsPerDay}[i%2]) - 1<<30
			_, offset := time.Unix(seconds, 0).In(location).Zone()
			if _, before := time.Unix(seconds-secondsPerDay, 0).In(location).Zone(); before > offset {
				continue // the local time may be a repeated one
			}
			if got := zone.offset(seconds + int64(offset)); got != int64(offset) {
				t.Fatalf("%s at %v: offset %d, want %d", name, time.Unix(seconds, 0).UTC(), got, offset)
			}
		}
	}
}

// layouts holds patterns together with their spelling for package time.
var layouts = map[string]string{
	"yyyy-MM-dd HH:mm:ss.SSSSSS":              "2006-01-02 15:04:05.000000",
	"yyyyMMddHHmmss.SSSSSSZ":                  "20060102150405.000000-0700",
	"EEE, d MMMM yyyy h:m:s.S a XXX":          "Mon, 2 January 2006 3:4:5.000000 PM Z07:00",
	"yyyy/DDD 'at' HH.mm.ss,SSSSSSSSS":        "2006/002 at 15.04.05,000000000",
	"dd-MMM-uuuu hh:mm:ss.SSSSSSa '('EEEE')'": "02-Jan-2006 03:04:05.000000pm (Monday)",
}

// FuzzPattern checks that no pattern or text gives a moment that cannot be,
// and that any instant survives being written and read.
func FuzzPattern(f *testing.F) {
	for i, c := range patternCases {
		f.Add(c.pattern, c.text, uint64(i)*0x9e3779b97f4a7c15)
	}
	const day = secondsPerDay * microsPerSecond
	f.Fuzz(func(t *testing.T, pattern, text string, instant uint64) {
		check := func(m Moment, ok bool) {
			if ok && (m.Days < firstDay || m.Days > lastDay || m.Micros < 0 || m.Micros >= day || max(m.Offset, -m.Offset) > 18*3600) {
				t.Fatalf("%q under %q or ISO 8601 is %+v", text, pattern, m)
			}
		}
		check(ParseTimestamp([]byte(text)))
		if days, ok := ParseDate([]byte(text)); ok {
			if want, err := time.Parse("2006-1-2", text); err != nil || want.Unix() != days*secondsPerDay {
				t.Fatalf("%q is day %d, want %v (%v)", text, days, want, err)
			}
		}
		if p, err := Compile(pattern); err == nil {
			check(p.Parse([]byte(text)))
		}
		want := time.UnixMicro(int64(instant%((lastDay-firstDay+1)*day)) + firstDay*day).UTC()
		for pattern, layout := range layouts {
			p, err := Compile(pattern)
			if err != nil {
				t.Fatal(err)
			}
			if m, ok := p.Parse([]byte(want.Format(layout))); show(m, ok, nil) != want.Format(shown) {
				t.Fatalf("%q under %s is %q", want.Format(layout), pattern, show(m, ok, nil))
			}
		}
	})
}

func BenchmarkTimestamp(b *testing.B) {
	text := []byte("2024-01-31 10:20:30")
	b.Run("ISO", func(b *testing.B) {
		for b.Loop() {
			ParseTimestamp(text)
		}
	})
	b.Run("pattern", func(b *testing.B) {
		p, err := Compile("yyyy-MM-dd HH:mm:ss")
		if err != nil {
			b.Fatal(err)
		}
		for b.Loop() {
			p.Parse(text)
		}
	})
}

func TestFractionsOfEveryLength(t *testing.T) {
	const start, decimals = "2024-01-31 10:20:30", "908172635"
	for count := range len(decimals) + 1 {
		for _, rest := range []string{"." + decimals[:count], "." + decimals[:count] + "Z", "." + decimals[:count] + "x", ":" + decimals[:count]} {
			want, err := time.Parse(time.DateTime, start+strings.TrimSuffix(rest, "Z"))
			moment, ok := ParseTimestamp([]byte(start + rest))
			if got, _ := moment.Timestamp(nil); ok != (err == nil) || ok && got != want.UnixMicro() {
				t.Errorf("%q: got %d, %v, want %v", rest, got, ok, want)
			}
		}
	}
}
