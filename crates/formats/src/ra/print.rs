//! Any function as `.ra` text that has the same verdict and findings.

use super::plain_text::Values;
use super::scope::{STACK, extents};
use super::syntax::names_call;
use super::tokens::{quote, string};
use itertools::Itertools;
use regscope_core::ir::{
    Assignment, BlockId, Bytes, EdgeId, EdgeKind, Effect, Equation, Expression, Function, Inst, Side, Site, Space,
    Stage, StorageKind,
};
use regscope_core::{Cfg, Constraint, Finding, Requirement, rule};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn print(function: &Function) -> String {
    let cfg = Cfg::new(function);
    let parameters = function.block_ids().map(|block| block_parameters(function, &cfg, block)).collect();
    let mut printer =
        Printer { parameters, values: values(function), lines: vec!["ra 1".into()], ..Printer::new(function) };
    printer.declarations();
    printer.heading();
    printer.blocks();
    printer.lines.join("\n") + "\n"
}

pub(super) fn spell_move(function: &Function, copy: Assignment) -> Option<String> {
    Some(Printer::new(function).copies(&[copy]))
}

fn values(function: &Function) -> Values {
    let used = function.all_effects().flat_map(Effect::operands).filter(|&run| function.spaces.is_value(run));
    Values::named(used.map(|run| function.spaces[run.space].name.as_str()))
}

/// The values that every edge into the block renames, if those edges do nothing else.
fn block_parameters(function: &Function, cfg: &Cfg, block: BlockId) -> Vec<Bytes> {
    let renamed = |&edge: &EdgeId| match &function.edge(edge).effects[..] {
        [Effect::Copy(Side::Before, copies)] => copies.iter().map(|copy| copy.to).collect(),
        _ => Vec::new(),
    };
    cfg.incoming(block).iter().map(renamed).all_equal_value().unwrap_or_default()
}

struct Printer<'a> {
    function: &'a Function,
    parameters: Vec<Vec<Bytes>>,
    values: Values,
    aliases: FxHashMap<Bytes, &'a str>,
    lines: Vec<String>,
}

impl<'a> Printer<'a> {
    fn new(function: &'a Function) -> Self {
        Self {
            function,
            parameters: Vec::new(),
            values: Values::default(),
            aliases: FxHashMap::default(),
            lines: Vec::new(),
        }
    }

    fn declarations(&mut self) {
        let spaces = &self.function.spaces;
        let extents = extents(self.function);
        let wholesale = self.function.all_effects().flat_map(|effect| match effect {
            Effect::Clobber(locations) => locations.to_vec(),
            Effect::Scramble(pairs) => pairs.iter().flat_map(|pair| [pair.value, pair.location]).collect(),
            _ => effect.operands().to_vec(),
        });
        let fixed = self.function.insts().flat_map(|(_, inst)| &inst.constraints).flat_map(|constraint| {
            match &constraint.requirement {
                Requirement::Fixed(place) => place.as_slice(),
                _ => &[],
            }
        });
        let used: FxHashSet<_> = wholesale.chain(fixed.copied()).map(|run| run.space).collect();
        let (values, locations): (Vec<_>, Vec<_>) =
            spaces.iter().filter(|(id, _)| used.contains(id)).partition(|(_, space)| space.side == Side::Before);

        let class = |space: &Space| (space.storage == StorageKind::Slot, space.size);
        let declared = locations.iter().map(|(_, space)| space).filter(|space| space.storage != StorageKind::Frame);
        for ((is_slot, size), group) in &declared.sorted_by_key(|space| class(space)).chunk_by(|space| class(space)) {
            let keyword = if is_slot { "slots slot" } else { "registers reg" };
            self.lines.push(format!("{keyword}/{size} {}", group.map(|space| quote(&space.name)).join(" ")));
        }
        let frames = locations.iter().filter(|(_, space)| space.storage == StorageKind::Frame && space.name != STACK);
        self.lines.extend(frames.map(|(_, space)| format!("!frame {}", quote(&space.name))));
        let mut taken: FxHashSet<&str> = locations.iter().map(|(_, space)| space.name.as_str()).collect();
        for (id, space) in locations.into_iter().chain(values) {
            let is_value = space.side == Side::Before;
            if is_value && extents[id.index()] != space.size && extents[id.index()] > 0 {
                self.lines.push(format!("!value {} {}", quote(&space.name), space.size));
            }
            for (start, len, name) in &space.parts {
                let bytes = Bytes::new(id, *start, *len);
                let range = format!("{}[{start}..{}]", quote(&space.name), bytes.end());
                if !is_value && !spaces.is_whole(bytes) && taken.insert(name) {
                    self.lines.push(format!("alias {} = {range}", quote(name)));
                    self.aliases.insert(bytes, name);
                } else {
                    self.lines.push(format!(
                        "!show {} {range} {}",
                        if is_value { "value" } else { "location" },
                        quote(name)
                    ));
                }
            }
        }
    }

