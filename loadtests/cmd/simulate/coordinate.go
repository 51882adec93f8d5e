package main

import (
	"context"
	"log/slog"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/carbonload/carbonload/internal/client"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/loadtests/datagen"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

// These are the defaults of the coordinator program.
const (
	splitSize = 32 << 20
	memory    = 512 << 20
)

type coordinatorCost struct {
	Partitions, StorageCalls int
	Rows                     int64
	Took                     time.Duration
	// Memory is all that the Go runtime has taken from the system, which never falls.
	Memory uint64
}

// coordinate loads a folder's input into a new sales table with GLOBAL_SORT.
func coordinate(ctx context.Context, url, folder string) (cost coordinatorCost, err error) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(memory))
	if folder, err = filepath.Abs(folder); err != nil {
		return cost, err
	}
	statements, err := ddl.Parse(datagen.Sales.CreateTable("sales", "'SORT_SCOPE'='GLOBAL_SORT'"), nil)
	if err != nil {
		return cost, err
	}
	store, location := &storagetest.Faulty{Store: stores.New()}, filepath.Join(folder, "sales")
	if err := table.Create(ctx, store, location, statements[0].(*ddl.CreateTable).Definition); err != nil {
		return cost, err
	}
	snapshot, err := table.Open(ctx, store, location)
	if err != nil {
		return cost, err
	}
	client := client.New(client.Options{
		NATS: nats.Config{URL: url}, SplitSize: splitSize, Store: store, Metrics: metrics.New("coordinator", "simulation"), Log: slog.Default(),
	})
	defer client.Close()

	started := time.Now()
	result, err := client.Load(ctx, coordinator.Load{
		Name: "default.sales", Table: snapshot, Paths: []string{filepath.Join(folder, inputFolder)}, Options: schema.DefaultLoadOptions(),
	})
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return coordinatorCost{
		Partitions: len(result.PartitionRows), StorageCalls: store.Calls(), Rows: result.RowsLoaded, Took: time.Since(started), Memory: stats.Sys,
	}, err
}
