package main

import (
	"context"

	"github.com/alecthomas/kingpin/v2"

	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

func addRedisFlags(command *kingpin.CmdClause, o *redisjournal.Options, purpose string) {
	command.Flag("redis.url", purpose+": redis://HOST:PORT, or rediss:// for TLS. Any node names a Cluster; ?master_name=NAME names a Sentinel, and addr=HOST:PORT adds more.").
		PlaceHolder("URL").StringVar(&o.URL)
	command.Flag("redis.password-file", "File with Redis's password.").PlaceHolder("FILE").StringVar(&o.PasswordFile)
	command.Flag("redis.tls.ca-file", "Certificates to trust for Redis, instead of the system's.").PlaceHolder("FILE").StringVar(&o.TLS.CAFile)
	command.Flag("redis.tls.cert-file", "Certificate to show to Redis.").PlaceHolder("FILE").StringVar(&o.TLS.CertFile)
	command.Flag("redis.tls.key-file", "Key of that certificate.").PlaceHolder("FILE").StringVar(&o.TLS.KeyFile)
	command.Flag("redis.tls.server-name", "Name in Redis's certificates, if not that of each address.").PlaceHolder("NAME").StringVar(&o.TLS.ServerName)
	command.Flag("redis.wait", "Whether a write waits for Redis's own replicas: auto (if it has any), always or never.").
		Default(string(redisjournal.WaitAuto)).EnumVar((*string)(&o.Wait), string(redisjournal.WaitAuto), string(redisjournal.WaitAlways), string(redisjournal.WaitNever))
}

func withRedis(ctx context.Context, o redisjournal.Options, use func(*redisjournal.Store) error) error {
	r, err := redisjournal.Connect(ctx, o)
	if err != nil {
		return err
	}
	defer r.Close()
	return use(r)
}
