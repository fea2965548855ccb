//! Copies of what a command is about to destroy, and bringing them back.
//!
//! A [`Keeper`] turns paths and git state into the records of one [`Loss`]. The store holds each
//! loss as a file of records, and the contents that those name once each. [`undo`] reverses a loss.

mod history;
mod keeper;
mod net;
mod objects;
mod progress;
mod prune;
mod record;
mod scope;
mod store;
pub mod undo;

pub use keeper::Keeper;
pub use record::Loss;
pub use scope::Disposable;
pub use store::{is_kept, losses};
