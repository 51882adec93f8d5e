package source_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

var gz = sourcetest.Gzip

// archivers holds each way to make an archive, by a name that it may have.
var archivers = map[string]func(...string) string{
	"in.tar":    sourcetest.Tar,
	"in.tar.gz": func(files ...string) string { return gz(sourcetest.Tar(files...)) },
	"in.TGZ":    func(files ...string) string { return gz(sourcetest.Tar(files...)) },
	"nameless":  func(files ...string) string { return gz(sourcetest.Tar(files...)) },
	"in.zip":    func(files ...string) string { return sourcetest.Zip(zip.Deflate, files...) },
	"stored":    func(files ...string) string { return sourcetest.Zip(zip.Store, files...) },
	"in.zip.gz": func(files ...string) string { return gz(sourcetest.Zip(zip.Store, files...)) },
}

// anyText are options under which any bytes that are taken for text become rows.
var anyText = sourcetest.Options{"header": "false", "bad_records_action": "force"}

// loadAll returns the rows of every file that a saved one stands for, and the warnings.
func loadAll(t *testing.T, store storage.Store, spec source.Spec, name, stored string) (rows []string, warnings string, err error) {
	t.Helper()
	reader, err := formats.NewReader(store, spec)
	if err != nil {
		t.Fatal(err)
	}
	reader.Spooler = sourcetest.Spooler(t, store)
	files, _, err := source.List(t.Context(), store, []string{sourcetest.Save(t, filepath.Join(t.TempDir(), name), stored)})
	if err != nil {
		return nil, "", err
	}
	files, notes, err := reader.Inspect(t.Context(), files)
	for i := 0; i < len(files) && err == nil; i++ {
		var found sourcetest.Found
		found, _, err = (&sourcetest.File{Spec: spec, Reader: reader, File: files[i]}).ScanInChunks(t, 100)
		rows = append(rows, found.Kept...)
	}
	return rows, strings.Join(notes, "\n"), err
}

