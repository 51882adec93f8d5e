package value

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"

	"github.com/carbonload/carbonload/pkg/row"
)

func (n *Notation) appendBinary(dst, text []byte) ([]byte, Problem) {
	start := len(dst)
	var err error
	switch decoder := n.options.BinaryDecoder; {
	case decoder == "hex":
		dst, err = hex.AppendDecode(append(dst, 0), text)
	case decoder == "base64":
		dst, err = base64.RawStdEncoding.AppendDecode(append(dst, 0), bytes.TrimRight(text, "=\r\n"))
	case !IsPostgres(n.options.Dialect):
		return row.AppendBytes(dst, text), Fine
	case bytes.HasPrefix(text, []byte(`\x`)):
		dst, err = hex.AppendDecode(append(dst, 0), text[2:])
	default:
		return appendEscapedBytea(dst, text)
	}
	return Seal(dst, start), unless(err == nil, Malformed)
}

// appendEscapedBytea reads PostgreSQL's older form, in which a backslash precedes another or three octal digits.
func appendEscapedBytea(dst, text []byte) ([]byte, Problem) {
	start := len(dst)
	dst = append(dst, 0)
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		switch dst = append(dst, plain...); {
		case !escaped:
			return Seal(dst, start), Fine
		case len(rest) > 0 && rest[0] == '\\':
			dst, text = append(dst, '\\'), rest[1:]
		case len(rest) >= 3 && rest[0]-'0' < 4 && rest[1]-'0' < 8 && rest[2]-'0' < 8:
			dst, text = append(dst, (rest[0]-'0')<<6|(rest[1]-'0')<<3|(rest[2]-'0')), rest[3:]
		default:
			return dst, Malformed
		}
	}
}
