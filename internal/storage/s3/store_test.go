//go:build integration && linux

package s3_test

import (
	"testing"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

func TestOnSeaweedFS(t *testing.T) {
	server := testbed.StartS3(t)
	t.Run("Suite", func(t *testing.T) {
		folder := server.Folder(t)
		storagetest.Suite(t, folder.Store, folder.Root)
	})
}
