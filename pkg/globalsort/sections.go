package globalsort

import (
	"bytes"
	"slices"
	"sort"
	"sync"
)

// A section is the rows between two pivots. Sections can be merged apart, and joined end to end.

// framesPerSection is how many frames of each run a section takes on average. The frames that
// hold a pivot are read three times, so fewer would cost too much.
const framesPerSection = 6

// pivot is a mark at which the merge is divided.
type pivot struct {
	mark mark
	// once guards places and err, which the sections on both sides need.
	once   sync.Once
	places []position // in each run
	err    error
}

// division is the sections of a merge.
type division struct {
	runs   []openRun
	marks  [][]mark // of each run
	pivots []pivot
}

// sectionSize is how many stored bytes a section of these runs should have.
func sectionSize(runs []openRun) (size int64) {
	for _, run := range runs {
		s := run.slices[0]
		size += min(s.end-s.start, framesPerSection*max(frameSize, 2*(s.end-s.start)/maxMarks))
	}
	return size
}

// divide chooses pivots about size stored bytes apart.
func divide(runs []openRun, size int64) (*division, error) {
	d := &division{runs: runs, marks: make([][]mark, len(runs))}
	passed := make([]int64, len(runs))
	for i := range runs {
		var err error
		if d.marks[i], err = runs[i].readMarks(i); err != nil {
			return nil, &SourceError{Source: i, Err: err}
		}
		passed[i] = runs[i].slices[0].start
	}
	all := slices.Concat(d.marks...)
	slices.SortFunc(all, mark.compare)
	var filled int64
	for _, m := range all {
		if filled, passed[m.run] = filled+m.offset-passed[m.run], m.offset; filled >= size {
			d.pivots, filled = append(d.pivots, pivot{mark: m}), 0
		}
	}
	return d, nil
}

func (d *division) sections() int { return len(d.pivots) + 1 }

// start sets a tournament to a section.
func (d *division) start(t *tournament, section int) error {
	from, err := d.edge(t, section)
	if err != nil {
		return err
	}
	to, err := d.edge(t, section+1)
	if err != nil {
		return err
	}
	for i := range d.runs {
		if err := d.aim(&t.cursors[i], i, from[i], to[i]); err != nil {
			return &SourceError{Source: i, Err: err}
		}
	}
	return t.start()
}

func (d *division) aim(c *cursor, run int, from, to position) error {
	c.close()
	if from.frame == to.frame && from.within == to.within {
		return nil
	}
	// Many cursors are open at once, so each gets the least buffer.
	if err := d.runs[run].attach(c, from.frame, to.end, 0); err != nil {
		return err
	}
	return c.limit(from, to)
}

// edge returns where a section starts in each run. It borrows the tournament's cursors.
func (d *division) edge(t *tournament, section int) ([]position, error) {
	if section == 0 || section == d.sections() {
		places := make([]position, len(d.runs))
		for i, run := range d.runs {
			if places[i] = between(run.slices[0].start, nil); section > 0 {
				places[i] = between(run.slices[0].end, nil)
			}
		}
		return places, nil
	}
	p := &d.pivots[section-1]
	p.once.Do(func() {
		p.places, p.err = make([]position, len(d.runs)), errStopped // it stays if seek panics
		for i := range d.runs {
			if p.places[i], p.err = d.seek(&t.cursors[i], i, p.mark); p.err != nil {
				p.err = &SourceError{Source: i, Err: p.err}
				return
			}
		}
	})
	return p.places, p.err
}

// seek finds the place in a run that a merge has reached when it passes a mark.
func (d *division) seek(c *cursor, run int, pivot mark) (position, error) {
	marks, s := d.marks[run], d.runs[run].slices[0]
	place, limit := between(s.start, nil), between(s.end, nil)
	next := sort.Search(len(marks), func(i int) bool { return marks[i].compare(pivot) > 0 })
	if next > 0 {
		place = between(marks[next-1].offset, marks[next-1].key)
	}
	if next < len(marks) {
		limit = between(marks[next].offset, nil)
	}
	if run == pivot.run {
		return place, nil
	}
	if err := d.aim(c, run, place, limit); err != nil {
		return place, err
	}
	for c.at < limit.end {
		frame := c.at
		if err := c.readFrame(); err != nil {
			return place, err
		}
		for c.read < len(c.records) {
			within, wholeEnd := c.read, c.wholeEnd
			if _, err := c.next(); err != nil {
				return place, err
			}
			if !pivot.follows(c.key, run) {
				// The next record takes only this much of the key before it.
				return position{frame: frame, within: within, wholeEnd: wholeEnd, end: c.at, key: bytes.Clone(c.key[:c.shared])}, nil
			}
		}
	}
	return between(limit.end, bytes.Clone(c.key)), nil
}
