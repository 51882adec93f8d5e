package hdfs

import (
	"context"
	"io"
	"net"
	"reflect"
	"strings"
	"unsafe"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

// The client cannot rename without overwriting, keep a block off a DataNode, or ask again for a block.
// This file alone reaches what it does not export, by name. A name that has gone is a panic, which
// the tests meet as soon as the client's version changes.

// unexported returns a field, ready to be set, of the struct that owner points to.
func unexported(owner any, name string) reflect.Value {
	field := reflect.ValueOf(owner).Elem().FieldByName(name)
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// message is a message of Hadoop's protocol.
type message struct{ proto.Message }

// fields are the values of a message, by their names in the protocol. A nil message stays unset.
type fields map[protoreflect.Name]any

// newMessage makes a message of a type that the client has registered.
func newMessage(name protoreflect.FullName, values fields) message {
	messageType, err := protoregistry.GlobalTypes.FindMessageByName("hadoop.hdfs." + name)
	if err != nil {
		panic(err)
	}
	m := message{messageType.New().Interface()}
	m.set(values)
	return m
}

func (m message) field(name protoreflect.Name) protoreflect.FieldDescriptor {
	return m.ProtoReflect().Descriptor().Fields().ByName(name)
}

func (m message) set(values fields) {
	for name, value := range values {
		switch value := value.(type) {
		case message:
			if value.Message != nil {
				m.ProtoReflect().Set(m.field(name), protoreflect.ValueOfMessage(value.ProtoReflect()))
			}
		case []message:
			list := m.ProtoReflect().Mutable(m.field(name)).List()
			for _, item := range value {
				list.Append(protoreflect.ValueOfMessage(item.ProtoReflect()))
			}
		default:
			m.ProtoReflect().Set(m.field(name), protoreflect.ValueOf(value))
		}
	}
}

func (m message) get(name protoreflect.Name) protoreflect.Value {
	return m.ProtoReflect().Get(m.field(name))
}

func (m message) child(name protoreflect.Name) message {
	return message{m.get(name).Message().Interface()}
}

func (m message) children(name protoreflect.Name) []message {
	list := m.get(name).List()
	items := make([]message, list.Len())
	for i := range items {
		items[i] = message{list.Get(i).Message().Interface()}
	}
	return items
}

// nameNodeRPC is the client's own connection to the NameNode.
type nameNodeRPC interface {
	Execute(method string, request, response proto.Message) error
}

// execute calls a method of the NameNode, whose messages are named after it.
func execute(client *gohdfs.Client, method string, request fields) (message, error) {
	name := protoreflect.FullName(strings.ToUpper(method[:1]) + method[1:])
	response := newMessage(name+"ResponseProto", nil)
	rpc := unexported(client, "namenode").Interface().(nameNodeRPC)
	return response, rpc.Execute(method, newMessage(name+"RequestProto", request).Message, response.Message)
}

// renameIfAbsent renames a file, or fails with FileAlreadyExistsException if the new name is taken.
func renameIfAbsent(client *gohdfs.Client, from, to string) error {
	_, err := execute(client, "rename2", fields{"src": from, "dst": to, "overwriteDest": false})
	return err
}

func fileIDOf(file *gohdfs.FileWriter) uint64 {
	return unexported(file, "fileId").Elem().Uint()
}

// blockSlot is where a FileWriter keeps the writer of its current block.
type blockSlot struct {
	slot reflect.Value
	// dial is the client's, with its SASL handshake, which reads the block's token from token.
	dial  dialFunc
	token message
}

// takeOverBlocks has the client add the first block of a file, to which it does not yet connect.
func takeOverBlocks(file *gohdfs.FileWriter) (_ *blockSlot, first message, _ error) {
	if _, err := file.Write(nil); err != nil {
		return nil, message{}, err
	}
	slot := unexported(file, "blockWriter")
	first = message{slot.Elem().FieldByName("Block").Interface().(proto.Message)}
	dial := slot.Elem().FieldByName("DialFunc").Convert(reflect.TypeFor[dialFunc]()).Interface().(dialFunc)
	return &blockSlot{slot: slot, dial: dial, token: first.child("blockToken")}, message{proto.Clone(first.Message)}, nil
}

// connect makes block the one that the file writes to, and sets up its pipeline, which lasts until ctx ends.
func (s *blockSlot) connect(ctx context.Context, block message) error {
	proto.Reset(s.token.Message)
	proto.Merge(s.token.Message, block.child("blockToken").Message)
	next := reflect.New(s.slot.Type().Elem()).Elem()
	for _, name := range []string{"ClientName", "BlockSize", "UseDatanodeHostname"} {
		next.FieldByName(name).Set(s.slot.Elem().FieldByName(name))
	}
	next.FieldByName("Block").Set(reflect.ValueOf(block.Message))
	next.FieldByName("DialFunc").Set(reflect.ValueOf(func(_ context.Context, network, address string) (net.Conn, error) {
		return s.dial(ctx, network, address)
	}))
	s.slot.Set(next.Addr())
	_, err := s.slot.Interface().(io.Writer).Write(nil)
	return err
}

// finish ends the current block, and returns it as the NameNode wants it in the next call.
func (s *blockSlot) finish() (message, error) {
	err := s.slot.Interface().(io.Closer).Close()
	written := message{s.slot.Elem().FieldByName("Block").Interface().(proto.Message)}.child("b")
	written.set(fields{"numBytes": uint64(s.slot.Elem().FieldByName("Offset").Int())})
	return written, err
}
