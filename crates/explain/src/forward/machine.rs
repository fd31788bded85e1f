//! Runs effects on tokens instead of numbers. Two runs of bytes are known to be equal when their tokens are.

use compact_str::CompactString;
use indexmap::IndexSet;
use rangemap::RangeMap;
use regscope_core::id;
use regscope_core::ir::{BlockId, Bytes, Effect, Expression, ProgPoint, SpaceId};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::ops::Range;

id!(TokenId);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Token {
    Byte(u8),
    Undefined,
    /// What was there when the function began.
    Initial,
    /// The results of an effect, or the junk that it left. `time` tells one execution of it from another.
    Made {
        at: ProgPoint,
        time: usize,
        is_junk: bool,
    },
    Applied(CompactString, Content),
    /// It depends on the edge into a block. `sample` is the address of one byte that held it there.
    Merged {
        block: BlockId,
        sample: u64,
    },
}

impl TokenId {
    const UNDEFINED: Self = Self(256);
    pub const INITIAL: Self = Self(257);

    /// Whether all its bytes are the same, so that offsets into it mean nothing.
    pub fn is_uniform(self) -> bool {
        self <= Self::UNDEFINED
    }
}

/// Some bytes of a token. In what is initial or made, the offset is the address where they first were.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Piece {
    pub token: TokenId,
    pub offset: u64,
    pub len: u32,
}

impl Piece {
    pub fn skip(self, count: u32) -> Self {
        let offset = if self.token.is_uniform() { 0 } else { self.offset + u64::from(count) };
        Self { offset, len: self.len - count, ..self }
    }
}

pub(crate) type Content = SmallVec<[Piece; 2]>;

fn extend(content: &mut Content, piece: Piece) {
    match content.last_mut() {
        _ if piece.len == 0 => {}
        Some(last) if (last.token, last.skip(last.len).offset) == (piece.token, piece.offset) => last.len += piece.len,
        _ => content.push(piece),
    }
}

/// The first of `wanted`'s bytes that `found` gets wrong. Any content will do for an undefined byte.
pub(crate) fn first_difference(wanted: &[Piece], found: &[Piece]) -> Option<u32> {
    differences(wanted, found).first().map(|&(offset, ..)| offset)
}

/// Each stretch that `found` gets wrong: its offset, and both sides from there to the ends of their pieces.
pub(crate) fn differences(wanted: &[Piece], found: &[Piece]) -> Vec<(u32, Piece, Piece)> {
    let (mut wanted, mut found) = (wanted.iter().copied(), found.iter().copied());
    let (mut pieces, mut offset, mut differences) = (wanted.next().zip(found.next()), 0, Vec::new());
    while let Some((left, right)) = pieces {
        if left.token != TokenId::UNDEFINED && (left.token, left.offset) != (right.token, right.offset) {
            differences.push((offset, left, right));
        }
        let len = left.len.min(right.len);
        offset += len;
        let rest = |piece: Piece| (len < piece.len).then(|| piece.skip(len));
        pieces = rest(left).or_else(|| wanted.next()).zip(rest(right).or_else(|| found.next()));
    }
    differences
}

pub(crate) fn slice(content: &[Piece], start: u32, len: u32) -> Content {
    let (mut sliced, mut offset) = (Content::new(), 0);
    for &piece in content {
        let (from, to) = (start.max(offset), (start + len).min(offset + piece.len));
        if from < to {
            sliced.push(Piece { len: to - from, ..piece.skip(from - offset) });
        }
        offset += piece.len;
    }
    sliced
}

/// Values and locations lie in one address space.
pub(crate) fn addresses(bytes: Bytes) -> Range<u64> {
    let start = u64::from(bytes.space.0) << 32 | u64::from(bytes.start);
    start..start + u64::from(bytes.len)
}

pub(crate) fn bytes_at(address: u64, len: u32) -> Bytes {
    Bytes::new(SpaceId((address >> 32) as u32), address as u32, len)
}

/// For each byte that has changed, its token, and its offset there less its address.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct State(RangeMap<u64, (TokenId, u64)>);

impl State {
    pub fn runs(&self) -> impl Iterator<Item = (Bytes, TokenId)> {
        self.0.iter().map(|(range, &(token, _))| (bytes_at(range.start, (range.end - range.start) as u32), token))
    }

    pub fn entries(&self) -> usize {
        self.0.len()
    }

    pub fn read(&self, bytes: Bytes) -> Content {
        let (whole, mut content) = (addresses(bytes), Content::new());
        let initial =
            |gap: Range<u64>| Piece { token: TokenId::INITIAL, offset: gap.start, len: (gap.end - gap.start) as u32 };
        let mut next = whole.start;
        for (range, &(token, shift)) in self.0.overlapping(&whole) {
            let (start, end) = (range.start.max(whole.start), range.end.min(whole.end));
            let offset = if token.is_uniform() { 0 } else { start.wrapping_add(shift) };
            extend(&mut content, initial(next..start));
            extend(&mut content, Piece { token, offset, len: (end - start) as u32 });
            next = end;
        }
        extend(&mut content, initial(next..whole.end));
        content
    }

    pub fn write(&mut self, to: Bytes, content: &[Piece]) {
        let mut address = addresses(to).start;
        for piece in content.iter().filter(|piece| piece.len > 0) {
            let shift = if piece.token.is_uniform() { 0 } else { piece.offset.wrapping_sub(address) };
            self.0.insert(address..address + u64::from(piece.len), (piece.token, shift));
            address += u64::from(piece.len);
        }
    }

