package parquetread

import (
	"encoding/base64"
	"encoding/binary"
)

// Arrow's writers store their schema in the footer, as an IPC message in FlatBuffers.
// These are the places of the fields that we follow in its tables, from Message.fbs and Schema.fbs.
const (
	messageHeaderSlot = 2
	schemaFieldsSlot  = 1
	fieldTypeKindSlot = 2
	fieldTypeSlot     = 3
	fieldChildrenSlot = 5
	timestampZoneSlot = 1

	arrowTimestampKind = 10
	// ipcContinuation comes before a message's length, except in the oldest files.
	ipcContinuation = 0xffffffff
)

// zonelessArrowLeaves reports, for each of count leaves, whether the Arrow schema has it as a timestamp
// without a zone. It returns nil if there is no schema, or none that has so many leaves.
func zonelessArrowLeaves(encoded string, count int) []bool {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) < 8 {
		return nil
	}
	if binary.LittleEndian.Uint32(data) == ipcContinuation {
		data = data[4:]
	}
	w := arrowWalker{buffer: data[4:], fieldsLeft: len(data)}
	schema := w.buffer.follow(w.buffer.slot(w.buffer.number(0, 4), messageHeaderSlot))
	if !w.walk(w.buffer.follow(w.buffer.slot(schema, schemaFieldsSlot)), 0) || len(w.zoneless) != count {
		return nil
	}
	return w.zoneless
}

type arrowWalker struct {
	buffer   flatBuffer
	zoneless []bool
	// fieldsLeft ends the walk of a damaged schema whose fields refer to one another.
	fieldsLeft int
}

// walk visits the leaves below a vector of fields, in the order that Parquet has them.
func (w *arrowWalker) walk(fields, depth int) bool {
	b := w.buffer
	for i := range b.length(fields) {
		if w.fieldsLeft--; w.fieldsLeft < 0 || depth > maxSchemaDepth {
			return false
		}
		field := b.follow(fields + 4 + 4*i)
		if children := b.follow(b.slot(field, fieldChildrenSlot)); b.length(children) > 0 {
			if !w.walk(children, depth+1) {
				return false
			}
			continue
		}
		kind := b.slot(field, fieldTypeKindSlot)
		zone := b.follow(b.slot(b.follow(b.slot(field, fieldTypeSlot)), timestampZoneSlot))
		w.zoneless = append(w.zoneless, kind != 0 && b.number(kind, 1) == arrowTimestampKind && b.length(zone) == 0)
	}
	return true
}

// flatBuffer is addressed by offsets, of which 0 stands for anything that is absent or out of bounds.
type flatBuffer []byte

// number reads an unsigned number of at most four bytes.
func (b flatBuffer) number(at, size int) int {
	if at < 0 || at+size > len(b) {
		return 0
	}
	var padded [4]byte
	copy(padded[:], b[at:at+size])
	return int(binary.LittleEndian.Uint32(padded[:]))
}

// follow returns what a reference refers to.
func (b flatBuffer) follow(at int) int {
	if at == 0 {
		return 0
	}
	return at + b.number(at, 4)
}

// length returns that of a vector or a string.
func (b flatBuffer) length(at int) int {
	if at == 0 {
		return 0
	}
	return b.number(at, 4)
}

// slot returns where a field of a table lies. A table starts with the distance back to its list of offsets.
func (b flatBuffer) slot(table, slot int) int {
	offsets, entry := table-int(int32(b.number(table, 4))), 4+2*slot
	if offset := b.number(offsets+entry, 2); table != 0 && offset != 0 && entry < b.number(offsets, 2) {
		return table + offset
	}
	return 0
}
