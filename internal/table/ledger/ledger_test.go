package ledger_test

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table/ledger"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// metered counts the files opened and the bytes read, and writes without waiting for the disk.
type metered struct {
	storage.Store
	opens, bytes atomic.Int64
}

func (m *metered) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	return storage.WriteFile(ctx, m.Store, location, data)
}

func (m *metered) Open(ctx context.Context, location string) (storage.File, error) {
	m.opens.Add(1)
	file, err := m.Store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return meteredFile{file, m}, nil
}

type meteredFile struct {
	storage.File
	meter *metered
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.meter.bytes.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

type fixture struct {
	testing.TB
	ledger.Ledger
	meter *metered
}

func newFixture(t testing.TB) *fixture {
	meter := &metered{Store: stores.New()}
	return &fixture{t, ledger.Ledger{Folder: ledger.Folder{Store: meter, Table: t.TempDir()}, SaveMerges: true}, meter}
}

func (f *fixture) add(entries ...ledger.Entry) {
	name := ledger.NewName(loaddir.NewID())
	tabletest.Must(f, f.Write(f.Context(), name, slices.SortedFunc(slices.Values(entries), ledger.ByPath)))
	f.Lists = append(f.Lists, name)
}

func byPathAndList(a, b ledger.Entry) int {
	return cmp.Or(ledger.ByPath(a, b), cmp.Compare(a.List, b.List))
}

func (f *fixture) find(paths ...string) (found []ledger.Entry, err error) {
	err = f.Find(f.Context(), paths, func(place int, entry ledger.Entry) {
		if found = append(found, entry); paths[place] != entry.Path {
			f.Errorf("%q was found in the place of %q", entry.Path, paths[place])
		}
	})
	slices.SortFunc(found, byPathAndList)
	return found, err
}

func (f *fixture) all() (all []ledger.Entry, err error) {
	err = f.Each(f.Context(), func(entry ledger.Entry) bool {
		all = append(all, entry)
		return true
	})
	return all, err
}

func (f *fixture) path(name string) string { return filepath.Join(f.Table, ledger.FolderName, name) }

func TestLedgerEqualsASlice(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), newFixture(t)
	randomPaths := func(count int) []string {
		paths := make([]string, count)
		for i := range paths {
			paths[i] = fmt.Sprintf("/in/%s%d", []string{"", "\xff/", "é"}[random.IntN(3)], random.IntN(5000))
		}
		slices.Sort(paths)
		return slices.Compact(paths)
	}
	var want []ledger.Entry
	for list := range 75 {
		count, first := 1+random.IntN(20), len(want)
		if list%36 == 3 {
			count = 9000
		}
		for _, path := range randomPaths(count) {
			want = append(want, ledger.Entry{
				Path: path, Size: random.Int64(), ModTime: time.Unix(random.Int64N(1<<40)-1<<39, random.Int64N(1e9)),
				ETag: strings.Repeat("e", random.IntN(3)), Rows: random.Int64N(100), List: list,
			})
		}
		f.add(want[first:]...)
		f.SaveMerges = random.IntN(2) == 0

		sought := randomPaths(1 + random.IntN(200))
		wanted := slices.DeleteFunc(slices.Clone(want), func(e ledger.Entry) bool {
			_, found := slices.BinarySearch(sought, e.Path)
			return !found
		})
		slices.SortFunc(wanted, byPathAndList)
		if got, err := f.find(sought...); err != nil || !slices.Equal(got, wanted) {
			t.Fatalf("with %d lists, found %v, %v\nwant %v", list+1, got, err, wanted)
		}
	}
	slices.SortFunc(want, byPathAndList)
	if got, err := f.all(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d entries, %v; want %d", len(got), err, len(want))
	}
}

func TestASearchReadsLittle(t *testing.T) {
	random, f := rand.New(rand.NewPCG(1, 2)), newFixture(t)
	for list := range 2*64 + 8 + 3 {
		entries := make([]ledger.Entry, 1000)
		for i := range entries {
			entries[i] = ledger.Entry{Path: fmt.Sprintf("/in/%03d/%03d.csv", list, i), ETag: fmt.Sprint(random.Uint64(), random.Uint64())}
		}
		f.add(entries...)
	}
	_, err := f.find("/in/000/000.csv")
	tabletest.Must(t, err)
	whole := f.meter.bytes.Swap(0) / 2 // Merging has read each entry twice.
	f.meter.opens.Store(0)
	found, err := f.find("/in/003/007.csv", "/in/new.csv")
	if opens, read := f.meter.opens.Load(), f.meter.bytes.Load(); err != nil || len(found) != 1 || opens != 2+1+3 || read > whole/2 {
		t.Errorf("found %v, %v, in %d lists and %d of %d bytes", found, err, opens, read, whole)
	}
}

func TestDamageIsNeverTakenForAnEmptyList(t *testing.T) {
	f := newFixture(t)
	for i := range 9 {
		f.add(ledger.Entry{Path: fmt.Sprint("/in/", i)})
	}
	_, err := f.all()
	tabletest.Must(t, err)
	for name, fix := range map[string]string{f.Lists[7] + ".8": "delete it", f.Lists[8]: "backup"} {
		whole, err := os.ReadFile(f.path(name))
		tabletest.Must(t, err)
		for i := range whole {
			flipped := slices.Clone(whole)
			flipped[i] ^= 1
			for _, damaged := range [][]byte{whole[:i], flipped} {
				tabletest.Must(t, os.WriteFile(f.path(name), damaged, 0o600))
				if all, err := f.all(); err != nil || len(all) != 9 { // A frame has a few bits that say nothing.
					tabletest.WantRefusal(t, err, failure.Environment, fix)
				}
			}
		}
		tabletest.Must(t, os.WriteFile(f.path(name), whole, 0o600))
	}
	tabletest.Must(t, os.Remove(f.path(f.Lists[7]+".8")))
	if found, err := f.find("/in/2"); err != nil || len(found) != 1 {
		t.Errorf("without the merged list, found %v, %v", found, err)
	}
	tabletest.Must(t, os.Remove(f.path(f.Lists[8])))
	_, err = f.find("/in/2")
	tabletest.WantRefusal(t, err, failure.Environment, f.Lists[8])
	f.Lists[8] = "../../elsewhere"
	_, err = f.find("/in/2")
	tabletest.WantRefusal(t, err, failure.Environment, "as the name of a list")
}
