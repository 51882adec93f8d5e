package globalsort

import (
	"io"

	"github.com/carbonload/carbonload/pkg/scratch"
)

// spillFile holds runs, end to end, in a scratch file.
type spillFile struct {
	options Options
	file    *scratch.File
	size    int64
}

func newSpillFile(options Options) *spillFile {
	return &spillFile{options: options, file: scratch.New(options.ScratchDir)}
}

// addRun appends the run whose records fill writes.
func (s *spillFile) addRun(partitions int, fill func(*runWriter) error) (Source, error) {
	start := s.size
	out := newRunWriter(s, partitions, false)
	run, err := out.finish(fill(out))
	if err != nil {
		return Source{}, err
	}
	section := sharedFile{io.NewSectionReader(s.file, start, run.Size)}
	return Source{Run: run, Open: func() (File, error) { return section, nil }}, nil
}

func (s *spillFile) Write(data []byte) (int, error) {
	n, err := s.file.Write(data)
	s.size += int64(n)
	if s.options.Spilled != nil {
		s.options.Spilled(int64(n))
	}
	return n, err
}

func (s *spillFile) close() error { return s.file.Close() }

// sharedFile is a part of a file that somebody else closes.
type sharedFile struct{ io.ReaderAt }

func (sharedFile) Close() error { return nil }
