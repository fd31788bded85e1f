//! A location's content, in words.

use super::Forward;
use super::machine::{Content, Machine, Piece, State, Token, TokenId, bytes_at};
use itertools::Itertools;
use regscope_core::ir::{BlockId, Bytes, EdgeId, Function, Side, Site, StorageKind};
use regscope_core::{Cfg, Fragment, Phrase, phrase};
use rustc_hash::FxHashSet;

const MAX_PATHS: usize = 6;

#[derive(Debug)]
pub struct Holding {
    pub location: String,
    pub content: Phrase,
    /// Where it varies by path, what each edge brings.
    pub paths: Vec<Phrase>,
}

/// Each value that the state knows and that is not just named after a register, with its content.
fn values(function: &Function, state: &State) -> Vec<(Bytes, Content)> {
    let locations = function.spaces.iter().filter(|(_, space)| space.side == Side::After);
    let twins: FxHashSet<_> = locations.map(|(_, space)| &space.name).collect();
    let spaces = state.runs().map(|(run, _)| function.spaces.whole(run.space)).dedup();
    spaces
        .filter(|&whole| {
            let space = &function.spaces[whole.space];
            // Around a pass, every name is on both sides.
            let is_telling = function.pass.is_some() || !twins.contains(&space.name);
            function.spaces.is_value(whole) && whole.len > 0 && is_telling && !space.is_scratch
        })
        .map(|value| (value, state.read(value)))
        .collect()
}

impl Machine {
    /// Where some bytes came from, for when no value has them.
    pub(crate) fn origin(&self, function: &Function, content: &[Piece]) -> Phrase {
        let Some(&first) = content.first() else { return phrase!["nothing"] };
        let (place, source) = (|site| Fragment::Place(site, function.label(site)), bytes_at(first.offset, first.len));
        match self.token(first.token) {
            Token::Byte(_) => {
                let bytes =
                    content.iter().flat_map(|piece| std::iter::repeat_n(piece.token, piece.len as usize)).take(16);
                let number = bytes
                    .take_while(|token| token.0 < 256)
                    .zip(0..)
                    .map(|(byte, index)| u128::from(byte.0) << (8 * index))
                    .sum::<u128>();
                phrase![Fragment::Code(if number < 1 << 24 { number.to_string() } else { format!("{number:#x}") })]
            }
            Token::Undefined => phrase!["nothing in particular"],
            Token::Initial if function.spaces.is_value(source) => {
                phrase![Fragment::Value(function.spaces[source.space].name.to_string())]
            }
            Token::Initial => {
                phrase!["whatever ", Fragment::Location(function.spaces.holder_name(source)), " held at the entry"]
            }
            &Token::Made { at, is_junk: true, .. } => phrase!["junk from ", place(at.site)],
            &Token::Made { at, .. } if function.spaces.is_precoloured(source) => match at.site {
                Site::Entry => {
                    phrase!["what ", Fragment::Location(function.spaces.holder_name(source)), " held at the entry"]
                }
                Site::Edge(edge) => {
                    phrase!["what the edge ", Fragment::Place(at.site, function.edge_label(edge)), " put there"]
                }
                Site::Inst(..) => phrase!["a result of ", place(at.site)],
            },
            &Token::Made { at, .. } => {
                let part = if source.start > 0 { "part of the " } else { "the " };
                phrase![part, Fragment::Value(function.spaces[source.space].name.to_string()), " from ", place(at.site)]
            }
            Token::Applied(name, _) => phrase![Fragment::code(name)],
            &Token::Merged { block, .. } => {
                phrase!["something that depends on the way into ", Fragment::code(&function.block(block).name)]
            }
        }
    }
}

impl Forward {
    /// What each location that has been written holds, just before an instruction. `None` in unreachable code.
    pub fn holdings(&mut self, function: &Function, cfg: &Cfg, block: BlockId, boundary: u32) -> Option<Vec<Holding>> {
        let state = self.state(function, block, boundary)?;
        let values = values(function, &state).into_iter().into_group_map_by(|(_, content)| content[0].token);
        let is_listed = |run: Bytes| !function.spaces.is_value(run) && !function.spaces[run.space].is_scratch;
        let written = state.runs().filter(|&(run, token)| is_listed(run) && token != TokenId::INITIAL);
        let mut holdings = Vec::new();
        let mut described: Option<Bytes> = None;
        for (run, token) in written {
            let is_frame = function.spaces[run.space].storage == StorageKind::Frame;
            let rest = if is_frame {
                Bytes { len: run.len.max(8), ..run }
            } else {
                Bytes { len: function.spaces[run.space].size.max(run.end()) - run.start, ..run }
            };
            let is_upper = !is_frame && described.is_some_and(|described| described.space == run.space);
            // A number is kept byte by byte, and its upper bytes may equal another number by chance.
            if described.is_some_and(|described| described.overlaps(run)) || (is_upper && token.is_uniform()) {
                continue;
            }
            let held =
                values.get(&token).into_iter().flatten().flat_map(|(value, content)| {
                    state.find(run, content).into_iter().map(|place| (place.start, *value))
                });
            let held = held.into_group_map().into_iter().sorted().collect_vec();
            for (start, values) in &held {
                let place =
                    Bytes { start: *start, len: values.iter().map(|value| value.len).max().unwrap_or(0), ..run };
                let location = function.spaces.holder_name(place);
                let content =
                    Phrase::list(values.iter().rev().map(|&value| Fragment::Value(function.spaces.name(value))));
                holdings.push(Holding { location, content, paths: Vec::new() });
                described = Some(place);
            }
            // The bytes above a narrow value are rarely of interest.
            if held.is_empty() && !is_upper {
                let paths = match *self.machine.token(token) {
                    Token::Merged { block, sample } => self.paths(function, cfg, block, bytes_at(sample, run.len)),
                    _ => Vec::new(),
                };
                let content = if paths.is_empty() {
                    self.machine.origin(function, &state.read(rest))
                } else {
                    phrase!["varies by path"]
                };
                holdings.push(Holding { location: function.spaces.holder_name(rest), content, paths });
                described = Some(if is_frame { rest } else { run });
            }
        }
        Some(holdings)
    }

    fn paths(&self, function: &Function, cfg: &Cfg, block: BlockId, sample: Bytes) -> Vec<Phrase> {
        let path = |&edge: &EdgeId| {
            let state = self.arrivals[edge.index()].as_ref()?;
            let values =
                values(function, state).into_iter().filter(|(_, content)| !state.find(sample, content).is_empty());
            let names = Phrase::list(values.map(|(value, _)| Fragment::Value(function.spaces.name(value))));
            let content = if names.0.is_empty() { self.machine.origin(function, &state.read(sample)) } else { names };
            Some(phrase![Fragment::Place(Site::Edge(edge), function.edge_label(edge)), ": ", content])
        };
        let mut paths = cfg.incoming(block).iter().filter_map(path).take(MAX_PATHS).collect_vec();
        paths.extend(
            (paths.len() == MAX_PATHS && cfg.incoming(block).len() > MAX_PATHS).then(|| phrase!["and further edges"]),
        );
        paths
    }
}
