package parquetread_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/value/datetime"
)

type point struct {
	X int32   `parquet:"x"`
	Y *string `parquet:"y"`
}

type record struct {
	ID     int64   `parquet:"ID,delta"`
	Flag   bool    `parquet:"flag"`
	Ratio  float32 `parquet:"ratio,split"`
	City   string  `parquet:"city,dict"`
	Path   string  `parquet:"path,delta"`
	Note   *string `parquet:"note"`
	Bare   []int32 `parquet:"bare"`
	Points []point `parquet:"points,list"`
}

const recordDefinition = "(points ARRAY<STRUCT<y:STRING,x:BIGINT>>, id BIGINT, flag BOOLEAN, ratio DOUBLE, city STRING, path STRING, note STRING, bare ARRAY<INT>)"

func records(count int) (written []record, rows [][]byte) {
	rows = blocktest.Rows(count, func(i int) []any {
		r := record{ID: int64(i*i - 900), Flag: i%3 == 1, Ratio: float32(i) / 4, City: fmt.Sprint("city", i%5), Path: fmt.Sprint("/data/", i)}
		var note any
		if i%4 > 0 {
			r.Note, note = &r.Path, r.Path
		}
		bare, points := []any{}, []any{}
		for n := range i % 3 {
			r.Bare, bare = append(r.Bare, int32(-n)), append(bare, -n)
			r.Points, points = append(r.Points, point{int32(i), r.Note}), append(points, []any{note, i})
		}
		written = append(written, r)
		return []any{points, int(r.ID), i % 3 % 2, float64(r.Ratio), r.City, r.Path, note, bare}
	})
	return written, rows
}

// hadoopLZ4 frames a page as Hadoop does, in two blocks.
type hadoopLZ4 struct{ compress.Codec }

func (hadoopLZ4) CompressionCodec() format.CompressionCodec { return format.Lz4 }

func (c hadoopLZ4) Encode(dst, src []byte) ([]byte, error) {
	dst = binary.BigEndian.AppendUint32(dst[:0], uint32(len(src)))
	for half := range slices.Chunk(src, len(src)/2+1) {
		stored, err := c.Codec.Encode(nil, half)
		if err != nil {
			return nil, err
		}
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(stored))), stored...)
	}
	return dst, nil
}

var codecs = []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Brotli, &parquet.Lz4Raw, hadoopLZ4{&parquet.Lz4Raw}}

// editFooter stands for writers that parquet-go cannot imitate.
func editFooter(tb testing.TB, data []byte, edit func(*format.FileMetaData)) []byte {
	tb.Helper()
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	var footer format.FileMetaData
	blocktest.Check(tb, thrift.Unmarshal(new(thrift.CompactProtocol), data[start:end], &footer))
	edit(&footer)
	edited, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	blocktest.Check(tb, err)
	return append(binary.LittleEndian.AppendUint32(slices.Concat(data[:start], edited), uint32(len(edited))), "PAR1"...)
}

func dropIndexes(footer *format.FileMetaData) {
	for _, group := range footer.RowGroups {
		for i := range group.Columns {
			group.Columns[i].OffsetIndexOffset, group.Columns[i].OffsetIndexLength = 0, 0
		}
	}
}

func TestReadsFilesOfParquetGo(t *testing.T) {
	written, rows := records(2000)
	for _, codec := range codecs {
		for version := 1; version <= 2; version++ {
			t.Run(fmt.Sprint(codec.CompressionCodec(), " v", version), func(t *testing.T) {
				data := blocktest.Foreign(t, written, parquet.Compression(codec), parquet.DataPageVersion(version),
					parquet.PageBufferSize(1024), parquet.MaxRowsPerRowGroup(700))
				expectRows(t, open(t, data, recordDefinition, parquetread.Options{}), rows)
				expectRows(t, open(t, editFooter(t, data, dropIndexes), recordDefinition, parquetread.Options{}), rows)

				const few = 200 // a small page is slow to take through scratch
				data = blocktest.Foreign(t, written[:few], parquet.Compression(codec), parquet.DataPageVersion(version), parquet.PageBufferSize(1024))
				if version == 1 {
					data = editFooter(t, data, dropIndexes)
				}
				expectRowsUnderAnyStrategy(t, data, recordDefinition, rows[:few])
			})
		}
	}
}

