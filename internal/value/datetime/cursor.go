package datetime

// cursor walks a text. Its first failure sticks, so a parser checks only at the end.
type cursor struct {
	text   []byte
	at     int
	failed bool
}

func (c *cursor) more() bool { return c.at < len(c.text) }

// done reports whether the whole text was read without a failure.
func (c *cursor) done() bool { return !c.failed && !c.more() }

func (c *cursor) require(holds bool) { c.failed = c.failed || !holds }

func (c *cursor) atDigit() bool { return c.more() && c.text[c.at]-'0' <= 9 }

// accept steps over char if it comes next.
func (c *cursor) accept(char byte) bool {
	if !c.more() || c.text[c.at] != char {
		return false
	}
	c.at++
	return true
}

// acceptWord steps over a word of lower-case letters if it comes next, in any case.
func (c *cursor) acceptWord(word string) bool {
	if len(c.text)-c.at < len(word) {
		return false
	}
	for i := range len(word) {
		if c.text[c.at+i]|0x20 != word[i] {
			return false
		}
	}
	c.at += len(word)
	return true
}

// number reads from least to most digits.
func (c *cursor) number(least, most int) (value uint) {
	count := 0
	for _, char := range c.text[c.at:min(len(c.text), c.at+most)] {
		if char-'0' > 9 {
			break
		}
		value = value*10 + uint(char-'0')
		count++
	}
	c.at += count
	c.require(count >= least)
	return value
}

// fraction reads from least to most decimals of a second, as whole microseconds.
func (c *cursor) fraction(least, most int) uint {
	nanosPerUnit := [...]uint{0, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}
	start := c.at
	value := c.number(least, most)
	return value * nanosPerUnit[c.at-start] / 1000
}

// name reads one of names, whole or by its first three letters, and returns its place from 1.
func (c *cursor) name(names []string) uint {
	for i, name := range names {
		if short := min(3, len(name)); c.acceptWord(name[:short]) {
			c.acceptWord(name[short:])
			return uint(i + 1)
		}
	}
	c.failed = true
	return 0
}

// offset reads Z, UTC or GMT, an offset such as +08, +0800, +08:00 or +08:05:43, or GMT+8.
func (c *cursor) offset() int32 {
	if c.acceptWord("z") {
		return 0
	}
	named := c.acceptWord("utc") || c.acceptWord("gmt")
	sign := int32(1)
	if c.accept('-') {
		sign = -1
	} else if !c.accept('+') {
		c.require(named)
		return 0
	}
	hours, minutes := c.number(1, 2), uint(0)
	hasColon := c.accept(':')
	if hasColon || c.atDigit() {
		minutes = c.number(2, 2)
	}
	seconds := uint(0)
	if hasColon && c.accept(':') { // PostgreSQL's, from before standard time
		seconds = c.number(2, 2)
	}
	total := hours*3600 + minutes*60 + seconds
	c.require(minutes < 60 && seconds < 60 && total <= 18*3600)
	return sign * int32(total)
}
