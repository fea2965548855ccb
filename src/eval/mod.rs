//! Reads shell text as bash will, and hands each simple command to a [`Runner`].
//!
//! This is an interpreter that runs nothing. Where it cannot tell which way bash will go, it goes
//! both ways and joins the states afterwards. `docs/reading.md` describes what it follows.

mod arithmetic;
mod budget;
mod builtins;
mod condition;
mod environment;
mod expand;
mod interface;
mod run;
mod state;
mod streams;
mod text;
mod variables;

pub use budget::Budget;
pub use interface::{Outcome, Presence, Problem, Runner, Shell, Status};

use crate::model::{Segment, Word};

/// Evaluates a whole shell process, traps included.
pub fn evaluate(shell: Shell, runner: &mut dyn Runner) -> Outcome {
    let Shell { code, prelude, secret_variables, arguments, options, file, process } = shell;
    let mut arguments = arguments.into_iter();
    let mut evaluator = Evaluator {
        runner,
        name: arguments.next().or_else(|| file.clone()).unwrap_or_else(|| "bash".into()),
        exported: environment::Exported::new(process.env.clone()),
        scope: run::Scope::new(process.on_disk, file),
        process,
        jumps: run::Jumps::default(),
        choices: state::Choices::default(),
        holes: text::Holes::default(),
        notes: run::Notes::default(),
        muted: false,
        arithmetic_depth: 0,
        meetings: 0,
        streams: 0,
    };
    evaluator.shell((&prelude, &secret_variables), &code, arguments.collect(), &options)
}

/// One shell process, with its subshells. What differs from path to path is in a `State`.
struct Evaluator<'r> {
    runner: &'r mut dyn Runner,
    /// The process as it started.
    process: Segment,
    /// `$0`
    name: Word,
    exported: environment::Exported,
    scope: run::Scope,
    jumps: run::Jumps,
    choices: state::Choices,
    holes: text::Holes,
    notes: run::Notes,
    /// Code is evaluated only for the state that it leaves, and the runner gets no segments.
    muted: bool,
    arithmetic_depth: usize,
    /// How many meetings of paths, and how many streams, have been numbered.
    meetings: u32,
    streams: u32,
}
