// Package disk keeps the journals, snapshots and archives of all projects in one directory:
//
//	VERSION  "qualm store 2\n"
//	RESTORED a random name for the restore that made the store, if one did
//	LOCK     held by the process that has the store open
//	LATEST   sealed: seq(8), name; the last acknowledged commit, never synced
//	RESERVE  empty, with blocks allocated for urgent writes on a full disk
//	db/      one Pebble database
//
// Numbers are big-endian, with their sizes in brackets. A name is a varint
// length and the bytes. Sealed bytes follow their length(4) and XXH3(8).
//
//	'a' day(4) name table(1) key          an archive item's value
//	'j' name time(8) last seq(8) chunk(4) one commit: a varint count, then a
//	                                      varint length and the bytes of each entry
//	'm' name                              the snapshot's manifest, sealed: seq(8),
//	                                      time(8), then kind(1) number(8) size(8)
//	                                      XXH3(8) for the state and each segment
//	'o' name                              a replica's: the origin(8) of the journal in Redis
//	'p' name                              a replica's: the time(8) from which it missed nothing
//	's' name kind(1) number(8) chunk(4)   a state (kind 0) or a segment (kind 1)
//
// Commits and parts of snapshots are cut into chunks of 256 KiB. A commit of no
// entries stands for the records before it that a replica has missed.
//
// A backup is "qualm backup 2\n" and a Zstandard stream with its checksum. That
// holds each key and value, each after its varint length, and then an empty key.
package disk
