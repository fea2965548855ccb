//! `$name` and `${...}`.

use super::{Chunk, Expansion, Mode};
use crate::eval::Evaluator;
use crate::eval::state::{ARGUMENTS, Array, Fields, Flags, Key, Opt, Space, State, options};
use crate::eval::text::{self, WordExt};
use crate::eval::variables::Place;
use crate::model::pattern::boundaries;
use crate::model::{Part, Unknown, Word};
use crate::syntax::{self, Operation, Parameter, Piece};

/// What a parameter holds.
pub(super) enum Found {
    Unset,
    Text(Word),
    /// `$@` or `${name[@]}`, or with `*` if the words are `joined` inside quotes.
    List {
        fields: Fields,
        joined: bool,
    },
}

impl Found {
    pub fn map(self, mut change: impl FnMut(&Word) -> Word) -> Self {
        match self {
            Self::Unset => Self::Unset,
            Self::Text(word) => Self::Text(change(&word)),
            Self::List { mut fields, joined } => {
                fields.words.iter_mut().for_each(|word| *word = change(word));
                Self::List { fields, joined }
            }
        }
    }

    /// Whether `${name-...}`, or with a `colon`, `${name:-...}`, takes it for missing.
    fn is_missing(&self, colon: bool) -> Option<bool> {
        match self {
            Self::Unset => Some(true),
            Self::Text(word) if colon => {
                text::note_tested(word);
                word.emptiness()
            }
            // A summary of several values may stand for an unset one too.
            Self::Text(word) => (word.parts() != [Part::Unknown(Unknown::Any)]).then_some(false),
            Self::List { fields, .. } if fields.loose_from == Some(0) => None,
            Self::List { fields, .. } => match fields.words.as_slice() {
                [only] if colon => only.emptiness(),
                words => Some(words.is_empty()),
            },
        }
    }
}

/// Whether the subscript is `@` or `*`, and if so, whether it is `*`.
fn whole_array(place: &Place) -> Option<bool> {
    let selector = place.subscript.as_ref().map_or(Some(&*place.name), Word::known)?;
    matches!(selector, b"@" | b"*").then_some(selector == b"*")
}

