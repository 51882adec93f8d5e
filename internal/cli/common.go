package cli

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/transport/nats"
)

// Common holds the flags of both programs.
type Common struct {
	NATS        nats.Config
	Memory      Size
	Slots       int
	Scratch     string
	MetricsAddr string
	Verbose     bool
}

// AddFlags declares the flags. natsUsage describes --nats.
func (c *Common) AddFlags(flags *pflag.FlagSet, natsUsage string) {
	c.Memory = Size{Bytes: memory.DefaultBudget(), Least: 16 << 20}
	flags.Var(&c.Memory, "memory", "budget for all the tasks of this process (default: a quarter of the memory, up to 256MiB a core)")
	flags.Lookup("memory").DefValue = "0" // so that --help reads the same on every machine
	flags.IntVar(&c.Slots, "slots", 0, "tasks to run at once (default: one a core, with at least 96MiB each)")
	flags.StringVar(&c.Scratch, "scratch", "", "local `folder` for what does not fit in memory (default: the temporary folder)")
	flags.StringVar(&c.MetricsAddr, "metrics-addr", "", "serve /metrics, /healthz and /readyz at this `host:port`; the host defaults to 127.0.0.1")
	flags.BoolVar(&c.Verbose, "verbose", false, "log details")
	flags.StringVar(&c.NATS.URL, "nats", "", natsUsage)
	flags.StringVar(&c.NATS.User, "nats-user", "", "NATS user `name`")
	flags.StringVar(&c.NATS.Password, "nats-password", "", "NATS password; CARBONLOAD_NATS_PASSWORD keeps it out of process lists")
	flags.StringVar(&c.NATS.Token, "nats-token", "", "NATS token; CARBONLOAD_NATS_TOKEN keeps it out of process lists")
	flags.StringVar(&c.NATS.Credentials, "nats-creds", "", "NATS credentials `file`")
	flags.StringVar(&c.NATS.CA, "nats-ca", "", "PEM `file` of the authority that signed the NATS server's certificate")
	flags.StringVar(&c.NATS.Certificate, "nats-cert", "", "PEM `file` of the TLS client certificate")
	flags.StringVar(&c.NATS.Key, "nats-key", "", "PEM `file` of the TLS client key")
	flags.IntVar(&c.NATS.Replicas, "nats-replicas", 0, "copies of the task queue in a NATS cluster, 1 to 5 (default: as it is, or 1)")
}

// Start checks the flags, holds the process to its memory, and returns its log.
func (c *Common) Start(stderr io.Writer) (*slog.Logger, error) {
	switch {
	case c.Slots < 0 || int64(c.Slots) > c.Memory.Bytes>>20:
		return nil, failure.Usage.Errorf("--slots must be at least 1, and leave each slot 1MiB of --memory")
	case c.NATS.Replicas < 0 || c.NATS.Replicas > 5:
		return nil, failure.Usage.Errorf("--nats-replicas must be from 1 to 5")
	}
	if c.Scratch != "" {
		if err := os.MkdirAll(c.Scratch, 0o700); err != nil {
			return nil, failure.Environment.Errorf("--scratch: %w", err)
		}
	}
	debug.SetMemoryLimit(memory.RuntimeLimit(c.Memory.Bytes))
	log.SetOutput(safeLines{stderr})
	if c.Verbose {
		slog.SetLogLoggerLevel(slog.LevelDebug)
	}
	return slog.Default(), nil
}

// safeLines keeps each log record on one line, with nothing in it that a terminal would obey.
type safeLines struct{ io.Writer }

func (s safeLines) Write(line []byte) (int, error) {
	_, err := fmt.Fprintln(s.Writer, spell.Safe(strings.TrimSuffix(string(line), "\n")))
	return len(line), err
}

// ServeMetrics serves a handler at --metrics-addr, if that was given, until stop is called.
func (c *Common) ServeMetrics(handler http.Handler, log *slog.Logger) (stop func(), err error) {
	if c.MetricsAddr == "" {
		return func() {}, nil
	}
	address, err := MetricsAddress(c.MetricsAddr)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, failure.Environment.Errorf("--metrics-addr: %w", err)
	}
	log.Info("serving metrics", "address", listener.Addr())
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }() // it returns only once closed
	return func() { server.Close() }, nil
}

// MetricsAddress checks a host and port. Without a host it means loopback, not every interface.
func MetricsAddress(given string) (string, error) {
	host, port, err := net.SplitHostPort(given)
	if err != nil {
		return "", failure.Usage.Errorf("--metrics-addr takes HOST:PORT, such as 127.0.0.1:9464: %w", err)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}
