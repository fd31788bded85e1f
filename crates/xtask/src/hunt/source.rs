//! What the hunt compiles.

use crate::generators::pressure::{self, Style};
use crate::generators::{conventions, frames};
use crate::programs::Program;
use anyhow::Result;
use fastrand::Rng;
use itertools::Itertools;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

#[derive(Clone)]
pub enum Source {
    Pressure {
        has_floats: bool,
    },
    Frames,
    /// For this one of the three main targets.
    Conventions(usize),
    Csmith,
    /// IR, from LLVM's own generator.
    Stress,
    Published(&'static Program, PathBuf),
}

impl Source {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Pressure { .. } | Self::Frames | Self::Conventions(_) => "our generators",
            Self::Csmith => "Csmith",
            Self::Stress => "llvm-stress",
            Self::Published(..) => "published C",
        }
    }

    /// Whether it links with `bare.c`, and prints a checksum.
    pub fn runs(&self) -> bool {
        matches!(self, Self::Pressure { .. } | Self::Csmith)
    }

    /// Writes what is generated to the shell's folder, and gives the compiler's arguments for it.
    pub fn write(&self, shell: &Shell, seed: u64, llvm_stress: &Path) -> Result<Vec<String>> {
        let (random, number) = (&mut Rng::with_seed(seed), (seed as u32).to_string());
        let text = match self {
            &Self::Pressure { has_floats } => {
                // Printing takes most of the time, so most programs have small functions. Flags make those spill too.
                let (variables, statements) = if random.usize(..12) == 0 { (4..36, 2..12) } else { (2..9, 1..4) };
                let (max_variables, max_statements) = (random.usize(variables), random.usize(statements));
                let is_unusual = random.usize(..3) > 0;
                pressure::program(Style { functions: 16, max_variables, max_statements, has_floats, is_unusual }, seed)
            }
            Self::Frames => frames::program(seed),
            &Self::Conventions(target) => conventions::program(target, seed),
            Self::Csmith => {
                // With no library, a 32-bit target cannot divide wider numbers.
                cmd!(shell, "csmith --seed {number} --max-funcs 6 --no-math64 --output a.c").quiet().run()?;
                return Ok(vec!["-I/usr/include/csmith".into(), "a.c".into()]);
            }
            Self::Stress => {
                let size = random.usize(20..200).to_string();
                cmd!(shell, "{llvm_stress} -seed={number} -size={size} -o a.ll").quiet().run()?;
                shell.write_file("a.ll", shell.read_file("a.ll")?.lines().map(with_room).join("\n"))?;
                return Ok(vec!["-Xclang".into(), "-disable-llvm-passes".into(), "a.ll".into()]);
            }
            Self::Published(program, file) => {
                let folder = file.parent().unwrap_or(Path::new(".")).display();
                let flags = program.flags.split_whitespace().map(|flag| match flag.strip_prefix("-I") {
                    Some(relative) => format!("-I{folder}/{relative}"),
                    None => flag.into(),
                });
                return Ok(flags.chain([file.display().to_string()]).collect());
            }
        };
        shell.write_file("a.c", text)?;
        Ok(vec!["a.c".into()])
    }
}

/// llvm-stress stores values of any type in any local. Overrunning one is undefined, so each gets room for the widest.
fn with_room(line: &str) -> String {
    line.split_once(" = alloca ").map_or(line.into(), |(name, _)| format!("{name} = alloca [128 x i8], align 16"))
}
