// Worker runs the tasks of any coordinator that shares its NATS and its storage.
package main

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"github.com/carbonload/carbonload/internal/cli"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/s3"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/internal/worker"
	"github.com/carbonload/carbonload/pkg/metrics"
)

func main() { os.Exit(cli.Main(newRoot())) }

type serveFlags struct {
	cli.Common
	allow []string
}

func newRoot() *cobra.Command {
	f := &serveFlags{}
	root := &cobra.Command{
		Use:   "worker --nats URL",
		Short: "Run the tasks of carbonload coordinators",
		Long: `Run the tasks of any coordinator that shares this NATS and sees the same files at the same paths.

SIGTERM, SIGHUP or Ctrl-C lets the running tasks finish; a second SIGTERM or Ctrl-C hands them to other workers.
Each flag has an environment twin, such as CARBONLOAD_NATS for --nats.`,
		Args: cobra.NoArgs,
		RunE: cli.Action(f.serve),
	}
	flags := root.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.allow, "allow", nil, "read and write only under this `prefix`; may be repeated (default: anywhere)")
	f.AddFlags(flags, "`URL` of the NATS server, or several with commas (required)")
	root.AddCommand(newHealthCommand())
	return root
}

func (f *serveFlags) serve(ctx context.Context, command *cobra.Command) error {
	log, err := f.Start(command.ErrOrStderr())
	if err != nil {
		return err
	}
	if f.NATS.URL == "" {
		return failure.Usage.Errorf("--nats is required, as in: worker --nats nats://127.0.0.1:4222")
	}
	collectors := metrics.New("worker", cli.Version())
	router := stores.With(s3.Options{Count: collectors.AddS3})
	defer router.Close()
	store, err := storage.Confine(router, f.allow)
	if err != nil {
		return failure.Usage.Errorf("--allow: %w", err)
	}
	conn, err := nats.Connect(ctx, f.NATS, "carbonload worker", log)
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	drain, startDraining := context.WithCancelCause(ctx)
	cli.OnSignals(func(error) { startDraining(errDraining) }, stop)
	w, err := worker.Join(conn, worker.Options{Memory: f.Memory.Bytes, Slots: f.Slots, Scratch: f.Scratch, Store: store, Metrics: collectors, Log: log})
	if err != nil {
		return err
	}
	stopServing, err := f.ServeMetrics(collectors.Handler(func() error {
		if drain.Err() != nil {
			return context.Cause(drain)
		}
		return conn.Ready()
	}), log)
	if err != nil {
		return err
	}
	defer stopServing()

	log.Info("worker ready", "version", cli.Version(), "slots", w.Slots(), "memory", &f.Memory)
	var serving sync.WaitGroup
	serving.Go(func() { w.Serve(ctx, drain) })
	<-drain.Done()
	log.Info("draining: the running tasks will finish")
	serving.Wait()
	log.Info("worker stopped")
	return nil
}

var errDraining = errors.New("draining")
