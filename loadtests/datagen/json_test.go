package datagen_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/datagen"
)

func TestJSONLinesHoldTheRowsOfCSV(t *testing.T) {
	specs := []datagen.Spec{{Shape: datagen.Sales, Rows: 300, Keys: datagen.Nulls}}
	for _, shape := range datagen.Shapes() {
		specs = append(specs, datagen.Spec{Shape: shape, Rows: 300})
	}
	for _, spec := range specs {
		var asCSV, asJSON bytes.Buffer
		csvErr := spec.Write(&asCSV)
		spec.JSON = true
		records, readErr := csv.NewReader(&asCSV).ReadAll()
		if err := errors.Join(csvErr, readErr, spec.Write(&asJSON)); err != nil {
			t.Fatal(err)
		}
		if lines := bytes.Count(asJSON.Bytes(), []byte("\n")); lines != len(records)-1 {
			t.Fatalf("%s has %d lines", spec.Shape.Name, lines)
		}
		decoder := json.NewDecoder(&asJSON)
		decoder.UseNumber()
		for _, record := range records[1:] {
			var object map[string]any
			if err := decoder.Decode(&object); err != nil || len(object) != len(record) {
				t.Fatalf("%s: %v, %v", spec.Shape.Name, object, err)
			}
			for i, want := range record {
				got := object[records[0][i]]
				// encoding/csv drops the CR of a line end in quotes.
				if isNull := want == "" || want == `\N`; isNull != (got == nil) || !isNull && strings.ReplaceAll(fmt.Sprint(got), "\r\n", "\n") != want {
					t.Fatalf("%s: %s is %q, want %q", spec.Shape.Name, records[0][i], got, want)
				}
			}
		}
	}
}
