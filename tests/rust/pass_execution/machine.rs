//! Runs a program on numbers. It shares nothing with the reader.

use super::program::{Binary, End, Inst, POINTERS, Program, REGISTERS};
use fastrand::Rng;

const MEMORY: usize = 64;
const MAX_BLOCKS: usize = 30;

/// What the world sees of a run: each call with memory, and the result.
#[derive(Debug, PartialEq)]
pub enum Event {
    Call(u64, [u8; MEMORY]),

    Return(u64, [u8; MEMORY]),
}

/// With `may_alias`, the two pointers are near each other.
pub fn run(program: &Program, seed: u64, may_alias: bool) -> Vec<Event> {
    let random = &mut Rng::with_seed(seed);
    let mut memory = [(); MEMORY].map(|()| random.u8(..));
    let mut registers = [(); REGISTERS].map(|()| random.u64(..));
    registers[..POINTERS].copy_from_slice(&[0, if may_alias { 4 * random.u64(..3) } else { 32 }]);
    let (mut events, mut block) = (Vec::new(), 0);
    for _ in 0..MAX_BLOCKS {
        let is_less = |registers: &[u64], [left, right]: [usize; 2]| {
            registers[left].cast_signed() < registers[right].cast_signed()
        };
        for &inst in &program[block].insts {
            let bytes = |pointer: usize, offset: i64| {
                let start = registers[pointer] as usize + offset as usize;
                start..start + 8
            };
            match inst {
                Inst::Constant(to, number) => registers[to] = number.cast_unsigned(),
                Inst::Copy(to, from) => registers[to] = registers[from],
                Inst::Binary(operator, to, left, right) => {
                    let (left, right) = (registers[left], registers[right]);
                    registers[to] = match operator {
                        Binary::Add | Binary::Lea => left.wrapping_add(right),
                        Binary::Sub => left.wrapping_sub(right),
                        Binary::Mul => left.wrapping_mul(right),
                        Binary::Xor => left ^ right,
                    };
                }
                Inst::Select { to, compared, other, taken, is_inverted } => {
                    registers[to] = registers[if is_less(&registers, compared) == is_inverted { other } else { taken }];
                }
                Inst::Wide { low, high, left, right } => {
                    let product = u128::from(registers[left]) * u128::from(registers[right]);
                    registers[low] = product as u64;
                    registers[high] = (product >> 64) as u64;
                }
                Inst::Load(to, pointer, offset) => {
                    registers[to] = u64::from_le_bytes(memory[bytes(pointer, offset)].try_into().unwrap());
                }
                Inst::Store(from, pointer, offset) => {
                    memory[bytes(pointer, offset)].copy_from_slice(&registers[from].to_le_bytes());
                }
                Inst::Call(to, argument) => {
                    events.push(Event::Call(registers[argument], memory));
                    random.fill(&mut memory);
                    registers[to] = random.u64(..);
                }
            }
        }
        block = match program[block].end {
            End::Jump(to) => to,
            End::Branch { compared, is_inverted, taken, other } => {
                if is_less(&registers, compared) == is_inverted {
                    other
                } else {
                    taken
                }
            }
            End::Return(result) => {
                events.push(Event::Return(registers[result], memory));
                break;
            }
        };
    }
    events
}
