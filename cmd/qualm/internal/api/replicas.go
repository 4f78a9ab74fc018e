package api

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/replica"
	"github.com/qualm/qualm/bridge/service"
	"github.com/qualm/qualm/internal/usertext"
)

// StaleHeader says how many seconds old an answer may be, from a replica that cannot reach the journal.
const StaleHeader = "X-Qualm-Stale"

// syncReplica makes the call see what other replicas have acknowledged, or marks its response as stale.
func (c *call) syncReplica(rule accessRule) {
	// Ingest reads no state before its commit, so it skips this round trip.
	if c.State == nil || !c.Replicated || c.isIngest() {
		return
	}
	ctx, cancel := context.WithTimeout(c.Context(), replica.SyncTimeout)
	defer cancel()
	projects := []*service.Project{c.project}
	if c.project == nil && (rule.projects == ownProjects || rule.projects == allProjects) {
		projects = c.ownProjects()
	} else if c.project == nil {
		return
	}
	stalenesses := make(chan time.Duration)
	for _, project := range projects {
		go func() { stalenesses <- project.Sync(ctx) }()
	}
	var worst time.Duration
	for range projects {
		worst = max(worst, <-stalenesses)
	}
	if worst == 0 && !c.Notifier.Sync(ctx) {
		worst = replica.SyncTimeout
	}
	if worst > 0 {
		c.stale = worst.Truncate(time.Second) + time.Second
		c.w.Header().Set(StaleHeader, strconv.Itoa(int(c.stale.Seconds())))
	}
}

func (c *call) misdirected(project string) error {
	var served []string
	for _, p := range c.ownProjects() {
		served = append(served, p.Name)
	}
	return statusf(http.StatusMisdirectedRequest, "this replica does not serve the project %s (only: %s); send the request to one whose --project names it",
		usertext.Quote(project), strings.Join(served, ", "))
}
