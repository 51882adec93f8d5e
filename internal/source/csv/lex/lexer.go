package lex

// state is where the lexer stands between two bytes. The first four are single bits,
// so that fastBlock can read and write them without a branch.
type state uint64

const (
	inQuotes state = 1 << iota
	afterQuote
	fieldStart
	lineStart // only together with fieldStart
	afterEscape
	afterBareEscape
	inComment

	inBareField state = 0
	recordStart       = fieldStart | lineStart
)

// findings marks, by their first byte, what a block holds. The assembly relies on its layout, and on that of recordEnd.
type findings struct {
	separators uint64 // delimiters and line ends outside quotes
	ends       uint64 // the line ends among them
	lines      uint64 // all line ends
	irregular  uint64 // what makes a quoted field more than text between two quotes
}

// recordEnd is the end of a record. Its counts run from the start of the text.
type recordEnd struct {
	mark      uint32 // the place of its line end in lexer.marks
	irregular uint32
	lines     int64
}

// lexer lists the separators of a text that it is shown a step at a time.
type lexer struct {
	dialect  *Dialect
	alphabet alphabet
	// maskable is false where fastBlock cannot follow the line end, or escapes within a long delimiter.
	maskable bool
	// paired and lone are all ones if a line end may be both of its bytes, or just one.
	paired, lone uint64

	state     state
	skip      uint64 // bytes still to come of a separator that has been marked
	irregular uint32
	lines     int64

	marks []uint32 // the position of each separator
	ends  []recordEnd
	masks [stepBlocks]masks
	found [stepBlocks]findings
}

const (
	// stepBlocks keeps the text of one step, its masks and its marks in the first-level cache.
	stepBlocks = 128
	stepSize   = stepBlocks * blockSize
	// lookahead is the longest separator.
	lookahead = 64
)

func (l *lexer) reset(d *Dialect) {
	l.dialect, l.state, l.skip, l.irregular, l.lines = d, recordStart, 0, 0, 0
	l.marks, l.ends = l.marks[:0], l.ends[:0]
	// A byte that is not in use is looked for as the quote, which fastBlock then discounts.
	quote := byte(d.quote)
	if d.quote == none {
		quote = d.delimiter[0] // and refine discounts this
	}
	l.alphabet = alphabet{delimiter: d.delimiter[0], quote: quote, first: '\r', second: '\n', escape: quote, comment: quote}
	if d.escape != none {
		l.alphabet.escape = byte(d.escape)
	}
	if d.comment != none {
		l.alphabet.comment = byte(d.comment)
	}
	l.maskable, l.paired, l.lone = len(d.delimiter) == 1 || !d.Escapes(), ^uint64(0), ^uint64(0)
	switch separator := d.lineSeparator; {
	case separator == "":
	case len(separator) == 1:
		l.alphabet.first, l.alphabet.second, l.paired = separator[0], separator[0], 0
	case len(separator) == 2 && separator[0] != separator[1]:
		l.alphabet.first, l.alphabet.second, l.lone = separator[0], separator[1], 0
	default:
		l.maskable = false
	}
}

// lex reads the first size bytes of text, which lie at position base. Unless the text
// ends there, size is a multiple of blockSize and lookahead more bytes follow.
func (l *lexer) lex(text []byte, size int, base uint32) {
	blocks := 0
	if l.maskable {
		blocks = min(size, len(text)-1) / blockSize
		findMasks(l.masks[:blocks], text, &l.alphabet)
		l.refine(l.masks[:blocks], text)
	}
	found := l.found[:(size+blockSize-1)/blockSize]
	for i := l.unquotedBlocks(0, blocks); i < len(found); i = l.unquotedBlocks(i+1, blocks) {
		at, ok := i*blockSize, false
		if i < blocks {
			found[i], ok = l.fastBlock(&l.masks[i], text[at+blockSize-1], text[at+blockSize])
		}
		if !ok {
			found[i] = l.plainBlock(text[at:], min(blockSize, size-at))
		}
	}
	l.list(found, base)
}

