//! A unit into a tree in which values are told from plain text.

use super::error::Result;
use super::{plain_text, syntax};
use crate::{Span, Unit};

pub(super) fn parse(unit: &Unit) -> Result<syntax::File<'_>> {
    let mut file = syntax::parse(unit.spans.iter().flat_map(Span::lines))?;
    plain_text::resolve(&mut file)?;
    Ok(file)
}
