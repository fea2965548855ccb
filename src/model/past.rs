//! What is certain to have happened when a segment starts.

use std::fmt;
use std::rc::Rc;

use super::SegmentId;

/// How a segment that surely ran has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Succeeded,
    Failed,
    Unknown,
}

/// The segments that surely ran, of those that asked to be remembered. It is a list, latest first,
/// that shares its tail with the pasts it grew from, so work is spent only on where two differ.
#[derive(Clone, Default)]
pub struct Past(Option<Rc<Link>>);

struct Link {
    id: SegmentId,
    fate: Fate,
    earlier: Past,
}

impl Past {
    /// Adds a segment that is later than all before.
    pub fn push(&mut self, id: SegmentId, fate: Fate) {
        self.0 = Some(Rc::new(Link { id, fate, earlier: std::mem::take(self) }));
    }

    /// Latest first.
    pub fn iter(&self) -> impl Iterator<Item = (SegmentId, Fate)> {
        let links = std::iter::successors(self.0.as_deref(), |link| link.earlier.0.as_deref());
        links.map(|link| (link.id, link.fate))
    }

    /// Takes out the segments that are later than all in `base`. Earliest first.
    pub fn split_off(&mut self, base: &Self) -> Vec<(SegmentId, Fate)> {
        let last = base.iter().next().map(|(id, _)| id);
        let mut later = Vec::new();
        while let Some(link) = self.0.clone().filter(|link| Some(link.id) > last) {
            later.push((link.id, link.fate));
            *self = link.earlier.clone();
        }
        later.reverse();
        later
    }

    /// What is certain on both paths, and how many segments had to be compared.
    pub fn meet(&self, other: &Self) -> (Self, usize) {
        let (mut ours, mut theirs) = (self, other);
        let (mut common, mut compared) = (Vec::new(), 0);
        let mut met = loop {
            let (Some(one), Some(another)) = (&ours.0, &theirs.0) else { break Self::default() };
            if Rc::ptr_eq(one, another) {
                break ours.clone();
            }
            if one.id == another.id {
                let fate = if one.fate == another.fate { one.fate } else { Fate::Unknown };
                common.push((one.id, fate));
            }
            ours = if one.id >= another.id { &one.earlier } else { ours };
            theirs = if another.id >= one.id { &another.earlier } else { theirs };
            compared += 1;
        };
        common.into_iter().rev().for_each(|(id, fate)| met.push(id, fate));
        (met, compared)
    }
}

/// One link at a time, since a long list would overflow the stack.
impl Drop for Link {
    fn drop(&mut self) {
        while let Some(mut link) = self.earlier.0.take().and_then(Rc::into_inner) {
            self.earlier = std::mem::take(&mut link.earlier);
        }
    }
}

impl fmt::Debug for Past {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_map().entries(self.iter()).finish()
    }
}
