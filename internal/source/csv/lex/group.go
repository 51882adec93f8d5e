package lex

// MostGrouped is the most records of a Group, so that a word has a bit for each.
const MostGrouped = 64

// Group is some consecutive records with the same number of fields, so that a field
// can be found in all of them by a stride. It is valid until the scanner moves on from them.
type Group struct {
	// Text holds the records, each from its place in Starts up to the next place.
	Text   []byte
	Starts [MostGrouped + 1]uint16
	// Len counts the records, and Fields the fields of each.
	Len, Fields int
	// Field f of record i ends at Marks[i*Fields+f+1]-Base. Unless it is the first, it starts Gap after the one before it ends.
	Marks     []uint32
	Base, Gap uint32
	// Irregular has a bit set for each record without SimpleQuotes.
	Irregular uint64
	// Offset counts the bytes before the first record.
	Offset int64
}

// Peek returns the next records that start before an offset, without moving past them. Their text and so many further
// bytes for each take under 64 KiB. There are none if the next is too long for that, or if Next would return nil.
func (s *Scanner) Peek(before int64, further int) *Group {
	g := &s.group
	if g.Len = 0; s.nextEnd == len(s.ends) && !s.advance() || s.dropped {
		return g
	}
	ends, last := s.ends[s.nextEnd:], s.last
	fields := ends[0].mark - last.mark
	if int(fields) > s.limits.Fields {
		return g
	}
	g.Marks, g.Base, g.Gap, g.Fields, g.Irregular, g.Offset = s.marks[last.mark:], s.start, s.record.Gap, int(fields), 0, s.Offset()
	count, size, room, lastStart := 0, 0, min(1<<16-1, s.limits.Held), before-g.Offset
	for ; count < min(len(ends), MostGrouped) && int64(size) < lastStart; count++ {
		end := &ends[count]
		next := int(s.pastLineEnd(s.marks[end.mark]) - g.Base)
		if room -= further; end.mark-last.mark != fields || next > room {
			break
		}
		if end.irregular != last.irregular {
			g.Irregular |= 1 << count
		}
		g.Starts[count+1], size, last.mark, last.irregular = uint16(next), next, end.mark, end.irregular
	}
	g.Len, g.Text = count, s.record.Text[g.Base:][:size]
	return g
}

// Skip moves past so many of the records that Peek has returned.
func (s *Scanner) Skip(records int) {
	if records > 0 {
		s.nextEnd += records
		s.last = s.ends[s.nextEnd-1]
		s.start = s.pastLineEnd(s.marks[s.last.mark])
	}
}
