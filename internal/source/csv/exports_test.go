package csv_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// options reads names and values in turn.
func options(pairs ...string) sourcetest.Options {
	given := sourcetest.Options{}
	for pair := range slices.Chunk(pairs, 2) {
		given[pair[0]] = pair[1]
	}
	return given
}

// storedForms returns a text as a plain file, a compressed one, and UTF-16 in both byte orders.
func storedForms(t *testing.T, text string) map[string]string {
	forms := map[string]string{"plain.csv": text, "packed.csv.gz": sourcetest.Gzip(text)}
	for name, order := range map[string]unicode.Endianness{"little.csv": unicode.LittleEndian, "big.csv": unicode.BigEndian} {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.TrimPrefix(text, "\uFEFF"))
		if err != nil {
			t.Fatal(err)
		}
		forms[name] = encoded
	}
	return forms
}

func TestExports(t *testing.T) {
	const two = "<a> <b>|<c> <d>"
	for _, c := range []struct {
		name, text    string
		options       sourcetest.Options
		rows, warning string
	}{
		{"no quotes", "code,label\n\"a,b\nc,d\"\n\"e\",\"\"\n", options("quotechar", ""), `<"a> <b>|<c> <d">|<"e"> <"">`, ""},
		{"joined", "code,label\na,b\ncode,label\r\n\uFEFF\"code\",\"label\"\nc,d\ncode,label", nil, two, "repeat the header: 3"},
		{"nearly the header", "code,label\ncode,labels\nCode,label\n\"code,\",label\n", nil, "<code> <labels>|<Code> <label>|<code,> <label>", ""},
		{"a header in a value", "code,label\n\"a\ncode,label\n\",b\n", nil, "<a\ncode,label\n> <b>", ""},
		{"an unnamed first field", ",code,label\n0,a,b\n,code,label\n0,c,d\n", nil, two, "repeat the header: 1"},
		{"FILEHEADER in the file", "\uFEFFCode,\"Label\"\na,b\nCode,Label\nc,d\n", options("fileheader", "code,label"), two, "repeats FILEHEADER"},
		{"a header kept as told", "code,label\n", options("header", "false"), "<code> <label>", "SKIP_HEADER='1'"},
		{"joined with no header", "a,b\n\uFEFFc,d\n", options("header", "false"), "<a> <b>|<\uFEFFc> <d>", "byte order mark"},
		{"a narrow file with no header", "a;b\n", options("header", "false", "missing_columns", "null"), "<a;b> NULL", `1 field separated by ","`},
		{"sep", "\uFEFFsep=~\r\ncode~label\r\na~b\r\n\uFEFFsep=~\r\ncode~label\r\nc~d\r\n", nil, two, "repeat the header: 2"},
		{"sep with no header", "\"sep=;\"\na;b\nc;d\n", options("header", "false"), two, ""},
		{"sep within SKIP_HEADER", "sep=;\nx;y\na;b\nc;d\n", options("header", "false", "skip_header", "2"), two, ""},
		{"sep that lies", "sep=;\ncode,label\na,b\nc,d\n", nil, two, `the sep= line names ";"`},
		{"sep with empty fields", "sep=;; \na;b\nsep=;;\nc;d\n", options("header", "false"), two, "repeat the header: 1"},
		{"the header's letters", "code,label\nlobel,cade\n", nil, "<lobel> <cade>", ""},
		{"no sep line", "sep=;,b\n", options("header", "false"), "<sep=;> <b>", ""},
		{"long delimiter", "Stock: May\ncode::label\n7:01:::b\n\"::\"::\n", options("delimiter", "::"), "<7:01> <:b>|<::> <>", "1 title line"},
		{"long delimiter, no header", "a:b||c|d\n", options("delimiter", "||", "header", "false"), "<a:b> <c|d>", ""},
		{"its first character", "code|label\na|b\nc|d\n", options("delimiter", "|~"), two, `only "|" is used`},
		{"its first character, no header", "a|b\nc|d\n", options("delimiter", "|~", "header", "false"), two, `only "|" is used`},
		{"physical lines", "\uFEFFan \"open\r\n\n\"quote\rcode,label\na,b\nc,d\n\"Total\r\n\r\n", options("skip_header", "3", "skip_footer", "2"), two, ""},
		{"a long top", strings.Repeat("xy\r\n", 1100) + "a,b\nc,d", options("skip_header", "1100", "header", "false"), two, ""},
		{"a footer with no line end", "code,label\na,b,\nc,d,\nend", options("skip_footer", "1"), two, "delimiter at the end"},
		{"all footer", "code,label\na,b\n", options("skip_footer", "5"), "", ""},
		{"only the header left", "code,label\na,b\n", options("skip_footer", "1"), "", ""},
		{"all top", "code,label\na,b", options("skip_header", "5"), "", ""},
		{"plain names", "LÁBEL (),Code:\nb,a\nd,c\n", nil, two, ""},
		{"marks on a name and its values", "code,label;;\na,b;;\n", nil, "<a> <b;;>", `under "label;;"`},
		{"exact names win", "Code:,Label:\ncode,label\na,b\nc,d\n", nil, two, "1 title line"},
		{"a missing column", "label\nb\n", options("missing_columns", "null"), "NULL <b>", ""},
		{"a title that names a column", "code\ncode;label\na;b\nc;d\n", options("missing_columns", "null"), two, "1 title line"},
		{"bare escapes", "code,label\n\\\\N,\\N\na\\\nb\\,,\\t\\\\\n", options("escape_unenclosed_field", `\`), "<\\N> NULL|<a\nb,> <\t\\>", ""},
		{"postgres_csv", "\\N,\"\"\n,\n", options("dialect", "postgres_csv"), "<\\N> <>|NULL NULL", ""},
		{"postgres_csv with a header", "label,code\nb,a\nd,c\n", options("dialect", "postgres_csv"), two, "as a header"},
		{"postgres_text", "\"\\101\\x42\t\\N\n\t\n\\\\.\t\n\\.\n\n-- done\n", options("dialect", "postgres_text"), "<\"AB> NULL|<> <>|<\\.> <>", ""},
		{"mysql", "a\r\\\n\\\t\\0\t\"b\r\n", options("dialect", "mysql"), "<a\r\n\t\x00> <\"b\r>", ""},
		{"mysql, enclosed", "\"a\\\"\\\n\\0\",\\N\n", options("dialect", "mysql", "delimiter", ",", "quotechar", `"`), "<a\"\n\x00> NULL", ""},
		{"hive", "\"a\\t\x01\\N\n\x01\n", options("dialect", "hive"), "<\"a\\t> NULL|<> <>", ""},
		{"carbondata", "code,label\n#x\n\"a\\\"\"\n\nc,d,e\n", options("dialect", "carbondata"), "<a\"> NULL|NULL NULL|<c> <d>", "as in CarbonData: 3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			for name, stored := range storedForms(t, c.text) {
				f := sourcetest.MustInspect(t, sourcetest.Spec(t, "code STRING, label STRING", c.options), name, stored)
				all, err := f.ScanWhole(t)
				warnings := strings.Join(append(f.Warnings, all.Report.Warnings.Texts()...), "\n")
				if err != nil || strings.Join(all.Kept, "|") != c.rows || len(all.Bad) > 0 || (c.warning == "") != (warnings == "") {
					t.Fatalf("%s: got %q, faults %+v, warnings %q, %v", name, all.Kept, all.Bad, warnings, err)
				}
				if sourcetest.RequireMentions(t, warnings, c.warning); f.File.Splittable() {
					least := 1 + f.File.Size/100
					sourcetest.RequireSameInChunks(t, f, least, least+1, least+2, least+6)
				}
			}
		})
	}
}

