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

// previewRow sums up the results of one subject, suite, env and check.
type previewRow struct {
	outcomes      [result.Outcomes]float64
	total, scores float64
}

func (p *push) summarize(ctx context.Context, status *progress) error {
	groups, history := map[[4]string]*previewRow{}, 0
	err := p.read(ctx, status, func(r *result.Result) error {
		row := groups[[...]string{r.Subject, r.Suite, r.Env, r.Check}]
		if row == nil {
			kept := r.Clone()
			row = &previewRow{}
			groups[[...]string{kept.Subject, kept.Suite, kept.Env, kept.Check}] = row
		}
		row.outcomes[new(result.Check).Resolve(r)] += r.Weight()
		if r.Score.Valid {
			row.total, row.scores = row.total+r.Score.Value*r.Weight(), row.scores+r.Weight()
		}
		if r.Time != 0 && p.files.Now.Sub(r.Time) > result.HistoryAge {
			history++
		}
		return nil
	})
	if err != nil {
		return err
	}
	rows := [][]string{strings.Fields("SUBJECT SUITE ENV CHECK PASS FAIL ERROR SKIP OTHER MEAN")}
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b [4]string) int { return slices.Compare(a[:], b[:]) }) {
		rows = append(rows, append(key[:], groups[key].cells()...))
	}
	status.stop()
	err = printTable(p.stdout, rows)
	fmt.Fprintf(p.stdout, "\nDry run: read %s and sent nothing. Add --output=json to see each one.\n", plural(int(status.read.Load()), "result"))
	printHistory(p.stdout, history)
	return err
}

func (row *previewRow) cells() (cells []string) {
	o := row.outcomes
	for _, count := range []float64{o[result.Pass], o[result.Fail], o[result.Error], o[result.Skip], o[result.Scored] + o[result.None]} {
		cells = append(cells, strconv.FormatFloat(count, 'f', 0, 64))
	}
	if row.scores == 0 {
		return append(cells, "-")
	}
	return append(cells, strconv.FormatFloat(row.total/row.scores, 'g', 6, 64))
}
