//! The built-in rules, as the build script compiled them.

use std::error::Error;

use super::schema::{Policy, Tool};

include!(concat!(env!("OUT_DIR"), "/index.rs"));

const POLICY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/policy.bin"));
const TOOLS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/tools.bin"));

pub fn policy() -> Result<Policy, impl Error> {
    postcard::from_bytes(POLICY)
}

/// The tool with this name or alias.
pub fn tool(name: &str) -> Option<Tool> {
    let found = INDEX.binary_search_by(|entry| name_of(entry).cmp(name)).ok()?;
    let &(_, _, start) = INDEX.get(found)?;
    postcard::from_bytes(TOOLS.get(start as usize..)?).ok()
}

pub fn tool_names() -> impl Iterator<Item = &'static str> {
    INDEX.iter().map(name_of)
}

fn name_of(&(start, length, _): &(u16, u8, u32)) -> &'static str {
    NAMES.get(usize::from(start)..usize::from(start) + usize::from(length)).unwrap_or_default()
}
