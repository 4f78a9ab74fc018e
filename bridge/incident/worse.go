package incident

import "github.com/qualm/qualm/exporter/result"

// Critical is the highest severity.
const Critical = "critical"

// worse begins the summary of an incident that has got worse.
const worse = "Got worse: "

// Escalation is an open incident's becoming critical. An alert's labels cannot change, so the
// incident gets a second alert, which is routed as a critical one and ends with the first.
// It is zero for any other incident.
type Escalation struct {
	At result.Time
	// From is the severity that the first alert keeps.
	From string
	// Paged and Closed are the second alert's receipts, and FirstClosed is the first's.
	Paged, Closed, FirstClosed bool
}

// close takes one alert's last receipt, and reports whether the incident has no other alert.
func (e *Escalation) close(second bool) (done bool) {
	if e.At == 0 {
		return true
	}
	e.Closed, e.FirstClosed = e.Closed || second, e.FirstClosed || !second
	return e.Closed && e.FirstClosed
}

// Worsen announces that an open incident has got worse, and makes it critical if its evidence says so.
func (s *Store) Worsen(in *Incident) {
	in.WorsenedAt = s.now
	headline := in.Evidence.Evaluation.Leading().Headline()
	if !in.Evidence.Critical || in.Severity == Critical {
		s.repeat(in, true, "it has got worse: "+headline)
		return
	}
	s.updateOpenCounts(in, -1)
	in.Escalation, in.Severity = Escalation{At: s.now, From: in.Severity}, Critical
	s.updateOpenCounts(in, 1)
	in.NoticedAt, in.Repeats = s.now, nil
	in.log(s.now, Automated, "repeated", "it has got worse, and is now critical: "+headline)
}

// WorseSummary is Summary, for the announcement that the incident has got worse.
func (in *Incident) WorseSummary() string { return worse + in.Summary() }
