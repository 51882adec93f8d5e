package infer

import (
	"bytes"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/schema"
)

// kinds is a set of them.
type kinds uint32

const (
	numbers  kinds = 1<<schema.Long | 1<<schema.Double | 1<<schema.Decimal
	times    kinds = 1<<schema.Date | 1<<schema.Timestamp
	literals       = numbers | 1<<schema.Boolean
	anyKind        = literals | times
)

func (k kinds) has(kind schema.Kind) bool { return k>>kind&1 == 1 }

const maxPrecision = 38

// scalars sums up the scalar values at one place. STRING takes them all, and the zero value has seen none.
type scalars struct {
	seen bool
	// ruledOut holds the kinds that refuse or alter some value.
	ruledOut kinds
	// whole and decimals are the most digits before and after the point. NaN and Infinity have no digit.
	whole, decimals int
	anyDigit        bool
	// A timestamp without a zone is no instant, so one column cannot hold both sorts.
	zoned, unzoned bool
	// patterns holds those that read every value.
	patterns []*pattern
}

// pattern is a way to write dates or timestamps that no option has named.
type pattern struct {
	text     string
	kind     schema.Kind
	notation *value.Notation
}

// Rules type values as a load with some options would read them. They are for one goroutine.
type Rules struct {
	options value.Options
	// text reads fields and strings, and literal the numbers of JSON, which have a decimal point in any LOCALE.
	text, literal *value.Notation
	// preferred lists the kinds, best first.
	preferred []schema.Kind
	types     [schema.Array]value.Scalar
	// patterns caches them by their text, with nil for one that is of no use. It is nil itself if none may be guessed.
	patterns map[string]*pattern
	packed   []byte
}

// NewRules compiles options.
func NewRules(options value.Options) (_ *Rules, err error) {
	r := &Rules{options: options, patterns: map[string]*pattern{}}
	if r.text, err = value.NewNotation(options); err != nil {
		return nil, err
	}
	options.DecimalMark, options.GroupMarks = ".", ""
	if r.literal, err = r.text.With(options); err != nil {
		return nil, err
	}
	// A given pattern such as yyyyMMdd comes before the numbers, but a count since 1970 would take every integer.
	for _, kind := range []schema.Kind{schema.Timestamp, schema.Date} {
		if _, problem := r.text.ParseAsInteger(kind, []byte("1")); r.format(kind) != "" && problem != value.Fine {
			r.preferred = append(r.preferred, kind)
		}
	}
	for _, kind := range []schema.Kind{schema.Long, schema.Double, schema.Decimal, schema.Boolean, schema.Date, schema.Timestamp} {
		r.types[kind] = value.NewScalar(schema.Type{Kind: kind})
		if !slices.Contains(r.preferred, kind) {
			r.preferred = append(r.preferred, kind)
		}
	}
	return r, nil
}

// format returns the DATEFORMAT or TIMESTAMPFORMAT that was given.
func (r *Rules) format(kind schema.Kind) string {
	if kind == schema.Date {
		return r.options.DateFormat
	}
	return r.options.TimestampFormat
}

// AddField takes a field of a text file, without its quotes.
func (r *Rules) AddField(s *Shape, text []byte) {
	s.Measure(text)
	if s.scalars.isText() {
		return
	}
	if text = bytes.Trim(text, " \t"); !r.isNullIf(text) && (len(text) > 0 || r.options.EmptyIsBad) {
		r.add(&s.scalars, r.text, anyKind, text)
	}
}

// AddString takes what is marked as text, as a string of JSON is. Only a date or a timestamp has no other way to be written.
func (r *Rules) AddString(s *Shape, text []byte) {
	if s.Measure(text); !s.scalars.isText() && !r.isNullIf(text) {
		r.add(&s.scalars, r.text, times, text)
	}
}

// AddLiteral takes a number, true or false of JSON.
func (r *Rules) AddLiteral(s *Shape, text []byte) {
	if s.Measure(text); !s.scalars.isText() && !r.isNullIf(text) {
		r.add(&s.scalars, r.literal, literals, text)
	}
}

func (r *Rules) isNullIf(text []byte) bool {
	return slices.ContainsFunc(r.options.NullIf, func(item string) bool { return item == string(text) })
}

func (r *Rules) add(s *scalars, notation *value.Notation, possible kinds, text []byte) {
	s.ruledOut |= anyKind &^ possible
	untried := anyKind &^ s.ruledOut
	for _, kind := range r.preferred {
		switch {
		case !untried.has(kind):
		case !r.keeps(s, notation, kind, text):
			s.ruledOut |= 1 << kind
		case kind == schema.Long && len(text) <= value.SafeDigits: // the commonest value of all fits every kind of number
			s.whole, untried = max(s.whole, len(text)), untried&^numbers
		}
	}
	if !s.seen && s.ruledOut == anyKind && possible&times != 0 {
		s.patterns = r.guessPatterns(text)
	}
	if len(s.patterns) > 0 {
		s.patterns = slices.DeleteFunc(s.patterns, func(p *pattern) bool { return !r.reads(p.notation, &r.types[p.kind], text) })
	}
	s.seen, s.anyDigit = true, s.anyDigit || bytes.ContainsAny(text, "0123456789")
}

