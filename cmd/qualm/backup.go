package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/zstd"

	redisjournal "github.com/qualm/qualm/bridge/journal/redis"
	"github.com/qualm/qualm/cmd/qualm/internal/client"
)

// backupStart is how the first line of a backup of any version begins. A zstd stream follows that line.
const backupStart = "qualm backup "

func backupCommand(c *cli) {
	command := c.Command("backup", "Copy all that a running server has stored into one file.")
	flags := addClientFlags(command)
	var shared redisjournal.Options
	addRedisFlags(command, &shared, "Copy what this Redis has instead, which is every project but few raw results")
	path := command.Arg("file", "The file, or - for standard output. An earlier backup is replaced once the new one is whole.").Required().String()
	c.on(command, func(ctx context.Context) error {
		server, err := client.New(flags.Options)
		if err != nil {
			return err
		}
		download := func(w io.Writer) error { return downloadBackup(ctx, server, w) }
		if shared.URL != "" {
			download = func(w io.Writer) error {
				return withRedis(ctx, shared, func(r *redisjournal.Store) error { return r.Backup(ctx, w) })
			}
		}
		if *path == "" { // kingpin passes a lone dash as ""
			return download(c.stdout)
		}
		size, err := saveBackup(*path, download)
		if err != nil {
			return fmt.Errorf("no backup was made: %w", err)
		}
		if flags.json() {
			return printJSON(c.stdout, struct {
				File  string `json:"file"`
				Bytes int64  `json:"bytes"`
			}{*path, size})
		}
		_, err = fmt.Fprintf(c.stdout, "Wrote %s, %d bytes. It holds neither the configuration nor its secrets.\n", printable(*path), size)
		return err
	})
}

// downloadBackup checks the stream's own end and checksum, since a proxy can make a cut-off answer look whole.
func downloadBackup(ctx context.Context, server *client.Client, w io.Writer) error {
	body, err := server.Open(ctx, client.Request{Path: "backup"})
	if err != nil {
		return err
	}
	defer body.Close()
	stream := bufio.NewReader(io.TeeReader(body, w))
	if !isBackup(stream) {
		return client.Explain(body, errors.New("the answer is no backup; check --url"))
	}
	unpacked, err := zstd.NewReader(stream, zstd.WithDecoderConcurrency(1))
	if err != nil {
		return err
	}
	defer unpacked.Close()
	size, err := io.Copy(io.Discard, unpacked)
	if err == nil && size == 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return client.Explain(body, fmt.Errorf("the copy broke off: %w", err))
	}
	return nil
}

// isBackup reads the first line.
func isBackup(r *bufio.Reader) bool {
	line, err := r.ReadSlice('\n')
	return err == nil && bytes.HasPrefix(line, []byte(backupStart))
}

// saveBackup writes a temporary file, and renames it once it is complete and synced.
func saveBackup(path string, write func(io.Writer) error) (size int64, err error) {
	if err := checkReplaceable(path); err != nil {
		return 0, err
	}
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*.partial")
	if err != nil {
		return 0, err
	}
	defer os.Remove(file.Name())
	if err = write(file); err == nil {
		size, err = file.Seek(0, io.SeekCurrent)
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return 0, err
	}
	return size, os.Rename(file.Name(), path)
}

func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		if info.Size() == 0 || isBackup(bufio.NewReader(file)) {
			return nil
		}
	}
	return fmt.Errorf("%s exists and is no backup; name another file", printable(path))
}
