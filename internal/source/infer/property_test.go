package infer_test

import (
	stdcsv "encoding/csv"
	stdjson "encoding/json"
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/schema"
)

// cell is a text, and the moment that it was written from, if any.
type cell struct {
	text   string
	moment time.Time
}

type author struct{ *rand.Rand }

func (a author) pick(texts ...string) string { return texts[a.IntN(len(texts))] }

func (a author) digits(most int) string {
	text := []byte{'1' + byte(a.IntN(9))}
	for range a.IntN(most) {
		text = append(text, '0'+byte(a.IntN(10)))
	}
	return string(text)
}

var layouts = []string{
	time.DateOnly, time.DateTime, time.RFC3339, "2006-01-02 15:04:05.999999999", "02/01/2006", "01/02/2006", "2.1.2006 15:04", "Jan 2 2006", "2006/01/02", "02/01/06",
}

const families = 9

func (a author) cell(family, layout int) cell {
	sign := a.pick("", "", "-")
	switch family {
	case 0:
		return cell{text: sign + a.digits(9)}
	case 1:
		return cell{text: sign + a.digits(42)}
	case 2:
		return cell{text: sign + a.digits(6) + "." + a.digits(6)}
	case 3:
		return cell{text: sign + a.pick("0", a.digits(12)) + "." + a.digits(22) + a.pick("", "", "e5", "E-7")}
	case 4:
		return cell{text: strconv.FormatFloat(a.NormFloat64()*1e3, 'g', -1, 64)}
	case 5:
		return cell{text: a.pick("0", "00", "+", "+1") + a.digits(9)}
	case 6:
		return cell{text: a.pick("true", "false")}
	case 7:
		return cell{text: a.pick("x", "a,b", "a;b", "line\nend", `say "so"`, "é", "NULL")}
	}
	moment := time.Unix(a.Int64N(2e9), int64(a.IntN(2)*a.IntN(1e9))).UTC()
	text := moment.Format(layouts[layout])
	moment, _ = time.Parse(layouts[layout], text)
	return cell{text, moment}
}

// column is mostly of one family.
func (a author) column(rows int) []cell {
	cells, family, layout := make([]cell, rows), min(a.IntN(families+4), families-1), a.IntN(len(layouts))
	for i := range cells {
		cells[i] = a.cell(family, layout)
	}
	if a.IntN(3) == 0 {
		cells[a.IntN(rows)] = a.cell(a.IntN(families-1), 0)
	}
	return cells
}

var jsonLiteral = regexp.MustCompile(`^(true|false|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?)$`)

func (a author) write(names []string, columns [][]cell, asJSON bool) string {
	var text strings.Builder
	w := stdcsv.NewWriter(&text)
	if w.Comma = rune(",;\t|"[a.IntN(4)]); !asJSON {
		_ = w.Write(names) // a strings.Builder takes all
	}
	for i := range columns[0] {
		var fields, members []string
		for place, column := range columns {
			key, _ := stdjson.Marshal(names[place])
			written, _ := stdjson.Marshal(column[i].text)
			if jsonLiteral.MatchString(column[i].text) {
				written = []byte(column[i].text)
			}
			fields, members = append(fields, column[i].text), append(members, fmt.Sprintf("%s:%s", key, written))
		}
		if asJSON {
			fmt.Fprintf(&text, "{%s}\n", strings.Join(members, ","))
		} else {
			_ = w.Write(fields)
		}
	}
	w.Flush()
	return text.String()
}

// isSame reports whether a value, as it prints, is what was written.
func isSame(written cell, kind schema.Kind, printed string) bool {
	switch kind {
	case schema.String:
		return printed == "<"+written.text+">"
	case schema.Boolean:
		return printed == written.text
	case schema.Date:
		return printed+"T00:00:00" == written.moment.Format("2006-01-02T15:04:05.999999999")
	case schema.Timestamp:
		return printed == written.moment.Format("2006-01-02T15:04:05.999999999")
	}
	want, _ := new(big.Rat).SetString(written.text)
	got, ok := new(big.Rat).SetString(printed)
	return ok && jsonLiteral.MatchString(written.text) && got.Cmp(want) == 0
}

var printedValue = regexp.MustCompile(`<[^>]*>|\S+`)

