//go:build integration && linux

package exports_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

type postgres struct {
	home     home
	programs string
}

func startPostgres(t *testing.T) postgres {
	t.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	if len(found) == 0 {
		t.Fatal("PostgreSQL is missing; .ci/install installs it")
	}
	h, programs := newHome(t), filepath.Dir(found[0])
	h.run(h.command(found[0], "--pgdata=data", "--username=test", "--auth=trust", "--encoding=UTF8", "--no-sync"), "")
	h.serve(h.command(filepath.Join(programs, "postgres"), "-D", "data", "-k", h.path, "-c", "listen_addresses=", "-c", "fsync=off"),
		"ready to accept connections")
	return postgres{h, programs}
}

func (p postgres) client(args ...string) *exec.Cmd {
	connection := []string{"--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", "--host", p.home.path, "--username=test", "--dbname=postgres"}
	return p.home.command(filepath.Join(p.programs, "psql"), append(connection, args...)...)
}

func arrays(typ string, element drawer) drawer {
	return func(random *rand.Rand) cell {
		return nested("ARRAY[%s]::"+typ+"[]", random, slices.Repeat([]drawer{orNull(element)}, random.IntN(4))...)
	}
}

func postgresDataset() dataset {
	text, bytea := texts("convert_from(decode('%x', 'hex'), 'UTF8')"), texts("decode('%x', 'hex')", notText...)
	// The loader's NaN is Go's.
	special := oneOf(cell{"'NaN'", math.NaN()}, cell{"'Infinity'", math.Inf(1)}, cell{"'-Infinity'", math.Inf(-1)}, cell{"'-0'", math.Copysign(0, -1)})
	pair := func(random *rand.Rand) cell { return nested("ARRAY[%s]::text[]", random, orNull(text), orNull(text)) }
	stop := func(random *rand.Rand) cell {
		return nested("ROW(%s)::stop", random, orNull(integers(32)), orNull(text), orNull(arrays("text", text)))
	}
	const stopType = "STRUCT<km:INT,via:STRING,notes:ARRAY<STRING>>"
	return newDataset(
		column{"flag", "boolean", "BOOLEAN", booleans},
		column{"tiny", "smallint", "TINYINT", integers(8)},
		column{"small", "smallint", "SMALLINT", integers(16)},
		column{"medium", "integer", "INT", integers(32)},
		column{"large", "bigint", "BIGINT", integers(64)},
		column{"ratio", "double precision", "DOUBLE", sometimes(special, doubles)},
		column{"single", "real", "FLOAT", oneOf(cell{"1.5", 1.5}, cell{"-0.1", -0.1})},
		column{"price", "numeric(38,10)", "DECIMAL(38,10)", decimals(38, 10)},
		column{"born", "date", "DATE", dates},
		column{"wall", "timestamp", "TIMESTAMP", timestamps("")},
		column{"seen", "timestamptz", "TIMESTAMP", timestamps("+00")},
		column{"bytes", "bytea", "BINARY", bytea},
		column{"doc", "json", "STRING", oneOf(cell{`'{"a": [1, "b\n"]}'`, `{"a": [1, "b\n"]}`})},
		column{"numbers", "integer[]", "ARRAY<INT>", sometimes(oneOf(cell{"'[0:1]={7,8}'", []any{7, 8}}), arrays("integer", integers(32)))},
		column{"flags", "boolean[]", "ARRAY<BOOLEAN>", arrays("boolean", booleans)},
		column{"words", "text[]", "ARRAY<STRING>", arrays("text", text)},
		column{"blobs", "bytea[]", "ARRAY<BINARY>", arrays("bytea", bytea)},
		column{"times", "timestamptz[]", "ARRAY<TIMESTAMP>", arrays("timestamptz", timestamps("+00"))},
		column{"grid", "text[][]", "ARRAY<ARRAY<STRING>>", func(random *rand.Rand) cell { return nested("ARRAY[%s]", random, pair, pair, pair) }},
		column{"halt", "stop", stopType, stop},
		column{"route", "stop[]", "ARRAY<" + stopType + ">", arrays("stop", stop)},
		column{"tags", "hstore", "MAP<STRING,STRING>", sometimes(oneOf(cell{"''", []any{}}), func(random *rand.Rand) cell {
			// An hstore puts its shorter keys first.
			return nested("hstore(ARRAY[%s]::text[])", random, oneOf(cell{"''", ""}), orNull(text), oneOf(cell{`'k "=>'`, `k "=>`}), orNull(text))
		})},
		column{"note", "text", "STRING", text},
	)
}

func TestPostgreSQL(t *testing.T) {
	t.Parallel()
	server, data := startPostgres(t), postgresDataset()
	server.home.run(server.client(), "CREATE EXTENSION hstore; CREATE TYPE stop AS (km integer, via text, notes text[]);\n"+data.script())

	// Before 1937, Amsterdam's offset had seconds.
	const otherSettings = "SET bytea_output = escape; SET TIME ZONE 'Europe/Amsterdam';"
	for _, c := range []struct{ name, dialect, settings, format string }{
		{"csv", "postgres_csv", "", "FORMAT csv"},
		{"csv with a header and other settings", "postgres_csv", otherSettings, "FORMAT csv, HEADER"},
		{"csv all quoted", "postgres_csv", "", "FORMAT csv, FORCE_QUOTE *"},
		{"text", "postgres_text", "", "FORMAT text"},
		{"text with other settings", "postgres_text", otherSettings, "FORMAT text"},
	} {
		export := fmt.Sprintf("%s COPY t TO STDOUT (%s)", c.settings, c.format)
		t.Run(c.name+" in a file", func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "export")
			output, err := server.client("--command", export).Output()
			testbed.Must(t, err)
			testbed.Must(t, os.WriteFile(path, output, 0o600))
			data.wantLoaded(t, path, c.dialect, nil)
		})
		t.Run(c.name+" through a pipe", func(t *testing.T) {
			psql := server.client("--command", export)
			pipe, err := psql.StdoutPipe()
			testbed.Must(t, err)
			testbed.Must(t, psql.Start())
			data.wantLoaded(t, "-", c.dialect, pipe)
			testbed.Must(t, psql.Wait())
		})
	}
}
