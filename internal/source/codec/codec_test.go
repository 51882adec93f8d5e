package codec_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz"

	"github.com/carbonload/carbonload/internal/source/codec"
)

const plenty = 512 << 20

func lines(seed uint64, size int) []byte {
	random, text := rand.New(rand.NewPCG(seed, 0)), []byte(nil)
	for len(text) < size {
		text = fmt.Appendf(text, "%d,name %d,%s\n", len(text), random.Int64(), strings.Repeat("x", random.IntN(40)*random.IntN(10)))
	}
	return text[:size]
}

func decode(name string, stored []byte, memory int64) (text []byte, need int64, err error) {
	decoder, err := codec.ForName(name).Open(bufio.NewReader(bytes.NewReader(stored)), memory)
	if err != nil {
		return nil, 0, err
	}
	text, err = io.ReadAll(decoder)
	return text, decoder.Memory(), err
}

func through[W io.WriteCloser](newWriter func(io.Writer) W) func([]byte) []byte {
	return func(text []byte) []byte {
		var stored bytes.Buffer
		w := newWriter(&stored)
		if _, err := w.Write(text); errors.Join(err, w.Close()) != nil {
			panic("a bytes.Buffer takes all")
		}
		return stored.Bytes()
	}
}

func rawSnappy(text []byte) []byte { return snappy.Encode(nil, text) }

func rawLZ4(text []byte) []byte {
	block := make([]byte, lz4.CompressBlockBound(len(text)))
	n, _ := lz4.CompressBlock(text, block, nil) // which cannot fail with that much room
	return block[:n]
}

// hadoop returns a writer of one block, cut into buffers of a size.
func hadoop(compress func([]byte) []byte, bufferSize int) func([]byte) []byte {
	return func(text []byte) []byte {
		stored := binary.BigEndian.AppendUint32(nil, uint32(len(text)))
		for buffer := range slices.Chunk(text, bufferSize) {
			compressed := compress(buffer)
			stored = append(binary.BigEndian.AppendUint32(stored, uint32(len(compressed))), compressed...)
		}
		return stored
	}
}

func zstdWith(options ...zstd.EOption) func([]byte) []byte {
	return through(func(w io.Writer) *zstd.Encoder {
		encoder, _ := zstd.NewWriter(w, append(options, zstd.WithEncoderConcurrency(1), zstd.WithZeroFrames(true))...)
		return encoder
	})
}

func xzWith(config xz.WriterConfig) func([]byte) []byte {
	return through(func(w io.Writer) *xz.Writer {
		writer, _ := config.NewWriter(w)
		return writer
	})
}

var writers = []struct {
	name, file string
	write      func([]byte) []byte
	// endMark says that a member cannot be cut short without notice, and checksum that it cannot be altered.
	endMark, checksum bool
}{
	{"gzip", "x.gz", through(gzip.NewWriter), true, true},
	{"xz", "x.xz", xzWith(xz.WriterConfig{DictCap: 1 << 20}), true, true},
	{"xz in blocks", "x.xz", xzWith(xz.WriterConfig{DictCap: 4 << 10, BlockSize: 50_000, CheckSum: xz.SHA256}), true, true},
	{"zlib", "x.deflate", through(zlib.NewWriter), true, true},
	{"zstd", "x.zst", zstdWith(), true, true},
	{"framed lz4", "x.lz4", through(lz4.NewWriter), true, true},
	{"framed snappy", "x.SNAPPY", through(snappy.NewBufferedWriter), false, true},
	{"Hadoop's snappy", "x.snappy", hadoop(rawSnappy, 100), true, false},
	{"Hadoop's lz4", "x.lz4", hadoop(rawLZ4, 100), true, false},
	{"Hadoop's snappy in large buffers", "x.snappy", hadoop(rawSnappy, 200_000), true, false},
	{"Hadoop's lz4 in large buffers", "x.lz4", hadoop(rawLZ4, 200_000), true, false},
}

