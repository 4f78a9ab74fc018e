package formats

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

// lmEvalResults is the results file of lm-evaluation-harness, which has only means.
type lmEvalResults struct {
	Results   fields[fields[value]] // by task, then by "metric,filter"
	Versions  map[string]text
	NSamples  map[string]struct{ Effective number }
	ModelName text
	Date      timestamp
	Config    struct {
		Model     text
		ModelArgs value
	}
}

func isLMEval(s shape) bool {
	return s["results"].Kind() == '{' && s.hasAny("versions", "nshot", "nsamples", "lmevalversion")
}

func isLMEvalSample(s shape) bool { return s.has("docid") && s.hasAny("resps", "filteredresps") }

func readLMEval(in *input, l *layout) error {
	return eachRecord(in, l.path, func(file *lmEvalResults) error {
		subject := file.subject()
		// Where metrics name their filter, the other fields describe the task or the group.
		filtered := slices.ContainsFunc(file.Results, func(task field[fields[value]]) bool {
			return slices.ContainsFunc(task.value, func(f field[value]) bool { return strings.Contains(f.name, ",") })
		})
		for _, task := range file.Results {
			for _, f := range task.value {
				metric, filter, hasFilter := strings.Cut(f.name, ",")
				score, err := parseNumber(f.value.text)
				if err != nil || hasFilter != filtered || strings.HasSuffix(metric, "_stderr") || slices.Contains([]string{"alias", " "}, metric) {
					continue
				}
				r := result.Result{
					Subject: subject, Suite: task.name, Check: lmEvalCheck(metric, filter), Version: string(file.Versions[task.name]),
					Score: score, N: file.NSamples[task.name].Effective.count(), Time: file.Date.get(),
				}
				if err := in.addToRun(&r); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func lmEvalCheck(metric, filter string) string {
	if filter == "" || filter == "none" {
		return metric
	}
	return metric + "," + filter
}

// subject finds the model among arguments written as "a=1,b=2" or as an object.
func (file *lmEvalResults) subject() string {
	args := decode[fields[text]](file.Config.ModelArgs)
	for arg := range strings.SplitSeq(usertext.Cut(file.Config.ModelArgs.text, bufferSize), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(arg), "=")
		args = append(args, field[text]{name, text(value)})
	}
	return string(cmp.Or(file.ModelName, args.get("pretrained", "model", "engine", "path"), file.Config.Model))
}

var lmEvalSamplesName = regexp.MustCompile(`^samples_(.+)_(\d{4}-\d\d-\d\dT[\d.-]+)\.(?i:jsonl)`)

// lmEvalSummaryOf returns where the results file for a file of samples would be, or "".
func lmEvalSummaryOf(path string) string {
	m := lmEvalSamplesName.FindStringSubmatch(filepath.Base(path))
	if m == nil {
		return ""
	}
	return filepath.Join(filepath.Dir(path), "results_"+m[2]+".json")
}

func readLMEvalSamples(in *input, l *layout) error {
	run := result.Result{Time: timeInName(in.name)}
	if m := lmEvalSamplesName.FindStringSubmatch(in.name); m != nil {
		run.Suite = m[1]
	}
	return eachRecord(in, l.path, func(sample *fields[value]) error {
		run.Case = sample.get("doc_id").text
		metrics, filter := decode[[]string](sample.get("metrics")), sample.get("filter").text
		slices.Sort(metrics)
		for _, f := range *sample {
			// Older files do not list their metrics. A pair is an input to a metric of the whole task.
			unlisted := metrics == nil && f.value.kind == '0' && f.name != "doc_id" && f.name != "target"
			if _, listed := slices.BinarySearch(metrics, f.name); f.value.composite() || !unlisted && !listed {
				continue
			}
			r := checkOf(&run, lmEvalCheck(f.name, filter))
			f.value.applyTo(&r)
			if err := in.addToRun(&r); err != nil {
				return err
			}
		}
		return nil
	})
}
