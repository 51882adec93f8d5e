package loaddir

import (
	"context"
	"errors"
	"path"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// unclosed treats what Create makes as HDFS treats the file of a paused or killed writer: it cannot be read.
type unclosed struct {
	storage.Store
	created map[string]bool
}

func (s unclosed) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	s.created[location] = true
	return s.Store.Create(ctx, location, options)
}

func (s unclosed) Open(ctx context.Context, location string) (storage.File, error) {
	if s.created[location] {
		return nil, errors.New("the file is still being written")
	}
	return s.Store.Open(ctx, location)
}

func TestASuccessorMeetsNoHalfWrittenFile(t *testing.T) {
	ctx, tree, id := t.Context(), Tree{unclosed{stores.New(), map[string]bool{}}, t.TempDir()}, NewID()
	first, err := tree.FirstTerm(ctx, id, Manifest{Label: "night"})
	if err != nil {
		t.Fatal(err)
	}
	nextPage := tree.Locate(path.Join(journalFolder(id), "next"))
	if err := errors.Join(first.WritePage(ctx, 1, []byte("{}")), storage.WriteFile(ctx, tree.Store, storage.TempBeside(nextPage), []byte("{"))); err != nil {
		t.Fatal(err)
	}

	found, err := tree.LastTerm(ctx, id)
	if err != nil || found == nil || found.Label != "night" {
		t.Fatalf("found the term %+v, %v", found, err)
	}
	if pages, err := found.ReadPages(ctx); err != nil || len(pages) != 1 || string(pages[0]) != "{}" {
		t.Errorf("found the pages %q, %v", pages, err)
	}
}
