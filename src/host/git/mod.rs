//! Git repositories, read without running anything that they control.

mod layout;
mod program;
mod recollection;
mod repository;
mod status;

pub use layout::{Layout, top_level};
pub use program::{Git, fields};
pub use recollection::Recollection;
pub use repository::GitRepository;
