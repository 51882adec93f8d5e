package csv_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

const itemColumns = "id INT, item STRING"

var itemRows = []string{"1 <nut>", "2 <bolt>"}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, c := range []struct {
		name, text, warning string
		options             sourcetest.Options
	}{
		{"clean", "id,item\n1,nut\n2,bolt\n", "", nil},
		{"byte order mark and quotes", "\uFEFF\"id\",\"item\"\r\n\"1\",\"nut\"\r\n\"2\",\"bolt\"", "", nil},
		{"mixed line ends", "id,item\r1,nut\r\n2,bolt\n", "", nil},
		{"semicolons", "id;item\n1;nut\n2;bolt\n", "", nil},
		{"tabs", "id\titem\n1\tnut\n2\tbolt\n", "", nil},
		{"bars", "id|item\n1|nut\n2|bolt\n", "", nil},
		{"a delimiter line", "sep=;\nid;item\n1;nut\n2;bolt\n", "", nil},
		{"titles", "Stock, by item,\n\nid\nid,item\n1,nut\n2,bolt\n", "2 title lines", nil},
		{"the most titles", strings.Repeat("title\n", 99) + "id,item\n1,nut\n2,bolt\n", "99 title lines", nil},
		{"another order and case", " ITEM ,Id\nnut,1\nbolt,2\n", "", nil},
		{"extra columns", ",id,note,item,note\n0,1,\xff,nut,\n1,2,,bolt,\n", `"", "note", "note"`, nil},
		{"trailing delimiters", "id,item,\n1,nut,\n2,bolt,\n", "", nil},
		{"trailing delimiters below the header", "id,item\n1,nut,\n2,bolt, \n", "delimiter at the end", nil},
		{"blank rows", "\n,\nid,item\n\n1,nut\n , \n,,,\n2,bolt\n\n", "", nil},
		{"spaces", "id, item\n1, nut\n2, \"bolt\"\n", "", sourcetest.Options{"trim": "true"}},
		{"no header", "\uFEFF1,nut\n2,bolt\n", "", sourcetest.Options{"header": "false"}},
		{"FILEHEADER", "nut;x;1\nbolt;y;2\n", `"other"`, sourcetest.Options{"fileheader": "Item, other, id", "delimiter": ";"}},
		{"comments", "# id,item\nid,item\n#\"\n1,nut\n2,bolt\n#", "", sourcetest.Options{"commentchar": "#"}},
		{"a control character", "id\x01item\n1\x01nut\n2\x01bolt\n", "", sourcetest.Options{"delimiter": `\001`}},
		{"a wide delimiter", "id，item\n1，nut\n2，bolt\n", "", sourcetest.Options{"delimiter": "，"}},
		{"LINE_SEPARATOR", "id,item~~1,nut~~2,bolt", "", sourcetest.Options{"line_separator": "~~"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			all, warnings, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, c.options), "销售 [1] (a).txt", c.text)
			if err != nil || !slices.Equal(all.Kept, itemRows) || len(all.Bad) > 0 || (c.warning == "") != (len(warnings) == 0) {
				t.Fatalf("got %q, faults %+v, warnings %q, %v", all.Kept, all.Bad, warnings, err)
			}
			sourcetest.RequireMentions(t, strings.Join(warnings, "\n"), c.warning)
		})
	}
}

func TestFilesWithoutRows(t *testing.T) {
	for _, text := range []string{"id,item", "id,item\r\n", "\uFEFF", "\n \n"} {
		if all, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, nil), "data.csv", text); err != nil || all.Report.Records != 0 {
			t.Errorf("%q: %+v, %v", text, all.Report, err)
		}
	}
}

func TestSpacedHeaderWarnsOfTrim(t *testing.T) {
	all, warnings, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, nil), "data.csv", "id, item\n1, nut\n")
	if err != nil || !slices.Equal(all.Kept, []string{"1 < nut>"}) {
		t.Fatalf("got %q, %v", all.Kept, err)
	}
	sourcetest.RequireMentions(t, strings.Join(warnings, "\n"), "TRIM='true'")
}