func parquetOf(t *testing.T, id int32) string {
	t.Helper()
	var b bytes.Buffer
	if err := parquet.Write(&b, []struct{ ID int32 }{{id}}); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestMembersAreFilesUnderTheRulesForAFolder(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT, day STRING", sourcetest.Options{"missing_columns": "null"})
	for name, archive := range archivers {
		rows, warnings, err := loadAll(t, stores.New(), spec, "day=x/day="+name, archive(
			"./b.csv", "id\n0\n", "a.csv", "id\n1", "b.csv", "id\n2\n", "c.csv.gz", gz("id\n3\n"), "d/000000_0", parquetOf(t, 4),
			"day=mon/e.parquet.gz", gz(parquetOf(t, 5)), "f.zip", sourcetest.Zip(zip.Deflate, "g.tar", sourcetest.Tar("h.csv", "id\n6\n")),
			strings.Repeat("long/", 60)+"i.csv", "id\n7\n",
			"empty.csv", "", "_SUCCESS", "x", "__MACOSX/._a.csv", "x", "d/_temporary/a.csv", "x", ".git/config", "x",
		))
		if want := []string{"1 <x>", "2 <x>", "3 <x>", "4 <x>", "5 <mon>", "6 <x>", "7 <x>"}; err != nil || !slices.Equal(rows, want) {
			t.Errorf("%s: got %q, %v", name, rows, err)
		}
		sourcetest.RequireMentions(t, warnings, "skipping 2 files", "skipping 2 folders", "the last of 1 archive member", name+"!/b.csv")

		_, _, err = loadAll(t, stores.New(), spec, name, archive("a.csv", "id\n1\n", "sub/b.csv", "other\n1\n"))
		sourcetest.RequireBadInput(t, err, name+"!/sub/b.csv")
		_, _, err = loadAll(t, stores.New(), spec, name, archive("t/a.csv", "id\n1\n", "t/_delta_log/0.json", "{}"))
		sourcetest.RequireBadInput(t, err, name+"!/t", "Delta table")
		_, _, err = loadAll(t, stores.New(), spec, name, archive("_SUCCESS", "x"))
		sourcetest.RequireBadInput(t, err, name, "no input file")
	}
}

func TestACutOrDamagedArchiveNeverLoadsInPart(t *testing.T) {
	spec := sourcetest.Spec(t, "id STRING", anyText)
	inner := sourcetest.Zip(zip.Store, "c.csv", "3\n")
	for _, name := range []string{"in.tar", "in.tar.gz", "in.zip", "stored"} {
		whole := archivers[name]("a.csv", "1\n", strings.Repeat("b", 120), "2\n", "z.zip", inner)
		step := map[bool]int{true: 128, false: 3}[name == "in.tar"]
		for size := 4 * step; size < len(whole); size += step {
			_, _, err := loadAll(t, stores.New(), spec, name, whole[:size])
			sourcetest.RequireBadInput(t, err, name)
		}
		for at := 12; at < len(whole) && name != "in.tar"; at += step { // tar has no checksum of its members
			damaged := []byte(whole)
			damaged[at] ^= 0x10
			rows, _, err := loadAll(t, stores.New(), spec, name, string(damaged))
			if slices.Sort(rows); err != nil {
				sourcetest.RequireBadInput(t, err, name)
			} else if !slices.Equal(rows, []string{"<1>", "<2>", "<3>"}) {
				t.Errorf("%s damaged at %d gives %q", name, at, rows)
			}
		}
	}
	_, _, err := loadAll(t, stores.New(), spec, "in.tar", "x"+sourcetest.Tar("a.csv", "1\n")[1:])
	sourcetest.RequireBadInput(t, err, "tar archive is damaged")
}

func TestJoinedArchivesLoseNoMember(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT", anyText)
	rows, _, err := loadAll(t, stores.New(), spec, "in.tgz", archivers["in.TGZ"]("a", "1\n")+archivers["in.TGZ"]("b", "2\n"))
	if err != nil || !slices.Equal(rows, []string{"1", "2"}) {
		t.Errorf("got %q, %v", rows, err)
	}
	_, _, err = loadAll(t, stores.New(), spec, "in.zip", archivers["in.zip"]("a", "1\n")+archivers["in.zip"]("b", "2\n"))
	sourcetest.RequireBadInput(t, err, "ZIP archive is damaged")
}

func TestLinksInATar(t *testing.T) {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	err := w.WriteHeader(&tar.Header{Name: "day=1/a.csv", Size: 5})
	_, writeErr := w.Write([]byte("id\n7\n"))
	if err := errors.Join(err, writeErr,
		w.WriteHeader(&tar.Header{Name: "day=1/a.csv", Typeflag: tar.TypeLink, Linkname: "day=1/a.csv"}),
		w.WriteHeader(&tar.Header{Name: "day=2/a.csv", Typeflag: tar.TypeLink, Linkname: "./day=1/a.csv"}),
		w.WriteHeader(&tar.Header{Name: "day=1/latest.csv", Typeflag: tar.TypeSymlink, Linkname: "a.csv"}),
		w.Close()); err != nil {
		t.Fatal(err)
	}
	rows, warnings, err := loadAll(t, stores.New(), sourcetest.Spec(t, "id INT, day INT", nil), "in.tar", b.String())
	if err != nil || !slices.Equal(rows, []string{"7 1", "7 2"}) {
		t.Errorf("got %q, %v", rows, err)
	}
	sourcetest.RequireMentions(t, warnings, "latest.csv", "symbolic link")
}

// meteredStore counts the bytes that are read of files with one name, and the files that are made.
type meteredStore struct {
	storage.Store
	name          string
	read, created atomic.Int64
}

type meteredFile struct {
	storage.File
	read *atomic.Int64
}

func (s *meteredStore) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := s.Store.Open(ctx, location)
	if err == nil && storage.Base(location) == s.name {
		file = meteredFile{file, &s.read}
	}
	return file, err
}

