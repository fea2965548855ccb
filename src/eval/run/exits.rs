//! The ways in which a shell ends, and its traps.

use std::mem;
use std::rc::Rc;

use super::Origin;
use crate::eval::state::{Flags, Flow, Slot, Space, State};
use crate::eval::{Evaluator, Status};

/// Exits under more different traps than this are joined after all.
const MAX_EXIT_GROUPS: usize = 8;

impl Evaluator<'_> {
    pub fn record_exit(&mut self, mut flow: Flow) {
        self.count_jump(flow.distance());
        let traps = flow.failure.table(Space::Trap);
        let trap = traps.get(b"EXIT").cloned();
        if traps.is_unused() {
            // Only its output outlives the shell, and the rest would be costly to join.
            flow.change(|memory| {
                *memory.table_mut(Space::Variable) = Default::default();
                *memory.table_mut(Space::Function) = Default::default();
            });
        }
        let key =
            trap.or_else(|| (!flow.failure.table(Space::Trap).is_unused()).then(|| Rc::from([])));
        let same = |other: &Option<Slot>| match (other, &key) {
            (Some(ours), Some(theirs)) => {
                Rc::ptr_eq(ours, theirs) || ours.is_empty() && theirs.is_empty()
            }
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        };
        let exits = &mut self.jumps.exits;
        let crowded = || {
            exits
                .iter()
                .rposition(|(key, _)| key.is_some())
                .filter(|_| key.is_some() && exits.len() >= MAX_EXIT_GROUPS)
        };
        let group = exits.iter().position(|(other, _)| same(other)).or_else(crowded);
        let earlier = group.map(|index| exits.remove(index).1);
        let flow = self.join_last(earlier, flow);
        self.jumps.exits.push((key, flow));
    }

    /// Leaves the shell. The text that follows is still read, as out of reach.
    pub fn exit(&mut self, flow: Flow) -> Flow {
        self.record_exit(flow.clone());
        flow.abandoned()
    }

    /// Ends the shell on every path, with the traps that are set there.
    pub(super) fn finish(&mut self, flow: Flow) -> Flow {
        if self.jumps.exits.is_empty()
            && flow.failure.table(Space::Trap).is_unused()
            && flow.success.table(Space::Trap).is_unused()
        {
            return flow;
        }
        self.record_exit(flow.clone());
        let mut all = None;
        for (_, mut ending) in mem::take(&mut self.jumps.exits) {
            let state = self.settle(ending.clone());
            for signal in state.table(Space::Trap).names() {
                let after = self.trap(state.clone(), &signal);
                let after = self.settle(after);
                if *signal == *b"EXIT" {
                    ending = after.end(if self.jumps.exits.is_empty() {
                        ending.status()
                    } else {
                        Status::Unknown
                    });
                }
            }
            self.jumps.exits.clear();
            ending.change(|memory| *memory.table_mut(Space::Variable) = Default::default());
            self.collect(&mut all, ending);
        }
        all.unwrap_or(flow)
    }

    /// Runs the trap for `signal`, if one is set.
    pub fn trap(&mut self, state: State, signal: &[u8]) -> Flow {
        self.each_way(state, &mut |this, mut state| {
            let trap = this.choose(&mut state, Space::Trap, signal);
            let Some(code) = trap.value.text() else { return state.succeed() };
            *state.table_mut(Space::Trap) = Default::default();
            let on_disk = trap.flags.has(Flags::ON_DISK);
            let origin = Rc::new(Origin { on_disk, ..Origin::clone(&this.scope.origin) });
            this.with_origin(state, origin, |this, state| this.eval(state, code))
        })
    }

    /// The state in which the trap for `signal` may or may not have run already.
    pub fn maybe_trapped(&mut self, state: State, signal: &[u8]) -> State {
        let outer = (mem::take(&mut self.jumps), self.trail().counts);
        self.muted = true;
        let flow = self.uncertainly(|this| this.trap(state.clone(), signal));
        self.muted = false;
        (self.jumps, self.trail().counts) = outer;
        let mut after = self.settle(flow);
        for space in [Space::Trap, Space::Stream] {
            *after.table_mut(space) = state.table(space).clone();
        }
        self.join(state, after)
    }
}