// keeps reports whether a kind takes a text unaltered, and notes what it needs for that.
func (r *Rules) keeps(s *scalars, notation *value.Notation, kind schema.Kind, text []byte) bool {
	scalar := &r.types[kind]
	switch {
	case kind == schema.Decimal:
		whole, decimals := notation.Digits(text)
		if s.whole, s.decimals = max(s.whole, whole), max(s.decimals, decimals); s.whole+s.decimals > maxPrecision {
			return false
		}
		if s.decimals != scalar.Type.Scale {
			*scalar = value.NewScalar(schema.Type{Kind: kind, Precision: maxPrecision, Scale: s.decimals})
		}
	case kind == schema.Timestamp && r.format(kind) == "":
		moment, _ := datetime.ParseTimestamp(text)
		s.zoned, s.unzoned = s.zoned || moment.HasOffset, s.unzoned || !moment.HasOffset
	}
	return r.reads(notation, scalar, text)
}

func (r *Rules) reads(notation *value.Notation, scalar *value.Scalar, text []byte) bool {
	var problem value.Problem
	r.packed, problem = notation.Append(r.packed[:0], scalar, text)
	return problem == value.Fine && !notation.Alters(scalar, text)
}

func (r *Rules) guessPatterns(text []byte) (patterns []*pattern) {
	const mostPatterns = 1000
	if r.patterns == nil {
		return nil
	}
	for _, guess := range datetime.GuessPatterns(string(text)) {
		if _, tried := r.patterns[guess]; !tried && len(r.patterns) < mostPatterns {
			r.patterns[guess] = r.compile(guess)
		}
		if p := r.patterns[guess]; p != nil {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

// compile returns nil for a pattern that would guess the century, or that may well fit codes: one whose numbers abut, or whose time has no colon.
func (r *Rules) compile(text string) *pattern {
	p, options := &pattern{text: text, kind: schema.Date}, r.options
	if strings.ContainsAny(text, "Hh") {
		p.kind, options.TimestampFormat = schema.Timestamp, text
	} else {
		options.DateFormat = text
	}
	if r.format(p.kind) != "" || !strings.Contains(text, "yyyy") || strings.Contains(text, "yyyyMM") || p.kind == schema.Timestamp && !strings.Contains(text, ":mm") {
		return nil
	}
	var err error
	if p.notation, err = r.text.With(options); err != nil {
		return nil
	}
	return p
}

// isText reports whether nothing but STRING can take the values, whatever may follow.
func (s *scalars) isText() bool { return s.ruledOut == anyKind && len(s.patterns) == 0 }

func (s *scalars) merge(other *scalars) {
	if !s.seen {
		s.patterns = slices.Clone(other.patterns)
	} else if other.seen {
		s.patterns = slices.DeleteFunc(s.patterns, func(p *pattern) bool { return !slices.Contains(other.patterns, p) })
	}
	s.seen, s.anyDigit, s.ruledOut = s.seen || other.seen, s.anyDigit || other.anyDigit, s.ruledOut|other.ruledOut
	s.whole, s.decimals = max(s.whole, other.whole), max(s.decimals, other.decimals)
	s.zoned, s.unzoned = s.zoned || other.zoned, s.unzoned || other.unzoned
}

// typeOf returns the best type that needs no guessed pattern.
func (r *Rules) typeOf(s *scalars) schema.Type {
	fitsDecimal := !s.ruledOut.has(schema.Decimal) && s.whole+s.decimals <= maxPrecision
	for _, kind := range r.preferred {
		switch {
		case !s.seen, s.ruledOut.has(kind), kind == schema.Timestamp && s.zoned && s.unzoned:
		case kind == schema.Double && (!s.anyDigit || fitsDecimal && s.decimals == 0 && s.whole > value.SafeDigits): // a word, or a long id
		case kind != schema.Decimal:
			return schema.Type{Kind: kind}
		case fitsDecimal:
			return schema.Type{Kind: kind, Precision: maxPrecision, Scale: s.decimals}
		}
	}
	return schema.Type{Kind: schema.String}
}

// IsTyped reports whether a field is other than text, if only a date that can be read in two ways.
func (r *Rules) IsTyped(field string) bool {
	var s Shape
	r.AddField(&s, []byte(field))
	return len(s.scalars.patterns) > 0 || r.typeOf(&s.scalars).Kind != schema.String
}
