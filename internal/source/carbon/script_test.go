//go:build carbonsql

package carbon_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"text/template"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/schema"
)

// script fills in testdata/tables.sql. Its random values are Spark expressions of a row's number.
type script struct {
	Large     bool
	Warehouse string
	random    *rand.Rand
}

func (s script) text(t *testing.T) string {
	functions := template.FuncMap{
		"scale": func(n int) int {
			if s.Large {
				return 20 * n
			}
			return n
		},
		"rows": func(n int, columns string) string {
			var values []string
			for _, column := range sourcetest.Spec(t, columns, nil).Columns {
				value := s.value(column.Type)
				if column.Name == "k" { // Statements choose rows by it.
					value = s.below(1 << 30)
				}
				values = append(values, fmt.Sprintf("CAST(%s AS %s) AS %s", value, column.Type, column.Name))
			}
			return fmt.Sprintf("SELECT %s FROM range(0, %d, 1, 1)", strings.Join(values, ", "), n)
		},
	}
	var text strings.Builder
	if err := template.Must(template.New("tables.sql").Funcs(functions).ParseFiles("testdata/tables.sql")).Execute(&text, s); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func (s script) bits() string { return fmt.Sprintf("xxhash64(id, %d)", s.random.Int32()) }

func (s script) below(n int64) string { return fmt.Sprintf("pmod(%s, %d)", s.bits(), n) }

// integer varies the spread and the centre from call to call, since they decide the encoding.
func (s script) integer(bits int) string {
	spread := min(bits, []int{3, 7, 14, 22, 30, 64}[s.random.IntN(6)])
	around := fmt.Sprintf("shiftright(%s, %d)", s.bits(), 64-spread)
	if spread < bits-1 && s.random.IntN(2) == 0 {
		return fmt.Sprintf("(%s + %d)", around, int64(s.random.Uint64())>>(65-bits))
	}
	return around
}

func (s script) value(t schema.Type) string {
	return fmt.Sprintf("IF(%s = 0, NULL, CAST(%s AS %s))", s.below(6), s.notNull(t), t)
}

func (s script) notNull(t schema.Type) string {
	switch t.Kind {
	case schema.Boolean:
		return s.below(2) + " = 0"
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		return s.integer(8 << (t.Kind - schema.Byte))
	case schema.Double:
		return s.integer([]int{8, 16, 24, 40, 64}[s.random.IntN(5)]) + []string{" / 1D", " / 10D", " / 100D", " / 10000D", " / 7D"}[s.random.IntN(5)]
	case schema.Decimal:
		digits := s.integer(min(64, 3*t.Precision))
		if t.Precision >= 30 {
			digits += ", " + s.below(1e10)
		}
		return fmt.Sprintf("concat(%s, 'E-%d')", digits, t.Scale)
	case schema.String:
		return fmt.Sprintf("repeat(element_at(array('a', 'Zoë', '日本', ' ', 'x,y'), int(%s) + 1), int(%s))", s.below(5), s.below(4))
	case schema.Binary:
		return fmt.Sprintf("unhex(hex(%s))", s.bits())
	case schema.Date:
		return fmt.Sprintf("date_add(DATE'1970-01-01', int(%s))", s.integer(18))
	case schema.Timestamp:
		return fmt.Sprintf("timestamp_millis(%s)", s.integer(44))
	case schema.Array:
		element := t.Fields[0].Type
		return fmt.Sprintf("slice(array(%s, %s, %s), 1, int(%s))", s.value(element), s.value(element), s.value(element), s.below(4))
	case schema.Map:
		first := "1, " + s.value(t.Fields[1].Type)
		return fmt.Sprintf("IF(%s = 0, map(%s), map(%s, 2 + int(%s), %s))", s.below(2), first, first, s.below(9), s.value(t.Fields[1].Type))
	}
	var members []string
	for _, field := range t.Fields {
		members = append(members, fmt.Sprintf("'%s', %s", field.Name, s.value(field.Type)))
	}
	return "named_struct(" + strings.Join(members, ", ") + ")"
}
