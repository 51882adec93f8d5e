package infer

import (
	"context"
	"errors"
	"math/rand/v2"

	"github.com/carbonload/carbonload/internal/source"
)

// The bounds of a sample.
const (
	mostFiles = 256
	// An input of up to wholeSize is read in full. So much text is also shared among files that can be read only from their start.
	wholeSize = 16 << 20
	// A larger one gets about so many windows of windowSize, and each file at least its first and its last.
	allWindows = 512
	windowSize = 8 << 10
	// fetchedAhead is the memory for windows that are on their way from a store of objects.
	fetchedAhead = 16 << 20
)

// Format is a source.Format that can tell the columns of a file.
type Format interface {
	// Sample adds what it sees of a file to Sample.Record. Its messages do not name the file.
	Sample(ctx context.Context, in *source.Input, sample *Sample) error
}

// Sample is the look at one file.
type Sample struct {
	Rules  *Rules
	Record Shape
	// Windows are what to read of a file that can be read from anywhere. The first starts it.
	Windows []source.Request
	// HeadSize is how much text to read of any other.
	HeadSize int64
	// Partial says that some records were not seen. The format sets it if it stops at HeadSize.
	Partial bool
	// SparseRecords says that the format reads a column which the file lacks as NULL, with no option.
	SparseRecords bool
	Warnings      []string

	all  *inference
	file string
}

// ErrUndecided is wrapped by the error of a file that the others may help to read. It is tried again after them.
var ErrUndecided = errors.New("cannot tell")

// Option returns the value of an option that was given, or that another file has settled.
func (s *Sample) Option(name string) (text string, given bool) {
	if text, given = s.all.given[name]; given {
		return text, true
	}
	return s.all.settled[name], false
}

// Settle sets an option for the whole load. It fails if another file needs another value.
func (s *Sample) Settle(name, text string) error {
	all := s.all
	if earlier, settled := all.settled[name]; !settled {
		all.settled[name], all.settledBy[name] = text, s.file
	} else if earlier != text {
		return source.FormatErrorf(0, "the file seems to need %s => %q, but %q needs %q; set that option, or read the files separately",
			name, text, all.settledBy[name], earlier)
	}
	return nil
}

// Knows reports whether an earlier file has a column of this spelling.
func (s *Sample) Knows(spelling string) bool { return s.all.files[source.LegalName(spelling)] > 0 }

// Width returns how many columns the earlier files have between them.
func (s *Sample) Width() int { return len(s.all.files) }

// EachWindow calls read with each window that is left to the format's scan. One whose start was only
// guessed may have been misread, so no fault in it counts: the load will meet any that is real.
func (s *Sample) EachWindow(ctx context.Context, read func(source.Request) error) error {
	for _, window := range s.Windows {
		err := read(window)
		_, isFault := errors.AsType[*source.FormatError](err)
		if err != nil && (window.Proven || !isFault && !errors.Is(err, source.ErrUnproven)) {
			return err
		}
	}
	return ctx.Err()
}

// spread picks at most so many of the places below a count: the first, the last, and one at random in each stretch between.
// Even steps could keep time with a period in the input.
func spread(count, most int64) []int64 {
	most = min(most, count)
	random := rand.New(rand.NewPCG(uint64(count), uint64(most)))
	places := make([]int64, most)
	for i := range most {
		start, end := i*count/most, (i+1)*count/most
		places[i] = start + random.Int64N(end-start)
	}
	if most > 0 {
		places[most-1], places[0] = count-1, 0
	}
	return places
}

// plan gives a file its share of the sample, among files of some total size.
func (s *Sample) plan(size, total int64) {
	share := float64(size) / float64(total)
	s.HeadSize = max(int64(share*wholeSize), 2*windowSize)
	add := func(start, end int64) {
		s.Windows = append(s.Windows, source.Request{
			Start: start, End: end, Proven: start == 0, MaxRecord: source.MaxRecordSize, Memory: source.DefaultMemory, Concurrency: 1,
		})
	}
	count := max(int64(share*allWindows), 2)
	if total <= wholeSize || size <= count*windowSize {
		s.HeadSize = max(s.HeadSize, 2*size)
		add(0, size)
		return
	}
	s.Partial = true
	last := size / windowSize
	for _, place := range spread(last, count) {
		if place == last-1 {
			add(place*windowSize, size)
		} else {
			add(place*windowSize, (place+1)*windowSize)
		}
	}
}
