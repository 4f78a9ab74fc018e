package service

import (
	"cmp"
	"slices"

	"github.com/qualm/qualm/bridge/engine"
	"github.com/qualm/qualm/bridge/project"
	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
	"github.com/qualm/qualm/rules"
)

// Series reads series and their daily tallies.
type Series struct{ project *project.Project }

// Selection is all of a scope's series; with a check, that check's; with slices too, one series.
type Selection series.Identity

// Includes reports whether a series of the scope is selected.
func (s Selection) Includes(id *series.Identity) bool {
	return (s.Check == "" || id.Check == s.Check) && (len(s.Slices) == 0 || slices.Equal(id.Slices, s.Slices))
}

func (s Selection) members(e *engine.Engine) []*series.Series {
	return slices.DeleteFunc(e.Series.In(s.Scope), func(member *series.Series) bool { return !s.Includes(&member.Identity) })
}

// SeriesView is a series as the API lists it.
type SeriesView struct {
	Labels result.Labels `json:"labels"`
	// Results counts by outcome. Like the metrics, it leaves history out.
	Results      map[string]float64 `json:"results"`
	FirstTime    result.Time        `json:"first_result"`
	LastTime     result.Time        `json:"last_result"`
	LastScore    result.Number      `json:"last_score"`
	LastRun      string             `json:"last_run,omitzero"`
	RunScore     result.Number      `json:"run_score"`
	RunPassRatio result.Number      `json:"run_pass_ratio"`
	Version      string             `json:"version,omitzero"`
	Judge        string             `json:"judge,omitzero"`
}

func viewOf(s *series.Series) SeriesView {
	results := map[string]float64{}
	for outcome, count := range s.Outcomes {
		results[result.Outcome(outcome).String()] = count
	}
	return SeriesView{
		Labels: s.Labels(), Results: results, FirstTime: s.First, LastTime: s.Last, LastScore: s.LastScore,
		LastRun: s.LastRun.Name, RunScore: s.LastRun.Score, RunPassRatio: s.LastRun.PassRate,
		Version: s.Versions.Latest().Name, Judge: s.Judges.Latest().Name,
	}
}

// SeriesPage is a page of series. Total counts those of all pages.
type SeriesPage struct {
	Series []SeriesView `json:"series"`
	Total  int          `json:"total"`
}

// List returns a page of the series that have some labels.
func (s Series) List(labels result.Labels, offset, limit int) SeriesPage {
	var selected []*series.Series
	s.project.Read(func(e *engine.Engine) {
		for one := range e.Series.All() {
			if one.Has(labels) {
				selected = append(selected, one)
			}
		}
	})
	slices.SortFunc(selected, func(a, b *series.Series) int { return cmp.Compare(a.Key, b.Key) }) // keys never change, so this needs no lock
	page := SeriesPage{Series: []SeriesView{}, Total: len(selected)}
	s.project.Read(func(*engine.Engine) {
		for _, one := range selected[min(offset, len(selected)):min(offset+limit, len(selected))] {
			page.Series = append(page.Series, viewOf(one))
		}
	})
	return page
}

// Identities lists a scope's series.
func (s Series) Identities(scope series.Scope) []series.Identity {
	members := read(s.project, Selection{Scope: scope}.members)
	ids := make([]series.Identity, len(members))
	for i, member := range members {
		ids[i] = member.Identity // which never changes, so this needs no lock
	}
	return ids
}

// ScopeHealth is the health of one subject, suite and env.
type ScopeHealth struct {
	series.Health
	Status series.Status
}

// Health returns the health of every scope.
func (s Series) Health() (scopes []ScopeHealth) {
	s.project.Read(func(e *engine.Engine) {
		settings := e.Settings
		for health := range e.Series.Healths() {
			scopes = append(scopes, ScopeHealth{*health, health.Status(settings.Checks)})
		}
	})
	return scopes
}

// OtherScopes returns up to limit other suites and envs of a scope's subject.
func (s Series) OtherScopes(scope series.Scope, limit int) (others []series.Scope) {
	s.project.Read(func(e *engine.Engine) {
		for health := range e.Series.Healths() {
			if health.Scope.Subject == scope.Subject && health.Scope != scope && len(others) < limit {
				others = append(others, health.Scope)
			}
		}
	})
	return others
}

