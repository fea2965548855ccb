//! The vocabulary that every other module shares. Nothing here does I/O.

mod class;
mod effect;
mod env;
mod origin;
mod past;
pub mod paths;
pub mod pattern;
mod repository;
mod request;
mod search;
pub mod secret;
mod segment;
pub mod settings;
pub mod status;
pub mod table;
mod taint;
pub mod text;
mod verdict;
mod word;
mod world;

pub use class::{Decision, Loss, Place};
pub use effect::{Effect, Target};
pub use env::Env;
pub use origin::Origin;
pub use past::{Fate, Past};
pub use repository::{Change, ChangeKind, Repository};
pub use request::{Request, Script, SecretVariable, Situation};
pub use search::{Expression, Filter, Search};
pub use segment::{Access, Input, Output, Redirection, Segment, SegmentId, SegmentKind};
pub use taint::{Processes, Taint};
pub use verdict::{Finding, Keep, Needs, Source, Verdict};
pub use word::{Part, Unknown, Word};
pub use world::{Entry, FileKind, World};

/// The most shell text that is judged; more is denied under the rule `limit`.
pub const MAX_TEXT: usize = 4 << 20;
/// The deepest nesting that is judged; more is denied under the rule `limit`.
pub const MAX_DEPTH: usize = 64;
