package project

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/replica"
)

// leader runs what only one process may do for a project: storing its settings,
// ticking, sending alerts, and the tasks given to RunAsLeader.
type leader struct {
	project        *Project
	store          Store
	configModified time.Time

	// term is nil while another replica leads.
	term atomic.Pointer[replica.Term]

	// termMu guards the rest, and is held while a term begins or ends.
	termMu   sync.Mutex
	tasks    []func(context.Context)
	settings engine.Settings
	age      engine.ConfigAge
	// upgraded says that the first entry turns the newest format on, though it may not be stored yet.
	upgraded bool
}

// IsLeader reports whether this process leads the project.
func (l *leader) IsLeader() bool { return l.term.Load().Active() }

// RunAsLeader runs a task each time this process becomes the leader. Its context
// ends with the term, and nothing submitted with it is stored afterwards. Call it after Start.
func (l *leader) RunAsLeader(task func(context.Context)) {
	l.termMu.Lock()
	defer l.termMu.Unlock()
	l.tasks = append(l.tasks, task)
	if term := l.term.Load(); term != nil {
		term.Go(task)
	}
}

// SubmitAsLeader is Submit, for an entry that only the leader may write.
func (l *leader) SubmitAsLeader(ctx context.Context, entry *engine.Entry) (*engine.Output, error) {
	term := l.term.Load()
	if term == nil {
		return nil, journal.ErrNotHolder
	}
	return l.project.Submit(term.WithLease(ctx), entry)
}

// leaderBatch returns a batch with an entry of the commit loop's own, or an empty one on a follower.
func (l *leader) leaderBatch(entry *engine.Entry) []*submission {
	term := l.term.Load()
	if !term.Active() {
		return nil
	}
	s := newSubmission(entry)
	s.lease = term.Lease
	return []*submission{s}
}

// leadAlone begins the only term of a project on one machine, and returns its first entry.
func (l *leader) leadAlone(ctx context.Context) *engine.Entry {
	var begin *engine.Term
	if l.project.Broken() == nil { // a store that this version cannot apply must stay readable by the one before
		var err error
		begin, err = l.upgradeStore(ctx)
		if err != nil {
			l.project.Logger.Error("The store could not be upgraded, so it keeps the older format and its behaviour until the next start", "err", err)
		}
	}
	l.upgraded = begin != nil
	l.term.Store(replica.NewTerm(ctx, nil))
	entry := l.settingsEntry(begin)
	entry.Started = true
	return entry
}

// takeOver puts this replica's settings in force, and goes on where the last leader stopped.
func (l *leader) takeOver(term *replica.Term) error {
	l.termMu.Lock()
	defer l.termMu.Unlock()
	ctx := term.Context()
	begin, err := l.upgradeStore(ctx)
	var out *engine.Output
	if err == nil {
		out, err = l.project.Submit(ctx, l.settingsEntry(begin))
	}
	l.term.Store(term) // also after an error, so that endTerm ends it
	if err != nil {
		return err
	}
	l.project.logWarnings(out)
	if begin == nil {
		term.Go(l.awaitUpgrade)
	}
	if err := l.project.Publisher.TakeOver(ctx, term.Active); err != nil {
		return err
	}
	for _, task := range l.tasks {
		term.Go(task)
	}
	return nil
}

// endTerm returns once all of the term's tasks have.
func (l *leader) endTerm() {
	l.termMu.Lock()
	term := l.term.Swap(nil)
	l.termMu.Unlock()
	if term != nil {
		term.End()
	}
}
