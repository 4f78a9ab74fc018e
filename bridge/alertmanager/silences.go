package alertmanager

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/alertmanager/silence"
	"github.com/prometheus/alertmanager/silence/silencepb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
)

// Silence mutes one incident's messages for a while. It is an ordinary silence of the embedded
// Alertmanager, so amtool lists it too.
type Silence struct {
	Author, Comment string
	Ends            time.Time
}

// matchIncident matches an incident's alert and its repeats, but not those of
// another store's incident with the same number.
func (n *Notifier) matchIncident(project, incident string) []*silencepb.Matcher {
	matchers := []*silencepb.Matcher{{Name: labelProject, Pattern: project}, {Name: labelIncident, Pattern: incident}}
	if p := n.project(project); p != nil {
		if w, _ := p.lookUp(incident); w != nil {
			return append(matchers, &silencepb.Matcher{Name: labelOrigin, Pattern: string(w.labels[labelOrigin])})
		}
	}
	return matchers
}

// Silence silences an incident. When it returns nil, the silence is durable.
func (n *Notifier) Silence(ctx context.Context, project, incident string, s Silence) error {
	err := n.store.silences.Set(ctx, &silencepb.Silence{
		MatcherSets: []*silencepb.MatcherSet{{Matchers: n.matchIncident(project, incident)}},
		StartsAt:    timestamppb.Now(), EndsAt: timestamppb.New(s.Ends), CreatedBy: s.Author, Comment: s.Comment,
	})
	if err != nil {
		return err
	}
	return n.store.commit(ctx)
}

// silencesOf returns the silences in force that name this incident, with or without its origin.
func (n *Notifier) silencesOf(ctx context.Context, project, incident string) ([]*silencepb.Silence, error) {
	active, _, err := n.store.silences.Query(ctx, silence.QState(silence.SilenceStateActive))
	matchers := n.matchIncident(project, incident)
	exact, byNumber := &silencepb.MatcherSet{Matchers: matchers}, &silencepb.MatcherSet{Matchers: matchers[:2]}
	return slices.DeleteFunc(active, func(s *silencepb.Silence) bool {
		return len(s.MatcherSets) != 1 || (!proto.Equal(s.MatcherSets[0], exact) && !proto.Equal(s.MatcherSets[0], byNumber))
	}), err
}

// Silences lists the active silences that Silence has created for an incident.
func (n *Notifier) Silences(ctx context.Context, project, incident string) ([]Silence, error) {
	own, err := n.silencesOf(ctx, project, incident)
	var silences []Silence
	for _, s := range own {
		silences = append(silences, Silence{s.CreatedBy, s.Comment, s.EndsAt.AsTime()})
	}
	return silences, err
}

// Unsilence expires the silences that Silences lists.
func (n *Notifier) Unsilence(ctx context.Context, project, incident string) error {
	own, err := n.silencesOf(ctx, project, incident)
	if err != nil {
		return err
	}
	for _, s := range own {
		if err := n.store.silences.Expire(ctx, s.Id); err != nil {
			return err
		}
	}
	return n.store.commit(ctx)
}
