package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/incident"
	"github.com/qualm/qualm/cmd/qualm/internal/access"
)

func tokenCommand(c *cli) {
	command := c.Command("token", "Make a secret for a token. With a name and scopes, save it and print its lines for the configuration.")
	var token access.Token
	command.Arg("name", "Who holds the token. Timelines show this name.").StringVar(&token.Name)
	scopes := command.Flag("scopes", "What it may do, with commas: "+strings.Join(access.ScopeNames(), ", ")+".").Strings()
	projects := command.Flag("projects", "Which projects it sees, with commas. Needed where there are several.").Strings()
	file := command.Flag("file", "New file for the secret. By default NAME.token.").String()
	c.on(command, func(context.Context) error {
		secret := access.NewSecret()
		if token.Name == "" && len(*scopes)+len(*projects)+len(*file) == 0 {
			_, err := fmt.Fprintln(c.stdout, secret)
			return err
		}
		token.Secret, token.Scopes, token.Projects = commoncfg.Secret(secret), splitCommas[access.Scope](*scopes), splitCommas[string](*projects)
		checked := token // Validate fills in the projects
		known := token.Projects
		if known == nil {
			known = []string{incident.DefaultProject}
		}
		if err := checked.Validate(known, nil); err != nil {
			return &exitError{usageStatus, fmt.Errorf("%s: %s", err.Field, err.Problem)}
		}
		if *file == "" && filepath.Base(token.Name) != token.Name {
			return &exitError{usageStatus, errors.New("that name is no file name; choose a file with --file")}
		}
		token.Secret, token.SecretFile = "", cmp.Or(*file, token.Name+".token")
		if err := saveSecret(token.SecretFile, secret); err != nil {
			return err
		}
		fmt.Fprintf(c.stderr, "Wrote the secret to %s. Add this to the configuration, whose folder its path starts from, and reload:\n", printable(token.SecretFile))
		lines := yaml.NewEncoder(c.stdout)
		lines.SetIndent(2)
		return cmp.Or(lines.Encode(map[string][]access.Token{"tokens": {token}}), lines.Close())
	})
}

func splitCommas[Word ~string](lists []string) (words []Word) {
	for word := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		word = strings.TrimSpace(word)
		if word != "" {
			words = append(words, Word(word))
		}
	}
	return words
}

func saveSecret(path, secret string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and is left as it is; to rotate its token, add a line with `qualm token >> FILE`", printable(path))
	} else if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, secret)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}
