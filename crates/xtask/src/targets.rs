//! The targets that the surveys and the hunt compile for.

pub struct Cross {
    pub name: &'static str,
    pub triple: &'static str,
    /// The folder in `/usr` whose C headers it takes. Where Debian has none, they are those of a target like it. Empty for this machine's own.
    pub headers: &'static str,
    /// Sets of flags for clang, of which each compile gets one. QEMU runs the first.
    pub processors: &'static [&'static str],
    /// QEMU's command.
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

/// Those that have C++ libraries and Rust's standard library at hand.
#[rustfmt::skip]
pub const MAIN: &[Cross] = &[
    cross("x86-64", "x86_64-linux-gnu", "", "qemu-x86_64 -cpu max", &["", "-march=x86-64-v3", "-march=x86-64-v4", "-mapxf -mavx2"]),
    cross("aarch64", "aarch64-linux-gnu", "aarch64-linux-gnu", "qemu-aarch64", &["", "-mcpu=neoverse-n1", "-mcpu=apple-m1"]),
    cross("riscv64", "riscv64-linux-gnu", "riscv64-linux-gnu", "qemu-riscv64", &["", "-march=rv64gc_zba_zbb_zbs"]),
];

/// Those that only C is compiled for.
#[rustfmt::skip]
const OTHERS: &[Cross] = &[
    cross("i386", "i686-linux-gnu", "i686-linux-gnu", "qemu-i386", &["-march=i686", "-march=pentium4", "-march=haswell"]),
    cross("aarch64_be", "aarch64_be-linux-gnu", "aarch64-linux-gnu", "qemu-aarch64_be", &["-U__AARCH64EB__"]),
    cross("arm", "armv7-linux-gnueabihf", "arm-linux-gnueabihf", "qemu-arm", &["-marm -mcpu=cortex-a15", "-marm"]),
    cross("thumb2", "armv7-linux-gnueabihf", "arm-linux-gnueabihf", "qemu-arm", &["-mthumb -mcpu=cortex-a15", "-mthumb"]),
    cross("thumb1", "thumbv6m-none-eabi", "i686-linux-gnu", "qemu-arm", &["-mcpu=cortex-m23 -mexecute-only", ""]),
    cross("riscv32", "riscv32-linux-gnu", "i686-linux-gnu", "qemu-riscv32", &["", "-march=rv32imac -mabi=ilp32"]),
    cross("riscv64-vectors", "riscv64-linux-gnu", "riscv64-linux-gnu", "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0", &["-march=rv64gcv"]),
    cross("powerpc64le", "powerpc64le-linux-gnu", "powerpc64le-linux-gnu", "qemu-ppc64le", &["", "-mcpu=pwr9", "-mcpu=pwr10"]),
    cross("powerpc64", "powerpc64-linux-gnu", "powerpc64-linux-gnu", "qemu-ppc64", &["", "-mcpu=pwr8"]),
    cross("s390x", "s390x-linux-gnu", "s390x-linux-gnu", "qemu-s390x", &["-march=z13", "", "-march=z15"]),
    cross("loongarch64", "loongarch64-linux-gnu", "aarch64-linux-gnu", "qemu-loongarch64", &["-mno-lsx", "-mlasx"]),
    cross("mips", "mips-linux-gnu", "mips-linux-gnu", "qemu-mips", &["", "-march=mips32r6 -U__mips_nan2008"]),
    cross("mips64el", "mips64el-linux-gnuabi64", "mips64el-linux-gnuabi64", "qemu-mips64el", &["", "-march=mips64r6 -U__mips_nan2008"]),
];

pub fn all() -> impl Iterator<Item = &'static Cross> {
    MAIN.iter().chain(OTHERS)
}

pub fn named(name: &str) -> Result<&'static Cross, String> {
    let names = || all().map(|cross| cross.name).collect::<Vec<_>>().join(", ");
    all().find(|cross| cross.name == name).ok_or_else(|| format!("the targets are {}", names()))
}

impl Cross {
    /// Clang's flags, with one of its processors.
    pub fn flags(&self, processor: usize) -> Vec<String> {
        let mut flags = vec![format!("--target={}", self.triple)];
        flags.extend(self.processors[processor].split_whitespace().map(String::from));
        if !self.headers.is_empty() {
            flags.extend(["-nostdlibinc".into(), format!("-isystem/usr/{}/include", self.headers)]);
        }
        flags
    }

    /// For a program that includes no header. LLVM's linker lacks the convention that glibc has on big-endian PowerPC.
    pub fn bare_flags(&self) -> Vec<String> {
        self.flags(0).iter().map(|flag| flag.replace("=powerpc64-linux-gnu", "=powerpc64-linux-musl")).collect()
    }

    pub fn has_floats(&self) -> bool {
        self.name != "thumb1"
    }
}
