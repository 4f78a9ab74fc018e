package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/qualm/qualm/bridge/journal"
	"github.com/qualm/qualm/bridge/journal/disk"
	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
)

func restoreRedisCommand(c *cli) {
	command := c.Command("restore-redis", "Give Redis back what it has lost, from the directory of a stopped replica.")
	dir := command.Flag("storage.path", "Directory of the replica.").Default("data").String()
	var shared redisjournal.Options
	addRedisFlags(command, &shared, "The Redis to restore")
	command.GetFlag("redis.url").Required()
	overwrite := command.Flag("overwrite", "Restore even if Redis has records that the replica lacks. They are removed.").Bool()
	c.on(command, func(ctx context.Context) error {
		if files, err := os.ReadDir(*dir); len(files) == 0 { // opening it would make a store
			return errors.Join(fmt.Errorf("%s has no store; give a replica's directory as --storage.path", printable(*dir)), err)
		}
		store, err := disk.Open(*dir, disk.Options{})
		if err != nil {
			return err
		}
		defer store.Close()
		var refilled []string
		err = withRedis(ctx, shared, func(r *redisjournal.Store) (err error) {
			refilled, err = r.Refill(ctx, store, *overwrite)
			return err
		})
		switch {
		case errors.Is(err, journal.ErrForked):
			return fmt.Errorf("%w. Nothing was changed. To keep this replica's, save Redis's with `qualm backup --redis.url URL FILE`, and add --overwrite. "+
				"To keep Redis's, move %s aside and start the replica with an empty directory", err, printable(*dir))
		case err != nil:
			return err
		case len(refilled) == 0:
			_, err = fmt.Fprintln(c.stdout, "Redis has all that this replica has. Nothing was changed.")
		default:
			_, err = fmt.Fprintf(c.stdout, "Restored %s. Next: do the same for the other replicas' directories, and then start them all.\n", strings.Join(refilled, ", "))
		}
		return err
	})
}
