package fit_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/fit"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

func TestMend(t *testing.T) {
	null, one := row.AppendNull(nil), row.AppendInt(nil, 1)
	text := func(s string) []byte { return row.AppendBytes(nil, []byte(s)) }
	of := func(parts ...[]byte) []byte { return row.AppendBytes(nil, slices.Concat(parts...)) }
	for _, c := range []struct {
		kind  string
		value []byte
		// fault is empty if the value fits.
		fault string
	}{
		{"TIMESTAMP", row.AppendInt(nil, -1000), ""},
		{"TIMESTAMP", row.AppendInt(nil, -1), "1969-12-31T23:59:59.999999Z"},
		{"STRING", text(""), ""},
		{"STRING", text("@NU#LL$! "), ""},
		{"STRING", text("@NU#LL$!"), "@NU#LL$!"},
		{"STRING", text(strings.Repeat("é", 16000)), ""},
		{"STRING", text(strings.Repeat("é", 16000) + "."), "éé"},
		{"BINARY", text("@"), ""},
		{"BINARY", text("@NU#LL$!"), "@NU#LL$!"},
		{"ARRAY<INT>", of(), ""},
		{"ARRAY<INT>", of(null, null), ""},
		{"ARRAY<INT>", of(null), "[NULL]"},
		{"ARRAY<ARRAY<INT>>", of(of(one), of(null)), "[NULL]"},
		{"STRUCT<a:INT,b:INT>", of(null, one), ""},
		{"STRUCT<a:INT,b:INT>", of(null, null), "{NULL, NULL}"},
		{"MAP<INT,STRING>", of(one, null), ""},
		{"MAP<INT,STRING>", of(one, text("@NU#LL$!")), "@NU#LL$!"},
	} {
		statements, err := ddl.Parse("CREATE TABLE t (a INT, b "+c.kind+", c STRING) STORED AS carbondata", nil)
		if err != nil {
			t.Fatal(err)
		}
		columns := statements[0].(*ddl.CreateTable).Definition.Columns
		checker := fit.NewChecker(columns, nil, 1)
		earlier, want := []byte("an earlier row"), c.value
		if c.fault != "" {
			want = null
		}
		// Without a partition column, a row may be passed at a glance.
		if _, fault := fit.NewChecker(columns, nil, 0).Mend(slices.Concat(one, c.value, null), 0); (fault != nil) != (c.fault != "") {
			t.Errorf("%s %.20q: the fault is %+v", c.kind, c.value, fault)
		}
		got, fault := checker.Mend(slices.Concat(earlier, one, c.value, text(fit.NullPartition)), len(earlier))
		if !bytes.Equal(got, slices.Concat(earlier, one, want, null)) {
			t.Errorf("%s %.20q: the row became %.80q", c.kind, c.value, got)
		}
		if fault == nil || (fault.Column == "b") != (c.fault != "") || !strings.HasPrefix(fault.Value, c.fault) {
			t.Errorf("%s %.20q: the first fault is %+v", c.kind, c.value, fault)
		}
	}
}
