//! A listing of files that a program such as `find` will make.

use std::cell::Cell;
use std::path::PathBuf;
use std::rc::Rc;

use regex::bytes::{Regex, RegexBuilder};

use super::FileKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// Each starting point as it was written, and as an absolute path.
    pub roots: Vec<(PathBuf, PathBuf)>,
    pub filter: Filter,
    pub min_depth: usize,
    pub max_depth: usize,
    pub follows_links: bool,
    /// It stands for its whole output, and nothing has checked that there was any.
    pub may_be_empty: Cell<bool>,
    /// Something has tested each name or file, and so may pass over some.
    pub is_screened: Cell<bool>,
    /// What the printed listing goes through, and whether each keeps the lines that match.
    pub sieves: Vec<(Expression, bool)>,
}

impl Search {
    /// Whatever beneath `roots` passes `test`.
    pub fn beneath(roots: Vec<(PathBuf, PathBuf)>, test: Filter) -> Self {
        let filter = Filter::All(vec![test, Filter::Select]);
        Self {
            roots,
            filter,
            min_depth: 0,
            max_depth: usize::MAX,
            follows_links: false,
            may_be_empty: false.into(),
            is_screened: false.into(),
            sieves: Vec::new(),
        }
    }
}

/// An expression in the manner of `find`, evaluated left to right for each file.
#[derive(Clone, Debug, PartialEq)]
pub enum Filter {
    Constant(bool),
    /// A test that is not modelled, and so may go either way.
    Unknown,
    Name {
        pattern: Vec<u8>,
        ignore_case: bool,
    },
    Path {
        pattern: Vec<u8>,
        ignore_case: bool,
    },
    /// For the path as it is printed.
    Matches(Expression),
    Kind(FileKind),
    Empty,
    /// Git knows the file, or does not.
    Tracked(bool),
    Ignored,
    Prune,
    /// The file is listed if evaluation gets here.
    Select,
    Not(Box<Filter>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

/// A regular expression that is small enough to compile quickly.
#[derive(Clone, Debug)]
pub struct Expression(Rc<Regex>);

impl Expression {
    pub fn new(source: &str, ignore_case: bool) -> Result<Self, regex::Error> {
        let mut builder = RegexBuilder::new(source);
        builder.unicode(false).case_insensitive(ignore_case).size_limit(1 << 15);
        Ok(Self(builder.build()?.into()))
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}
