package source_test

import (
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
)

func TestPlainName(t *testing.T) {
	for name, want := range map[string]string{
		"Weight (kg)": "weight_kg", " Unit  Price ": "unit_price", "Région": "region", "Größe": "grosse", "Łódź": "lodz", "# of m²": "of_m2",
		"a_ b": "a_b", "_id": "_id", "a__b": "a__b", "名前 1": "名前_1", "%": "",
	} {
		if got := source.PlainName(name); got != want {
			t.Errorf("%q gives %q", name, got)
		}
	}
}

func TestColumnsComeFromFieldsOrFolders(t *testing.T) {
	null, strict := sourcetest.Options{"missing_columns": "null"}, sourcetest.Options{"extra_columns": "fail"}
	for _, c := range []struct {
		name, text    string
		options       sourcetest.Options
		want, refusal string
	}{
		{name: "a.csv", text: "Unit Price,SHOP\n1,a\n", want: "1 <a>"},
		{name: "a.csv", text: "Unit Price,unit_price,shop\n1,2,a\n", want: "2 <a>"},
		{name: "a.csv", text: "Unit Price,unit-price,shop\n1,2,a\n", refusal: "twice"},
		{name: "shop=far/Shop=a%2Fb+c%zz%/a.csv", text: "unit_price\n1\n", want: "1 <a/b+c%zz%>"},
		{name: "shop=__HIVE_DEFAULT_PARTITION__/a.csv", text: "unit_price\n1\n", want: "1 NULL"},
		{name: "unit_price=x/a.csv", text: "unit_price,shop\n1,a\n", want: "1 <a>"},
		{name: "unit_price=x/a.csv", text: "shop\na\n", refusal: "name of a folder"},
		{name: "shop=a/000000_0", text: "1\n", options: sourcetest.Options{"header": "false"}, want: "1 <a>"},
		{name: "shop=a/000000_0", text: "1,b\n", options: sourcetest.Options{"header": "false"}, want: "1 <b>"},
		{name: "unit_price=4.0/a.csv", text: "shop\na\n", options: sourcetest.Options{"cast": "true"}, want: "4 <a>"},
		{name: "unit_price=NULL/a.csv", text: "shop\na\n", options: sourcetest.Options{"null_if": "NULL"}, want: "NULL <a>"},
		{name: "shop=caf%E9/a.csv", text: "unit_price\n1\n", refusal: "UTF-8"},
		{name: "shop=a.csv", text: "unit_price\n1\n", refusal: "shop"},
		{name: "a.csv", text: "unit_price\n1\n", options: null, want: "1 NULL"},
		{name: "a.csv", text: "shop\nunit_price,shop\n1,a\n", options: null, want: "1 <a>"},
		{name: "shop=a/a.csv", text: "other\n1\n", options: null, refusal: "unit_price"},
		{name: "a.csv", text: "unit_price,shop,more\n1,a,b\n", options: strict, refusal: "EXTRA_COLUMNS"},
	} {
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "unit_price INT, shop STRING", c.options), c.name, c.text)
		if c.refusal != "" {
			sourcetest.RequireBadInput(t, err, c.refusal)
		} else if err != nil || !slices.Equal(all.Kept, []string{c.want}) {
			t.Errorf("%s with %q: got %q, %v", c.name, c.text, all.Kept, err)
		}
	}
}

func TestTimesInFoldersFollowTheLoadsOptions(t *testing.T) {
	spec := sourcetest.Spec(t, "id INT, day DATE, at TIMESTAMP", sourcetest.Options{"timezone": "+08:00", "dateformat": "yyyy-dd-MM||yyyyMMdd"})
	for _, day := range []string{"2025-05-01", "20250501"} {
		all, _, err := sourcetest.Load(t, spec, "day="+day+"/at=2025-05-01 10%3A00%3A00/a.csv", "id\n1\n")
		if err != nil || !slices.Equal(all.Kept, []string{"1 2025-05-01 2025-05-01T02:00:00"}) {
			t.Errorf("%s: got %q, %v", day, all.Kept, err)
		}
	}
}
