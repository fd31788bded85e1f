//! What the names of a `.ra` file stand for. Values and locations have separate names.

use super::error::{Error, Result};
use super::tokens::{Reference, Tokens};
use regscope_core::ir::{Assignment, Bytes, Equation, Function, Line, SpaceId, Spaces, StorageKind};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The frame that needs no declaration.
pub(super) const STACK: &str = "stack";
const WORD: u32 = 8;
const MAX_ALIAS_RUNS: usize = 256;

pub(super) type Place = SmallVec<[Bytes; 1]>;

pub(super) fn size(place: &[Bytes]) -> u32 {
    place.iter().map(|run| run.len).sum()
}

pub(super) struct Scope {
    pub spaces: Spaces,
    locations: FxHashMap<String, Place>,
    values: FxHashMap<String, SpaceId>,
    /// The areas that are addressed by offset.
    frames: FxHashMap<String, SpaceId>,
}

impl Scope {
    pub fn new(declarations: &[Tokens]) -> Result<Self> {
        let mut spaces = Spaces::default();
        let frames = FxHashMap::from_iter([(STACK.into(), spaces.add_location(STACK, StorageKind::Frame, 0))]);
        let mut scope = Self { spaces, locations: FxHashMap::default(), values: FxHashMap::default(), frames };
        for declaration in declarations {
            let mut tokens = declaration.clone();
            match tokens.name("a declaration")?.as_str() {
                "registers" => scope.declare(&mut tokens, StorageKind::Register)?,
                "slots" => scope.declare(&mut tokens, StorageKind::Slot)?,
                "alias" => scope.alias(&mut tokens)?,
                "!frame" => scope.frame(tokens.name("a name")?),
                "!show" => scope.show(&mut tokens)?,
                _ => {
                    let value = scope.value_space(&tokens.name("a value")?);
                    scope.spaces[value].size = tokens.number()?;
                }
            }
            tokens.finish()?;
        }
        Ok(scope)
    }

    /// A value that is named after a register, a slot or a declared frame is there before allocation.
    pub fn into_spaces(mut self) -> Spaces {
        self.spaces.precolour_by_name();
        for value in self.frames.keys().filter(|&name| name != STACK).filter_map(|name| self.values.get(name)) {
            self.spaces[*value].storage = StorageKind::Frame;
        }
        self.spaces
    }

    fn declare(&mut self, tokens: &mut Tokens, kind: StorageKind) -> Result<()> {
        let class = tokens.name("a class, such as `int`")?;
        let size = class.split_once('/').map_or(Ok(WORD), |(_, size)| tokens.offset(size))?;
        if size == 0 || tokens.is_done() {
            return Err(tokens.error("expected a class and then names, as in `registers vector/16 v0 v1`"));
        }
        while !tokens.is_done() {
            let name = tokens.name("a name")?;
            let space = self.spaces.add_location(&name, kind, size);
            self.locations.insert(name, Place::from_buf([self.spaces.whole(space)]));
            tokens.eat(",");
        }
        Ok(())
    }

    fn frame(&mut self, name: String) {
        self.frames.entry(name).or_insert_with_key(|name| self.spaces.add_location(name, StorageKind::Frame, 0));
    }

    fn alias(&mut self, tokens: &mut Tokens) -> Result<()> {
        let name = tokens.name("a name")?;
        tokens.expect("=")?;
        let place = self.locations(tokens.line, &tokens.references("a location")?)?;
        let total: u64 = place.iter().map(|run| u64::from(run.len)).sum();
        if place.len() > MAX_ALIAS_RUNS || total > u64::from(Bytes::LIMIT / 2) {
            return Err(
                tokens.error(format!("`{name}` is too large: an alias joins at most {MAX_ALIAS_RUNS} locations"))
            );
        }
        if let [run] = place[..]
            && !self.spaces.is_whole(run)
        {
            self.spaces.name_part(run, &name);
        }
        self.locations.insert(name, place.into());
        Ok(())
    }

    fn show(&mut self, tokens: &mut Tokens) -> Result<()> {
        let is_value = tokens.eat("value");
        if !is_value {
            tokens.expect("location")?;
        }
        let reference = tokens.reference("a name")?;
        let bytes = if is_value { self.value(tokens.line, &reference)? } else { self.run(tokens.line, &reference)? };
        self.spaces.name_part(bytes, &tokens.name("the text to show")?);
        Ok(())
    }

