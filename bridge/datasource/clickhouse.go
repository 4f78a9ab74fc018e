package datasource

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/qualm/qualm/rules/query"
)

const valueColumn = "metric_value"

// settings make the server refuse writes and enforce the limits. They also turn a truncated result
// into an error, whatever the user's profile says.
var settings = map[string]string{
	"readonly":           "1",
	"max_execution_time": strconv.Itoa(int(timeout.Seconds())),
	"max_result_rows":    strconv.Itoa(query.MaxRows),
	"max_result_bytes":   strconv.Itoa(maxBytes),

	"result_overflow_mode":    "throw",
	"timeout_overflow_mode":   "throw",
	"read_overflow_mode":      "throw",
	"group_by_overflow_mode":  "throw",
	"skip_unavailable_shards": "0",

	"output_format_json_quote_denormals": "1", // or an infinity would be null
}

// exception is an error that ClickHouse reported.
type exception struct{ code, text string }

func (e *exception) Error() string { return "ClickHouse error " + e.code + ": " + e.text }

const (
	codeReadOnly = "164"
	codeTooMany  = "396"
)

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*exception](err)
	return ok && e.code == code
}

func (c *Client) queryClickHouse(ctx context.Context, spec query.Spec) ([]query.Row, error) {
	answer, err := c.execute(ctx, http.MethodPost, spec.SQL)
	if hasCode(err, codeReadOnly) && c.refusesSettings(ctx) { // a GET is read-only without any setting
		answer, err = c.execute(ctx, http.MethodGet, spec.SQL)
	}
	if hasCode(err, codeTooMany) {
		err = fmt.Errorf("%w; aggregate, or select fewer rows", err)
	}
	if err != nil {
		return nil, err
	}
	return answer.rows(spec.When != "")
}

// refusesSettings reports whether the user's profile is already read-only, and so forbids changing
// settings.
func (c *Client) refusesSettings(ctx context.Context) bool {
	_, err := c.execute(ctx, http.MethodPost, "SELECT 1")
	return hasCode(err, codeReadOnly)
}

func (c *Client) newRequest(ctx context.Context, method, sql string) (*http.Request, error) {
	address, parameters := *c.address, c.address.Query()
	parameters.Set("default_format", "JSONCompact")
	if c.config.Database != "" {
		parameters.Set("database", c.config.Database)
	}
	var body io.Reader
	if method == http.MethodGet {
		parameters.Set("query", sql)
	} else {
		body = strings.NewReader(sql)
		for name, value := range settings {
			parameters.Set(name, value)
		}
	}
	address.RawQuery = parameters.Encode()
	return http.NewRequestWithContext(ctx, method, address.String(), body)
}

// table is a response in the format JSONCompact.
type table struct {
	Meta      []column            `json:"meta"`
	Data      [][]json.RawMessage `json:"data"`
	Rows      *int                `json:"rows"` // comes last, so it shows that the response is complete
	Exception string              `json:"exception"`
}

type column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func (c *Client) execute(ctx context.Context, method, sql string) (*table, error) {
	request, err := c.newRequest(ctx, method, sql)
	if err != nil {
		return nil, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var t table
	// An error that occurs after the first rows is sent after them, with status 200.
	if json.Unmarshal(body, &t) == nil && t.Exception != "" {
		body = []byte(t.Exception)
	} else if err == nil && response.StatusCode == http.StatusOK && t.Meta != nil && t.Rows != nil && *t.Rows == len(t.Data) {
		return &t, nil
	}
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, err
	}
	// Report only ClickHouse's own exception. Other text may come from a proxy and echo the password.
	switch found := exceptionText.FindSubmatch(body); {
	case found != nil:
		return nil, &exception{string(found[1]), strings.TrimSuffix(strings.TrimSpace(string(found[2])), ", e.what() = DB::Exception")}
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the datasource answered with HTTP status %d; check its url and credentials", response.StatusCode)
	}
	return nil, errors.New("the answer is not a whole table; write one SELECT with no FORMAT clause, and check the datasource's url")
}

var (
	exceptionText = regexp.MustCompile(`(?s)Code: (\d+)[.,] (?:e\.displayText\(\) = )?DB::\w+: (.*)`)
	textType      = regexp.MustCompile(`^((Nullable|LowCardinality)\()*(String|FixedString|Enum|UUID|IPv[46])`)
	asNumber      = strings.NewReplacer("-nan", "nan", "true", "1", "false", "0")
)

func (t *table) rows(needsValue bool) ([]query.Row, error) {
	valueAt := slices.IndexFunc(t.Meta, func(c column) bool { return c.Name == valueColumn })
	if valueAt < 0 && needsValue {
		return nil, fmt.Errorf("`when` needs a column named %s; select the number AS %[1]s", valueColumn)
	}
	var labelsAt []int
	for i, c := range t.Meta {
		if i != valueAt && textType.MatchString(c.Type) {
			labelsAt = append(labelsAt, i)
		}
	}
	rows := make([]query.Row, len(t.Data))
	for i, cells := range t.Data {
		if len(cells) != len(t.Meta) {
			return nil, errors.New("the answer's rows do not fit its columns; check the datasource's url")
		}
		for _, at := range labelsAt {
			rows[i].Labels.Set(t.Meta[at].Name, strings.TrimRight(textOf(cells[at]), "\x00")) // NUL pads a FixedString
		}
		if valueAt < 0 || string(cells[valueAt]) == "null" {
			continue
		}
		value, err := strconv.ParseFloat(asNumber.Replace(textOf(cells[valueAt])), 64) // 64-bit integers come in quotes
		if err != nil {
			return nil, fmt.Errorf("%s is a %s that holds no number; convert it, as with toFloat64()", valueColumn, t.Meta[valueAt].Type)
		}
		rows[i].Value = valueOf(value)
	}
	return rows, nil
}

// textOf returns a cell without its quotes. Null is empty.
func textOf(cell json.RawMessage) (text string) {
	if json.Unmarshal(cell, &text) != nil {
		return string(cell)
	}
	return text
}
