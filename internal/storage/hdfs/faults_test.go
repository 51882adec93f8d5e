//go:build integration

package hdfs_test

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestHDFSReadResumesAfterADataNodeHangsUp(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	data := storagetest.Noise(2*mib + 100)
	f.Put("file", data)
	for _, cut := range []int{1, 300, 70_000, mib, 2 * mib} {
		network.locked(func() { network.cutAfter = cut })
		f.WantFile("file", data)
		network.wantFaultsSpent(t)
	}
}

func TestHDFSWriteFailsWhenADataNodeHangsUp(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	for _, cut := range []int{70_000, mib + 70_000, 2 * mib} {
		network.locked(func() { network.cutAfter = cut })
		name := strconv.Itoa(cut)
		file := f.Create(name, storage.CreateOptions{BlockSize: mib})
		_, _ = file.Write(storagetest.Noise(2 * mib)) // Close has the error, whether this has or not.
		storagetest.WantFailure(t, file.Close(), failure.Transient, f.At(name), "DataNode")
		f.Must(f.Store.Remove(t.Context(), f.At(name)))
	}
	f.WantNames("")
}

func TestHDFSBlockIsReplacedIfItsPipelineCannotBeSetUp(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	network.locked(func() { network.cutAfter = 1 })
	data := storagetest.Noise(2*mib + 1)
	f.Put("file", data)
	network.wantFaultsSpent(t)
	f.WantFile("file", data)
}

func TestHDFSWholeFilesStartAfreshAfterAFault(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	data := storagetest.Noise(10_000)
	for name, fault := range map[string]func(){
		"cut":      func() { network.cutAfter = 5000 },
		"create":   func() { network.loseReply = "create" },
		"addBlock": func() { network.loseReply = "addBlock" },
		"complete": func() { network.loseReply = "complete" },
	} {
		f.Put(name+"/earlier", nil)
		network.locked(fault)
		f.Must(f.Store.PutIfAbsent(t.Context(), f.At(name+"/commit"), data))
		network.wantFaultsSpent(t)
		network.locked(fault)
		f.Must(storage.WriteFile(t.Context(), f.Store, f.At(name+"/plan"), data))
		network.wantFaultsSpent(t)
		f.WantFile(name+"/commit", data)
		f.WantFile(name+"/plan", data)
		f.WantNames(name, "commit", "earlier", "plan")
	}
}

// A commit whose reply is lost must not lose a race against itself, nor take another's file for its own.
func TestHDFSPutIfAbsentWithNoAnswer(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	for name, fault := range map[string]func(){
		"request": func() { network.loseRequest = "rename2" },
		"reply":   func() { network.loseReply = "rename2" },
	} {
		network.locked(fault)
		f.Must(f.Store.PutIfAbsent(t.Context(), f.At(name), []byte("data")))
		network.wantFaultsSpent(t)
		network.locked(fault)
		err := f.Store.PutIfAbsent(t.Context(), f.At(name), []byte("data"))
		f.WantError(err, fs.ErrExist, name)
		f.WantNoEffect(err)
		f.WantFile(name, []byte("data"))
	}
	f.WantNames("", "reply", "request")
}

func TestHDFSPutIfAbsentThatCannotBeCalledOff(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), 100*time.Millisecond)
	network.locked(func() { network.loseReply, network.downOnLoss = "rename2", true })
	err := f.Store.PutIfAbsent(t.Context(), f.At("commit"), []byte("data"))
	storagetest.WantFailure(t, err, failure.UnknownOutcome, "may yet appear")
	if storage.HadNoEffect(err) {
		t.Errorf("%v passes for a put with no effect", err)
	}
}

func TestHDFSRepeatsHarmlessCallsWithNoAnswer(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	f.Put("file", []byte("data"))
	for _, test := range []struct {
		method string
		call   func()
	}{
		{"getFileInfo", func() { f.WantFile("file", []byte("data")) }},
		{"getBlockLocations", func() { f.WantFile("file", []byte("data")) }},
		{"getListing", func() { f.WantNames("", "file") }},
		{"delete", func() { f.Must(f.Store.Remove(t.Context(), f.At("file"))) }},
	} {
		network.locked(func() { network.loseReply = test.method })
		test.call()
		network.wantFaultsSpent(t)
	}
	f.WantNames("")
}

func TestHDFSCreateWithNoAnswerIsNoLostRace(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	f.Put("earlier", nil)
	network.locked(func() { network.loseReply = "create" })
	if _, err := f.Store.Create(t.Context(), f.At("file"), storage.CreateOptions{}); err == nil || errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v, want the lost connection", err)
	}
}

func TestHDFSWaitsForTheNameNodeToComeBack(t *testing.T) {
	f, network := unreliable(storagetest.HDFS(t), time.Minute)
	f.Put("file", nil)
	network.locked(func() { network.loseReply, network.downOnLoss = "getListing", true })
	defer time.AfterFunc(300*time.Millisecond, func() { network.locked(func() { network.down, network.downOnLoss = false, false }) }).Stop()
	f.WantNames("", "file")
	network.wantFaultsSpent(t)
}

func TestHDFSSilentDataNodeTimesOut(t *testing.T) {
	direct := storagetest.HDFS(t)
	direct.Put("old", []byte("data"))
	useDataNodeTimeout(t, "50")
	f, network := unreliable(direct, 100*time.Millisecond)
	network.locked(func() { network.silent = true })
	_, err := storage.ReadFile(t.Context(), f.Store, f.At("old"))
	storagetest.WantFailure(t, err, failure.Transient, "no answer from the DataNode")
	err = f.Store.PutIfAbsent(t.Context(), f.At("new"), []byte("data"))
	f.WantNoEffect(err)
	storagetest.WantFailure(t, err, failure.Transient, "no answer from the DataNode")
}

func TestHDFSCallerCanLeaveASilentDataNode(t *testing.T) {
	direct := storagetest.HDFS(t)
	direct.Put("old", []byte("data"))
	useDataNodeTimeout(t, "3600000")
	f, network := unreliable(direct, time.Hour)
	network.locked(func() { network.silent = true })
	for name, call := range map[string]func(context.Context, string) error{
		"old": func(ctx context.Context, location string) error {
			_, err := storage.ReadFile(ctx, f.Store, location)
			return err
		},
		"written": func(ctx context.Context, location string) error {
			return storage.WriteFile(ctx, f.Store, location, storagetest.Noise(4*mib))
		},
		"put": func(ctx context.Context, location string) error {
			return f.Store.PutIfAbsent(ctx, location, []byte("data"))
		},
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		f.WantError(call(ctx, f.At(name)), context.DeadlineExceeded, name)
		cancel()
	}
	_, err := direct.Store.Stat(t.Context(), f.At("put"))
	f.WantError(err, fs.ErrNotExist, "put")
}
