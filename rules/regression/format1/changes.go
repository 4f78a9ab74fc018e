package format1

import "github.com/qualm/qualm/rules/regression/format1/shift"

// changes lists the streams and feeds that have changed, so that a batch need not visit all
// of the group's. It is not stored.
type changes struct {
	// batched have a share of the batch that is being divided.
	batched []*stream
	// used may have changed since the last restart, and undismissed since history was last dismissed.
	used, undismissed []*stream
	// openFeeds have results of the live batch. usedFeeds may have had some since the last restart.
	openFeeds, usedFeeds []*feed
	// alarms counts the streams that are alarmed.
	alarms int
}

// streamMarks say which lists a stream is on.
type streamMarks struct {
	batched, used, undismissed, alarmed bool
	// saved says that Before is a copy of Now.
	saved bool
}

// feedMarks say which lists a feed is on.
type feedMarks struct{ open, used bool }

// listOnce appends an item to a list unless it is marked as being there.
func listOnce[T any](list *[]T, item T, listed *bool) {
	if !*listed {
		*list, *listed = append(*list, item), true
	}
}

// relist rebuilds the lists, with every stream and feed on them.
func (t *tracker) relist() {
	t.changes = changes{}
	for _, s := range t.Streams {
		s.marks = streamMarks{}
		t.changed(s)
	}
	for i, f := range t.Feeds {
		f.position, f.marks = int32(i), feedMarks{}
		t.open(f)
	}
}

// changed must be called after each change to a stream's Now.
func (c *changes) changed(s *stream) {
	listOnce(&c.used, s, &s.marks.used)
	listOnce(&c.undismissed, s, &s.marks.undismissed)
	c.recount(s)
}

func (c *changes) recount(s *stream) {
	if s.marks.alarmed {
		c.alarms--
	}
	s.marks.alarmed, s.marks.saved = s.Now.Alarmed(), false
	if s.marks.alarmed {
		c.alarms++
	}
}

// open must be called before a feed's first result of a batch.
func (c *changes) open(f *feed) {
	listOnce(&c.openFeeds, f, &f.marks.open)
	listOnce(&c.usedFeeds, f, &f.marks.used)
}

// batchOf returns a stream's share of the batch, to add to.
func (c *changes) batchOf(s *stream) *shift.Batch {
	listOnce(&c.batched, s, &s.marks.batched)
	return &s.batch
}
