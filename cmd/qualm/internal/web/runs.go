package web

import (
	"strconv"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/runs"
	"github.com/qualm/qualm/bridge/service"
)

// Runs lists runs, the latest first.
func (v *Visit) Runs() error {
	before, _ := strconv.ParseUint(v.text("before"), 10, 63) // an invalid cursor means the first page
	list, err := v.Project.Runs.List(v.Context(), service.RunFilter{Labels: v.labels("subject", "suite", "env", "run"), Before: before, Limit: pageSize})
	if err != nil {
		return err
	}
	return v.render("runs", "Runs", list)
}

func (v *Visit) runKey() runs.Key {
	return runs.Key{Scope: v.scope(), Name: v.Form.Get("run")}
}

// ChangeBaseline pins a run, or clears its scope's pin.
func (v *Visit) ChangeBaseline() error {
	change, done, back := engine.PinChange{Run: v.runKey(), Clear: v.text("clear") != ""}, "pinned", "/run"
	if change.Clear {
		done = "unpinned"
	}
	if change.Run.Name == "" {
		back = "/checks"
	}
	if _, err := v.Project.Runs.ChangeBaseline(v.Context(), change); err != nil {
		return err
	}
	return v.redirect(v.linkTo(back, change.Run.Labels(), "run", change.Run.Name, "done", done))
}
