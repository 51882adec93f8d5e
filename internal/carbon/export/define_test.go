package export_test

import (
	"fmt"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func define(t *testing.T, columns, properties string) (export.Definition, error) {
	statements, err := ddl.Parse(fmt.Sprintf("CREATE TABLE t (%s) STORED AS carbondata TBLPROPERTIES (%s)", columns, properties), nil)
	must(t, err)
	return export.Define(statements[0].(*ddl.CreateTable).Definition)
}

func TestDefine(t *testing.T) {
	d, err := define(t, "a ARRAY<TINYINT>, b BOOLEAN, s STRING, l STRING, m STRING",
		"'sort_columns'='S, b', 'long_string_columns'='l, M', 'table_blocksize'='128 MB', 'inverted_index'='s', 'carbon.column.compressor'='ZSTD'")
	must(t, err)
	const want = "ARRAY<SMALLINT> true 2 map[carbon.column.compressor:zstd comment: local_dictionary_enable:true long_string_columns:l,m " +
		"sort_columns:s sort_scope:LOCAL_SORT table_blocksize:128]"
	if got := fmt.Sprint(d.Columns[0].Type, d.SameOrder, len(d.Warnings), d.Properties); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if d, _ = define(t, "b BOOLEAN, s STRING", "'sort_columns'='b,s'"); d.SameOrder {
		t.Error("rows that are sorted by b and s are said to be sorted by s")
	}
}
