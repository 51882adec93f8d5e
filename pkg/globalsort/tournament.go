package globalsort

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/carbonload/carbonload/pkg/row"
)

// A code sums up how a key differs from the key that last left the
// tournament ("offset-value coding"). Keys are seen as columns of four bytes:
//
//	22 bits  how early the first differing column is (zero for an equal key)
//	32 bits  that column
//	10 bits  the cursor, which puts equal keys in the order of their runs
//
// The smaller code has the smaller key, and the loser's code stays true
// against the winner. So most matches are a min and a max, with no branch and
// no look at the keys, however long a prefix they share.
type code uint64

const (
	cursorBits  = 10
	cursorMask  = 1<<cursorBits - 1
	columnSize  = 4
	offsetShift = cursorBits + 8*columnSize
	firstColumn = 1<<(64-offsetShift) - 2
	maxKeySize  = (firstColumn - 1) * columnSize
	exhausted   = ^code(0)
)

// codeOf codes a key whose first shared bytes are those of the key before it. There must be room for a column after it.
func codeOf(key []byte, shared, cursor int) code {
	if shared == len(key) {
		return code(cursor)
	}
	at := shared &^ (columnSize - 1)
	value := binary.BigEndian.Uint32(key[at:at+columnSize]) &^ (math.MaxUint32 >> (8 * uint(len(key)-at)))
	return code(firstColumn-uint(at)/columnSize)<<offsetShift | code(value)<<cursorBits | code(cursor)
}

// tournament is a tree of losers that yields the records of its cursors in key order.
type tournament struct {
	cursors []cursor
	// losers[n] lost the match at node n, whose children are 2n and 2n+1. Leaves follow the nodes.
	losers []code
	winner code
}

// start reads each cursor's first record and plays every match.
func (t *tournament) start() error {
	leaves := 1 << bits.Len(uint(max(len(t.cursors), 1)-1))
	t.losers = make([]code, leaves)
	winners := make([]code, 2*leaves)
	for i := range leaves {
		winners[leaves+i] = exhausted
		if i < len(t.cursors) {
			if found, err := t.cursors[i].next(); err != nil {
				return &SourceError{Source: i, Err: err}
			} else if found {
				winners[leaves+i] = codeOf(t.cursors[i].key, 0, i) // no key has left yet, so it shares nothing
			}
		}
	}
	for node := leaves - 1; node > 0; node-- {
		winners[node], t.losers[node] = t.match(winners[2*node], winners[2*node+1])
	}
	t.winner = winners[1]
	return nil
}

// first returns the cursor on the smallest record, or nil when all are exhausted.
func (t *tournament) first() *cursor {
	if t.winner == exhausted {
		return nil
	}
	return &t.cursors[t.winner&cursorMask]
}

// advance replaces the smallest record by the next of its cursor.
func (t *tournament) advance() error {
	leaf := int(t.winner & cursorMask)
	c, winner := &t.cursors[leaf], exhausted
	if found, err := c.next(); err != nil {
		return &SourceError{Source: leaf, Err: err}
	} else if found && c.shared == len(c.key) { // It wins every match that the same key has just won.
		t.winner = code(leaf)
		return nil
	} else if found {
		winner = codeOf(c.key, c.shared, leaf)
	}
	losers := t.losers
	for node := (len(losers) + leaf) >> 1; node > 0; node >>= 1 {
		other := losers[node]
		if undecided(winner, other) {
			winner, losers[node] = t.match(winner, other)
		} else {
			winner, losers[node] = min(winner, other), max(winner, other)
		}
	}
	t.winner = winner
	return nil
}

// undecided reports whether two keys differ from the last one alike, so that only their bytes can tell.
func undecided(a, b code) bool {
	return a^b <= cursorMask && a > cursorMask && a != exhausted
}

func (t *tournament) match(a, b code) (winner, loser code) {
	winner, loser = min(a, b), max(a, b)
	if !undecided(a, b) {
		return winner, loser
	}
	winning, losing := t.cursors[winner&cursorMask].key, t.cursors[loser&cursorMask].key
	shared := (firstColumn - int(a>>offsetShift)) * columnSize
	shared += sharedPrefix(winning[shared:], losing[shared:])
	if shared < min(len(winning), len(losing)) && losing[shared] < winning[shared] {
		winner, loser, losing = loser, winner, winning
	}
	return winner, codeOf(losing, shared, int(loser&cursorMask))
}

// fill appends rows to a batch until it is full, or there are no more.
func (t *tournament) fill(batch *row.Batch) error {
	if t.first() != nil {
		batch.Data = slices.Grow(batch.Data, batchSize+batchSlack)
	}
	for first := t.first(); first != nil && len(batch.Data) < batchSize; first = t.first() {
		// The batch was last read by another core. A store that waits for its line would hold up the next key's code.
		prefetch(&batch.Data[:cap(batch.Data)][len(batch.Data)+batchLead])
		batch.Data = first.appendRow(batch.Data)
		batch.Ends = append(batch.Ends, uint32(len(batch.Data)))
		if err := t.advance(); err != nil {
			return err
		}
	}
	return nil
}

// drainTo writes all the records to a partition of a run.
func (t *tournament) drainTo(ctx context.Context, out *runWriter, partition int) error {
	var records [2][]byte // the writer looks back at one key, which its cursor overwrites
	for n := 0; t.first() != nil; n++ {
		if n%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		first := t.first()
		records[n&1] = slices.Grow(first.appendRow(append(records[n&1][:0], first.key...)), keySlack)
		if err := out.add(partition, records[n&1], len(first.key)); err != nil {
			return err
		}
		if err := t.advance(); err != nil {
			return err
		}
	}
	return nil
}

func (t *tournament) close() {
	for i := range t.cursors {
		t.cursors[i].close()
	}
}
