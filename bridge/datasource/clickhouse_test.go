package datasource

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	commoncfg "github.com/prometheus/common/config"

	"github.com/qualm/qualm/bridge/testenv"
	"github.com/qualm/qualm/rules/query"
)

const clickHouseConfig = `<yandex>
  <logger><console>1</console><level>warning</level></logger>
  <listen_host>127.0.0.1</listen_host><http_port>%s</http_port>
  <path>%s/</path><mark_cache_size>1000000</mark_cache_size><timezone>UTC</timezone>
  <profiles>
    <default/>
    <reader><readonly>1</readonly></reader>
    <lenient><max_rows_to_read>5</max_rows_to_read><read_overflow_mode>break</read_overflow_mode></lenient>
  </profiles>
  <quotas><default/></quotas>
  <users>%s</users>
</yandex>`

func startClickHouse(t *testing.T) (address string) {
	program, dir, address := testenv.Program(t, "clickhouse-server"), t.TempDir(), testenv.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	users := ""
	for name, password := range map[string]string{"default": "", "reader": "hunter2", "lenient": ""} {
		users += fmt.Sprintf("<%s><password>%s</password><networks><ip>127.0.0.1</ip></networks><profile>%[1]s</profile><quota>default</quota></%[1]s>", name, password)
	}
	config := testenv.WriteFile(t, dir, "config.xml", fmt.Sprintf(clickHouseConfig, port, dir, users))
	testenv.Start(t, testenv.Answers("http://"+address+"/ping"), program, "--config-file="+config)
	for _, statement := range []string{
		"CREATE DATABASE evals",
		"CREATE TABLE evals.n ENGINE = Log AS SELECT number AS n FROM system.numbers LIMIT 200000",
	} {
		response, err := http.Post("http://"+address, "text/plain", strings.NewReader(statement))
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Fatalf("%s: %s", statement, body)
		}
	}
	return address
}

func TestClickHouse(t *testing.T) {
	t.Parallel()
	address := startClickHouse(t)
	as := func(user string) *Client {
		return open(t, Config{Type: ClickHouse, URL: commoncfg.Secret("http://" + user + "@" + address), Database: "evals"})
	}
	for _, user := range []string{"default", "reader:hunter2"} {
		expect(t, as(user), map[string]string{
			"INSERT INTO n VALUES (1)": "error: readonly", "DROP TABLE n": "error: readonly", "SET readonly = 0": "error: readonly",
			"SELECT 1; DROP TABLE n": "error: Multi-statements",
		})
		expect(t, as(user), map[string]string{
			"SELECT count() AS metric_value FROM n;":                                            "{} 200000",
			"SELECT count() AS metric_value FROM (SELECT n FROM n GROUP BY n) -- a comment":     "{} 200000",
			"SELECT toString(n % 2) AS odd, sum(n) AS metric_value, 5 AS x FROM n GROUP BY odd": `{odd="0"} 9999900000; {odd="1"} 10000000000`,
			"SELECT 'a' AS severity, toFixedString('b', 3) AS `x.y`, today() AS day":            `{exported_severity="a", x_y="b"} null`,
			"SELECT nullIf('a', 'a') AS gone, nullIf(1, 1) AS metric_value":                     "{} null",
			"SELECT 0 / 0 AS metric_value":                                                      "{} null",
			"SELECT toString(n) AS id FROM n WHERE n > 1e9":                                     "",
			"SELECT toString(n) AS id FROM n LIMIT 10000":                                       "10000 rows",
			"SELECT toString(n) AS id FROM n LIMIT 10001":                                       "error: select fewer",
			"SELECT n AS metric_value FROM n LIMIT 2":                                           "error: several rows",
			"SELECT 'many' AS metric_value":                                                     "error: holds no number",
			"SELECT 1 FORMAT CSV":                                                               "error: no FORMAT clause",
			"SELECT nothing FROM n":                                                             "error: Unknown identifier",
		})
	}
	expect(t, as("default"), map[string]string{
		"SELECT 1 / 0 AS metric_value": "{} 1000000000000000",
		"SELECT toString(n) AS id FROM n SETTINGS max_result_rows = 5, result_overflow_mode = 'break'": "error: readonly",
	})
	expect(t, as("lenient"), map[string]string{"SELECT count() AS metric_value FROM n": "error: Limit for rows"})
	// Over a megabyte has gone out under a 200 by the time that this fails.
	expect(t, as("reader:hunter2"), map[string]string{"SELECT toString(n) AS id, throwIf(n = 199999) FROM n": "error: throwIf"})
	if got := ask(t, as("reader:hunter3"), "SELECT 1"); !strings.Contains(got, "Wrong password") || strings.Contains(got, "hunter") {
		t.Errorf("a wrong password gave %s", got)
	}
	if _, err := as("default").Ask(t.Context(), query.Spec{SQL: "SELECT 1 AS n WHERE 0", When: "value > 1"}); err == nil || !strings.Contains(err.Error(), valueColumn) {
		t.Errorf("`when` with no value gave %v", err)
	}
}
