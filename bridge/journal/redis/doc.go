// Package redisjournal shares journals between replicas through Redis, and elects
// one replica per journal with a lease. Each replica mirrors the records to its disk.
//
// "Replica" means a qualm replica here, except in replication.go and info.go, which
// are about Redis's own replicas.
//
// A journal's keys start with "qualm:{NAME}:", and so share a slot of a Cluster.
//
//	head       a hash: the last commit, the manifest, and how far the log is trimmed
//	log        a stream of sealed commits, each under the number of its last record
//	parts      a hash of the snapshot's chunks
//	kept       a hash of the archive's items that are kept Forever, sealed
//	pauses     a list of pairs of times, between which the journal has no commit
//	lease      the holder's token; it expires
//	attended   there while any replica claims the lease: the newest format that the last one knows
//	older      there while a replica claims it that does not know the newest format
//	writer:ID  the outcome of a writer's last commit, in case it is sent again
package redisjournal
