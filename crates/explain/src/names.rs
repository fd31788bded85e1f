//! Names for the bytes and places that sentences mention.

use regscope_core::Fragment;
use regscope_core::ir::{Bytes, Equation, Function, Site};
use regscope_core::solve::Terms;

/// Around a pass both sides may have a `%3`, so equations write the one of the code after as `%3′`.
pub const PRIME: &str = "′";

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

    /// For a sentence that has values too.
    pub fn primed_location(self, equation: Equation) -> Fragment {
        self.fragment(equation.location, self.sides(equation).1)
    }

    fn fragment(self, bytes: Bytes, name: String) -> Fragment {
        match self.terms.get(bytes) {
            Some(_) => Fragment::Code(name),
            None if self.function.spaces.is_value(bytes) => Fragment::Value(name),
            None => Fragment::Location(name),
        }
    }

    /// Both sides of an equation, as it is shown.
    pub fn sides(self, equation: Equation) -> (String, String) {
        let (value, location) = self.terms.names(self.function, equation);
        match (&self.function.pass, self.terms.get(equation.location)) {
            (None, _) => (value, location),
            (Some(_), None) => (value, location + PRIME),
            (Some(_), Some(_)) => (value, self.terms.marked_name(self.function, equation.location, PRIME)),
        }
    }

    pub fn equation(self, equation: Equation) -> Fragment {
        let (value, location) = self.sides(equation);
        Fragment::Equation(value, location)
    }

    pub fn place(self, site: Site) -> Fragment {
        Fragment::Place(site, self.function.label(site))
    }
}
