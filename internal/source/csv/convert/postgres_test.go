package convert

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var (
	postgresOptions = schema.CSVOptions{Delimiter: ",", Dialect: schema.PostgresCSV}
	stringType      = schema.Type{Kind: schema.String}
	pairType        = schema.Type{Kind: schema.Struct, Fields: []schema.Column{{Name: "a", Type: stringType}, {Name: "b", Type: schema.ArrayOf(stringType)}}}
	hstoreType      = schema.Type{Kind: schema.Map, Fields: []schema.Column{{Name: "key", Type: stringType}, {Name: "value", Type: stringType}}}
	postgresTypes   = []schema.Type{schema.ArrayOf(stringType), schema.ArrayOf(schema.ArrayOf(stringType)), pairType, schema.ArrayOf(pairType), hstoreType}
)

// drawPostgres returns a random value, as PostgreSQL writes it and packed.
func drawPostgres(random *rand.Rand, t schema.Type) (text string, packed []byte) {
	if t.Kind == schema.String {
		for range random.IntN(4) {
			text += []string{"a", "NULL", " ", ",", `"`, `\`, "{", "}", "(", ")", "é"}[random.IntN(11)]
		}
		return text, row.AppendBytes(nil, []byte(text))
	}
	count, open, end, null, quote := random.IntN(4), "{", "}", "NULL", `\"`
	if t.Kind == schema.Struct {
		count, open, end, null, quote = len(t.Fields), "(", ")", "", `""`
	}
	items := make([]string, count)
	for i := range items {
		member := t.Fields[i%len(t.Fields)].Type
		item, value := drawPostgres(random, member)
		switch {
		case random.IntN(5) == 0:
			item, value = null, row.AppendNull(nil)
		case t.Kind == schema.Array && member.Kind == schema.Array:
		case item == "" || item == null || strings.ContainsAny(item, ` ,"\`+open+end):
			item = `"` + strings.NewReplacer(`"`, quote, `\`, `\\`).Replace(item) + `"`
		}
		items[i], packed = item, append(packed, value...)
	}
	return open + strings.Join(items, ",") + end, row.AppendBytes(nil, packed)
}

// packQuoted packs text as a quoted field.
func packQuoted(t *testing.T, typ schema.Type, text string) (packed []byte, good bool) {
	p, scan := newPacker(t, postgresOptions, typ)
	s := scan(`"` + strings.ReplaceAll(text, `"`, `""`) + `"`)
	defer s.Close()
	packed, fault := p.Pack(nil, s.Next(), false, 0)
	return packed, fault == nil
}

func TestPostgresLiteralsComeBackAsTheirValues(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 9))
	for range 2000 {
		typ := postgresTypes[random.IntN(len(postgresTypes)-1)]
		text, want := drawPostgres(random, typ)
		if got, good := packQuoted(t, typ, text); !good || !bytes.Equal(got, want) {
			t.Fatalf("%s %s: got %q, want %q", typ, text, got, want)
		}
	}
}

// wellFormed reports whether a payload has the members that its type has.
func wellFormed(t schema.Type, payload []byte) bool {
	if payload == nil || !t.Kind.Complex() {
		return true
	}
	count := 0
	for ; len(payload) > 0; count++ {
		var member []byte
		if member, payload = row.Next(payload); !wellFormed(t.Fields[count%len(t.Fields)].Type, member) {
			return false
		}
	}
	return count%len(t.Fields) == 0 && (t.Kind != schema.Struct || count == len(t.Fields))
}

// FuzzPostgresLiterals checks that any text packs as one value of its type, which FORCE may store.
func FuzzPostgresLiterals(f *testing.F) {
	for i, seed := range []string{`[0:1]={a,"b\"",NULL}`, `{{a},{b\,}}`, `("a""",{})`, `{"(a,\"{b,c}\")"}`, `"a"=>"b", NULL=>c, a=>NULL`} {
		f.Add(seed, uint8(i))
	}
	f.Fuzz(func(t *testing.T, text string, choice uint8) {
		typ := postgresTypes[int(choice)%len(postgresTypes)]
		packed, _ := packQuoted(t, typ, text)
		if payload, rest := row.Next(packed); len(rest) > 0 || !wellFormed(typ, payload) {
			t.Fatalf("%s %q is %q", typ, text, packed)
		}
	})
}
