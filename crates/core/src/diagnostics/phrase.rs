//! Sentences that keep their names apart from their words, so that a page can link them and a terminal print them.

use crate::ir::Site;
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fragment {
    Words(String),
    /// Text from the dump.
    Code(String),
    Value(String),
    Location(String),
    /// A value and its location.
    Equation(String, String),
    Place(Site, String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Phrase(pub Vec<Fragment>);

/// Joins words, spans and phrases into a [`Phrase`].
#[macro_export]
macro_rules! phrase {
    ($($part:expr),* $(,)?) => {{
        let mut phrase = $crate::Phrase::default();
        $(phrase.push($part);)*
        phrase
    }};
}

impl Fragment {
    pub fn code(text: impl ToString) -> Self {
        Self::Code(text.to_string())
    }
}

impl Phrase {
    pub fn push(&mut self, part: impl Into<Phrase>) {
        self.0.append(&mut part.into().0);
    }

    /// "a, b and c", or "a, b, c and 5 more".
    pub fn list<T: Into<Phrase>>(items: impl IntoIterator<Item = T>) -> Self {
        const SHOWN: usize = 3;
        let mut items = items.into_iter();
        let mut parts: Vec<Phrase> = items.by_ref().take(SHOWN).map(Into::into).collect();
        match items.count() {
            0 => {}
            more => parts.push(format!("{more} more").into()),
        }
        let last = parts.len().saturating_sub(1);
        let mut list = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                list.push(if index == last { " and " } else { ", " });
            }
            list.push(part);
        }
        list
    }
}

impl From<Fragment> for Phrase {
    fn from(span: Fragment) -> Self {
        Self(vec![span])
    }
}

impl From<String> for Phrase {
    fn from(words: String) -> Self {
        Fragment::Words(words).into()
    }
}

impl From<&str> for Phrase {
    fn from(words: &str) -> Self {
        words.to_owned().into()
    }
}

impl fmt::Display for Fragment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Words(text) | Self::Code(text) | Self::Value(text) | Self::Location(text) | Self::Place(_, text) => {
                f.write_str(text)
            }
            Self::Equation(value, location) => write!(f, "{value}={location}"),
        }
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|span| span.fmt(f))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_end_in_a_count() {
        let list = |count| Phrase::list(["a", "b", "c", "d", "e"].into_iter().take(count)).to_string();
        assert_eq!([list(1), list(2), list(3), list(5)], ["a", "a and b", "a, b and c", "a, b, c and 2 more"]);
    }
}
