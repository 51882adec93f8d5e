package spell_test

import (
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/console/spell"
)

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSafe(t *testing.T) {
	for text, want := range map[string]string{
		`C:\plain "text"`:          `C:\plain "text"`,
		"数据 é \ufffd":              "数据 é \ufffd",
		"a\u200db":                 "a\u200db",
		"\x1b[2Jgone\a":            `\x1b[2Jgone\a`,
		"one\r\ntwo\t\x7f":         `one\r\ntwo\t\x7f`,
		"\u009b31m \u202eup\u2028": `\u009b31m \u202eup\u2028`,
		"caf\xe9":                  `caf\xe9`,
	} {
		equal(t, spell.Safe(text), want)
	}
}

func TestNumbers(t *testing.T) {
	equal(t, spell.Count(1, "row"), "1 row")
	equal(t, spell.Count(1_032_000, "row"), "1,032,000 rows")
	equal(t, spell.Size(1023), "1023 B")
	equal(t, spell.Size(1<<20-1), "1.0 MB")
	equal(t, spell.List(strings.Split("abcdefghijkl", "")), "a, b, c, d, e, f, g, h, i, j and 2 more")
}
