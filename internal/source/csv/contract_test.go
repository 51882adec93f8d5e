package csv_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
)

func through[W io.WriteCloser](newWriter func(io.Writer) W) func(string) string {
	return func(text string) string {
		var stored strings.Builder
		w := newWriter(&stored)
		_, _ = io.WriteString(w, text) // a strings.Builder takes all
		_ = w.Close()
		return stored.String()
	}
}

// hadoopSnappy writes one block, in buffers of about the size that Hadoop's has.
func hadoopSnappy(text string) string {
	stored := binary.BigEndian.AppendUint32(nil, uint32(len(text)))
	for buffer := range slices.Chunk([]byte(text), 218_000) {
		compressed := snappy.Encode(nil, buffer)
		stored = append(binary.BigEndian.AppendUint32(stored, uint32(len(compressed))), compressed...)
	}
	return string(stored)
}

// longZstd states the window of zstd --long, without the memory that an encoder would need for it.
func longZstd(text string) string {
	stored := []byte(through(func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w, zstd.WithWindowSize(1<<10), zstd.WithEncoderConcurrency(1))
		return encoder
	})(text))
	stored[5] = (27 - 10) << 3
	return string(stored)
}

var compressors = map[string]func(string) string{
	".gz": sourcetest.Gzip, ".zst": longZstd, ".deflate": through(zlib.NewWriter), ".lz4": through(lz4.NewWriter),
	".snappy": hadoopSnappy, ".framed.snappy": through(snappy.NewBufferedWriter),
}

func writeCSV(_ testing.TB, records []sourcetest.Record) string {
	text := []byte("id,note\n")
	for _, record := range records {
		text = fmt.Appendf(text, "%d,\"%s\"\n", record.ID, strings.ReplaceAll(record.Note, `"`, `""`))
	}
	return string(text)
}

func TestTheFormatKeepsTheContract(t *testing.T) {
	t.Run("plain", func(t *testing.T) { sourcetest.Run(t, "data.csv", nil, writeCSV) })
	for _, extension := range []string{".gz", ".snappy"} {
		t.Run(extension, func(t *testing.T) {
			sourcetest.Run(t, "data.csv"+extension, nil, func(tb testing.TB, records []sourcetest.Record) string {
				return compressors[extension](writeCSV(tb, records))
			})
		})
	}
	t.Run("Latin-1 in lz4", func(t *testing.T) {
		sourcetest.Run(t, "data.lz4", sourcetest.Options{"encoding": "Latin-1"}, func(tb testing.TB, records []sourcetest.Record) string {
			return compressors[".lz4"](strings.ReplaceAll(writeCSV(tb, records), "é", "\xe9"))
		})
	})
}
