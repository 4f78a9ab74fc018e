package config

import (
	_ "embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/qualm/qualm/bridge/alertmanager"
)

//go:embed starter.yml
var starterText string

const starterAlerting = `
alerting:
  # Routes and receivers for the Alertmanager that is built in.
  config_file: alertmanager.yml
  # Or use your own instead:
  # alertmanagers: [{url: "http://localhost:9093"}]
`

// Starter returns the configuration of a server that was given none.
func Starter() (*Config, error) { return Parse("the starter configuration", []byte(starterText)) }

// File is a file to write.
type File struct {
	Name, Text string
	Mode       fs.FileMode
}

// StarterFiles returns what `qualm init` writes, qualm.yml first.
func StarterFiles(receivers alertmanager.Starter) ([]File, error) {
	routes, err := receivers.Text()
	return []File{
		{"qualm.yml", starterText + starterAlerting, 0o644},
		{"alertmanager.yml", routes, 0o600}, // a receiver's URL is a secret
		{alertmanager.TemplateFile, alertmanager.Templates(), 0o644},
	}, err
}

// Write writes the files into a directory, unless any of them is there already.
func Write(dir string, files []File) error {
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s exists, so nothing was written; move it away, or name another directory", path)
		}
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.WriteFile(filepath.Join(dir, file.Name), []byte(file.Text), file.Mode); err != nil {
			return err
		}
	}
	return nil
}
