//! Names for the bytes and places that sentences mention.

use regscope_core::Fragment;
use regscope_core::ir::{Bytes, Equation, Function, Site};
use regscope_core::solve::Terms;

/// Makes the fragments that name things.
#[derive(Clone, Copy)]
pub struct Names<'a> {
    pub function: &'a Function,
    pub terms: &'a Terms,
}

impl Names<'_> {
    /// A value, a location or a term.
    pub fn bytes(self, bytes: Bytes) -> Fragment {
        self.fragment(bytes, self.terms.name(self.function, bytes))
    }

    pub fn value(self, equation: Equation) -> Fragment {
        self.bytes(equation.value)
    }

    pub fn location(self, equation: Equation) -> Fragment {
        self.fragment(equation.location, self.terms.names(self.function, equation).1)
    }

    fn fragment(self, bytes: Bytes, name: String) -> Fragment {
        match self.terms.get(bytes) {
            Some(_) => Fragment::Code(name),
            None if self.function.spaces.is_value(bytes) => Fragment::Value(name),
            None => Fragment::Location(name),
        }
    }

    pub fn equation(self, equation: Equation) -> Fragment {
        let (value, location) = self.terms.names(self.function, equation);
        Fragment::Equation(value, location)
    }

    pub fn place(self, site: Site) -> Fragment {
        Fragment::Place(site, self.function.label(site))
    }
}
