//! A stored world: records of JSON, in SQLite or in PostgreSQL. `docs/persistence.md` lists their sections.

mod error;
mod header;
mod migration;
#[cfg(feature = "postgres")]
pub(crate) mod postgres;
mod records;
mod sections;
mod sqlite;

pub use records::WorldRecords;
pub use sqlite::WorldFile;
