package json_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/schema"
)

const everyKind = "id BIGINT, s STRING, price DECIMAL(38,4), ratio DOUBLE, ok BOOLEAN, a_key_longer_than_two_words STRING, " +
	"a_key_longer_than_two_lines INT, tags ARRAY<STRING>, box STRUCT<w:INT,parts:ARRAY<STRUCT<id:INT,s:STRING>>>, counts MAP<STRING,DOUBLE>"

// author writes random JSON that fits a type.
type author struct {
	*rand.Rand
	strings.Builder
	spaces []string
}

func (a *author) pick(texts ...string) string { return texts[a.IntN(len(texts))] }

func (a *author) put(text string) { a.WriteString(text + a.pick(a.spaces...)) }

func (a *author) digits(most int) string {
	text := strconv.FormatUint(a.Uint64()|1<<63, 10) + strconv.FormatUint(a.Uint64()|1<<63, 10)
	return strconv.Itoa(1+a.IntN(9)) + text[2:2+a.IntN(most)]
}

func (a *author) quote(text string) {
	quoted := []byte{'"'}
	for _, r := range text {
		if a.IntN(30) > 0 {
			one, _ := json.Marshal(string(r))
			quoted = append(quoted, one[1:len(one)-1]...)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			quoted = fmt.Appendf(quoted, a.pick(`\u%04x`, `\u%04X`), unit)
		}
	}
	a.put(string(quoted) + `"`)
}

func (a *author) list(open, closing string, count int, item func(i int)) {
	a.put(open)
	for i := range count {
		if i > 0 {
			a.put(",")
		}
		item(i)
	}
	a.put(closing)
}

func (a *author) entry(key string, t schema.Type) {
	a.quote(key)
	a.put(":")
	a.value(t)
}

func (a *author) object(members []schema.Column) {
	members = slices.Clone(members)
	if a.IntN(4) == 0 {
		members = append(members, schema.Column{Name: "extra", Type: members[a.IntN(len(members))].Type})
		a.Shuffle(len(members), func(i, j int) { members[i], members[j] = members[j], members[i] })
	}
	members = slices.DeleteFunc(members, func(schema.Column) bool { return a.IntN(10) == 0 })
	a.list("{", "}", len(members), func(i int) {
		name := members[i].Name
		a.entry(a.pick(name, name, name, strings.ToUpper(name)), members[i].Type)
	})
}