    fn heading(&mut self) {
        let function = self.function;
        let (parameters, rest) = match &function.entry[..] {
            [Effect::Write(parameters), rest @ ..] => (&parameters[..], rest),
            rest => (&[][..], rest),
        };
        self.lines.push(format!("\nfunction {}({})", quote(&function.name), self.bindings(parameters)));
        if !rest.is_empty() {
            self.lines.push(format!("!entry {}", self.effects(rest)));
        }
        match function.stage {
            Stage::Allocated => {}
            Stage::Unallocated => self.lines.push("!unallocated".into()),
            Stage::Opaque => self.lines.push("!opaque".into()),
        }
        self.lines.extend(function.pass.iter().map(|name| format!("!pass {}", string(name))));
        let used = function.all_effects().flat_map(|effect| effect.targets().chain(effect.inputs()));
        let scratch = used.map(|run| &function.spaces[run.space]).filter(|space| space.is_scratch);
        let scratch = scratch.map(|space| &space.name).unique().map(|name| quote(name)).join(" ");
        if !scratch.is_empty() {
            self.lines.push(format!("!scratch {scratch}"));
        }
        self.lines.extend(function.scope.iter().map(|text| format!("!scope {}", string(text))));
        self.lines.extend(function.unchecked.iter().map(|text| format!("!unchecked {}", string(text))));
        self.lines.extend(function.notes.iter().map(|text| format!("!note {}", string(text))));
        let has_no_inst = |finding: &&Finding| finding.site.and_then(|site| function.inst(site)).is_none();
        self.lines.extend(function.findings.iter().filter(has_no_inst).map(directive));
    }

    fn blocks(&mut self) {
        let function = self.function;
        let inst_of = |finding: &Finding| {
            finding.site.and_then(|site| Some((function.block_of(site), function.inst_index(site)?)))
        };
        let findings = function.findings.iter().into_group_map_by(|finding| inst_of(finding));
        let mut number = 0;
        for id in function.block_ids() {
            let block = function.block(id);
            self.lines.push(format!(
                "{}{}:",
                quote(&block.name),
                self.value_list(self.parameters[id.index()].iter().copied())
            ));
            let exits = format!("-> {}", block.exits.iter().map(|&edge| self.target(edge)).join(", "));
            for (inst, index) in block.insts.iter().zip(0..) {
                let label =
                    if inst.id == number.to_string() { String::new() } else { format!("[{}] ", quote(&inst.id)) };
                let mut unstated = inst.constraints.iter().collect();
                let mut line = format!("    {label}{}", self.inst(inst, &mut unstated));
                if index as usize + 1 == block.insts.len() && !block.exits.is_empty() {
                    line = format!("{line} {exits}");
                }
                self.lines.push(line);
                if inst.is_moved {
                    self.lines.push("    !moved".into());
                }
                if let Some(part @ ("prologue" | "epilogue")) = inst.remark.as_deref() {
                    self.lines.push(format!("    !{part}"));
                }
                let broken = unstated.into_iter().filter(|constraint| !constraint.holds(&function.spaces));
                let broken = broken.map(|constraint| {
                    Finding::new(rule::CONSTRAINT, inst.line, constraint.diagnostic(&function.spaces))
                });
                let stated = findings.get(&Some((id, index))).into_iter().flatten().map(|finding| directive(finding));
                self.lines
                    .extend(stated.chain(broken.map(|finding| directive(&finding))).map(|line| format!("    {line}")));
                number += 1;
            }
            if block.insts.is_empty() && !block.exits.is_empty() {
                self.lines.push(format!("    {exits}"));
            }
        }
    }

