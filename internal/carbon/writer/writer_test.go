package writer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func optionsFor(t testing.TB, columns, properties string) Options {
	t.Helper()
	statements, err := ddl.Parse(fmt.Sprintf("CREATE TABLE t (%s) STORED AS carbondata TBLPROPERTIES ('comment'=''%s)", columns, properties), nil)
	must(t, err)
	return Options{Table: statements[0].(*ddl.CreateTable).Definition, Sorted: true, Memory: 256 << 20, ScratchDir: t.TempDir(), Finished: func(Block) {}}
}

// file is a block in memory.
type file struct {
	bytes.Buffer
	maxSize int64
	footer  format.Footer
}

func (*file) Close() error { return nil }

func (f *file) chunk(t *testing.T, blocklet, column int) (chunk format.Chunk) {
	t.Helper()
	_, err := format.Unmarshal(f.Bytes()[f.footer.Blocklets[blocklet].Offsets[column]:], &chunk, math.MaxInt64)
	must(t, err)
	return chunk
}

// write returns the blocks of some rows. tune may set limits that no table property can spell.
func write(t *testing.T, options Options, rows *row.Batch, tune ...func(*schema.Settings)) (files []*file) {
	t.Helper()
	options.Create = func(maxSize int64) (io.WriteCloser, error) {
		files = append(files, &file{maxSize: maxSize})
		return files[len(files)-1], nil
	}
	w, err := New(options)
	must(t, err)
	defer w.Close()
	for _, change := range tune {
		change(&w.layout.settings)
	}
	must(t, w.Take(rows))
	blocks, err := w.Flush()
	must(t, err)
	var total int64
	for i, f := range files {
		data := f.Bytes()
		footer := data[binary.BigEndian.Uint64(data[len(data)-trailerSize:]) : len(data)-trailerSize]
		_, err := format.Unmarshal(footer, &f.footer, math.MaxInt64)
		must(t, err)
		if total += f.footer.Rows; blocks[i].Size != int64(len(data)) || blocks[i].Rows != f.footer.Rows || !bytes.Equal(blocks[i].Footer, footer) {
			t.Errorf("block %d is not as it was reported", i)
		}
	}
	if total != int64(rows.Len()) {
		t.Errorf("the blocks hold %d rows, want %d", total, rows.Len())
	}
	return files
}

func rowsOf(count int, pack func(i int) []byte) *row.Batch {
	rows := new(row.Batch)
	for i := range count {
		rows.Append(pack(i))
	}
	return rows
}

func text(format string, args ...any) []byte {
	return row.AppendBytes(nil, fmt.Appendf(nil, format, args...))
}

const mixedColumns = "steady STRING, drifting STRING, n BIGINT"

// mixedRows has a column whose dictionary settles, and one whose dictionary grows by 4000 entries with each page.
func mixedRows(pages int) *row.Batch {
	random := rand.New(rand.NewPCG(1, 2))
	return rowsOf(pages*schema.PageRows, func(i int) []byte {
		return row.AppendInt(append(text("city %d", random.IntN(500)), text("batch %d", i/8)...), random.Int64())
	})
}

func pagesOf(files []*file) (pages [][]int32) {
	for _, f := range files {
		var counts []int32
		for _, blocklet := range f.footer.Blocklets {
			counts = append(counts, blocklet.Pages)
		}
		pages = append(pages, counts)
	}
	return pages
}

func TestLimitsAreExact(t *testing.T) {
	options, rows := optionsFor(t, mixedColumns, ""), mixedRows(3)
	whole := write(t, options, rows)[0]
	blocklet := whole.footer.Blocklets[0]
	fileSize, blockletSize := int64(whole.Len()), blocklet.End-blocklet.Offsets[0]
	for _, c := range []struct {
		block, blocklet int64
		want            string
	}{
		{fileSize, blockletSize, "[[3]]"},
		{fileSize - 1, blockletSize, "[[2] [1]]"},
		{2 * fileSize, blockletSize - 1, "[[2 1]]"},
		{2 * fileSize, 1, "[[1 1 1]]"},
		{1, 1, "[[1] [1] [1]]"},
	} {
		files := write(t, options, rows, func(s *schema.Settings) { s.BlockSize, s.BlockletSize = c.block, c.blocklet })
		if got := fmt.Sprint(pagesOf(files)); got != c.want {
			t.Errorf("limits of %d and %d give the pages %s, want %s", c.block, c.blocklet, got, c.want)
		}
		for _, f := range files {
			if f.maxSize != max(c.block, int64(f.Len())) {
				t.Errorf("a file of %d bytes was created for %d, under a limit of %d", f.Len(), f.maxSize, c.block)
			}
		}
	}
}

func TestMemoryAndCoresChangeNoByte(t *testing.T) {
	options, rows := optionsFor(t, mixedColumns, ", 'local_dictionary_threshold'='10000', 'table_blocklet_size'='1'"), mixedRows(6)
	options.Memory = 1
	want := write(t, options, rows)[0]
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	if options.Memory = 1 << 30; !bytes.Equal(write(t, options, rows)[0].Bytes(), want.Bytes()) {
		t.Error("the blocks differ")
	}
}

func TestAFullDictionaryEndsItsBlocklet(t *testing.T) {
	f := write(t, optionsFor(t, mixedColumns, ", 'local_dictionary_threshold'='10000'"), mixedRows(5))[0]
	if got := fmt.Sprint(pagesOf([]*file{f})); got != "[[2 3]]" {
		t.Fatalf("the pages are %s", got)
	}
	var keyed []bool
	for i := range 4 {
		keyed = append(keyed, f.chunk(t, i/2, i%2).Dictionary != nil)
	}
	if !slices.Equal(keyed, []bool{true, true, true, false}) {
		t.Errorf("the chunks that have a dictionary are %v", keyed)
	}
}

