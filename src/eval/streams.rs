//! Descriptors, redirections, and what flows through pipes.

use std::rc::Rc;

use super::Evaluator;
use super::state::{Alternative, Binding, Memory, Space, State};
use super::text::{self, WordExt};
use crate::model::{Access, Input, Output, Redirection, Word, paths};
use crate::syntax::{Descriptor, Quoting, Redirect, Target};

/// Names a stream in [`Space::Stream`].
pub type StreamId = [u8; 4];

#[derive(Clone, Debug, PartialEq)]
pub enum Stream {
    /// Whatever the caller of guardsh supplied.
    Caller,
    Closed,
    /// The writing end of a pipe.
    Pipe(StreamId),
    /// Text to be read.
    Data(StreamId, Rc<Word>),
    /// A file, by its absolute path.
    File(StreamId, Rc<Word>),
}

impl Stream {
    /// The name under which it is recorded how much has been read.
    pub fn id(&self) -> Option<StreamId> {
        match self {
            Self::Data(id, _) | Self::File(id, _) => Some(*id),
            Self::Caller | Self::Closed | Self::Pipe(_) => None,
        }
    }
}

/// The descriptors that are no longer the caller's.
#[derive(Clone, Debug, Default)]
pub struct Descriptors(Option<Rc<Vec<(u32, Stream)>>>);

impl Descriptors {
    fn sorted(&self) -> &[(u32, Stream)] {
        self.0.as_deref().map_or(&[], Vec::as_slice)
    }

    fn position(&self, number: u32) -> Result<usize, usize> {
        self.sorted().binary_search_by_key(&number, |(own, _)| *own)
    }

    pub fn get(&self, number: u32) -> &Stream {
        let found = self.position(number).ok().and_then(|at| self.sorted().get(at));
        found.map_or(&Stream::Caller, |(_, stream)| stream)
    }

    pub fn set(&mut self, number: u32, stream: Stream) {
        let replaced = self.position(number).map_or_else(|at| at..at, |at| at..at + 1);
        let entry = (stream != Stream::Caller).then_some((number, stream));
        Rc::make_mut(self.0.get_or_insert_default()).splice(replaced, entry);
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Stream)> {
        self.sorted().iter().map(|(number, stream)| (*number, stream))
    }

    pub fn first_free(&self, mut among: impl Iterator<Item = u32>) -> u32 {
        among
            .find(|&number| matches!(self.get(number), Stream::Caller | Stream::Closed))
            .unwrap_or(63)
    }

    /// Where paths disagree, the descriptor is taken for the caller's, of which nothing is known.
    pub fn join(&mut self, other: &Self) {
        if self.iter().any(|(number, stream)| other.get(number) != stream) {
            let agreed = self.iter().filter(|(number, stream)| other.get(*number) == *stream);
            self.0 =
                Some(Rc::new(agreed.map(|(number, stream)| (number, stream.clone())).collect()));
        }
    }
}

/// What a command's redirections did.
#[derive(Default)]
pub struct Opened {
    pub files: Vec<Redirection>,
    /// The descriptors to put back afterwards, in order.
    pub replaced: Vec<(u32, Stream)>,
}

impl Opened {
    pub fn replace(&mut self, state: &mut State, number: u32, stream: Stream) {
        self.replaced.push((number, state.descriptors.get(number).clone()));
        state.descriptors.set(number, stream);
    }

    pub fn close(&self, memory: &mut Memory, first_new: u32) {
        for (number, stream) in self.replaced.iter().rev() {
            if let Some(id) = memory.descriptors.get(*number).id()
                && u32::from_le_bytes(id) >= first_new
                && memory.table(Space::Stream).get(&id).is_some()
            {
                memory.table_mut(Space::Stream).set(&id, None);
            }
            memory.descriptors.set(*number, stream.clone());
        }
    }
}