func TestReadsListsOfTwoLevels(t *testing.T) {
	type single struct {
		X int32 `parquet:"x"`
	}
	type numbers struct {
		Items []int32 `parquet:"element"`
	}
	type avro struct {
		Items []single `parquet:"array"`
	}
	type pairs struct {
		Items []point `parquet:"bag"`
	}
	type lists struct {
		Numbers *numbers `parquet:"numbers"`
		Avro    avro     `parquet:"avro"`
		Pairs   pairs    `parquet:"pairs"`
	}
	data := blocktest.Foreign(t, []lists{{&numbers{[]int32{1, 2}}, avro{[]single{{3}, {4}}}, pairs{[]point{{X: 5}}}}, {}, {Numbers: &numbers{}}})
	data = editFooter(t, data, func(footer *format.FileMetaData) {
		for i, element := range footer.Schema {
			if slices.Contains([]string{"numbers", "avro", "pairs"}, element.Name) {
				footer.Schema[i].ConvertedType = thrift.New(deprecated.List)
			}
		}
	})
	empty := []any{}
	expectRows(t, open(t, data, "(numbers ARRAY<INT>, avro ARRAY<STRUCT<x:INT>>, pairs ARRAY<STRUCT<x:INT,y:STRING>>)", parquetread.Options{}), [][]byte{
		blocktest.Pack([]any{1, 2}, []any{[]any{3}, []any{4}}, []any{[]any{5, nil}}),
		blocktest.Pack(nil, empty, empty),
		blocktest.Pack(empty, empty, empty),
	})
}

// oneValue returns a file with one row, whose column v is of this type.
func oneValue(t *testing.T, stored parquet.Node, value any) []byte {
	t.Helper()
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, parquet.NewSchema("m", parquet.Group{"v": stored}))
	_, err := writer.WriteRows([]parquet.Row{{parquet.ValueOf(value).Level(0, 0, 0)}})
	blocktest.Check(t, err)
	blocktest.Check(t, writer.Close())
	return file.Bytes()
}

func TestWidening(t *testing.T) {
	zone, err := datetime.LoadZone("+08:00")
	blocktest.Check(t, err)
	int96 := parquet.Leaf(parquet.Int96Type)
	for _, c := range []struct {
		stored      parquet.Node
		value       any
		as          string
		want        any
		wantedFault string
	}{
		{parquet.Int(8), int32(-128), "BIGINT", -128, ""},
		{parquet.Int(8), int32(300), "TINYINT", nil, "300 out of range"},
		{parquet.Uint(32), uint32(math.MaxUint32), "BIGINT", math.MaxUint32, ""},
		{parquet.Uint(32), uint32(math.MaxUint32), "DOUBLE", float64(math.MaxUint32), ""},
		{parquet.Uint(64), uint64(1 << 63), "BIGINT", nil, "9223372036854775808 out of range"},
		{parquet.Uint(64), uint64(1 << 63), "DECIMAL(20,0)", new(big.Int).SetUint64(1 << 63), ""},
		{parquet.Int(32), int32(-7), "DECIMAL(12,2)", -700, ""},
		{parquet.Leaf(parquet.FloatType), float32(0.1), "DOUBLE", float64(float32(0.1)), ""},
		{parquet.Decimal(1, 4, parquet.Int32Type), int32(-15), "DECIMAL(6,3)", -1500, ""},
		{parquet.Decimal(1, 4, parquet.Int32Type), int32(-12345), "DECIMAL(4,1)", nil, "-1234.5 out of range"},
		{parquet.Decimal(0, 6, parquet.FixedLenByteArrayType(3)), [3]byte{0xff, 0xff, 0xfe}, "DECIMAL(38,0)", -2, ""},
		{parquet.Timestamp(parquet.Millisecond), int64(-1), "TIMESTAMP", -1000, ""},
		{parquet.Timestamp(parquet.Millisecond), int64(math.MaxInt64), "TIMESTAMP", nil, "9223372036854775807 out of range"},
		{parquet.Timestamp(parquet.Nanosecond), int64(5000), "TIMESTAMP", 5, ""},
		{parquet.Timestamp(parquet.Nanosecond), int64(5001), "TIMESTAMP", nil, "1970-01-01T00:00:00.000005001Z finer than a microsecond"},
		{parquet.TimestampAdjusted(parquet.Microsecond, false), int64(-1), "TIMESTAMP", -8*3600_000_000 - 1, ""},
		{int96, deprecated.Int96{2000, 0, 2_440_587}, "TIMESTAMP", -86_400_000_000 + 2, ""},
		{parquet.Leaf(parquet.ByteArrayType), []byte("text"), "STRING", "text", ""},
	} {
		got := scan(open(t, oneValue(t, c.stored, c.value), "(v "+c.as+")", parquetread.Options{Zone: zone}))
		blocktest.Check(t, got.err)
		what := fmt.Sprint(c.stored.Type(), " as ", c.as)
		blocktest.Equal(t, what, got.rows, [][]byte{blocktest.Pack(c.want)})
		if fault := strings.TrimPrefix(strings.Join(got.faults, ""), "0/0: "); fault != c.wantedFault {
			t.Errorf("%s: the fault is %q, want %q", what, fault, c.wantedFault)
		}
	}
}

