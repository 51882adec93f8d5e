//go:build integration && linux

package carbondata_test

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// installed returns a path in the folder where CarbonData was set up.
func installed(t *testing.T, path string) string {
	t.Helper()
	cache, _ := os.UserCacheDir()
	path = filepath.Join(cmp.Or(os.Getenv("CARBONLOAD_TEST_CARBON"), filepath.Join(cache, "carbonload/ci/carbon")), path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; docs/carbondata.md says how to install CarbonData", err)
	}
	return path
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(specialFloats.Replace(text)))
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		t.Fatalf("%v in %.500s", err, text)
	}
}

// specialFloats quotes what is not JSON. No generated string has these words.
var specialFloats = strings.NewReplacer("NaN", `"NaN"`, "-Infinity", `"-Inf"`, "Infinity", `"Inf"`)

// wantRows compares rows in any order, each of which starts with its id.
func (s sample) wantRows(t *testing.T, rows [][]any) {
	t.Helper()
	seen, wrong := map[int]bool{}, map[string]bool{}
	for _, cells := range rows {
		id, _ := strconv.Atoi(fmt.Sprint(cells[0]))
		seen[id] = true
		for i, column := range s.columns {
			if want := s.rows[id][i]; !isValue(cells[i], column.Type, want) && !wrong[column.Name] {
				wrong[column.Name] = true
				t.Errorf("row %d, column %s: got %.500s, want the payload %.500q", id, column.Name, fmt.Sprintf("%#v", cells[i]), want)
			}
		}
	}
	if len(rows) != len(s.rows) || len(seen) != len(s.rows) {
		t.Errorf("got %d rows with %d ids, want %d", len(rows), len(seen), len(s.rows))
	}
}

// isValue reports whether JSON from the SDK or from Spark shows a value.
func isValue(got any, t schema.Type, want []byte) bool {
	if got == nil || want == nil {
		if t.Kind == schema.Binary && got == "" { // So Spark's vectorized reader shows NULL, in CarbonData's own files too.
			got = nil
		}
		return got == nil && want == nil
	}
	if t.Kind.Complex() {
		list, _ := got.([]any)
		return isComplex(list, t, split(want))
	}
	text := fmt.Sprint(got)
	_, isNumber := got.(json.Number)
	switch t.Kind {
	case schema.Double:
		number, err := strconv.ParseFloat(text, 64)
		return err == nil && fmt.Sprint(number) == fmt.Sprint(row.Float(want))
	case schema.Binary:
		return text == hex.EncodeToString(want)
	case schema.Date, schema.Timestamp:
		if isNumber { // In a complex value, the SDK shows days or microseconds.
			return text == strconv.FormatInt(row.Int(want), 10)
		}
		instant, err := time.Parse(time.DateTime[:min(len(text), len(time.DateTime))], text)
		return err == nil && instant.Equal(value.Time(t, want))
	}
	return text == value.Text(t, want)
}

func isComplex(got []any, t schema.Type, want [][]byte) bool {
	if t.Kind != schema.Map {
		i := -1
		return slices.EqualFunc(got, want, func(got any, want []byte) bool { i++; return isValue(got, t.Fields[i%len(t.Fields)].Type, want) })
	}
	// Spark shows a list of pairs, and the SDK the keys and then the values.
	var pairs, sides []any
	for _, item := range got {
		list, _ := item.([]any)
		pairs = append(pairs, list...)
	}
	for i := range len(pairs) / 2 {
		sides = append(sides, pairs[i], pairs[len(pairs)/2+i])
	}
	entries := schema.Type{Kind: schema.Struct, Fields: t.Fields}
	return isComplex(pairs, entries, want) || isComplex(sides, entries, want)
}

// filter compares a column with one of its values, or with NULL.
type filter struct {
	place    int
	operator string
	literal  []byte
}

func (s sample) randomFilters(count int) (filters []filter) {
	random := rand.New(rand.NewPCG(uint64(len(s.rows)), 2))
	for place := 0; len(filters) < count; place = (place + 1) % len(s.columns) {
		t := s.columns[place].Type
		f := filter{place, pick(random.Uint64(), "null", "null", "notnull", "eq", "eq", "ne", "lt", "le", "gt", "ge"), s.rows[random.IntN(len(s.rows))][place]}
		if f.literal == nil {
			f.operator = "null"
		}
		// Engines disagree on how NaN and the two zeros compare.
		if t.Kind == schema.Double && f.literal != nil && (row.Float(f.literal) == 0 || math.IsNaN(row.Float(f.literal))) {
			continue
		}
		if !t.Kind.Complex() && t.Kind != schema.Binary {
			filters = append(filters, f)
		}
	}
	return filters
}

// text returns the literal as Java reads it.
func (s sample) text(f filter) string {
	switch t := s.columns[f.place].Type; t.Kind {
	case schema.Timestamp:
		return value.Time(t, f.literal).Format("2006-01-02 15:04:05.000")
	case schema.Double:
		return strings.Replace(fmt.Sprint(row.Float(f.literal)), "Inf", "Infinity", 1)
	default:
		return value.Text(t, f.literal)
	}
}

// matching returns the ids of the rows that pass, in order.
func (s sample) matching(f filter) (ids []int) {
	keys := row.NewKeyEncoder(s.columns[f.place:], []int{0})
	var literal []byte
	if f.literal != nil {
		literal = keys.Append(nil, row.AppendBytes(nil, f.literal))
	}
	for id, values := range s.rows {
		passes := f.operator == "null"
		if payload := values[f.place]; payload != nil {
			order := bytes.Compare(keys.Append(nil, row.AppendBytes(nil, payload)), literal)
			passes = slices.Contains([][]string{{"lt", "le", "ne"}, {"eq", "le", "ge"}, {"gt", "ge", "ne"}}[order+1], f.operator) || f.operator == "notnull"
		}
		if passes {
			ids = append(ids, id)
		}
	}
	return ids
}
