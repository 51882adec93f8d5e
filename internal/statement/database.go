package statement

import (
	"context"
	"errors"
	"fmt"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func (s *script) createDatabase(ctx context.Context, create *ddl.CreateDatabase, report *Report) error {
	found, err := s.catalog.HasDatabase(ctx, create.Database)
	if err != nil {
		return err
	}
	added, err := s.catalog.AddDatabase(ctx, create.Database)
	switch {
	case err != nil:
		return err
	case added && !found:
		s.Log.Info("created database", "database", create.Database)
		report.commit(Created(database(create.Database)))
	case create.IfNotExists:
		report.Outcome = AlreadyExists(database(create.Database))
	default:
		return failure.DatabaseExists.Errorf("the database %s already exists; add IF NOT EXISTS to accept that", create.Database)
	}
	return nil
}

func (s *script) dropDatabase(ctx context.Context, drop *ddl.DropDatabase, report *Report) error {
	if drop.Database == catalog.DefaultDatabase {
		return failure.Usage.Errorf("the database %s cannot be dropped; drop its tables instead", catalog.DefaultDatabase)
	}
	switch found, err := s.catalog.HasDatabase(ctx, drop.Database); {
	case err != nil:
		return err
	case !found && drop.IfExists:
		report.Outcome = NotFound(database(drop.Database))
		return nil
	case !found:
		return noDatabase(drop.Database)
	}
	tables, err := s.catalog.Tables(ctx, drop.Database)
	if err != nil {
		return err
	}
	if len(tables) > 0 && !drop.Cascade {
		return failure.Usage.Errorf("the database %s still has %s, such as %s; add CASCADE to drop its tables too",
			drop.Database, spell.Count(len(tables), "table"), tables[0])
	}
	for _, name := range tables {
		keptAt, err := s.catalog.Drop(ctx, ddl.TableName{Database: drop.Database, Name: name})
		if err != nil && !errors.Is(err, table.ErrNotFound) {
			return fmt.Errorf("table %s: %w", name, err)
		}
		report.committed = true
		if keptAt != "" {
			s.warn(report, fmt.Sprintf("the table %s was made with LOCATION, so its files stay in %q", name, keptAt))
		}
	}
	if err := s.catalog.RemoveDatabase(ctx, drop.Database); err != nil {
		return err
	}
	s.Log.Info("dropped database", "database", drop.Database, "tables", len(tables))
	report.commit(Dropped{Object: database(drop.Database), Tables: len(tables)})
	return nil
}

func (s *script) use(ctx context.Context, use *ddl.Use, report *Report) error {
	found, err := s.catalog.HasDatabase(ctx, use.Database)
	if err != nil {
		return err
	}
	if !found {
		s.warn(report, fmt.Sprintf("the database %s does not exist yet; it will appear with its first table", use.Database))
	}
	s.database = use.Database
	report.Outcome = Using(database(use.Database))
	return nil
}

func database(name string) Object { return Object{Kind: "database", Name: name} }

func noDatabase(name string) error {
	return failure.DatabaseNotFound.Errorf("the database %s does not exist (check the name with SHOW DATABASES, and check --warehouse)", name)
}
