//! What the code of each node does to registers and slots.

use super::listing::{Mention, Node, Referent};
use super::needs::{self, Needs, Timing};
use super::operands::{Operands, Use, Uses};
use super::storage::{Storage, WORD};
use super::target::{Convention, RAX, RCX, RDX};
use regscope_core::ir::{Assignment, Bytes, Effect, Equation, Side};
use regscope_core::{Fragment, Phrase, Rule, phrase, rule};
use smallvec::smallvec;

pub struct Emitter<'a> {
    pub storage: Storage<'a>,
    pub operands: Operands<'a>,
    /// Registers that this function sets aside, beyond those that its target does.
    pub reserved: Vec<u8>,
    pub assumes_reload: bool,
    /// Those of the instruction in hand.
    pub effects: Vec<Effect>,
    pub diagnostics: Vec<(Rule, Phrase)>,
}

pub fn moved(to: Bytes, from: Bytes) -> Effect {
    Effect::Copy(Side::After, smallvec![Assignment::new(to, from)])
}

impl<'a> Emitter<'a> {
    pub fn node(&mut self, node: &'a Node<'a>) {
        if node.opcode.starts_with("ASM") {
            self.diagnostics
                .push((rule::NOT_UNDERSTOOD, phrase!["the dump does not show what inline assembly does to registers"]));
        }
        if node.is_skipped() || node.is_fused() {
            return;
        }
        match node.opcode {
            "PHI" => {
                let (value, place) = (self.storage.value(&node.result), self.place(&node.result));
                self.effects.extend(place.map(|place| Effect::Read(Equation::new(value, place))));
            }
            "SNAPSHOT" => self.snapshot(node),
            _ => self.operation(node),
        }
    }

    fn operation(&mut self, node: &'a Node<'a>) {
        let uses = self.operands.of(node);
        self.assumes_reload |= uses.assumes_reload;
        if let Some(name) = uses.unknown {
            let message = phrase![
                "a fused node that several nodes share reads ",
                Fragment::Value(name.into()),
                ", and the listing does not show from which register here"
            ];
            self.diagnostics.push((rule::NOT_UNDERSTOOD, message));
        }
        if uses.is_too_deep {
            self.diagnostics.push((rule::LIMIT, phrase!["too many nodes are fused into this one"]));
        }
        self.check_registers_are_given(node, &uses);
        self.check_clashes(node, &uses);
        let (target, matched) = (self.storage.target, node.rule_name());
        let inputs = match self.accumulator(node, &uses) {
            Some(accumulator) => self.fetch_in_place(node, &uses.list, accumulator),
            None if matches!(matched, "CALL" | "TAILCALL") => self.fetch_for_call(node, &uses.list),
            None => self.fetch(&uses.list),
        };
        if matches!(node.opcode, "GUARD" | "GUARD_NOT" | "IJMP")
            && let Some(snapshot) =
                self.storage.listing.node(&node.operands[0]).filter(|above| above.opcode == "SNAPSHOT")
        {
            self.snapshot(snapshot);
        }

        let shift =
            uses.fused_shift.or((matched == "SHIFT").then(|| node.operands.get(1).and_then(|count| count.register)));
        if target.is_x86() && shift.is_some_and(|count| count.and_then(|name| target.number(name)) != Some(RCX)) {
            self.destroy([RCX]);
        }
        match (matched, target.is_x86()) {
            ("MUL_INT" | "DIV_INT" | "MOD_INT", true) => self.destroy([RAX, RDX]),
            ("CALL" | "EXITCALL", _) | ("ARGVAL", false) => {
                let destroyed = self.convention(node).map(|convention| convention.destroyed);
                self.destroy(destroyed.unwrap_or_default());
            }
            ("ARGVAL", true) => self.destroy([RCX, 6, 7]),
            _ => {}
        }
        self.temporaries(node, &uses.list);

        let source = inputs.last().copied().flatten().filter(|_| inputs.len() == 1);
        let shares_group =
            node.result.group.is_some() && node.operands.first().is_some_and(|first| first.group == node.result.group);
        match (node.opcode, source) {
            ("RSTORE", _) => {
                if let Some(number) = self.numbered_register(node, 2) {
                    self.copy_to(number, source);
                }
            }
            ("COPY" | "TRUNC" | "BITCAST" | "PROTO", Some(source)) if shares_group => self.take(node, source),
            _ => self.write(node),
        }
    }

