package source

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
)

// FindEncoding looks up an IANA or WHATWG name. It returns nil for UTF-8.
func FindEncoding(name string) (encoding.Encoding, error) {
	if name == "" {
		return nil, nil
	}
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", "")} { // Latin-1 is registered as latin1
		found, _ := ianaindex.IANA.Encoding(spelling)
		if found == nil {
			found, _ = htmlindex.Get(spelling)
		}
		if found == unicode.UTF8 {
			return nil, nil
		}
		if found != nil && found != encoding.Replacement {
			return found, nil
		}
	}
	return nil, fmt.Errorf("ENCODING %q is not known; give an IANA name such as UTF-16LE, windows-1252, ISO-8859-1, GBK or Shift_JIS", name)
}
