//! What the IR at the top of a MIR file says of a function. A log has none of it.

/// From a line such as `target triple = "x86_64-linux"`.
pub(crate) fn triple(line: &str) -> Option<&str> {
    line.trim_ascii().strip_prefix("target triple")?.split('"').nth(1)
}

/// From a line such as `define i64 @f(i64 %x) #0 {`.
pub(crate) fn defined_name(line: &str) -> Option<&str> {
    let (_, name) = line.trim_ascii().strip_prefix("define ")?.split_once('@')?;
    match name.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next(),
        None => name.split('(').next(),
    }
}

/// The lines that describe one function: the triple, its `define`, its attribute group and the module's flags.
#[derive(Clone, Debug, Default)]
pub(crate) struct Attributes<'a>(pub Vec<&'a str>);

impl<'a> Attributes<'a> {
    /// Whether an attribute that is absent is known to be unset.
    pub fn are_known(&self) -> bool {
        self.0.iter().any(|line| defined_name(line).is_some())
    }

    pub fn triple(&self) -> Option<&'a str> {
        self.0.iter().find_map(|line| triple(line))
    }

    /// Of an attribute such as `"frame-pointer"="all"`.
    pub fn value(&self, key: &str) -> Option<&'a str> {
        let start = format!("\"{key}\"=\"");
        self.0.iter().find_map(|line| line.split_once(&start)?.1.split('"').next())
    }

    /// Whether it has a keyword, such as a calling convention.
    pub fn has_keyword(&self, keyword: &str) -> bool {
        self.0.iter().any(|line| line.split_ascii_whitespace().any(|word| word == keyword))
    }

    /// The features that are switched on, without their `+`.
    pub fn features(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value("target-features").unwrap_or("").split(',').filter_map(|feature| feature.strip_prefix('+'))
    }

    pub fn overrides_stack_alignment(&self) -> bool {
        self.0.iter().any(|line| line.contains("!\"override-stack-alignment\""))
    }
}
