// Package stored is what qualm writes of a project's state: the structs of a
// snapshot and of the archive, and the migration from earlier formats.
//
// Each struct here mirrors one that the engine works with, and is converted field by
// field, so the engine's can be renamed and rearranged freely. Every stored field has
// an explicit key or position. A key is never changed or used again. Structs that only
// snapshots hold have numbered keys. Those that the journal or the archive hold too keep
// the keys of format 1, since their old items are read for as long as they are kept.
//
// A snapshot keeps facts, such as incidents, streaks and pins, apart from what can be
// worked out again. The state of a kind of rule is opaque bytes with the kind's own
// version, and is rebuilt from stored results when that version changes.
//
// The journal's entries are engine.Entry. TestStoredSchema in the engine lists every stored field.
package stored
