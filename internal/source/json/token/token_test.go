package token_test

import (
	"encoding/json"
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source/json/token"
)

// scan passes a whole text. The slack holds what would complete many a cut one.
func scan(text []byte) *token.Scanner {
	s := &token.Scanner{Text: slices.Concat(text, []byte{0}, slices.Repeat([]byte(`"`), token.Slack-1))}
	if end := s.Space(s.Value(s.Space(0), 10_000)); end != s.End() {
		s.Fail(token.WantEnd, end)
	}
	return s
}

func FuzzScanner(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,{}],"b\u00e9":"\ud83c\udf3f\n"}`, ` [ ] `, `"é\u007f` + "\x7f" + `!#[]"`, `"\ud83c\u0041"`, `"\udf3f"`,
		`01`, `1.`, `.5`, `-`, `+1`, `1e`, `[1,]`, `{"a":1,}`, `{"a"}`, `{a:1}`, `[}`, `nul`, `"\x"`, `"\u12g4"`, "\"\t\"", "\"\xff\"", "\f1", "1\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		s := scan(text)
		if valid := s.Error == token.None; valid != json.Valid(text) {
			t.Fatalf("%q: %v at %d", text, s.Error, s.ErrorAt)
		} else if !valid {
			return
		}
		if flawed := !utf8.Valid(text); flawed && s.Flaw == token.None || !flawed && s.Flaw == token.InvalidUTF8 {
			t.Fatalf("%q has the flaw %q", text, s.Flaw)
		}
		var want string
		if last := len(text) - 1; text[0] == '"' && text[last] == '"' && utf8.Valid(text) && json.Unmarshal(text, &want) == nil {
			if got := token.AppendUnescaped(nil, text[1:last]); string(got) != want {
				t.Fatalf("%q is %q, want %q", text, got, want)
			}
		}
		for size := range min(len(text), 200) {
			if cut := scan(text[:size]); cut.Error != token.None && cut.ErrorAt != size {
				t.Fatalf("%q is only cut, but: %v at %d", text[:size], cut.Error, cut.ErrorAt)
			}
		}
	})
}
