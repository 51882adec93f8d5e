package storagetest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
)

// MiB is the least block size of HDFS.
const MiB = 1 << 20

// Suite checks the contract of storage.Store. It works in new folders under root.
func Suite(t *testing.T, store storage.Store, root string) {
	for _, test := range []struct {
		name string
		run  func(Folder)
	}{
		{"RoundTrip", testRoundTrip},
		{"OddNames", testOddNames},
		{"CreateIsExclusive", testCreateIsExclusive},
		{"Missing", testMissing},
		{"WrongKind", testWrongKind},
		{"List", testList},
		{"Remove", testRemove},
		{"ReadAtEdges", testReadAtEdges},
		{"ReadAtAcrossBlocks", testReadAtAcrossBlocks},
		{"ConcurrentReadAt", testConcurrentReadAt},
		{"ReadRange", testReadRange},
		{"Abort", testAbort},
		{"Rename", testRename},
		{"Locations", testLocations},
		{"PutIfAbsent", testPutIfAbsent},
		{"PutIfAbsentRace", func(f Folder) { RacePuts(f, slices.Repeat([]storage.Store{store}, 8)) }},
		{"CreateWhileFoldersAreRemoved", testCreateWhileFoldersAreRemoved},
		{"Cancel", testCancel},
		{"OpenListed", testOpenListed},
		{"ManyFiles", testManyFiles},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(Folder{t, store, storage.Join(root, test.name)}) })
	}
}

func testRoundTrip(f Folder) {
	for _, size := range []int{0, 1, 511, 512, 513, 65536, MiB - 1, MiB, MiB + 1, 2 * MiB} {
		for _, durable := range []bool{false, true} {
			name, data := fmt.Sprintf("new/folders/%d-%t", size, durable), Noise(size)
			file := f.Create(name, storage.CreateOptions{Durable: durable, BlockSize: MiB})
			for part := range slices.Chunk(data, 100_003) {
				f.Write(file, part)
			}
			f.Write(file, nil)
			f.Must(file.Close())
			f.WantFile(name, data)
			info, err := f.Store.Stat(f.T.Context(), f.At(name))
			f.Must(err)
			if info.Size != int64(size) || info.IsDir || time.Since(info.ModTime).Abs() > time.Hour {
				f.T.Errorf("Stat(%s) = %+v", name, info)
			}
			if opened := f.Open(name).Info(); opened != info {
				f.T.Errorf("Open(%s).Info() = %+v, want %+v", name, opened, info)
			}
		}
	}
}

func testOddNames(f Folder) {
	names := []string{" a b ", "p=a%2Fb", "what?#", "*[x]{y}", "'; --", "données-数据", "a\nb", `a\b`, "...", "-rf", "${HOME}", "a+b c%20", "<&>\x01"}
	if f.hasObjects() { // SeaweedFS takes a backslash for a slash.
		names = slices.DeleteFunc(names, func(name string) bool { return name == `a\b` })
	}
	for _, name := range names {
		f.Put(name+"/"+name, []byte(name))
		f.Must(f.Store.PutIfAbsent(f.T.Context(), f.At(name+"/log"), []byte(name)))
		f.WantFile(name+"/"+name, []byte(name))
		f.WantFile(name+"/log", []byte(name))
	}
	slices.Sort(names)
	f.WantNames("", names...)
}

func testCreateIsExclusive(f Folder) {
	f.Put("closed", []byte("first"))
	f.Put("folder/file", nil)
	open := f.Create("open", storage.CreateOptions{})
	for _, name := range []string{"closed", "open", "folder"} {
		if f.hasObjects() && name != "closed" {
			continue
		}
		second, err := f.Store.Create(f.T.Context(), f.At(name), storage.CreateOptions{})
		if f.hasObjects() && err == nil {
			err = second.Close()
		}
		f.WantError(err, fs.ErrExist, name)
	}
	f.Write(open, []byte("first"))
	f.Must(open.Close())
	f.WantFile("open", []byte("first"))
	f.WantFile("closed", []byte("first"))
}

func testMissing(f Folder) {
	f.Put("file", nil)
	ctx := f.T.Context()
	for _, name := range []string{"missing", "missing/too"} {
		_, err := f.Store.Open(ctx, f.At(name))
		f.WantError(err, fs.ErrNotExist, name)
		_, err = f.Store.Stat(ctx, f.At(name))
		f.WantError(err, fs.ErrNotExist, name)
		_, err = f.Store.List(ctx, f.At(name))
		f.WantError(err, fs.ErrNotExist, name)
		f.Must(f.Store.Remove(ctx, f.At(name)))
		f.Must(f.Store.RemoveAll(ctx, f.At(name)))
	}
}

