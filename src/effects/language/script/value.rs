//! What is known about the value of an expression.

use std::cell::Cell;
use std::rc::Rc;

use super::Token;
use crate::model::{Part, Taint, Unknown, Word};

/// More possibilities than this are unknown.
const MAX_CHOICES: usize = 64;

#[derive(Clone, Debug)]
pub struct Value {
    pub kind: Kind,
    pub taint: Taint,
    /// Roughly what it costs to walk the value.
    pub weight: usize,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Unknown,
    /// `None`, `undefined`, or a variable of the environment that is not set.
    Nothing,
    Number(i64),
    Text(Rc<Word>),
    /// A path object, which has methods that a string lacks.
    Path(Rc<Word>),
    /// An open file, or all that it holds.
    File(Rc<Word>),
    List(Rc<[Value]>),
    /// A collection of unknown length, by what its members are like.
    Each(Rc<Value>),
    Record(Rc<[(Rc<str>, Value)]>),
    /// One of several, by the branch taken or the turn of a loop. Never nested.
    OneOf(Rc<[Value]>),
    /// A module, a function or an object from outside the program, by its dotted name.
    Foreign(Rc<str>),
    Function(Rc<Function>),
    Environment,
    /// A test of a listed file's name, as the files that pass it.
    Test(Rc<Word>),
}

#[derive(Debug)]
pub struct Function {
    pub parameters: Rc<[Token]>,
    pub body: Rc<[Token]>,
    pub state: Cell<State>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Uncalled,
    Running,
    Called,
    /// A call was not followed, so the body is to be read with unknown arguments.
    Owed,
    /// It has been read with unknown arguments, which covers every call.
    Settled,
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        let mut taint = Taint::default();
        let mut weight = 0_usize;
        let mut add = |value: &Self| {
            taint.absorb(&value.taint);
            weight = weight.saturating_add(value.weight);
        };
        match &kind {
            Kind::List(values) | Kind::OneOf(values) => values.iter().for_each(add),
            Kind::Each(value) => add(value),
            Kind::Record(fields) => fields.iter().for_each(|(_, value)| add(value)),
            Kind::Text(word) | Kind::Path(word) | Kind::File(word) | Kind::Test(word) => {
                taint = word.taint.clone();
                weight = word.parts().iter().map(weight_of).sum();
            }
            Kind::Foreign(name) => weight = name.len() / 32,
            _ => {}
        }
        // Each level weighs a quarter more, so that a bound on weight bounds nesting too.
        Self { kind, taint, weight: weight.saturating_add(weight / 4 + 1) }
    }
}

fn ends_line(text: &Word) -> bool {
    matches!(text.parts().last(), Some(Part::Bytes(end)) if end.ends_with(b"\n"))
}

fn weight_of(part: &Part) -> usize {
    match part {
        Part::Bytes(bytes) | Part::Glob(bytes) => 1 + bytes.len() / 32,
        Part::Unknown(_) => 1,
    }
}

impl From<Word> for Value {
    fn from(word: Word) -> Self {
        Kind::Text(word.into()).into()
    }
}

impl Value {
    pub fn unknown() -> Self {
        Kind::Unknown.into()
    }

    pub fn nothing() -> Self {
        Kind::Nothing.into()
    }

    /// A number or a plain name.
    pub fn plain() -> Self {
        Word::unknown(Unknown::Name).into()
    }

    pub fn foreign(name: &str) -> Self {
        Kind::Foreign(name.into()).into()
    }

    pub fn path(word: Word) -> Self {
        Kind::Path(word.into()).into()
    }

    pub fn list(values: impl IntoIterator<Item = Self>) -> Self {
        Kind::List(values.into_iter().collect()).into()
    }

    pub fn each(member: Self) -> Self {
        Kind::Each(member.into()).into()
    }

