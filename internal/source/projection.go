package source

import (
	"cmp"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/fit"
	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// projection turns the rows that formats read into those that sinks take.
type projection struct {
	// program is the Spec's Query, and checker and upsert look at its results. Any of them may be nil.
	program *expr.Program
	checker *fit.Checker
	upsert  *upsertRules
	force   bool
	// names holds the column of each of the program's results.
	names []string
	// tail holds the columns that cannot just take the program's results, from the first that is constant or a partition's text.
	tail []Column
	// head counts the columns before them.
	head int
}

// divide returns the Spec of the rows that formats must read, and what is to be done to them then, which is nil for nothing.
func (s Spec) divide() (Spec, *projection, error) {
	s, rules, err := s.withUpsert()
	if err != nil {
		return s, nil, err
	}
	read, p, err := s.divideQuery()
	if err == nil && rules != nil {
		p = cmp.Or(p, &projection{force: s.Force})
		p.upsert = rules
	}
	if err == nil && s.ForExport {
		p = cmp.Or(p, &projection{force: s.Force})
		p.checker = fit.NewChecker(s.Columns, s.LongStrings, s.PartitionColumns)
	}
	return read, p, err
}

func (s Spec) divideQuery() (Spec, *projection, error) {
	if s.Query == nil {
		return s, nil, nil
	}
	program, err := expr.Compile(*s.Query)
	if err != nil {
		return s, nil, err
	}
	if columns := s.renamed(program); columns != nil {
		s.Columns = columns
		return s, nil, nil
	}
	columns, err := s.columnsOf(File{})
	if err != nil {
		return s, nil, err
	}
	p := &projection{program: program, force: s.Force, head: len(columns)}
	for i, column := range columns {
		if kind := column.Type.Kind; column.Constant != nil || column.EmptyIsNull && (kind == schema.String || kind == schema.Binary) {
			p.head = min(p.head, i)
		}
		if column.Constant == nil {
			p.names = append(p.names, column.Name)
		}
	}
	p.tail = columns[p.head:]

	s.Columns, s.PartitionColumns, s.Constants, s.LongStrings = s.Query.Input, 0, nil, nil
	for i := range s.Columns {
		s.LongStrings = append(s.LongStrings, i) // Only the results are held to the limit.
	}
	return s, p, nil
}

// renamed returns the columns under their names in the files, if the query only passes them on. Formats then make the rows by themselves.
func (s *Spec) renamed(program *expr.Program) []schema.Column {
	input, results := s.Query.Input, program.Results()
	if s.Query.Where != nil || len(results) != len(input) || s.OwnBlocks && len(s.Constants) > 0 {
		return nil
	}
	columns, next := slices.Clone(s.Columns), 0
	for i, column := range columns {
		if _, fixed := s.Constants[column.Name]; fixed {
			continue
		}
		_, clashes := s.Constants[input[next].Name]
		if clashes || results[next].Column != next || input[next].Type.String() != column.Type.String() {
			return nil
		}
		columns[i].Name = input[next].Name
		next++
	}
	return columns
}

// skipUnused spares a scan the conversion of the columns that nothing reads.
func skipUnused(columns []Column, used func(place int) bool) {
	for i := range columns {
		if !used(i) {
			columns[i].Constant, columns[i].Unused = row.AppendNull(nil), true
		}
	}
}

// Projector applies a Spec's Query to the rows of one file. A format calls it while it still holds each
// record, so that one whose expression fails is rejected like any other. It is for one goroutine.
type Projector struct {
	projection          *projection
	evaluator, deleteOn *expr.Evaluator
	// takesResults says that nothing more is done to a result of the query.
	takesResults bool
}

// NewProjector returns nil if rows go to the sink as they are read.
func (in *Input) NewProjector() *Projector {
	if in.projection == nil {
		return nil
	}
	p := &Projector{projection: in.projection}
	p.takesResults = len(p.projection.tail) == 0 && p.projection.upsert == nil && p.projection.checker == nil
	if program := in.projection.program; program != nil {
		p.evaluator = program.NewEvaluator()
		p.evaluator.SetFile(in.File.Location)
	}
	if rules := in.projection.upsert; rules != nil && rules.deleteOn != nil {
		p.deleteOn = rules.deleteOn.NewEvaluator()
		p.deleteOn.SetFile(in.File.Location)
	}
	return p
}

// Apply replaces the row that ends data, from start on, by the query's result. It takes the fault
// that reading the record met, if any, and returns the record's first. Unless keep is set the row must
// be dropped, and if that is the filter's doing then Apply has counted it in the report.
func (p *Projector) Apply(data []byte, start int, fault *BadRecord, report *Report) (_ []byte, _ *BadRecord, keep bool) {
	if keep = fault == nil || p.projection.force; keep && p.evaluator != nil {
		read := len(data)
		results, passed, faults := p.evaluator.Append(data, data[start:])
		if data, fault, keep = p.conclude(results, read, passed, p.projection.firstFault(fault, faults), report); keep {
			data = append(data[:start], data[read:]...)
		}
	}
	return p.check(data, start, fault, keep)
}

// Append is Apply for a row that was read without a fault and is not yet in data, which spares two copies.
func (p *Projector) Append(data, input []byte, report *Report) (_ []byte, fault *BadRecord, keep bool) {
	start := len(data)
	if p.evaluator == nil {
		return p.check(append(data, input...), start, nil, true)
	}
	data, passed, faults := p.evaluator.Append(data, input)
	if passed && faults == nil && p.takesResults {
		return data, nil, true
	}
	data, fault, keep = p.conclude(data, start, passed, p.projection.firstFault(nil, faults), report)
	return p.check(data, start, fault, keep)
}

// check holds a result to the rules of an upsert or an export.
func (p *Projector) check(data []byte, start int, fault *BadRecord, keep bool) ([]byte, *BadRecord, bool) {
	if keep && p.projection.upsert != nil {
		data, fault, keep = p.applyUpsert(data, start, fault)
	}
	if !keep || p.projection.checker == nil {
		return data, fault, keep
	}
	data, unfit := p.projection.checker.Mend(data, start)
	if unfit != nil && fault == nil {
		fault = &BadRecord{Column: unfit.Column, Value: unfit.Value, Reason: unfit.Reason, Hint: unfit.Hint, Computed: true}
	}
	return data, fault, fault == nil || p.projection.force
}

// conclude deals with what the query has made of a row. Any result lies in data from start on.
func (p *Projector) conclude(data []byte, start int, passed bool, fault *BadRecord, report *Report) (_ []byte, _ *BadRecord, keep bool) {
	switch {
	case fault != nil && !p.projection.force:
		return data, fault, false
	case !passed:
		report.Filtered++
		return data, fault, false
	case len(p.projection.tail) > 0:
		data = p.projection.finishTail(data, start, report)
	}
	return data, fault, true
}

// finishTail puts the constants into the row that starts at a place in data, and makes empty partition values NULL.
func (p *projection) finishTail(data []byte, start int, report *Report) []byte {
	results, end := row.Skip(data[start:], p.head), len(data)
	tailStart := end - len(results)
	for i := range p.tail {
		column := &p.tail[i]
		packed := column.Constant
		if packed == nil {
			rest := row.Skip(results, 1)
			packed, results = results[:len(results)-len(rest)], rest
		}
		if column.EmptyIsNull && packed[0] == 1 {
			report.Warnings.Add(EmptyPartitionValue, 1)
			data = row.AppendNull(data)
		} else {
			data = append(data, packed...)
		}
	}
	return append(data[:tailStart], data[end:]...)
}

func (p *projection) firstFault(inReading *BadRecord, inQuery []expr.Fault) *BadRecord {
	if inReading != nil || len(inQuery) == 0 {
		return inReading
	}
	return p.badRecord(inQuery[0])
}

func (p *projection) badRecord(fault expr.Fault) *BadRecord {
	bad := &BadRecord{Value: fault.Value, Reason: fault.Reason, Hint: fault.Hint, Computed: true}
	if fault.Output == expr.Filter {
		bad.Reason += ", in WHERE"
	} else {
		bad.Column = p.names[fault.Output]
	}
	return bad
}
