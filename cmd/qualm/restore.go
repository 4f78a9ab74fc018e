package main

import (
	"context"
	"fmt"
	"os"

	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

func restoreCommand(c *cli) {
	command := c.Command("restore", "Make a store from a backup. It needs no server.")
	path := command.Arg("file", "The backup, or - for standard input.").Required().String()
	dir := command.Flag("storage.path", "Directory of the new store, which must be empty or missing.").Default("data").String()
	var shared redisjournal.Options
	addRedisFlags(command, &shared, "Also put the store into this Redis, and make the directory its first replica's")
	c.on(command, func(ctx context.Context) error {
		backup := c.stdin
		if *path != "" { // kingpin passes a lone dash as ""
			file, err := os.Open(*path)
			if err != nil {
				return err
			}
			defer file.Close()
			backup = file
		}
		var err error
		flags := "--storage.path " + printable(*dir)
		if shared.URL == "" {
			err = disk.Restore(*dir, backup)
		} else {
			flags += " --redis.url URL"
			err = withRedis(ctx, shared, func(r *redisjournal.Store) error { return r.Restore(ctx, *dir, backup) })
		}
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(c.stdout, "Restored. Next: `qualm serve %s`, with the configuration that the server had.\n", flags)
		return err
	})
}
