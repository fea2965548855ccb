//! Where paths meet.

use std::rc::Rc;

use super::{Alternative, Fact, Flow, Memory, Slot, Space, State, summarize};
use crate::eval::Evaluator;
use crate::eval::text::WordExt;
use crate::model::{Part, Unknown};

/// Past this many alternatives, a name's value is summed up as unknown.
const MAX_ALTERNATIVES: usize = 8;
const MAX_FACTS: usize = 6;

/// Which values that keep changing are given up on, so that a loop settles.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Widening {
    Numbers,
    All,
}

impl Evaluator<'_> {
    pub fn join(&mut self, left: State, right: State) -> State {
        self.meet(left, right, None).0
    }

    pub fn join_flows(&mut self, left: Flow, right: Flow) -> Flow {
        let success = self.join(left.success, right.success);
        Flow { success, failure: self.join(left.failure, right.failure) }
    }

    pub fn collect(&mut self, all: &mut Option<Flow>, flow: Flow) {
        *all = Some(match all.take() {
            Some(earlier) => self.join_flows(earlier, flow),
            None => flow,
        });
    }

    /// The state after a command, however it ended.
    pub fn settle(&mut self, flow: Flow) -> State {
        self.join(flow.success, flow.failure)
    }

    /// A state that covers both, and whether `earlier` alone did not.
    pub fn widen(&mut self, earlier: State, later: State, widening: Widening) -> (State, bool) {
        self.meet(earlier, later, Some(widening))
    }

    fn meet(&mut self, mut left: State, right: State, widening: Option<Widening>) -> (State, bool) {
        if left.distance != right.distance {
            return if left.distance < right.distance { (left, false) } else { (right, true) };
        }
        left.is_ruled_out &= right.is_ruled_out;
        left.status = left.status.filter(|_| left.status == right.status);
        left.last_argument.take_if(|last| Some(&*last) != right.last_argument.as_ref());
        if Rc::ptr_eq(&left.memory, &right.memory) {
            return (left, false);
        }
        self.meetings += 1;
        let mut met = Memory::clone(&left);
        met.options = left.options.join(right.options);
        met.obscured |= right.obscured;
        let mut changed = met.options != left.options || met.obscured != left.obscured;
        for space in Space::ALL {
            for name in left.table(space).differences(right.table(space)) {
                let ours = self.alternatives(&left, space, &name);
                let theirs = self.alternatives(&right, space, &name);
                let mut all = self.union(&ours, &theirs);
                let grew = all.len() > ours.len();
                let is_anything = |one: &Alternative| {
                    one.binding
                        .value
                        .text()
                        .is_some_and(|text| text.parts() == [Part::Unknown(Unknown::Any)])
                };
                // A script is left to the gate wherever a value is unknown, so others add only work.
                let is_covered = self.scope.origin.on_disk && all.iter().any(is_anything);
                let is_number =
                    |one: &Alternative| one.binding.value.text().is_some_and(WordExt::is_number);
                let gives_up = match widening {
                    Some(Widening::All) => grew,
                    Some(Widening::Numbers) => grew && all.iter().all(is_number),
                    None => false,
                };
                if (gives_up || is_covered || all.len() > MAX_ALTERNATIVES)
                    && space != Space::Function
                {
                    let bindings: Vec<_> = all.iter().map(|one| &one.binding).collect();
                    all = vec![summarize(&bindings).into()];
                }
                if widening.is_some() {
                    // What was true of the rounds so far need not be true of later ones.
                    all.iter_mut().for_each(|one| one.facts.clear());
                    changed |=
                        all.iter().any(|new| ours.iter().all(|old| old.binding != new.binding));
                }
                met.table_mut(space).set(&name, Some(all.into()));
            }
        }
        met.descriptors.join(&right.descriptors);
        met.facts.retain(|fact| right.facts.contains(fact));
        let (past, compared) = left.past.meet(&right.past);
        met.past = past;
        self.spend(compared);
        left.memory = Rc::new(met);
        (left, changed)
    }

    fn union(&mut self, left: &Slot, right: &Slot) -> Vec<Alternative> {
        let meeting = self.meetings;
        let from_one_side = |alternative: &Alternative, left| {
            let mut alternative = alternative.clone();
            if alternative.facts.len() < MAX_FACTS {
                alternative.facts.push(Fact { meeting, left });
            }
            alternative
        };
        let mut all: Vec<_> = left.iter().map(|ours| from_one_side(ours, true)).collect();
        for theirs in right.iter() {
            self.spend(4 + theirs.binding.value.weight());
            match all.iter_mut().find(|ours| ours.binding == theirs.binding) {
                Some(both) => both.facts.retain(|fact| theirs.facts.contains(fact)),
                None => all.push(from_one_side(theirs, false)),
            }
        }
        all
    }
}
