package hdfs

import (
	"testing"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// A new version of the client may move what is reached by name. The tests with a cluster use all of it.
func TestClientStillHasItsInternals(t *testing.T) {
	if _, ok := unexported(&gohdfs.Client{}, "namenode").Interface().(nameNodeRPC); !ok {
		t.Error("the client's connection to the NameNode has moved")
	}
	blockWriter := unexported(&gohdfs.FileWriter{}, "blockWriter").Type().Elem()
	for _, name := range []string{"ClientName", "Block", "BlockSize", "Offset", "UseDatanodeHostname", "DialFunc"} {
		if _, found := blockWriter.FieldByName(name); !found {
			t.Errorf("the writer of a block has no field %s", name)
		}
	}
	node := newMessage("DatanodeInfoProto", fields{"id": newMessage("DatanodeIDProto", fields{"ipAddr": "::1", "xferPort": uint32(9866)})})
	request := newMessage("AddBlockRequestProto", fields{"previous": message{}, "excludeNodes": []message{node}})
	if got := newDataNode(request.children("excludeNodes")[0], false).address; got != "[::1]:9866" {
		t.Errorf("the excluded DataNode is at %s", got)
	}
}
