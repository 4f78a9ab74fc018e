package alertmanager

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
)

var (
	yamlLine     = regexp.MustCompile(`(?s)^yaml: (?:unmarshal errors:\s+)?line (\d+): ([^\n]*)`)
	unknownField = regexp.MustCompile(`field (\S+) not found in type \S+`)
	quotedName   = regexp.MustCompile(`"([^"]+)"`)
	quotedURL    = regexp.MustCompile(`parse "(?:[^"\\]|\\.)*"|\w+://\S+`)
)

// fixes pairs common errors in a new alertmanager.yml with what to do about them.
var fixes = [][2]string{
	{"undefined receiver", "add it under receivers, or correct the name"},
	{"no route", "add a route with a receiver; qualm init writes an example"},
	{"unsupported scheme", "begin the URL with https://"},
	{"SMTP smarthost", "set global.smtp_smarthost to your mail server's host:port"},
	{"SMTP from", "set global.smtp_from to the sender's address"},
	{"no Slack API URL", "set api_url to the URL of a Slack incoming webhook"},
}

// explainConfigError adds the file, line and fix to one of Alertmanager's errors.
func explainConfigError(path string, err error) error {
	content, readErr := os.ReadFile(path)
	if errors.Is(readErr, fs.ErrNotExist) {
		return fmt.Errorf("alerting.config_file: %s does not exist; correct the path, or let qualm init write the file", path)
	}
	where, text := path, quotedURL.ReplaceAllString(err.Error(), "a URL")
	if found := yamlLine.FindStringSubmatch(text); found != nil {
		where, text = path+":"+found[1], unknownField.ReplaceAllString(found[2], `unknown key "$1"; check its spelling and indentation`)
	} else if name := quotedName.FindStringSubmatch(text); name != nil {
		where += lineOf(string(content), name[1])
	}
	for _, fix := range fixes {
		if strings.Contains(text, fix[0]) {
			text += "; " + fix[1]
		}
	}
	return fmt.Errorf("%s: %s", where, text)
}

// lineOf returns ":N" for the first line that has the name as a value, or "".
func lineOf(content, name string) string {
	at := regexp.MustCompile(`(?m)^[^#\n]*([:-] +\[?['"]?|template ")` + regexp.QuoteMeta(name) + `\s*(['",\]}#]|$)`).FindStringIndex(content)
	if at == nil {
		return ""
	}
	return fmt.Sprintf(":%d", 1+strings.Count(content[:at[0]], "\n"))
}
