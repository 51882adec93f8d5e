package csv_test

import (
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// compressedItems gives, for each extension, two members that together hold itemRows.
func compressedItems(t *testing.T) map[string][2]string {
	const first, second = "id,item\n1,nut\n", "2,bolt\n"
	encoder, err := zstd.NewWriter(nil)
	// Go has no bzip2 writer.
	bzipFirst, firstErr := hex.DecodeString("425a68393141592653597c05a333000003d9800010000420000623060020002203269a10030de24217aa997e2ee48a70a120f80b4666")
	bzipSecond, secondErr := hex.DecodeString("425a6839314159265359050518ad0000015980001000041000100484002000220c9b421801a6428bb9229c284802828c5680")
	if err := errors.Join(err, firstErr, secondErr); err != nil {
		t.Fatal(err)
	}
	return map[string][2]string{
		".GZ":  {sourcetest.Gzip(first), sourcetest.Gzip(second)},
		".bz2": {string(bzipFirst), string(bzipSecond)},
		".zst": {string(encoder.EncodeAll([]byte(first), nil)), string(encoder.EncodeAll([]byte(second), nil))},
	}
}

func TestCompressedFilesAreReadWholeOrNotAtAll(t *testing.T) {
	spec := sourcetest.Spec(t, itemColumns, sourcetest.Options{"bad_records_action": "force"})
	for extension, members := range compressedItems(t) {
		path, whole := filepath.Join(t.TempDir(), "data.csv"+extension), members[0]+members[1]
		load := func(stored string) ([]string, error) {
			f, err := sourcetest.InspectPath(t, stores.New(), spec, sourcetest.Save(t, path, stored))
			if err != nil {
				return nil, err
			}
			all, err := f.ScanWhole(t)
			return all.Kept, err
		}
		if rows, err := load(whole); err != nil || !slices.Equal(rows, itemRows) {
			t.Errorf("%s: got %q, %v", extension, rows, err)
		}
		refused := []string{"id,item\n1,nut\n", whole + "x", whole + "trailing text"}
		for size := 1; size < len(whole); size++ {
			if size != len(members[0]) { // no format can tell that a whole member is missing
				refused = append(refused, whole[:size])
			}
			damaged := []byte(whole)
			damaged[size] ^= 0x10
			if rows, err := load(string(damaged)); err == nil && !slices.Equal(rows, itemRows) {
				t.Errorf("%s damaged at byte %d: got %q", extension, size, rows)
			}
		}
		for _, stored := range refused {
			if rows, err := load(stored); err == nil || failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), path) {
				t.Errorf("%s with %d of %d bytes: got %q, %v", extension, len(stored), len(whole), rows, err)
			}
		}
	}
}

func TestDamageFarIntoAStreamFailsTheScan(t *testing.T) {
	whole := sourcetest.Gzip("id,item\n" + strings.Repeat("1,nut\n", 100_000))
	_, err := sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, nil), "data.gz", whole[:len(whole)-1]).ScanWhole(t)
	if _, ok := errors.AsType[*source.FormatError](err); !ok || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v", err)
	}
}

func TestEncodings(t *testing.T) {
	for _, c := range []struct {
		name     string
		encoding encoding.Encoding
		word     string
		broken   string // bytes that the encoding has no meaning for
	}{
		{"Latin-1", charmap.ISO8859_1, "crème", ""},
		{"cp1252", charmap.Windows1252, "5 €", "\x81"},
		{"gbk", simplifiedchinese.GBK, "螺丝億", "\xff"}, // the last character ends in the byte of a bar
		{"Shift_JIS", japanese.ShiftJIS, "ポンプ", "\xfd"},
		{"UTF-16", unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "😀\uFFFD", "\x00\xdc"},
		{"UTF-16", unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "😀\uFFFD", "\xdc\x00"},
		{"utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), "😀", "\x00\xdc"},
		{"UTF-8", unicode.UTF8BOM, "crème\uFFFD", "\xe9"},
	} {
		encode := func(text string) string {
			encoded, err := c.encoding.NewEncoder().String(text)
			if err != nil {
				t.Fatal(err)
			}
			return encoded
		}
		// after returns the encoding of text that does not start the file.
		after := func(text string) string { return encode("a" + text)[len(encode("a")):] }
		const rows = 3000
		badNumber, badBytes := after("x|"+c.word+"\r\n"), after("2|")+c.broken
		text := encode("Stock\nid|item\n"+strings.Repeat("1|"+c.word+"\n", rows)) + badNumber
		wantBad := []string{badNumber}
		if c.broken != "" {
			text, wantBad = text+badBytes, append(wantBad, badBytes+after("\n"))
		}
		spec := sourcetest.Spec(t, itemColumns, sourcetest.Options{"encoding": c.name})
		for name, stored := range map[string]string{"data.csv": text, "data.csv.gz": sourcetest.Gzip(text)} {
			f := sourcetest.MustInspect(t, spec, name, stored)
			all, err := f.ScanWhole(t)
			if err != nil || !slices.Equal(all.Kept, slices.Repeat([]string{"1 <" + c.word + ">"}, rows)) || len(all.Bad) != len(wantBad) {
				t.Fatalf("%s %s: %d rows, %d faults, %v", c.name, name, len(all.Kept), len(all.Bad), err)
			}
			if f.File.Splittable() != (c.name == "UTF-8" && name == "data.csv") {
				t.Errorf("%s %s: splittable is %v", c.name, name, f.File.Splittable())
			}
			saved, err := f.Reader.Header(t.Context(), f.File)
			if err != nil {
				t.Fatal(err)
			}
			for i, bad := range all.Bad {
				if saved = append(saved, bad.Raw...); string(bad.Raw) != wantBad[i] || bad.Line != int64(rows+3+i) || i == 1 && !strings.Contains(bad.Hint, "ENCODING") {
					t.Errorf("%s %s: got %+v, want the bytes %q", c.name, name, bad, wantBad[i])
				}
			}
			// What REDIRECT saves must load, once the table admits it.
			again, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id STRING, item STRING", sourcetest.Options{"encoding": c.name}), "saved.csv", string(saved))
			if err != nil || !slices.Equal(again.Kept, []string{"<x> <" + c.word + ">"}) {
				t.Errorf("%s %s: the saved records give %q, %v", c.name, name, again.Kept, err)
			}
		}
	}
}
