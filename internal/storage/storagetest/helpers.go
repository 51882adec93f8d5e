package storagetest

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/carbonload/carbonload/internal/storage"
)

// These tests are of the functions that take a shorter way in a store of objects.

func testOpenListed(f Folder) {
	ctx := f.T.Context()
	f.Put("file", []byte("first"))
	listed, err := f.Store.Stat(ctx, f.At("file"))
	f.Must(err)
	read := func() error {
		file, err := storage.OpenListed(ctx, f.Store, f.At("file"), listed)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = file.ReadAt(make([]byte, 5), 0)
		return err
	}
	f.Must(read())
	f.Must(f.Store.Remove(ctx, f.At("file")))
	if err := read(); !errors.Is(err, storage.ErrChanged) {
		f.WantError(err, fs.ErrNotExist, "file")
	}
	f.Put("file", []byte("second"))
	f.WantError(read(), storage.ErrChanged, "file")
}

func testManyFiles(f Folder) {
	ctx := f.T.Context()
	names := []string{"few/0"}
	for i := range 20 {
		names = append(names, fmt.Sprintf("many/%c+ %d", 'é'+i%2, i))
	}
	var locations []string
	for size, name := range names {
		f.Put(name, Noise(size))
		locations = append(locations, f.At(name))
	}
	f.Must(storage.RemoveFiles(ctx, f.Store, f.Root, append([]string{"never there"}, names[:3]...)))
	checked := make([]bool, len(names))
	f.Must(storage.StatAll(ctx, f.Store, locations, func(i int, info storage.Info, err error) error {
		checked[i] = i < 3 && errors.Is(err, fs.ErrNotExist) || i >= 3 && err == nil && info.Size == int64(i)
		return nil
	}))
	for i, right := range checked {
		if !right {
			f.T.Errorf("StatAll was wrong about %q", names[i])
		}
	}
}
