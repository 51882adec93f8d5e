package carbon_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/carbon/reader"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// emptyFile returns a data file with no blocklet.
func emptyFile(tb testing.TB) string {
	columns := format.ColumnsOf(schema.Table{Columns: sourcetest.Spec(tb, sourcetest.Columns, nil).Columns}, schema.Settings{})
	header := format.Append(nil, format.Header{Version: format.Version, Columns: columns})
	return string(binary.BigEndian.AppendUint64(format.Append(header, format.Footer{}), uint64(len(header))))
}

// filesIn returns those below a folder whose names have an ending.
func filesIn(tb testing.TB, folder, ending string) (files []string) {
	check(tb, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, ending) {
			files = append(files, path)
		}
		return err
	}))
	return files
}

func readFile(tb testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	check(tb, err)
	return data
}

const fuzzMemory, fuzzLongestRow = 8 << 20, 1 << 20

var errRowTooLong = errors.New("the row is too long")

// requireSafeRead reads all of a data file by its own columns. It must give rows that are well formed, or an error about the input.
func requireSafeRead(t *testing.T, data, delta []byte) {
	var columns []schema.Column
	err := func() error {
		file, err := reader.Open(bytes.NewReader(data), int64(len(data)), fuzzMemory, nil)
		if err != nil {
			return err
		}
		var wanted []reader.Column
		for _, node := range file.Columns {
			if !node.Dropped {
				wanted, columns = append(wanted, reader.Column{Node: node}), append(columns, schema.Column{Type: node.SchemaType()})
			}
		}
		scanner, err := file.Bind(wanted, false)
		if err != nil {
			return err
		}
		_ = scanner.Delete(bytes.NewReader(delta)) // What it took before an error must be safe too.
		end, _ := file.Locate(int64(len(data)), false)
		return scanner.Scan(t.Context(), reader.Request{To: end, LongestRow: fuzzLongestRow, Take: func(batch *row.Batch, _ []int64) error {
			for i := range batch.Len() {
				if len(batch.Row(i)) > fuzzLongestRow {
					return errRowTooLong
				}
				requireWellFormed(t, schema.Type{Kind: schema.Struct, Fields: columns}, batch.Row(i))
			}
			return nil
		}})
	}()
	if _, short := errors.AsType[*format.MemoryError](err); err != nil && !short && !errors.Is(err, errRowTooLong) && failure.ClassOf(err) != failure.BadInput {
		t.Fatalf("got %v", err)
	}
}

func requireWellFormed(t *testing.T, of schema.Type, payload []byte) {
	count := 0
	for ; of.Kind.Complex() && len(payload) > 0; count++ {
		var part []byte
		if part, payload = row.Next(payload); part != nil {
			requireWellFormed(t, of.Fields[count%len(of.Fields)].Type, part)
		}
	}
	widest := map[schema.Kind]int{schema.Boolean: 1, schema.Byte: 1, schema.Short: 2, schema.Int: 4, schema.Date: 4, schema.Decimal: 16}[of.Kind]
	if of.Kind == schema.Struct && count != len(of.Fields) || of.Kind == schema.Map && count%2 != 0 || widest > 0 && len(payload) > widest {
		t.Fatalf("a %s has %d parts or %d bytes", of, count, len(payload))
	}
}

func FuzzDataFile(f *testing.F) {
	warehouse := unpack(f)
	delta := readFile(f, filesIn(f, filepath.Join(warehouse, "changed"), format.DeltaExtension)[0])
	for _, table := range []string{"scalars", "sorted", "nested", "changed", "sdk"} {
		f.Add(readFile(f, filesIn(f, filepath.Join(warehouse, table), format.DataExtension)[0]), delta)
	}
	f.Fuzz(requireSafeRead)
}

// damage overwrites a few bytes, often with ones that make a length huge.
func damage(random *rand.Rand, data []byte) []byte {
	data = slices.Clone(data)
	at := random.IntN(len(data))
	if random.IntN(2) == 0 {
		data[at] ^= 1 << random.IntN(8)
	} else {
		copy(data[at:], [][]byte{{0}, {0xff}, {0x7f, 0xff}, {0xfe, 0xff, 0xff, 0xff, 0x07}}[random.IntN(4)])
	}
	return data
}

func TestDamagedDataKeepsToItsMemory(t *testing.T) {
	random, warehouse := rand.New(rand.NewPCG(1, 0)), unpack(t)
	for _, table := range []string{"scalars", "sorted", "nested"} {
		data := readFile(t, filesIn(t, filepath.Join(warehouse, table), format.DataExtension)[0])
		for range 300 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			requireSafeRead(t, damage(random, data), nil)
			if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 2*fuzzMemory {
				t.Fatalf("a read of %s allocated %d bytes", table, after.TotalAlloc-before.TotalAlloc)
			}
		}
	}
}

// Only the files that are live matter, so each must either be named or make no difference.
func TestFilesThatAreCutOrMissingAreNamed(t *testing.T) {
	s, folder := newSession(t), filepath.Join(unpack(t), "changed")
	want, noticed := s.run(folder, "SELECT * FROM ${from}").rows, map[string]bool{}
	for _, file := range filesIn(t, folder, "") {
		data := readFile(t, file)
		for _, size := range []int{-1, 0, len(data) / 2, len(data) - 1} {
			if size < 0 {
				check(t, os.Remove(file))
			} else {
				check(t, os.WriteFile(file, data[:size], 0o600))
			}
			if got, err := s.try(folder, "SELECT * FROM ${from}"); err == nil {
				requireSameRows(t, got.rows, want)
			} else {
				sourcetest.RequireBadInput(t, err, filepath.Base(file))
				noticed[filepath.Ext(file)] = true
			}
		}
		check(t, os.WriteFile(file, data, 0o600))
	}
	if len(noticed) < 5 {
		t.Errorf("only these kinds of file were missed: %v", noticed)
	}
}

func TestDamageAnywhereIsBadInput(t *testing.T) {
	random, s, warehouse := rand.New(rand.NewPCG(2, 0)), newSession(t), unpack(t)
	for _, table := range []string{"changed", "altered", "reshaped", "sdk"} {
		folder := filepath.Join(warehouse, table)
		files := slices.DeleteFunc(filesIn(t, folder, ""), func(file string) bool { return filepath.Base(file) == "_SUCCESS" })
		for range 80 {
			file := files[random.IntN(len(files))]
			data := readFile(t, file)
			check(t, os.WriteFile(file, damage(random, data), 0o600))
			if _, err := s.try(folder, "SELECT * FROM ${from}"); err != nil {
				sourcetest.RequireBadInput(t, err, folder)
			}
			check(t, os.WriteFile(file, data, 0o600))
		}
	}
}

func TestLoadOfADamagedFileCommitsNothing(t *testing.T) {
	s, folder := newSession(t), filepath.Join(unpack(t), "paged")
	file := dataFiles(t, folder)[0]
	data := readFile(t, file)
	clear(data[len(data)/3 : len(data)/2])
	check(t, os.WriteFile(file, data, 0o600))
	_, err := s.try(folder, "CREATE TABLE t LIKE ${from}; INSERT INTO t SELECT * FROM ${from} OPTIONS ('bad_records_action'='ignore')")
	sourcetest.RequireBadInput(t, err, file, "is damaged")
	requireSameRows(t, s.run(folder, "SELECT * FROM t").rows, nil)
}