func TestWhatIsInferredLoadsUnaltered(t *testing.T) {
	spellings := []string{"id", "ID", "Unit Price", "unit_price", "unit-price", "", "%", "#", "2nd", "_2nd", "价格", "цена", "tupleid", "id_2", "_c1", "É", "e"}
	seen := map[schema.Kind]int{}
	for seed := range uint64(600) {
		a, asJSON := author{rand.New(rand.NewPCG(seed, 12))}, seed%2 == 0
		names, columns, rows := []string{"n"}, [][]cell{nil}, 1+a.IntN(12)
		for i := range rows {
			columns[0] = append(columns[0], cell{text: strconv.Itoa(i)})
		}
		for _, place := range a.Perm(len(spellings))[:1+a.IntN(8)] {
			names, columns = append(names, spellings[place]), append(columns, a.column(rows))
		}
		text := a.write(names, columns, asJSON)
		got, err := inferAndLoad(t, save(t, "a", text), options{"fileformat": map[bool]string{true: "json", false: "csv"}[asJSON], "header": "true"})
		if err != nil || len(got.Kept) != rows || len(got.Result.Columns) != len(names) {
			t.Fatalf("seed %d: %s, %v, bad %+v\n%s", seed, got.schema(), err, got.Bad, text)
		}
		for i, row := range got.Kept {
			for place, printed := range printedValue.FindAllString(row, -1) {
				column := got.Result.Columns[place]
				if seen[column.Type.Kind]++; !isSame(columns[place][i], column.Type.Kind, printed) {
					t.Fatalf("seed %d: %q became %s in %s %s\n%s", seed, columns[place][i].text, printed, column.Name, column.Type, text)
				}
			}
		}
	}
	if len(seen) != 7 {
		t.Errorf("the kinds that were inferred are %v", seen)
	}
}

// tree writes a JSON value whose shape mostly follows from its place.
func (a author) tree(place uint64, depth int) string {
	shape := rand.New(rand.NewPCG(place, 0)).IntN(4 - min(depth/3*2, 2))
	if a.IntN(25) == 0 {
		shape = a.IntN(2)
	}
	var parts []string
	switch shape {
	case 0:
		return a.pick("1", "null", "2.5", "12345678901234567890")
	case 1:
		return a.pick(`"x"`, `"2024-01-31"`, `""`, "true", "null")
	case 2:
		for range a.IntN(3) {
			parts = append(parts, a.tree(place*7+1, depth+1))
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	for _, key := range a.Perm(5)[:a.IntN(5)] {
		parts = append(parts, fmt.Sprintf("%q:%s", []string{"a", "A", "a b", "a_b", ""}[key], a.tree(place*7+2+uint64(key), depth+1)))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func TestNestedValuesLoadWithEveryKey(t *testing.T) {
	for seed := range uint64(300) {
		a, files := author{rand.New(rand.NewPCG(seed, 13))}, []string{}
		for file := range 3 {
			files = append(files, fmt.Sprint(file, ".json"), fmt.Sprintf("{\"v\":%s}\n{\"v\":%s}", a.tree(seed, 0), a.tree(seed, 0)))
		}
		given := options{"extra_columns": "fail"}
		if got, err := inferAndLoad(t, save(t, files...), given); err != nil || len(got.Kept) != 6 {
			t.Fatalf("seed %d: %s, %v, bad %+v\n%q", seed, got.schema(), err, got.Bad, files)
		}
	}
}

// FuzzInfer checks that any file gives an error, or columns that a load accepts.
func FuzzInfer(f *testing.F) {
	for _, text := range []string{"a,b\n1,\"x\"\n", "t\n\na;b;\n1;2;\n", "1\t2\n", `{"a":[1,{"b":null}],"A":"2024/01/31"}`, `[{"":{}}]`} {
		f.Add(text, text[0] == '{' || text[0] == '[')
	}
	f.Fuzz(func(t *testing.T, text string, isJSON bool) {
		name := map[bool]string{true: "a.json", false: "a.csv"}[isJSON]
		inferred, err := inferPath(t, stores.New(), save(t, name, text), nil)
		if err != nil {
			return
		}
		if _, err := load(t, inferred, nil); err != nil {
			t.Fatalf("%s does not load: %v", outcome{Result: inferred}.schema(), err)
		}
		for _, column := range inferred.Columns {
			if source.LegalName(column.Name) != column.Name {
				t.Errorf("%q is not legal", column.Name)
			}
		}
	})
}
