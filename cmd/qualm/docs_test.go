package main

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kingpin/v2"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/cmd/qualm/internal/config"
	"github.com/qualm/qualm/exporter/result"
)

const root = "../.."

// pages returns the text of the README and the manual, by path.
func pages(t *testing.T) map[string]string {
	texts := map[string]string{}
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".md" || strings.Contains(path, "testdata") {
			return err
		}
		text, err := os.ReadFile(path)
		texts[path] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

var codeBlock = regexp.MustCompile("(?ms)^ *```(.*?)\n(.*?)^ *```$\n?")

func configKeys() (keys []string) {
	for field := range reflect.TypeFor[config.Config]().Fields() {
		if field.IsExported() {
			keys = append(keys, field.Tag.Get("yaml"))
		}
	}
	return keys
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestDocsLinks(t *testing.T) {
	texts := pages(t)
	for path, text := range texts {
		for _, l := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if l[1] != "" {
				target = filepath.Join(filepath.Dir(path), l[1])
			}
			_, err := os.Stat(target)
			if err != nil || l[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(texts[target], -1), func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == l[2]
			}) {
				t.Errorf("%s: the link %s leads nowhere", path, l[0])
			}
		}
	}
}

func TestDocsNameEveryConfigKeyAndResultField(t *testing.T) {
	texts := pages(t)
	for page, names := range map[string][]string{"configuration.md": configKeys(), "results.md": result.Fields()} {
		for _, name := range names {
			if !strings.Contains(texts[filepath.Join(root, "docs", page)], "`"+name+"`") {
				t.Errorf("docs/%s does not name %s", page, name)
			}
		}
	}
}

// TestDocsCommandReference holds docs/commands.md against the flags; -update rewrites it.
func TestDocsCommandReference(t *testing.T) {
	var page strings.Builder
	page.WriteString("# Commands\n\nThis page is generated from the flags. Commands exit 0 on success, 1 on failure and 2 on wrong usage.\n")
	for _, command := range newCLI(nil, io.Discard, io.Discard).Model().Commands {
		fmt.Fprintf(&page, "\n## %s\n", command.Name)
		describe(&page, command)
	}
	path := filepath.Join(root, "docs", "commands.md")
	if *update {
		testenv.WriteFile(t, filepath.Dir(path), filepath.Base(path), page.String())
	}
	if pages(t)[path] != page.String() {
		t.Error("docs/commands.md is stale; run go test ./cmd/qualm -run Docs -update")
	}
}

func describe(page *strings.Builder, command *kingpin.CmdModel) {
	fmt.Fprintf(page, "\n`qualm %s`: %s\n", command.FullCommand, command.Help)
	if len(command.Flags)+len(command.Args) > 0 {
		page.WriteString("\n| | Default | Meaning |\n|---|---|---|\n")
	}
	row := func(name string, defaults []string, help, variable string) {
		if variable != "" {
			help += " Or `" + variable + "`."
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", name, strings.Join(defaults, " "), strings.ReplaceAll(help, "|", `\|`))
	}
	for _, arg := range command.Args {
		row("<"+arg.Name+">", arg.Default, arg.Help, arg.Envar)
	}
	for _, flag := range command.Flags {
		row("--"+flag.Name, flag.Default, flag.Help, flag.Envar)
	}
	for _, sub := range command.Commands {
		describe(page, sub)
	}
}
