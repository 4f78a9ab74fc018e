package enginetest

import (
	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/rules"
)

// The scores at which a rule that went through Dramatize does more than breach.
const (
	Noted    = 0.3
	Worsened = 0.2
	Critical = 0.1
)

// NoteText is what a breach at Noted notes.
const NoteText = "the judge is now\n<b>new</b>"

// Dramatize has a rule on scores leave notes and call its breaches worse or critical, so that
// those are tested without any kind's statistics. It lasts until the engine is restored.
func Dramatize(e *engine.Engine, rule string) {
	in := e.Rules.Instance(rule)
	in.Sink = dramatic{in.Sink}
}

type dramatic struct{ rules.Sink }

func (d dramatic) Fire(g *rules.Group, evidence rules.Evidence, redo rules.Redo) {
	score := evidence.Evaluation.Leading().Value.Value
	if score == Noted {
		d.Note(g, "judge", NoteText)
		return
	}
	evidence.Worsened, evidence.Critical = score == Worsened, score == Critical
	d.Sink.Fire(g, evidence, redo)
}
