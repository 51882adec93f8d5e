package writer

import (
	"slices"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// mostEntries is the highest LOCAL_DICTIONARY_THRESHOLD, and applies if the table sets none.
	mostEntries = 100_000
	// dictionaryBytes is shared out among the dictionaries of a blocklet.
	dictionaryBytes = 64 << 20
)

// layout is what all the pages of a table have in common.
type layout struct {
	settings schema.Settings
	// columns are in the order of a row, and nodes, with the children, in that of a file.
	columns, nodes []*node
	// sortColumns is empty unless the rows are sorted.
	sortColumns []*node
	header      []byte
	// noNulls is an empty bitmap, compressed.
	noNulls []byte
	// A dictionary's limits.
	maxEntries, maxBytes int
}

// node is a column of the file: one of the table's, or a part of a complex one.
type node struct {
	*format.Column
	kind  schema.Kind
	role  format.Role
	place int
	parts []*node
	// mayKey says that the node may have a dictionary, and keyed that it has not yet given that up.
	// Only the placer goes by keyed. To the encoders it is a hint that saves work.
	mayKey bool
	keyed  atomic.Bool
	// lastEntries counts the distinct values of a recent page, which the next is likely to match.
	lastEntries atomic.Int32
}

func newLayout(options Options) (*layout, error) {
	settings, err := options.Table.Settings()
	if err != nil {
		return nil, err
	}
	columns := format.ColumnsOf(options.Table, settings)
	roots, err := format.Tree(columns)
	if err != nil {
		return nil, err
	}
	l := &layout{
		settings: settings, columns: make([]*node, len(roots)), maxEntries: mostEntries,
		header:  format.Append(nil, format.Header{Version: format.Version, Columns: columns, HasFooter: true, SchemaTime: options.SchemaTime}),
		noNulls: compress(settings.Compressor, nil, 0),
	}
	for _, root := range roots {
		l.columns[root.Ordinal] = l.addNode(root, !slices.Contains(settings.NoDictionary, int(root.Ordinal)))
	}
	for _, place := range settings.SortColumns {
		if options.Sorted {
			l.sortColumns = append(l.sortColumns, l.columns[place])
		}
	}
	if settings.DictionaryThreshold > 0 {
		l.maxEntries = settings.DictionaryThreshold
	}
	l.maxBytes = dictionaryBytes / max(1, l.resumeKeys())
	return l, nil
}

func (l *layout) addNode(from format.Node, mayKey bool) *node {
	n := &node{Column: from.Column, kind: from.Type.Kind(), place: from.Place}
	n.mayKey = mayKey && n.kind == schema.String
	switch {
	case n.kind == schema.Struct:
		n.role = format.RoleStruct
	case n.kind.Complex():
		n.role = format.RoleArray
	case n.Ordinal < 0:
		n.role = format.RoleLeaf
	case n.Dimension:
		n.role = format.RoleDimension
	default:
		n.role = format.RoleMeasure
	}
	l.nodes = append(l.nodes, n)
	for _, part := range from.Parts {
		n.parts = append(n.parts, l.addNode(part, mayKey))
	}
	return n
}

// resumeKeys lets every node that may have a dictionary try one, and counts them. No page may be in flight.
func (l *layout) resumeKeys() (count int) {
	for _, n := range l.nodes {
		if n.keyed.Store(n.mayKey); n.mayKey {
			count++
		}
	}
	return count
}

func (n *node) repeats() bool { return n.role == format.RoleArray }

// nested reports whether the node is a complex column, or a part of one.
func (n *node) nested() bool { return n.role != format.RoleDimension && n.role != format.RoleMeasure }

// lengthSize returns the bytes of the length before each value, in a page of strings or bytes.
func (n *node) lengthSize() int {
	if n.Type == format.TypeString && !n.nested() {
		return 2
	}
	return 4
}

// meta returns a Meta of the node without statistics.
func (l *layout) meta(n *node, value, stored format.ValueType) format.Meta {
	return format.Meta{
		Column: n.Name, Role: n.role, Value: value, Stored: stored, Scale: n.Scale, Precision: n.Precision,
		Compressor: string(l.settings.Compressor),
	}
}