func TestPagesEndEarlyForALargeColumnOrLittleMemory(t *testing.T) {
	rows := rowsOf(5000, func(int) []byte { return append(text("%1020s", ""), text("%1020s", "")...) })
	options := optionsFor(t, "a STRING, b STRING", ", 'table_page_size_inmb'='2'")
	if got := write(t, options, rows)[0].footer.Blocklets[0].PageRows; !slices.Equal(got, []int32{2048, 2048, 904}) {
		t.Errorf("pages of 2 MB a column have %v rows", got)
	}
	options = optionsFor(t, "a STRING, b STRING", "")
	options.Memory = 1
	if got := write(t, options, rows)[0].footer.Blocklets[0].PageRows; !slices.Equal(got, []int32{4105, 895}) {
		t.Errorf("pages of 8 MiB in all have %v rows", got)
	}
}

func TestOnlyCarbonDatasOrderIsClaimed(t *testing.T) {
	null := row.AppendNull(nil)
	for _, c := range []struct {
		values      [][]byte
		given, want bool
	}{
		{[][]byte{text("0"), text("a")}, true, true},
		{[][]byte{null, text("a")}, true, true},
		{[][]byte{null, text("0")}, true, false},
		{[][]byte{null, text("")}, true, false},
		{[][]byte{text("a")}, false, false},
	} {
		options := optionsFor(t, "s STRING", ", 'sort_columns'='s'")
		options.Sorted = c.given
		if got := write(t, options, rowsOf(len(c.values), func(i int) []byte { return c.values[i] }))[0].footer.Sorted; got != c.want {
			t.Errorf("%q: sorted is %t", c.values, got)
		}
	}
}

func TestBoundsCountWhatStandsForNull(t *testing.T) {
	options := optionsFor(t, "s STRING, d DATE, l STRING, n INT", ", 'long_string_columns'='l'")
	rows := rowsOf(2, func(i int) []byte {
		return [][]byte{{0, 0, 0, 0}, slices.Concat(text("z"), row.AppendInt(nil, 1), text("z"), row.AppendInt(nil, 7))}[i]
	})
	got := write(t, options, rows)[0].footer.Indexes[0].Bounds
	const seven = "\x00\x00\x00\x00\x00\x00\x00\x07"
	want := fmt.Sprintf("%q %q", []string{format.NullText, "\x00\x00\x00\x01", "", seven}, []string{"z", "\x40\x00\x00\x00", "z", seven})
	if got := fmt.Sprintf("%q %q", got.Min, got.Max); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATimestampsBoundLiesBelowItsWholeSecond(t *testing.T) {
	for millis, want := range map[int64]int64{30_001: 29_999, 30_000: 29_999, -1: -1001} {
		rows := rowsOf(1, func(int) []byte { return row.AppendInt(nil, 1000*millis) })
		bounds := write(t, optionsFor(t, "seen TIMESTAMP", ""), rows)[0].footer.Indexes[0].Bounds
		if got := int64(binary.BigEndian.Uint64(bounds.Min[0]) ^ signBit); got != want {
			t.Errorf("%d has the bound %d, want %d", millis, got, want)
		}
	}
}

func TestNumbersAreStoredNarrow(t *testing.T) {
	integer, double := func(v int64) []byte { return row.AppendInt(nil, v) }, func(v float64) []byte { return row.AppendFloat(nil, v) }
	for _, c := range []struct {
		kind     string
		a, b     []byte
		encoding format.Encoding
		width    int64
	}{
		{"BIGINT", integer(-128), integer(127), format.EncodingNarrowed, 1},
		{"BIGINT", integer(0), integer(128), format.EncodingNarrowed, 2},
		{"BIGINT", integer(1 << 40), integer(1<<40 + 70_000), format.EncodingDelta, 3},
		{"BIGINT", integer(math.MinInt64), integer(math.MaxInt64), format.EncodingNarrowed, 8},
		{"DOUBLE", double(3), double(4), format.EncodingNarrowed, 1},
		{"DOUBLE", double(-1.25), double(99.5), format.EncodingFloating, 2},
		{"DOUBLE", double(45.00001), double(45.001), format.EncodingDeltaFloating, 1},
		{"DOUBLE", double(math.Copysign(0, -1)), double(1), format.EncodingDirect, 8},
		{"DOUBLE", double(math.NaN()), double(1), format.EncodingDirect, 8},
	} {
		rows := rowsOf(2, func(i int) []byte { return [][]byte{c.a, c.b}[i] })
		page := write(t, optionsFor(t, "n "+c.kind, ""), rows)[0].chunk(t, 0, 0).Pages[0]
		if page.Encodings[0] != c.encoding || page.Compression.RawSize != 2*c.width {
			t.Errorf("%s %x, %x: encoding %d in %d bytes", c.kind, c.a, c.b, page.Encodings[0], page.Compression.RawSize)
		}
	}
}

func TestAFailedFileFailsTheWriter(t *testing.T) {
	options, failed := optionsFor(t, mixedColumns, ", 'table_blocklet_size'='1'"), errors.New("no room")
	options.Create = func(int64) (io.WriteCloser, error) { return nil, failed }
	for _, pages := range []int{1, 8} {
		w, err := New(options)
		must(t, err)
		if err = w.Take(mixedRows(pages)); err == nil {
			_, err = w.Flush()
		}
		if must(t, w.Close()); !errors.Is(err, failed) {
			t.Errorf("%d pages: got %v", pages, err)
		}
	}
}
