package parquetread_test

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/value/datetime"
)

// arrowSchema is pyarrow's for (a timestamp[us], b list<timestamp[us, UTC]>, c struct<t: timestamp[ns]>).
const arrowSchema = "/////zgBAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAMAAADYAAAAWAAAAAQAAABE////AAABDRQAAAAYAAAABAAAAAEA" +
	"AAAQAAAAAQAAAGMAAACw////bP///wAAAQoQAAAAFAAAAAQAAAAAAAAAAQAAAHQAAABe////AAADAJT///8AAAEMFAAAABwAAAAEAAAAAQAAABQAAAABAAAA" +
	"YgAAAAQABAAEAAAAwP///wAAAQoQAAAAIAAAAAQAAAAAAAAABAAAAGl0ZW0AAAAACAAMAAYACAAIAAAAAAACAAQAAAADAAAAVVRDABAAFAAIAAYABwAMAAAA" +
	"EAAQAAAAAAABChAAAAAYAAAABAAAAAAAAAABAAAAYQAGAAgABgAGAAAAAAACAAAAAAA="

const microsPerDay = 86_400_000_000

// withKeys adds keys, written as key=value, to a footer. One without a colon is Spark's.
func withKeys(tb testing.TB, data []byte, keys string) []byte {
	tb.Helper()
	return editFooter(tb, data, func(footer *format.FileMetaData) {
		for pair := range strings.FieldsSeq(keys) {
			key, value, _ := strings.Cut(pair, "=")
			if !strings.Contains(key, ":") {
				key = "org.apache.spark." + key
			}
			footer.KeyValueMetadata = append(footer.KeyValueMetadata, format.KeyValue{Key: key, Value: value})
		}
	})
}

func int96Of(micros int64) deprecated.Int96 {
	midnight := time.UnixMicro(micros).Truncate(24 * time.Hour).UnixMicro()
	nanos := (micros - midnight) * 1000
	return deprecated.Int96{uint32(nanos), uint32(nanos >> 32), uint32(midnight/microsPerDay + 2_440_588)}
}

func dayOf(year int, month time.Month, day int) int {
	return int(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).UnixMicro() / microsPerDay)
}

func inZone(t *testing.T, name string) parquetread.Options {
	t.Helper()
	zone, err := datetime.LoadZone(name)
	blocktest.Check(t, err)
	return parquetread.Options{Zone: zone}
}

func TestWhichValuesAreInSparksLegacyCalendar(t *testing.T) {
	type times struct {
		Dates  []int32          `parquet:"dates"`
		Micros int64            `parquet:"micros,timestamp(microsecond)"`
		Millis int64            `parquet:"millis,timestamp(millisecond)"`
		Local  int64            `parquet:"local,timestamp(microsecond:local)"`
		Old    deprecated.Int96 `parquet:"old"`
	}
	stored, meant := dayOf(1000, 1, 6), dayOf(1000, 1, 1)
	micros := int64(stored) * microsPerDay
	data := blocktest.Foreign(t, []times{{[]int32{int32(stored), 0}, micros, micros / 1000, micros, int96Of(micros)}})
	data = annotate(t, data, "dates", &format.DateType{})
	for keys, want := range map[string]struct{ day, int96Day int }{
		"":                             {stored, stored},
		"legacyDateTime legacyINT96":   {stored, stored},
		"version=2.4.8":                {meant, meant},
		"version=3.0.3":                {stored, meant},
		"version=3.1.1":                {stored, stored},
		"version=10.0.0":               {stored, stored},
		"version=3.5.0 legacyDateTime": {meant, stored},
		"version=3.5.0 legacyINT96":    {stored, meant},
	} {
		const definition = "(dates ARRAY<DATE>, micros TIMESTAMP, millis TIMESTAMP, local TIMESTAMP, old TIMESTAMP)"
		instant := want.day * microsPerDay
		blocktest.Equal(t, keys, scan(open(t, withKeys(t, data, keys), definition, parquetread.Options{})).rows,
			[][]byte{blocktest.Pack([]any{want.day, 0}, instant, instant, int(micros), want.int96Day*microsPerDay)})
	}
}

func TestLegacyDates(t *testing.T) {
	for stored, want := range map[int32]int{
		-719_164: dayOf(1, 1, 1), -719_165: dayOf(0, 12, 31),
		-354_222: dayOf(1000, 2, 28), -354_221: dayOf(1000, 3, 1), -354_220: dayOf(1000, 3, 1),
		-141_428: dayOf(1582, 10, 4), -141_427: dayOf(1582, 10, 15),
	} {
		data := withKeys(t, oneValue(t, parquet.Date(), stored), "version=2.4.8")
		expectRows(t, open(t, data, "(v DATE)", parquetread.Options{}), [][]byte{blocktest.Pack(want)})
	}
}

