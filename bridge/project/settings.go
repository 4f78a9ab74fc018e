package project

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/internal/pause"
)

// Store is what a project needs to know of the store that holds its journal.
type Store interface {
	// Upgrade reports whether entries of the newest format may be written from now on.
	Upgrade(ctx context.Context) (bool, error)
	// LastRestore names the restore that made the store, if one did.
	LastRestore(ctx context.Context) (string, error)
}

// Configure changes the settings. When it returns nil they are durable and in
// force, or on a follower, will be as soon as it
// leads, unless another replica has loaded newer ones by then.
func (l *leader) Configure(ctx context.Context, settings engine.Settings) error {
	l.termMu.Lock()
	defer l.termMu.Unlock()
	// Rereading unchanged files on a follower does not make them the newest.
	if l.IsLeader() || !settings.Equal(&l.settings) {
		l.age = engine.ConfigAge{Loaded: l.project.Time(), Chosen: l.project.Time()}
	}
	l.settings = settings
	out, err := l.SubmitAsLeader(ctx, l.settingsEntry(nil))
	if errors.Is(err, journal.ErrNotHolder) {
		return nil
	}
	if err == nil {
		l.project.logWarnings(out)
		l.project.Publisher.SendAll() // there may be a sender now, or another way to word the alerts
	}
	return err
}

// setStartSettings keeps the settings that the process was started with, dated by their files.
func (l *leader) setStartSettings(settings engine.Settings) {
	l.settings, l.age = settings, engine.ConfigAge{Loaded: l.project.Time()}
	if l.configModified.After(time.Unix(0, 0)) { // by this machine's clock, which need not be the journal's
		l.age.Chosen = l.age.Loaded.Add(-max(0, time.Since(l.configModified)))
	}
}

// settingsEntry returns the entry that puts this process's settings in force, in
// the format that the journal has, or that the term turns on.
func (l *leader) settingsEntry(term *engine.Term) *engine.Entry {
	upgraded := term != nil || l.upgraded
	var inForce engine.Settings
	l.project.Read(func(e *engine.Engine) { upgraded, inForce = upgraded || e.Format >= engine.Format, e.Settings })
	if !upgraded {
		return &engine.Entry{Settings: new(l.settings.Format1(inForce.Rules))}
	}
	entry := &engine.Entry{Term: term, Settings: new(l.settings.WithZoneRules())}
	if l.project.shared != nil {
		entry.Age = &l.age
	}
	return entry
}

// upgradeStore upgrades the store, and returns what begins a term. That is nil
// while the store must stay of format 1.
func (l *leader) upgradeStore(ctx context.Context) (*engine.Term, error) {
	term := &engine.Term{Format: engine.Format, Origin: incident.Origin{Installation: randomName(), Epoch: randomName()}}
	if l.store == nil {
		return term, nil
	}
	upgraded, err := l.store.Upgrade(ctx)
	if err == nil && upgraded {
		term.Restore, err = l.store.LastRestore(ctx)
	}
	if err != nil || !upgraded {
		return nil, err
	}
	l.logUpgrade()
	return term, nil
}

// logUpgrade says that a store has left format 1, which only a backup can undo.
func (l *leader) logUpgrade() {
	l.project.Read(func(e *engine.Engine) {
		if e.Configured() && e.Format < engine.Format {
			l.project.Logger.Info("The store is being upgraded, and older versions will no longer open it", "format", engine.Format)
		}
	})
}

// randomName has 40 bits, which is short enough to read in an alert.
func randomName() string { return strings.ToLower(rand.Text()[:8]) }

// awaitUpgrade turns the newest format on once every replica knows it.
func (l *leader) awaitUpgrade(ctx context.Context) {
	l.project.Logger.Info("A replica of an older version is running, so this one keeps to the older format and its behaviour until all are upgraded")
	for pause.For(ctx, l.project.shared.journal.Term()) {
		if l.tryUpgrade(ctx) {
			l.project.Logger.Info("All replicas are upgraded, and the store has the new format", "format", engine.Format)
			return
		}
	}
}

func (l *leader) tryUpgrade(ctx context.Context) bool {
	term, _ := l.upgradeStore(ctx) // a replica that has lost Redis says so elsewhere
	if term == nil {
		return false
	}
	l.termMu.Lock()
	defer l.termMu.Unlock()
	_, err := l.project.Submit(ctx, l.settingsEntry(term))
	return err == nil
}
