//go:build integration && linux

package carbondata_test

import (
	"fmt"
	"io"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

const (
	// Every table starts with a row's number and its mood.
	scalars = `id INT, mood INT, flag BOOLEAN, tiny TINYINT, small SMALLINT, whole INT, big BIGINT, ratio DOUBLE, price DECIMAL(9,2),
		exact DECIMAL(18,4), huge DECIMAL(38,10), large DECIMAL(21,0), word STRING, essay STRING, raw BINARY, day DATE, seen TIMESTAMP`
	everyType = scalars + `, words ARRAY<STRING>, grid ARRAY<ARRAY<INT>>, tags MAP<STRING,BIGINT>, people ARRAY<STRUCT<name:STRING, age:SMALLINT>>,
		rest STRUCT<flag:BOOLEAN, ratio:DOUBLE, price:DECIMAL(9,2), huge:DECIMAL(38,10), raw:BINARY, day:DATE, seen:TIMESTAMP, codes:MAP<INT,STRING>>`
)

// sample is an exported table, with the rows that it must hold.
type sample struct {
	definition schema.Table
	columns    []schema.Column
	// rows has the payload of each value, by id and column.
	rows   [][][]byte
	folder string
}

// exportRows writes random rows. Those of one mood share the range, the variety and the NULLs of each column,
// so that pages differ in their encodings and bounds.
func exportRows(t *testing.T, folder, definition string, count, moods int) sample {
	t.Helper()
	create := "CREATE TABLE t " + definition
	statements, err := ddl.Parse(create, nil)
	testbed.Must(t, err)
	s := sample{definition: statements[0].(*ddl.CreateTable).Definition, folder: folder}
	s.columns = s.definition.AllColumns()
	var batch row.Batch
	random := rand.New(rand.NewPCG(uint64(count), 1))
	for id := range count {
		mood := id * moods / count
		packed := row.AppendInt(row.AppendInt(nil, int64(id)), int64(mood))
		for i, column := range s.columns[2:] {
			g := generator{random, rand.New(rand.NewPCG(uint64(mood), uint64(i))).Uint64(), column.Name == "essay", strings.HasPrefix(column.Name, "by_")}
			packed = g.append(packed, column.Type)
		}
		batch.Append(packed)
		s.rows = append(s.rows, split(packed))
	}
	input := filepath.Join(t.TempDir(), "rows.parquet")
	writer, err := blockwriter.New(blockwriter.Options{Columns: s.columns, Create: func(int64) (io.WriteCloser, error) { return os.Create(input) }})
	testbed.Must(t, err)
	defer writer.Close()
	testbed.Must(t, writer.Write(&batch))
	_, err = writer.Flush()
	testbed.Must(t, err)
	script := fmt.Sprintf("%s; EXPORT TABLE t TO '%s'", create, folder)
	if count > 0 {
		script += fmt.Sprintf(" AS SELECT * FROM read_files('%s')", input)
	}
	testbed.Start(t, testbed.Command("coordinator", "run", "--warehouse", t.TempDir(), "-e", script)).WantExit(0)
	return s
}

func split(values []byte) (payloads [][]byte) {
	for len(values) > 0 {
		var payload []byte
		payload, values = row.Next(values)
		payloads = append(payloads, payload)
	}
	return payloads
}

// generator makes values that the format can hold.
type generator struct {
	*rand.Rand
	// mood is a source of choices that stay the same from row to row.
	mood uint64
	// long admits strings of any length, and few asks for so few values that they can be partitions.
	long, few bool
}

func pick[T any](by uint64, from ...T) T { return from[by%uint64(len(from))] }

func (g generator) append(dst []byte, t schema.Type) []byte {
	nullShare := pick(g.mood>>8, 0, 0, 0.01, 0.3, 0.3, 0.9, 1)
	if g.few {
		nullShare = 0.2
	}
	if g.Float64() < nullShare {
		return row.AppendNull(dst)
	}
	return g.appendValue(dst, t)
}

func (g generator) appendValue(dst []byte, t schema.Type) []byte {
	// Java's own types would show earlier days and times by the Julian calendar, or in local mean time.
	const firstDay, lastDay, dayMillis = -141_000, 2932896, 86_400_000
	switch t.Kind {
	case schema.Boolean:
		return row.AppendInt(dst, g.between(0, 1))
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		limit := int64(math.MaxInt64) >> (64 - 8<<(t.Kind-schema.Byte))
		return row.AppendInt(dst, g.between(-limit-1, limit))
	case schema.Double:
		return row.AppendFloat(dst, g.double())
	case schema.Decimal:
		limit := int64(math.Pow10(min(t.Precision, 18))) - 1
		v := big.NewInt(g.between(-limit, limit))
		v.Mul(v, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(0, t.Precision-18))*int64(g.mood&1)), nil))
		return row.AppendInt128(dst, new(big.Int).Rsh(v, 64).Int64(), new(big.Int).And(v, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
	case schema.Date:
		return row.AppendInt(dst, g.between(firstDay, lastDay))
	case schema.Timestamp:
		return row.AppendInt(dst, 1000*g.between(-25000*dayMillis, lastDay*dayMillis))
	case schema.String:
		return row.AppendBytes(dst, []byte(g.text()))
	case schema.Binary:
		return row.AppendBytes(dst, append([]byte{byte(g.Uint32())}, g.text()...))
	}
	return row.AppendBytes(dst, g.parts(t))
}

