//! Walking the tree: lists, pipelines, branches, loops, calls and simple commands.

mod branches;
mod calls;
mod code;
mod exits;
mod lists;
mod loops;
mod process;
mod simple;

use std::rc::Rc;

pub use calls::{Callee, Defined, Trail};
pub use simple::Call;

use super::Status;
use super::state::{Flow, Name, Slot, State};
use super::streams::{Stream, StreamId};
use crate::model::{Taint, Word};
use crate::syntax::List;

/// Where code came from.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub on_disk: bool,
    /// `$BASH_SOURCE`
    pub file: Option<Word>,
    pub secret: Option<Secret>,
}

/// A secret that was pasted into the code.
#[derive(Clone, Debug)]
pub struct Secret {
    pub taint: Taint,
    /// Its text. If that is not known, any word may be it.
    pub value: Option<Vec<u8>>,
}

/// What the enclosing commands mean for the one being evaluated.
#[derive(Clone)]
pub struct Scope {
    pub origin: Rc<Origin>,
    /// Code on disk is skipped where it is further than this from being reachable.
    pub horizon: u64,
    /// The status is being tested, so `set -e` does not apply.
    pub tested: bool,
    pub function: Option<Rc<Word>>,
    /// What `return` leaves.
    pub callee: Option<Callee>,
}

impl Scope {
    pub fn new(on_disk: bool, file: Option<Word>) -> Self {
        let origin = Rc::new(Origin { on_disk, file, secret: None });
        Self { origin, horizon: 0, tested: false, function: None, callee: None }
    }
}

/// The states that have jumped, waiting for evaluation to reach the place that they jumped to.
#[derive(Default)]
pub struct Jumps {
    /// Kept apart by their `EXIT` trap, so that each trap sees only the variables of its time.
    pub exits: Vec<(Option<Slot>, Flow)>,
    pub returns: Option<Flow>,
    pub loops: Vec<Loop>,
}

#[derive(Default)]
pub struct Loop {
    pub variable: Option<Name>,
    /// It is outside this subshell, where `break` may have no effect.
    pub outside: bool,
    pub breaks: Option<Flow>,
    pub continues: Option<Flow>,
}

/// What expanding the words of one command leaves for the rest of that command.
#[derive(Default)]
pub struct Notes {
    /// How the last command substitution ended.
    pub substitution: Option<(Status, Option<u8>)>,
    /// The descriptors that process substitutions took, and what they were before.
    pub borrowed: Vec<(u32, Stream)>,
    /// Each `>(...)`, which is evaluated once it is known what it is given.
    pub readers: Vec<Reader>,
    /// Bash expands redirections in the child, so an error in one ends only that command.
    pub forgives_errors: bool,
    /// What the test that is being evaluated has looked at.
    pub tested: Option<Tested>,
    /// What the command's program was given, and so may pass on to a `>(...)`.
    pub passed_on: Option<Taint>,
}

#[derive(Clone, Default)]
pub struct Tested {
    /// The variables that could as well have had other values.
    pub varying: Vec<Name>,
    pub reads_variable: bool,
    /// It made sure that a variable is not empty or that a file exists, as a safeguard does.
    pub guards: bool,
}

pub struct Reader {
    pub pipe: StreamId,
    pub body: List,
    pub state: State,
}
