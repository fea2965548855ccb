//! The tables of a rules file that configure guardsh rather than judge commands.

mod approval;
mod audit;
mod keep;
mod layers;

use serde::Deserialize;

pub use approval::*;
pub use audit::*;
pub use keep::*;
pub use layers::*;

/// The system's and the operator's tables, merged key by key. A project's file has no say here.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub approval: ApprovalSettings,
    pub audit: AuditSettings,
    pub keep: KeepSettings,
    pub layers: LayerSettings,
}

/// Path patterns, in which `~` is the operator's home folder.
#[derive(Debug)]
pub struct FloorGrants<'a> {
    /// Temporary folders, tool caches and harmless devices: every command may write here.
    pub writable: Vec<&'a str>,
    /// Keys and credentials: readable only where a verdict needs them.
    pub private: Vec<&'a str>,
}
