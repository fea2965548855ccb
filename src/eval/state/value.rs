//! What a name can stand for, and how several values are summed up as one.

use std::rc::Rc;

use crate::eval::run::Defined;
use crate::eval::text::{self, WordExt};
use crate::model::{Taint, Word};

/// The most files that stay listed when it is no longer known which of them an array holds.
const MAX_LOOSE_ITEMS: usize = 512;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Binding {
    pub value: Value,
    pub flags: Flags,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    #[default]
    Unset,
    Text(Rc<Word>),
    Array(Rc<Array>),
    Function(Rc<Defined>),
}

/// A variable's attributes, by their letters in `declare`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Flags(u16);

impl Flags {
    pub const EXPORTED: Self = Self(1);
    pub const READ_ONLY: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const REFERENCE: Self = Self(8);
    pub const LOWER: Self = Self(16);
    pub const UPPER: Self = Self(32);
    pub const ASSOCIATIVE: Self = Self(64);
    /// Marks a path on which `local` did not hide the variable.
    pub const NOT_HIDDEN: Self = Self(128);
    /// Marks a trap that a script on disk set.
    pub const ON_DISK: Self = Self(256);
    pub const LETTERS: [(u8, Self); 7] = [
        (b'A', Self::ASSOCIATIVE),
        (b'i', Self::INTEGER),
        (b'l', Self::LOWER),
        (b'n', Self::REFERENCE),
        (b'r', Self::READ_ONLY),
        (b'u', Self::UPPER),
        (b'x', Self::EXPORTED),
    ];