    pub fn location(&self, line: Line, reference: &Reference) -> Result<Place> {
        let Some(place) = self.locations.get(&reference.name) else {
            let name = &reference.name;
            return match (self.frames.get(name), reference.start) {
                (Some(&frame), Some(start)) => {
                    Ok(Place::from_buf([Bytes::new(frame, start, reference.end.map_or(WORD, |end| end - start))]))
                }
                (Some(_), None) => Err(Error(line, format!("`{name}` needs an offset, as in `{name}[8]`"))),
                (None, _) => {
                    Err(Error(line, format!("`{name}` is not a location: no `registers` or `alias` line declares it")))
                }
            };
        };
        match (reference.start, reference.end) {
            (None, _) => Ok(place.clone()),
            (Some(start), Some(end)) if end <= size(place) => {
                let whole = [Bytes::new(self.frames[STACK], 0, end)];
                let inside = |piece: Equation| {
                    let skipped = start.saturating_sub(piece.value.start);
                    (skipped < piece.size()).then(|| piece.location.slice(skipped, piece.size() - skipped))
                };
                Ok(Equation::zip(&whole, place).filter_map(inside).collect())
            }
            (_, Some(_)) => Err(Error(
                line,
                format!("`{reference}` reaches past the {} bytes of `{}`", size(place), reference.name),
            )),
            (_, None) => Err(Error(line, format!("`{reference}` needs both ends of its range, as in `[0..4]`"))),
        }
    }

    pub fn locations(&self, line: Line, references: &[Reference]) -> Result<Vec<Bytes>> {
        let places: Result<Vec<Place>> = references.iter().map(|reference| self.location(line, reference)).collect();
        Ok(places?.into_iter().flatten().collect())
    }

    /// A location that must be one run of bytes.
    pub fn run(&self, line: Line, reference: &Reference) -> Result<Bytes> {
        match self.location(line, reference)?[..] {
            [run] => Ok(run),
            _ => Err(Error(line, format!("`{reference}` is several locations, where one is needed"))),
        }
    }

    fn value_space(&mut self, name: &str) -> SpaceId {
        *self.values.entry(name.into()).or_insert_with(|| self.spaces.add_value(name, 0))
    }

    /// Without a range, all of the value, however large it is.
    pub fn value(&mut self, line: Line, reference: &Reference) -> Result<Bytes> {
        let space = self.value_space(&reference.name);
        match (reference.start, reference.end) {
            (None, _) => Ok(Bytes::all(space)),
            (Some(start), Some(end)) => Ok(Bytes::new(space, start, end - start)),
            (_, None) => Err(Error(line, format!("`{reference}` needs both ends of its range, as in `[0..4]`"))),
        }
    }

    /// The bytes of a value that a location holds, and that location.
    pub fn held(&mut self, line: Line, value: &Reference, location: &Reference) -> Result<(Bytes, Place)> {
        let (bytes, place) = (self.value(line, value)?, self.location(line, location)?);
        if value.end.is_some() && bytes.len != size(&place) {
            return Err(Error(line, format!("`{value}` is {} bytes, but `{location}` is {}", bytes.len, size(&place))));
        }
        Ok((bytes.slice(0, size(&place)), place))
    }

    pub fn equations(
        &mut self,
        line: Line,
        value: &Reference,
        location: &Reference,
    ) -> Result<SmallVec<[Equation; 1]>> {
        let (bytes, place) = self.held(line, value, location)?;
        Ok(Equation::zip(&[bytes], &place).collect())
    }

    pub fn moves(&self, line: Line, to: &Reference, from: &Reference) -> Result<SmallVec<[Assignment; 1]>> {
        let (target, source) = (self.location(line, to)?, self.location(line, from)?);
        if size(&target) != size(&source) {
            let message = format!(
                "`{to}` is {} bytes, but `{from}` is {}: a move's sides have one size",
                size(&target),
                size(&source)
            );
            return Err(Error(line, message));
        }
        Ok(Assignment::zip(&target, &source).collect())
    }

    pub fn rename(&mut self, line: Line, to: &Reference, from: &Reference) -> Result<Assignment> {
        Ok(Assignment::new(self.value(line, to)?, self.value(line, from)?))
    }
}

/// How far the function's effects reach into each space. That is a value's size, unless a `!value` line says otherwise.
pub(super) fn extents(function: &Function) -> Vec<u32> {
    let mut extents = vec![0; function.spaces.count()];
    for run in function.all_effects().flat_map(|effect| effect.operands()).filter(|run| run.len < Bytes::LIMIT) {
        extents[run.space.index()] = extents[run.space.index()].max(run.end());
    }
    extents
}
