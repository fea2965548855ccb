//! Everything that a shell remembers, at one point of the program, over all the paths to it.

mod choice;
mod join;
pub mod options;
mod value;

use std::ops::{Deref, DerefMut};
use std::rc::Rc;

pub use choice::Choices;
pub use join::Widening;
pub use options::{Opt, Options};
pub use value::{Array, Binding, Fields, Flags, Key, Value, summarize};

use super::Status;
use super::streams::Descriptors;
pub use crate::model::table::Name;
use crate::model::{Past, Word, table};

/// Variables under names that no script can spell.
pub const ARGUMENTS: &[u8] = b"@";
pub const FOLDER: &[u8] = b".";
pub const FOLDER_STACK: &[u8] = b"..";

/// What a name may stand for: one alternative, or a few after paths have met.
pub type Slot = Rc<[Alternative]>;
pub type Table = table::Table<[Alternative]>;

#[derive(Clone, Debug)]
pub struct Alternative {
    pub binding: Binding,
    /// What is true of every run in which the name has this value.
    facts: Vec<Fact>,
}

/// The run reached a meeting of paths from one side. Facts keep the variables that one branch
/// sets from being mixed with those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Fact {
    meeting: u32,
    left: bool,
}

impl From<Binding> for Alternative {
    fn from(binding: Binding) -> Self {
        Self { binding, facts: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// What is not listed is as the process inherited it.
    Variable,
    Function,
    Alias,
    Trap,
    /// The programs that `hash -p` has named.
    Hashed,
    /// What the running function's `local` variables hide.
    Hidden,
    /// What each pipe has been given, and how far each input has been read.
    Stream,
}

impl Space {
    const ALL: [Self; 7] = [
        Self::Variable,
        Self::Function,
        Self::Alias,
        Self::Trap,
        Self::Hashed,
        Self::Hidden,
        Self::Stream,
    ];
}

#[derive(Clone, Debug, Default)]
pub struct Memory {
    tables: [Table; Space::ALL.len()],
    pub options: Options,
    pub descriptors: Descriptors,
    pub past: Past,
    /// Code that could not be read has run, so a variable that seems unset may not be.
    pub obscured: bool,
    /// What is true of every run that gets here.
    facts: Vec<Fact>,
}

#[expect(clippy::indexing_slicing, reason = "there is a table for each space")]
impl Memory {
    pub fn table(&self, space: Space) -> &Table {
        &self.tables[space as usize]
    }

    pub fn table_mut(&mut self, space: Space) -> &mut Table {
        &mut self.tables[space as usize]
    }

    pub fn bind(&mut self, space: Space, name: &[u8], binding: impl Into<Binding>) {
        self.table_mut(space).set(name, Some(Rc::new([binding.into().into()])));
    }
}

/// Cheap to clone: the memory is copied when it is first changed.
#[derive(Clone, Debug, Default)]
pub struct State {
    memory: Rc<Memory>,
    /// How far this point is from being reachable: 0 if it is, and more for each turn on the way
    /// that bash cannot take. Where paths meet, only the nearest count.
    pub distance: u64,
    pub is_ruled_out: bool,
    /// `$?`, if it is known.
    pub status: Option<u8>,
    /// `$_`, if it is known.
    pub last_argument: Option<Rc<Word>>,
}

impl Deref for State {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.memory
    }
}

impl DerefMut for State {
    fn deref_mut(&mut self) -> &mut Memory {
        Rc::make_mut(&mut self.memory)
    }
}

impl State {
    /// This state, down a branch that bash will not take.
    pub fn untaken(mut self) -> Self {
        self.distance += 1;
        self
    }

    /// This state, in the text after a jump. That is further off than any untaken branch, so that
    /// `cd nope || exit; ls` lists the new folder.
    pub fn abandoned(mut self) -> Self {
        self.distance += 1 << 24;
        self
    }

    /// This state, where bash is so sure not to go that even typed text is not read.
    pub fn ruled_out(mut self) -> Self {
        self.distance += 1 << 12;
        self.is_ruled_out = true;
        self
    }

    pub fn succeed(self) -> Flow {
        self.end(Status::Success)
    }

    pub fn fail(self) -> Flow {
        self.end(Status::Failure)
    }

    pub fn end(self, status: Status) -> Flow {
        let (mut success, mut failure) = (self.clone(), self);
        success.status = Some(0);
        failure.status = (status == Status::Failure).then_some(1);
        success.distance += u64::from(status == Status::Failure);
        failure.distance += u64::from(status == Status::Success);
        Flow { success, failure }
    }

    pub fn end_with(self, code: Option<u8>) -> Flow {
        let mut flow = self.end(code.map(|code| code == 0).into());
        flow.failure.status = code.filter(|&code| code != 0);
        flow
    }
}

/// The states in which a command can end.
#[derive(Clone, Debug)]
pub struct Flow {
    pub success: State,
    pub failure: State,
}

impl Flow {
    pub fn status(&self) -> Status {
        match self.success.distance.cmp(&self.failure.distance) {
            std::cmp::Ordering::Less => Status::Success,
            std::cmp::Ordering::Equal => Status::Unknown,
            std::cmp::Ordering::Greater => Status::Failure,
        }
    }

    pub fn distance(&self) -> u64 {
        self.success.distance.min(self.failure.distance)
    }

    pub fn abandoned(self) -> Self {
        Self { success: self.success.abandoned(), failure: self.failure.abandoned() }
    }

    pub fn negated(self) -> Self {
        let Self { success: mut failure, failure: mut success } = self;
        (success.status, failure.status) = (Some(0), Some(1));
        Self { success, failure }
    }

    /// Changes both states. If they share their memory, they still do afterwards.
    pub fn change(&mut self, mut change: impl FnMut(&mut Memory)) {
        let shared = Rc::ptr_eq(&self.success.memory, &self.failure.memory);
        change(&mut self.success);
        if shared {
            self.failure.memory = Rc::clone(&self.success.memory);
        } else {
            change(&mut self.failure);
        }
    }

    /// Goes on in the memory that `change` makes of a copy of `base` and each state's own.
    pub fn rebased(mut self, base: &State, change: impl Fn(&mut Memory, &Memory)) -> Self {
        let nearest = self.distance();
        self.change(|memory| {
            let own = std::mem::replace(memory, Memory::clone(base));
            change(memory, &own);
        });
        for state in [&mut self.success, &mut self.failure] {
            state.distance = base.distance + (state.distance - nearest).min(1);
            state.is_ruled_out =
                base.is_ruled_out || state.is_ruled_out && state.distance > base.distance;
        }
        self
    }
}
