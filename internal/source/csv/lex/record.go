package lex

// Slack is how many bytes may be read, and ignored, past the end of any field of a Record.
const Slack = 64

// Record is a view of one record, valid until the scanner moves on.
type Record struct {
	// Text holds the record, among others. Slack counts towards its length.
	Text []byte
	// Field i is Text[Bounds[i]+Gap : Bounds[i+1]], where Gap is the length of the delimiter.
	Bounds []uint32
	Gap    uint32
	// SimpleQuotes says that each field that starts with a quote is its text between two quotes.
	SimpleQuotes bool
	// Offset and Line count the bytes and the line ends before the record.
	Offset, Line int64

	dialect          *Dialect
	start, end, next uint32
}

// Len returns the number of fields.
func (r *Record) Len() int { return len(r.Bounds) - 1 }

// Field returns field i as it is written.
func (r *Record) Field(i int) []byte { return r.Text[r.Bounds[i]+r.Gap : r.Bounds[i+1]] }

// Content returns the record without its line end.
func (r *Record) Content() []byte { return r.Text[r.start:r.end] }

// Raw returns the record with its line end, if it has one.
func (r *Record) Raw() []byte { return r.Text[r.start:r.next] }

// FirstByte returns that of the record or, if it is empty, of its line end.
func (r *Record) FirstByte() byte { return r.Text[r.start] }

// IsComment reports whether the record is a comment line.
func (r *Record) IsComment() bool {
	return int(r.Text[r.start]) == r.dialect.comment && r.start < r.end
}

// IsBlank reports whether the record holds nothing but spaces and delimiters.
func (r *Record) IsBlank() bool {
	first := r.Text[r.start]
	return (first <= ' ' || r.Bounds[1] == r.start) && r.fieldsAreBlank()
}

func (r *Record) fieldsAreBlank() bool {
	for i := range r.Len() {
		if len(TrimSpace(r.Field(i))) > 0 {
			return false
		}
	}
	return true
}
