//! One simple command, after expansion.

use super::{Env, Past, Word};

/// A segment's position in [`Verdict::segments`](super::Verdict::segments).
pub type SegmentId = usize;

#[derive(Clone, Debug, Default)]
pub struct Segment {
    /// Empty for bare assignments, and for the redirections of a compound command.
    pub argv: Vec<Word>,
    pub kind: SegmentKind,
    /// Absolute, as `$PWD` spells it.
    pub cwd: Word,
    /// The assignments that are written on this command. `env` already reflects them.
    pub assignments: Vec<(Vec<u8>, Word)>,
    pub env: Env,
    /// The files that the shell opens for this command, in order.
    pub redirections: Vec<Redirection>,
    pub stdin: Input,
    /// What other descriptors hold: `3<<END`, and each `<(...)` that is named as `/dev/fd/N`.
    pub descriptors: Vec<(u32, Input)>,
    pub stdout: Output,
    /// `set -x` prints this command's words to the caller.
    pub traced: bool,
    /// It comes from a script that was on disk before the command began.
    pub on_disk: bool,
    pub past: Past,
}

#[derive(Clone, Debug, Default)]
pub enum SegmentKind {
    /// A program that the shell looks up and starts.
    #[default]
    Program,
    /// The shell carries it out itself: a builtin, a function call or no command at all.
    Internal { prints: Word },
}

#[derive(Clone, Debug)]
pub struct Redirection {
    pub access: Access,
    pub path: Word,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Truncate,
    Append,
    ReadWrite,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Input {
    /// Whatever the caller of guardsh supplied.
    #[default]
    Caller,
    /// A pipe, a here-document or a here-string.
    Data(Word),
    /// A file, by its absolute path.
    File(Word),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Output {
    /// The agent reads it, on standard output or standard error.
    #[default]
    Caller,
    /// A pipe or a substitution: the evaluator passes it on.
    Captured,
    /// Appended to a file that a redirection opened, by its absolute path.
    File(Word),
    Closed,
}