/// The descriptor that a path such as `/dev/stdin` names.
pub fn descriptor_named(path: &Word) -> Option<u32> {
    paths::descriptor_number(paths::from_bytes(path.known()?))
}

/// `path`, as seen from `folder`.
pub fn absolute(folder: &Word, path: &Word) -> Word {
    if path.prefix().starts_with(b"/") || path.parts().first().is_some_and(text::is_loose) {
        return path.clone();
    }
    let mut whole = folder.trim_end(|byte| byte == b'/');
    whole.matched = None;
    whole.push_bytes(b"/");
    whole.append(path);
    whole
}

impl Evaluator<'_> {
    pub fn new_stream(&mut self) -> StreamId {
        self.streams += 1;
        self.streams.to_le_bytes()
    }

    pub fn data(&mut self, word: Word) -> Stream {
        Stream::Data(self.new_stream(), Rc::new(word))
    }

    pub fn redirect(&mut self, state: &mut State, redirects: &[Redirect], opened: &mut Opened) {
        self.notes.forgives_errors = true;
        for Redirect { descriptor, target } in redirects {
            let mut both = matches!(descriptor, Descriptor::Both);
            let stream = match target {
                Target::Read(word) => self.open(state, word, Access::Read, opened),
                Target::Write(word) => self.open(state, word, Access::Truncate, opened),
                Target::Append(word) => self.open(state, word, Access::Append, opened),
                Target::ReadWrite(word) => self.open(state, word, Access::ReadWrite, opened),
                Target::Duplicate(word) => {
                    let word = self.text(state, word);
                    let number = word.trim_end(|byte| byte == b'-').to_integer();
                    match number.and_then(|number| u32::try_from(number).ok()) {
                        Some(number) => state.descriptors.get(number).clone(),
                        None if word.is("-") => Stream::Closed,
                        None if word.is_number() || word.is_empty() => Stream::Caller,
                        None if matches!(descriptor, Descriptor::Number(1)) => {
                            both = true;
                            self.open_path(state, word, Access::Truncate, opened)
                        }
                        None => Stream::Caller,
                    }
                }
                Target::HereString(word) => {
                    let word = text::line(self.text(state, word));
                    self.data(word)
                }
                Target::HereDocument { expands, body } => {
                    let body = body.get().map_or(&[][..], Vec::as_slice);
                    let word = match expands {
                        true => self.late_text(state, body, Quoting::Document),
                        false => self.literal(body),
                    };
                    let word = self.afford(word);
                    self.data(word)
                }
            };
            if both {
                opened.replace(state, 2, stream.clone());
            }
            match descriptor {
                Descriptor::Number(number) => opened.replace(state, *number, stream),
                Descriptor::Both => opened.replace(state, 1, stream),
                Descriptor::Variable(name) => {
                    let name = self.text(state, name);
                    if stream != Stream::Closed {
                        let number = state.descriptors.first_free(10..60);
                        state.descriptors.set(number, stream);
                        self.assign_named(state, &name, text::number(Some(number)));
                    }
                }
            }
            self.spend(state.descriptors.iter().count());
        }
        self.notes.forgives_errors = false;
    }

    fn open(
        &mut self,
        state: &mut State,
        word: &crate::syntax::Word,
        access: Access,
        opened: &mut Opened,
    ) -> Stream {
        // Bash refuses several words, but other shells open them all, and so do we.
        let paths = self.fields(state, std::slice::from_ref(word)).words;
        let streams = paths.into_iter().map(|path| self.open_path(state, path, access, opened));
        streams.last().unwrap_or(Stream::Closed)
    }

    fn open_path(
        &mut self,
        state: &mut State,
        path: Word,
        access: Access,
        opened: &mut Opened,
    ) -> Stream {
        if let Some(number) = descriptor_named(&path) {
            let stream = state.descriptors.get(number).clone();
            // Opening a file anew through its descriptor can write to what was only being read.
            if let Stream::File(_, path) = &stream {
                opened.files.push(Redirection { access, path: Word::clone(path) });
            }
            return stream;
        }
        let whole = absolute(&self.folder(state), &path);
        opened.files.push(Redirection { access, path });
        Stream::File(self.new_stream(), Rc::new(whole))
    }

    /// Whether bash may be unable to open one of `files`, and so skip the command.
    pub fn may_not_open(&mut self, state: &mut State, files: &[Redirection]) -> bool {
        files.iter().filter(|file| !file.path.is("/dev/null")).any(|file| {
            let Some(path) = file.path.to_path_in(&self.folder(state)) else { return false };
            let needed = if file.access == Access::Read { Some(&*path) } else { path.parent() };
            let world = self.runner.world();
            needed.is_some_and(|path| world.entry(&paths::resolve(world, path)).is_none())
        })
    }

    /// What a program would read from a descriptor.
    pub fn input(&mut self, state: &mut State, number: u32) -> Input {
        match state.descriptors.get(number).clone() {
            Stream::Caller => Input::Caller,
            Stream::Closed | Stream::Pipe(_) => Input::Data(Word::default()),
            Stream::File(_, path) => Input::File(Word::clone(&path)),
            Stream::Data(id, data) => {
                // If it is not known how much has been read, all of it may be left.
                let read = self.summary(state, Space::Stream, &id);
                let offset = read.value.text().and_then(WordExt::to_integer).unwrap_or(0);
                Input::Data(self.afford(data.skip(usize::try_from(offset).unwrap_or(0))))
            }
        }
    }

    /// The text that a descriptor holds, and whether that was on disk before the command began.
    pub fn contents_of(&mut self, state: &mut State, number: u32) -> (Word, bool) {
        match self.input(state, number) {
            Input::Caller => (Word::any(), false),
            Input::Data(data) => (data, false),
            Input::File(path) => self.file_contents(&path).unwrap_or_default(),
        }
    }

    pub fn file_contents(&mut self, path: &Word) -> Option<(Word, bool)> {
        if path.is("/dev/null") {
            return Some(Default::default());
        }
        let Some(file) = path.to_path() else { return Some((text::derived([path]), false)) };
        let (contents, on_disk) = self.runner.contents(&file)?;
        self.spend(contents.weight());
        Some((contents, on_disk))
    }

    pub fn output(&self, memory: &Memory) -> Output {
        match memory.descriptors.get(1) {
            Stream::Caller => Output::Caller,
            Stream::Pipe(_) => Output::Captured,
            Stream::File(_, path) => Output::File(Word::clone(path)),
            Stream::Closed | Stream::Data(..) => Output::Closed,
        }
    }

    /// Adds `word` to the pipe that standard output is, if it is one.
    pub fn print(&mut self, state: &mut State, word: &Word) {
        let Stream::Pipe(id) = *state.descriptors.get(1) else { return };
        if word.is_empty() && word.taint == Default::default() {
            return;
        }
        let mut all: Vec<Alternative> = Vec::new();
        for one in self.alternatives(state, Space::Stream, &id).iter() {
            let mut text = one.binding.value.text().cloned().unwrap_or_default();
            // A listing printed in a loop is still that listing.
            if !(word.is_loose() && text == *word) {
                text.append(word);
            }
            let text = if text.size() > 1 << 20 && text.size() > word.size() {
                text::derived([&text])
            } else {
                text
            };
            let mut one = one.clone();
            one.binding = Binding::from(self.afford(text));
            all.push(one);
        }
        state.table_mut(Space::Stream).set(&id, Some(all.into()));
    }

    /// Closes a pipe, and returns each text that it may hold.
    pub fn drain(&mut self, state: &mut State, id: StreamId) -> Vec<Word> {
        let slot = self.alternatives(state, Space::Stream, &id);
        state.table_mut(Space::Stream).set(&id, None);
        slot.iter().map(|one| one.binding.value.text().cloned().unwrap_or_default()).collect()
    }
}
