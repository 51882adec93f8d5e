package console

import (
	"io"
	"log/slog"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
)

const logInterval = 5 * time.Second

// NewProgress returns a Progress that draws a bar for each phase if stderr is a terminal.
// Elsewhere it logs a line now and then.
func NewProgress(stderr io.Writer, log *slog.Logger) coordinator.Progress {
	if file, ok := stderr.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" {
		return &barProgress{terminal: stderr}
	}
	return &logProgress{log: log}
}

func amount(n int64, unit string) string {
	if unit == "bytes" {
		return spell.Size(n)
	}
	return spell.Digits(n) + " " + unit
}

// barProgress gives each phase a container of its own, so that between phases nothing is redrawn over the log.
type barProgress struct {
	terminal  io.Writer
	container *mpb.Progress
	bar       *mpb.Bar
	total     int64
}

func (p *barProgress) Begin(phase string, total int64, unit string) {
	p.total = max(total, 1)
	p.container = mpb.New(mpb.WithOutput(p.terminal), mpb.WithWidth(40), mpb.WithAutoRefresh())
	// A bar made without a total does not end by itself when it is full, so redone work can take it back.
	p.bar = p.container.New(0, mpb.BarStyle().Lbound("").Filler("█").Tip("█").Padding("░").Rbound(""),
		mpb.PrependDecorators(decor.Name(spell.Safe(phase), decor.WC{W: 8, C: decor.DindentRight})),
		mpb.AppendDecorators(
			decor.Percentage(decor.WC{W: 5}),
			decor.Name(" of "+amount(total, unit)+"  "),
			decor.Elapsed(decor.ET_STYLE_GO),
		))
	p.bar.SetTotal(p.total, false)
}

func (p *barProgress) Advance(done int64) { p.bar.SetCurrent(min(done, p.total)) }

func (p *barProgress) End(ok bool) {
	if ok {
		p.bar.SetTotal(p.total, true)
	} else {
		p.bar.Abort(false)
	}
	p.container.Wait()
}

// logProgress logs the end of each phase, and how far a long one has come.
type logProgress struct {
	log         *slog.Logger
	phase, unit string
	total       int64
	began       time.Time
	logged      time.Time
}

func (p *logProgress) Begin(phase string, total int64, unit string) {
	now := time.Now()
	*p = logProgress{log: p.log, phase: phase, unit: unit, total: total, began: now, logged: now}
}

func (p *logProgress) Advance(done int64) {
	if time.Since(p.logged) < logInterval {
		return
	}
	p.logged = time.Now()
	p.log.Info("progress", "phase", p.phase, "percent", min(100, 100*done/max(p.total, 1)),
		"done", amount(done, p.unit), "total", amount(p.total, p.unit))
}

func (p *logProgress) End(ok bool) {
	if ok {
		p.log.Info("phase done", "phase", p.phase, "total", amount(p.total, p.unit), "took", time.Since(p.began).Round(time.Millisecond))
	}
}
