//! Reading and assigning variables.

use std::rc::Rc;

use bstr::ByteSlice;

use super::Evaluator;
use super::state::{
    ARGUMENTS, Array, Binding, FOLDER, Fields, Flags, Key, Opt, Space, State, Value,
};
use super::text::{self, WordExt};
use crate::model::{Taint, Word, secret};
use crate::syntax;

/// Bash gives up on a chain of `declare -n` references after this many.
const MAX_REFERENCES: usize = 8;

/// A variable, or an element of one.
#[derive(Clone, Debug)]
pub struct Place {
    pub name: Vec<u8>,
    pub subscript: Option<Word>,
}

impl Place {
    /// Whether the subscript is `@` or `*`.
    pub fn names_all_elements(&self) -> bool {
        self.subscript.as_ref().is_some_and(|word| word.is("@") || word.is("*"))
    }
}

impl From<&[u8]> for Place {
    fn from(name: &[u8]) -> Self {
        Self { name: name.to_vec(), subscript: None }
    }
}

/// One element in the parentheses of an array's assignment.
#[derive(Clone, Debug)]
pub enum Entry {
    Keyed { subscript: Word, append: bool, value: Word },
    Values(Fields),
}

impl Evaluator<'_> {
    /// The place that text such as `a[$i]` names, as `read` and `${!name}` take it.
    pub fn place(&mut self, state: &mut State, word: &Word) -> Option<Place> {
        let text = self.holes.encode(word);
        let (name, rest) = text.split_at(syntax::name_length(&text));
        if name.is_empty() || rest.is_empty() {
            return (!name.is_empty()).then(|| name.into());
        }
        let subscript = rest.strip_circumfix(b"[", b"]")?;
        let subscript = self.late_text(state, subscript, syntax::Quoting::Operand);
        Some(Place { name: name.to_vec(), subscript: Some(subscript.tainted(&word.taint)) })
    }

    /// Follows `declare -n` references. `None` if they lead somewhere unknown.
    pub fn resolve(&mut self, state: &mut State, mut place: Place) -> Option<Place> {
        for _ in 0..MAX_REFERENCES {
            let slot = state.table(Space::Variable).get(&place.name);
            if !slot.is_some_and(|slot| slot.iter().any(|a| a.binding.flags.has(Flags::REFERENCE)))
            {
                break;
            }
            let binding = self.choose(state, Space::Variable, &place.name);
            let target = binding.value.text().filter(|_| binding.flags.has(Flags::REFERENCE));
            let Some(target) = target else { break };
            let next = self.place(state, target)?;
            place = Place { name: next.name, subscript: next.subscript.or(place.subscript) };
        }
        Some(place)
    }

    /// A variable as it is, without following references.
    pub fn binding(&mut self, state: &mut State, name: &[u8]) -> Binding {
        let list = |word: Option<&Word>| match word {
            Some(word) => {
                Fields { words: vec![word.clone(), Word::any()], loose_from: Some(1) }.into()
            }
            None => Binding::default(),
        };
        match name {
            b"BASH_SOURCE" => return list(self.scope.origin.file.as_ref()),
            b"FUNCNAME" => return list(self.scope.function.as_deref()),
            b"_" => {
                return state.last_argument.clone().map_or(Word::any().into(), Value::Text).into();
            }
            _ => {}
        }
        let varies = state.table(Space::Variable).get(name).map(|slot| slot.len() > 1);
        let binding = self.choose(state, Space::Variable, name);
        self.note_reading(name, &binding.value, varies);
        binding
    }

    /// The text at `place`, or `None` if it is unset.
    pub fn fetch(&mut self, state: &mut State, place: Place) -> Option<Word> {
        let Some(place) = self.resolve(state, place) else { return Some(Word::any()) };
        let binding = self.binding(state, &place.name);
        let word = match (&binding.value, &place.subscript) {
            (Value::Unset, None) => return None,
            (Value::Text(word), None) => Word::clone(word),
            // Unknown code may have made it an array.
            (Value::Text(word), Some(_)) if state.obscured && word.emptiness().is_none() => {
                Word::clone(word)
            }
            (value, subscript) => {
                let array = value.to_array();
                let key = self.key(state, &array, binding.flags, subscript.as_ref());
                let candidates = array.candidates(key.as_ref());
                if candidates.is_empty() {
                    return None;
                }
                self.pick_word(candidates)
            }
        };
        Some(self.afford(word))
    }

    pub fn variable(&mut self, state: &mut State, name: &str) -> Option<Word> {
        self.fetch(state, name.as_bytes().into())
    }

    pub fn folder(&mut self, state: &mut State) -> Word {
        if state.table(Space::Variable).get(FOLDER).is_none() {
            return self.process.cwd.clone();
        }
        self.choose(state, Space::Variable, FOLDER).value.text().cloned().unwrap_or_else(Word::any)
    }

    pub fn arguments(&mut self, state: &mut State) -> Rc<Array> {
        self.binding(state, ARGUMENTS).value.to_array()
    }

    /// The key that a subscript comes to, if that is known.
    pub fn key(
        &mut self,
        state: &mut State,
        array: &Array,
        flags: Flags,
        subscript: Option<&Word>,
    ) -> Option<Key> {
        match subscript {
            None if flags.has(Flags::ASSOCIATIVE) => Some(Key::Text(Rc::new(*b"0"))),
            None => Some(Key::Index(0)),
            Some(word) if flags.has(Flags::ASSOCIATIVE) => Some(Key::Text(word.known()?.into())),
            Some(word) => match self.arithmetic(state, word).to_integer()? {
                ..0 if array.loose_from.is_some() => None,
                index @ ..0 => Some(Key::Index(array.end().saturating_add(index))),
                index => Some(Key::Index(index)),
            },
        }
    }

    /// The variable that is about to be replaced. Which value it had matters only if it is kept.
    pub fn overwritten(&mut self, state: &mut State, name: &[u8]) -> Binding {
        let slot = self.alternatives(state, Space::Variable, name);
        let flags = slot.iter().fold(Flags::default(), |all, one| all.with(one.binding.flags));
        let is_array = slot.iter().any(|one| matches!(one.binding.value, Value::Array(_)));
        let plain = flags.without(Flags::EXPORTED) == Flags::default() && !is_array;
        if plain {
            Binding { value: Value::Unset, flags }
        } else {
            self.choose(state, Space::Variable, name)
        }
    }

    pub fn set(&mut self, state: &mut State, name: &str, value: Word) {
        self.assign(state, name.as_bytes().into(), false, value);
    }

    /// Assigns to the place that `name` spells, as `read` and `printf -v` do.
    pub fn assign_named(&mut self, state: &mut State, name: &Word, value: Word) {
        match self.place(state, name) {
            Some(place) => self.assign(state, place, false, value),
            None => state.obscured |= name.known().is_none(),
        }
    }

    pub fn assign(&mut self, state: &mut State, place: Place, append: bool, value: Word) {
        let Some(place) = self.resolve(state, place) else { return state.obscured = true };
        let name = place.name.as_slice();
        let old = match append || place.subscript.is_some() {
            true => self.choose(state, Space::Variable, name),
            false => self.overwritten(state, name),
        };
        let value = self.with_secret_taint(name, value);
        let is_array = matches!(old.value, Value::Array(_)) || old.flags.has(Flags::ASSOCIATIVE);
        let new = if is_array || place.subscript.is_some() {
            let mut array = Array::clone(&old.value.to_array());
            self.assign_element(
                state,
                &mut array,
                old.flags,
                place.subscript.as_ref(),
                append,
                value,
            );
            Value::Array(Rc::new(array))
        } else {
            self.converted(state, old.flags, old.value.text().filter(|_| append), value).into()
        };
        self.store(state, name, old.flags, new);
    }

    pub fn assign_array(
        &mut self,
        state: &mut State,
        place: Place,
        append: bool,
        entries: &[Entry],
    ) {
        let Some(place) = self.resolve(state, place) else { return state.obscured = true };
        let old = match append {
            true => self.choose(state, Space::Variable, &place.name),
            false => {
                Binding { value: Value::Unset, ..self.summary(state, Space::Variable, &place.name) }
            }
        };
        let mut array = Array::clone(&old.value.to_array());
        let mut next = Some(array.end());
        // An associative array may be given as keys and values in turn.
        let mut odd: Option<Word> = None;
        for entry in entries {
            match entry {
                Entry::Keyed { subscript, append, value } => {
                    let key = self.assign_element(
                        state,
                        &mut array,
                        old.flags,
                        Some(subscript),
                        *append,
                        value.clone(),
                    );
                    next =
                        if let Some(Key::Index(index)) = key { index.checked_add(1) } else { None };
                }
                Entry::Values(fields) => {
                    for (position, value) in fields.words.iter().enumerate() {
                        if fields.loose_from == Some(position) {
                            array.loose_from.get_or_insert(array.len());
                        }
                        let value = self.converted(state, old.flags, None, value.clone());
                        if array.loose_from.is_some() {
                            array.push(value);
                        } else if !old.flags.has(Flags::ASSOCIATIVE) {
                            array.set(next.map(Key::Index), value);
                            next = next.and_then(|index| index.checked_add(1));
                        } else if let Some(key) = odd.take() {
                            array.set(key.known().map(|key| Key::Text(key.into())), value);
                        } else {
                            odd = Some(value);
                        }
                    }
                }
            }
        }
        self.store(state, &place.name, old.flags, Value::Array(Rc::new(array)));
    }

    fn assign_element(
        &mut self,
        state: &mut State,
        array: &mut Array,
        flags: Flags,
        subscript: Option<&Word>,
        append: bool,
        value: Word,
    ) -> Option<Key> {
        let key = self.key(state, array, flags, subscript);
        let old = append.then(|| text::summarize(array.candidates(key.as_ref())));
        self.spend(array.len() / 64);
        array.set(key.clone(), self.converted(state, flags, old.as_ref(), value));
        key
    }

    /// `value`, added to `old`, as a variable with these attributes holds it.
    fn converted(
        &mut self,
        state: &mut State,
        flags: Flags,
        old: Option<&Word>,
        value: Word,
    ) -> Word {
        let value = match old {
            Some(old) if flags.has(Flags::INTEGER) => {
                text::concat([old, &"+(".into(), &value, &")".into()])
            }
            Some(old) => text::concat([old, &value]),
            None => value,
        };
        let value = match flags {
            _ if flags.has(Flags::INTEGER) => self.arithmetic(state, &value),
            _ if flags.has(Flags::LOWER) => value.map_bytes(ByteSlice::to_lowercase),
            _ if flags.has(Flags::UPPER) => value.map_bytes(ByteSlice::to_uppercase),
            _ => value,
        };
        self.afford(value)
    }

    fn store(&mut self, state: &mut State, name: &[u8], flags: Flags, value: Value) {
        if flags.has(Flags::READ_ONLY) {
            return;
        }
        self.spend(value.weight());
        let table = match name {
            b"BASH_ALIASES" => Some(Space::Alias),
            b"BASH_CMDS" => Some(Space::Hashed),
            b"RANDOM" | b"SRANDOM" | b"SECONDS" | b"LINENO" | b"UID" | b"EUID" | b"PPID" => return,
            _ => None,
        };
        if let Some(space) = table {
            for (key, text) in value.to_array().items() {
                if let Key::Text(key) = key {
                    state.bind(space, key, text.clone());
                }
            }
        }
        let exported = state.options.may(Opt::AllExport);
        let flags = if exported { flags.with(Flags::EXPORTED) } else { flags };
        state.bind(Space::Variable, name, Binding { value, flags });
    }

    /// What a file such as `.env` assigns is as secret as the same variable in the environment.
    pub fn with_secret_taint(&self, name: &[u8], value: Word) -> Word {
        let origin = &self.scope.origin;
        let hidden_from_agent = origin.on_disk || origin.secret.is_some() || self.muted;
        if hidden_from_agent
            && value.known().is_some_and(|text| secret::is_secret_variable(name, text))
        {
            return value.tainted(&Taint::secret(&format!("${}", name.as_bstr())));
        }
        value
    }

    pub fn unset(&mut self, state: &mut State, place: Place) {
        let whole = place.subscript.is_none() || place.names_all_elements();
        let old = match whole {
            true => self.summary(state, Space::Variable, &place.name),
            false => self.choose(state, Space::Variable, &place.name),
        };
        if old.flags.has(Flags::READ_ONLY) {
            return;
        }
        if whole {
            return state.bind(Space::Variable, &place.name, Value::Unset);
        }
        let mut array = Array::clone(&old.value.to_array());
        let key = self.key(state, &array, old.flags, place.subscript.as_ref());
        array.remove(key.as_ref());
        self.store(state, &place.name, old.flags, Value::Array(Rc::new(array)));
    }
}