func (a *author) value(t schema.Type) {
	if a.IntN(12) == 0 {
		a.put("null")
		return
	}
	switch sign := a.pick("", "-"); t.Kind {
	case schema.Struct:
		a.object(t.Fields)
	case schema.Array:
		a.list("[", "]", a.IntN(4), func(int) { a.value(t.Fields[0].Type) })
	case schema.Map:
		a.list("{", "}", a.IntN(4), func(i int) { a.entry([]string{"K", "k", "é"}[i], t.Fields[1].Type) })
	case schema.Boolean:
		a.put(a.pick("true", "false"))
	case schema.Int:
		a.put(sign + a.digits(9))
	case schema.Long:
		a.put(sign + a.digits(18))
	case schema.Decimal, schema.Double:
		a.put(sign + a.pick("0", a.digits(8), a.digits(22)) + a.pick("", "."+a.digits(4), ".0"+a.digits(20)) + a.pick("", "", "", "e2", "E-3", "e+01"))
	default:
		words := make([]string, a.IntN(8))
		for i := range words {
			words[i] = a.pick("word", "plain text, ", "x", "é", "🌿", `"`, `\`, "\n", "\x00", "}{", "\ufffd")
		}
		a.quote(strings.Join(words, ""))
	}
}

// spell is what encoding/json makes of a value, as sourcetest would spell it.
func spell(raw json.RawMessage, t schema.Type) string {
	if raw == nil || string(raw) == "null" {
		return "NULL"
	}
	var parts []string
	var members map[string]json.RawMessage
	switch t.Kind {
	case schema.Struct:
		_ = json.Unmarshal(raw, &members)
		for _, field := range t.Fields {
			member := members[field.Name]
			if member == nil {
				member = members[strings.ToUpper(field.Name)]
			}
			parts = append(parts, spell(member, field.Type))
		}
	case schema.Map:
		_ = json.Unmarshal(raw, &members)
		for _, key := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, "<"+key+">", spell(members[key], t.Fields[1].Type))
		}
	case schema.Array:
		var elements []json.RawMessage
		_ = json.Unmarshal(raw, &elements)
		for _, element := range elements {
			parts = append(parts, spell(element, t.Fields[0].Type))
		}
	case schema.String:
		text := string(raw)
		_ = json.Unmarshal(raw, &text)
		return "<" + text + ">"
	case schema.Double:
		var number float64
		_ = json.Unmarshal(raw, &number)
		return fmt.Sprint(number)
	case schema.Decimal:
		exact, _ := new(big.Rat).SetString(string(raw))
		rounded, _ := new(big.Rat).SetString(exact.FloatString(t.Scale))
		return rounded.FloatString(t.Scale)
	default:
		return string(raw)
	}
	return "[" + strings.Join(parts, " ") + "]"
}

func TestRandomRecordsReadAsEncodingJSONReadsThem(t *testing.T) {
	spec := sourcetest.Spec(t, everyKind, nil)
	for seed := range uint64(12) {
		a := &author{Rand: rand.New(rand.NewPCG(seed, 1)), spaces: [][]string{{""}, {"", "", " ", "\t"}, {"", "\n", "\r\n  "}}[seed%3]}
		var records, want []string
		for range 1200 {
			a.Reset()
			a.object(spec.Columns)
			spelled := spell([]byte(a.String()), schema.Type{Kind: schema.Struct, Fields: spec.Columns})
			records, want = append(records, a.String()), append(want, spelled[1:len(spelled)-1])
		}
		text := []string{lines(records...), "[" + strings.Join(records, ",") + "]", strings.Join(records, "\r\n\n"), strings.Join(records, "")}[seed%4]
		f := sourcetest.MustInspect(t, spec, "in.json", text)
		all, err := f.ScanWhole(t)
		if err != nil || len(all.Kept) != len(want) {
			t.Fatalf("seed %d: %d rows, %.2v, %v", seed, len(all.Kept), spellBad(all.Bad), err)
		}
		for i := range want {
			if all.Kept[i] != want[i] {
				t.Fatalf("seed %d: %s\n got %q\nwant %q", seed, records[i], all.Kept[i], want[i])
			}
		}
		if f.File.Splittable() {
			sourcetest.RequireSameInChunks(t, f, 1000+a.Int64N(9000))
		}
	}
}

func TestDamagedLinesAreRejectedIfEncodingJSONRejectsThem(t *testing.T) {
	spec := sourcetest.Spec(t, everyKind, options{"bad_records_action": "force"})
	a := &author{Rand: rand.New(rand.NewPCG(1, 2)), spaces: []string{"", "", "", " "}}
	records := []string{`{"id":1}`}
	for range 8000 {
		a.Reset()
		a.object(spec.Columns)
		text := strings.ReplaceAll(a.String(), "}{", "")
		at := 1 + a.IntN(len(text)-1)
		if text = text[:at] + a.pick("", "0", "-", ".", "e", `"`, `\`, ",", ":", "]", "[", " ", "\t", "\x00", "\xc3") + a.pick(text[at:], text[at+1:], text[at+1:], ""); !strings.Contains(text, "}{") {
			records = append(records, text)
		}
	}
	f := sourcetest.MustInspect(t, spec, "in.json", lines(records...))
	all, err := f.ScanWhole(t)
	if err != nil || len(all.Kept) != len(records) {
		t.Fatalf("%d rows of %d, %v", len(all.Kept), len(records), err)
	}
	reasons := map[int]string{}
	for _, bad := range all.Bad {
		reasons[int(bad.Line)-1] = bad.Reason
	}
	for i, record := range records {
		if broken := reasons[i] == "not valid JSON" || reasons[i] == "a cut line"; broken == json.Valid([]byte(record)) || reasons[i] == "" && !utf8.ValidString(record) {
			t.Fatalf("%q has the reason %q", record, reasons[i])
		}
	}
	sourcetest.RequireSameInChunks(t, f, 30_011)
}

// FuzzScan checks that the cut into chunks never matters, and that what loads without a fault is JSON, record for record.
func FuzzScan(f *testing.F) {
	for _, seed := range []string{
		lines(`{"id":1,"s":"a\n","price":1.5}`, `{"box":{"parts":[{"s":"é"}],"w":1},"counts":{"a":1e3},"x":[null]}`, `{"tags":`, `{}`),
		"[\n {\"ok\": true},\n {\"ratio\": -0.25}\n]", "{\n \"id\": 1\n}{\"s\":[]}\r\n",
	} {
		f.Add([]byte(seed), uint8(7))
	}
	spec := sourcetest.Spec(f, everyKind, nil)
	f.Fuzz(func(t *testing.T, text []byte, chunks uint8) {
		file, err := sourcetest.Inspect(t, spec, "in.json", string(text))
		if err != nil {
			return
		}
		if file.File.Splittable() {
			sourcetest.RequireSameInChunks(t, file, 1+file.File.Size/(1+int64(chunks%16)))
		}
		all, err := file.ScanWhole(t)
		if err != nil || len(all.Bad) > 0 || text[0] >= 0xfe {
			return
		}
		text = bytes.ReplaceAll(text, []byte("\ufeff"), nil)
		var records []json.RawMessage
		if json.Unmarshal(text, &records) != nil {
			for decoder := json.NewDecoder(bytes.NewReader(text)); len(bytes.Trim(text[decoder.InputOffset():], " \t\r\n")) > 0; {
				records = append(records, nil)
				if err := decoder.Decode(&records[len(records)-1]); err != nil {
					t.Fatalf("%q was accepted: %v", text, err)
				}
			}
		}
		if len(records) != len(all.Kept) || !utf8.Valid(text) {
			t.Fatalf("%q gave %q", text, all.Kept)
		}
	})
}