    pub fn forget(&mut self, bytes: Bytes) {
        self.0.remove(addresses(bytes));
    }

    /// The places that start within `run` and hold all of `content`.
    pub fn find(&self, run: Bytes, content: &[Piece]) -> SmallVec<[Bytes; 1]> {
        let len = content.iter().map(|piece| piece.len).sum();
        let mut start = run.start;
        let place = |piece: Piece| {
            let first = content.first();
            let inset = first
                .filter(|first| first.token == piece.token)
                .and_then(|first| first.offset.checked_sub(piece.offset));
            let place = inset
                .filter(|&inset| inset < piece.len.into())
                .map(|inset| Bytes::new(run.space, start + inset as u32, len));
            start += piece.len;
            // A number's bytes turn up by chance inside other numbers.
            place.filter(|place| {
                (!piece.token.is_uniform() || place.start == run.start) && *self.read(*place) == *content
            })
        };
        self.read(run).into_iter().filter_map(place).collect()
    }
}

#[derive(Debug)]
pub(crate) struct Machine(IndexSet<Token, FxBuildHasher>);

impl Machine {
    pub fn new() -> Self {
        Self((0..=u8::MAX).map(Token::Byte).chain([Token::Undefined, Token::Initial]).collect())
    }

    pub fn intern(&mut self, token: Token) -> TokenId {
        TokenId::new(self.0.insert_full(token).0)
    }

    pub fn token(&self, id: TokenId) -> &Token {
        &self.0[id.index()]
    }

    pub fn run(&mut self, state: &mut State, effect: &Effect, at: ProgPoint, time: usize) {
        let mut made = |is_junk| self.intern(Token::Made { at, time, is_junk });
        let filled_with = |token, bytes: Bytes| [Piece { token, offset: addresses(bytes).start, len: bytes.len }];
        let pairs = match effect {
            Effect::Write(pairs) => &pairs[..],
            Effect::Scramble(pairs) => pairs,
            _ => &[],
        };
        match effect {
            Effect::Read(_) | Effect::Leave(_) => {}
            Effect::Write(_) | Effect::Scramble(_) => {
                let token = made(matches!(effect, Effect::Scramble(_)));
                for pair in pairs {
                    for side in [pair.value, pair.location] {
                        state.write(side, &filled_with(token, pair.value));
                    }
                }
                // Two results in one place leave neither.
                for pair in pairs.iter().rev().skip(1) {
                    let mut inset = 0;
                    for piece in state.read(pair.location) {
                        let part = pair.slice(inset, piece.len);
                        if [piece] != filled_with(token, part.value) {
                            state.write(part.location, &filled_with(made(true), part.location));
                        }
                        inset += piece.len;
                    }
                }
            }
            Effect::Clobber(locations) => {
                let token = made(true);
                locations.iter().for_each(|&location| state.write(location, &filled_with(token, location)));
            }
            Effect::Copy(_, copies) => {
                let contents: SmallVec<[_; 2]> = copies.iter().map(|copy| state.read(copy.from)).collect();
                copies.iter().zip(contents).rev().for_each(|(copy, content)| state.write(copy.to, &content));
            }
            Effect::Remat(pair) => state.write(pair.location, &state.read(pair.value)),
            Effect::Compute(target, expression) => state.write(*target, &self.evaluate(state, expression, target.len)),
            Effect::Undefine(values) => {
                values.iter().for_each(|&value| {
                    state.write(value, &[Piece { token: TokenId::UNDEFINED, offset: 0, len: value.len }])
                });
            }
        }
    }

    fn evaluate(&mut self, state: &State, expression: &Expression, len: u32) -> Content {
        let mut content = Content::new();
        match expression {
            Expression::Constant(number) => {
                let byte = |byte: u8, len| Piece { token: TokenId(byte.into()), offset: 0, len };
                number
                    .to_le_bytes()
                    .into_iter()
                    .take(len as usize)
                    .for_each(|each| extend(&mut content, byte(each, 1)));
                extend(&mut content, byte(0, len.saturating_sub(16)));
                content
            }
            Expression::Apply { name, inputs } => {
                inputs.iter().flat_map(|&input| state.read(input)).for_each(|piece| extend(&mut content, piece));
                Content::from_slice(&[Piece {
                    token: self.intern(Token::Applied(name.clone(), content)),
                    offset: 0,
                    len,
                }])
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn piece(token: u32, offset: u64, len: u32) -> Piece {
        Piece { token: TokenId(token), offset, len }
    }

    #[test]
    fn contents_are_compared_across_the_ends_of_pieces() {
        let wanted = [piece(TokenId::UNDEFINED.0, 0, 4), piece(300, 4, 12)];
        assert_eq!(first_difference(&wanted, &[piece(300, 0, 16)]), None);
        assert_eq!(first_difference(&wanted, &[piece(300, 0, 12), piece(301, 0, 4)]), Some(12));
    }

    #[test]
    fn content_is_found_wherever_it_starts_but_a_number_only_at_the_start() {
        let (mut state, run) = (State::default(), |start, len| Bytes::new(SpaceId(0), start, len));
        state.write(run(0, 24), &[piece(7, 0, 2), piece(301, 0, 2), piece(300, 0, 16), piece(7, 0, 4)]);
        assert_eq!(state.find(run(0, 24), &[piece(300, 8, 4)])[..], [run(12, 4)]);
        assert_eq!(state.find(run(4, 8), &[piece(300, 8, 4)])[..], []);
        assert_eq!(state.find(run(0, 24), &[piece(7, 0, 2)])[..], [run(0, 2)]);
    }
}
