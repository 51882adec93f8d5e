// Package statement carries out the statements of pkg/ddl against a warehouse.
//
// Each statement is one method of script, and one case in dispatch. It hands facts to an Output: rows,
// and a Report with an Outcome. Package console puts them into words.
package statement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// Loader does the work that needs workers. *coordinator.Coordinator is one.
type Loader interface {
	// Load reads the input and commits it. A repeated label gives a *table.AlreadyLoadedError.
	Load(ctx context.Context, load coordinator.Load) (coordinator.Result, error)
	// Compact merges the chosen segments of the table with this name and commits the result.
	Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *compact.Choice) (coordinator.Result, error)
	// Change deletes or updates rows, and commits the result.
	Change(ctx context.Context, change coordinator.Change) (coordinator.Result, error)
}

// Runner runs scripts. Every field but Memory, Scratch and Stdin must be set.
type Runner struct {
	Store storage.Store
	// Warehouse is an absolute location.
	Warehouse string
	Loader    Loader
	Output    Output
	Log       *slog.Logger
	Metrics   *metrics.Metrics
	// Memory and Scratch are the budget and the local folder of a SELECT.
	Memory  int64
	Scratch string
	// Stdin is what INPATH '-' reads. It is nil if the script itself came from there.
	Stdin io.Reader
}

// script is the state that lasts from one statement to the next.
type script struct {
	*Runner
	catalog  catalog.Catalog
	database string
	// defaults holds the load options that SET has chosen, and views the temporary ones, each by name.
	defaults map[string]string
	views    map[string]ddl.Files
	// afterStatement holds what is to be undone, last first, when the present statement ends.
	afterStatement []func()
	// keptStdin is set while the present statement may have to read standard input again.
	keptStdin *keptInput
}

// Run carries out the statements in order and stops at the first failure. The error keeps
// its failure class, and says which statement failed and which were committed.
func (r *Runner) Run(ctx context.Context, statements []ddl.Statement) error {
	if err := CheckStdin(statements, r.Stdin); err != nil {
		return err
	}
	s := &script{
		Runner: r, catalog: catalog.New(r.Store, r.Warehouse), database: catalog.DefaultDatabase,
		defaults: map[string]string{}, views: map[string]ddl.Files{},
	}
	var committed []string
	for i, statement := range statements {
		report := s.run(ctx, statement)
		title := fmt.Sprintf("%d (%s)", i+1, strings.TrimSpace(report.Statement+" "+report.Table))
		if report.committed {
			committed = append(committed, title)
		}
		outputErr := failure.Catch(func() error { return r.Output.Done(report) })
		switch {
		case report.Err != nil:
			return fmt.Errorf("statement %s on line %d failed: %w%s",
				title, statement.Pos().Line, report.Err, whatWasCommitted(committed, report))
		case outputErr != nil:
			return failure.Environment.Errorf("statement %s ran, but its result could not be written: %w%s",
				title, outputErr, whatWasCommitted(committed, report))
		}
	}
	return nil
}

// whatWasCommitted ends the error of a script that stops at the statement of this report.
func whatWasCommitted(committed []string, last Report) string {
	const most = 20
	if last.Err != nil && last.committed {
		committed[len(committed)-1] += " in part"
	}
	switch {
	case len(committed) > most:
		return fmt.Sprintf("; %d statements were committed, ending with %s", len(committed), strings.Join(committed[len(committed)-most:], ", "))
	case len(committed) > 0:
		return "; statements committed: " + strings.Join(committed, ", ")
	case failure.ClassOf(last.Err) == failure.UnknownOutcome:
		return "; nothing was committed before it"
	default:
		return "; nothing was committed"
	}
}

func (s *script) run(ctx context.Context, statement ddl.Statement) Report {
	started := time.Now()
	ctx, meter := storage.WithMeter(ctx)
	report := Report{Statement: statement.Kind(), Status: Success}
	switch statement.(type) {
	case *ddl.Load:
		report.Load = &coordinator.Result{}
	case *ddl.Insert, *ddl.CreateTableAs, *ddl.Export:
		report.Load, report.Filters = &coordinator.Result{}, true
	}
	if report.Err = context.Cause(ctx); report.Err == nil {
		report.Err = failure.Catch(func() error { return s.dispatch(ctx, statement, &report) })
	}
	for _, undo := range slices.Backward(s.afterStatement) {
		undo()
	}
	s.afterStatement = nil
	if errors.Is(report.Err, context.Canceled) || errors.Is(report.Err, context.DeadlineExceeded) {
		report.Err = withCause(ctx, report.Err)
	}
	if bug, ok := errors.AsType[*failure.Panic](report.Err); ok {
		s.Log.Error("a statement panicked", "stack", bug.Stack)
	}
	if report.Err != nil {
		report.Status = Failed
	}
	report.Took, report.Traffic = time.Since(started), meter.Traffic()
	return report
}

