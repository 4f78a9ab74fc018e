package engine

var RestoreFrom = restoreFrom

func (e *Engine) MakeAllDue() { e.Rules.makeAllDue() }