    pub fn one_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut choices: Vec<Self> = Vec::new();
        let mut taint = Taint::default();
        for value in values {
            taint.absorb(&value.taint);
            for choice in value.choices() {
                if choices.len() <= MAX_CHOICES
                    && !matches!(choice.kind, Kind::Nothing)
                    && !choices.iter().any(|known| known.is_same(choice))
                {
                    choices.push(choice.clone());
                }
            }
        }
        match choices.as_slice() {
            [] => Self::nothing(),
            [only] => only.clone(),
            many if many.len() > MAX_CHOICES => Self::unknown(),
            _ => Kind::OneOf(choices.into()).into(),
        }
        .tainted(&taint)
    }

    fn is_same(&self, other: &Self) -> bool {
        self.taint == other.taint
            && match (&self.kind, &other.kind) {
                (Kind::Unknown, Kind::Unknown) => true,
                (Kind::Text(a), Kind::Text(b)) | (Kind::Path(a), Kind::Path(b)) => a == b,
                (Kind::Foreign(a), Kind::Foreign(b)) => a == b,
                _ => false,
            }
    }

    pub fn tainted(mut self, taint: &Taint) -> Self {
        self.taint.absorb(taint);
        self
    }

    /// Something unknown that is computed from this.
    pub fn blurred(&self) -> Self {
        Self::unknown().tainted(&self.taint)
    }

    pub fn choices(&self) -> &[Self] {
        match &self.kind {
            Kind::OneOf(choices) => choices,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn map(&self, change: impl FnMut(&Self) -> Self) -> Self {
        Self::one_of(self.choices().iter().map(change))
    }

    /// Applies `change` to the text of each choice. A path stays a path.
    pub fn map_text(&self, change: impl Fn(Word) -> Word) -> Self {
        self.map(|choice| choice.with_text(change(choice.word())))
    }

    pub fn with_text(&self, word: Word) -> Self {
        if matches!(self.kind, Kind::Path(_)) { Self::path(word) } else { word.into() }
    }

    /// `combine` applied to each pair of choices.
    pub fn zip(&self, other: &Self, combine: impl Fn(&Self, &Self) -> Self) -> Self {
        if self.choices().len() * other.choices().len() > MAX_CHOICES {
            return self.map(|choice| combine(choice, &other.blurred()));
        }
        self.map(|left| other.map(|right| combine(left, right)))
    }

    pub fn concatenate(&self, other: &Self) -> Self {
        self.zip(other, |left, right| match (&left.kind, &right.kind) {
            (Kind::Number(a), Kind::Number(b)) => Kind::Number(a.saturating_add(*b)).into(),
            (Kind::List(_) | Kind::Each(_), _) => {
                Self::list(left.members().iter().chain(right.members()).cloned())
            }
            _ => super::listing::concatenate(left.word(), &right.word()).into(),
        })
    }

    fn members(&self) -> &[Self] {
        match &self.kind {
            Kind::List(values) => values,
            _ => std::slice::from_ref(self),
        }
    }

    /// What a loop over this gives.
    pub fn element(&self) -> Self {
        self.map(|choice| match &choice.kind {
            Kind::List(values) => Self::one_of(values.iter().map(|value| match &value.kind {
                Kind::Each(member) => (**member).clone(),
                _ => value.clone(),
            })),
            Kind::Each(member) => (**member).clone(),
            Kind::Record(fields) => {
                Self::one_of(fields.iter().map(|(key, _)| Word::from(&**key).into()))
            }
            Kind::Environment => Self::unknown(),
            Kind::Text(text) if ends_line(text) => {
                let lines = text.split(|byte| byte == b'\n').into_iter();
                Self::one_of(lines.filter(|line| !line.is_empty()).map(Self::from))
                    .tainted(&choice.taint)
            }
            Kind::Path(_) | Kind::File(_) | Kind::Foreign(_) | Kind::Nothing => choice.clone(),
            _ => choice.blurred(),
        })
    }

    /// Any member of a collection, or else the value itself.
    pub fn any_one(&self) -> Self {
        self.map(|choice| match choice.kind {
            Kind::List(_) | Kind::Each(_) => choice.element(),
            _ => choice.clone(),
        })
    }

    pub fn field(&self, name: &str) -> Option<&Self> {
        let Kind::Record(fields) = &self.kind else { return None };
        fields.iter().rev().find(|(key, _)| **key == *name).map(|(_, value)| value)
    }

    /// The value as text.
    pub fn word(&self) -> Word {
        let word = match &self.kind {
            Kind::Text(word) | Kind::Path(word) => (**word).clone(),
            Kind::Number(number) => number.to_string().as_str().into(),
            Kind::Nothing => Word::default(),
            Kind::List(values) => {
                Word::join(&values.iter().map(Self::word).collect::<Vec<_>>(), b" ")
            }
            Kind::Record(fields) => {
                let pair = |(key, value): &(Rc<str>, Self)| {
                    Word::join([&Word::from(&**key), &value.word()], b": ")
                };
                Word::join(&fields.iter().map(pair).collect::<Vec<_>>(), b"\n")
            }
            _ => Word::any(),
        };
        word.tainted(&self.taint)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(word) | Kind::Path(word) => word.as_str(),
            _ => None,
        }
    }

    /// Every text that this may be or hold.
    pub fn words(&self) -> Vec<Word> {
        match &self.kind {
            Kind::Nothing => Vec::new(),
            Kind::List(values) | Kind::OneOf(values) => {
                values.iter().flat_map(Self::words).collect()
            }
            Kind::Each(member) => member.words(),
            _ => vec![self.word()],
        }
    }

    /// Every argument vector that this may be.
    pub fn vectors(&self) -> Vec<Vec<Word>> {
        match &self.kind {
            Kind::OneOf(choices) => choices.iter().flat_map(Self::vectors).collect(),
            Kind::List(values) => values.iter().fold(vec![Vec::new()], |mut heads, value| {
                let mut tails = value.vectors();
                if heads.len() * tails.len() > MAX_CHOICES {
                    tails = value.blurred().vectors();
                }
                if let [tail] = tails.as_slice() {
                    heads.iter_mut().for_each(|head| head.extend_from_slice(tail));
                    return heads;
                }
                let extend = |head: &Vec<Word>, tail: &Vec<Word>| [head.as_slice(), tail].concat();
                heads.iter().flat_map(|head| tails.iter().map(|tail| extend(head, tail))).collect()
            }),
            _ => vec![self.words()],
        }
    }

    pub fn is_true(&self) -> bool {
        match &self.kind {
            Kind::Foreign(name) => !matches!(&**name, "False" | "false" | "FALSE" | "F" | "$false"),
            Kind::Nothing | Kind::Number(0) => false,
            _ => true,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub positional: Vec<Value>,
    pub named: Vec<(Rc<str>, Value)>,
}

impl Arguments {
    pub fn of(values: impl IntoIterator<Item = Value>) -> Self {
        Self { positional: values.into_iter().collect(), named: Vec::new() }
    }

    /// A named argument, or a field of an argument that holds options.
    pub fn option(&self, names: &[&str]) -> Option<&Value> {
        names.iter().find_map(|name| {
            let named = self.named.iter().find(|(key, _)| **key == **name).map(|(_, value)| value);
            named.or_else(|| self.positional.iter().find_map(|value| value.field(name)))
        })
    }

    /// The argument that has one of these names, or else this position.
    pub fn get(&self, position: usize, names: &[&str]) -> Value {
        let value = self.option(names).or(self.positional.get(position));
        value.cloned().unwrap_or_else(Value::nothing)
    }

    pub fn at(&self, position: usize) -> Value {
        self.get(position, &[])
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.positional.iter().chain(self.named.iter().map(|(_, value)| value))
    }

    /// The positional arguments from `start` on, without options and callbacks.
    pub fn rest(&self, start: usize) -> Value {
        let rest = self.positional.iter().skip(start);
        Value::list(
            rest.filter(|v| !matches!(v.kind, Kind::Record(_) | Kind::Function(_))).cloned(),
        )
    }

    pub fn blurred(&self) -> Value {
        self.all().fold(Value::unknown(), |result, value| result.tainted(&value.taint))
    }
}
