package shuffle

import (
	"context"
	"io"
	"io/fs"
	"sync"

	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/scratch"
)

// scratchRuns keeps one load's runs in scratch files, which no other process can see and a killed one does not leave behind.
type scratchRuns struct {
	folder string
	mutex  sync.Mutex
	files  map[string]*scratch.File
}

func newScratchRuns(folder string) *scratchRuns {
	return &scratchRuns{folder: folder, files: map[string]*scratch.File{}}
}

// Save implements Store.
func (s *scratchRuns) Save(ctx context.Context, name string, _ int64, write WriteFunc) (Run, error) {
	file := scratch.New(s.folder)
	info, err := write(file, false)
	if err == nil {
		err = s.Remove(ctx, name)
	}
	if err != nil {
		_ = file.Close() // The first error says more.
		return Run{}, err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.files[name] = file
	return Run{Name: name, Info: info, Held: true}, nil
}

// Source implements Store.
func (s *scratchRuns) Source(_ context.Context, run Run) globalsort.Source {
	return globalsort.Source{Run: run.Info, Open: func() (globalsort.File, error) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		if file := s.files[run.Name]; file != nil {
			return keptOpen{file}, nil
		}
		return nil, fs.ErrNotExist
	}}
}

// keptOpen outlasts a merge, since closing a scratch file deletes it.
type keptOpen struct{ io.ReaderAt }

func (keptOpen) Close() error { return nil }

// Remove implements Store.
func (s *scratchRuns) Remove(_ context.Context, name string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	file := s.files[name]
	if delete(s.files, name); file == nil {
		return nil
	}
	return file.Close()
}

func (s *scratchRuns) removeAll() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, file := range s.files {
		_ = file.Close() // Nothing reads it again.
	}
	clear(s.files)
}