// unquotedBlocks is fastBlock for as many blocks from first on as have nothing but fields and whole line ends. It returns the next.
func (l *lexer) unquotedBlocks(first, end int) int {
	if l.state&^recordStart != 0 || l.skip != 0 || l.dialect.trim {
		return first
	}
	for end = min(end, stepBlocks); uint(first) < uint(end); first++ {
		m := &l.masks[first]
		if m.quote|m.rare|m.first>>63 != 0 {
			break
		}
		pairs := m.second >> 1 & m.first & l.paired
		lines := pairs | (m.first|m.second&^(pairs<<1))&l.lone
		lineEnds := lines | pairs<<1
		found := &l.found[first]
		found.separators, found.ends, found.lines, found.irregular = lines|m.delimiter, lines, lines, 0
		l.state = state((lineEnds|m.delimiter)>>63<<2 | lineEnds>>63<<3)
	}
	return first
}

// plainBlock reads size bytes, one at a time.
func (l *lexer) plainBlock(text []byte, size int) (found findings) {
	for i, c := range text[:size] {
		if l.skip > 0 {
			l.skip--
			continue
		}
		bit := uint64(1) << i
		quoted := l.state == inQuotes || l.state == afterEscape
		lineEnd := 0
		if c == l.alphabet.first || c == l.alphabet.second || l.dialect.lineSeparator != "" {
			lineEnd = l.dialect.LineEnd(text[i:])
		}
		if lineEnd > 0 {
			found.lines |= bit
			l.skip = uint64(lineEnd - 1)
		}
		switch {
		case l.state == inQuotes && int(c) == l.dialect.quote:
			l.state = afterQuote
		case l.state == inQuotes && int(c) == l.dialect.escape:
			found.irregular |= bit
			l.state = afterEscape
		case quoted:
			l.state = inQuotes
		case l.state == afterBareEscape:
			l.state = inBareField
		case lineEnd > 0:
			found.separators |= bit
			found.ends |= bit
			l.state = recordStart
		case l.state == inComment:
		case startsWith(text[i:], l.dialect.delimiter):
			found.separators |= bit
			l.state, l.skip = fieldStart, uint64(len(l.dialect.delimiter)-1)
		case int(c) == l.dialect.bareEscape:
			found.irregular |= bit
			l.state = afterBareEscape
		case l.state == inBareField:
		case l.state == afterQuote:
			found.irregular |= bit
			l.state = inBareField
			if int(c) == l.dialect.quote {
				l.state = inQuotes
			}
		case int(c) == l.dialect.quote:
			l.state = inQuotes
		case l.state == recordStart && int(c) == l.dialect.comment:
			l.state = inComment
		case l.dialect.trim && IsSpace(c):
			l.state = fieldStart
		default:
			l.state = inBareField
		}
	}
	return found
}

// fastBlock does the work of plainBlock on a block whose last byte is last and
// after which comes next. It supposes that every quote opens or closes a field,
// and declines, changing nothing, if the block proves to be of another kind.
func (l *lexer) fastBlock(m *masks, last, next byte) (found findings, ok bool) {
	pairs := m.second >> 1
	if next == l.alphabet.second {
		pairs |= 1 << 63
	}
	pairs &= m.first & l.paired
	tails := pairs<<1 | l.skip
	found.lines = pairs | (m.first|m.second&^tails)&l.lone

	before := uint64(l.state)
	inside := prefixXOR(m.quote) ^ -(before & 1)
	closing := m.quote &^ inside
	afterClosing := closing<<1 | before>>1&1
	lineEnds := (found.lines | tails) &^ inside
	fieldEnds := lineEnds | m.delimiter&^inside

	stray := m.quote & inside &^ (fieldEnds<<1 | before>>2&1 | afterClosing)
	rare := m.rare &^ m.quote & (inside | lineEnds<<1 | before>>3&1)
	if stray|rare != 0 || l.state >= afterEscape || l.dialect.trim && IsSpace(last) {
		return findings{}, false
	}
	found.ends = found.lines &^ inside
	found.separators = found.ends | m.delimiter&^inside
	found.irregular = afterClosing &^ found.separators
	l.state = state(inside>>63 | closing>>63<<1 | fieldEnds>>63<<2 | lineEnds>>63<<3)
	l.skip = pairs >> 63
	return found, true
}

// prefixXOR sets each bit to the parity of the bits up to it: given quotes, it marks
// each opening quote and the text that it encloses.
func prefixXOR(x uint64) uint64 {
	x ^= x << 1
	x ^= x << 2
	x ^= x << 4
	x ^= x << 8
	x ^= x << 16
	return x ^ x<<32
}
