//go:build integration

package blockwriter_test

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// TestOtherReaders has pyarrow, DuckDB and Polars read every type in every encoding that the writer gives it.
// In the folders named v1*, pyarrow must also find no encoding but the plain and dictionary ones.
func TestOtherReaders(t *testing.T) {
	python := os.Getenv("CARBONLOAD_TEST_PYTHON")
	if python == "" {
		t.Fatal("set CARBONLOAD_TEST_PYTHON to a Python that has pyarrow, duckdb and polars")
	}
	dir, seen := t.TempDir(), map[string]bool{}
	save := func(name string, data table, settings schema.Settings) {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		for i, b := range write(t, data, blockwriter.Options{Settings: settings}) {
			must(t, os.WriteFile(filepath.Join(dir, name, fmt.Sprintf("%04d.parquet", i)), b.Bytes(), 0o600))
			for _, group := range b.open(t).Metadata().RowGroups {
				for _, chunk := range group.Columns {
					for _, pages := range chunk.MetaData.EncodingStats {
						if pages.PageType == format.DataPage {
							seen[fmt.Sprint(chunk.MetaData.Type, pages.Encoding)] = true
						}
					}
				}
			}
		}
		rows := make([]any, data.rows.Len())
		for i := range rows {
			rows[i] = spell(schema.Type{Kind: schema.Struct, Fields: data.columns}, data.rows.Row(i))
		}
		text, err := json.Marshal(rows)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name, "rows.json"), text, 0o600))
	}
	for i, compressor := range compressors {
		save(string(compressor), seeded(i).table(scalarTypes, 40_000), schema.Settings{Compressor: compressor})
	}
	save("v1", seeded(0).table(scalarTypes, 40_000), schema.Settings{WriterVersion: schema.WriterV1})
	for seed := range *seeds {
		data, settings := seeded(seed).load()
		save(fmt.Sprint("seed-", seed), data, settings)
		settings.WriterVersion = schema.WriterV1
		save(fmt.Sprint("v1-seed-", seed), data, settings)
	}
	// A dictionary that ends part-way leaves two encodings in one chunk.
	r := seeded(1)
	var sources []source
	for _, scalar := range scalarTypes {
		value := r.scalar(scalar)
		sources = append(sources, func(dst []byte, i int) []byte { return value(dst, int64(max(i%5, i-32000))) })
	}
	save("fallback", newTable(scalarTypes, sources, 40_000), schema.Settings{DictionaryThreshold: 100})
	// Neighbours that share no prefix leave DELTA_BYTE_ARRAY nothing to save.
	save("lengths", oneColumn(of(schema.String), 40_000, func(dst []byte, i int) []byte {
		return row.AppendBytes(dst, fmt.Appendf(nil, "%c%x", 'a'+i%2, r.Uint64()>>r.IntN(24)))
	}), schema.Settings{})
	save("v1-fallback", newTable(scalarTypes, sources, 40_000), schema.Settings{DictionaryThreshold: 100, WriterVersion: schema.WriterV1})
	for name, c := range largePages() {
		save(name, c.data, schema.Settings{})
	}
	for physical := range format.FixedLenByteArray + 1 {
		if physical == format.Int96 || physical == format.Float {
			continue
		}
		for _, encoding := range append(slices.Clip(encode.DirectEncodings(physical, true)), format.RLEDictionary) {
			if !seen[fmt.Sprint(physical, encoding)] && (physical != format.Boolean || encoding != format.RLEDictionary) {
				t.Errorf("no page has %v in %v", physical, encoding)
			}
		}
	}
	if output, err := exec.CommandContext(t.Context(), python, "testdata/read.py", dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

// spell returns a value as testdata/read.py spells it.
func spell(t schema.Type, payload []byte) any {
	switch {
	case payload == nil:
		return nil
	case t.Kind.Complex():
		values := []any{}
		for i := 0; len(payload) > 0; i++ {
			var value []byte
			value, payload = row.Next(payload)
			values = append(values, spell(t.Fields[i%len(t.Fields)].Type, value))
		}
		return values
	case t.Kind == schema.String, t.Kind == schema.Binary:
		return hex.EncodeToString(payload)
	default:
		high, low := row.Int128(payload)
		n := new(big.Int).Lsh(big.NewInt(high), 64)
		return n.Add(n, new(big.Int).SetUint64(low))
	}
}
