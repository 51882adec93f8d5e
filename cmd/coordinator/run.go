package main

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"

	"github.com/carbonload/carbonload/internal/cli"
	"github.com/carbonload/carbonload/internal/client"
	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/storage/s3"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/metrics"
)

const pushTimeout = 10 * time.Second

type runFlags struct {
	cli.Common
	script      scriptFlags
	warehouse   string
	json        bool
	splitSize   cli.Size
	timeout     time.Duration
	pushgateway string
	// combineAbove is hidden: it lets tests reach the combine phase with little data.
	combineAbove int
}

func newRunCommand() *cobra.Command {
	f := &runFlags{splitSize: cli.Size{Bytes: 32 << 20, Least: 1 << 10}}
	command := &cobra.Command{
		Use:   "run [-f FILE | -e SQL]",
		Short: "Run a SQL script",
		Long: `Run a SQL script, from -f, -e or standard input. All of it is parsed before any of it runs.
With -f or -e, one LOAD DATA may read its rows from standard input, as INPATH '-'.

Each flag has an environment twin, such as CARBONLOAD_WAREHOUSE for --warehouse.

Exit codes: 0 done; 1 failed or interrupted, and a retry may help; 2 wrong usage or statement;
3 bad input data; 4 the outcome of a commit is unknown.`,
		Example: `  coordinator run -f examples/sales.sql
  coordinator run -e 'SHOW SEGMENTS FOR TABLE productdb.productSalesTable'`,
		Args: cobra.NoArgs,
		RunE: cli.Action(f.run),
	}
	flags := command.Flags()
	flags.SortFlags = false
	f.script.add(flags)
	flags.StringVar(&f.warehouse, "warehouse", "./warehouse", "`folder`, or hdfs:// or s3:// URL, that holds the tables")
	flags.BoolVar(&f.json, "json", false, "print one JSON object a line for each statement")
	flags.Var(&f.splitSize, "split-size", "input for each task; less in a small load, more in a huge one")
	flags.DurationVar(&f.timeout, "timeout", 0, "give up after this long, such as 2h (default: never)")
	flags.IntVar(&f.combineAbove, "combine-above", 0, "combine the runs of a load that has more slices than this")
	flags.Lookup("combine-above").Hidden = true
	flags.StringVar(&f.pushgateway, "pushgateway", "", "`URL` of a Prometheus Pushgateway to send metrics to at the end")
	f.AddFlags(flags, "`URL` of the NATS that workers use (default: do the work in this process)")
	return command
}

type output interface {
	statement.Output
	ScriptFailed(error) error
}

func (f *runFlags) output(stdout io.Writer) output {
	if f.json {
		return console.NewJSON(stdout)
	}
	return console.NewText(stdout)
}

func (f *runFlags) run(ctx context.Context, command *cobra.Command) error {
	log, err := f.Start(command.ErrOrStderr())
	if err != nil {
		return err
	}
	out := f.output(command.OutOrStdout())
	refuse := func(err error) error { return errors.Join(err, out.ScriptFailed(err)) }
	if f.timeout < 0 {
		return refuse(failure.Usage.Errorf("--timeout must not be negative"))
	}
	collectors := metrics.New("coordinator", cli.Version())
	store := stores.With(s3.Options{Count: collectors.AddS3})
	defer store.Close()
	warehouse, err := store.Abs(f.warehouse)
	if err != nil {
		return refuse(failure.Usage.Errorf("--warehouse: %w", err))
	}
	statements, err := f.script.parse(command)
	if err != nil {
		return refuse(err)
	}

	ctx, stop := f.limit(ctx)
	defer stop()
	loader := client.New(client.Options{
		NATS: f.NATS, SplitSize: f.splitSize.Bytes, CombineAbove: f.combineAbove, Memory: f.Memory.Bytes, Slots: f.Slots, Scratch: f.Scratch,
		Store: store, Progress: console.NewProgress(command.ErrOrStderr(), log), Metrics: collectors, Log: log,
	})
	defer loader.Close()
	stopServing, err := f.ServeMetrics(collectors.Handler(loader.Ready), log)
	if err != nil {
		return refuse(err)
	}
	defer stopServing()
	defer f.push(ctx, collectors, log)

	runner := statement.Runner{
		Store: store, Warehouse: warehouse, Loader: loader, Output: out,
		Log: log, Metrics: collectors, Memory: f.Memory.Bytes, Scratch: f.Scratch, Stdin: f.script.stdin(command),
	}
	return runner.Run(ctx, statements)
}

// limit ends the context at --timeout or on a signal. A second signal kills the process.
func (f *runFlags) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	cli.OnSignals(cancel)
	if f.timeout == 0 {
		return ctx, func() { cancel(nil) }
	}
	return context.WithTimeoutCause(ctx, f.timeout, failure.TimedOut.Errorf("the --timeout of %s has passed", f.timeout))
}

// push never fails the job: its loads are committed whether or not anyone is told.
func (f *runFlags) push(ctx context.Context, collectors *metrics.Metrics, log *slog.Logger) {
	if f.pushgateway == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), pushTimeout)
	defer cancel()
	if err := collectors.Push(ctx, f.pushgateway); err != nil {
		log.Warn("the metrics were not pushed", "error", err)
	}
}
