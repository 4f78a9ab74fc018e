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
	// maxExpansion is how many times its size an archive may unpack to, once
	// that is more than a request. Results repeat themselves, but not so much.
	maxExpansion = 500
	// What cannot be read piece by piece takes tens of times its size in
	// memory, which a server cannot spare for each request.
	maxWholeFile    = result.MaxRequest
	maxWholeRequest = 2 << 20

	bufferSize = 64 << 10
)

// input is one file or request. It can be read any number of times, which is
// how a header that follows a gigabyte of rows is had in little memory.
type input struct {
	*Options
	data    *io.SectionReader
	name    string // the file's, without its folder; none for a request or standard input
	request bool
	// unpack, if set, returns the content in place of data: an archive's, or JSON made from YAML.
	unpack  func() (io.Reader, error)
	single  bool // the first value's header is in use, so no other value may follow
	derived bool // the JSON was made from something else, so its lines mean nothing to the user

	emit    func(*result.Result) error
	nameRun func(own result.Time) string
	run     string   // what nameRun said
	subject string   // the file's name, once a result has needed it
	notes   []string // what the user may not expect, each as the end of a sentence about the file

	work   int64         // towards maxWork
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

// whole reads all of a format that cannot be read piece by piece.
func (in *input) whole(r io.Reader, what, instead string) ([]byte, error) {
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
	if u.read += int64(n); u.read > u.limit {
		u.err = fmt.Errorf("the archive's content is %w of %d MiB; unpack it and push what it holds", ErrTooLarge, u.limit>>20)
	} else if u.err = err; err != nil && !errors.Is(err, io.EOF) {
		u.err = damagedArchive(err)
	}
	return n, u.err
}

func damagedArchive(err error) error {
	return fmt.Errorf("the archive is cut off or damaged (%s); copy or write it again", err.Error())
}

// add emits a result that a tool wrote. Nobody can fix a tool's long name or
// odd number, so neither refuses the file.
func (in *input) add(from *result.Result) error {
	if err := in.spend(namesSize(from)); err != nil {
		return err
	}
	r := in.hold(from)
	fit(r)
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

// hold copies r, so that overrides leave the labels that a reader reuses alone.
func (in *input) hold(r *result.Result) *result.Result {
	labels := append(in.result.Labels[:0], r.Labels...)
	in.result = *r
	in.result.Labels = labels
	return &in.result
}

func fit(r *result.Result) {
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
