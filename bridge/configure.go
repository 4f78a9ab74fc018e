package bridge

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
)

// Store is what a project needs to know of the store that holds its journal.
type Store interface {
	// Upgrade reports whether entries of the newest format may be written from now on.
	Upgrade(ctx context.Context) (bool, error)
	// LastRestore names the restore that made the store, if one did.
	LastRestore(ctx context.Context) (string, error)
}

// Configure changes the settings. When it returns nil they are durable and in
// force, or on a replica that does not hold the lease, will be as soon as it
// does, unless another replica has loaded newer ones by then.
func (p *Project) Configure(ctx context.Context, settings engine.Settings) error {
	p.acting.mu.Lock()
	defer p.acting.mu.Unlock()
	// A follower that rereads the same files has learnt nothing that would make them the newest.
	if p.Holds() || !settings.Equal(&p.acting.settings) {
		p.acting.age = engine.ConfigAge{Loaded: p.now(), Chosen: p.now()}
	}
	p.acting.settings = settings
	out, err := p.AsHolder(ctx, p.settingsEntry(nil))
	if errors.Is(err, journal.ErrNotHolder) {
		return nil
	}
	if err == nil {
		p.logWarnings(out)
		p.announceAll() // there may be a sender now, or another way to word the alerts
	}
	return err
}

// ageAtStart dates the configuration that the process was started with.
func (p *Project) ageAtStart() engine.ConfigAge {
	age := engine.ConfigAge{Loaded: p.now()}
	if p.ConfigModified.After(time.Unix(0, 0)) { // by this machine's clock, which need not be the journal's
		age.Chosen = age.Loaded.Add(-max(0, time.Since(p.ConfigModified)))
	}
	return age
}

// settingsEntry returns the entry that puts this process's settings in force, in
// the format that the journal has, or that the term turns on.
func (p *Project) settingsEntry(term *engine.Term) *engine.Entry {
	upgraded := term != nil || p.acting.upgraded
	p.Read(func(e *engine.Engine) { upgraded = upgraded || e.Format >= engine.Format })
	if !upgraded {
		return &engine.Entry{Settings: new(p.acting.settings.Format1())}
	}
	entry := &engine.Entry{Term: term, Settings: &p.acting.settings}
	if p.Replica != nil {
		entry.Age = &p.acting.age
	}
	return entry
}

// newTermEntry upgrades the store, and returns what begins a term. That is nil
// while the store must stay of format 1.
func (p *Project) newTermEntry(ctx context.Context) (*engine.Term, error) {
	term := &engine.Term{Format: engine.Format, Origin: incident.Origin{Installation: randomName(), Epoch: randomName()}}
	if p.Store == nil {
		return term, nil
	}
	upgraded, err := p.Store.Upgrade(ctx)
	if err == nil && upgraded {
		term.Restore, err = p.Store.LastRestore(ctx)
	}
	if err != nil || !upgraded {
		return nil, err
	}
	return term, nil
}

// randomName has 40 bits, which is short enough to read in an alert.
func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// awaitUpgrade turns the newest format on once every replica knows it.
func (p *Project) awaitUpgrade(ctx context.Context) {
	p.Logger.Info("A replica of an older version is running, so this one keeps to the older format and its behaviour until all are upgraded")
	for sleep(ctx, p.Replica.Term()) {
		if p.upgrade(ctx) {
			p.Logger.Info("All replicas are upgraded, and the store has the new format", "format", engine.Format)
			return
		}
	}
}

func (p *Project) upgrade(ctx context.Context) bool {
	term, _ := p.newTermEntry(ctx) // a replica that has lost Redis says so elsewhere
	if term == nil {
		return false
	}
	p.acting.mu.Lock()
	defer p.acting.mu.Unlock()
	_, err := p.Submit(ctx, p.settingsEntry(term))
	return err == nil
}

// RenameRule renames a rule that was made through the API, with its state and its incidents.
func (p *Project) RenameRule(ctx context.Context, name, newName string, admin bool) error {
	if p.Origin() == (incident.Origin{}) { // an older replica would take the entry for another
		return &engine.Refusal{Problem: engine.Conflict, Message: "a replica of an older version is running; rename the rule once all are upgraded"}
	}
	_, err := p.Submit(ctx, &engine.Entry{Rule: &engine.RuleChange{Verb: engine.RenameRule, Name: name, NewName: newName, Admin: admin}})
	return err
}

// Origin returns what tells the project's new alerts from any others. It is zero while the store is of format 1.
func (p *Project) Origin() (origin incident.Origin) {
	p.Read(func(e *engine.Engine) { origin = e.Incidents().Origin })
	return origin
}

func (p *Project) logWarnings(out *engine.Output) {
	for _, warning := range out.Warnings {
		p.Logger.Warn("A rule needs attention", "reason", warning)
	}
}
