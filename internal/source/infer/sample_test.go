package infer_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// countingStore counts what is read of a real one.
type countingStore struct {
	storage.Store
	opens, bytes atomic.Int64
}

type countingFile struct {
	storage.File
	bytes *atomic.Int64
}

func (s *countingStore) Open(ctx context.Context, location string) (storage.File, error) {
	s.opens.Add(1)
	file, err := s.Store.Open(ctx, location)
	return countingFile{file, &s.bytes}, err
}

func (f countingFile) ReadAt(p []byte, offset int64) (int, error) {
	f.bytes.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

// large returns more than is read in full: a head, and lines that are given their number out of 1000.
func large(head string, line func(permille int) string) string {
	var text strings.Builder
	text.WriteString(head)
	for permille := range 1000 {
		one := line(permille)
		text.WriteString(strings.Repeat(one, 40_000/len(one)))
	}
	return text.String()
}

func TestWindowsLieAllThroughALargeFile(t *testing.T) {
	for name, form := range map[string][2]string{
		"a.csv":   {"a,b,c\n", "%s,%s,\"x\n1,2,3\n\"\n"},
		"a.jsonl": {"", `{"a":%s,"b":%s,"c":"x"}` + "\n"},
	} {
		path := save(t, name, large(form[0], func(permille int) string {
			switch {
			case 600 <= permille && permille < 606:
				return fmt.Sprintf(form[1], "1.5", "1")
			case permille == 999:
				return fmt.Sprintf(form[1], "1", "true")
			}
			return fmt.Sprintf(form[1], "1", "1")
		}))
		store := &countingStore{Store: stores.New()}
		got, err := inferPath(t, store, path, nil)
		if schema := (outcome{Result: got}).schema(); err != nil || schema != "a DOUBLE, b STRING, c STRING" || got.Guess == nil {
			t.Fatalf("%s: %s, %v", name, schema, err)
		}
		if read := store.bytes.Load(); read > 12<<20 {
			t.Errorf("%s: read %d bytes", name, read)
		}
		if again, _ := inferPath(t, store, path, nil); !reflect.DeepEqual(again, got) {
			t.Errorf("%s: a second sample gave %+v", name, again)
		}
	}
}

// manyFiles returns a folder of too many to open, of which the second is not opened.
func manyFiles(t *testing.T, extension, usual, second string) string {
	var files []string
	for i := range 600 {
		files = append(files, fmt.Sprintf("%03d%s", i, extension), usual)
	}
	files[3] = second
	return save(t, files...)
}

func TestFewOfManyFilesAreOpened(t *testing.T) {
	store, folder := &countingStore{Store: stores.New()}, manyFiles(t, ".csv", "a\n1\n", "a,b\n1,2\n")
	sourcetest.Save(t, folder+"/last.csv", "a\n1.5\n")
	got, err := inferPath(t, store, folder, nil)
	if schema := (outcome{Result: got}).schema(); err != nil || schema != "a DOUBLE" || len(got.Files) != 601 || store.opens.Load() > 2*256 {
		t.Fatalf("%s after %d opens, %v", schema, store.opens.Load(), err)
	}
	_, err = load(t, got, nil)
	sourcetest.RequireBadInput(t, err, "001.csv", `"b"`, "EXTRA_COLUMNS")
}

func TestALaterValueIsABadRecordThatGivesTheSchema(t *testing.T) {
	const stamp = "2024-01-31 10:00:00"
	for _, c := range []struct {
		extension, usual string
		later, hints     []string
	}{
		{".csv", "1;1.5;" + stamp + ";2024-01-31\n", []string{
			"1.5;1;;", "007;1;;", "+1;1;;", "1;0.1234567890123456789;;", "1;01.5;;", "1;1;" + stamp + ".1234567;", "1;1;;" + stamp,
		}, []string{
			"'_c0 DOUBLE, _c1 DOUBLE, _c2 TIMESTAMP, _c3 DATE', delimiter => ';', header => 'false'", "_c0 STRING", "_c0 STRING", "_c1 STRING", "_c1 STRING", "_c2 STRING", "_c3 TIMESTAMP",
		}},
		{".json", `{"a":1,"b":[{"c":1.5}],"d":0.1234567890123456789,"e":"` + stamp + `"}`, []string{
			`{"a":"007"}`, `{"b":[{"c":9007199254740993}]}`, `{"d":1e-20}`, `{"e":"` + stamp + `.1234567"}`,
		}, []string{"a STRING, b ARRAY<STRUCT<c:DOUBLE>>", "b STRING", "d STRING", "e STRING"}},
	} {
		got, err := inferAndLoad(t, manyFiles(t, c.extension, c.usual, strings.Join(c.later, "\n")), nil)
		if err != nil || len(got.Bad) != len(c.later) || len(got.Kept) != 599 {
			t.Fatalf("%s: %d rows, bad %+v, %v", got.schema(), len(got.Kept), got.Bad, err)
		}
		for i, bad := range got.Bad {
			sourcetest.RequireMentions(t, bad.Hint, "schema => '", c.hints[i])
		}
	}
}

func TestAStreamIsSampledAtItsHead(t *testing.T) {
	padding := strings.Repeat("x", 1000)
	for name, text := range map[string]string{
		"a.csv.gz":  sourcetest.Gzip("a,b\n" + strings.Repeat("1,"+padding+"\n", 18000) + "z,z\n"),
		"list.json": "[" + strings.Repeat(`{"a":1,"b":"`+padding+`"},`, 18000) + `{"a":"z"}]`,
	} {
		got, err := inferAndLoad(t, save(t, name, text), nil)
		if err != nil || got.schema() != "a BIGINT, b STRING" || len(got.Bad) != 1 {
			t.Fatalf("%s: %s, bad %+v, %v", name, got.schema(), got.Bad, err)
		}
		sourcetest.RequireMentions(t, got.Bad[0].Hint, "schema => 'a STRING, b STRING'")
	}
}
