//! The exit statuses that are guardsh's own, and not a command's.

/// Any error of guardsh's.
pub const FAILED: u8 = 2;
/// As bash gives it.
pub const SYNTAX_ERROR: u8 = 2;
/// Whatever is refused.
pub const REFUSED: u8 = 126;
