package parquetread_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// dropChecksums lets damage reach the decoders. It overwrites each page's CRC with a zero spelt at the same length.
func dropChecksums(tb testing.TB, data []byte) []byte {
	tb.Helper()
	return editFooter(tb, data, func(footer *format.FileMetaData) {
		for at := 4; at < 4+int(footer.RowGroups[0].TotalCompressedSize); {
			var header format.PageHeader
			reader := new(thrift.CompactProtocol).NewReaderFromBytes(data[at:])
			blocktest.Check(tb, thrift.NewDecoder(reader).Decode(&header))
			crc := binary.AppendVarint(nil, int64(header.CRC))
			copy(data[at+bytes.Index(data[at:], crc):], append(bytes.Repeat([]byte{0x80}, len(crc)-1), 0))
			at += reader.BytesRead() + int(header.CompressedPageSize)
		}
	})
}

func samples(tb testing.TB) [][]byte {
	tb.Helper()
	written, rows := records(40)
	files := [][]byte{block(tb, recordDefinition, schema.Settings{PageSize: 200}, rows)}
	for i, codec := range codecs {
		files = append(files, blocktest.Foreign(tb, written, parquet.Compression(codec), parquet.DataPageVersion(1+i%2)))
	}
	for version := 1; version <= 2; version++ {
		unchecked := dropChecksums(tb, blocktest.Foreign(tb, written, parquet.DataPageVersion(version)))
		files = append(files, unchecked, editFooter(tb, unchecked, dropIndexes))
	}
	return files
}

var errEnough = errors.New("enough rows")

// readAnyhow uses every method of a Reader on bytes that may be anything.
func readAnyhow(t *testing.T, data []byte, columns []parquetread.Column, scratch string, tune ...func(*parquetread.Reader)) error {
	options := parquetread.Options{Memory: 1 << 20, Scratch: scratch, MissingIsNull: true}
	reader, err := parquetread.Open(bytes.NewReader(data), int64(len(data)), columns, options)
	if err != nil {
		return err
	}
	for _, force := range tune {
		force(reader)
	}
	for blocklet := range reader.Blocklets() {
		_, _ = reader.Pages(blocklet) // a scan meets the same errors
		for column := range columns {
			reader.BlockletStats(blocklet, column)
			_, _ = reader.PageStats(blocklet, column)
		}
	}
	if middle := reader.RowAt(int64(len(data) / 2)); middle < 0 || middle > reader.Rows() {
		t.Fatalf("a split starts at row %d of %d", middle, reader.Rows())
	}
	third := reader.Rows() / 3
	_, err = reader.Scan(context.Background(), []parquetread.Range{{End: third}, {Start: 2 * third, End: reader.Rows()}}, func(batch *parquetread.Batch) error {
		for i := range batch.Len() {
			if rest := row.Skip(batch.Row(i), len(columns)); len(rest) > 0 {
				t.Fatalf("row %q has too many values", batch.Row(i))
			}
		}
		if batch.First > 50_000 {
			return errEnough
		}
		return nil
	})
	return err
}

func expectOrderly(t *testing.T, data []byte, columns []parquetread.Column, scratch string, tune ...func(*parquetread.Reader)) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	err := readAnyhow(t, data, columns, scratch, tune...)
	runtime.ReadMemStats(&after)
	_, needsMemory := errors.AsType[*parquetread.MemoryError](err)
	if err != nil && !needsMemory && !errors.Is(err, errEnough) && failure.ClassOf(err) != failure.BadInput {
		t.Fatalf("the error is not of the class BadInput: %v", err)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 64<<20 {
		t.Fatalf("a file of %d bytes made the reader allocate %d", len(data), allocated)
	}
}

func FuzzDamagedFile(f *testing.F) {
	for _, data := range samples(f) {
		f.Add(data)
	}
	columns, scratch := wanted(f, recordDefinition), f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		expectOrderly(t, data, columns, scratch)
		for _, force := range parquetread.Strategies {
			expectOrderly(t, data, columns, scratch, force)
		}
	})
}

func TestDamageNeverPanics(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	columns, scratch := wanted(t, recordDefinition), t.TempDir()
	for _, whole := range samples(t) {
		blocktest.Check(t, readAnyhow(t, whole, columns, scratch))
		for round := range 300 {
			data := bytes.Clone(whole)
			for range 1 + r.IntN(3) {
				copy(data[r.IntN(len(data)):], [][]byte{{byte(r.Uint32())}, {0}, {0xfe, 0xff, 0xff, 0xff, 0x07}}[r.IntN(3)])
			}
			expectOrderly(t, data, columns, scratch)
			if round < len(parquetread.Strategies)*20 {
				expectOrderly(t, data, columns, scratch, parquetread.Strategies[round/20])
			}
		}
	}
}

func TestDamageIsNamed(t *testing.T) {
	written, _ := records(40)
	whole := blocktest.Foreign(t, written)
	flipped := bytes.Clone(whole)
	flipped[bytes.Index(flipped, []byte("city0"))] ^= 1
	for want, data := range map[string][]byte{
		"is not Parquet, or is cut short": whole[:len(whole)-1],
		"is encrypted":                    append(bytes.Clone(whole[:len(whole)-1]), 'E'),
		"fails its checksum":              flipped,
		"counts 39 rows":                  editFooter(t, whole, func(f *format.FileMetaData) { f.NumRows-- }),
		"which has 39 rows":               editFooter(t, whole, func(f *format.FileMetaData) { f.NumRows--; f.RowGroups[0].NumRows--; dropIndexes(f) }),
		"compressed with LZO":             editFooter(t, whole, func(f *format.FileMetaData) { f.RowGroups[0].Columns[0].MetaData.Codec = format.LZO }),
	} {
		err := readAnyhow(t, data, wanted(t, recordDefinition), t.TempDir())
		if failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		for _, force := range parquetread.Strategies {
			if again := readAnyhow(t, data, wanted(t, recordDefinition), t.TempDir(), force); again == nil || again.Error() != err.Error() {
				t.Errorf("through scratch, got %v, want %v", again, err)
			}
		}
	}
}

// unreadableStart is a file of which only the end can be read.
type unreadableStart struct{ *bytes.Reader }

func (u unreadableStart) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 1000 {
		return 0, fs.ErrPermission
	}
	return u.Reader.ReadAt(p, offset)
}

func TestAnErrorOfStorageIsNotDamage(t *testing.T) {
	written, _ := records(5000)
	data := blocktest.Foreign(t, written)
	for _, memory := range []int64{1 << 20, 64 << 20} {
		options := parquetread.Options{Memory: memory, Scratch: t.TempDir()}
		reader, err := parquetread.Open(unreadableStart{bytes.NewReader(data)}, int64(len(data)), wanted(t, recordDefinition), options)
		blocktest.Check(t, err)
		if err := scan(reader).err; !errors.Is(err, fs.ErrPermission) || failure.ClassOf(err) == failure.BadInput {
			t.Errorf("with %d bytes: %v", memory, err)
		}
	}
}
