package shuffle_test

import (
	"testing"

	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/shuffle/shuffletest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestShared(t *testing.T) {
	shuffletest.Run(t, func(t *testing.T) shuffle.Store { return shuffle.Shared{Files: stores.New(), Folder: t.TempDir()} })
}
