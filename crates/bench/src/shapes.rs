//! Valid `.ra` functions in the shapes that hurt. Each grows in step with its size.

use itertools::Itertools;

pub struct Shape {
    pub name: &'static str,
    /// The smaller of the two sizes that are measured.
    pub size: usize,
    body: fn(usize) -> String,
}

pub const SHAPES: &[Shape] = &[
    Shape { name: "chain of diamonds", size: 333, body: diamonds },
    Shape { name: "loop nest", size: 300, body: nest },
    Shape { name: "switch", size: 200, body: switch },
    Shape { name: "jumps to one exit", size: 1000, body: exits },
    Shape { name: "irreducible loops", size: 300, body: irreducible },
    Shape { name: "live values", size: 500, body: live_values },
    Shape { name: "rotating slots", size: 300, body: rotation },
];

impl Shape {
    pub fn text(&self, size: usize) -> String {
        format!("registers int r0 r1 r2 r3 r4\nfunction f(a@r0, b@r1, c@r2)\nentry:\n{}", (self.body)(size))
    }
}

const RETURN: &str = "return a@r0, b@r1, c@r2\n";

/// Nine instructions, with a spill and a reload.
fn block(name: &str, targets: &str) -> String {
    let work = "t@r3 = add a@r0, b@r1\nstack[0] <- r2\nu@r2 = mul t@r3, b@r1\nv@r4 = load u@r2\n\
        w@r3 = xor v@r4, t@r3\nstore w@r3, u@r2\nr2 <- stack[0]\nx@r4 = add c@r2, w@r3\na@r0 = sub a@r0, x@r4";
    format!("{name}:\n{work}\nbranch a@r0 -> {targets}\n")
}

fn diamonds(count: usize) -> String {
    let diamond = |n: usize| {
        let arm = |side| block(&format!("{side}{n}"), &format!("top{}", n + 1));
        block(&format!("top{n}"), &format!("left{n}, right{n}")) + &arm("left") + &arm("right")
    };
    format!("jump -> top0\n{}top{count}:\n{RETURN}", (0..count).map(diamond).join(""))
}

fn nest(depth: usize) -> String {
    let heads = (0..depth).map(|n| block(&format!("head{n}"), &format!("head{}", n + 1))).join("");
    let latches = (0..depth).rev().map(|n| block(&format!("latch{}", n + 1), &format!("head{n}, latch{n}"))).join("");
    format!("jump -> head0\n{heads}head{depth}:\njump -> latch{depth}\n{latches}latch0:\n{RETURN}")
}

fn switch(cases: usize) -> String {
    let names = || (0..cases).map(|n| format!("case{n}"));
    format!(
        "switch a@r0 -> {}\n{}done:\n{RETURN}",
        names().join(", "),
        names().map(|name| block(&name, "done")).join("")
    )
}

fn exits(count: usize) -> String {
    let checks = (0..count).map(|n| block(&format!("check{n}"), &format!("check{}, check{count}", n + 1))).join("");
    format!("jump -> check0\n{checks}check{count}:\n{RETURN}")
}

fn irreducible(count: usize) -> String {
    let knot = |n: usize| {
        let side = |name, other| block(&format!("{name}{n}"), &format!("{other}{n}, top{}", n + 1));
        block(&format!("top{n}"), &format!("left{n}, right{n}")) + &side("left", "right") + &side("right", "left")
    };
    format!("jump -> top0\n{}top{count}:\n{RETURN}", (0..count).map(knot).join(""))
}

/// All are live through ten diamonds.
fn live_values(count: usize) -> String {
    let made = (1..=count).map(|n| format!("v{n}@r3 = make\nstack[{}] <- r3\n", 8 * n)).join("");
    let used = (1..=count).map(|n| format!("r3 <- stack[{}]\nuse v{n}@r3\n", 8 * n)).join("");
    made + &diamonds(10).replace(RETURN, &used) + RETURN
}

/// Each trip moves every value one slot down, and only the first is read. So each iteration finds one more equation.
fn rotation(count: usize) -> String {
    let made = (0..count).map(|n| format!("v{n}@stack[{}] = make\n", 8 * n)).join("");
    let shift = |n: usize| format!("v{}@stack[{}] = copy v{n}@stack[{}]\n", n - 1, 8 * (n - 1), 8 * n);
    let shifts = (1..count).map(shift).join("");
    format!("{made}jump -> head\nhead:\nbranch v0@stack[0] -> body, done\nbody:\n{shifts}jump -> head\ndone:\n{RETURN}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_shape_is_valid() {
        for shape in super::SHAPES {
            let report = regscope::check([("shape", shape.text(5))], &Default::default());
            assert_eq!(report.functions[0].verdict, regscope::Verdict::Valid, "{}", shape.name);
        }
    }
}
