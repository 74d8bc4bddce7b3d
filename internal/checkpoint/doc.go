// Package checkpoint manages the work directory in which a long job stores its
// completed chunks, either to resume from them or to share them between shards:
//
//	WORK/corank-work.json                 the job
//	WORK/stage1.0000000-0131072.piece     the records of one part of a stage
//	WORK/NAME.piece                       data on which all parts depend
//	WORK/NAME.corank-lock
//
// A chunk is written atomically, and holds the digest of its job. Locks only
// avoid duplicate work: without them, a chunk may be computed twice.
package checkpoint
