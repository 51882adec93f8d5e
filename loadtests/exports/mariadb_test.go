//go:build integration && linux

package exports_test

import (
	"fmt"
	"path/filepath"
	"testing"
)

// startMariaDB returns the server's folder, and a function that runs SQL in a database there.
func startMariaDB(t *testing.T) (folder string, run func(sql string)) {
	t.Helper()
	h := newHome(t)
	data, socket := "--datadir="+filepath.Join(h.path, "data"), "--socket="+filepath.Join(h.path, "socket")
	const smallLog = "--innodb-log-file-size=4M"
	h.run(h.command("/usr/bin/mariadb-install-db", "--no-defaults", data, smallLog, "--skip-test-db", "--auth-root-authentication-method=normal"), "")
	h.serve(h.command("/usr/sbin/mariadbd", "--no-defaults", data, smallLog, socket, "--skip-networking", "--secure-file-priv="+h.path,
		"--character-set-server=utf8mb4"), "ready for connections")
	return h.path, func(sql string) {
		t.Helper()
		h.run(h.command("/usr/bin/mariadb", "--no-defaults", "--protocol=socket", socket, "--user=root"), "CREATE DATABASE IF NOT EXISTS d; USE d;\n"+sql)
	}
}

func TestMariaDB(t *testing.T) {
	t.Parallel()
	folder, run := startMariaDB(t)
	data := newDataset(
		column{"flag", "BOOLEAN", "BOOLEAN", booleans},
		column{"onebit", "BIT(1)", "BOOLEAN", booleans},
		column{"tiny", "TINYINT", "TINYINT", integers(8)},
		column{"small", "SMALLINT", "SMALLINT", integers(16)},
		column{"medium", "INT", "INT", integers(32)},
		column{"large", "BIGINT", "BIGINT", integers(64)},
		column{"ratio", "DOUBLE", "DOUBLE", doubles},
		column{"single", "FLOAT", "FLOAT", oneOf(cell{"1.5", 1.5}, cell{"-0.1", -0.1})},
		column{"price", "DECIMAL(38,10)", "DECIMAL(38,10)", decimals(38, 10)},
		column{"born", "DATE", "DATE", dates},
		column{"wall", "DATETIME(6)", "TIMESTAMP", timestamps("")},
		column{"size", "ENUM('S', 'x\\\\y')", "STRING", oneOf(cell{"1", "S"}, cell{"2", `x\y`})},
		column{"bytes", "BLOB", "BINARY", texts("x'%x'", notText...)},
		column{"note", "TEXT", "STRING", texts("x'%x'", "\x00")},
	)
	export := filepath.Join(folder, "export")
	run(data.script() + fmt.Sprintf("SELECT * FROM t INTO OUTFILE '%s';", export))
	t.Run("every type", func(t *testing.T) { data.wantLoaded(t, export, "mysql", nil) })

	zeros := filepath.Join(folder, "zeros")
	run(fmt.Sprintf("CREATE TABLE z (id INT, born DATE); INSERT INTO z VALUES (1, '0000-00-00'); SELECT * FROM z INTO OUTFILE '%s';", zeros))
	t.Run("a zero date is bad", func(t *testing.T) {
		dated := dataset{columns: []column{{name: "born", ours: "DATE"}}}
		if coordinator := dated.load(t, t.TempDir(), zeros, "'DIALECT'='mysql'", nil); coordinator.Wait() == 0 || !coordinator.Said("NULL_IF='0000-00-00'") {
			t.Error("the load should fail, and name NULL_IF")
		}
		dated.load(t, t.TempDir(), zeros, "'DIALECT'='mysql', 'NULL_IF'='0000-00-00'", nil).WantExit(0)
	})
}
