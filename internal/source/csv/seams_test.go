package csv_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

const noteColumns = "id INT, note STRING, tag STRING"

var seamOptions = []sourcetest.Options{
	{},
	{"header": "false", "bad_records_action": "force", "skip_empty_line": "false"},
	{"escapechar": `\`, "commentchar": "#"},
	{"trim": "true"},
	{"line_separator": `\r\n`},
	{"line_separator": `\n\n`, "header": "false"},
	{"escape_unenclosed_field": `\`, "skip_footer": "2"},
	{"quotechar": "", "skip_header": "1", "fileheader": "id,note,tag"},
	{"dialect": "mysql", "delimiter": ",", "quotechar": `"`},
	{"dialect": "postgres_text", "delimiter": ",", "header": "false", "skip_footer": "1"},
	{"delimiter": ",,", "header": "false"},
	{"dialect": "carbondata"},
}

// tangledCSV returns records whose quoted fields look like records, with one in so many
// damaged. The rows are those that an undamaged text holds under the default options.
func tangledCSV(random *rand.Rand, records, damagedOneIn int) (text string, rows []string) {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var b strings.Builder
	b.WriteString(pick("", "\uFEFF", "A title\r\n\r\n") + "id,note,tag\r\n")
	for id := range records {
		var note strings.Builder
		for range random.IntN(6) {
			note.WriteString(pick("\n", "\r\n", "\r", `"`, `""`, ",", "\n7,a,b\n", "\n7,\"a\",b\r\n", "\n#", "é", " ", "word"))
		}
		tag := pick("", "tag", `3"`, `a"b`)
		fmt.Fprintf(&b, `%d,"%s",%s`, id, strings.ReplaceAll(note.String(), `"`, `""`), tag)
		rows = append(rows, fmt.Sprintf("%d <%s> <%s>", id, note.String(), tag))
		if damagedOneIn > 0 && random.IntN(damagedOneIn) == 0 {
			b.WriteString(pick(`"`, `,"`, `\"`, ",", "\nx", "\n#\"", "\xff", "\n \"", "\n,,", `\`, `\\`, "\nid,note,tag", "\n\\.\n"))
		}
		b.WriteString(pick("\n", "\r\n", "\r\n", "\r", "\n\n"))
	}
	return b.String(), rows
}

func TestAnyChunkSizeGivesTheSameAsOnePass(t *testing.T) {
	for seed := range uint64(156) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			options, damage := seamOptions[seed%12], []int{0, 2, 10, 100}[seed/12%4]
			records, least := 1+random.IntN(20), int64(1)
			if seed >= 132 {
				records, least = 1500, 500
			}
			text, rows := tangledCSV(random, records, damage)
			f := sourcetest.MustInspect(t, sourcetest.Spec(t, noteColumns, options), "data.csv", text)
			if all, err := f.ScanWhole(t); len(options) == 0 && damage == 0 && (err != nil || !slices.Equal(all.Kept, rows)) {
				t.Fatalf("got %q, %v; want %q", all.Kept, err, rows)
			}
			sourcetest.RequireSameInChunks(t, f, least, least+random.Int64N(10*least), least+random.Int64N(f.File.Size))
		})
	}
}

func TestGuessesAreRightOnUsualText(t *testing.T) {
	for name, record := range map[string]string{
		"plain":           "1,note,tag\n",
		"quoted":          "\"1\",\"a \"\"b\"\", c\",\"\"\r\n",
		"quoted newlines": "1,\"Dear Sir,\n\nthanks, and\nbye\",tag\n",
		"pasted records":  "1,\"see\n2,a,b\n3,c,d\n\",tag\n",
		"inches":          "1,3\" pipe,4\"\n",
	} {
		f := sourcetest.MustInspect(t, sourcetest.Spec(t, noteColumns, nil), "data.csv", "id,note,tag\n"+strings.Repeat(record, 3000))
		if all, redone, err := f.ScanInChunks(t, 1021); err != nil || len(all.Kept) != 3000 || redone > 0 {
			t.Errorf("%s: %d rows, %d chunks scanned twice, %v", name, len(all.Kept), redone, err)
		}
	}
}

func TestGuessesStepOverEscapedLineEnds(t *testing.T) {
	for _, record := range []string{"1\ta\\\n2\\\tb\t\\\\\n", "1\t\\\\\\\r\n\tc\r\n"} {
		spec := sourcetest.Spec(t, noteColumns, options("header", "false", "delimiter", `\t`, "escape_unenclosed_field", `\`))
		f := sourcetest.MustInspect(t, spec, "data.csv", strings.Repeat(record, 500))
		if all, redone, err := f.ScanInChunks(t, 101); err != nil || len(all.Kept) != 500 || redone > 0 {
			t.Errorf("%q: %d rows, %d chunks scanned twice, %v", record, len(all.Kept), redone, err)
		}
	}
}

// meteredStore counts the bytes that are read from a Store by one goroutine.
type meteredStore struct {
	storage.Store
	read int64
}

type meteredFile struct {
	storage.File
	read *int64
}

func (s *meteredStore) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := s.Store.Open(ctx, location)
	return meteredFile{file, &s.read}, err
}

func (f meteredFile) ReadAt(p []byte, at int64) (int, error) {
	n, err := f.File.ReadAt(p, at)
	*f.read += int64(n)
	return n, err
}

func TestTextThatDefeatsTheGuessCostsLinearReads(t *testing.T) {
	const size, chunkSize = 2 << 20, 64 << 10
	for name, c := range map[string]struct{ start, middle, end string }{
		"one line":                {"1,", "x", ",tag\n"},
		"records in one field":    {"1,\"", "2,a,b\n", "\",tag\n"},
		"quotes in one field":     {"1,\"", "\n2,\"\"a,b", "\",tag\n"},
		"the same inside out":     {"1,\"", "\n\",t\n1,\"", "\",tag\n"},
		"only quotes and lines":   {"", "\"" + strings.Repeat("\n", 30), ""},
		"a quote never closed":    {"1,\"", "2,a,b\n", ""},
		"each line opens a quote": {"", "some words before a quote\",\"\n", ""},
	} {
		store := &meteredStore{Store: stores.New()}
		spec := sourcetest.Spec(t, noteColumns, nil)
		spec.LongStrings = []int{1}
		text := "id,note,tag\n" + c.start + strings.Repeat(c.middle, size/len(c.middle)) + c.end
		f, err := sourcetest.InspectPath(t, store, spec, sourcetest.Save(t, filepath.Join(t.TempDir(), "data.csv"), text))
		if err != nil {
			t.Fatal(err)
		}
		store.read = 0
		// Errors are no concern here: every chunk is scanned, as workers would before one is reported.
		for start, proven := int64(0), int64(0); start < f.File.Size; start += chunkSize {
			report, _ := f.Reader.Scan(t.Context(), f.File, source.Request{Start: start, End: start + chunkSize}, sourcetest.Discard{})
			if proven >= 0 {
				if report, err = f.Reader.Scan(t.Context(), f.File, source.Request{Start: proven, End: start + chunkSize, Proven: true}, sourcetest.Discard{}); err != nil {
					report.End = -1
				}
				proven = report.End
			}
		}
		// Reading on to the end from every chunk would come to 16 times the size.
		if store.read > 7*size {
			t.Errorf("%s: read %d times the file", name, store.read/size)
		}
	}
}

// FuzzCSV reads any bytes as a file, in one pass and in chunks, which must agree.
func FuzzCSV(f *testing.F) {
	tables := []string{noteColumns, "id DECIMAL(20,3), note MAP<INT,ARRAY<DOUBLE>>, tag TIMESTAMP", "id DATE, note STRUCT<a:BOOLEAN,b:BINARY>"}
	options := append(slices.Clone(seamOptions), sourcetest.Options{"encoding": "GBK"}, sourcetest.Options{"encoding": "UTF-16", "header": "false"})
	var specs []source.Spec
	for _, columns := range tables {
		for _, given := range options {
			text, _ := tangledCSV(rand.New(rand.NewPCG(uint64(len(specs)), 0)), 4, 3)
			f.Add(text+"2024-01-31,1\x022.5\x033,2024-01-31 10:00\n", uint8(len(specs)), uint8(len(specs)*7))
			specs = append(specs, sourcetest.Spec(f, columns, given))
		}
	}
	path := filepath.Join(f.TempDir(), "data.csv")
	f.Fuzz(func(t *testing.T, text string, spec, size uint8) {
		file, err := sourcetest.InspectPath(t, stores.New(), specs[int(spec)%len(specs)], sourcetest.Save(t, path, text))
		switch {
		case err != nil:
			sourcetest.RequireBadInput(t, err)
		case file.File.Splittable():
			sourcetest.RequireSameInChunks(t, file, int64(size)+1+file.File.Size/16)
		default:
			if _, err := file.ScanWhole(t); err != nil {
				sourcetest.RequireBadInput(t, err)
			}
		}
	})
}