// A file in the place of a folder must not pass for a lost race or a missing permission.
func testWrongKind(f Folder) {
	f.Put("folder/file", []byte("kept"))
	ctx := f.T.Context()
	_, openErr := f.Store.Open(ctx, f.At("folder"))
	_, listErr := f.Store.List(ctx, f.At("folder/file"))
	if f.hasObjects() {
		f.WantError(openErr, fs.ErrNotExist, "folder")
		f.WantError(listErr, fs.ErrNotExist, "folder/file")
		return
	}
	_, createErr := f.Store.Create(ctx, f.At("folder/file/under"), storage.CreateOptions{})
	putErr := f.Store.PutIfAbsent(ctx, f.At("folder/file/far/under"), nil)
	for call, err := range map[string]error{"Open": openErr, "List": listErr, "Create": createErr, "PutIfAbsent": putErr} {
		if err == nil || errors.Is(err, fs.ErrExist) || !strings.Contains(err.Error(), "a directory") {
			f.T.Errorf("%s: %v; want an error about what is a directory", call, err)
		}
	}
	f.WantNoEffect(putErr)
	f.WantFile("folder/file", []byte("kept"))
}

func testList(f Folder) {
	for _, name := range []string{"é", "b/inner", "a", "Z", ".hidden"} {
		f.Put(name, []byte(name))
	}
	got, err := f.Store.List(f.T.Context(), f.Root)
	f.Must(err)
	want := []storage.Entry{{Name: ".hidden"}, {Name: "Z"}, {Name: "a"}, {Name: "b", IsDir: true}, {Name: "é"}}
	if !slices.EqualFunc(got, want, func(a, b storage.Entry) bool { return a.Name == b.Name && a.IsDir == b.IsDir && !a.IsLink }) {
		f.T.Errorf("List = %v, want %v", got, want)
	}
	for _, entry := range got {
		info, err := f.Store.Stat(f.T.Context(), f.At(entry.Name))
		if err != nil || info.IsDir != entry.IsDir || entry.HasInfo() && (!entry.Info().Same(info) || !entry.ModTime.Equal(info.ModTime)) {
			f.T.Errorf("List gives %+v, but Stat %+v, %v", entry, info, err)
		}
	}
}

func testRemove(f Folder) {
	for _, name := range []string{"a/file", "tree/x/y", "tree/z", "tree2", "file"} {
		f.Put(name, []byte(name))
	}
	ctx := f.T.Context()
	if err := f.Store.Remove(ctx, f.At("a")); !f.hasObjects() {
		f.WantError(err, fs.ErrExist, "a")
	}
	f.WantNames("a", "file")
	f.Must(f.Store.Remove(ctx, f.At("a/file")))
	f.WantNames("a")
	f.Must(f.Store.Remove(ctx, f.At("a")))
	f.Must(f.Store.RemoveAll(ctx, f.At("tree")))
	f.Must(f.Store.RemoveAll(ctx, f.At("file")))
	f.WantNames("", "tree2")
}

func testReadAtEdges(f Folder) {
	f.Put("file", []byte("0123456789"))
	file := f.Open("file")
	for _, test := range []struct {
		offset int64
		length int
		want   string
		err    error
	}{
		{0, 10, "0123456789", nil},
		{7, 5, "789", io.EOF},
		{3, 0, "", nil},
		{10, 1, "", io.EOF},
		{1 << 40, 1, "", io.EOF},
		{2, 3, "234", nil},
	} {
		p := make([]byte, test.length)
		if n, err := file.ReadAt(p, test.offset); string(p[:n]) != test.want || err != test.err { //nolint:errorlint // io.EOF must come unwrapped.
			f.T.Errorf("%d bytes at %d = %q, %v; want %q, %v", test.length, test.offset, p[:n], err, test.want, test.err)
		}
	}
	if _, err := file.ReadAt(make([]byte, 1), -1); err == nil || errors.Is(err, io.EOF) {
		f.T.Errorf("a read at -1 gave %v", err)
	}
	f.Must(file.Close())
	_, err := file.ReadAt(make([]byte, 1), 0)
	f.WantError(err, fs.ErrClosed, "file")
}

