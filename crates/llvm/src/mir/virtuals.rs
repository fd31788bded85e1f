//! A function's virtual registers, numbered in the order in which they are met.

use super::syntax::{digits, leading_number};
use crate::table::{RegClass, Table};
use compact_str::CompactString;
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use std::ops::Index;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct VirtReg(u32);
entity_impl!(VirtReg, "vreg");

#[derive(Clone, Debug, Default)]
pub(crate) struct VirtRegInfo<'a> {
    /// Its class or bank, `_` for neither, or nothing if the listing does not say.
    pub class_name: CompactString,
    pub class: Option<&'static RegClass>,
    /// GlobalISel's low-level type, where it is printed.
    pub low_level_type: &'a str,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Virtuals<'a> {
    infos: PrimaryMap<VirtReg, VirtRegInfo<'a>>,
    by_number: Vec<PackedOption<VirtReg>>,
    /// For names, and for numbers too large to index by.
    by_name: FxHashMap<CompactString, VirtReg>,
    number_limit: usize,
    pub has_types: bool,
}

impl<'a> Virtuals<'a> {
    /// The index by number takes no more room than the listing's text.
    pub(super) fn for_text(text: &str) -> Self {
        Self { number_limit: text.len() / size_of::<VirtReg>(), ..Self::default() }
    }

    /// `name` is without its `%`.
    pub(super) fn intern(&mut self, name: &str) -> VirtReg {
        let infos = &mut self.infos;
        match leading_number(name).filter(|_| digits(name) == name.len()).map(|number| number as usize) {
            Some(number) if number < self.number_limit => {
                if number >= self.by_number.len() {
                    self.by_number.resize(number + 1, PackedOption::default());
                }
                let id = self.by_number[number].expand().unwrap_or_else(|| infos.push(VirtRegInfo::default()));
                self.by_number[number] = id.into();
                id
            }
            _ => *self.by_name.entry(name.into()).or_insert_with(|| infos.push(VirtRegInfo::default())),
        }
    }

    pub(super) fn set_class(&mut self, id: VirtReg, name: &str, table: Option<&'static Table>) {
        let info = &mut self.infos[id];
        if info.class_name != name {
            info.class_name = name.into();
            info.class = table.and_then(|table| table.class(name));
        }
    }

    pub(super) fn set_type(&mut self, id: VirtReg, low_level_type: &'a str) {
        self.infos[id].low_level_type = low_level_type;
        self.has_types = true;
    }

    pub fn count(&self) -> usize {
        self.infos.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &VirtRegInfo<'a>> {
        self.infos.values()
    }
}

impl<'a> Index<VirtReg> for Virtuals<'a> {
    type Output = VirtRegInfo<'a>;

    fn index(&self, id: VirtReg) -> &VirtRegInfo<'a> {
        &self.infos[id]
    }
}
