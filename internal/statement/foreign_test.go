package statement_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// commitAsAnotherEngine gives the new table t a second commit: one action of its first, edited.
func (w *warehouse) commitAsAnotherEngine(action string, edit *strings.Replacer) {
	w.t.Helper()
	commit := filepath.Join(w.Warehouse, "default", "t", "_delta_log", "%020d.json")
	first, err := os.ReadFile(fmt.Sprintf(commit, 0))
	check(w.t, err)
	for line := range strings.Lines(string(first)) {
		if edited := edit.Replace(line); strings.HasPrefix(line, `{"`+action+`"`) && edited != line {
			check(w.t, os.WriteFile(fmt.Sprintf(commit, 1), []byte(edited), 0o600))
			return
		}
	}
	w.t.Fatalf("no %s to edit in %s", action, first)
}

func TestColumnsWithCapitals(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT, region STRING) PARTITIONED BY (shop STRING)")
	w.commitAsAnotherEngine("metaData", strings.NewReplacer("region", "Region", "shop", "Shop"))
	w.run(w.loadOf("id,Region", "1,EU") + "INTO TABLE t PARTITION (Shop='a');" + w.loadOf("id,REGION", "2,US") + "INTO TABLE t PARTITION (SHOP='b')")
	w.wantRows("SELECT id, Region FROM t WHERE SHOP = 'a'", `[1,"EU"]`)
	w.wantRows("SELECT shop FROM t WHERE region = 'US'", `["b"]`)
	w.wantRows("DESCRIBE t", `["Shop","STRING",true,""]`, `["id","INT",false,""]`, `["region","STRING",false,""]`)
	w.run(w.loadOf("id,region", "3,EU") + "OVERWRITE INTO TABLE t PARTITION (shop='a'); ALTER TABLE t COMPACT 'MAJOR'")
	w.wantRows("SELECT * FROM t", `[2,"US","b"]`, `[3,"EU","a"]`)
}

func TestDropOfARaisedProtocol(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT)")
	w.commitAsAnotherEngine("protocol", strings.NewReplacer(`"minReaderVersion":1`, `"minReaderVersion":2`, `"minWriterVersion":2`, `"minWriterVersion":5`))
	w.wantRows("SHOW TABLES", `["default","t"]`)
	w.wantRows("DROP TABLE t; SHOW TABLES")
	w.wantRows("CREATE TABLE t (name STRING); SELECT COUNT(*) FROM t", "[0]")
}
