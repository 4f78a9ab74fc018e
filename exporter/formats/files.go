package formats

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/qualm/qualm/exporter/result"
)

// FileOptions are the options of ReadFiles.
type FileOptions struct {
	Options
	// Stdin is what the path "-" reads.
	Stdin io.Reader
	// Note, if set, receives warnings: for example that a file was skipped, or that its name
	// became the subject.
	Note func(sentence string)
}

// extensions selects the files that are read from a folder.
var extensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".yaml", ".yml", ".eval", ".pb", ".binpb"}

// ReadFiles streams results from files, from folders, and from standard input for "-". A
// file that names no subject uses its own name. Suite files without a run id form one run.
// That run is named after the latest time in them, or else the latest modification time.
func ReadFiles(paths []string, o FileOptions, emit func(*result.Result) error) error {
	o.Now = o.now()
	set := &fileSet{FileOptions: o}
	defer set.removeCopies()
	for _, path := range paths {
		if err := set.list(path); err != nil {
			return err
		}
	}
	set.files = slices.DeleteFunc(set.files, set.hasSummaryFile)
	for _, f := range set.files {
		in := &input{Options: &set.Options, emit: emit}
		in.nameRun = func(own result.Time) string { return set.nameRun(f, own) }
		err := f.read(in)
		switch {
		case f.inFolder && errors.Is(err, ErrUnknown):
			set.note("%s was passed over: %v.", f.displayName, ErrUnknown)
		case err != nil:
			return fmt.Errorf("%s: %w", f.displayName, err)
		default:
			for _, note := range in.notes {
				set.note("%s %s.", f.displayName, note)
			}
		}
	}
	return nil
}

type file struct {
	path        string
	displayName string
	name        string
	modified    result.Time
	inFolder    bool
}

type fileSet struct {
	FileOptions
	files  []*file
	seen   map[string]bool
	copies []string
	run    string
}

func (s *fileSet) note(format string, args ...any) {
	if s.Note != nil {
		s.Note(fmt.Sprintf(format, args...))
	}
}

func (s *fileSet) list(path string) error {
	if path == "-" && s.Stdin != nil {
		return s.copyStream("standard input", s.Stdin)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return s.listFolder(path)
	case info.Mode().IsRegular():
		s.add(path, info, false)
		return nil
	}
	pipe, err := os.Open(path)
	if err != nil {
		return err
	}
	defer pipe.Close()
	return s.copyStream(path, pipe)
}

// add lists a file once, however many of the paths lead to it.
func (s *fileSet) add(path string, info fs.FileInfo, inFolder bool) {
	if s.seen[absolute(path)] {
		return
	}
	if s.seen == nil {
		s.seen = map[string]bool{}
	}
	s.seen[absolute(path)] = true
	s.files = append(s.files, &file{path: path, displayName: path, name: info.Name(), modified: result.At(info.ModTime()), inFolder: inFolder})
}

func absolute(path string) string {
	full, _ := filepath.Abs(path) // with no working directory, the path will do
	return cmp.Or(full, path)
}

// hasSummaryFile reports, with a warning, whether another file of the set holds the same results.
func (s *fileSet) hasSummaryFile(f *file) bool {
	summary := lmEvalSummaryOf(f.path)
	if summary == "" || !s.seen[absolute(summary)] {
		return false
	}
	s.note("%s was passed over: %s holds the same results.", f.displayName, filepath.Base(summary))
	return true
}

func (s *fileSet) listFolder(folder string) error {
	found := false
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
		hidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || !slices.Contains(extensions, filepath.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))) {
			return nil
		}
		path := filepath.Join(folder, name)
		info, err := os.Stat(path)
		if err == nil && info.Mode().IsRegular() {
			found = true
			s.add(path, info, true)
		}
		return err
	})
	if err == nil && !found {
		return fmt.Errorf("%s: the folder has no result files; expected names that end in %s", folder, strings.Join(extensions, ", "))
	}
	return err
}

// copyStream copies a pipe to a temporary file, since input is read more than once.
func (s *fileSet) copyStream(displayName string, stream io.Reader) error {
	temp, err := os.CreateTemp("", "qualm-input-")
	if err != nil {
		return fmt.Errorf("%s: %w", displayName, err)
	}
	s.copies = append(s.copies, temp.Name())
	_, err = io.Copy(temp, stream)
	if err = errors.Join(err, temp.Close()); err != nil {
		return fmt.Errorf("%s: %w", displayName, err)
	}
	s.files = append(s.files, &file{path: temp.Name(), displayName: displayName, modified: s.Now})
	return nil
}

func (s *fileSet) removeCopies() {
	for _, path := range s.copies {
		os.Remove(path)
	}
}

func (f *file) read(in *input) error {
	opened, err := os.Open(f.path)
	if err != nil {
		return err
	}
	defer opened.Close()
	info, err := opened.Stat()
	if err != nil {
		return err
	}
	in.name, in.data = f.name, io.NewSectionReader(opened, 0, info.Size())
	return in.read()
}

// nameRun names the run when the first file needs it. It looks at the start of
// the files still to come, so that their order does not change the name.
func (s *fileSet) nameRun(first *file, own result.Time) string {
	if s.run != "" {
		return s.run
	}
	modified := first.modified
	for _, f := range s.files[slices.Index(s.files, first)+1:] {
		peek := &input{Options: &s.Options, emit: func(*result.Result) error { return errStop }}
		peek.nameRun = func(t result.Time) string {
			own, modified = max(own, t), max(modified, f.modified)
			return "peek"
		}
		_ = f.read(peek) // a bad file is reported later, when it is read
	}
	s.run = runName(cmp.Or(own, modified))
	return s.run
}

// stem is a file's name without its extensions.
func stem(name string) string {
	short := strings.TrimSuffix(name, ".gz")
	short = strings.TrimSuffix(short, filepath.Ext(short))
	return cmp.Or(strings.TrimSuffix(short, ".junit"), name)
}