// The HDFS client, sent from a later block to a slightly greater offset in the
// first, stays where it is and returns the wrong bytes.
func testReadAtAcrossBlocks(f Folder) {
	data := Noise(3*MiB + 777)
	f.Put("file", data)
	file := f.Open("file")
	for step := range int64(40) {
		// So many places are visited in between that no reader is left standing in the first block.
		for place := range int64(10) {
			f.WantRange(file, data, (1+place%2)*MiB+place/2*200_000+step, 10)
		}
		f.WantRange(file, data, 140_000+step*1000, 100)
	}
	for _, edge := range []int64{3 * MiB, MiB, 2 * MiB} {
		f.WantRange(file, data, edge-1, 2)
		f.WantRange(file, data, edge, 1)
	}
	readAtRandom(f, file, data, 0, 100)
}

func testConcurrentReadAt(f Folder) {
	data := Noise(3*MiB + 777)
	f.Put("file", data)
	file := f.Open("file")
	var readers sync.WaitGroup
	for seed := range uint64(12) {
		readers.Go(func() { readAtRandom(f, file, data, seed, 25) })
	}
	readers.Wait()
}

func readAtRandom(f Folder, file storage.File, data []byte, seed uint64, reads int) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range reads {
		offset := random.IntN(len(data))
		f.WantRange(file, data, int64(offset), min(random.IntN(1<<random.IntN(20)), len(data)-offset))
	}
}

func testReadRange(f Folder) {
	data := Noise(2*MiB + 777)
	f.Put("file", data)
	ctx, size := f.T.Context(), int64(len(data))
	for _, test := range []struct{ offset, length int64 }{{0, size}, {0, 0}, {size, 0}, {size - 1, 1}, {MiB - 1, 2}, {1000, 2*MiB - 500}} {
		got, err := ReadRange(ctx, f.Store, f.At("file"), test.offset, test.length)
		if err != nil || !bytes.Equal(got, data[test.offset:][:test.length]) {
			f.T.Errorf("%+v gave %d bytes that are not the file's; error: %v", test, len(got), err)
		}
	}
	for _, offset := range []int64{size - 5, size, 1 << 40} {
		_, err := ReadRange(ctx, f.Store, f.At("file"), offset, 6)
		f.WantError(err, io.ErrUnexpectedEOF, "file")
	}
	_, err := ReadRange(ctx, f.Store, f.At("missing"), 0, 1)
	f.WantError(err, fs.ErrNotExist, "missing")
	if _, err := ReadRange(ctx, f.Store, f.At("file"), 0, -1); err == nil {
		f.T.Error("a length of -1 was taken")
	}
}

func testAbort(f Folder) {
	for _, size := range []int{0, 10, 2*MiB + 1} {
		name := strconv.Itoa(size)
		file := f.Create(name, storage.CreateOptions{BlockSize: MiB})
		f.Write(file, Noise(size))
		file.Abort()
		if file.Close() == nil {
			f.T.Errorf("Close passed off the aborted file %s as whole", name)
		}
		_, err := f.Store.Stat(f.T.Context(), f.At(name))
		f.WantError(err, fs.ErrNotExist, name)

		next := f.Create(name, storage.CreateOptions{})
		f.Write(next, []byte("kept"))
		f.Must(next.Close())
		next.Abort()
		file.Abort()
		f.WantFile(name, []byte("kept"))
	}
}

func testRename(f Folder) {
	ctx := f.T.Context()
	for _, content := range []string{"first", "second"} {
		f.Put("staged/file", []byte(content))
		f.Must(f.Store.Rename(ctx, f.At("staged/file"), f.At("new/folders/file")))
		f.WantFile("new/folders/file", []byte(content))
		f.WantNames("staged")
	}
	f.WantError(f.Store.Rename(ctx, f.At("staged/file"), f.At("other/file")), fs.ErrNotExist, "staged/file")
	if f.Store.Rename(ctx, f.At("new"), f.At("moved")) == nil {
		f.T.Error("a folder was moved")
	}
	if f.hasObjects() {
		f.Must(f.Store.Remove(ctx, f.At("staged")))
		f.WantNames("", "new")
	} else {
		f.WantNames("", "new", "staged")
	}
}

func testLocations(f Folder) {
	f.Put("file", nil)
	if abs, err := f.Store.Abs(f.Root + "//a/../file/"); abs != f.At("file") || err != nil {
		f.T.Errorf("Abs = %q, %v; want %q", abs, err, f.At("file"))
	}
	root, err := f.Store.Resolve(f.T.Context(), f.Root)
	f.Must(err)
	for _, name := range []string{"file", "not/there"} {
		if got, err := f.Store.Resolve(f.T.Context(), f.At(name)); got != storage.Join(root, name) || err != nil {
			f.T.Errorf("Resolve(%s) = %q, %v; want it under %q", name, got, err, root)
		}
	}
	if stated, size := f.Store.Capabilities(f.Root).BlockSizes, f.Open("file").Info().BlockSize; stated != (size > 0) {
		f.T.Errorf("BlockSizes is %t, but a file has blocks of %d bytes", stated, size)
	}
}