func TestBlankLinesAreCountedOrKept(t *testing.T) {
	const text = "id,item\n1,nut\n\n,\n"
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, nil), "data.csv", text)
	if err != nil || all.Report.End != int64(len(text)) || all.Report.Lines != 4 || all.Report.Records != 1 || all.Report.Warnings.Count(source.BlankLine) != 2 {
		t.Errorf("skipped: %+v, %v", all.Report, err)
	}
	all, _, err = sourcetest.Load(t, sourcetest.Spec(t, itemColumns, sourcetest.Options{"skip_empty_line": "false", "bad_records_action": "force"}), "data.csv", text)
	if err != nil || !slices.Equal(all.Kept, []string{"1 <nut>", "NULL NULL", "NULL <>"}) || len(all.Bad) != 1 {
		t.Errorf("kept: %q, %+v, %v", all.Kept, all.Bad, err)
	}
}

func TestUnreadableFilesNameTheFix(t *testing.T) {
	for _, c := range []struct {
		text     string
		options  sourcetest.Options
		mentions []string
	}{
		{"id,name\n1,nut\n", nil, []string{"data.csv", `lacks "item"`, `"name"`}},
		{"1,nut\n", nil, []string{"HEADER='false'", "DELIMITER"}},
		{"id;item\n", sourcetest.Options{"delimiter": ","}, []string{"DELIMITER"}},
		{strings.Repeat("title\n", 100) + "id,item\n", nil, []string{"first 100 lines"}},
		{"id,item,ID\n", nil, []string{`"id" twice`}},
		{"id,\"item\n1,nut\n", nil, []string{"line 1", "never closed"}},
		{"id,item,note\n", sourcetest.Options{"maxcolumns": "2"}, []string{"MAXCOLUMNS"}},
		{"id,item\n1,nut\n\n2,\"bolt\n3,pin\n", nil, []string{"line 4", "never closed", "QUOTECHAR"}},
		{"id,item\n1,\"3\\\"\"x\",\"\n", nil, []string{"ESCAPECHAR"}},
		{"id,item\n# a,\"b\n", nil, []string{"COMMENTCHAR"}},
		{`{"id":"","item":""}`, nil, []string{"FILEFORMAT='json'"}},
		{"id,Item (a),item [a]\n", nil, []string{"SKIP_HEADER", "MISSING_COLUMNS"}},
		{"id,Item!,ítem\n", nil, []string{`"item" twice`}},
		{"id,item,note\n", sourcetest.Options{"extra_columns": "fail"}, []string{`"note"`, "EXTRA_COLUMNS"}},
		{"a,b\n1,nut\n", sourcetest.Options{"missing_columns": "null"}, []string{`lacks "id", "item"`}},
		{"1\tnut\n\\.\n2\tbolt\n", sourcetest.Options{"dialect": "postgres_text"}, []string{"line 3", "SKIP_FOOTER"}},
		{"id,item\n" + strings.Repeat("x", 2<<20), sourcetest.Options{"skip_footer": "1"}, []string{"SKIP_FOOTER", "1 MiB"}},
		{"i\x00d\x00,\x00i\x00", nil, []string{"ENCODING='UTF-16LE'"}},
		{"\xff\xfe\x00\x00i\x00\x00\x00", nil, []string{"UTF-32"}},
		{"i\x00d\x00,\x00i\x00", sourcetest.Options{"encoding": "UTF-16"}, []string{"check ENCODING"}},
		{"PK\x03\x04\x14", nil, []string{"workbook"}},
		{"\xfd7zXZ\x00\x00", nil, []string{"xz"}},
		{sourcetest.Gzip("id,item\n"), nil, []string{".gz"}},
	} {
		_, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, c.options), "data.csv", c.text)
		sourcetest.RequireBadInput(t, err, c.mentions...)
	}
}

