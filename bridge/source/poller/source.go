package poller

import (
	"errors"
	"os"
	"strings"

	commoncfg "github.com/prometheus/common/config"
	"github.com/prometheus/common/model"

	"github.com/qualm/qualm/bridge/worker"
)

// Source is another system that is polled for scores.
type Source struct {
	Type          string              `yaml:"type"`
	Name          string              `yaml:"name"`
	Project       string              `yaml:"project"`
	URL           string              `yaml:"url"`
	PublicKey     string              `yaml:"public_key"`
	SecretKey     commoncfg.Secret    `yaml:"secret_key"`
	SecretKeyFile string              `yaml:"secret_key_file"`
	TLSConfig     commoncfg.TLSConfig `yaml:"tls_config"`
	// Backfill is never nil once loaded.
	Backfill *model.Duration `yaml:"backfill"`
	Interval model.Duration  `yaml:"interval"`

	worker.Overrides `yaml:",inline"`
	Env              string `yaml:"env"`
}

// Secret reads the secret key, so that a new one needs no reload.
func (s *Source) Secret() (string, error) {
	data, err := []byte(s.SecretKey), error(nil)
	if s.SecretKeyFile != "" {
		data, err = os.ReadFile(s.SecretKeyFile)
	}
	secret := strings.TrimSpace(string(data))
	if secret == "" && err == nil {
		err = errors.New("it is empty; put Langfuse's secret key there")
	}
	return secret, err
}