// withCause names the signal or the timeout behind an error that only says that the context has ended.
func withCause(ctx context.Context, err error) error {
	if cause := context.Cause(ctx); cause != nil && !errors.Is(err, cause) {
		return fmt.Errorf("%w: %w", err, cause)
	}
	return err
}

func (s *script) dispatch(ctx context.Context, statement ddl.Statement, report *Report) error {
	switch statement := statement.(type) {
	case *ddl.CreateDatabase:
		return s.createDatabase(ctx, statement, report)
	case *ddl.DropDatabase:
		return s.dropDatabase(ctx, statement, report)
	case *ddl.Use:
		return s.use(ctx, statement, report)
	case *ddl.CreateTable:
		return s.createTable(ctx, statement, report)
	case *ddl.CreateTableAs:
		return s.createTableAs(ctx, statement, report)
	case *ddl.CreateTableLike:
		return s.createTableLike(ctx, statement, report)
	case *ddl.CreateStaging:
		return s.createStaging(ctx, statement, report)
	case *ddl.DropView:
		return s.dropView(statement, report)
	case *ddl.RefreshTable:
		return s.refreshTable(ctx, statement, report)
	case *ddl.Set:
		return s.set(statement, report)
	case *ddl.Insert:
		return s.insert(ctx, statement, report)
	case *ddl.Export:
		return s.export(ctx, statement, report)
	case *ddl.DescribeSource:
		return s.describeSource(ctx, statement, report)
	case *ddl.DropTable:
		return s.dropTable(ctx, statement, report)
	case *ddl.Load:
		return s.load(ctx, statement, report)
	case *ddl.SetProperties:
		return s.setProperties(ctx, statement, report)
	case *ddl.UnsetProperties:
		return s.unsetProperties(ctx, statement, report)
	case *ddl.AddColumns:
		return s.addColumns(ctx, statement, report)
	case *ddl.Compact:
		return s.compact(ctx, statement, report)
	case *ddl.DeleteSegments:
		return s.deleteSegments(ctx, statement, report)
	case *ddl.Restore:
		return s.restore(ctx, statement, report)
	case *ddl.DescribeHistory:
		return s.describeHistory(ctx, statement, report)
	case *ddl.ShowLoadedFiles:
		return s.showLoadedFiles(ctx, statement, report)
	case *ddl.Delete:
		return s.deleteRows(ctx, statement, report)
	case *ddl.Update:
		return s.update(ctx, statement, report)
	case *ddl.Truncate:
		return s.truncate(ctx, statement, report)
	case *ddl.DropPartitions:
		return s.dropPartitions(ctx, statement, report)
	case *ddl.CleanFiles:
		return s.cleanFiles(ctx, statement, report)
	case *ddl.ShowDatabases:
		return s.showDatabases(ctx)
	case *ddl.ShowTables:
		return s.showTables(ctx, statement)
	case *ddl.ShowCreateTable:
		return s.showCreateTable(ctx, statement, report)
	case *ddl.Describe:
		return s.describe(ctx, statement, report)
	case *ddl.ShowSegments:
		return s.showSegments(ctx, statement, report)
	case *ddl.ShowPartitions:
		return s.showPartitions(ctx, statement, report)
	case *ddl.ShowBlocks:
		return s.showBlocks(ctx, statement, report)
	case *ddl.Select:
		return s.selectRows(ctx, statement, report)
	case *ddl.Explain:
		return s.explain(ctx, statement, report)
	default:
		return failure.Usage.Errorf("%s is not supported", statement.Kind())
	}
}

// qualified gives a name its database.
func (s *script) qualified(name ddl.TableName) ddl.TableName {
	name.Database = cmp.Or(name.Database, s.database)
	return name
}

// resolve qualifies a name, and makes it the report's table.
func (s *script) resolve(name ddl.TableName, report *Report) ddl.TableName {
	name = s.qualified(name)
	report.Table = name.String()
	return name
}

// open reads the table that a statement is about. It does not reach past a temporary view to the table that it hides.
func (s *script) open(ctx context.Context, name ddl.TableName, report *Report) (*table.Snapshot, error) {
	if _, hidden := s.view(name); hidden {
		report.Table = name.Name
		return nil, catalog.ErrStaging
	}
	return s.catalog.Open(ctx, s.resolve(name, report))
}

// warn logs warnings at once, so that they do not wait for a long statement to end, and reports them.
func (s *script) warn(report *Report, warnings ...string) {
	log := s.Log
	if report.Table != "" {
		log = log.With("table", report.Table)
	}
	for _, warning := range warnings {
		log.Warn(warning)
	}
	report.Warnings = append(report.Warnings, warnings...)
}
