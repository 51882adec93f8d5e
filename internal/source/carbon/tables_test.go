package carbon_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/schema"
)

// keptTables holds what CarbonData 2.3.0 made of testdata/tables.sql: a folder for each table, and beside it its rows as NAME.json.
const keptTables = "testdata/tables.zip"

// unpack returns a folder with the kept tables.
func unpack(tb testing.TB) string {
	archive, err := zip.OpenReader(keptTables)
	check(tb, err)
	defer archive.Close()
	warehouse := tb.TempDir()
	check(tb, os.CopyFS(warehouse, archive))
	return warehouse
}

func TestKeptTablesHaveCarbonDatasRows(t *testing.T) { requireCarbonDatasRows(t, unpack(t)) }

// requireCarbonDatasRows reads each table directly, and loads it in two ways.
func requireCarbonDatasRows(t *testing.T, warehouse string) {
	answers, _ := filepath.Glob(filepath.Join(warehouse, "*.json"))
	if len(answers) == 0 {
		t.Fatal("there are no tables")
	}
	for _, answer := range answers {
		folder := strings.TrimSuffix(answer, ".json")
		t.Run(filepath.Base(folder), func(t *testing.T) {
			s := newSession(t)
			read := s.run(folder, "SELECT * FROM ${from}")
			want := readAnswer(t, answer, read.columns)
			requireSameRows(t, read.rows, want)
			if len(read.warnings) > 0 {
				t.Errorf("got the warnings %q", read.warnings)
			}
			requireSameRows(t, s.run(folder, "CREATE TABLE a STORED AS carbondata AS SELECT * FROM ${from}; SELECT * FROM a").rows, want)
			requireSameRows(t, s.run(folder, "CREATE TABLE b LIKE ${from}; INSERT INTO b SELECT * FROM ${from}; SELECT * FROM b").rows, want)
			requireSameRows(t, s.run(folder, "SELECT COUNT(*) FROM ${from}").rows, []string{fmt.Sprintf(`["%d"]`, len(want))})
		})
	}
}

// readAnswer spells and sorts the rows that carbon-sql printed.
func readAnswer(t *testing.T, path string, columns []schema.Column) (rows []string) {
	text, err := os.ReadFile(path)
	check(t, err)
	var printed []any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	check(t, decoder.Decode(&printed))
	if len(printed) > 0 && len(printed[0].([]any)) != len(columns) {
		t.Fatalf("got the columns %v for rows such as %v", columns, printed[0])
	}
	for _, cells := range printed {
		rows = append(rows, spellPrinted(schema.Type{Kind: schema.Struct, Fields: columns}, cells))
	}
	slices.Sort(rows)
	return rows
}

func spellPrinted(t schema.Type, printed any) string {
	switch {
	case printed == nil, t.Kind == schema.Binary && printed == "": // CarbonData prints a NULL BINARY either way.
		return "NULL"
	case t.Kind == schema.Double:
		number, _ := printed.(json.Number).Float64()
		return fmt.Sprint(number)
	case !t.Kind.Complex():
		return strconv.Quote(fmt.Sprint(printed))
	}
	var parts []string
	for _, item := range printed.([]any) {
		items := []any{item}
		if t.Kind == schema.Map {
			items = item.([]any)
		}
		for _, part := range items {
			parts = append(parts, spellPrinted(t.Fields[len(parts)%len(t.Fields)].Type, part))
		}
	}
	return spellParts(t, parts)
}
