//! The real machine: its files and repositories, guardsh's folders, and who the agent is.

mod caller;
pub mod disk;
mod folders;
pub mod git;
mod ledger;
mod machine;
pub mod redact;
mod session;
pub mod taint;
mod users;

pub use caller::Agent;
pub use folders::{Folders, RulesFiles};
pub use machine::Machine;
pub use redact::Redactor;
pub use session::{Charter, Choices, Session, current_directory};

use std::path::Path;

use sha2::{Digest, Sha256};

use crate::model::{paths, text};

/// A path as a message may show it.
pub fn shown(path: &Path) -> String {
    text::visible(paths::as_bytes(path))
}

/// Sixteen hexadecimal digits that stand for `parts`, and are safe as a file's name.
pub fn short_name(parts: &[&[u8]]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        hash.update([0]);
    }
    hex::encode(hash.finalize().get(..8).unwrap_or_default())
}
