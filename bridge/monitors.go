package bridge

import (
	"context"

	"github.com/qualm/qualm/bridge/engine"
)

// Suites names the suites that the project's monitors may choose from.
func (p *Project) Suites() (names []string) {
	p.Read(func(e *engine.Engine) { names = append([]string{}, e.Settings.Suites...) })
	return names
}

// Monitors lists the project's monitors with their latest runs.
func (p *Project) Monitors() (monitors []engine.MonitorStatus) {
	p.Read(func(e *engine.Engine) { monitors = e.Monitors(p.now()) })
	return monitors
}

// Monitor returns one monitor.
func (p *Project) Monitor(name string) (monitor engine.MonitorStatus, err error) {
	p.Read(func(e *engine.Engine) { monitor, err = e.Monitor(name, p.now()) })
	return monitor, err
}

// ChangeMonitor creates, edits, deletes, pauses, resumes or runs a monitor. A mistake gives an *engine.Refusal.
func (p *Project) ChangeMonitor(ctx context.Context, change engine.MonitorChange) error {
	_, err := p.Submit(ctx, &engine.Entry{Monitor: &change})
	return err
}
