package blockwriter

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// shredColumn takes a value of any type and size from each row, moves the cursors
// past them, and returns the size of their payloads.
func (p *page) shredColumn(column *node, data []byte, cursors []uint32) (size int) {
	for i, at := range cursors {
		payload, rest := row.Next(data[at:])
		cursors[i] = uint32(len(data) - len(rest))
		p.shred(column, payload, 0)
		size += len(payload)
	}
	return size
}

// shred spreads a value over the leaves under its node. rep is the repetition level of its first entries.
func (p *page) shred(n *node, payload []byte, rep byte) {
	switch {
	case p.err != nil:
	case payload == nil && n.required:
		p.err = fmt.Errorf("column %q: a MAP has a NULL key, which Parquet cannot store", n.path[0])
	case payload == nil:
		p.addAbsent(n, rep, n.def-1)
	case !n.kind.Complex():
		p.addValue(n, payload, rep)
	case n.kind == schema.Struct:
		p.shredFields(n, payload, rep)
	case len(payload) == 0:
		for _, child := range n.children {
			p.addAbsent(child, rep, n.def)
		}
	default:
		for ; len(payload) > 0; rep = n.rep + 1 {
			payload = p.shredFields(n, payload, rep)
		}
	}
}

// shredFields takes one value for each child of n, and returns the values left.
func (p *page) shredFields(n *node, values []byte, rep byte) []byte {
	for _, child := range n.children {
		var payload []byte
		payload, values = row.Next(values)
		p.shred(child, payload, rep)
	}
	return values
}

// addAbsent records, in every leaf under n, that the path to it is defined only up to def.
func (p *page) addAbsent(n *node, rep, def byte) {
	if !n.kind.Complex() {
		p.addLevels(n, rep, def)
		return
	}
	p.nulls[n.id]++
	for _, child := range n.children {
		p.addAbsent(child, rep, def)
	}
}

func (p *page) addLevels(n *node, rep, def byte) {
	// A single row may be larger than the budget, so memory is checked at every entry.
	p.spillIfOver()
	l := &p.leaves[n.leaf]
	if n.rep > 0 {
		l.reps.Tail = append(l.reps.Tail, rep)
	}
	l.defs.Tail = append(l.defs.Tail, def)
	p.held += 2
}

func (p *page) addValue(n *node, payload []byte, rep byte) {
	p.addLevels(n, rep, n.def)
	l := &p.leaves[n.leaf]
	switch n.physical {
	case format.ByteArray:
		p.addBytes(l, payload)
	case format.FixedLenByteArray:
		high, low := row.Int128(payload)
		binary.BigEndian.PutUint64(p.decimal[:], uint64(high))
		binary.BigEndian.PutUint64(p.decimal[8:], low)
		p.addBytes(l, p.decimal[:])
	default:
		l.numbers.Tail = append(l.numbers.Tail, row.Int(payload))
		p.held += 8
	}
}

func (p *page) addBytes(l *leafPage, value []byte) {
	l.lengths.Tail = append(l.lengths.Tail, int32(len(value)))
	p.held += 4
	if len(value) > p.budget/2 && p.err == nil {
		p.err = l.data.AppendSpilled(p.file, value)
		return
	}
	l.appendBytes(value)
	p.held += len(value)
}