func TestBadCSVRecordsNameTheFix(t *testing.T) {
	for _, c := range []struct{ record, forced, reason, hint string }{
		{"3", "3 NULL", "too few fields", "FORCE"},
		{"3;pin", "NULL NULL", "too few fields", `separated by ";"`},
		{"3,pin,", "3 <pin>", "too many fields", "3 fields, not 2"},
		{"3,1,234.5", "3 <1>", "too many fields", "thousands separator"},
		{`3, "a,b"`, `3 < "a>`, "too many fields", "TRIM='true'"},
		{`3,"a\",b"`, `3 <a\>`, "too many fields", "ESCAPECHAR"},
		{"# exported today", "NULL NULL", "too few fields", "COMMENTCHAR"},
		{"Total,2", "NULL <2>", "not an INT", "totals row"},
		{"ID,name", "NULL <name>", "not an INT", "header of another export"},
	} {
		text := "Stock\nid,item\n1,\"n\nut\"\n" + c.record
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, nil), "data.csv", text)
		if err != nil || len(all.Kept) != 1 || len(all.Bad) != 1 || all.Bad[0].Line != 5 || string(all.Bad[0].Raw) != c.record+"\n" {
			t.Errorf("%q: got %q, faults %+v, %v", c.record, all.Kept, all.Bad, err)
			continue
		}
		sourcetest.RequireMentions(t, all.Bad[0].Reason, c.reason)
		sourcetest.RequireMentions(t, all.Bad[0].Hint, c.hint)
		all, _, err = sourcetest.Load(t, sourcetest.Spec(t, itemColumns, sourcetest.Options{"bad_records_action": "force"}), "data.csv", text)
		if err != nil || len(all.Kept) != 2 || all.Kept[1] != c.forced || all.Report.BadRecords != 1 {
			t.Errorf("%q under FORCE: got %q, %v", c.record, all.Kept, err)
		}
	}
}

func TestAStrayCarriageReturnNamesLineSeparator(t *testing.T) {
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id INT", sourcetest.Options{"line_separator": `\n`}), "data.csv", "id\r\n1\r\n")
	if err != nil || len(all.Bad) != 1 {
		t.Fatalf("got %+v, %v", all.Bad, err)
	}
	sourcetest.RequireMentions(t, all.Bad[0].Hint, "LINE_SEPARATOR")
}

func TestTextAfterAQuoteIsBadInAnUnusedColumn(t *testing.T) {
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id INT", nil), "data.csv", "id,note\n1,\"lost\n2,\"x\n3,y\n")
	if err != nil || !slices.Equal(all.Kept, []string{"3"}) || len(all.Bad) != 1 {
		t.Errorf("got %q, faults %+v, %v", all.Kept, all.Bad, err)
	}
}

func TestEachFileHasItsOwnHeader(t *testing.T) {
	folder, store := t.TempDir(), stores.New()
	for i, text := range []string{"id,item,x\n1,nut,\n", "x;item;id\n;bolt;2\n"} {
		sourcetest.Save(t, filepath.Join(folder, fmt.Sprint(i)), text)
	}
	spec := sourcetest.Spec(t, itemColumns, nil)
	reader, err := formats.NewReader(store, spec)
	files, _, listErr := source.List(t.Context(), store, []string{folder})
	if err := errors.Join(err, listErr); err != nil {
		t.Fatal(err)
	}
	files, warnings, err := reader.Inspect(t.Context(), files)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "and 1 more file") {
		t.Fatalf("got %q, %v", warnings, err)
	}
	all := sourcetest.Found{Columns: spec.Columns}
	for _, file := range files {
		if _, err := reader.Scan(t.Context(), file, source.Request{End: file.Size}, &all); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(all.Kept, itemRows) {
		t.Errorf("got %q", all.Kept)
	}
}