func TestMembersAreReadInTurn(t *testing.T) {
	for _, w := range writers {
		var stored, want []byte
		for i, size := range []int{1, 300, 0, 500_000, 70_000, 0} {
			text := lines(uint64(i), size)
			stored, want = append(stored, w.write(text)...), append(want, text...)
		}
		got, need, err := decode(w.file, stored, plenty)
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %d of %d bytes, %v", w.name, len(got), len(want), err)
		}
		if got, _, err := decode(w.file, stored, need); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s in the %d bytes that it asked for: %v", w.name, need, err)
		}
	}
}

func TestCutsAndDamageAreNoticed(t *testing.T) {
	text := lines(1, 250)
	for _, w := range writers {
		member := w.write(text)
		whole := slices.Concat(member, member)
		for size := 1; size < len(whole); size++ {
			got, _, err := decode(w.file, whole[:size], plenty)
			if err == nil && size != len(member) && (w.endMark || len(got)%len(text) != 0) {
				t.Errorf("%s cut at %d of %d: %d bytes and no error", w.name, size, len(whole), len(got))
			}
			damaged := slices.Clone(whole)
			damaged[size] ^= 0x10
			if got, _, err := decode(w.file, damaged, plenty); w.checksum && err == nil && !bytes.Equal(got, slices.Concat(text, text)) {
				t.Errorf("%s damaged at %d: other bytes and no error", w.name, size)
			}
		}
		for _, stored := range [][]byte{text, append(whole, 'x'), append(whole, text...)} {
			if _, _, err := decode(w.file, stored, plenty); err == nil {
				t.Errorf("%s: text was taken for a stream", w.name)
			}
		}
	}
}

func TestZerosAfterAMemberArePadding(t *testing.T) {
	text, zeros := lines(1, 250), make([]byte, 10_000)
	for name, write := range map[string]func([]byte) []byte{"x.gz": through(gzip.NewWriter), "x.xz": xzWith(xz.WriterConfig{})} {
		if got, _, err := decode(name, slices.Concat(write(text), zeros, write(text), zeros), plenty); err != nil || !bytes.Equal(got, slices.Concat(text, text)) {
			t.Errorf("%s: %d bytes, %v", name, len(got), err)
		}
		if _, _, err := decode(name, slices.Concat(write(text), zeros, text), plenty); err == nil {
			t.Errorf("%s: text after the padding was lost", name)
		}
	}
}

func TestAnXZStreamCutBetweenBlocksIsNoticed(t *testing.T) {
	stored := xzWith(xz.WriterConfig{DictCap: 4 << 10, BlockSize: 60, CheckSum: xz.CRC32})(lines(1, 250))
	for size := range stored {
		if _, _, err := decode("x.xz", stored[:size], plenty); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at %d of %d: %v", size, len(stored), err)
		}
	}
}