func testPutIfAbsent(f Folder) {
	for name, data := range map[string][]byte{"empty": {}, "small": []byte("first"), "large": Noise(MiB + 1)} {
		f.Must(f.Store.PutIfAbsent(f.T.Context(), f.At("log/"+name), data))
		err := f.Store.PutIfAbsent(f.T.Context(), f.At("log/"+name), []byte("second"))
		f.WantError(err, fs.ErrExist, "log/"+name)
		f.WantNoEffect(err)
		f.WantFile("log/"+name, data)
	}
	f.WantNames("log", "empty", "large", "small")
}

// RacePuts has the stores put one name at once, again and again. Exactly one
// must win, and a reader must never see anything but the winner's whole file.
func RacePuts(f Folder, stores []storage.Store) {
	ctx, rounds := f.T.Context(), 10
	if f.hasObjects() { // SeaweedFS has each racer wait two seconds for the one before.
		rounds, stores = 1, stores[:4]
	}
	for round := range rounds {
		folder := strconv.Itoa(round)
		location := f.At(folder + "/commit")
		content := func(racer int) []byte { return bytes.Repeat([]byte{byte(racer)}, 5000) }
		results := make([]error, len(stores))
		var racers sync.WaitGroup
		for i, store := range stores {
			racers.Go(func() { results[i] = store.PutIfAbsent(ctx, location, content(i)) })
		}
		seen, err := storage.ReadFile(ctx, f.Store, location)
		for deadline := time.Now().Add(time.Minute); errors.Is(err, fs.ErrNotExist) && time.Now().Before(deadline); {
			seen, err = storage.ReadFile(ctx, f.Store, location)
		}
		racers.Wait()
		f.Must(err)
		winner := slices.Index(results, nil)
		for i, err := range results {
			if i != winner {
				f.WantError(err, fs.ErrExist, folder+"/commit")
			}
		}
		if !bytes.Equal(seen, content(winner)) {
			f.T.Fatalf("racer %d won, but a reader saw %d bytes: %.8x", winner, len(seen), seen)
		}
		f.WantFile(folder+"/commit", content(winner))
		f.WantNames(folder, "commit")
	}
}

// One load's cleanup removes empty folders that another load is about to use.
func testCreateWhileFoldersAreRemoved(f Folder) {
	if f.hasObjects() {
		f.T.Skip("a store of objects makes no folders")
	}
	ctx := f.T.Context()
	var loads sync.WaitGroup
	for load := range 4 {
		loads.Go(func() {
			location := f.At("shared/by/all/" + strconv.Itoa(load))
			for range 25 {
				if err := storage.WriteFile(ctx, f.Store, location, nil); err != nil {
					f.T.Error(err)
				}
				for name := location; name != f.Root; name = storage.Dir(name) {
					if err := f.Store.Remove(ctx, name); err != nil && !errors.Is(err, fs.ErrExist) {
						f.T.Error(err)
					}
				}
			}
		})
	}
	loads.Wait()
}

func testCancel(f Folder) {
	f.Put("old", []byte("kept"))
	ctx, cancel := context.WithCancel(f.T.Context())
	defer cancel()
	reader, err := f.Store.Open(ctx, f.At("old"))
	f.Must(err)
	writer, err := f.Store.Create(ctx, f.At("new"), storage.CreateOptions{Durable: true})
	f.Must(err)
	f.Write(writer, Noise(MiB))
	cancel()

	_, err = reader.ReadAt(make([]byte, 1), 0)
	f.WantError(err, context.Canceled, "old")
	f.Must(reader.Close())
	_, err = writer.Write([]byte("more"))
	f.WantError(err, context.Canceled, "new")
	f.WantError(writer.Close(), context.Canceled, "new")
	for _, err := range CallAll(ctx, f.Store, f.At("old")) {
		f.WantError(err, context.Canceled, "old")
	}
	f.WantNoEffect(f.Store.PutIfAbsent(ctx, f.At("put"), nil))

	writer.Abort()
	f.WantNames("", "old")
	f.WantFile("old", []byte("kept"))
}
