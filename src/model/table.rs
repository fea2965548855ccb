//! A map that is cheap to copy and to compare with its copies, as every branch and segment does.

use std::hash::BuildHasher;
use std::rc::Rc;

use foldhash::SharedSeed;
use foldhash::quality::SeedableRandomState;

pub type Name = Rc<[u8]>;

const BITS: u32 = 4;
const LEAF_SIZE: usize = 8;

#[derive(Debug)]
pub struct Table<T: ?Sized>(Option<Rc<Node<T>>>);

#[derive(Debug)]
enum Node<T: ?Sized> {
    Leaf(Vec<(Name, Rc<T>)>),
    Branch([Table<T>; 1 << BITS]),
}

impl<T: ?Sized> Default for Table<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: ?Sized> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: ?Sized> Clone for Node<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Leaf(entries) => Self::Leaf(entries.clone()),
            Self::Branch(children) => Self::Branch(children.clone()),
        }
    }
}

/// The seed differs from process to process, so nothing may depend on the order of the nodes.
fn hash(name: &[u8]) -> u64 {
    SeedableRandomState::with_seed(0, SharedSeed::global_random()).hash_one(name)
}

fn child(hash: u64, shift: u32) -> usize {
    (hash >> shift) as usize % (1 << BITS)
}

impl<T: ?Sized> Table<T> {
    /// Whether nothing was ever put in.
    pub fn is_unused(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, name: &[u8]) -> Option<&Rc<T>> {
        let (mut table, mut shift, mut hashed) = (self, 0, None);
        loop {
            match &**table.0.as_ref()? {
                Node::Leaf(entries) => {
                    return entries.iter().find(|(key, _)| **key == *name).map(|(_, value)| value);
                }
                Node::Branch(children) => {
                    table =
                        children.get(child(*hashed.get_or_insert_with(|| hash(name)), shift))?;
                    shift += BITS;
                }
            }
        }
    }

    /// Sets an entry, or removes it with `None`.
    pub fn set(&mut self, name: &[u8], value: Option<Rc<T>>) {
        self.set_below(0, hash(name), name, value);
    }

    fn set_below(&mut self, shift: u32, hashed: u64, name: &[u8], value: Option<Rc<T>>) {
        let node = Rc::make_mut(self.0.get_or_insert_with(|| Rc::new(Node::Leaf(Vec::new()))));
        match node {
            Node::Branch(children) => {
                if let Some(table) = children.get_mut(child(hashed, shift)) {
                    table.set_below(shift + BITS, hashed, name, value);
                }
            }
            Node::Leaf(entries) => {
                let old = entries.iter().position(|(key, _)| **key == *name);
                let key = old.map(|index| entries.swap_remove(index).0);
                entries.extend(value.map(|value| (key.unwrap_or_else(|| name.into()), value)));
                if entries.len() > LEAF_SIZE && shift < u64::BITS {
                    let entries = std::mem::take(entries);
                    *node = Node::Branch(Default::default());
                    for (key, value) in entries {
                        self.set_below(shift, hash(&key), &key, Some(value));
                    }
                }
            }
        }
    }

    /// Sorted by name.
    pub fn entries(&self) -> Vec<(&Name, &T)> {
        let mut entries = Vec::new();
        if let Some(node) = &self.0 {
            node.each(&mut |name, value| entries.push((name, value)));
        }
        entries.sort_unstable_by_key(|(name, _)| *name);
        entries
    }

    pub fn names(&self) -> Vec<Name> {
        self.entries().into_iter().map(|(name, _)| Rc::clone(name)).collect()
    }

    /// The names whose entries the two tables do not share, sorted.
    pub fn differences(&self, other: &Self) -> Vec<Name> {
        let mut names = Vec::new();
        if self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr) {
            return names;
        }
        self.compare(other, &mut |name| {
            let shared = self.get(name).zip(other.get(name)).is_some_and(|(a, b)| Rc::ptr_eq(a, b));
            if !shared {
                names.push(Rc::clone(name));
            }
        });
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Visits the names that may differ.
    fn compare(&self, other: &Self, visit: &mut dyn FnMut(&Name)) {
        match (self.0.as_deref(), other.0.as_deref()) {
            (Some(ours), Some(theirs)) if std::ptr::eq(ours, theirs) => {}
            (Some(Node::Branch(ours)), Some(Node::Branch(theirs))) => {
                ours.iter().zip(theirs).for_each(|(ours, theirs)| ours.compare(theirs, visit));
            }
            (Some(Node::Leaf(ours)), Some(Node::Leaf(theirs))) => {
                for (these, those) in [(ours, theirs), (theirs, ours)] {
                    let shared = |(key, value): &&(Name, Rc<T>)| {
                        those.iter().any(|(k, v)| Rc::ptr_eq(v, value) && k == key)
                    };
                    these.iter().filter(|entry| !shared(entry)).for_each(|(key, _)| visit(key));
                }
            }
            (ours, theirs) => {
                ours.into_iter()
                    .chain(theirs)
                    .for_each(|node| node.each(&mut |name, _| visit(name)));
            }
        }
    }
}

impl<T: ?Sized> Node<T> {
    fn each<'a>(&'a self, visit: &mut dyn FnMut(&'a Name, &'a T)) {
        match self {
            Self::Leaf(entries) => entries.iter().for_each(|(key, value)| visit(key, value)),
            Self::Branch(children) => {
                children.iter().filter_map(|table| table.0.as_ref()).for_each(|n| n.each(visit));
            }
        }
    }
}