    /// Takes the constraints that it states out of `unstated`.
    fn inst(&self, inst: &'a Inst, unstated: &mut Vec<&'a Constraint>) -> String {
        let is_whole = |run: Bytes| self.function.spaces.is_whole(run);
        let (text, reads_as_call) = match &inst.effects[..] {
            // The two rows of a moved instruction find each other by their text.
            _ if inst.is_moved => (self.raw_inst(inst), inst.after.as_deref().is_some_and(names_call)),
            [Effect::Copy(Side::After, copies)] if inst.is_inserted() && !copies.is_empty() => {
                (self.copies(copies), false)
            }
            [Effect::Copy(Side::Before, names), Effect::Copy(Side::After, places)]
                if names.len() == 1
                    && places.len() == 1
                    && (names[0].to.len == places[0].to.len || is_whole(names[0].to)) =>
            {
                let side = |name: Bytes, place: Bytes| {
                    if name.len == place.len && !is_whole(name) {
                        format!("{}@{}", self.bytes(name), self.bytes(place))
                    } else {
                        format!("{}@{}", quote(&self.function.spaces[name.space].name), self.bytes(place))
                    }
                };
                (format!("{} = copy {}", side(names[0].to, places[0].to), side(names[0].from, places[0].from)), false)
            }
            _ => match self.instruction(inst, unstated) {
                Some(text) => (text, names_call(&inst.operation)),
                None => (self.raw_inst(inst), inst.after.as_deref().is_some_and(names_call)),
            },
        };
        match (inst.is_call, reads_as_call) {
            (true, false) => format!("!call {text}"),
            (false, true) => format!("!nocall {text}"),
            _ => text,
        }
    }

    fn raw_inst(&self, inst: &Inst) -> String {
        let text = |side: &Option<String>| side.as_deref().map_or("_".into(), string);
        format!("!do {} {} {}", text(&inst.before), text(&inst.after), self.effects(&inst.effects)).trim_end().into()
    }

    /// The ordinary form, if the effects come in its order.
    fn instruction(&self, inst: &'a Inst, unstated: &mut Vec<&'a Constraint>) -> Option<String> {
        let mut effects = inst.effects.iter().peekable();
        let written =
            |effect: Option<&'a Effect>| if let Some(Effect::Write(pairs)) = effect { &pairs[..] } else { &[] };
        let early = written(effects.next_if(|effect| matches!(effect, Effect::Write(_)) && inst.effects.len() > 1));
        let mut reads = Vec::new();
        while let Some(Effect::Read(pair)) = effects.next_if(|effect| matches!(effect, Effect::Read(_))) {
            reads.push(*pair);
        }
        let clobbers = effects.next_if(|effect| matches!(effect, Effect::Clobber(_)));
        let is_raise = |effect: &&Effect| matches!(effect, Effect::Leave(edge) if self.function.edge(*edge).kind == EdgeKind::Exception);
        let raise = effects.next_if(is_raise);
        let late = written(effects.next_if(|effect| matches!(effect, Effect::Write(_))));
        let (op, text) = inst.operation.split_once(' ').unwrap_or((&inst.operation, ""));
        let is_reserved =
            ["copy", "ra", "registers", "slots", "alias", "function", "before", ""].contains(&op) || op.ends_with(':');
        if effects.peek().is_some() || is_reserved {
            return None;
        }

        let mut operand = |pair: Equation, flag: &str| {
            let stated = unstated.extract_if(.., |constraint| {
                (constraint.value, &constraint.location[..]) == (pair.value, &[pair.location])
                    && self.requirement(constraint, &reads).is_some()
            });
            let stated: String = stated.filter_map(|constraint| self.requirement(constraint, &reads)).collect();
            format!("{}{flag}{stated}", self.bindings(&[pair]))
        };
        let results = early.iter().map(|&pair| (pair, "{early}")).chain(late.iter().map(|&pair| (pair, "")));
        let mut line = results.map(|(pair, flag)| operand(pair, flag)).join(", ");
        line += if line.is_empty() { "" } else { " = " };
        let text = (!text.is_empty()).then(|| self.values.quote_text(text));
        let arguments = text.into_iter().chain(reads.iter().map(|&pair| operand(pair, ""))).join(", ");
        line += format!("{} {arguments}", self.values.quote_op(op)).trim_end();
        if let Some(Effect::Clobber(locations)) = clobbers
            && !locations.is_empty()
        {
            line += &format!(" clobbers {}", self.runs(locations));
        }
        if let Some(Effect::Leave(edge)) = raise {
            line += &format!(" raises {}", self.target(*edge));
        }
        Some(line)
    }

