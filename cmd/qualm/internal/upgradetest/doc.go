// Package upgradetest checks that what a released qualm stored still opens, and
// that an installation can be upgraded while it runs. It sees qualm only from
// outside, so that it holds however the engine and its storage change.
//
// Each folder of testdata has the stores of one released format, the
// configuration that they were made with, and a transcript for each store: what
// the release answered when it opened the store, and what it did with further
// results and time. The tests play the transcripts against today's code.
//
// Those files are never written again. Where an answer changes on purpose, add
// it to intendedChanges in compare_test.go.
//
// To freeze a new format, copy qualm.yml and alertmanager.yml to a new folder,
// add to them and to story_test.go what the format has gained, and run:
//
//	./freeze.sh COMMIT format-2
package upgradetest
