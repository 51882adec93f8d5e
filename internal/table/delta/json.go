package delta

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strings"
	"time"
)

// Unknown holds the fields of an action that this package does not know, so that restating the action loses nothing.
type Unknown map[string]json.RawMessage

// knows reports whether an action's body has a field of this name.
func knows(body any, name string) bool {
	for field := range reflect.TypeOf(body).Elem().Fields() {
		if known, _, _ := strings.Cut(field.Tag.Get("json"), ","); known == name {
			return true
		}
	}
	return false
}

// keepUnknown takes an action's unknown fields from its JSON. A null says no more than a field that is left out.
func (a Action) keepUnknown(line []byte) error {
	body, name, unknown := a.body()
	if body == nil {
		return nil
	}
	var whole, fields Unknown
	if err := errors.Join(json.Unmarshal(line, &whole), json.Unmarshal(whole[name], &fields)); err != nil {
		return err
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool { return string(value) == "null" || knows(body, name) })
	if len(fields) > 0 {
		*unknown = fields
	}
	return nil
}

// DecodeCommit returns the actions of a commit.
func DecodeCommit(data []byte) ([]Action, error) {
	actions, err := decodeKnown(data)
	if err != nil {
		actions, err = decodeAny(data)
	}
	if err == nil && len(actions) == 0 {
		// Passing over it would lose a load, and then that load's blocks would be cleaned away.
		return nil, errors.New("the file is empty; restore it from a backup")
	}
	return actions, err
}

// decodeKnown is the fast way, which fails on any unknown field.
func decodeKnown(data []byte) ([]Action, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	var actions []Action
	for {
		var a Action
		if err := decoder.Decode(&a); errors.Is(err, io.EOF) {
			return actions, nil
		} else if err != nil {
			return nil, err
		}
		actions = append(actions, a)
	}
}

func decodeAny(data []byte) ([]Action, error) {
	var actions []Action
	for line := range bytes.Lines(data) {
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		var a Action
		if err := json.Unmarshal(line, &a); err != nil {
			return nil, err
		}
		if err := a.keepUnknown(line); err != nil {
			return nil, err
		}
		actions = append(actions, a)
	}
	return actions, nil
}

// EncodeCommit returns a commit with these actions. No two have the same bytes.
func EncodeCommit(operation string, actions []Action) []byte {
	info := commitInfo{Timestamp: time.Now().UnixMilli(), Operation: operation, EngineInfo: "carbonload", TxnID: newUUID()}
	var data bytes.Buffer
	data.Write(append(mustJSON(Action{CommitInfo: &info}), '\n'))
	for _, a := range actions {
		line := mustJSON(a.withoutNulls())
		if _, _, unknown := a.body(); unknown != nil && len(*unknown) > 0 {
			line = fmt.Appendf(bytes.TrimSuffix(line, []byte("}}")), ",%s}", mustJSON(*unknown)[1:])
		}
		data.Write(line)
		data.WriteByte('\n')
	}
	return data.Bytes()
}

// withoutNulls fills in empty maps and lists, since JSON's null in their place makes a table unreadable.
func (a Action) withoutNulls() Action {
	switch {
	case a.Add != nil && a.Add.PartitionValues == nil:
		a.Add = new(*a.Add)
		a.Add.PartitionValues = map[string]*string{}
	case a.Remove != nil && a.Remove.PartitionValues == nil:
		a.Remove = new(*a.Remove)
		a.Remove.PartitionValues = map[string]*string{}
	case a.Metadata != nil:
		a.Metadata = new(*a.Metadata)
		a.Metadata.Format.Options = orEmpty(a.Metadata.Format.Options)
		a.Metadata.PartitionColumns = append([]string{}, a.Metadata.PartitionColumns...)
	}
	return a
}

func orEmpty[V any](m map[string]V) map[string]V {
	if m == nil {
		return map[string]V{}
	}
	return m
}

// mustJSON encodes a value that holds nothing which JSON lacks.
func mustJSON(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// newUUID returns a random (version 4) UUID, which Delta requires as a table's id.
func newUUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
