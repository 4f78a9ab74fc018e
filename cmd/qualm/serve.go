package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/alecthomas/kingpin/v2"
	"github.com/prometheus/common/model"
	"github.com/prometheus/common/promslog"
	"github.com/prometheus/common/version"

	"github.com/qualm/qualm/bridge/engine"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/cmd/qualm/internal/server"
)

const (
	defaultListenAddress = "127.0.0.1:9783"
	defaultConfigFile    = "qualm.yml"
	minRetention         = time.Hour
)

func serveCommand(c *cli) {
	command := c.Command("serve", "Run the server.")
	var o server.Options
	var retention model.Duration
	command.Flag("config.file", "Configuration file. By default qualm.yml, if the working directory has one. With none, a new store gets the starter rules.").
		PlaceHolder("FILE").StringVar(&o.ConfigFile)
	command.Flag("storage.path", "Directory of the store.").Default("data").StringVar(&o.StoragePath)
	command.Flag("storage.retention.time", "How long results, runs and steps are kept. Incidents are kept for ever.").Default("35d").SetValue(&retention)
	size := command.Flag("storage.retention.size", "Size above which the oldest results are removed, such as 10GB. 0 is no limit.").Default("0").Bytes()
	command.Flag("storage.max-series", "Most series in a project.").Default(strconv.Itoa(engine.DefaultMaxSeries)).IntVar(&o.MaxSeries)
	addRedisFlags(command, &o.Redis, "Run as one of several replicas that share this Redis")
	command.Flag("redis.lease", "How long a replica that has died keeps the others from acting.").Default(redisjournal.DefaultLease.String()).DurationVar(&o.Redis.Lease)
	command.Flag("project", "Serve only this project, and answer 421 for the others. Repeatable.").PlaceHolder("NAME").StringsVar(&o.Projects)
	command.Flag("web.listen-address", "Address to listen on. Any but loopback needs tokens.").Default(defaultListenAddress).StringVar(&o.ListenAddress)
	command.Flag("web.external-url", "URL under which people reach qualm, for the links in alerts.").PlaceHolder("URL").StringVar(&o.ExternalURL)
	command.Flag("web.route-prefix", "Path under which requests arrive. By default that of --web.external-url.").PlaceHolder("PATH").StringVar(&o.RoutePrefix)
	command.Flag("web.config.file", "File that turns on TLS, in exporter-toolkit's format.").PlaceHolder("FILE").StringVar(&o.WebConfigFile)
	command.Flag("web.insecure-no-auth", "Listen beyond loopback, under any host name, with no tokens.").BoolVar(&o.InsecureNoAuth)
	command.Flag("web.enable-lifecycle", "Allow POST /-/reload.").BoolVar(&o.EnableLifecycle)
	logging := addLogFlags(command, "info")
	c.on(command, func(ctx context.Context) error {
		o.RetentionTime, o.RetentionSize = time.Duration(retention), int64(*size)
		if o.RetentionTime < minRetention || o.MaxSeries < 1 || o.Redis.Lease < time.Second {
			return &exitError{usageStatus, errors.New("--storage.retention.time must be at least 1h, --storage.max-series at least 1, and --redis.lease at least 1s")}
		}
		if _, err := os.Stat(defaultConfigFile); o.ConfigFile == "" && err == nil {
			o.ConfigFile = defaultConfigFile
		}
		logging.Writer = c.stderr
		o.Logger = promslog.New(logging)
		return serve(ctx, o)
	})
}

func addLogFlags(command *kingpin.CmdClause, level string) *promslog.Config {
	logging := &promslog.Config{Level: promslog.NewLevel(), Format: promslog.NewFormat()}
	command.Flag("log.level", "Least level to log: debug, info, warn or error.").Default(level).SetValue(logging.Level)
	command.Flag("log.format", "Format of the log: logfmt or json.").Default("logfmt").SetValue(logging.Format)
	return logging
}

func serve(ctx context.Context, o server.Options) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP) // before the start, during which one would otherwise end the process
	defer signal.Stop(hangups)
	o.Logger.Info("Starting qualm", "version", version.Info(), "config", o.ConfigFile, "storage", o.StoragePath)
	limitMemory(o.Logger)
	s, err := server.Start(ctx, o)
	if err != nil {
		return err
	}
	for {
		select {
		case <-hangups:
			_ = s.Reload(ctx) // it logs its outcome
		case err := <-s.Failed():
			return errors.Join(err, s.Close())
		case <-ctx.Done():
			o.Logger.Info("Stopping")
			return s.Close()
		}
	}
}
