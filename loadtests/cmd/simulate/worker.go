package main

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/blockstats"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/transport"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// The proportions of the sales shape.
const (
	csvRowSize   = 70
	blockRowSize = 10
	keySize      = 30
)

// readsOfARun is what a merge asks of a remote store for each of its runs: the index, and then the rows.
const readsOfARun = 2

// pretence answers tasks at once, with results of the size that real workers would send.
type pretence struct {
	counts *simulatedCluster
	store  storage.Store

	once    sync.Once
	plan    *task.Plan
	planErr error

	rows, ranges atomic.Int64
}

func (p *pretence) serve(ctx context.Context, conn transport.Transport, name string) error {
	consumer, err := conn.Join(transport.Member{
		Status: func() task.Status { return task.Status{Worker: name, Version: task.Version, Free: 1} },
		Ended:  func(string) {},
	})
	for err == nil && ctx.Err() == nil {
		var lease transport.Lease
		if lease, err = consumer.Next(ctx); lease != nil {
			err = p.attempt(ctx, lease, name)
		}
	}
	return err
}

func (p *pretence) attempt(ctx context.Context, lease transport.Lease, worker string) error {
	t, err := lease.Task()
	if err != nil {
		return err
	}
	defer lease.Finish()
	report := task.Report{Task: t.ID, Attempt: strconv.FormatInt(p.counts.tasks.Add(1), 10), Worker: worker}
	if reply, err := lease.Report(ctx, t.Load, report); reply != task.Yes {
		return err
	}
	if p.once.Do(func() { p.plan, p.planErr = task.Read[task.Plan](ctx, p.store, t.Plan) }); p.planErr != nil {
		return p.planErr
	}
	result, err := p.perform(t)
	if err == nil {
		report.Result, err = task.NewResult(ctx, p.store, result, storage.Join(p.plan.WorkDir, report.Attempt+".result"))
	}
	if err == nil {
		_, err = lease.Report(ctx, t.Load, report)
	}
	return err
}

func (p *pretence) perform(t task.Task) (any, error) {
	switch t.Kind {
	case task.SampleKind:
		return answer(t, p.sample)
	case task.CutKind:
		return answer(t, p.cut)
	case task.ScanKind:
		return answer(t, p.scan)
	case task.CombineKind:
		return answer(t, p.combine)
	case task.WriteKind:
		return answer(t, p.write)
	}
	return nil, fmt.Errorf("a %s task is not simulated", t.Kind)
}

func answer[W task.Work[R], R any](t task.Task, pretend func(task.Task, W) (R, error)) (any, error) {
	var work W
	if err := json.Unmarshal(t.Work, &work); err != nil {
		return nil, err
	}
	return pretend(t, work)
}

// sample draws as many keys as the task allows.
func (p *pretence) sample(t task.Task, work task.Sample) (task.Sampled, error) {
	p.counts.windows.Add(p.plan.Files.Size(work.Split) / work.Stride)
	keys := int64(work.MaxPoints)
	return task.Sampled{Keys: shuffle.Run{Name: fmt.Sprint(t.ID, ".keys"), Info: globalsort.Run{Rows: keys}}, KeyBytes: keys * keySize}, nil
}

func (p *pretence) cut(t task.Task, work task.Cut) (task.Divided, error) {
	p.ranges.Store(int64(work.Ranges))
	location := storage.Join(p.plan.WorkDir, fmt.Sprint(t.ID, ".bounds"))
	return task.Divided{Bounds: task.Bounds{Location: location, Ranges: work.Ranges}}, nil
}

func (p *pretence) scan(t task.Task, work task.Scan) (task.Scanned, error) {
	split := work.Input.Split
	rows := p.plan.Files.Size(split) / csvRowSize
	p.rows.Add(rows)
	for chunk := range p.plan.Files.Chunks(split) {
		p.counts.inputReads.Add((chunk.End-chunk.Start)/readSize + 1)
	}
	return task.Scanned{
		Tally: task.Tally{Start: split.From, End: split.To, Lines: rows, Records: rows, Rows: rows},
		Runs:  []shuffle.Run{{Name: fmt.Sprint(t.ID, ".run"), Info: globalsort.Run{Rows: rows}}},
	}, nil
}

func (p *pretence) countReads(runs task.Runs) {
	p.counts.runReads.Add(readsOfARun * int64(runs.End-runs.First))
}

func (p *pretence) combine(t task.Task, work task.Combine) (task.Combined, error) {
	p.counts.combines.Add(1)
	p.countReads(work.Runs)
	return task.Combined{Run: shuffle.Run{Name: fmt.Sprint(t.ID, ".run")}}, nil
}

// write gives the range its share of the rows, in one block.
func (p *pretence) write(t task.Task, work task.Write) (task.Written, error) {
	p.countReads(work.Runs)
	written := blockwriter.Block{Rows: (p.rows.Load() + int64(work.Range)) / max(1, p.ranges.Load())}
	for range p.plan.Definition.Columns {
		written.Columns = append(written.Columns, blockwriter.ColumnStats{Min: []byte("aaaa"), Max: []byte("zzzz")})
	}
	block := table.Block{
		Path: loaddir.BlockPath("", t.Load, work.Range, 0, "simulated"), Size: written.Rows * blockRowSize, Rows: written.Rows,
		Stats: blockstats.JSON(p.plan.Schema.Columns, written), Range: work.Range,
	}
	return task.Written{Blocks: []table.Block{block}}, writeSparse(filepath.Join(p.plan.Table, block.Path), nil, block.Size)
}
