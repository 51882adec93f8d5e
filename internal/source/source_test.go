package source_test

import (
	"context"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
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
		".GZ":  {gzipped(first), gzipped(second)},
		".bz2": {string(bzipFirst), string(bzipSecond)},
		".zst": {string(encoder.EncodeAll([]byte(first), nil)), string(encoder.EncodeAll([]byte(second), nil))},
	}
}

func TestCompressedFilesAreReadWholeOrNotAtAll(t *testing.T) {
	spec := csvSpec(t, itemColumns, loadOptions{"bad_records_action": "force"})
	for extension, members := range compressedItems(t) {
		path, whole := filepath.Join(t.TempDir(), "data.csv"+extension), members[0]+members[1]
		load := func(stored string) ([]string, error) {
			f, err := inspectPath(t, stores.New(), spec, saveText(t, path, stored))
			if err != nil {
				return nil, err
			}
			all, err := f.scanWhole(t)
			return all.rows, err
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
	whole := gzipped("id,item\n" + strings.Repeat("1,nut\n", 100_000))
	_, err := mustInspect(t, csvSpec(t, itemColumns, nil), "data.gz", whole[:len(whole)-1]).scanWhole(t)
	if _, ok := errors.AsType[*source.FormatError](err); !ok || !strings.Contains(err.Error(), "cut off") {
		t.Errorf("got %v", err)
	}
}

func TestACancelledScanLeavesNoGoroutine(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	f := mustInspect(t, csvSpec(t, itemColumns, nil), "data.gz", gzipped("id,item\n"+strings.Repeat("1,nut\n", 500_000)))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := f.reader.Scan(ctx, f.file, source.Split{End: f.file.Size, Progress: func(int64) { cancel() }}, discardSink{})
	if !errors.Is(err, context.Canceled) {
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
		spec := csvSpec(t, itemColumns, loadOptions{"encoding": c.name})
		for name, stored := range map[string]string{"data.csv": text, "data.csv.gz": gzipped(text)} {
			f := mustInspect(t, spec, name, stored)
			all, err := f.scanWhole(t)
			if err != nil || !slices.Equal(all.rows, slices.Repeat([]string{"1 <" + c.word + ">"}, rows)) || len(all.bad) != len(wantBad) {
				t.Fatalf("%s %s: %d rows, %d faults, %v", c.name, name, len(all.rows), len(all.bad), err)
			}
			if f.file.Splittable() != (c.name == "UTF-8" && name == "data.csv") {
				t.Errorf("%s %s: splittable is %v", c.name, name, f.file.Splittable())
			}
			saved, err := f.reader.Header(t.Context(), f.file)
			if err != nil {
				t.Fatal(err)
			}
			for i, bad := range all.bad {
				if saved = append(saved, bad.Raw...); string(bad.Raw) != wantBad[i] || bad.Line != int64(rows+3+i) || i == 1 && !strings.Contains(bad.Hint, "ENCODING") {
					t.Errorf("%s %s: got %+v, want the bytes %q", c.name, name, bad, wantBad[i])
				}
			}
			// What REDIRECT saves must load, once the table admits it.
			again, _, err := loadText(t, csvSpec(t, "id STRING, item STRING", loadOptions{"encoding": c.name}), "saved.csv", string(saved))
			if err != nil || !slices.Equal(again.rows, []string{"<x> <" + c.word + ">"}) {
				t.Errorf("%s %s: the saved records give %q, %v", c.name, name, again.rows, err)
			}
		}
	}
}