func (s *meteredStore) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	s.created.Add(1)
	return s.Store.Create(ctx, location, options)
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.read.Add(int64(n))
	return n, err
}

func TestManyMembersCostOnePass(t *testing.T) {
	var files []string
	for i := range 2000 {
		files = append(files, fmt.Sprintf("%d.csv", i), fmt.Sprintf("id\n%d\n", i))
	}
	for name, copies := range map[string]int64{"in.tar": 0, "in.tar.gz": 1} {
		store, stored := &meteredStore{Store: stores.New(), name: name}, archivers[name](files...)
		rows, _, err := loadAll(t, store, sourcetest.Spec(t, "id INT", nil), name, stored)
		if err != nil || len(rows) != 2000 || store.read.Load() > 2*int64(len(stored)) || store.created.Load() != copies {
			t.Errorf("%s: %d rows, from reading %d of %d bytes and making %d files, %v", name, len(rows), store.read.Load(), len(stored), store.created.Load(), err)
		}
	}
}

func TestFilesAreKnownByNameOrFirstBytes(t *testing.T) {
	nested := "1\n"
	for range 5 {
		nested = sourcetest.Tar("again", nested)
	}
	for _, c := range []struct{ name, stored, format, refusal string }{
		{name: "000000_0", stored: gz("1\n")},
		{name: "data.txt", stored: gz("1\n")},
		{name: "not-a.tar.gz", stored: gz("1\n")},
		{name: "000000_0", stored: parquetOf(t, 1)},
		{name: "000000_0", stored: gz(parquetOf(t, 1))},
		{name: "data.parquet.gz", stored: parquetOf(t, 1)},
		{name: "data.parquet.gzip", stored: parquetOf(t, 1)},
		{name: "data.csv", stored: parquetOf(t, 1), format: "parquet"},
		{name: "data.parquet.gz", stored: gz("1\n"), format: "csv"},
		{name: "data.orc", stored: "1\n", format: "csv"},
		{name: "data.parquet.gz", stored: gz("1\n"), refusal: "Parquet"},
		{name: "data.csv", stored: gz("1\n"), refusal: "end its name with .gz"},
		{name: "data.csv.gz", stored: gz(sourcetest.Tar("a", "1\n")), refusal: "tar archive"},
		{name: "data.orc", stored: "ORC", refusal: "ORC"},
		{name: "000000_0", stored: "ORC\x11\x01\x01ORC\x17", refusal: "ORC"},
		{name: "data.avro.gz", stored: gz("Obj\x01"), refusal: "Avro"},
		{name: "000000_0", stored: "Obj\x01\x04\x14avro.codec", refusal: "Avro"},
		{name: "book.xlsx", stored: "PK\x03\x04", refusal: "save the sheet as CSV"},
		{name: "book.zip", stored: sourcetest.Zip(zip.Store, "[Content_Types].xml", "1\n"), refusal: "save the sheet as CSV"},
		{name: "deep.tar", stored: nested, refusal: "more than 4 deep"},
	} {
		options := anyText
		if c.format != "" {
			options = options.With("fileformat", c.format)
		}
		rows, _, err := loadAll(t, stores.New(), sourcetest.Spec(t, "id INT", options), c.name, c.stored)
		if c.refusal != "" {
			sourcetest.RequireBadInput(t, err, c.name, c.refusal)
		} else if err != nil || !slices.Equal(rows, []string{"1"}) {
			t.Errorf("%s: got %q, %v", c.name, rows, err)
		}
	}
	for _, text := range []string{"ORCID\n", "ORC\nORC\n", "PAR1\n", "Obj\x01x\n"} {
		if rows, _, err := loadAll(t, stores.New(), sourcetest.Spec(t, "id STRING", anyText), "000000_0", text); err != nil || len(rows) == 0 {
			t.Errorf("%q gives %q, %v", text, rows, err)
		}
	}
}