func TestFoldersSupplyWhatAFileLacks(t *testing.T) {
	for _, c := range []struct {
		text    string
		options sourcetest.Options
		want    string
	}{
		{"item,id\nnut,1\n", nil, "1 <nut> <Old Mill>"},
		{"id,shop,item\n1,Quay,nut\n", nil, "1 <nut> <Quay>"},
		{"id,item\n1,nut\nid,item\n", nil, "1 <nut> <Old Mill>"},
		{"1\x01nut\n", options("dialect", "hive"), "1 <nut> <Old Mill>"},
	} {
		path := sourcetest.Save(t, filepath.Join(t.TempDir(), "shop=Old%20Mill", "000000_0"), c.text)
		f, err := sourcetest.InspectPath(t, stores.New(), sourcetest.Spec(t, itemColumns+", shop STRING", c.options), path)
		if err != nil {
			t.Fatal(err)
		}
		if all, err := f.ScanWhole(t); err != nil || !slices.Equal(all.Kept, []string{c.want}) {
			t.Errorf("%q: got %q, %v", c.text, all.Kept, err)
		}
	}
}

func TestAFooterIsCutFromALongStream(t *testing.T) {
	const rows = 600_000
	text := "id,item\r\n" + strings.Repeat("1,nut\r\n", rows) + strings.Repeat("\"end\r\n", 2000)
	for name, stored := range map[string]string{"data.csv": text, "data.csv.gz": sourcetest.Gzip(text)} {
		scanCleanly(t, sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, options("skip_footer", "2000")), name, stored), rows)
	}
}

