package alertmanager

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"github.com/prometheus/alertmanager/config"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"go.yaml.in/yaml/v3"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/testenv"
)

// examples returns the manual's code blocks in one language.
func examples(t testing.TB, language string) (blocks []string) {
	page, err := os.ReadFile("../../docs/notifications.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, found := range regexp.MustCompile("(?s)```"+language+"\r?\n(.*?)```").FindAllSubmatch(page, -1) {
		blocks = append(blocks, string(found[1]))
	}
	if len(blocks) == 0 {
		t.Fatalf("the manual has no %s", language)
	}
	return blocks
}

func validate(t testing.TB, qualmYML, alertmanagerYML string) (dir string, err error) {
	dir = t.TempDir()
	testenv.WriteFile(t, dir, "alertmanager.yml", alertmanagerYML)
	testenv.WriteFile(t, dir, "hook.key", "key")
	testenv.WriteFile(t, dir, "empty", "\n")
	testenv.WriteFile(t, dir, "bad.tmpl", "\n{{ if }}")
	var file struct {
		Alerting struct {
			Config `yaml:",inline"`
			Others map[string]yaml.Node `yaml:",inline"` // the server's own keys, which its tests check
		}
	}
	strict := yaml.NewDecoder(strings.NewReader(qualmYML))
	strict.KnownFields(true)
	if err := strict.Decode(&file); err != nil {
		t.Fatal(err)
	}
	file.Alerting.SetDirectory(dir)
	return dir, file.Alerting.Validate()
}

func TestTheDocsExamples(t *testing.T) {
	t.Parallel()
	file := starter(t, Starter{})
	for _, example := range examples(t, "yaml") {
		if _, err := validate(t, example, file); err != nil {
			t.Errorf("%v, in:\n%s", err, example)
		}
	}
}

func TestBadConfigurationsSayWhereAndHowToFix(t *testing.T) {
	const embedded, good = "config_file: alertmanager.yml", "route:\n  receiver: team\nreceivers:\n  - name: team\n"
	for _, c := range []struct{ alerting, file, want string }{
		{"config_file: gone.yml", "", "alerting.config_file: gone.yml does not exist; correct the path, or let qualm init write the file"},
		{embedded, "", "alertmanager.yml: no route provided in config; add a route with a receiver; qualm init writes an example"},
		{embedded, good + "    slack_config: []\n", `alertmanager.yml:5: unknown key "slack_config"; check its spelling and indentation`},
		{embedded, "route:\n\treceiver: x\n", "alertmanager.yml:2: found character that cannot start any token"},
		{embedded, strings.Replace(good, "team", "taem", 1), `alertmanager.yml:2: undefined receiver "taem" used in route; add it under receivers, or correct the name`},
		{embedded, good + "    slack_configs: [{api_url: 'https://a b/s3cret'}]\n", `alertmanager.yml: a URL: invalid character " " in host name`},
		{embedded, good + "    email_configs: [{to: a@example.org}]\n", "alertmanager.yml: no global SMTP smarthost set; set global.smtp_smarthost to your mail server's host:port"},
		{embedded, good + "templates: [bad.tmpl]\n", "alertmanager.yml: template: bad.tmpl:2: missing value for if"},
		{embedded, good + "    slack_configs:\n      - api_url: https://example.org\n        text: '{{ template \"mine\" . }}'\n", `alertmanager.yml:7: no template is named "mine"; define it in a file listed under templates`},
		{embedded + ", alertmanagers: [{url: 'http://am'}]", good, "alerting has both config_file and alertmanagers; keep config_file for the embedded Alertmanager, or alertmanagers for your own"},
		{"alertmanagers: [{url: 'am:9093'}]", "", "alerting.alertmanagers[0]: the URL must begin with http:// or https:// and name a host"},
		{"alertmanagers: [{url: 'http://am'}], disabled_channels: [slack]", "", "alerting.disabled_channels: qualm cannot switch off slack in an external Alertmanager; remove it here and add a silence there"},
		{"disabled_channels: [slak]", "", `alerting.disabled_channels: "slak" is no channel; did you mean "slack"?`},
		{"webhooks: [{receiver: team}]", "", "alerting.webhooks needs an Alertmanager to route to it; add config_file or alertmanagers"},
		{embedded + ", webhooks: [{receiver: taem}]", good, `alerting.webhooks[0]: config_file has no receiver "taem"; add it there, or did you mean "team"?`},
		{embedded + ", webhooks: [{receiver: team, url: 'http://x'}]", good, "alerting.webhooks[0]: set exactly one of secret and secret_file"},
		{embedded + ", webhooks: [{receiver: team, url: 'http://x', secret_file: empty}]", good, "alerting.webhooks[0]: secret_file: empty is empty; write the secret into it"},
	} {
		dir, err := validate(t, "alerting: {"+c.alerting+"}", c.file)
		if err == nil || strings.ReplaceAll(err.Error(), dir+string(filepath.Separator), "") != c.want {
			t.Errorf("got  %v\nwant %s", err, c.want)
		}
	}
	if _, err := validate(t, "alerting: {"+embedded+"}", "\ufeff"+strings.ReplaceAll(good, "\n", "\r\n")); err != nil {
		t.Errorf("a file saved on Windows: %v", err)
	}
}

func TestTheStarterQuotesItsValues(t *testing.T) {
	s := Starter{Slack: `https://example.org/a'b?x="y"&z=[[1]]`, Webhook: "https://example.org/?{{x}}: #a", Email: `"O'Neil: #1" <o@example.org>`}
	loaded, err := config.Load(starter(t, s))
	if err != nil {
		t.Fatal(err)
	}
	team := loaded.Receivers[0]
	got := Starter{Slack: team.SlackConfigs[0].APIURL.String(), Webhook: string(team.WebhookConfigs[0].URL), Email: team.EmailConfigs[0].To}
	s.Webhook = "https://example.org/?%7B%7Bx%7D%7D: #a"
	if got != s {
		t.Errorf("got %+v", got)
	}
	for _, bad := range []Starter{{Slack: "hooks.slack.com/x"}, {Webhook: "http://a\nroute: x"}, {Email: "nobody"}, {Email: "{{.x}}@example.org"}} {
		if _, err := bad.Text(); err == nil {
			t.Errorf("%+v was taken", bad)
		}
	}
}

func TestMetricsExistAtZeroAndAreClean(t *testing.T) {
	r := newRig(t)
	r.embed(starter(t, Starter{Slack: "http://127.0.0.1:1/"}))
	scrape := httptest.NewRecorder()
	promhttp.HandlerFor(r.registry, promhttp.HandlerOpts{}).ServeHTTP(scrape, httptest.NewRequest(http.MethodGet, "/", nil))
	contains(t, scrape.Body.String(), `qualm_notifications_total{channel="slack",status="failed"} 0`, "qualm_notifications_pending 0")
	lint := exec.Command(testenv.Program(t, "promtool"), "check", "metrics")
	lint.Stdin = scrape.Body
	if output, err := lint.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

func TestANewerJournalIsRefused(t *testing.T) {
	r := newRig(t)
	data, _ := cbor.Marshal(storeRecord{Version: formatVersion + 1})
	r.records = []journal.Record{{Seq: 1, Data: data}}
	if _, err := New(context.Background(), Options{Journal: r}); err == nil || !strings.Contains(err.Error(), "run a newer qualm") {
		t.Errorf("got %v", err)
	}
}