func TestRefusesWhatMayLoseData(t *testing.T) {
	for _, c := range []struct {
		stored           parquet.Node
		value            any
		definition, want string
	}{
		{parquet.Int(64), int64(1), "(v INT)", `column "v" is INT64 in the Parquet file, which does not widen safely to INT`},
		{parquet.Int(64), int64(1), "(v DOUBLE)", "widen safely to DOUBLE"},
		{parquet.Int(64), int64(1), "(v TIMESTAMP)", "widen safely to TIMESTAMP"},
		{parquet.Int(32), int32(1), "(v STRING)", "widen safely to STRING"},
		{parquet.Int(32), int32(1), "(v ARRAY<INT>)", "widen safely to ARRAY<INT>"},
		{parquet.Uint(32), uint32(1), "(v INT)", "is UINT32"},
		{parquet.Leaf(parquet.DoubleType), 1.0, "(v DECIMAL(38,10))", "is DOUBLE"},
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(1), "(v DECIMAL(20,1))", "is DECIMAL(9,2)"},
		{parquet.Decimal(2, 9, parquet.Int32Type), int32(1), "(v DECIMAL(9,3))", "is DECIMAL(9,2)"},
		{parquet.Date(), int32(1), "(v INT)", "is DATE"},
		{parquet.Int(32), int32(1), "(w INT)", `no column "w" (columns are matched by name; it has "v")`},
	} {
		data := oneValue(t, c.stored, c.value)
		_, err := parquetread.Open(bytes.NewReader(data), int64(len(data)), wanted(t, c.definition), parquetread.Options{})
		if failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s as %s: %v, want %q", c.stored.Type(), c.definition, err, c.want)
		}
	}
}

func TestMissingColumnsAndMembersAreNull(t *testing.T) {
	type outer struct {
		P *point `parquet:"p"`
		Q *point `parquet:"q"`
	}
	data := blocktest.Foreign(t, []outer{{P: &point{X: 1}}, {Q: &point{X: 2}}})
	reader := open(t, data, "(added STRING, p STRUCT<z:INT,x:INT>, q STRUCT<z:INT>)", parquetread.Options{MissingIsNull: true})
	expectRows(t, reader, [][]byte{blocktest.Pack(nil, []any{nil, 1}, nil), blocktest.Pack(nil, nil, []any{nil})})
	if want := []string{"p.y", "q.x", "q.y"}; !slices.Equal(reader.Unused(), want) {
		t.Errorf("unused: %q, want %q", reader.Unused(), want)
	}
}

func TestFaultsSurviveScratch(t *testing.T) {
	type times struct {
		A, B, C, D int64 `parquet:",timestamp(nanosecond)"`
	}
	written := make([]times, 30_000)
	written[29_000].C = 1
	data := blocktest.Foreign(t, written, parquet.Compression(&parquet.Snappy))
	const definition = "(a TIMESTAMP, b TIMESTAMP, c TIMESTAMP, d TIMESTAMP)"
	for _, force := range parquetread.Strategies {
		reader := open(t, data, definition, parquetread.Options{Scratch: t.TempDir()})
		force(reader)
		got := scan(reader)
		blocktest.Check(t, got.err)
		blocktest.Equal(t, "rows", got.rows[29_000:29_002], [][]byte{blocktest.Pack(0, 0, nil, 0), blocktest.Pack(0, 0, 0, 0)})
		if want := []string{"29000/2: 1970-01-01T00:00:00.000000001Z finer than a microsecond"}; !slices.Equal(got.faults, want) {
			t.Errorf("faults: %q, want %q", got.faults, want)
		}
	}
}

