package globalsort

import (
	"errors"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
	"github.com/carbonload/carbonload/pkg/row"
)

var errStopped = errors.New("the merge was closed")

// parallelMerge merges sections on several goroutines, which take them in turn, and yields their rows in order.
type parallelMerge struct {
	lanes []*lane
	// section is the one that is being read, of so many.
	section, sections int
	// spent holds the batches that the reader has given back.
	spent chan *row.Batch
	stop  chan struct{}
}

// lane is a goroutine that merges every n-th section.
type lane struct {
	// ready holds its batches, with nil after each section. It is closed when the lane ends.
	ready chan *row.Batch
	job   *parallel.Job
}

// startParallelMerge returns nil if the runs are better merged on one goroutine.
func startParallelMerge(runs []openRun, options Options) (*parallelMerge, error) {
	size, memory := sectionSize(runs), options.Memory
	var cursors, largestFrame int64
	for _, run := range runs {
		if run.source.Stream != nil {
			return nil, nil
		}
		// A mark takes about three times as much room in memory.
		memory -= 3 * (run.slices[0].marksEnd - run.slices[0].end)
		cursors, largestFrame = cursors+run.source.memory(), max(largestFrame, int64(run.source.LargestFrame))
	}
	// A lane can work while the others' sections are read only if it has room for a whole one.
	depth := size/batchSize + size/batchSize/4 + 2
	width := int(min(int64(options.Concurrency), memory/(cursors+depth*(batchSize+largestFrame)+1)))
	if width < 2 {
		return nil, nil
	}
	d, err := divide(runs, size)
	if err != nil || d.sections() == 1 {
		return nil, err
	}
	width = min(width, d.sections())
	m := &parallelMerge{sections: d.sections(), spent: make(chan *row.Batch, int64(width)*(depth+1)), stop: make(chan struct{})}
	for first := range width {
		l := &lane{ready: make(chan *row.Batch, depth)}
		l.job = parallel.Start(func() error {
			defer close(l.ready)
			return m.work(d, l, first, width)
		})
		m.lanes = append(m.lanes, l)
	}
	return m, nil
}

func (m *parallelMerge) work(d *division, l *lane, first, step int) error {
	t := tournament{cursors: make([]cursor, len(d.runs))}
	defer t.close()
	for section := first; section < d.sections(); section += step {
		err := d.start(&t, section) // it may wait for another lane, so it takes no CPU token
		for err == nil && t.first() != nil {
			batch := m.emptyBatch()
			if err = withCPU(func() error { return t.fill(batch) }); err == nil {
				err = m.send(l, batch)
			}
		}
		if err == nil {
			err = m.send(l, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func withCPU(work func() error) error {
	parallel.Acquire()
	defer parallel.Release()
	return work()
}

func (m *parallelMerge) emptyBatch() *row.Batch {
	select {
	case batch := <-m.spent:
		return batch
	default:
		return new(row.Batch)
	}
}

func (m *parallelMerge) send(l *lane, batch *row.Batch) error {
	select {
	case l.ready <- batch:
		return nil
	case <-m.stop:
		return errStopped
	}
}

// fill swaps the empty batch's storage for that of the next full one.
func (m *parallelMerge) fill(batch *row.Batch) error {
	for ; m.section < m.sections; m.section++ {
		l := m.lanes[m.section%len(m.lanes)]
		next, open := <-l.ready
		if !open {
			return l.job.Wait()
		}
		if next != nil {
			*batch, *next = *next, *batch
			select {
			case m.spent <- next:
			default:
			}
			return nil
		}
	}
	return nil
}

func (m *parallelMerge) close() {
	if m.lanes == nil {
		return
	}
	close(m.stop)
	lanes := m.lanes
	m.lanes, m.sections = nil, 0
	for _, l := range lanes {
		_ = l.job.Wait() // an error here concerns rows that nobody wants
	}
}