    fn requirement(&self, constraint: &Constraint, reads: &[Equation]) -> Option<String> {
        match &constraint.requirement {
            Requirement::Register => Some("{reg}".into()),
            Requirement::Stack => Some("{stack}".into()),
            Requirement::Fixed(place) => Some(format!("{{fixed {}}}", self.bytes(*place.iter().exactly_one().ok()?))),
            Requirement::Reuse(value, place) => {
                let index = reads.iter().position(|read| (read.value, &[read.location][..]) == (*value, &place[..]))?;
                Some(format!("{{reuse {index}}}"))
            }
        }
    }

    fn effects(&self, effects: &[Effect]) -> String {
        let effect = |effect: &Effect| {
            let (verb, operands) = match effect {
                Effect::Read(pair) => ("read", self.bindings(&[*pair])),
                Effect::Write(pairs) => ("write", self.bindings(pairs)),
                Effect::Scramble(pairs) => ("scramble", self.bindings(pairs)),
                Effect::Remat(pair) => ("recreate", self.bindings(&[*pair])),
                Effect::Clobber(locations) => ("destroy", self.runs(locations)),
                Effect::Undefine(values) => ("undefine", self.runs(values)),
                Effect::Copy(Side::After, copies) => ("move", self.copies(copies)),
                Effect::Copy(Side::Before, copies) => ("rename", self.copies(copies)),
                Effect::Leave(edge) if self.function.edge(*edge).kind == EdgeKind::Exception => {
                    ("raise", self.target(*edge))
                }
                Effect::Leave(edge) => ("leave", self.target(*edge)),
                Effect::Compute(target, expression) => {
                    let expression = match &**expression {
                        Expression::Constant(number) => number.to_string(),
                        Expression::Apply { name, inputs } => {
                            format!("{}({})", quote(name), inputs.iter().map(|&input| self.bytes(input)).join(", "))
                        }
                    };
                    let verb = if self.function.spaces.is_value(*target) { "compute" } else { "recompute" };
                    (verb, format!("{} = {expression}", self.bytes(*target)))
                }
            };
            (!operands.is_empty()).then(|| format!("{verb} {operands}"))
        };
        effects.iter().filter_map(effect).join("; ")
    }

    fn target(&self, edge: EdgeId) -> String {
        let edge = self.function.edge(edge);
        let name = quote(&self.function.block(edge.to).name);
        match (&edge.effects[..], self.effects(&edge.effects)) {
            ([Effect::Copy(Side::Before, copies)], _) if !self.parameters[edge.to.index()].is_empty() => {
                format!("{name}{}", self.value_list(copies.iter().map(|copy| copy.from)))
            }
            (_, effects) if effects.is_empty() => name.into(),
            (_, effects) => format!("{name} {{{effects}}}"),
        }
    }

    fn value_list(&self, values: impl Iterator<Item = Bytes>) -> String {
        let list = values.map(|value| self.bytes(value)).join(", ");
        if list.is_empty() { list } else { format!("({list})") }
    }

    fn bindings(&self, pairs: &[Equation]) -> String {
        // The location gives the size, so a value's range is needed only where it has an offset.
        let value = |run: Bytes| self.bytes(if run.start == 0 { Bytes::all(run.space) } else { run });
        pairs.iter().map(|pair| format!("{}@{}", value(pair.value), self.bytes(pair.location))).join(", ")
    }

    fn copies(&self, copies: &[Assignment]) -> String {
        copies.iter().map(|copy| format!("{} <- {}", self.bytes(copy.to), self.bytes(copy.from))).join(", ")
    }

    fn runs(&self, runs: &[Bytes]) -> String {
        runs.iter().map(|&run| self.bytes(run)).join(" ")
    }

    fn bytes(&self, run: Bytes) -> String {
        let space = &self.function.spaces[run.space];
        let name = quote(&space.name);
        match (self.aliases.get(&run), space.storage) {
            (Some(alias), _) => quote(alias).into(),
            _ if space.side == Side::Before && run.len == Bytes::LIMIT => name.into(),
            (_, StorageKind::Register | StorageKind::Slot)
                if space.side == Side::After && self.function.spaces.is_whole(run) =>
            {
                name.into()
            }
            (_, StorageKind::Frame) if space.side == Side::After && run.len == 8 => format!("{name}[{}]", run.start),
            _ => format!("{name}[{}..{}]", run.start, run.end()),
        }
    }
}

fn directive(finding: &Finding) -> String {
    let mut line =
        format!("!{} {} {}", finding.rule.verdict, quote(&finding.rule.name), string(&finding.message.to_string()));
    if finding.site == Some(Site::Entry) {
        line += " entry";
    }
    if let Some(help) = &finding.help {
        line += &format!(" {}", string(help));
    }
    line
}