impl Evaluator<'_> {
    pub(super) fn parameter(
        &mut self,
        state: &mut State,
        parameter: &Parameter,
        mode: Mode,
        out: &mut Expansion,
    ) {
        let subscript = parameter.subscript.as_ref().map(|word| self.text(state, word));
        let mut place = Some(Place { name: parameter.name.clone(), subscript });
        let mut found = None;
        if parameter.indirect
            && let Some(named) = place.take()
        {
            match self.indirection(state, named, &parameter.operation) {
                Ok(target) => place = Some(target),
                Err(instead) => found = Some(instead),
            }
        }
        let found = match (found, &place, &parameter.operation) {
            (Some(found), ..) => found,
            (_, Some(place), Operation::Length) => {
                return out.push(self.length(state, place), mode);
            }
            (_, Some(place), _) => self.look_up(state, place),
            _ => Found::Unset,
        };
        let found = match (&parameter.operation, found) {
            (Operation::Default { operator, colon, word }, found) => {
                let missing = found.is_missing(*colon);
                return self.default(state, place, found, (*operator, missing, word), mode, out);
            }
            (_, Found::Unset) if state.options.must(Opt::NoUnset) => Found::Text(self.abort(state)),
            (operation, found) => self.operate(state, place.as_ref(), found, operation),
        };
        self.emit_found(state, found, mode, out);
    }

    /// Where `${!name}` leads, or what it gives if it is one of the other forms.
    fn indirection(
        &mut self,
        state: &mut State,
        place: Place,
        operation: &Operation,
    ) -> Result<Place, Found> {
        if let Operation::Names { separate } = operation {
            let mut names = self.variable_names(state);
            names.retain(|name| {
                name.starts_with(&place.name)
                    && self.summary(state, Space::Variable, name).value != Default::default()
            });
            let fields = Fields::exact(names.iter().map(|name| Word::from(&**name)).collect());
            return Err(Found::List { fields, joined: !separate });
        }
        if let (Some(joined), Some(_), Operation::Value) =
            (whole_array(&place), &place.subscript, operation)
        {
            return Err(Found::List { fields: self.keys(state, place), joined });
        }
        let binding = self.binding(state, &place.name);
        if let Some(target) = binding.value.text().filter(|_| binding.flags.has(Flags::REFERENCE)) {
            return Err(Found::Text(target.clone()));
        }
        let name = match self.look_up(state, &place) {
            Found::Text(name) => name,
            Found::List { fields, .. } => Word::join(&fields.words, b" "),
            Found::Unset => return Err(Found::Unset),
        };
        match name.known() {
            Some(special) if !special.is_empty() && syntax::name_length(special) == 0 => {
                Ok(special.into())
            }
            _ => self
                .place(state, &name)
                .ok_or_else(|| Found::Text(self.unknown_variable(state, &name))),
        }
    }

    /// The value of a variable whose name is not known.
    fn unknown_variable(&mut self, state: &mut State, name: &Word) -> Word {
        if name.taint.downloaded && name.is_loose() {
            self.unknown_code(state, name);
        }
        text::derived([name])
    }

    fn keys(&mut self, state: &mut State, place: Place) -> Fields {
        let Some(array) = self.array_at(state, place) else {
            return Fields::loose(vec![Word::any()]);
        };
        let spell = |(key, _): (&Key, _)| match key {
            Key::Index(index) => text::number(Some(index)),
            Key::Text(text) => Word::from(&**text),
        };
        match array.loose_from {
            Some(_) => Fields::loose(vec![text::name()]),
            None => Fields::exact(array.items().map(spell).collect()),
        }
    }

    pub(super) fn array_at(
        &mut self,
        state: &mut State,
        place: Place,
    ) -> Option<std::rc::Rc<Array>> {
        if place.subscript.is_none() {
            return Some(self.arguments(state));
        }
        let place = self.resolve(state, place)?;
        let value = self.binding(state, &place.name).value;
        let is_vague =
            value.text().is_some_and(|word| word.parts() == [Part::Unknown(Unknown::Any)]);
        (!(is_vague && state.obscured)).then(|| value.to_array())
    }

    fn look_up(&mut self, state: &mut State, place: &Place) -> Found {
        if let Some(joined) = whole_array(place) {
            let array = self.array_at(state, place.clone());
            let affordable = array
                .filter(|array| self.spend(array.items().map(|(_, item)| 4 + item.weight()).sum()));
            let fields =
                affordable.map_or_else(|| Fields::loose(vec![Word::any()]), |array| array.fields());
            return Found::List { fields, joined };
        }
        let word = match place.name.as_slice() {
            b"#" => Some(self.length(state, &ARGUMENTS.into())),
            b"?" => Some(text::number(state.status)),
            b"$" | b"!" => Some(text::name()),
            b"-" => Some(option_letters(state)),
            digits @ [b'0'..=b'9', ..] => match Word::from(digits).to_integer() {
                Some(0) => Some(self.name.clone()),
                number => {
                    let subscript = Some(text::number(number.map(|number| number - 1)));
                    self.fetch(state, Place { name: ARGUMENTS.to_vec(), subscript })
                }
            },
            _ => self.fetch(state, place.clone()),
        };
        word.map_or(Found::Unset, Found::Text)
    }

    /// A length reveals nothing, so it carries no taint.
    fn length(&mut self, state: &mut State, place: &Place) -> Word {
        if whole_array(place).is_some() {
            let array = self.array_at(state, place.clone());
            return text::number(
                array.filter(|array| array.loose_from.is_none()).map(|array| array.len()),
            );
        }
        text::number(match self.look_up(state, place) {
            Found::Text(word) => {
                let text = word.known().filter(|text| self.spare(text.len() / 4));
                text.map(|text| boundaries(text).len() - 1)
            }
            _ => Some(0),
        })
    }

    /// `${name-word}` and its kind, given the operator and whether the value is missing.
    fn default(
        &mut self,
        state: &mut State,
        place: Option<Place>,
        found: Found,
        (operator, missing, word): (u8, Option<bool>, &[Piece]),
        mode: Mode,
        out: &mut Expansion,
    ) {
        let missing = missing.or_else(|| {
            if operator == b'?' { Some(false) } else { self.pick(2).map(|way| way == 1) }
        });
        let Some(missing) = missing else {
            let mut unknown = text::derived([&self.text(state, word)]);
            found.map(|value| {
                unknown.taint.absorb(&value.taint);
                Word::default()
            });
            return out.push(unknown, mode);
        };
        if missing == (operator == b'+') {
            if !self.scope.origin.on_disk && syntax::plain(word).is_none() {
                self.text(&mut state.clone().untaken(), word);
            }
            return self.emit_found(state, found, mode, out);
        }
        match operator {
            b'?' => {
                self.text(state, word);
                out.push(self.abort(state), mode);
            }
            b'=' => {
                let value = self.text(state, word);
                if let Some(place) = place.filter(|place| syntax::is_name(&place.name)) {
                    self.assign(state, place, false, value.clone());
                }
                out.push(value, mode);
            }
            _ if word.is_empty() => out.push(Word::default(), mode),
            _ => self.pieces(state, word, mode, out),
        }
    }

    fn emit_found(&mut self, state: &mut State, found: Found, mode: Mode, out: &mut Expansion) {
        let (fields, joined) = match found {
            Found::Unset => return out.push(Word::default(), mode),
            Found::Text(word) => return out.push(word, mode),
            Found::List { fields, joined } => (fields, joined),
        };
        if joined && (mode == Mode::Quoted || !out.splits) {
            let word = match self.separators(state) {
                Some(separators) => Word::join(&fields.words, separators.first()),
                None => text::derived(&fields.words),
            };
            return out.push(word, mode);
        }
        for (index, word) in fields.words.into_iter().enumerate() {
            out.chunks.extend((index > 0).then_some(Chunk::Break));
            out.chunks.extend((fields.loose_from == Some(index)).then_some(Chunk::Loose));
            out.push(word, mode);
        }
    }
}

/// `$-`
fn option_letters(state: &State) -> Word {
    let mut letters = b"h".to_vec();
    for (_, letter, option) in options::SET {
        if state.options.may(option) != state.options.must(option) {
            return text::name();
        }
        letters.extend(letter.filter(|_| state.options.must(option)));
    }
    letters.into()
}