// Representative selects the series that stand for a scope: those of the check
// "overall" if that has been judged, and otherwise all.
func (s Series) Representative(scope series.Scope) Selection {
	overall := Selection{Scope: scope, Check: result.Overall}
	judged := read(s.project, func(e *engine.Engine) bool {
		return slices.ContainsFunc(overall.members(e), func(member *series.Series) bool {
			return slices.ContainsFunc(member.Days, func(d series.DayTally) bool { return d.Tally.Counts.Judged > 0 })
		})
	})
	if judged {
		return overall
	}
	return Selection{Scope: scope}
}

// Recent is the latest days of some series, with the time and version of their last result.
type Recent struct {
	Days    engine.Days
	Last    result.Time
	Version string
}

// Recent sums the days from first to last that a selection has in memory.
func (s Series) Recent(selection Selection, first, last series.Day) (recent Recent) {
	s.project.Read(func(e *engine.Engine) {
		members := selection.members(e)
		recent.Days = engine.SumDays(members, first, last)
		for _, member := range members {
			if member.Last > recent.Last {
				recent.Last, recent.Version = member.Last, member.Versions.Latest().Name
			}
		}
	})
	return recent
}

// History is the daily tallies of some series, and their changes of version.
type History struct {
	Days     engine.Days
	Versions []rules.VersionChange
	// Scope is the one that all the series are in. It is nil if there are several, or no series.
	Scope *series.Scope
}

func historyOf(members []*series.Series, first, last series.Day) History {
	h := History{Days: engine.SumDays(members, first, last), Versions: versionChanges(members)}
	if len(members) > 0 && !slices.ContainsFunc(members, func(s *series.Series) bool { return s.Scope != members[0].Scope }) {
		h.Scope = new(members[0].Scope)
	}
	return h
}

// History returns a selection's days from first to last, archived ones too.
func (s Series) History(selection Selection, first, last series.Day) (History, error) {
	var h History
	var seq uint64 // what later entries archive is still in memory
	s.project.Read(func(e *engine.Engine) {
		h = historyOf(selection.members(e), first, last)
		seq, _ = e.Position()
	})
	err := s.project.Archive.MergeDays(&h.Days, series.Identity(selection), seq)
	return h, err
}

// GroupHistory returns the days in memory of those series of a rule's group that have some labels.
func (s Series) GroupHistory(rule string, group, labels result.Labels, first, last series.Day) History {
	return read(s.project, func(e *engine.Engine) History {
		members := slices.DeleteFunc(e.Rules.Members(rule, group), func(member *series.Series) bool { return !member.Has(labels) })
		return historyOf(members, first, last)
	})
}

// DailyBaseline returns a measure's mean over the days before today, if there are enough of them.
func (s Series) DailyBaseline(selection Selection, m series.Measure, today series.Day) result.Number {
	var days series.Trend
	s.project.Read(func(e *engine.Engine) { days.Load(selection.members(e), m, today, series.BaselineDays) })
	_, baseline, _ := days.Judged(series.MinBaselineDays, nil)
	return result.Number{Value: baseline.Mean, Valid: baseline.Days >= series.MinBaselineDays}
}

// PublicDrift returns a subject's drift days, and whether anyone may see them.
func (s Series) PublicDrift(subject string) (days []engine.DriftDay, public bool) {
	s.project.Read(func(e *engine.Engine) { days, public = e.Rules.PublicDrift(subject) })
	return days, public
}

// versionChanges lists when each version first took over from another in any of the series, in order.
func versionChanges(members []*series.Series) []rules.VersionChange {
	var changes []rules.VersionChange
	index := map[string]int{}
	for _, s := range members {
		for _, span := range s.Versions {
			i, known := index[span.Name]
			if known && changes[i].At <= span.First {
				continue
			}
			from, at := s.Versions.Change(span.Name)
			if from == "" {
				continue
			}
			change := rules.VersionChange{From: from, To: span.Name, At: at}
			if known {
				changes[i] = change
			} else {
				index[span.Name] = len(changes)
				changes = append(changes, change)
			}
		}
	}
	slices.SortStableFunc(changes, func(a, b rules.VersionChange) int { return cmp.Compare(a.At, b.At) })
	return changes
}
