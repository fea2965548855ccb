//! What the evaluator needs from its caller, and what it gives back.

use std::path::Path;

use super::Budget;
use crate::model::{SecretVariable, Segment, SegmentId, Word, World};

/// A shell process that is about to start.
#[derive(Clone, Debug, Default)]
pub struct Shell {
    /// Parts of it may be unknown, as in `bash -c "cd $(tool) && make"`.
    pub code: Word,
    /// Restores the state of a long-lived shell before `code`. The runner is told nothing of it.
    pub prelude: Vec<u8>,
    pub secret_variables: Vec<SecretVariable>,
    /// `$0`, `$1` and so on. May be empty.
    pub arguments: Vec<Word>,
    /// The options that are on, by their long names in `set -o` and `shopt`.
    pub options: Vec<String>,
    /// The file that `code` was read from, for `$BASH_SOURCE`.
    pub file: Option<Word>,
    /// The process as it starts: its folder, environment, streams and past are inherited, and
    /// `on_disk` says whether `code` is.
    pub process: Segment,
}

/// Stands in for the operating system. It may call [`evaluate`](super::evaluate) again.
pub trait Runner {
    /// The machine, as the segments so far have left it.
    fn world(&self) -> &dyn World;
    fn budget(&mut self) -> &mut Budget;
    /// Called for every simple command that might run, in order, builtins included.
    fn run(&mut self, segment: Segment) -> Outcome;
    /// A file's contents, for `source`, `read` and `$(<file)`, and whether they were on disk
    /// before the command began. `None` if there is no such file, nor could there be by now.
    fn contents(&mut self, path: &Path) -> Option<(Word, bool)>;
    /// Whether a program whose writes are not known has run, so that any path may exist by now.
    fn files_may_have_appeared(&self) -> bool;
    /// How sure it is that `path`, which the world shows and which has no links in it, is there.
    fn presence(&self, path: &Path) -> Presence;
    fn report(&mut self, problem: Problem);
    /// Called as a shell that has a prelude ends.
    fn leave(&mut self, _: Vec<SecretVariable>) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// It was there before the command began, and nothing is expected to have removed it.
    Intact,
    /// A segment made it, or one whose effects are not known has run.
    Likely,
    /// A segment deletes or moves it.
    Doubtful,
}

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// What it printed, if its output was captured.
    pub output: Word,
    pub status: Status,
    /// Asks the evaluator to track this segment in the `past` of later ones.
    pub remember: Option<SegmentId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    Success,
    Failure,
    #[default]
    Unknown,
}

impl From<Option<bool>> for Status {
    fn from(succeeds: Option<bool>) -> Self {
        match succeeds {
            Some(true) => Self::Success,
            Some(false) => Self::Failure,
            None => Self::Unknown,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Problem {
    /// Text that does not parse. `outermost` means that it is the request's own text; bash meets
    /// any other at run time, after the lines before it have run and been evaluated.
    Syntax { message: String, outermost: bool, on_disk: bool },
    /// Too much text, or nesting that is too deep.
    Limit(String),
    /// The budget ran out, so what is left is unknown.
    Exhausted { on_disk: bool },
    /// Text that is not known will be run as code.
    UnknownCode { code: Word, on_disk: bool },
    /// A function or a loop that starts processes without bound.
    ForkBomb,
}
