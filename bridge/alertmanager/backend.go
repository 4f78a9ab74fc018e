package alertmanager

// backend is a way to deliver: embedded, external or none. All methods but start and stop run
// under Notifier.mu.
type backend interface {
	start()
	// stop gets the backend that takes over, or nil at Close.
	stop(next backend)
	// update reports a new or changed alert. A change of annotations alone is not urgent.
	update(w *wantedAlert, urgent bool)
	forget(w *wantedAlert)
	status(w *wantedAlert) Status
}

// idle is the backend before Start and after Close.
type idle struct{}

func (idle) start() {}

func (idle) stop(backend) {}

func (idle) update(*wantedAlert, bool) {}

func (idle) forget(*wantedAlert) {}

func (idle) status(*wantedAlert) Status { return Status{Mode: ModeNone} }

// nowhere is the backend when no alerting is configured.
type nowhere struct{ idle }

func (nowhere) update(w *wantedAlert, _ bool) { w.markUnrouted() }