    pub fn has(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Index(i64),
    Text(Rc<[u8]>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    /// Sorted by key.
    items: Vec<(Key, Rc<Word>)>,
    /// From this position on, keys mean nothing: each item may be absent, repeated or anywhere.
    pub loose_from: Option<usize>,
}

/// Words in order, as a command's arguments or an array's values.
#[derive(Clone, Debug, Default)]
pub struct Fields {
    pub words: Vec<Word>,
    /// From this position on, a word may stand for none or for several.
    pub loose_from: Option<usize>,
}

impl Fields {
    pub fn exact(words: Vec<Word>) -> Self {
        Self { words, loose_from: None }
    }

    pub fn loose(words: Vec<Word>) -> Self {
        Self { words, loose_from: Some(0) }
    }

    /// Marks the words that are added from now on as loose.
    pub fn loosen(&mut self) {
        self.loose_from.get_or_insert(self.words.len());
    }

    /// All but the first `count`.
    pub fn skip(&self, count: usize) -> Self {
        if self.loose_from.is_some_and(|from| from < count) {
            return Array::from(self.clone()).shifted(count).fields();
        }
        let words = self.words.iter().skip(count).cloned().collect();
        Self { words, loose_from: self.loose_from.map(|from| from - count) }
    }

    /// Any of these words, in any number.
    pub fn blurred(self) -> Self {
        let mut array = Array::from(self);
        array.blur(0);
        array.fields()
    }
}

impl From<Fields> for Array {
    fn from(fields: Fields) -> Self {
        let items = (0..).map(Key::Index).zip(fields.words.into_iter().map(Rc::new)).collect();
        Self { items, loose_from: fields.loose_from }
    }
}

impl Array {
    pub fn len(&self) -> usize {
        self.items.len()
    }

    pub fn items(&self) -> impl Iterator<Item = (&Key, &Word)> {
        self.items.iter().map(|(key, value)| (key, &**value))
    }

    pub fn fields(&self) -> Fields {
        let words = self.items().map(|(_, value)| value.clone()).collect();
        Fields { words, loose_from: self.loose_from }
    }

    /// The index after the last.
    pub fn end(&self) -> i64 {
        match self.items.last() {
            Some((Key::Index(last), _)) => last.saturating_add(1),
            _ => 0,
        }
    }

    fn position(&self, key: &Key) -> Result<usize, usize> {
        self.items.binary_search_by(|(other, _)| other.cmp(key))
    }

    /// The items that `key` may name. `None` is a key that is not known.
    pub fn candidates(&self, key: Option<&Key>) -> Vec<&Word> {
        let range = match (key.map(|key| self.position(key)), self.loose_from) {
            (None, _) => 0..self.len(),
            (Some(Ok(at)), from) if from.is_none_or(|from| at < from) => at..at + 1,
            (Some(_), from) => from.unwrap_or(self.len())..self.len(),
        };
        self.items.get(range).unwrap_or_default().iter().map(|(_, value)| &**value).collect()
    }

    pub fn set(&mut self, key: Option<Key>, value: Word) {
        let (Some(key), None) = (key, self.loose_from) else {
            self.items.push((Key::Index(0), Rc::new(value)));
            return self.blur(0);
        };
        match self.position(&key) {
            Ok(at) => {
                self.items.get_mut(at).into_iter().for_each(|item| item.1 = value.clone().into())
            }
            Err(at) => self.items.insert(at, (key, Rc::new(value))),
        }
    }

    pub fn push(&mut self, value: Word) {
        let mut loose = self
            .items
            .iter()
            .skip(self.loose_from.unwrap_or(usize::MAX))
            .rev()
            .take(MAX_LOOSE_ITEMS);
        let repeats = value.is_loose() || value.matched.is_some();
        if !(repeats && loose.any(|(_, item)| **item == value)) {
            self.items.push((Key::Index(self.end()), Rc::new(value)));
        }
    }

    pub fn remove(&mut self, key: Option<&Key>) {
        match (key.map(|key| self.position(key)), self.loose_from) {
            (Some(Ok(at)), None) => drop(self.items.remove(at)),
            (Some(Err(_)), None) => {}
            _ => self.blur(0),
        }
    }

    /// Forgets which items there are, and where, from position `from` on.
    pub fn blur(&mut self, from: usize) {
        let blurred = self.items.split_off(from.min(self.len()));
        let items = || blurred.iter().map(|(_, item)| &**item);
        self.loose_from = Some(self.len());
        // To list a file that may not be there is safe. To list an option such as `-n` is not.
        let is_file = |item: &Word| {
            item.matched.is_some() || item.parts().iter().all(text::is_loose) && !item.is_empty()
        };
        if blurred.len() <= MAX_LOOSE_ITEMS && items().all(is_file) {
            items().for_each(|item| self.push(item.clone()));
        }
        if self.loose_from == Some(self.len()) && !blurred.is_empty() {
            self.push(text::derived(items()));
        }
    }

    /// What the arrays start with alike, and then a blur of the rest.
    fn summarize(arrays: &[Rc<Self>]) -> Self {
        let mut all = arrays.first().map_or_default(|first| Self::clone(first));
        let shared = arrays.iter().fold(all.len(), |most, array| {
            let alike = array.items.iter().zip(&all.items).take_while(|(a, b)| a == b).count();
            most.min(alike).min(array.loose_from.unwrap_or(most))
        });
        for array in arrays.iter().skip(1) {
            all.items.extend(array.items.iter().skip(shared).cloned());
        }
        all.blur(shared);
        all
    }

    /// As `shift` leaves the positional parameters.
    pub fn shifted(&self, count: usize) -> Self {
        let dropped = count.min(self.loose_from.unwrap_or(count));
        let values = self.items.iter().skip(dropped).map(|(_, value)| Rc::clone(value));
        let items = (0..).map(Key::Index).zip(values).collect();
        let mut rest = Self { items, loose_from: self.loose_from.map(|from| from - dropped) };
        if dropped < count {
            rest.blur(0);
        }
        rest
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Self {
        Self::Text(Rc::new(word))
    }
}

impl From<Fields> for Value {
    fn from(fields: Fields) -> Self {
        Self::Array(Rc::new(fields.into()))
    }
}

impl<T: Into<Value>> From<T> for Binding {
    fn from(value: T) -> Self {
        Self { value: value.into(), flags: Flags::default() }
    }
}

impl Value {
    pub fn text(&self) -> Option<&Word> {
        match self {
            Self::Text(word) => Some(word),
            _ => None,
        }
    }

    /// The value as an array, as `${name[@]}` sees it.
    /// The name of a secret that it holds.
    pub fn secret(&self) -> Option<String> {
        self.to_array().items().find_map(|(_, word)| word.taint.secret.as_deref().cloned())
    }

    pub fn tainted(&self, taint: &Taint) -> Self {
        let tainted = |word: &Word| Rc::new(word.clone().tainted(taint));
        match self {
            Self::Text(word) => Self::Text(tainted(word)),
            Self::Array(array) => {
                let items = array.items().map(|(key, word)| (key.clone(), tainted(word))).collect();
                Self::Array(Rc::new(Array { items, ..**array }))
            }
            other => other.clone(),
        }
    }

    pub fn to_array(&self) -> Rc<Array> {
        match self {
            Self::Array(array) => Rc::clone(array),
            Self::Text(word) => {
                Rc::new(Array { items: vec![(Key::Index(0), Rc::clone(word))], loose_from: None })
            }
            Self::Unset | Self::Function(_) => Rc::default(),
        }
    }

    /// The steps that it takes to copy or compare.
    pub fn weight(&self) -> usize {
        match self {
            Self::Text(word) => word.weight(),
            Self::Array(array) => array.len(),
            Self::Unset | Self::Function(_) => 0,
        }
    }
}

/// One binding that covers all of `bindings`.
pub fn summarize(bindings: &[&Binding]) -> Binding {
    let flags = bindings.iter().fold(Flags::default(), |all, binding| all.with(binding.flags));
    // Assignments must take effect if they may.
    let writable = bindings.iter().any(|binding| !binding.flags.has(Flags::READ_ONLY));
    let flags = if writable { flags.without(Flags::READ_ONLY) } else { flags };
    let values = || bindings.iter().map(|binding| &binding.value);
    let value = if let Some(first) = values().next().filter(|&first| values().all(|v| v == first)) {
        first.clone()
    } else if values().any(|value| matches!(value, Value::Array(_))) {
        let arrays: Vec<_> = values().map(Value::to_array).collect();
        Value::Array(Rc::new(Array::summarize(&arrays)))
    } else {
        let empty = Word::default();
        text::summarize(values().map(|value| value.text().unwrap_or(&empty)).collect()).into()
    };
    Binding { value, flags }
}
