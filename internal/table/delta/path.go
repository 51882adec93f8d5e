package delta

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"
)

// EncodePath makes the relative URI by which the log names a file.
func EncodePath(file string) string {
	return Escape(file, func(r rune) bool { return r == '/' || r == '=' })
}

// DecodePath undoes EncodePath. It refuses a file that lies outside the table's folder.
func DecodePath(uri string) (string, error) {
	file, err := url.PathUnescape(uri)
	if err != nil {
		return "", fmt.Errorf("the path %.200q is not a URI", uri)
	}
	first, _, _ := strings.Cut(uri, "/")
	if file = path.Clean(file); !fs.ValidPath(file) || file == "." || strings.HasSuffix(first, ":") {
		return "", fmt.Errorf("the file %.200q is not named relative to the table's folder, as carbonload requires", uri)
	}
	return file, nil
}

// Escape percent-encodes all characters but those that keep admits, and those that
// mean only themselves in a URI and in a file name.
func Escape(text string, keep func(rune) bool) string {
	var escaped strings.Builder
	escaped.Grow(len(text))
	for _, r := range text {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_' || r == '.' || keep(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, b := range []byte(string(r)) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
	}
	return escaped.String()
}
