package parquetread

import "errors"

var errLevels = errors.New("its nesting levels do not agree with its schema")

// entries are consecutive entries of a leaf. An entry is a value, or a NULL or an empty list at some level above it.
type entries struct {
	count int
	// defs is empty if every entry is a value, and reps if the leaf is in no list.
	defs, reps []byte
	values     *values
	// keys are places in values, if that is a dictionary.
	keys []uint32
}

// cursor moves forward through the entries of one leaf in one blocklet.
type cursor struct {
	leaf *leaf
	// The entries come from chunk, or if that is nil from spilled.
	chunk   *chunkReader
	spilled *spilledLeaf
	// entry and value are the places in held of the entry in hand and of the next value.
	held         entries
	entry, value int
	// def is the definition level of a value.
	def byte
}

// seek moves from the start of one row to the start of a later one, decoding no page that it can step over.
func (c *cursor) seek(from, to int64) error {
	first, jumped, err := c.chunk.jump(to)
	if err != nil {
		return err
	}
	if jumped {
		from, c.entry = first, c.held.count
	}
	if c.leaf.node.rep == 0 {
		return c.skipFlat(to - from)
	}
	for ; from < to; from++ {
		for more := true; more; {
			if err := c.ready(); err != nil {
				return err
			}
			c.skip()
			rep, err := c.nextRep()
			if err != nil {
				return err
			}
			more = rep > 0
		}
	}
	return nil
}

// skipFlat steps over rows where each is one entry.
func (c *cursor) skipFlat(rows int64) (err error) {
	for rows > 0 && err == nil {
		if c.entry < c.held.count {
			c.skip()
			rows--
		} else if rows, err = c.chunk.skipPages(rows); rows > 0 && err == nil {
			err = c.refill()
		}
	}
	return err
}

// ready makes sure that there is an entry in hand.
func (c *cursor) ready() error {
	if c.entry < c.held.count {
		return nil
	}
	return c.refill()
}

func (c *cursor) refill() error {
	if c.entry, c.value = 0, 0; c.chunk == nil {
		return c.spilled.next(&c.held, c.leaf.nested)
	}
	return c.chunk.next(&c.held)
}

// level returns the definition level of the entry in hand.
func (c *cursor) level() byte {
	if len(c.held.defs) == 0 {
		return c.def
	}
	return c.held.defs[c.entry]
}

// rep returns the repetition level of the entry in hand.
func (c *cursor) rep() byte {
	if len(c.held.reps) == 0 {
		return 0
	}
	return c.held.reps[c.entry]
}

// nextRep returns the repetition level of the next entry: 0 when the row has ended.
func (c *cursor) nextRep() (byte, error) {
	if c.entry == c.held.count {
		if c.chunk != nil && !c.chunk.rowMayGoOn() || c.chunk == nil && c.spilled.exhausted() {
			return 0, nil
		}
		if err := c.refill(); err != nil {
			return 0, err
		}
	}
	return c.held.reps[c.entry], nil
}

// skip steps over the entry in hand.
func (c *cursor) skip() {
	if c.level() == c.def {
		c.value++
	}
	c.entry++
}

// take appends the entry in hand, packed, and steps over it. The cursor must read from a chunk.
func (c *cursor) take(dst []byte) ([]byte, *Fault) {
	level, i := c.level(), c.value
	if c.entry++; level != c.def {
		return append(dst, 0), nil
	}
	if c.value++; len(c.held.keys) > 0 {
		i = int(c.held.keys[i])
	}
	return c.leaf.converter.pack(dst, c.held.values, i)
}
