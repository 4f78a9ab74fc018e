package formats

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/qualm/qualm/exporter/result"
	"github.com/qualm/qualm/internal/usertext"
)

const (
	// maxExpansion limits the compression ratio of an archive that unpacks to more than
	// MaxRequest. Real results do not compress that well.
	maxExpansion = 500
	// A format that cannot be streamed takes tens of times its size in memory, so requests get
	// a lower limit than files.
	maxWholeFile    = result.MaxRequest
	maxWholeRequest = 2 << 20

	bufferSize = 64 << 10
)

// input is one file or request. It can be read repeatedly, so a header that comes after a
// gigabyte of rows is found without buffering them.
type input struct {
	*Options
	data    *io.SectionReader
	name    string // the file's base name; empty for a request or standard input
	request bool
	// document is data, if that is in memory and is one valid JSON value. A decoder then needs no copy of it.
	document []byte
	// unpack, if set, returns the content in place of data: an archive's, or JSON made from YAML.
	unpack  func() (io.Reader, error)
	single  bool // the first value's header is in use, so no other value may follow
	derived bool // the JSON was made from something else, so its lines mean nothing to the user

	emit    func(*result.Result) error
	nameRun func(own result.Time) string
	run     string   // the name that nameRun returned
	subject string   // the file's name, once a result has needed it
	notes   []string // warnings, each to be printed after the file's name

	work   int64         // counted against maxWork
	result result.Result // reused, so that readers' results stay off the heap
}

// bytes returns the content from its start.
func (in *input) bytes() io.Reader {
	if in.unpack == nil {
		return io.NewSectionReader(in.data, 0, in.data.Size())
	}
	limit := int64(result.MaxRequest)
	if !in.request {
		limit = max(limit, maxExpansion*in.data.Size())
	}
	content, err := in.unpack()
	if err != nil {
		err = damagedArchive(err)
	}
	return &unpacker{from: content, limit: limit, err: err}
}

func (in *input) gunzip() (io.Reader, error) {
	return gzip.NewReader(bufio.NewReaderSize(io.NewSectionReader(in.data, 0, in.data.Size()), bufferSize))
}

// text returns the content from its start, as UTF-8 without a byte-order mark.
func (in *input) text() io.Reader {
	return transform.NewReader(bufio.NewReaderSize(in.bytes(), bufferSize), unicode.BOMOverride(transform.Nop))
}

// readAll reads, up to a limit, content that cannot be streamed.
func (in *input) readAll(r io.Reader, what, instead string) ([]byte, error) {
	limit := maxWholeFile
	if in.request {
		limit, instead = maxWholeRequest, "send it with `qualm push`, or "+instead
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is %w of %d MiB; %s", what, ErrTooLarge, limit>>20, instead)
	}
	return data, err
}

// unpacker reads from an archive up to a limit, and explains its errors.
type unpacker struct {
	from        io.Reader
	read, limit int64
	err         error
}

func (u *unpacker) Read(p []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.from.Read(p)
	u.read += int64(n)
	switch {
	case u.read > u.limit:
		u.err = fmt.Errorf("the archive's content is %w of %d MiB; unpack it and push what it holds", ErrTooLarge, u.limit>>20)
	case err != nil && !errors.Is(err, io.EOF):
		u.err = damagedArchive(err)
	default:
		u.err = err
	}
	return n, u.err
}

func damagedArchive(err error) error {
	return fmt.Errorf("the archive is cut off or damaged (%s); copy or write it again", err.Error())
}

// add emits a result that a tool wrote. The user cannot fix a tool's long name or odd
// number, so these are repaired and not refused.
func (in *input) add(from *result.Result) error {
	if err := in.countWork(namesSize(from)); err != nil {
		return err
	}
	r := in.copyResult(from)
	fitLimits(r)
	if err := in.defaultSubject(r); err != nil {
		return err
	}
	return in.finish(r, in.emit)
}

// addToRun is add for the result of a suite, which always belongs to a run.
func (in *input) addToRun(r *result.Result) error {
	if r.Run == "" && in.Run == "" {
		if in.run == "" {
			in.run = in.nameRun(r.Time)
		}
		r.Run = in.run
	}
	return in.add(r)
}

// copyResult copies r, so that overrides do not change labels that a reader reuses.
func (in *input) copyResult(r *result.Result) *result.Result {
	labels := append(in.result.Labels[:0], r.Labels...)
	in.result = *r
	in.result.Labels = labels
	return &in.result
}

// fitLimits repairs what Normalize would refuse in a tool's result.
func fitLimits(r *result.Result) {
	r.ShortenNames()
	if score := r.Score.Value; math.Abs(score) > result.MaxNumber && !math.IsInf(score, 0) && r.Error == "" {
		r.Error = fmt.Sprintf("the score %g is beyond the limit of ±1e15", score)
	}
	if r.Error != "" || r.Skip {
		r.Score, r.Pass = result.Number{}, result.NoVerdict
	}
	for _, usage := range [...]*result.Number{&r.Latency, &r.Cost, &r.Tokens} {
		if usage.Value < 0 || usage.Value > result.MaxNumber {
			*usage = result.Number{}
		}
	}
}

func (in *input) defaultSubject(r *result.Result) error {
	switch {
	case r.Subject != "" || in.Subject != "":
		return nil
	case in.request:
		return &result.FieldError{Field: "subject", Problem: "is required, and this format names none; add ?subject=NAME to the address"}
	case in.name == "":
		return &result.FieldError{Field: "subject", Problem: "is required, and standard input has no name to take; give --subject"}
	}
	if in.subject == "" {
		in.subject = result.Shorten(strings.ToValidUTF8(stem(in.name), "\uFFFD"))
		in.notes = append(in.notes, "names no subject, so its results go under "+usertext.Quote(in.subject)+"; choose a lasting name with --subject")
	}
	r.Subject = in.subject
	return nil
}
