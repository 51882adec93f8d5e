package javatime

// scanner reads text from the left. A mismatch is remembered, so that callers check once, at the end.
type scanner struct {
	text   []byte
	failed bool
}

func (s *scanner) done() bool { return !s.failed && len(s.text) == 0 }

func (s *scanner) require(ok bool) { s.failed = s.failed || !ok }

// skip passes a prefix, if it comes next.
func (s *scanner) skip(prefix string) bool {
	found := len(s.text) >= len(prefix) && string(s.text[:len(prefix)]) == prefix
	if found {
		s.text = s.text[len(prefix):]
	}
	return found
}

// digits counts those that come next.
func (s *scanner) digits() int {
	count := 0
	for count < len(s.text) && s.text[count]-'0' <= 9 {
		count++
	}
	return count
}

// number reads as many digits as there are, up to most.
func (s *scanner) number(least, most int) (v int) {
	count := 0
	for ; count < min(most, len(s.text)) && s.text[count]-'0' <= 9; count++ {
		v = v*10 + int(s.text[count]-'0')
	}
	s.text = s.text[count:]
	s.require(count >= least)
	return v
}

// fraction reads the decimals of a second as microseconds, and drops those that are finer.
func (s *scanner) fraction(least, most int) int {
	count := min(s.digits(), most)
	s.require(count >= least)
	micros := 0
	for i := range 6 {
		if micros *= 10; i < count {
			micros += int(s.text[i] - '0')
		}
	}
	s.text = s.text[count:]
	return micros
}

// sign reads + or -, as 1 or -1. It returns 0 if neither comes next.
func (s *scanner) sign() int {
	switch {
	case s.skip("+"):
		return 1
	case s.skip("-"):
		return -1
	}
	return 0
}

// maxOffset is in seconds.
const maxOffset = 18 * 60 * 60

// offset reads +h, +hh:mm, +hhmm, +hh:mm:ss or +hhmmss, as microseconds.
func (s *scanner) offset() int64 {
	sign, packed := s.sign(), s.digits() > 2
	hours, minutes, seconds := s.number(1, 2), 0, 0
	if packed {
		if minutes = s.number(2, 2); s.digits() > 0 {
			seconds = s.number(2, 2)
		}
	} else if s.skip(":") {
		if minutes = s.number(1, 2); s.skip(":") {
			seconds = s.number(2, 2)
		}
	}
	total := (hours*60+minutes)*60 + seconds
	s.require(sign != 0 && minutes < 60 && seconds < 60 && total <= maxOffset)
	return int64(sign*total) * MicrosPerSecond
}
