package statement

import (
	"context"
	"errors"
	"fmt"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func (s *script) createDatabase(ctx context.Context, create *ddl.CreateDatabase, report *Report) error {
	found, err := s.catalog.hasDatabase(ctx, create.Database)
	if err != nil {
		return err
	}
	added, err := s.catalog.addDatabase(ctx, create.Database)
	switch {
	case err != nil:
		return err
	case added && !found:
		s.Log.Info("created database", "database", create.Database)
		report.commit("Created database %s.", create.Database)
	case create.IfNotExists:
		report.say("Database %s already exists.", create.Database)
	default:
		return failure.Usage.Errorf("the database %s already exists; add IF NOT EXISTS to accept that", create.Database)
	}
	return nil
}

func (s *script) dropDatabase(ctx context.Context, drop *ddl.DropDatabase, report *Report) error {
	if drop.Database == defaultDatabase {
		return failure.Usage.Errorf("the database %s cannot be dropped; drop its tables instead", defaultDatabase)
	}
	switch found, err := s.catalog.hasDatabase(ctx, drop.Database); {
	case err != nil:
		return err
	case !found && drop.IfExists:
		report.say("Database %s does not exist.", drop.Database)
		return nil
	case !found:
		return noDatabase(drop.Database)
	}
	tables, err := s.catalog.tables(ctx, drop.Database)
	if err != nil {
		return err
	}
	if len(tables) > 0 && !drop.Cascade {
		return failure.Usage.Errorf("the database %s still has %s, such as %s; add CASCADE to drop its tables too",
			drop.Database, spell.Count(len(tables), "table"), tables[0])
	}
	for _, name := range tables {
		keptAt, err := s.catalog.drop(ctx, ddl.TableName{Database: drop.Database, Name: name})
		if err != nil && !errors.Is(err, table.ErrNotFound) {
			return fmt.Errorf("table %s: %w", name, err)
		}
		report.committed = true
		if keptAt != "" {
			s.warn(report, fmt.Sprintf("the table %s was made with LOCATION, so its files stay in %q", name, keptAt))
		}
	}
	if err := s.catalog.removeDatabase(ctx, drop.Database); err != nil {
		return err
	}
	s.Log.Info("dropped database", "database", drop.Database, "tables", len(tables))
	if len(tables) == 0 {
		report.commit("Dropped database %s.", drop.Database)
	} else {
		report.commit("Dropped database %s with %s.", drop.Database, spell.Count(len(tables), "table"))
	}
	return nil
}

func (s *script) use(ctx context.Context, use *ddl.Use, report *Report) error {
	found, err := s.catalog.hasDatabase(ctx, use.Database)
	if err != nil {
		return err
	}
	if !found {
		s.warn(report, fmt.Sprintf("the database %s does not exist yet; it will appear with its first table", use.Database))
	}
	s.database = use.Database
	report.say("Using database %s.", use.Database)
	return nil
}

func noDatabase(name string) error {
	return failure.Usage.Errorf("the database %s does not exist (check the name with SHOW DATABASES, and check --warehouse)", name)
}
