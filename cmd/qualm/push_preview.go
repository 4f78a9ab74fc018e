package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/exporter/series"
)

// preview is the dry run.
func (p *push) preview(ctx context.Context, status *progress) error {
	if !p.server.json() {
		return p.summarize(ctx, status)
	}
	out := bufio.NewWriterSize(p.stdout, 64<<10)
	err := p.read(ctx, status, func(r *result.Result) error {
		resolved := *r
		new(result.Check).Resolve(&resolved)
		r.Pass = cmp.Or(resolved.Pass, r.Pass)
		_, err := out.Write(r.AppendJSON(out.AvailableBuffer()))
		return err
	})
	return cmp.Or(err, out.Flush())
}

const maxAssumptions = 10

// previewRow sums up the results of one subject, suite, env and check.
type previewRow struct {
	outcomes [result.Outcomes]float64
	total    float64
	// series has only what its direction is told from.
	series series.Series
}

func (row *previewRow) add(r *result.Result) {
	var o series.Observation
	o.Observe(r, new(result.Check), r.Time)
	row.outcomes[o.Facts.Outcome] += r.Weight()
	row.total += o.Counts.ScoreSum
	row.series.Traits.Add(&o.Facts)
	row.series.Yes = cmp.Or(row.series.Yes, o.Yes)
}

func (p *push) summarize(ctx context.Context, status *progress) error {
	groups, history := map[[4]string]*previewRow{}, 0
	err := p.read(ctx, status, func(r *result.Result) error {
		row := groups[[...]string{r.Subject, r.Suite, r.Env, r.Check}]
		if row == nil {
			kept := r.Clone()
			row = &previewRow{}
			row.series.Check, row.series.Named = kept.Check, result.DirectionOfName(kept.Check)
			groups[[...]string{kept.Subject, kept.Suite, kept.Env, kept.Check}] = row
		}
		row.add(r)
		if r.Time != 0 && p.files.Now.Sub(r.Time) > result.HistoryAge {
			history++
		}
		return nil
	})
	if err != nil {
		return err
	}
	rows := [][]string{strings.Fields("SUBJECT SUITE ENV CHECK PASS FAIL ERROR SKIP OTHER MEAN")}
	var assumptions []string
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b [4]string) int { return slices.Compare(a[:], b[:]) }) {
		rows = append(rows, append(key[:], groups[key].cells()...))
		assumption := series.Checks(nil).Assumption(&groups[key].series)
		if assumption != "" && len(assumptions) < maxAssumptions && !slices.Contains(assumptions, assumption) {
			assumptions = append(assumptions, assumption)
		}
	}
	status.stop()
	err = printTable(p.stdout, rows)
	fmt.Fprintf(p.stdout, "\nDry run: read %s and sent nothing. Add --output=json to see each one.\n", plural(int(status.read.Load()), "result"))
	printHistory(p.stdout, history)
	printAssumptions(p.stdout, assumptions)
	return err
}

func (row *previewRow) cells() (cells []string) {
	o := row.outcomes
	for _, count := range []float64{o[result.Pass], o[result.Fail], o[result.Error], o[result.Skip], o[result.Scored] + o[result.None]} {
		cells = append(cells, strconv.FormatFloat(count, 'f', 0, 64))
	}
	scores := row.series.Traits.Scores
	if scores == 0 {
		return append(cells, "-")
	}
	return append(cells, strconv.FormatFloat(row.total/scores, 'g', 6, 64))
}
