package upsert

import "bytes"

// Counts say what became of a table's rows. It grows by Inserted less Deleted.
type Counts struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
}

// Add adds other counts.
func (c *Counts) Add(other Counts) {
	c.Inserted, c.Updated, c.Deleted = c.Inserted+other.Inserted, c.Updated+other.Updated, c.Deleted+other.Deleted
}

// Resolver leaves at most one row of each key that the input has. It takes the entries of a key
// together: first those of the input, in order, and then those of the table, in order.
type Resolver struct {
	// Lose is told of each row that the table must not have afterwards.
	Lose   func(Place, Origin) error
	Counts Counts

	// best is the present key's winner so far, if open is set. stored counts the table's rows with that key.
	best   Entry
	open   bool
	stored int64
}

// Take takes the next entry.
func (r *Resolver) Take(next Entry) error {
	if !r.open || !bytes.Equal(next.Key, r.best.Key) {
		if err := r.Finish(); err != nil || next.Origin == Stored { // The input lacks its key.
			return err
		}
		r.open, r.stored, r.best.Key = true, 0, append(r.best.Key[:0], next.Key...)
		r.prefer(next)
		return nil
	}
	if next.Origin == Stored {
		r.stored++
	}
	// A tie goes to the later row, and the table's rows are earlier than the input's.
	order := bytes.Compare(next.Sequence, r.best.Sequence)
	if order < 0 || order == 0 && next.Origin == Stored && r.best.Origin != Stored {
		return r.Lose(next.Place, next.Origin)
	}
	beaten := r.best
	r.prefer(next)
	return r.Lose(beaten.Place, beaten.Origin)
}

func (r *Resolver) prefer(e Entry) {
	r.best.Place, r.best.Origin, r.best.Sequence = e.Place, e.Origin, append(r.best.Sequence[:0], e.Sequence...)
}

// Finish settles the present key. It must follow the last entry.
func (r *Resolver) Finish() error {
	if !r.open {
		return nil
	}
	r.open = false
	switch {
	case r.best.Origin == Deletion:
		r.Counts.Deleted += r.stored
		return r.Lose(r.best.Place, Deletion)
	case r.stored == 0:
		r.Counts.Inserted++
		return nil
	case r.best.Origin == Given:
		r.Counts.Updated++
	}
	r.Counts.Deleted += r.stored - 1
	return nil
}