    /// The register that x86 code copies its first operand to, and works on, before it looks at the second.
    fn accumulator(&self, node: &Node, uses: &Uses) -> Option<u8> {
        let target = self.storage.target;
        match node.rule_name() {
            _ if !target.is_x86() => None,
            "MUL_INT" | "DIV_INT" | "MOD_INT" => Some(RAX),
            _ if self.has_accumulator(node, uses) => node.result.register.and_then(|name| target.number(name)),
            _ => None,
        }
    }

    /// Whether the result's register is that one.
    pub fn has_accumulator(&self, node: &Node, uses: &Uses) -> bool {
        Needs::of(self.storage.target, self.storage.listing, node).timing == Timing::ReusesFirst
            && uses.list.iter().any(|input| input.at > 0)
    }

    fn fetch_in_place(&mut self, node: &Node, uses: &[Use], accumulator: u8) -> Vec<Option<Equation>> {
        let (first, rest) = uses.split_at(uses.partition_point(|input| input.at == 0));
        let source = self.fetch(first).last().copied().flatten();
        let register = self.storage.register(accumulator, WORD);
        let held = match (source, first) {
            (None, [constant]) if self.storage.is_constant(&constant.mention) => {
                let equation = Equation::new(self.storage.value(&constant.mention), register);
                self.effects.push(Effect::Remat(equation));
                Some(equation)
            }
            _ => {
                self.copy_to(accumulator, source);
                source.filter(|_| first.len() == 1).map(|source| Equation::new(source.value, register))
            }
        };
        let before_loads = self.effects.len();
        let inputs: Vec<_> = rest.iter().map(|input| self.load(&input.mention)).collect();
        let has_loads = self.effects.len() > before_loads;
        if matches!(node.rule_name(), "DIV_INT" | "MOD_INT") {
            self.destroy([RDX]);
        }
        self.effects.extend(inputs.iter().flatten().copied().chain(held.filter(|_| has_loads)).map(Effect::Read));
        inputs
    }

    /// The arguments are put in their registers before the code looks for the callee.
    fn fetch_for_call(&mut self, node: &Node, uses: &[Use]) -> Vec<Option<Equation>> {
        let (callee, arguments) = uses.split_at(uses.partition_point(|input| input.at == 1));
        if callee.iter().all(|input| input.mention.register.is_none()) {
            return self.fetch(uses);
        }
        let inputs = self.fetch(arguments);
        if let Some(convention) = self.convention(node) {
            let (listing, mut seen, mut taken) = (self.storage.listing, [0; 2], Vec::new());
            let by_value = |argument: &&Mention| listing.node(argument).is_some_and(|source| source.opcode == "ARGVAL");
            for argument in node.operands.iter().skip(2).filter(|argument| !by_value(argument)) {
                let class = usize::from(listing.type_of(argument).is_some_and(|kind| kind.is_float()));
                let position = if convention.is_positional { seen[0] + seen[1] } else { seen[class] };
                seen[class] += 1;
                if callee.iter().all(|input| input.mention.name != argument.name) {
                    taken.extend(convention.parameters[class].get(position));
                }
            }
            // System V passes the number of vector arguments in `%al`.
            if self.storage.target.is_x86() && !convention.is_positional && self.prototype(node).contains(&"...") {
                taken.push(RAX);
            }
            self.destroy(taken);
        }
        self.fetch(callee);
        inputs
    }

    /// Loads what is spilled or constant, and then reads all of them. Gives each one's equation, if it has one.
    fn fetch(&mut self, uses: &[Use]) -> Vec<Option<Equation>> {
        let equations: Vec<_> = uses.iter().map(|input| self.load(&input.mention)).collect();
        self.effects.extend(equations.iter().flatten().copied().map(Effect::Read));
        equations
    }

