//! Puts the solver's results into words, in the function's own names.

mod cause;
mod fault;
mod found;
mod headline;
mod lineage;
mod step;
mod story;
mod why;
mod witness;

pub(crate) use fault::faults;
pub use lineage::Stretch;
pub use step::{StepAccount, account};
pub use why::{Why, why};
pub(crate) use witness::Run;

use crate::Span;
use crate::model::{Bytes, Equation, Function, Site};
use crate::solve::Terms;

/// Makes the spans that name things.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub function: &'a Function,
    pub terms: &'a Terms,
}

impl Names<'_> {
    /// A value, a location or a term.
    pub fn bytes(self, bytes: Bytes) -> Span {
        self.span(bytes, self.terms.name(self.function, bytes))
    }

    pub fn value(self, equation: Equation) -> Span {
        self.bytes(equation.value)
    }

    pub fn location(self, equation: Equation) -> Span {
        self.span(equation.location, self.terms.names(self.function, equation).1)
    }

    fn span(self, bytes: Bytes, name: String) -> Span {
        match self.terms.get(bytes) {
            Some(_) => Span::Code(name),
            None if self.function.spaces.is_value(bytes) => Span::Value(name),
            None => Span::Location(name),
        }
    }

    pub fn equation(self, equation: Equation) -> Span {
        let (value, location) = self.terms.names(self.function, equation);
        Span::Equation(value, location)
    }

    pub fn place(self, site: Site) -> Span {
        Span::Place(site, self.function.label(site))
    }
}
