package csv_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func numberedItems(count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%d,name %d\n", i, i*7919)
	}
	return text.String()
}

// anyText are options under which any bytes that are taken for text become rows.
var anyText = sourcetest.Options{"header": "false", "bad_records_action": "force"}

const textColumns = "id STRING, item STRING"

func TestCompressedBytesNeverBecomeRows(t *testing.T) {
	for _, options := range []sourcetest.Options{anyText, anyText.With("encoding", "Latin-1")} {
		spec := sourcetest.Spec(t, textColumns, options)
		for _, count := range []int{2, 2000} {
			for extension, compress := range compressors {
				stored := compress(numberedItems(count))
				all, _, err := sourcetest.Load(t, spec, "data.csv"+extension, stored)
				if err != nil || len(all.Kept) != count || all.Kept[1] != "<1> <name 7919>" || len(all.Bad) > 0 {
					t.Errorf("%s: %d rows and %d bad records, %v", extension, len(all.Kept), len(all.Bad), err)
				}
				for name, stored := range map[string]string{"000000_0": stored, "twice.gz": sourcetest.Gzip(stored), "data.csv.br": stored} {
					if extension == ".gz" && name == "000000_0" {
						continue // gzip is known by its first bytes
					}
					all, _, err := sourcetest.Load(t, spec, name, stored)
					if err == nil {
						t.Fatalf("%s under the name %s and %v gives %d rows", extension, name, options, len(all.Kept))
					}
					sourcetest.RequireBadInput(t, err, name, "compressed")
				}
			}
		}
	}
}

func TestCompressionWithoutAMarkIsRefused(t *testing.T) {
	rawDeflate := func(text string) string { return compressors[".deflate"](text)[2:] }
	for name, stored := range map[string]string{
		"data.csv":    rawDeflate(numberedItems(2000)),
		"data.csv.BR": rawDeflate(numberedItems(3)),
		"data.lzo":    "\x89LZO\x00\r\n\x1a\n",
		"data.txt":    "BZh11AY&SY\x01",
	} {
		_, _, err := sourcetest.Load(t, sourcetest.Spec(t, textColumns, anyText), name, stored)
		sourcetest.RequireBadInput(t, err, name, "compressed")
	}
}

func TestOddTextIsNotTakenForCompression(t *testing.T) {
	var every []byte
	for c := range 256 {
		every = append(every, byte(c))
	}
	quoted := func(text []byte) string { return `1,"` + strings.ReplaceAll(string(text), `"`, `""`) + "\"\n" }
	for _, c := range []struct {
		name, columns, text string
		options             sourcetest.Options
	}{
		{"hive", textColumns, "x\x01y\n", anyText.With("delimiter", `\001`)},
		{"controls", textColumns, quoted(every[:128]), anyText},
		{"latin", textColumns, quoted(every), anyText.With("encoding", "Latin-1")},
		{"bytes", "id INT, item BINARY", quoted(every), anyText},
		{"sales.br", textColumns, "1,São Paulo\n", anyText},
	} {
		if all, _, err := sourcetest.Load(t, sourcetest.Spec(t, c.columns, c.options), c.name, c.text); err != nil || len(all.Kept) != 1 || len(all.Bad) > 0 {
			t.Errorf("%s: got %q, %v", c.name, all.Kept, err)
		}
	}
}

func TestALongWindowIsStatedAndKeptTo(t *testing.T) {
	const window, memory = 128 << 20, 4 << 20
	text := "id,item\nx,bad\n" + strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", 5000)
	for decompressors, options := range map[int64]sourcetest.Options{1: nil, 2: {"encoding": "Latin-1"}} {
		path := sourcetest.Save(t, filepath.Join(t.TempDir(), "data.zst"), longZstd(text))
		var f *sourcetest.File
		var err error
		within := func(what string, do func()) {
			if allocated := bytesAllocatedBy(do); allocated > 2*memory {
				t.Errorf("%s with %d decompressors allocated %d MiB", what, decompressors, allocated>>20)
			}
		}
		within("Inspect", func() {
			f, err = sourcetest.InspectPath(t, stores.New(), sourcetest.Spec(t, itemColumns, options), path)
		})
		if err != nil || f.File.DecoderMemory/window != decompressors {
			t.Fatalf("%+v, %v", f, err)
		}
		within("Header", func() {
			if header, err := f.Reader.Header(t.Context(), f.File); err != nil || string(header) != "id,item\n" {
				t.Errorf("the header is %q, %v", header, err)
			}
		})
		within("Scan", func() {
			_, err = f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, Memory: memory}, sourcetest.Discard{})
		})
		if short, ok := errors.AsType[*source.MemoryError](err); !ok || short.Need != f.File.DecoderMemory || !strings.Contains(short.What, "128 MiB") {
			t.Errorf("got %v", err)
		}
		// The text is far shorter than the window.
		report, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, Memory: 16 << 20}, sourcetest.Discard{})
		if err != nil || report.Records != 5001 || report.BadRecords != 1 {
			t.Errorf("%+v, %v", report, err)
		}
	}
}

func TestAHeaderFarIntoALongWindowIsFound(t *testing.T) {
	text := strings.Repeat(strings.Repeat("t", 40_000)+"\n", 95) + "id,item\n1,nut\n2,bolt\n"
	if all, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, nil), "data.zst", longZstd(text)); err != nil || !slices.Equal(all.Kept, itemRows) {
		t.Errorf("got %q, %v", all.Kept, err)
	}
}
