//! Seeded generators of C, for what published code seldom has.

pub mod conventions;
pub mod frames;
pub mod pressure;
