package alertmanager

import (
	"context"
	"maps"
	"time"

	"github.com/prometheus/alertmanager/config"
	"github.com/prometheus/alertmanager/dispatch"
	"github.com/prometheus/alertmanager/notify"
	"github.com/prometheus/common/model"
)

// routing is the embedded Alertmanager's tree of routes.
type routing struct {
	root *dispatch.Route
	// timers is the dispatcher's copy of the tree. The dispatcher does not tell a
	// flush which route it is for, and sibling routes may have the same group key.
	// It does pass on repeat_interval, which it never reads itself, so in this copy
	// that field holds the route's index.
	timers  *dispatch.Route
	byIndex map[int]*dispatch.Route
}

func newRouting(root *config.Route) *routing {
	r := &routing{root: newRouteTree(root), timers: newRouteTree(root), byIndex: map[int]*dispatch.Route{}}
	r.root.Walk(func(route *dispatch.Route) { r.byIndex[route.Idx] = route })
	r.timers.Walk(func(route *dispatch.Route) { route.RouteOpts.RepeatInterval = time.Duration(route.Idx) })
	return r
}

// newRouteTree adds the origin wherever a route groups by a number, since every origin counts from 1.
func newRouteTree(root *config.Route) *dispatch.Route {
	tree := dispatch.NewRoute(root, nil)
	tree.Walk(func(route *dispatch.Route) {
		if groupsByNumber(&route.RouteOpts) {
			// A route with no list of its own shares the map of Alertmanager's defaults.
			route.RouteOpts.GroupBy = maps.Clone(route.RouteOpts.GroupBy)
			route.RouteOpts.GroupBy[labelOrigin] = struct{}{}
		}
	})
	return tree
}

func groupsBy(route *dispatch.RouteOpts, label model.LabelName) bool {
	_, listed := route.GroupBy[label]
	return listed || route.GroupByAll
}

func groupsByNumber(route *dispatch.RouteOpts) bool {
	return groupsBy(route, labelNotice) || groupsBy(route, labelIncident)
}

// routeOfFlush returns the route that the dispatcher is flushing.
func (r *routing) routeOfFlush(ctx context.Context) *dispatch.Route {
	index, _ := notify.RepeatInterval(ctx)
	return r.byIndex[int(index)]
}

// match returns a new, empty group for each route that takes the labels.
func (r *routing) match(labels model.LabelSet) (groups []*group) {
	for _, route := range r.root.Match(labels) {
		groups = append(groups, newGroup(route, labels))
	}
	return groups
}

// groupID identifies a group. The key alone does not, because sibling routes may share it.
type groupID struct {
	routeIndex int
	// key is Alertmanager's group key, by which receivers relate messages to each other.
	key string
}

// group is the wanted alerts that a route announces together.
type group struct {
	groupID
	receiver string
	route    *dispatch.RouteOpts
	labels   model.LabelSet
	members  map[*wantedAlert]struct{}
}

func newGroup(route *dispatch.Route, labels model.LabelSet) *group {
	by := model.LabelSet{}
	for name, value := range labels {
		if groupsBy(&route.RouteOpts, name) {
			by[name] = value
		}
	}
	id := groupID{routeIndex: route.Idx, key: route.Key() + ":" + by.String()}
	return &group{groupID: id, receiver: route.RouteOpts.Receiver, route: &route.RouteOpts, labels: by}
}