func TestRedirectedRecordsLoadUnderTheSameOptions(t *testing.T) {
	for _, c := range []struct {
		text    string
		options sourcetest.Options
	}{
		{"top\n\"\nid,item\n1,nut\nx,bolt\nend\nend", options("skip_header", "2", "skip_footer", "2")},
		{"sep=~\nid~item\n1~nut\nx~bolt", nil},
		{"sep=~\nNr~Ding\n1~nut\nx~bolt\n", options("skip_header", "2", "fileheader", "id,item")},
		{"item,id\nnut,1\nbolt,x\n", options("dialect", "postgres_csv")},
		{"1\tnut\nx\tbol\\164\n\\.\n", options("dialect", "postgres_text")},
		{"id::item~1::nut~x::bolt~end~", options("delimiter", "::", "line_separator", "~", "skip_footer", "1")},
	} {
		for name, stored := range storedForms(t, c.text) {
			f := sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, c.options), name, stored)
			all, err := f.ScanWhole(t)
			header, headerErr := f.Reader.Header(t.Context(), f.File)
			footer, footerErr := f.Reader.Footer(t.Context(), f.File)
			if err != nil || headerErr != nil || footerErr != nil || len(all.Bad) != 1 {
				t.Fatalf("%q as %s: faults %+v, %v, %v, %v", c.text, name, all.Bad, err, headerErr, footerErr)
			}
			saved := string(slices.Concat(header, all.Bad[0].Raw, footer))
			again, _, err := sourcetest.Load(t, sourcetest.Spec(t, "id STRING, item STRING", c.options), "saved.csv", saved)
			if err != nil || !slices.Equal(again.Kept, []string{"<x> <bolt>"}) || len(again.Bad) > 0 {
				t.Errorf("%q as %s: %q gives %q, %v", c.text, name, saved, again.Kept, err)
			}
		}
	}
}

