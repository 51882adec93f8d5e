package delta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// appendCheckpoint reads one part of a checkpoint. It goes column by column, because engines differ in
// which columns they write, in which are optional, and in how they name the inner levels of maps and lists.
func appendCheckpoint(dst []Action, data []byte) (actions []Action, err error) {
	defer func() {
		if damage := recover(); damage != nil { // The Parquet library trusts a file's offsets.
			actions, err = nil, fmt.Errorf("the file is damaged: %v", damage)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	r := &checkpointReader{file: file, texts: map[string]*string{}}
	r.readTxns()
	r.readAdds()
	r.readRemoves()
	r.readMetadata()
	r.readProtocol()
	r.readUnknown()
	return append(dst, r.rows...), r.err
}

// checkpointReader fills in the action of each row, and remembers the first error.
type checkpointReader struct {
	file *parquet.File
	rows []Action
	// texts holds the keys and values of maps, since the same few come again in every row.
	texts map[string]*string
	err   error
}

func (r *checkpointReader) readTxns() {
	g := readGroup(r, "txn", "appId", func(a *Action) **Txn { return &a.Txn }, func(t *Txn, v parquet.Value) { t.AppID = v.String() })
	g.field("version", func(t *Txn, v parquet.Value) { t.Version = v.Int64() })
	g.field("lastUpdated", func(t *Txn, v parquet.Value) { t.LastUpdated = v.Int64() })
}

func (r *checkpointReader) readAdds() {
	g := readGroup(r, "add", "path", func(a *Action) **Add { return &a.Add }, func(a *Add, v parquet.Value) { a.Path = v.String() })
	g.field("size", func(a *Add, v parquet.Value) { a.Size = v.Int64() })
	g.field("modificationTime", func(a *Add, v parquet.Value) { a.ModificationTime = v.Int64() })
	g.field("stats", func(a *Add, v parquet.Value) { a.Stats = v.String() })
	g.nullableMap("partitionValues", func(a *Add) *map[string]*string { return &a.PartitionValues })
	g.textMap("tags", func(a *Add) *map[string]string { return &a.Tags })
}

func (r *checkpointReader) readRemoves() {
	g := readGroup(r, "remove", "path", func(a *Action) **Remove { return &a.Remove }, func(f *Remove, v parquet.Value) { f.Path = v.String() })
	g.field("deletionTimestamp", func(f *Remove, v parquet.Value) { f.DeletionTimestamp = v.Int64() })
	g.field("dataChange", func(f *Remove, v parquet.Value) { f.DataChange = v.Boolean() })
	g.field("extendedFileMetadata", func(f *Remove, v parquet.Value) { f.ExtendedFileMetadata = v.Boolean() })
	g.field("size", func(f *Remove, v parquet.Value) { f.Size = v.Int64() })
	g.nullableMap("partitionValues", func(f *Remove) *map[string]*string { return &f.PartitionValues })
}

func (r *checkpointReader) readMetadata() {
	g := readGroup(r, "metaData", "id", func(a *Action) **Metadata { return &a.Metadata }, func(m *Metadata, v parquet.Value) { m.ID = v.String() })
	g.field("name", func(m *Metadata, v parquet.Value) { m.Name = v.String() })
	g.field("description", func(m *Metadata, v parquet.Value) { m.Description = v.String() })
	g.field("format.provider", func(m *Metadata, v parquet.Value) { m.Format.Provider = v.String() })
	g.textMap("format.options", func(m *Metadata) *map[string]string { return &m.Format.Options })
	g.field("schemaString", func(m *Metadata, v parquet.Value) { m.SchemaString = v.String() })
	g.field("createdTime", func(m *Metadata, v parquet.Value) { m.CreatedTime = v.Int64() })
	g.field("partitionColumns", func(m *Metadata, v parquet.Value) { m.PartitionColumns = append(m.PartitionColumns, v.String()) })
	g.textMap("configuration", func(m *Metadata) *map[string]string { return &m.Configuration })
}

func (r *checkpointReader) readProtocol() {
	g := readGroup(r, "protocol", "minReaderVersion", func(a *Action) **Protocol { return &a.Protocol },
		func(p *Protocol, v parquet.Value) { p.MinReaderVersion = v.Int32() })
	g.field("minWriterVersion", func(p *Protocol, v parquet.Value) { p.MinWriterVersion = v.Int32() })
	g.field("readerFeatures", func(p *Protocol, v parquet.Value) { p.ReaderFeatures = append(p.ReaderFeatures, v.String()) })
	g.field("writerFeatures", func(p *Protocol, v parquet.Value) { p.WriterFeatures = append(p.WriterFeatures, v.String()) })
}

// readUnknown keeps the fields that have a value and are not known. That is rare, so it takes the slow way, by whole rows.
func (r *checkpointReader) readUnknown() {
	bodies := map[string]any{"txn": &Txn{}, "add": &Add{}, "remove": &Remove{}, "metaData": &Metadata{}, "protocol": &Protocol{}}
	used := map[int][]string{} // by row
	for column, path := range r.file.Schema().Columns() {
		// A column such as stats_parsed only repeats another.
		if len(path) < 2 || bodies[path[0]] == nil || knows(bodies[path[0]], path[1]) || strings.HasSuffix(path[1], "_parsed") {
			continue
		}
		r.scanColumn(column, math.MaxInt, func(row int, v parquet.Value) {
			if !v.IsNull() {
				used[row] = append(used[row], path[1])
			}
		})
	}
	if len(used) == 0 {
		return
	}
	rows := parquet.NewReader(r.file)
	defer rows.Close()
	for row := 0; row < len(r.rows) && r.err == nil; row++ {
		whole := map[string]any{}
		r.err = rows.Read(&whole)
		_, name, unknown := r.rows[row].body()
		fields, _ := whole[name].(map[string]any)
		for i := 0; i < len(used[row]) && unknown != nil && r.err == nil; i++ {
			*unknown = orEmpty(*unknown)
			(*unknown)[used[row][i]], r.err = json.Marshal(fields[used[row][i]])
		}
	}
}

// group is the actions of one kind.
type group[T any] struct {
	reader *checkpointReader
	name   string
	slot   func(*Action) **T
	// end is the row after the last of them, past which their columns need not be read.
	end int
}

// readGroup starts an action in each row that has a value in a field which such actions require.
func readGroup[T any](r *checkpointReader, name, required string, slot func(*Action) **T, set func(*T, parquet.Value)) group[T] {
	g, end := group[T]{r, name, slot, math.MaxInt}, 0
	g.scan(required, 0, func(row int, v parquet.Value) {
		if row == len(r.rows) {
			r.rows = append(r.rows, Action{})
		}
		if !v.IsNull() {
			*slot(&r.rows[row]) = new(T)
			set(g.at(row), v)
			end = row + 1
		}
	})
	g.end = end
	return g
}

func (g group[T]) at(row int) *T { return *g.slot(&g.reader.rows[row]) }

// field passes set the value of a scalar field, or each element of a list.
func (g group[T]) field(name string, set func(*T, parquet.Value)) {
	g.scan(name, 0, func(row int, v parquet.Value) {
		if !v.IsNull() && g.at(row) != nil {
			set(g.at(row), v)
		}
	})
}

// entries passes set each entry of a map, whose keys and values lie in two columns of equal length.
func (g group[T]) entries(name string, set func(action *T, key string, value *string)) {
	var keys []*string
	g.scan(name, 0, func(_ int, v parquet.Value) { keys = append(keys, g.reader.text(v)) })
	g.scan(name, 1, func(row int, v parquet.Value) {
		if keys[0] != nil && g.at(row) != nil {
			set(g.at(row), *keys[0], g.reader.text(v))
		}
		keys = keys[1:]
	})
}

func (g group[T]) textMap(name string, field func(*T) *map[string]string) {
	g.entries(name, func(action *T, key string, value *string) {
		m := field(action)
		*m = orEmpty(*m)
		if value == nil {
			value = new("")
		}
		(*m)[key] = *value
	})
}

func (g group[T]) nullableMap(name string, field func(*T) *map[string]*string) {
	g.entries(name, func(action *T, key string, value *string) {
		m := field(action)
		*m = orEmpty(*m)
		(*m)[key] = value
	})
}

// scan visits the values, nulls included, of the nth leaf under a field. A missing column has none.
func (g group[T]) scan(field string, nth int, visit func(row int, v parquet.Value)) {
	prefix := strings.Split(g.name+"."+field, ".")
	for column, path := range g.reader.file.Schema().Columns() {
		if len(path) < len(prefix) || !slices.Equal(path[:len(prefix)], prefix) {
			continue
		}
		if nth == 0 {
			g.reader.scanColumn(column, g.end, visit)
		}
		nth--
	}
}

func (r *checkpointReader) text(v parquet.Value) *string {
	if v.IsNull() {
		return nil
	}
	text := r.texts[string(v.ByteArray())]
	if text == nil {
		text = new(v.String())
		r.texts[*text] = text
	}
	return text
}

// scanColumn visits a column's values in the rows before end.
func (r *checkpointReader) scanColumn(column, end int, visit func(row int, v parquet.Value)) {
	row, buffer := -1, make([]parquet.Value, 256)
	for _, rowGroup := range r.file.RowGroups() {
		values := parquet.NewColumnChunkValueReader(rowGroup.ColumnChunks()[column])
		for r.err == nil && row < end {
			n, err := values.ReadValues(buffer)
			for _, v := range buffer[:n] {
				if v.RepetitionLevel() == 0 {
					row++
				}
				if row < end {
					visit(row, v)
				}
			}
			if errors.Is(err, io.EOF) {
				break
			}
			r.err = err
		}
		_ = values.Close() // It reads from memory.
	}
}