    fn load(&mut self, mention: &Mention) -> Option<Equation> {
        let source = self.storage.listing.node(mention);
        // It is the memory that a store updates in place, or the update, and the store has the address.
        let is_memory = |node: &Node| node.is_skipped() && matches!(node.rule_name(), "LOAD" | "VLOAD");
        let updates_memory = |node: &Node| {
            node.is_skipped()
                && node.data_inputs().any(|(_, input)| self.storage.listing.node(input).is_some_and(is_memory))
        };
        if source.is_some_and(|source| is_memory(source) || updates_memory(source)) {
            return None;
        }
        if source.is_some_and(|source| source.is_fused() || (source.opcode == "RLOAD" && source.is_skipped())) {
            let number = mention.register.and_then(|name| self.number(name))?;
            match source.filter(|source| source.opcode == "RLOAD").and_then(|source| self.numbered_register(source, 1))
            {
                Some(loaded) if loaded != number => {
                    let place = |number| Fragment::Location(self.storage.target.spell(number, WORD));
                    let message = phrase![
                        Fragment::Value(mention.name.into()),
                        " is ",
                        place(loaded),
                        ", but is read from ",
                        place(number)
                    ];
                    self.diagnostics.push((rule::CONSTRAINT, message));
                }
                Some(_) => {}
                None => self.destroy([number]),
            }
            return None;
        }
        let value = self.storage.value(mention);
        if self.storage.is_constant(mention) {
            let number = mention.register.and_then(|name| self.number(name))?;
            let is_float = self.storage.listing.type_of(mention).is_some_and(|kind| kind.is_float());
            self.check_register(phrase![Fragment::Value(mention.name.into())], mention.register?, number, is_float);
            // Some rules load a constant without being told to, and some do not.
            if !mention.is_spilled {
                let message = phrase![Fragment::Value(mention.name.into()), " has a register, but no `:load`"];
                self.diagnostics.push((rule::NOT_UNDERSTOOD, message));
            }
            let equation = Equation::new(value, self.storage.register(number, WORD));
            self.effects.push(Effect::Remat(equation));
            return Some(equation);
        }
        if mention.group.is_none() {
            self.diagnostics.push((
                rule::UNALLOCATED,
                phrase![Fragment::Value(mention.name.into()), " has no register and no slot"],
            ));
        }
        let (place, slot) =
            (self.place(mention)?, mention.group.filter(|_| mention.is_spilled && mention.register.is_some()));
        self.effects.extend(slot.map(|group| moved(place, self.storage.slot(group, value.len))));
        Some(Equation::new(value, place))
    }

    /// The side exit takes what is spilled from its slot, and loads nothing.
    fn snapshot(&mut self, node: &'a Node<'a>) {
        for (_, mention) in node.data_inputs().filter(|(_, mention)| mention.group.is_some()) {
            let mention = self.operands.allowing_for_reloads(*mention);
            let (value, place) = (self.storage.value(&mention), self.source(&mention));
            self.effects.extend(place.map(|place| Effect::Read(Equation::new(value, place))));
        }
    }