// Each case gives the options that its first hint names, under which the file must then load.
func TestAdviceNamesOptionsThatReadTheFile(t *testing.T) {
	headerless := options("header", "false")
	for _, c := range []struct {
		text           string
		given, advised sourcetest.Options
	}{
		{"Stock\nitem;id\n;pcs\nnut;1\n", nil, options("skip_header", "3", "fileheader", "item,id", "delimiter", ";")},
		{"id,item\n--,----\n1,nut\n", nil, options("skip_header", "2", "fileheader", "id,item")},
		{"```csv\nid,item\n1,nut\n```\n", nil, options("skip_footer", "1")},
		{"```csv\n1,nut\n```\n", headerless, options("skip_header", "1", "skip_footer", "1")},
		{"id,item\n1,nut\n(1 row)\n", nil, options("skip_footer", "1")},
		{"id,item\n1,a\\,b\n", nil, options("escape_unenclosed_field", `\`)},
		{"id,item\n1,\"Echo\" live\n", nil, options("quotechar", "")},
		{"id,item\n1,'a,b'\n", nil, options("quotechar", "'")},
		{"1,\"a,b\"\n", options("dialect", "mysql", "delimiter", ","), options("quotechar", `"`)},
		{"No.,Article\n1,nut\n", options("fileheader", "id,item"), options("skip_header", "1")},
		{"1\x01nut\n", headerless, options("dialect", "hive")},
		{"1\tnut\n", headerless, options("delimiter", `\t`)},
	} {
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, itemColumns, c.given), "data.csv", c.text)
		if err != nil || len(all.Bad) == 0 {
			t.Fatalf("%q: no fault, %v", c.text, err)
		}
		mended := c.given
		for name, value := range c.advised {
			mended = mended.With(name, value)
			if sourcetest.RequireMentions(t, all.Bad[0].Hint, strings.ToUpper(name)); name == "skip_header" {
				sourcetest.RequireMentions(t, all.Bad[0].Hint, fmt.Sprintf("SKIP_HEADER='%s'", value))
			}
		}
		if all, _, err = sourcetest.Load(t, sourcetest.Spec(t, itemColumns, mended), "data.csv", c.text); err != nil || len(all.Kept) != 1 || len(all.Bad) > 0 {
			t.Errorf("%q under %v: got %q, faults %+v, %v", c.text, mended, all.Kept, all.Bad, err)
		}
	}
}

func TestAJoinedHeaderInAnotherOrderFailsUnderEveryAction(t *testing.T) {
	for _, columns := range []string{"low STRING, high STRING", "low INT, high INT"} {
		for _, second := range []string{"high,low", "\uFEFF\"high\",\"low\""} {
			for _, action := range []string{"fail", "ignore", "force"} {
				for name, stored := range storedForms(t, "low,high\n1,2\n"+second+"\r\n4,3\n") {
					_, _, err := sourcetest.Load(t, sourcetest.Spec(t, columns, options("bad_records_action", action)), name, stored)
					sourcetest.RequireBadInput(t, err, "line 3", "another order")
				}
			}
		}
	}
}

func TestARowThatSpellsSomeColumnsIsNoHeader(t *testing.T) {
	spec := sourcetest.Spec(t, "city STRING, state STRING, zip STRING", options("missing_columns", "null"))
	for _, text := range []string{"kind\ntown\ncity\nfarm\n", "from,to\ntown,farm\ncity,state\nfarm,town\n"} {
		_, _, err := sourcetest.Load(t, spec, "in.csv", text)
		sourcetest.RequireBadInput(t, err, "header")
	}
	all, _, err := sourcetest.Load(t, spec, "in.csv", "Places,\ncity,state\nReno,NV\n")
	if err != nil || !slices.Equal(all.Kept, []string{"<Reno> <NV> NULL"}) {
		t.Errorf("below a title: got %q, %v", all.Kept, err)
	}
}

func TestPlainNamesDoNotHideAWrongDelimiterOrQuote(t *testing.T) {
	const columns = "code STRING, label STRING"
	for _, c := range []struct{ text, option, value string }{
		{"code~|~label\na~|~b\n", "DELIMITER", "~|~"},
		{"'code','label'\n'a','b'\n", "QUOTECHAR", "'"},
		{"[code],[label]\na,b\n", "", ""},
		{"code %,% label\na,b\n", "", ""},
	} {
		var advised sourcetest.Options
		if c.option != "" {
			_, _, err := sourcetest.Load(t, sourcetest.Spec(t, columns, nil), "in.csv", c.text)
			sourcetest.RequireBadInput(t, err, fmt.Sprintf("%s=%q", c.option, c.value))
			advised = options(strings.ToLower(c.option), c.value)
		}
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, columns, advised), "in.csv", c.text)
		if err != nil || !slices.Equal(all.Kept, []string{"<a> <b>"}) {
			t.Errorf("%q: got %q, %v", c.text, all.Kept, err)
		}
	}
}

func TestPlainNamesDoNotHideUTF16(t *testing.T) {
	_, _, err := sourcetest.Load(t, sourcetest.Spec(t, "a STRING", nil), "in.csv", "\x0d\x54\x0e\x54,\x00a\x00,\x00b\x00\n\x00")
	sourcetest.RequireBadInput(t, err, "UTF-16LE")
}
