//! The targets that the surveys compile for.

/// Those that have C++ libraries and Rust's standard library at hand: the name, and the triple.
pub const TARGETS: [(&str, &str); 3] =
    [("x86-64", "x86_64-linux-gnu"), ("aarch64", "aarch64-linux-gnu"), ("riscv64", "riscv64-linux-gnu")];

/// One that only C is compiled for.
pub struct Cross {
    pub name: &'static str,
    pub triple: &'static str,
    /// The folder in `/usr` whose C headers it takes. Where Debian has none, they are those of a target like it.
    pub headers: &'static str,
    /// Sets of flags for clang, of which each compile gets one. QEMU runs the first.
    pub processors: &'static [&'static str],
    /// The program `qemu-NAME`.
    pub emulator: &'static str,
}

const fn cross(
    name: &'static str,
    triple: &'static str,
    headers: &'static str,
    emulator: &'static str,
    processors: &'static [&'static str],
) -> Cross {
    Cross { name, triple, headers, processors, emulator }
}

#[rustfmt::skip]
pub const CROSS: &[Cross] = &[
    cross("i386", "i686-linux-gnu", "i686-linux-gnu", "i386", &["-march=i686", "-march=pentium4", "-march=haswell"]),
    cross("aarch64_be", "aarch64_be-linux-gnu", "aarch64-linux-gnu", "aarch64_be", &["-U__AARCH64EB__"]),
    cross("arm", "armv7-linux-gnueabihf", "arm-linux-gnueabihf", "arm", &["-marm -mcpu=cortex-a15", "-marm"]),
    cross("thumb2", "armv7-linux-gnueabihf", "arm-linux-gnueabihf", "arm", &["-mthumb -mcpu=cortex-a15", "-mthumb"]),
    cross("thumb1", "thumbv6m-none-eabi", "i686-linux-gnu", "arm", &["-mcpu=cortex-m23 -mexecute-only", ""]),
    cross("riscv32", "riscv32-linux-gnu", "i686-linux-gnu", "riscv32", &["", "-march=rv32imac -mabi=ilp32"]),
    cross("riscv64-vectors", "riscv64-linux-gnu", "riscv64-linux-gnu", "riscv64", &["-march=rv64gcv"]),
    cross("powerpc64le", "powerpc64le-linux-gnu", "powerpc64le-linux-gnu", "ppc64le", &["", "-mcpu=pwr9", "-mcpu=pwr10"]),
    cross("powerpc64", "powerpc64-linux-gnu", "powerpc64-linux-gnu", "ppc64", &["", "-mcpu=pwr8"]),
    cross("s390x", "s390x-linux-gnu", "s390x-linux-gnu", "s390x", &["-march=z13", "", "-march=z15"]),
    cross("loongarch64", "loongarch64-linux-gnu", "aarch64-linux-gnu", "loongarch64", &["-mno-lsx", "-mlasx"]),
    cross("mips", "mips-linux-gnu", "mips-linux-gnu", "mips", &["", "-march=mips32r6 -U__mips_nan2008"]),
    cross("mips64el", "mips64el-linux-gnuabi64", "mips64el-linux-gnuabi64", "mips64el", &["", "-march=mips64r6 -U__mips_nan2008"]),
];

pub fn named(name: &str) -> Result<&'static Cross, String> {
    let names = || CROSS.iter().map(|cross| cross.name).collect::<Vec<_>>().join(", ");
    CROSS.iter().find(|cross| cross.name == name).ok_or_else(|| format!("the targets are {}", names()))
}

impl Cross {
    /// Clang's flags, with one of its processors.
    pub fn flags(&self, processor: usize) -> Vec<String> {
        let own = [
            format!("--target={}", self.triple),
            "-nostdlibinc".into(),
            format!("-isystem/usr/{}/include", self.headers),
        ];
        own.into_iter().chain(self.processors[processor].split_whitespace().map(String::from)).collect()
    }
}