    fn prototype(&self, call: &Node) -> &'a [&'a str] {
        let listing = self.storage.listing;
        match call.operands.get(1).and_then(|callee| listing.find(callee.name)) {
            Some(Referent::Constant(index)) => &listing.constants[index].tokens,
            Some(Referent::Node(index)) => &listing.nodes[index].extras,
            None => &[],
        }
    }

    fn convention(&mut self, call: &Node) -> Option<Convention> {
        // The callee's own name comes before the parameters, and may start as a convention does.
        match self.storage.target.convention(self.prototype(call).iter().copied().skip_while(|&token| token != "(")) {
            Ok(convention) => Some(convention),
            Err(name) => {
                self.diagnostics.push((
                    rule::NOT_UNDERSTOOD,
                    phrase!["the registers that ", Fragment::code(name), " keeps are not known"],
                ));
                None
            }
        }
    }

    /// Those that stand in for an operand have been loaded already.
    fn temporaries(&mut self, node: &Node, uses: &[Use]) {
        for temporary in self.temporaries_of(node) {
            if uses.iter().any(|input| self.stands_for(temporary, input)) {
                continue;
            }
            let Some(number) = self.number(temporary.register) else { continue };
            // The copies at a block's end have a temporary of each class.
            let is_float = if node.moves.is_empty() && temporary.operand.1 > 1 {
                needs::has_float_temporaries(self.storage.target, node.rule_name())
            } else {
                self.storage.target.is_float(number)
            };
            self.check_register(phrase!["a temporary"], temporary.register, number, is_float);
            self.destroy([number]);
        }
    }

    fn write(&mut self, node: &Node) {
        if let Some(place) = self.place(&node.result) {
            self.effects.push(Effect::Write(smallvec![Equation::new(self.storage.value(&node.result), place)]));
            self.store(node, place);
        }
    }

    /// The result is a copy of what `source` says is in place.
    pub fn take(&mut self, node: &Node, source: Equation) {
        let Some(place) = self.place(&node.result) else { return };
        let value = self.storage.value(&node.result);
        if value != source.value {
            self.effects.push(Effect::Copy(Side::Before, smallvec![Assignment::new(value, source.value)]));
        }
        if !source.location.contains(place) {
            self.effects.push(moved(place, source.location));
        }
        self.store(node, place);
    }

    fn store(&mut self, node: &Node, place: Bytes) {
        let group = node.result.group.filter(|_| node.result.is_spilled);
        self.effects.extend(group.map(|group| moved(self.storage.slot(group, place.len), place)));
    }

    fn copy_to(&mut self, number: u8, source: Option<Equation>) {
        match source.map(|source| (self.storage.register(number, source.size()), source.location)) {
            Some((to, from)) if to == from => {}
            Some((to, from)) => self.effects.push(moved(to, from)),
            None => self.destroy([number]),
        }
    }

    fn destroy(&mut self, numbers: impl IntoIterator<Item = u8>) {
        let registers: Vec<_> = numbers.into_iter().map(|number| self.storage.register(number, WORD)).collect();
        if !registers.is_empty() {
            self.effects.push(Effect::Clobber(registers.into()));
        }
    }

    fn number(&mut self, name: &str) -> Option<u8> {
        let (target, number) = (self.storage.target, self.storage.target.number(name));
        if number.is_none() {
            self.diagnostics.push((
                rule::NOT_UNDERSTOOD,
                phrase![Fragment::code(name), format!(" is not a register of {}", target.name())],
            ));
        }
        number
    }

    /// The register that an RLOAD or an RSTORE names by its number.
    pub fn numbered_register(&mut self, node: &Node, at: usize) -> Option<u8> {
        let number = node.operands.get(at).and_then(|operand| operand.name.parse().ok());
        let number = number.filter(|&number| self.storage.target.has_register(number));
        if number.is_none() {
            self.diagnostics.push((rule::NOT_UNDERSTOOD, phrase![Fragment::code(node.opcode), " names no register"]));
        }
        number
    }

    /// Where a mention that loads nothing finds its value.
    pub fn source(&mut self, mention: &Mention) -> Option<Bytes> {
        self.place(&Mention { register: mention.register.filter(|_| !mention.is_spilled), ..*mention })
    }

    /// Its register, or else its slot.
    pub fn place(&mut self, mention: &Mention) -> Option<Bytes> {
        let kind = self.storage.listing.type_of(mention)?;
        let Some(name) = mention.register else {
            return mention.group.map(|group| self.storage.slot(group, kind.size.max(1)));
        };
        let number = self.number(name)?;
        self.check_register(phrase![Fragment::Value(mention.name.into())], name, number, kind.is_float());
        Some(self.storage.register(number, kind.size.max(1)))
    }

    fn check_register(&mut self, holder: Phrase, name: &str, number: u8, is_float: bool) {
        let target = self.storage.target;
        let (rule, diagnostic) = if target.is_float(number) != is_float {
            (rule::CONSTRAINT, if is_float { ", which cannot hold a float" } else { ", which cannot hold an integer" })
        } else if target.is_never_allocated(number) || self.reserved.contains(&number) {
            (rule::RESERVED, ", which is reserved")
        } else {
            return;
        };
        self.diagnostics.push((rule, phrase![holder, " is in ", Fragment::Location(name.into()), diagnostic]));
    }
}
