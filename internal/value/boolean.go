package value

import (
	"bytes"
	"maps"

	"github.com/carbonload/carbonload/pkg/schema"
)

var (
	castTruths     = map[string]int64{"t": 1, "f": 0, "y": 1, "n": 0, "yes": 1, "no": 0, "on": 1, "off": 0, "1": 1, "0": 0}
	postgresTruths = map[string]int64{"t": 1, "f": 0}
	mySQLTruths    = map[string]int64{"1": 1, "0": 0, "\x01": 1, "\x00": 0} // the bytes are those of a BIT(1)
)

func truthsOf(options *Options) map[string]int64 {
	truths := map[string]int64{}
	switch {
	case IsPostgres(options.Dialect):
		maps.Copy(truths, postgresTruths)
	case options.Dialect == schema.MySQL:
		maps.Copy(truths, mySQLTruths)
	}
	if options.Cast {
		maps.Copy(truths, castTruths)
	}
	return truths
}

func (n *Notation) parseBoolean(text []byte) (int64, Problem) {
	var word [3]byte
	switch {
	case string(text) == "true" || len(text) == 4 && bytes.EqualFold(text, []byte("true")):
		return 1, Fine
	case string(text) == "false" || len(text) == 5 && bytes.EqualFold(text, []byte("false")):
		return 0, Fine
	case len(text) > len(word):
		return 0, Malformed
	}
	for i, c := range text {
		if word[i] = c; 'A' <= c && c <= 'Z' {
			word[i] |= 0x20
		}
	}
	truth, ok := n.truths[string(word[:len(text)])]
	return truth, unless(ok, Malformed)
}
