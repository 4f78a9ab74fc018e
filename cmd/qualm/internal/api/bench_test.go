package api_test

import (
	"fmt"
	"testing"

	"github.com/qualm/qualm/cmd/qualm/internal/server/servertest"
)

// BenchmarkIncidentPage lists over HTTP from 100,000 incidents. A filter that fits few must look at them all.
func BenchmarkIncidentPage(b *testing.B) {
	for _, shape := range []struct {
		name           string
		groups, rounds int
	}{{"resolved", 1000, 100}, {"open", 100_000, 1}} {
		b.Run(shape.name, func(b *testing.B) {
			s := servertest.Start(b, lowRule)
			for round := range shape.rounds {
				var results []string
				for group := range shape.groups {
					subject := fmt.Sprint("bot-", group)
					results = append(results, scored(subject, 0.1))
					if round < shape.rounds-1 {
						results = append(results, scored(subject, 0.9))
					}
				}
				s.Push(results...)
			}
			s.Get(v1+"/incidents?limit=1").Want(ok, `"id":"100000"`)
			for _, query := range []string{"severity=warning", "subject=bot-7", "assignee=nobody"} {
				b.Run(query, func(b *testing.B) {
					for b.Loop() {
						s.Get(v1 + "/incidents?" + query).Want(ok)
					}
				})
			}
		})
	}
}
