package local_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func TestLocal(t *testing.T) {
	f := storagetest.Local(t)
	storagetest.Suite(t, f.Store, f.Root)
}

func TestDurableFileLargerThanOneWriteback(t *testing.T) {
	f := storagetest.Local(t)
	data := storagetest.Noise(9 * storagetest.MiB)
	file := f.Create("file", storage.CreateOptions{Durable: true})
	f.Write(file, data)
	f.Must(file.Close())
	f.WantFile("file", data)
}
