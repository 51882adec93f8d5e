package value

import (
	"iter"
	"strings"
	"sync"

	"github.com/carbonload/carbonload/pkg/schema"
)

// Setting is an option of LOAD DATA and its value, as a user writes them.
type Setting struct{ Name, Value string }

func (s Setting) String() string {
	if strings.Contains(s.Value, "'") {
		return s.Name + `="` + s.Value + `"`
	}
	return s.Name + "='" + s.Value + "'"
}

// apply knows the settings that hints propose.
func (s Setting) apply(o *Options) {
	switch s.Name {
	case "BINARY_DECODER":
		o.BinaryDecoder = s.Value
	case "CAST":
		o.Cast = s.Value == "true"
	case "COMPLEX_DELIMITER_LEVEL_1":
		o.ComplexDelimiters[0] = s.Value
	case "COMPLEX_DELIMITER_LEVEL_2":
		o.ComplexDelimiters[1] = s.Value
	case "DATEFORMAT":
		o.DateFormat = s.Value
	case "DIALECT":
		if o.Dialect = schema.Dialect(s.Value); o.Dialect == schema.PostgresText {
			o.NoQuote, o.UnenclosedEscape = true, `\`
		}
	case "ESCAPECHAR":
		o.Escape = s.Value
	case "IS_EMPTY_DATA_BAD_RECORD":
		o.EmptyIsBad = s.Value == "true"
	case "LOCALE":
		parsed, _, _ := schema.ParseLoadOptions(map[string]string{"locale": s.Value})
		o.DecimalMark, o.GroupMarks = parsed.CSV.DecimalMark, parsed.CSV.GroupMarks
	case "NULL_IF":
		o.NullIf = strings.Split(s.Value, ",")
	case "QUOTECHAR":
		o.Quote, o.NoQuote = s.Value, s.Value == ""
	case "SERIALIZATION_NULL_FORMAT":
		o.NullFormat = s.Value
	case "TIMESTAMPFORMAT":
		o.TimestampFormat = s.Value
	case "TRIM":
		o.Trim = s.Value == "true"
	}
}

// Remedy is one setting, or two together, under which a bad value might be read.
type Remedy [2]Setting

// Set returns the Remedy of one setting.
func Set(name, value string) Remedy { return Remedy{{name, value}} }

// And adds the second setting.
func (r Remedy) And(name, value string) Remedy { return Remedy{r[0], {name, value}} }

func (r Remedy) String() string {
	if r[1].Name == "" {
		return r[0].String()
	}
	return r[0].String() + " with " + r[1].String()
}

// Trials makes readers of a load's options as remedies would change them, so that a hint need name
// no option that it has not tried. It keeps them for the next bad value, and is safe for concurrent use.
type Trials[Reader any] struct {
	options Options
	compile func(Options) (Reader, error)

	mu      sync.Mutex
	readers map[Remedy]trial[Reader]
}

type trial[Reader any] struct {
	reader Reader
	err    error
}

// mostTrials bounds the readers that are kept, since a file's values suggest the remedies.
const mostTrials = 256

// NewTrials returns the trials of options, whose readers compile makes.
func NewTrials[Reader any](options Options, compile func(Options) (Reader, error)) *Trials[Reader] {
	return &Trials[Reader]{options: options, compile: compile}
}

// Under yields each remedy that makes valid options, with their reader.
func (t *Trials[Reader]) Under(remedies []Remedy) iter.Seq2[Remedy, Reader] {
	return func(yield func(Remedy, Reader) bool) {
		for _, remedy := range remedies {
			if tried := t.under(remedy); tried.err == nil && !yield(remedy, tried.reader) {
				return
			}
		}
	}
}

func (t *Trials[Reader]) under(remedy Remedy) trial[Reader] {
	t.mu.Lock()
	defer t.mu.Unlock()
	tried, found := t.readers[remedy]
	if found {
		return tried
	}
	if t.readers == nil || len(t.readers) == mostTrials {
		t.readers = map[Remedy]trial[Reader]{}
	}
	options := t.options
	for _, setting := range remedy {
		setting.apply(&options)
	}
	tried.reader, tried.err = t.compile(options)
	t.readers[remedy] = tried
	return tried
}