func TestAnXZDictionaryIsNarrowedToTheMemory(t *testing.T) {
	const dictionary, memory = 4 << 20, 1<<20 + 64<<10
	write, text := xzWith(xz.WriterConfig{DictCap: dictionary}), lines(1, 200_000)
	if got, _, err := decode("x.xz", write(text[:50_000]), memory); err != nil || len(got) != 50_000 {
		t.Errorf("a short text gives %d bytes, %v", len(got), err)
	}
	farMatch := write(slices.Concat(text, text))
	_, _, err := decode("x.xz", farMatch, memory)
	short, ok := errors.AsType[*codec.MemoryError](err)
	if !ok || short.Need != dictionary+1<<20 {
		t.Fatalf("got %v", err)
	}
	if got, _, err := decode("x.xz", farMatch, short.Need); err != nil || len(got) != 2*len(text) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestWhatHadoopWrote(t *testing.T) {
	for file, stored := range map[string]string{ // by the codecs of Hadoop 3.5.0
		"x.snappy":  "\x00\x00\x00\x0d\x00\x00\x00\x0f\x0d\x301,nut\n2,bolt\n",
		"x.lz4":     "\x00\x00\x00\x0d\x00\x00\x00\x0e\xd01,nut\n2,bolt\n",
		"x.deflate": "\x78\x9c\x33\xd4\xc9\x2b\x2d\xe1\x32\xd2\x49\xca\xcf\x29\xe1\x02\x00\x1a\x8c\x03\xd8",
	} {
		if got, _, err := decode(file, []byte(stored), plenty); err != nil || string(got) != "1,nut\n2,bolt\n" {
			t.Errorf("%s: got %q, %v", file, got, err)
		}
	}
}

func TestLegacyLZ4(t *testing.T) {
	text := lines(1, 100_000)
	block := rawLZ4(text)
	stored := append(binary.LittleEndian.AppendUint32([]byte("\x02\x21\x4c\x18"), uint32(len(block))), block...)
	if got, _, err := decode("x.lz4", stored, plenty); err != nil || !bytes.Equal(got, text) {
		t.Errorf("%d bytes, %v", len(got), err)
	}
}

func TestStreamsAreKnownByTheirHeads(t *testing.T) {
	for _, w := range writers {
		if got := codec.ForHead(w.write(lines(1, 200))); got != codec.ForName(w.file) {
			t.Errorf("%s is taken for %v", w.name, got)
		}
	}
	for _, text := range []string{"", "x\x01y\n", "x^2,y\n", "xڀ,y\n", "\x00i\x00d\x00,\x00x\x00\n", "\x00\x00\x00\x00", "BZh9,x\n", string(lines(1, 4096))} {
		if got := codec.ForHead([]byte(text)); got != nil {
			t.Errorf("%.20q is taken for %s", text, got.Name)
		}
	}
}

func allocatedBy(do func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

func TestDecodersKeepToTheirMemory(t *testing.T) {
	const memory = 2 << 20
	// The second half can only be told by reaching back further than the memory.
	text := slices.Repeat(lines(1, 3<<20), 2)
	long := zstdWith(zstd.WithWindowSize(8 << 20))
	singleSegment, err := zstd.NewWriter(nil, zstd.WithSingleSegment(true))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		file   string
		stored []byte
	}{
		"a long window":         {"x.zst", long(text)},
		"in a later frame":      {"x.zst", append(zstdWith()(text[:100]), long(text[100:])...)},
		"after a skipped frame": {"x.zst", append([]byte("\x5a\x2a\x4d\x18\x02\x00\x00\x00ab"), long(text)...)},
		"a single segment":      {"x.zst", singleSegment.EncodeAll(text, nil)},
		"a snappy buffer":       {"x.snappy", hadoop(rawSnappy, len(text))(text)},
		"an lz4 buffer":         {"x.lz4", hadoop(rawLZ4, len(text))(text)},
		"an lz4 frame":          {"x.lz4", through(lz4.NewWriter)(text)},
	} {
		drain := func(memory int64) (err error) {
			allocated := allocatedBy(func() {
				var decoder codec.Decoder
				if decoder, err = codec.ForName(c.file).Open(bufio.NewReader(bytes.NewReader(c.stored)), memory); err == nil {
					_, err = io.Copy(io.Discard, decoder)
				}
			})
			if allocated > memory+1<<20 {
				t.Errorf("%s: allocated %d bytes under a limit of %d", name, allocated, memory)
			}
			return err
		}
		given, attempts := int64(memory), 0
		for err := drain(given); err != nil; err = drain(given) {
			short, ok := errors.AsType[*codec.MemoryError](err)
			if attempts++; !ok || short.Need <= given || attempts > 2 {
				t.Fatalf("%s in %d bytes: %v", name, given, err)
			}
			given = short.Need
		}
		if got, _, err := decode(c.file, c.stored, given); attempts == 0 || err != nil || !bytes.Equal(got, text) {
			t.Errorf("%s: %d refusals, then %d bytes, %v", name, attempts, len(got), err)
		}
	}
}

func TestAShortFrameNeedsLessThanItsWindow(t *testing.T) {
	text := slices.Repeat(lines(1, 300_000), 2)
	stored := zstdWith(zstd.WithWindowSize(1 << 20))(text)
	stored[5] = (27 - 10) << 3 // as zstd --long writes when it reads a pipe
	if got, need, err := decode("x.zst", stored, 2<<20); err != nil || !bytes.Equal(got, text) || need > 2<<20 {
		t.Errorf("%d bytes, a need of %d, %v", len(got), need, err)
	}
}

func TestALargeWindowIsFreedBeforeTheNext(t *testing.T) {
	const window = 32 << 20
	stored := zstdWith(zstd.WithWindowSize(1 << 17))(lines(1, 300_000))
	stored[5] = (25 - 10) << 3
	runtime.GC()
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	for range 3 {
		if _, _, err := decode("x.zst", stored, plenty); err != nil {
			t.Fatal(err)
		}
	}
	var stats runtime.MemStats
	if runtime.ReadMemStats(&stats); stats.HeapAlloc > 2*window {
		t.Errorf("the heap holds %d MiB", stats.HeapAlloc>>20)
	}
}

func TestSizesPastALimitAreRefusedUnread(t *testing.T) {
	for file, stored := range map[string]string{
		"x.zst":    "\x28\xb5\x2f\xfd\x00\x90\x01\x00\x00",
		"x.lz4":    "\x7f\x00\x00\x00\x7f\x00\x00\x00",
		"x.snappy": "\x7f\x00\x00\x00\x00\x00\x00\x05\x80\x80\x80\x80\x04",
	} {
		_, _, err := decode(file, []byte(stored), plenty)
		if _, ok := errors.AsType[*codec.LimitError](err); !ok {
			t.Errorf("%s: got %v", file, err)
		}
	}
}

// FuzzHadoopBlocks reads any bytes as a stream, and then as text that must come back from one.
func FuzzHadoopBlocks(f *testing.F) {
	f.Add(hadoop(rawSnappy, 100)(lines(1, 250)), uint16(7))
	f.Add(hadoop(rawLZ4, 400)(lines(1, 900)), uint16(5000))
	f.Fuzz(func(t *testing.T, data []byte, bufferSize uint16) {
		for file, compress := range map[string]func([]byte) []byte{"x.snappy": rawSnappy, "x.lz4": rawLZ4} {
			if got, _, _ := decode(file, data, 1<<20); len(got) > 255*len(data) {
				t.Fatalf("%s: %d bytes from %d", file, len(got), len(data))
			}
			if got, _, err := decode(file, hadoop(compress, int(bufferSize)+1)(data), 1<<20); err != nil || !bytes.Equal(got, data) {
				t.Fatalf("%s: got %q, %v", file, got, err)
			}
		}
	})
}

// FuzzZstdFrames holds the walk over frames to what the library makes of the same bytes.
func FuzzZstdFrames(f *testing.F) {
	f.Add(slices.Concat(zstdWith()(lines(1, 250)), []byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x"), zstdWith()(make([]byte, 200_000))))
	library, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(16<<20))
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		want, err := library.DecodeAll(stored, nil)
		if got, _, gotErr := decode("x.zst", stored, 20<<20); err == nil && len(want) > 0 && (gotErr != nil || !bytes.Equal(got, want)) {
			t.Fatalf("%d bytes and %v, want %d", len(got), gotErr, len(want))
		}
	})
}

// FuzzXZ holds the walk over blocks to what the library makes of the same bytes.
func FuzzXZ(f *testing.F) {
	f.Add(xzWith(xz.WriterConfig{DictCap: 4 << 10, BlockSize: 100, NoCheckSum: true})(lines(1, 250)))
	f.Add(xzWith(xz.WriterConfig{DictCap: 4 << 10})(make([]byte, 10_000)))
	f.Fuzz(func(t *testing.T, stored []byte) {
		got, need, err := decode("x.xz", stored, 2<<20)
		if err != nil || need > 2<<20 {
			return
		}
		if library, err := (xz.ReaderConfig{DictCap: 4 << 10}).NewReader(bytes.NewReader(stored)); err == nil {
			if want, err := io.ReadAll(library); err == nil && !bytes.Equal(got, want) {
				t.Fatalf("%d bytes, want %d", len(got), len(want))
			}
		}
	})
}