// between returns a number near one of the limits or near zero, as far off as the mood says.
func (g generator) between(low, high int64) int64 {
	spread := pick[uint64](g.mood>>16, 1, 100, 128, 129, 30_000, 70_000, 8_000_000, 1<<31, 1<<40, math.MaxUint64)
	if g.few {
		return max(low, 0) + g.Int64N(2)
	}
	if span := uint64(high - low); spread > span {
		spread = span + 1
	}
	offset := int64(pick(g.Uint64(), 0, spread-1, g.Uint64N(spread), g.Uint64N(spread), g.Uint64N(spread)))
	return min(high, max(low, pick(g.mood>>24, low+offset, high-offset, offset-int64(spread/2))))
}

func (g generator) double() float64 {
	switch style := g.mood >> 32 % 8; {
	case g.few:
		return float64(2+g.IntN(2)) / 2
	case style == 0:
		return g.NormFloat64() * 1e9
	case style == 1:
		return pick(g.Uint64(), math.Inf(1), math.Inf(-1), math.NaN(), math.Copysign(0, -1), 0, math.MaxFloat64, math.SmallestNonzeroFloat64, 1.5)
	default:
		return float64(g.between(-2e9, 2e9)) / pick(g.mood>>40, 1.0, 10, 100, 1e5, 1e9)
	}
}

func (g generator) text() string {
	if g.few {
		return pick(g.Uint64(), "plain", "a/b c", "é:100%")
	}
	// These lie on both sides of the text for NULL.
	text := pick(g.mood>>32+g.Uint64N(1+g.mood>>40%4), "", "0", "@NU", "A", "é世", "\x00 ") + fmt.Sprint(g.between(0, 1<<40))
	switch {
	case g.IntN(20) == 0:
		return ""
	case g.mood>>48%8 == 0 && g.IntN(50) == 0:
		return text + strings.Repeat("x", 300)
	case g.long && g.IntN(500) == 0:
		return text + strings.Repeat("long", 10_000)
	}
	return text
}

func (g generator) parts(t schema.Type) (payload []byte) {
	count := g.IntN(4)
	if t.Kind == schema.Struct {
		count = 1
	}
	seen := map[string]bool{}
	for range count {
		var entry []byte
		for i, field := range t.Fields {
			part := generator{Rand: g.Rand, mood: g.mood*6364136223846793005 + uint64(i)<<20}
			// A key cannot be NULL, and the format takes an ARRAY of one NULL, or a STRUCT of only NULLs, for NULL.
			if i == 0 && (t.Kind == schema.Map || count == 1) {
				entry = part.appendValue(entry, field.Type)
			} else {
				entry = part.append(entry, field.Type)
			}
		}
		if key, _ := row.Next(entry); t.Kind != schema.Map || !seen[string(key)] {
			seen[string(key)], payload = true, append(payload, entry...)
		}
	}
	return payload
}
