// Package workertest tests the monitor runner and the source poller, each from a configuration file.
package workertest
