package source

import (
	"cmp"
	"slices"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Upsert says what more an upsert asks of its rows.
type Upsert struct {
	// Keys holds places in Spec.Columns. A record with NULL in one is rejected, and dropped even under Force.
	Keys []int
	// DeleteOn, if set, has a Where. A row that passes it gets one more value behind its columns.
	// Its Input is Spec.Columns, and then the columns that are read for it alone.
	DeleteOn *expr.Spec `json:",omitempty"`
}

// upsertRules is an Upsert, compiled.
type upsertRules struct {
	columns  []schema.Column
	isKey    []bool
	deleteOn *expr.Program
}

// withUpsert returns the Spec of the rows that the rules take, which are nil if there is no Upsert.
func (s Spec) withUpsert() (_ Spec, rules *upsertRules, err error) {
	if s.Upsert == nil {
		return s, nil, nil
	}
	rules = &upsertRules{columns: s.Columns, isKey: make([]bool, len(s.Columns))}
	for _, place := range s.Upsert.Keys {
		rules.isKey[place] = true
	}
	if condition := s.Upsert.DeleteOn; condition != nil {
		s.LongStrings = slices.Clone(s.LongStrings)
		for place := len(s.Columns); place < len(condition.Input); place++ {
			s.LongStrings, s.extraColumns = append(s.LongStrings, place), s.extraColumns+1
		}
		s.Columns = condition.Input
		rules.deleteOn, err = expr.Compile(*condition)
	}
	return s, rules, err
}

// applyUpsert is the last step of Apply.
func (p *Projector) applyUpsert(data []byte, start int, fault *BadRecord) (_ []byte, _ *BadRecord, keep bool) {
	rules, rest := p.projection.upsert, data[start:]
	for place, isKey := range rules.isKey {
		var payload []byte
		if payload, rest = row.Next(rest); isKey && payload == nil {
			nullKey := &BadRecord{Column: rules.columns[place].Name, Reason: "NULL in a merge key", Computed: true}
			return data, dropped(cmp.Or(fault, nullKey)), false
		}
	}
	if p.deleteOn == nil {
		return data, fault, true
	}
	_, deletes, faults := p.deleteOn.Append(nil, data[start:])
	if len(faults) > 0 {
		undecided := &BadRecord{Value: faults[0].Value, Reason: faults[0].Reason + ", in DELETE_ON", Hint: faults[0].Hint, Computed: true}
		return data, dropped(cmp.Or(fault, undecided)), false
	}
	if data = data[:len(data)-len(rest)]; deletes {
		data = row.AppendNull(data)
	}
	return data, fault, true
}

func dropped(fault *BadRecord) *BadRecord {
	marked := *fault
	marked.Dropped = true
	return &marked
}
