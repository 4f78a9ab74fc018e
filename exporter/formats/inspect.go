package formats

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// inspectLog is the header of an Inspect AI log.
type inspectLog struct {
	Status text
	Error  struct{ Message text }
	Eval   struct {
		EvalID, RunID, TaskID, Task, TaskVersion, Model text
		Created                                         timestamp
		Revision                                        struct{ Commit text }
	}
}

// inspectSample is a sample or its summary.
type inspectSample struct {
	ID     text
	Scores fields[struct {
		Value       value
		Explanation text
	}]
	Metadata   fields[value]
	Error      value // text in a summary, an object in a sample
	TotalTime  number
	ModelUsage fields[inspectUsage]
}

type inspectUsage struct{ TotalTokens, TotalCost number }

// inspectResults are the aggregates, which a log that keeps no samples has too.
type inspectResults struct {
	CompletedSamples number
	Scores           []struct {
		Name    text
		Metrics fields[struct{ Value number }]
	}
}

var errUnfinishedLog = errors.New("the Inspect log is unfinished; wait for the eval to end, or finish it with `inspect eval-retry`")

func isInspect(s shape) bool { return s.at("eval").has("task", "model") }

func readInspect(in *input, l *layout) error {
	return readInspectLog(in, l, func(visit func(*inspectSample) error) error { return eachRecord(in, []string{"samples"}, visit) })
}

// readInspectZip reads the header and the summaries, and none of the transcripts.
func readInspectZip(in *input, _ *layout) error {
	archive, err := zip.NewReader(in.data, in.data.Size())
	if err != nil {
		return damagedArchive(err)
	}
	archive.RegisterDecompressor(zstd.ZipMethodWinZip, zstd.ZipDecompressor())
	members := map[string]*zip.File{} // a member that was written again replaces the first
	for _, member := range archive.File {
		if slices.Contains([]string{"header.json", "summaries.json", "_journal/start.json", "xl/workbook.xml"}, member.Name) {
			members[member.Name] = member
		}
	}
	head, summaries := members["header.json"], members["summaries.json"]
	switch {
	case head == nil && members["_journal/start.json"] != nil:
		return errUnfinishedLog
	case head == nil && members["xl/workbook.xml"] != nil:
		return unknownFormat(": it is a spreadsheet; save it as CSV")
	case head == nil:
		return unknownFormat(": it is a zip archive, but not an Inspect log; unpack it and push what it holds")
	}
	in.derived = true
	in.unpack = func() (io.Reader, error) { return head.Open() }
	layouts, err := in.findLayouts()
	if err != nil || len(layouts) == 0 || !isInspect(layouts[0].shape) {
		return fmt.Errorf("header.json: %w", cmp.Or(err, errors.New("expected the header of an Inspect log")))
	}
	return readInspectLog(in, layouts[0], func(visit func(*inspectSample) error) error {
		if summaries == nil {
			return nil
		}
		samples := *in
		samples.unpack = func() (io.Reader, error) { return summaries.Open() }
		if err := eachRecord(&samples, nil, visit); err != nil {
			return fmt.Errorf("summaries.json: %w", err)
		}
		return nil
	})
}

func readInspectLog(in *input, l *layout, eachSample func(func(*inspectSample) error) error) error {
	log, err := header[inspectLog](in, l)
	if err != nil {
		return err
	}
	if log.Status == "started" {
		return errUnfinishedLog
	}
	eval := &log.Eval
	run := result.Result{
		Subject: string(eval.Model), Suite: string(eval.Task), Time: eval.Created.get(),
		Run: cmp.Or(string(eval.EvalID), join("-", eval.RunID, eval.TaskID)), Version: join("@", eval.TaskVersion, eval.Revision.Commit),
	}
	samples := 0
	err = eachSample(func(s *inspectSample) error {
		samples++
		return s.add(in, run)
	})
	switch {
	case err != nil || samples > 0:
		return err
	case log.Status == "error":
		run.Error = string(cmp.Or(log.Error.Message, "the eval failed"))
		return in.addToRun(&run)
	}
	return eachRecord(in, []string{"results"}, func(totals *inspectResults) error { return totals.add(in, &run) })
}

func join(separator string, first, second text) string {
	if first == "" || second == "" {
		return string(first + second)
	}
	return string(first) + separator + string(second)
}

func (totals *inspectResults) add(in *input, run *result.Result) error {
	for _, score := range totals.Scores {
		r := checkOf(run, string(score.Name))
		r.Score, r.N = score.Metrics.get("accuracy", "mean").Value.get(), totals.CompletedSamples.count()
		if err := in.addToRun(&r); err != nil {
			return err
		}
	}
	return nil
}

func (s *inspectSample) add(in *input, r result.Result) error {
	r.Case, r.Latency, r.Error = string(s.ID), s.TotalTime.get(), s.Error.message("message")
	r.Skip = strings.HasPrefix(r.Error, "CancelledError") // the user stopped the eval
	addLabels(&r, s.Metadata)
	// The other models are graders, unless the solver brought its own.
	own := slices.ContainsFunc(s.ModelUsage, func(f field[inspectUsage]) bool { return f.name == r.Subject })
	for _, usage := range s.ModelUsage {
		if usage.name == r.Subject || !own {
			r.Tokens, r.Cost = sum(number(r.Tokens), usage.value.TotalTokens).get(), sum(number(r.Cost), usage.value.TotalCost).get()
		}
	}
	if len(s.Scores) == 1 { // a single scorer also gives the overall verdict
		only := result.Result{}
		applyInspectValue(&only, s.Scores[0].value.Value)
		if only.Score.Valid { // other words have no verdict in Inspect
			only.Pass = cmp.Or(only.Pass, result.GradeVerdict(only.Grade))
		}
		if only.Pass != result.NoVerdict {
			r.Pass, r.Reason = only.Pass, string(s.Scores[0].value.Explanation)
		}
	}
	if err := in.addToRun(&r); err != nil {
		return err
	}
	for _, score := range s.Scores {
		err := score.value.Value.each(score.name, func(name string, v value) error {
			check := checkOf(&r, name)
			check.Reason = string(score.value.Explanation)
			applyInspectValue(&check, v)
			return in.addToRun(&check)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// applyInspectValue reads a value as Inspect's own metrics do.
func applyInspectValue(r *result.Result, v value) {
	switch word := strings.ToLower(usertext.Cut(v.text, 8)); {
	case v.text == "C" || v.text == "I" || v.text == "N":
		setVerdict(r, v.text == "C")
	case word == "yes" || word == "true" || word == "no" || word == "false":
		r.SetBoolean(result.GradeVerdict(word) == result.Passed)
	case v.text == "P":
		r.Score = result.Some(0.5)
	default:
		v.applyTo(r)
	}
}
