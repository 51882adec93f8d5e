package catalog_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

var (
	name       = ddl.TableName{Database: "db", Name: "t"}
	definition = schema.Table{Columns: []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int}}}}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantListed(t *testing.T, c catalog.Catalog, databases, tables []string) {
	t.Helper()
	if got, err := c.Databases(t.Context()); err != nil || !slices.Equal(got, databases) {
		t.Errorf("databases %v, %v; want %v", got, err, databases)
	}
	if got, err := c.Tables(t.Context(), name.Database); err != nil || !slices.Equal(got, tables) {
		t.Errorf("tables %v, %v; want %v", got, err, tables)
	}
}

// On a full disk a CREATE makes its folders, and fails at its first commit.
func TestFailedCreateTakesNoName(t *testing.T) {
	c := catalog.New(stores.New(), t.TempDir())
	log := filepath.Join(c.Folder(name), "_delta_log")
	check(t, os.MkdirAll(log, 0o700))
	check(t, os.WriteFile(filepath.Join(log, ".half-written.tmp"), nil, 0o600))
	wantListed(t, c, []string{"default"}, nil)

	check(t, c.Create(t.Context(), name, t.TempDir(), definition, nil))
	wantListed(t, c, []string{"db", "default"}, []string{"t"})
}

func TestDamagedTableKeepsItsName(t *testing.T) {
	c := catalog.New(stores.New(), t.TempDir())
	check(t, c.Create(t.Context(), name, c.Folder(name), definition, nil))
	check(t, os.WriteFile(filepath.Join(c.Folder(name), "_delta_log", "00000000000000000000.json"), []byte("{"), 0o600))
	wantListed(t, c, []string{"db", "default"}, []string{"t"})
	if err := c.Create(t.Context(), name, t.TempDir(), definition, nil); !errors.Is(err, table.ErrExists) {
		t.Errorf("a second table of that name: %v", err)
	}
}

func TestRefusedAdoptionTakesNoName(t *testing.T) {
	store, location, refusal := stores.New(), t.TempDir(), errors.New("other columns")
	c := catalog.New(store, t.TempDir())
	check(t, table.Create(t.Context(), store, location, definition))
	if err := c.Create(t.Context(), name, location, definition, func(*table.Snapshot) error { return refusal }); !errors.Is(err, refusal) {
		t.Errorf("got %v", err)
	}
	wantListed(t, c, []string{"default"}, nil)
}

// repliesLost carries out each put, and then reports a failure.
type repliesLost struct{ storage.Store }

func (s repliesLost) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	return errors.Join(s.Store.PutIfAbsent(ctx, location, data), os.ErrDeadlineExceeded)
}

func TestLostReplyIsAnUnknownOutcome(t *testing.T) {
	c := catalog.New(repliesLost{stores.New()}, t.TempDir())
	if _, err := c.AddDatabase(t.Context(), name.Database); failure.ClassOf(err) != failure.UnknownOutcome {
		t.Errorf("a database: %v", err)
	}
	store, location := stores.New(), t.TempDir()
	check(t, table.Create(t.Context(), store, location, definition))
	if err := c.Create(t.Context(), name, location, definition, func(*table.Snapshot) error { return nil }); failure.ClassOf(err) != failure.UnknownOutcome {
		t.Errorf("a link: %v", err)
	}
	wantListed(t, c, []string{"db", "default"}, []string{"t"})
}
