package regression

import "github.com/qualm/qualm/rules"

// Poison takes a group's series, feeds and streams so far away, so that reading them again panics.
func Poison(g *rules.Group) {
	t := detectorOf(g).State.Tracker
	clear(g.Members[1 : len(g.Members)-1])
	clear(t.Feeds)
	clear(t.Streams[1:])
}

func CountFeeds(g *rules.Group) int { return len(detectorOf(g).State.Tracker.Feeds) }