// The wanted values are those of Spark 3.1.1.
func TestLegacyInstants(t *testing.T) {
	for _, c := range []struct {
		fileZone, loadZone string
		stored             int64
		want               int
	}{
		{"America/Los_Angeles", "Asia/Shanghai", -32860299531876544, -32860731953876544},
		{"America/Los_Angeles", "", -2324641062876544, -2324641062876544},
		{"America/Los_Angeles", "", -2717639940000000, -2717639940000000}, // a minute after its clocks were put back in 1883
		{"Asia/Shanghai", "", -2634073757876544, -2634074100876544},
		{"", "Asia/Shanghai", -14097916833876544, -14098781176876544},
		{"Europe/Paris", "", -59911204399876544, -59911028560876544},
		{"Australia/Sydney", "", -57589464241876544, -57589378133876544},
		{"GMT+08:00", "", -2634073757876544, -2634073757876544},
		{"Nowhere", "", 5, 5},
	} {
		data := withKeys(t, oneValue(t, parquet.Timestamp(parquet.Microsecond), c.stored), "version=2.4.8 timeZone="+c.fileZone)
		expectRows(t, open(t, data, "(v TIMESTAMP)", inZone(t, c.loadZone)), [][]byte{blocktest.Pack(c.want)})
	}
	data := withKeys(t, oneValue(t, parquet.Timestamp(parquet.Microsecond), int64(-2634073757876544)), "version=2.4.8 timeZone=Nowhere")
	if faults := scan(open(t, data, "(v TIMESTAMP)", parquetread.Options{})).faults; len(faults) != 1 || !strings.Contains(faults[0], `time zone "Nowhere"`) {
		t.Errorf("in an unknown zone, the faults are %q", faults)
	}
}

func TestBoundsEncloseRebasedValues(t *testing.T) {
	type times struct {
		Date   int32 `parquet:"d,date"`
		Old    int64 `parquet:"old,timestamp(microsecond)"`
		Modern int64 `parquet:"modern,timestamp(microsecond)"`
	}
	const julianMarch = -354_220 * microsPerDay // the instants on either side of it change places
	data := withKeys(t, blocktest.Foreign(t, []times{{-354_300, julianMarch - 1, 1}, {-354_290, julianMarch, 2}}), "version=2.4.8")
	reader := open(t, data, "(d DATE, old TIMESTAMP, modern TIMESTAMP)", parquetread.Options{})
	payload := func(value int) []byte { return blocktest.Pack(value)[1:] }
	for column, want := range [][2][]byte{{payload(-354_305), payload(-354_295)}, {}, {payload(1), payload(2)}} {
		pages, err := reader.PageStats(0, column)
		blocktest.Check(t, err)
		for _, stats := range []parquetread.Stats{pages[0], reader.BlockletStats(0, column)} {
			if !bytes.Equal(stats.Min, want[0]) || !bytes.Equal(stats.Max, want[1]) {
				t.Errorf("column %d has the bounds %v and %v, want %v", column, stats.Min, stats.Max, want)
			}
		}
	}
}

const int96Definition = "(a TIMESTAMP, b ARRAY<TIMESTAMP>, c STRUCT<t:TIMESTAMP>)"

func int96File(tb testing.TB) []byte {
	tb.Helper()
	type member struct {
		T deprecated.Int96 `parquet:"t"`
	}
	type times struct {
		A deprecated.Int96   `parquet:"a"`
		B []deprecated.Int96 `parquet:"b"`
		C member             `parquet:"c"`
	}
	return blocktest.Foreign(tb, []times{{int96Of(0), []deprecated.Int96{int96Of(0)}, member{int96Of(0)}}})
}

func TestZoneMovesOnlyInt96ThatIsLocal(t *testing.T) {
	const moved = -8 * 3600_000_000
	data := int96File(t)
	by := func(writer string) []byte {
		return editFooter(t, data, func(footer *format.FileMetaData) { footer.CreatedBy = writer })
	}
	for name, c := range map[string]struct {
		data    []byte
		a, b, c int
	}{
		"Hive":                      {by("parquet-mr version 1.10.0"), 0, 0, 0},
		"Spark":                     {withKeys(t, data, "version=3.5.0"), 0, 0, 0},
		"Impala":                    {by("impala version 3.4.0"), moved, moved, moved},
		"Arrow":                     {withKeys(t, data, "ARROW:schema="+arrowSchema), moved, 0, moved},
		"Spark's, written by Arrow": {withKeys(t, data, "version=3.5.0 ARROW:schema="+arrowSchema), 0, 0, 0},
	} {
		blocktest.Equal(t, name, scan(open(t, c.data, int96Definition, inZone(t, "Asia/Shanghai"))).rows,
			[][]byte{blocktest.Pack(c.a, []any{c.b}, []any{c.c})})
	}
}

func FuzzArrowSchema(f *testing.F) {
	whole, err := base64.StdEncoding.DecodeString(arrowSchema)
	blocktest.Check(f, err)
	for at := 0; at < len(whole); at += 8 {
		f.Add(whole[:at])
		f.Add(slices.Concat(whole[:at], []byte{0xfc, 0xff, 0xff, 0xff}, whole[at+4:]))
	}
	data := int96File(f)
	f.Fuzz(func(t *testing.T, schema []byte) {
		keyed := withKeys(t, data, "ARROW:schema="+base64.StdEncoding.EncodeToString(schema))
		blocktest.Equal(t, "in UTC", scan(open(t, keyed, int96Definition, parquetread.Options{})).rows, [][]byte{blocktest.Pack(0, []any{0}, []any{0})})
	})
}
