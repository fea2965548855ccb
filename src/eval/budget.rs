//! The limits on evaluation. They count work, never time.

use super::run::Trail;
use super::text::WordExt;
use super::{Evaluator, Problem};
use crate::model::{MAX_DEPTH, MAX_TEXT, Word};

/// The cost of a simple command; starting a program costs as much again. A step is about as much
/// as copying a short word.
pub const COMMAND: usize = 110;
/// What scripts on disk leave for the rest of the command that was typed.
const RESERVE: usize = 400_000;
/// Longer text gets a larger budget, so that running straight through it fits, even with a program
/// on every short line.
const STEPS_PER_BYTE: usize = 48;
/// The most text that earns steps. This bounds the memory that the segments take.
const MAX_CREDITED: usize = (20 << 20) / STEPS_PER_BYTE;
/// How many bytes of long values may be copied. However many steps there are, this bounds the memory.
const MAX_COPIED: usize = 128 << 20;
/// The steps alone bound what shorter values take.
const LONG_VALUE: usize = 128;
/// Commands, substitutions and calls, one inside another. This bounds the stack.
const MAX_NESTING: usize = 3 * MAX_DEPTH;

/// The work that one request may cost, shared by all of its nested shells.
#[derive(Clone, Debug)]
pub struct Budget {
    pub steps: usize,
    /// How many shells, functions, `eval`s and `source`s are being evaluated now.
    pub depth: usize,
    nesting: usize,
    copied: usize,
    /// The lengths of the texts that have enlarged the budget.
    credited: Vec<usize>,
    /// Whether it has been reported that the typed command, or a script, was cut short.
    cut_typed: bool,
    cut_on_disk: bool,
    pub(super) trail: Trail,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            steps: 2_000_000,
            depth: 0,
            nesting: 0,
            copied: 0,
            credited: Vec::new(),
            cut_typed: false,
            cut_on_disk: false,
            trail: Trail::default(),
        }
    }
}

impl Budget {
    /// Spends `steps`, and says whether there were that many left.
    pub fn spend(&mut self, steps: usize) -> bool {
        let left = self.steps.checked_sub(steps);
        self.steps = left.unwrap_or(0);
        left.is_some()
    }

    /// Notes that a value is copied, if that is within the limit, and says whether it is.
    pub fn copy(&mut self, bytes: usize) -> bool {
        self.copy_within(bytes, MAX_COPIED)
    }

    fn copy_within(&mut self, bytes: usize, most: usize) -> bool {
        if bytes < LONG_VALUE {
            return true;
        }
        let fits = self.copied + bytes <= most;
        self.copied += if fits { bytes } else { 0 };
        fits
    }

    /// Allows for a script of this length, once.
    pub(super) fn credit(&mut self, length: usize) {
        let total: usize = self.credited.iter().sum();
        let length = length.min(MAX_CREDITED - total);
        if length > 1024 && !self.credited.contains(&length) && !self.cut_typed {
            self.credited.push(length);
            self.steps += length * STEPS_PER_BYTE;
        }
    }
}

impl Evaluator<'_> {
    /// The steps that the code being evaluated may still take.
    pub fn steps_left(&mut self) -> usize {
        let reserve = if self.scope.origin.on_disk { RESERVE } else { 0 };
        self.runner.budget().steps.saturating_sub(reserve)
    }

    /// Spends `steps`. If too few are left, says so, and evaluation winds down.
    pub fn spend(&mut self, steps: usize) -> bool {
        let left = self.steps_left();
        self.runner.budget().spend(steps.min(left));
        if steps > left {
            self.cut_short();
        }
        steps <= left
    }

    /// Spends `steps` on work that could be done without, if they can well be spared.
    pub fn spare(&mut self, steps: usize) -> bool {
        steps <= self.steps_left() / 8 && self.spend(steps)
    }

    pub fn cut_short(&mut self) {
        let on_disk = self.scope.origin.on_disk;
        let budget = self.runner.budget();
        let reported = if on_disk { &mut budget.cut_on_disk } else { &mut budget.cut_typed };
        if !std::mem::replace(reported, true) {
            self.runner.report(Problem::Exhausted { on_disk });
        }
    }

    /// Reports a problem that decides the verdict, and winds down.
    pub fn give_up(&mut self, problem: Problem) {
        let budget = self.runner.budget();
        (budget.steps, budget.cut_typed, budget.cut_on_disk) = (0, true, true);
        self.runner.report(problem);
    }

    /// Pays for a new value, and replaces it with an unknown if it is too much.
    pub fn afford(&mut self, word: Word) -> Word {
        // As with steps, scripts leave a reserve.
        let most = if self.scope.origin.on_disk { MAX_COPIED / 4 * 3 } else { MAX_COPIED };
        if word.size() > MAX_TEXT {
            self.too_much_text();
        } else if !self.runner.budget().copy_within(word.size(), most) {
            self.spend(usize::MAX);
        } else if self.spend(word.weight()) {
            return word;
        }
        Word::any().tainted(&word.taint)
    }

    pub fn too_much_text(&mut self) {
        self.past_limit(format!("a value of more than {} MiB", MAX_TEXT >> 20));
    }

    pub fn too_deep(&mut self) {
        self.past_limit(format!("more than {MAX_DEPTH} levels of nesting"));
    }

    /// A script is not refused for a branch that it may never take.
    pub fn past_limit(&mut self, cause: String) {
        if self.scope.origin.on_disk && self.trail().is_in_doubt() {
            self.cut_short();
        } else {
            self.give_up(Problem::Limit(cause));
        }
    }

    /// Calls `inner` one level deeper, unless that is too deep.
    pub fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.runner.budget().nesting >= MAX_NESTING {
            self.too_deep();
            return None;
        }
        self.runner.budget().nesting += 1;
        let result = inner(self);
        self.runner.budget().nesting -= 1;
        Some(result)
    }
}
