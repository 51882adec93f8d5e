package shuffle

import (
	"context"
	"io"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// Memory holds runs for a process that does all the tasks of its loads. They take what its pool
// can spare, and move to their files when a task needs the room. It is safe for concurrent use.
type Memory struct {
	pool *memory.Pool

	mutex sync.Mutex
	runs  map[string]*heldRun // by the location that their files would have
	// spilled has the scratch files of each load that ScratchStore was called for, by its folder.
	spilled map[string]*scratchRuns
	// size is what the runs have reserved, those being written included.
	size  int64
	begun int
	// wanted holds what each waiting task has asked for.
	wanted []int64
	// moving keeps two tasks from moving one run.
	moving sync.Mutex
}

type heldRun struct {
	data     *slabs
	reserved *memory.Reservation
	name     string
	overflow overflow
	// number is its place among the runs that were begun.
	number int
}

// overflow takes the runs that memory cannot hold, of the load that has this folder.
type overflow struct {
	Store
	folder string
}

func (o overflow) locate(name string) string { return storage.Join(o.folder, name) }

// NewMemory returns an empty Memory.
func NewMemory(pool *memory.Pool) *Memory {
	return &Memory{pool: pool, runs: map[string]*heldRun{}, spilled: map[string]*scratchRuns{}}
}

// Store returns a Store that holds runs as long as that leaves spare bytes of the pool to tasks.
func (m *Memory) Store(files Shared, spare int64) Store {
	return held{m, overflow{files, files.Folder}, spare}
}

// ScratchStore is Store for a load whose own folder is too slow or too dear for runs. They overflow into scratch instead.
func (m *Memory) ScratchStore(folder, scratch string, spare int64) Store {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.spilled[folder] == nil {
		m.spilled[folder] = newScratchRuns(scratch)
	}
	return held{m, overflow{m.spilled[folder], folder}, spare}
}

// Size returns how much of the pool the runs take.
func (m *Memory) Size() int64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.size
}

// Reserve is the pool's Reserve, which might otherwise wait for ever behind runs.
func (m *Memory) Reserve(ctx context.Context, bytes int64) (*memory.Reservation, error) {
	bytes = min(bytes, m.pool.Size())
	m.mutex.Lock()
	m.wanted = append(m.wanted, bytes)
	m.mutex.Unlock()
	defer func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		at := slices.Index(m.wanted, bytes)
		m.wanted = slices.Delete(m.wanted, at, at+1)
	}()
	if err := m.makeRoom(ctx); err != nil {
		return nil, err
	}
	return m.pool.Reserve(ctx, bytes)
}

func (m *Memory) makeRoom(ctx context.Context) error {
	m.moving.Lock()
	defer m.moving.Unlock()
	for {
		run := m.inTheWay()
		if run == nil {
			return nil
		}
		if _, err := run.moveToFile(ctx); err != nil {
			return err
		}
		if !m.drop(run.overflow.locate(run.name)) { // it was removed meanwhile, and its name may be used again
			if err := run.overflow.Remove(context.WithoutCancel(ctx), run.name); err != nil {
				return err
			}
		}
	}
}

// blocksATask reports whether the runs leave less than a waiting task needs. It needs the mutex.
func (m *Memory) blocksATask() bool {
	return len(m.wanted) > 0 && m.size+slices.Max(m.wanted) > m.pool.Size()
}

// inTheWay returns the oldest run if the runs block a task. Runs that were made together can be freed only together.
func (m *Memory) inTheWay() (oldest *heldRun) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if !m.blocksATask() {
		return nil
	}
	for _, run := range m.runs {
		if oldest == nil || run.number < oldest.number {
			oldest = run
		}
	}
	return oldest
}

func (r *heldRun) moveToFile(ctx context.Context) (Run, error) {
	return r.overflow.Save(ctx, r.name, r.data.size, func(w io.Writer, _ bool) (globalsort.Run, error) {
		return globalsort.Run{}, r.data.copyTo(w)
	})
}

// Forget frees the runs of the load that has this folder.
func (m *Memory) Forget(folder string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if spilled := m.spilled[folder]; spilled != nil {
		spilled.removeAll()
		delete(m.spilled, folder)
	}
	for location, run := range m.runs {
		if run.overflow.folder == folder {
			m.free(run)
			delete(m.runs, location)
		}
	}
}

func (m *Memory) drop(location string) (found bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	run := m.runs[location]
	if run != nil {
		m.free(run)
		delete(m.runs, location)
	}
	return run != nil
}

// free needs the mutex.
func (m *Memory) free(run *heldRun) {
	m.size -= run.reserved.Size()
	run.reserved.Release()
}

// held is the Store of one load's runs in a Memory.
type held struct {
	memory   *Memory
	overflow overflow
	spare    int64
}

// Save implements Store.
func (h held) Save(ctx context.Context, name string, size int64, write WriteFunc) (saved Run, err error) {
	run := h.begin(name, size)
	if run == nil {
		return h.overflow.Save(ctx, name, size, write)
	}
	kept := false
	defer func() {
		if !kept {
			h.memory.mutex.Lock()
			defer h.memory.mutex.Unlock()
			h.memory.free(run)
		}
	}()
	info, err := write(run.data, false)
	if err != nil {
		return Run{}, err
	}
	if kept = h.keep(run); kept {
		return Run{Name: name, Info: info, Held: true}, nil
	}
	saved, err = run.moveToFile(ctx)
	saved.Info = info
	return saved, err
}

// begin returns nil if there is no room for a run.
func (h held) begin(name string, size int64) *heldRun {
	m, data := h.memory, newSlabs(size)
	size = data.roomFor(size)
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.size+size+h.spare > m.pool.Size() {
		return nil
	}
	reserved := m.pool.TryReserve(size)
	if reserved == nil {
		return nil
	}
	m.size, m.begun = m.size+size, m.begun+1
	return &heldRun{data: data, reserved: reserved, name: name, overflow: h.overflow, number: m.begun}
}

// keep adds a finished run, unless a task is waiting for more than the runs leave.
func (h held) keep(run *heldRun) bool {
	m := h.memory
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.size -= run.reserved.Shrink(run.data.allocated())
	if m.blocksATask() {
		return false
	}
	m.runs[h.overflow.locate(run.name)] = run
	return true
}

// Source implements Store.
func (h held) Source(ctx context.Context, run Run) globalsort.Source {
	h.memory.mutex.Lock()
	defer h.memory.mutex.Unlock()
	if found := h.memory.runs[h.overflow.locate(run.Name)]; found != nil {
		return globalsort.Source{Run: run.Info, Open: func() (globalsort.File, error) { return found.data, nil }}
	}
	return h.overflow.Source(ctx, run)
}

// Remove implements Store.
func (h held) Remove(ctx context.Context, name string) error {
	if h.memory.drop(h.overflow.locate(name)) {
		return nil
	}
	return h.overflow.Remove(ctx, name)
}
