package csv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/carbonload/carbonload/internal/source"
)

// encodingAdvice names the encoding of a file whose decoded text starts with head, if it is plainly another.
func (f *format) encodingAdvice(head []byte) string {
	starts := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
	if starts(utf32Mark) || starts("\x00\x00\xfe\xff") {
		return "it is in UTF-32, which ENCODING does not offer; save it as UTF-8"
	}
	if len(head) >= 8 && f.options.Delimiter != "\x00" {
		for i, name := range []string{"UTF-16BE", "UTF-16LE"} {
			if head[i]|head[i+2]|head[i+4]|head[i+6] == 0 && head[1-i] != 0 {
				return fmt.Sprintf("every other byte of its start is zero; set ENCODING='%s'", name)
			}
		}
	}
	return ""
}

// decoder returns a transformer from ENCODING to UTF-8. A byte order mark has the last word.
func (f *format) decoder() transform.Transformer {
	return unicode.BOMOverride(f.encoding.NewDecoder())
}

// decode returns a file's text as UTF-8, reading so many bytes at a time.
func (f *format) decode(stream io.Reader, readSize int) io.Reader {
	if f.encoding == nil {
		return stream
	}
	return transform.NewReader(bufio.NewReaderSize(stream, readSize), f.decoder())
}

const (
	utf8Mark  = "\xef\xbb\xbf"
	utf32Mark = "\xff\xfe\x00\x00"
)

func hasUTF16Mark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xfe\xff")) || bytes.HasPrefix(head, []byte("\xff\xfe")) && !bytes.HasPrefix(head, []byte(utf32Mark))
}

var markedEncodings = map[string]encoding.Encoding{
	utf8Mark:   unicode.UTF8,
	"\xff\xfe": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"\xfe\xff": unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
}

// originals finds the bytes that parts of a file's text were decoded from, since bytes
// that could not be decoded cannot be encoded back. It decodes the file a second time, only
// as far as it is asked, into a buffer that ends exactly where the part does.
type originals struct {
	stream   *bufio.Reader
	decoder  transform.Transformer
	encoding encoding.Encoding
	mark     []byte // the file's byte order mark, if any
	at       int64  // the offset in the text
	text     [4096]byte
	found    []byte
}

func (f *format) originals(stream io.Reader) *originals {
	o := &originals{stream: bufio.NewReaderSize(stream, source.StreamBuffer), decoder: f.decoder(), encoding: f.encoding}
	for mark, marked := range markedEncodings {
		if head, _ := o.stream.Peek(len(mark)); string(head) == mark {
			o.mark, o.encoding = []byte(mark), marked
		}
	}
	return o
}

// between returns the original of the text in [start, end), which follows any asked for before.
func (o *originals) between(start, end int64) ([]byte, error) {
	o.found = o.found[:0]
	for o.at < end {
		stop := end
		if o.at < start {
			stop = start
		}
		encoded, readErr := o.stream.Peek(len(o.text))
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return nil, readErr
		}
		made, used, err := o.decoder.Transform(o.text[:min(stop-o.at, int64(len(o.text)))], encoded, readErr != nil)
		if made == 0 && used == 0 {
			return nil, errors.Join(errors.New("the original bytes of a record were not found"), err)
		}
		if o.at >= start {
			o.found = append(o.found, encoded[:used]...)
		}
		o.at += int64(made)
		if _, err := o.stream.Discard(used); err != nil {
			return nil, err
		}
	}
	if start == 0 {
		return bytes.TrimPrefix(o.found, o.mark), nil
	}
	return o.found, nil
}

// encode returns text as the file would hold it, or nil if it could not.
func (o *originals) encode(text []byte) []byte {
	encoder := o.encoding.NewEncoder()
	// Some encoders start with a byte order mark: the part of their output that does not grow with the text.
	one, _ := encoder.Bytes([]byte(" "))
	two, _ := encoder.Bytes([]byte("  "))
	encoded, err := encoder.Bytes(text)
	if err != nil {
		return nil
	}
	return encoded[min(len(encoded), 2*len(one)-len(two)):]
}
