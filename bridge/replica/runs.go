package replica

import (
	"context"
	"time"

	"github.com/qualm/qualm/bridge/archive"
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/internal/pause"
)

// fetchTimeout is how long the other replicas get to find a run.
const fetchTimeout = 3 * time.Second

// RunExchange gets a replica the runs that were archived before it joined. It
// asks through the journal, and a replica that has them submits them.
type RunExchange struct {
	project  Project
	archive  *archive.Archive
	requests chan []runs.Ref
}

// NewRunExchange returns the exchange of a project with this archive.
func NewRunExchange(project Project, archived *archive.Archive) *RunExchange {
	return &RunExchange{project: project, archive: archived, requests: make(chan []runs.Ref, 64)}
}

// Fetch asks the other replicas for runs. It reports whether any is back in the engine's memory.
func (x *RunExchange) Fetch(ctx context.Context, refs []runs.Ref) (bool, error) {
	if _, err := x.project.Submit(ctx, &engine.Entry{Wanted: refs}); err != nil {
		return false, err
	}
	deadline := time.Now().Add(fetchTimeout)
	for time.Now().Before(deadline) && pause.For(ctx, FollowInterval) {
		if len(x.stillArchived(refs)) < len(refs) {
			return true, nil
		}
	}
	return false, ctx.Err()
}

// Requested passes on a request that the journal has brought. It never blocks.
func (x *RunExchange) Requested(refs []runs.Ref) {
	select {
	case x.requests <- refs:
	default:
	}
}

// ServeArchivedRuns answers requests until the context ends. It ignores errors:
// to the replica that asked, they are the same as not having the runs.
func (x *RunExchange) ServeArchivedRuns(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case refs := <-x.requests:
			found, _, _ := x.archive.Runs(x.stillArchived(refs))
			if len(found) > 0 {
				_, _ = x.project.Submit(ctx, &engine.Entry{Runs: found})
			}
		}
	}
}

func (x *RunExchange) stillArchived(refs []runs.Ref) (archived []runs.Ref) {
	x.project.Read(func(e *engine.Engine) { archived = e.Runs.StillArchived(refs) })
	return archived
}
