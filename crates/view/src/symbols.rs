//! The names that C++ and Rust functions have in their source.

use cpp_demangle::{DemangleOptions, Symbol};
use regscope_core::ir::Function;
use std::borrow::Cow;

/// A few hundred bytes of back references can stand for megabytes of templates.
const MAX_BYTES: usize = 4096;

struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0 += text;
        if self.0.len() > MAX_BYTES { Err(std::fmt::Error) } else { Ok(()) }
    }
}

fn demangle_with(symbol: &str, options: &DemangleOptions) -> Option<String> {
    use std::fmt::Write;
    // Both libraries take shorter prefixes too, and so would misread a C function named `f` or `RNG`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
        return None;
    }
    let mut name = Bounded(String::new());
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => write!(name, "{rust:#}").ok()?,
        Err(_) => Symbol::new(symbol).ok()?.structured_demangle(&mut name, options).ok()?,
    }
    Some(name.0)
}

/// With C++'s parameters, which tell overloads apart, and without Rust's hash.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new())
}

pub fn readable(symbol: &str) -> Cow<'_, str> {
    demangle(symbol).map_or(symbol.into(), Cow::Owned)
}

fn short(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new().no_params().no_return_type())
}

/// How well a name that the user gave fits a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    None,
    Part,
    Whole,
}

pub fn fit(symbol: &str, wanted: &str) -> Fit {
    let spellings = [Some(symbol.to_owned()), demangle(symbol), short(symbol)].into_iter().flatten();
    let fit = |spelling: String| match () {
        () if spelling == wanted => Fit::Whole,
        () if spelling.contains(wanted) => Fit::Part,
        () => Fit::None,
    };
    spellings.map(fit).max().unwrap_or(Fit::None)
}

/// Gives each `@symbol` in an instruction its short name.
fn demangle_operands(text: &mut String) {
    if !text.contains("_Z") && !text.contains("_R") {
        return;
    }
    let operand = |part: &str| {
        let (symbol, rest) = match part.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => {
                part.split_at(part.find(|c: char| !c.is_alphanumeric() && !"_$.".contains(c)).unwrap_or(part.len()))
            }
        };
        Some(short(symbol)? + rest)
    };
    let mut parts = text.split('@');
    let first = parts.next().unwrap_or_default().to_owned();
    *text = parts.fold(first, |text, part| text + "@" + &operand(part).unwrap_or_else(|| part.into()));
}

/// Changes only the text that is shown.
pub(crate) fn with_readable_operands(mut function: Function) -> Function {
    for row in function.blocks.iter_mut().flat_map(|block| &mut block.insts) {
        row.before.iter_mut().chain(&mut row.after).for_each(demangle_operands);
    }
    function
}

#[cfg(test)]
mod tests {
    use super::*;

    const METHOD: &str = "_ZN3geo5Shape4areaEi";
    const LEGACY: &str = "_ZN4core3fmt5write17h0c2498fe6b5c858eE";

    #[test]
    fn cpp_and_both_of_rusts_schemes_are_read() {
        assert_eq!(readable(METHOD), "geo::Shape::area(int)");
        assert_eq!(readable(&format!("{LEGACY}.llvm.123")), "core::fmt::write");
        assert_eq!(readable("_RNvCs1234_5shape4area"), "shape::area");
        assert_eq!([demangle("f"), demangle("RNG"), demangle("_Zebra")], [None, None, None]);
    }

    #[test]
    fn either_spelling_fits() {
        let fits = [METHOD, "geo::Shape::area(int)", "geo::Shape::area", "Shape::area", "5Shape", "Circle"];
        assert_eq!(
            fits.map(|name| fit(METHOD, name)),
            [Fit::Whole, Fit::Whole, Fit::Whole, Fit::Part, Fit::Part, Fit::None]
        );
    }

    #[test]
    fn operands_get_short_names() {
        let mut text = format!("CALL @{METHOD}, @\"{LEGACY}\" + 8, @plain");
        demangle_operands(&mut text);
        assert_eq!(text, "CALL @geo::Shape::area, @core::fmt::write + 8, @plain");
    }
}
