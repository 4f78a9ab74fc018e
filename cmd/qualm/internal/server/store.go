package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/internal/usertext"
)

func (s *Server) openStore(ctx context.Context) (err error) {
	if s.disk, err = disk.Open(s.StoragePath, disk.Options{FS: s.FS, Now: s.Now, Logger: s.Logger}); err != nil {
		return err
	}
	if err := s.disk.CheckRole(s.Redis.URL != ""); err != nil {
		return fmt.Errorf("open %s: %w", s.StoragePath, err)
	}
	if s.Redis.URL == "" {
		return nil
	}
	s.Redis.Logger = s.Logger
	if s.redis, err = redisjournal.Connect(ctx, s.Redis); err != nil {
		return err
	}
	s.shared = s.redis.Replica(journal.Shared, s.disk)
	return s.redis.CheckWhole(ctx)
}

func (s *Server) sharedJournal() journal.Journal {
	if s.redis != nil {
		return s.shared
	}
	return s.disk.Journal(journal.Shared)
}

func (s *Server) openProject(ctx context.Context, c *config.Config, name string) (*service.Project, error) {
	o := project.Options{Name: name, ConfigModified: c.Modified(), Disk: s.disk, Logger: s.Logger}
	if s.redis != nil {
		o.Replica = s.redis.Replica(name, s.disk)
	} else {
		o.Journal, o.Archive, o.Store, o.Now = s.disk.Journal(name), s.disk.Archive(name), s.disk, s.Now
	}
	return service.Open(ctx, o, s.notifier)
}

// served lists the configuration's projects that this process runs.
func (s *Server) served(c *config.Config) []string {
	return slices.DeleteFunc(slices.Clone(c.Projects), func(name string) bool {
		return len(s.Projects) > 0 && !slices.Contains(s.Projects, name)
	})
}

func (s *Server) checkServed(c *config.Config) error {
	for _, name := range s.Projects {
		if !slices.Contains(c.Projects, name) {
			return fmt.Errorf("--project names %s, which `projects` in the configuration lacks; it has %s", usertext.Quote(name), strings.Join(c.Projects, ", "))
		}
	}
	return nil
}

// backup returns what writes the store's backup, which must have every project.
func (s *Server) backup(c *config.Config) func(io.Writer) error {
	if s.redis != nil && len(s.served(c)) < len(c.Projects) {
		return nil
	}
	return s.disk.Backup
}

func (s *Server) closeStore() (err error) {
	if s.redis != nil {
		err = s.redis.Close()
	}
	if s.disk != nil {
		err = errors.Join(err, s.disk.Close())
	}
	return err
}
