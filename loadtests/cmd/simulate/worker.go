package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// The proportions of the sales shape.
const (
	csvRowSize   = 70
	blockRowSize = 10
)

// pretence answers tasks at once, with results of the size that real workers would send.
type pretence struct {
	*simulatedCluster
	once       sync.Once
	plan       *plan.Plan
	planErr    error
	partitions int64
	rows       atomic.Int64
}

func (p *pretence) serve(ctx context.Context, conn *queue.Conn) error {
	consumer, err := conn.Consume(func(string) {})
	for err == nil && ctx.Err() == nil {
		var lease *queue.Lease
		if lease, err = consumer.Next(ctx); lease != nil {
			err = p.attend(ctx, lease)
		}
	}
	return err
}

func (p *pretence) attend(ctx context.Context, lease *queue.Lease) error {
	task, err := lease.Task()
	if err != nil {
		return err
	}
	defer lease.Finish()
	report := plan.Report{Task: task.ID, Attempt: strconv.FormatInt(p.tasks.Add(1), 10), Worker: "simulated"}
	if wanted, err := lease.Report(ctx, task.Load, report); !wanted {
		return err
	}
	store := stores.New()
	if p.once.Do(func() { p.readPlan(ctx, store, task.Plan) }); p.planErr != nil {
		return p.planErr
	}
	result, err := p.perform(task)
	if err == nil {
		err = report.SetResult(ctx, store, result, storage.Join(p.plan.WorkDir, report.Attempt+".result"))
	}
	if err == nil {
		_, err = lease.Report(ctx, task.Load, report)
	}
	return err
}

func (p *pretence) readPlan(ctx context.Context, store storage.Store, location string) {
	if p.plan, p.planErr = plan.Read[plan.Plan](ctx, store, location); p.planErr == nil {
		const scaleFactor = 3
		size, settings := p.plan.Files.Size(p.plan.Files.Whole()), p.plan.Settings
		p.partitions = int64(rangepart.Count(size, settings.BlockSize, settings.BlockletSize, scaleFactor))
	}
}

func (p *pretence) perform(task plan.Task) (*plan.Result, error) {
	switch task.Kind {
	case plan.Sample:
		return sample(task), nil
	case plan.Scan:
		rows := p.plan.Files.Size(task.Span) / csvRowSize
		p.rows.Add(rows)
		result := &plan.Result{Reading: plan.Reading{Start: task.Span.From, End: task.Span.To, Lines: rows, Records: rows, Rows: rows}}
		result.Run.Location, result.Run.Rows = storage.Join(p.plan.WorkDir, fmt.Sprint(task.ID, ".run")), rows
		return result, nil
	case plan.Write:
		return p.write(task)
	}
	return nil, fmt.Errorf("a %s task is not simulated", task.Kind)
}

// sample draws as many keys as the task allows.
func sample(task plan.Task) *plan.Result {
	random, samples := rand.New(rand.NewPCG(uint64(task.ID), 0)), make([]rangepart.Sample, task.Sampling.MaxPoints)
	for i := range samples {
		samples[i].Value = fmt.Appendf(nil, "\x01B%09d\x00\x01product %08d\x00", random.IntN(20_000), random.IntN(50_000))
		samples[i].Position, samples[i].Weight = plan.Position{File: task.Span.From.File, Offset: random.Int64N(fileSize)}, 1
	}
	return &plan.Result{Samples: samples}
}

// write gives the partition its share of the rows, in one block.
func (p *pretence) write(task plan.Task) (*plan.Result, error) {
	p.slices.Add(int64(task.Slices.End - task.Slices.First))
	written := blockwriter.Block{Rows: (p.rows.Load() + int64(task.Partition)) / p.partitions}
	for range p.plan.Definition.Columns {
		written.Columns = append(written.Columns, blockwriter.ColumnStats{Min: []byte("aaaa"), Max: []byte("zzzz")})
	}
	block := table.Block{
		Path: fmt.Sprintf("load-%s/part-%05d.parquet", task.Load, task.Partition), Size: written.Rows * blockRowSize, Rows: written.Rows,
		Stats: table.Stats(p.plan.Definition.Columns, written), Partition: task.Partition,
	}
	return &plan.Result{Blocks: []table.Block{block}}, writeSparse(filepath.Join(p.plan.Table, block.Path), nil, block.Size)
}