func TestNamesMatchInAnyCase(t *testing.T) {
	type place struct {
		Region *point `parquet:"rEGION"`
	}
	data := blocktest.Foreign(t, []place{{&point{X: 1}}})
	columns := wanted(t, "(region STRUCT<x:INT>)")
	columns[0].Name, columns[0].Type.Fields[0].Name = "Region", "X"
	reader, err := parquetread.Open(bytes.NewReader(data), int64(len(data)), columns, parquetread.Options{})
	blocktest.Check(t, err)
	expectRows(t, reader, [][]byte{blocktest.Pack([]any{1})})
}

// annotate changes the logical type of the schema's elements of one name.
func annotate(t *testing.T, data []byte, name string, logical format.LogicalTypeValue) []byte {
	t.Helper()
	return editFooter(t, data, func(footer *format.FileMetaData) {
		for i, element := range footer.Schema {
			if element.Name == name {
				footer.Schema[i].LogicalType.Value = logical
			}
		}
	})
}

func TestReadsFloat16(t *testing.T) {
	for half, want := range map[uint16]float64{
		0x3e00: 1.5, 0xc000: -2, 0x7bff: 65504, 0x0400: 0x1p-14, 0x0001: 0x1p-24, 0x03ff: 1023 * 0x1p-24,
		0x0000: 0, 0x8000: math.Copysign(0, -1), 0x7c00: math.Inf(1), 0xfc00: math.Inf(-1), 0x7e00: math.NaN(),
	} {
		data := oneValue(t, parquet.Leaf(parquet.FixedLenByteArrayType(2)), [2]byte{byte(half), byte(half >> 8)})
		expectRows(t, open(t, annotate(t, data, "v", &format.Float16Type{}), "(v DOUBLE)", parquetread.Options{}), [][]byte{blocktest.Pack(want)})
	}
}

func TestReadsAMapWithoutValues(t *testing.T) {
	type item struct {
		Key int32 `parquet:"key"`
	}
	type set struct {
		Items []item `parquet:"key_value"`
	}
	type holder struct {
		Set *set `parquet:"m"`
	}
	data := annotate(t, blocktest.Foreign(t, []holder{{&set{[]item{{1}, {2}}}}, {}, {&set{}}}), "m", &format.MapType{})
	none, empty := blocktest.Pack(nil), blocktest.Pack([]any{})
	expectRowsUnderAnyStrategy(t, data, "(m MAP<INT,STRING>)", [][]byte{blocktest.Pack([]any{1, nil, 2, nil}), none, empty})
	expectRowsUnderAnyStrategy(t, data, "(m ARRAY<INT>)", [][]byte{blocktest.Pack([]any{1, 2}), none, empty})
}

func TestEncryptedColumnsAreNamedAndOthersRead(t *testing.T) {
	type person struct {
		Secret string `parquet:"secret"`
		ID     int64  `parquet:"id"`
	}
	data := blocktest.Foreign(t, []person{{"a", 1}, {"b", 2}})
	data = editFooter(t, data, func(footer *format.FileMetaData) {
		secret := &footer.RowGroups[0].Columns[0]
		secret.CryptoMetadata.Value = &format.EncryptionWithFooterKey{}
		copy(data[secret.OffsetIndexOffset:], bytes.Repeat([]byte{0xa5}, int(secret.OffsetIndexLength)))
		copy(data[secret.MetaData.DataPageOffset:], bytes.Repeat([]byte{0xa5}, int(secret.MetaData.TotalCompressedSize)))
	})
	reader := open(t, data, "(id BIGINT)", parquetread.Options{})
	expectRows(t, reader, [][]byte{blocktest.Pack(1), blocktest.Pack(2)})
	if pages, err := reader.Pages(0); err != nil || !slices.Equal(pages, reader.Blocklets()) {
		t.Errorf("the pages are %v: %v", pages, err)
	}
	_, err := parquetread.Open(bytes.NewReader(data), int64(len(data)), wanted(t, "(secret STRING)"), parquetread.Options{})
	if want := `column "secret" of the Parquet file is encrypted`; failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}
