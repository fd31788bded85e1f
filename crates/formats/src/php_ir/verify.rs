//! The rules of `ir_check`.

use super::graph::Graph;
use super::listing::{Listing, Mention, Node, Referent};
use super::ops::{Class, Input, Type};
use regscope_core::{Dominators, Finding, Fragment, Phrase, Rule, phrase, rule};
use rustc_hash::{FxHashMap, FxHashSet};

pub fn check(listing: &Listing, graph: &Graph, address_size: u32) -> Vec<Finding> {
    let dominators = listing.is_scheduled().then(|| Dominators::new(&graph.cfg()));
    let mut checker = Checker { listing, graph, dominators, address_size, findings: Vec::new() };
    for &(name, line, referent) in &listing.repeats {
        let site = if let Referent::Node(index) = referent { Some(graph.site(index)) } else { None };
        let finding =
            Finding::new(rule::DUPLICATE_ID.in_input(), line, phrase![Fragment::code(name), " is defined twice"]);
        checker.findings.push(Finding { site, ..finding });
    }
    for index in 0..listing.nodes.len() {
        checker.operands(index);
        checker.particulars(index);
    }
    checker.use_lists();
    // A wrong operand also leaves some node with a wrong number of successors, so these come last.
    if !listing.is_abridged {
        (0..listing.nodes.len()).for_each(|index| checker.successors(index));
    }
    checker.findings
}

struct Checker<'a> {
    listing: &'a Listing<'a>,
    graph: &'a Graph,
    /// Only a scheduled listing has them.
    dominators: Option<Dominators>,
    address_size: u32,
    findings: Vec<Finding>,
}

fn is_merge(node: &Node) -> bool {
    matches!(node.opcode, "MERGE" | "LOOP_BEGIN")
}

impl Checker<'_> {
    fn report(&mut self, rule: Rule, index: usize, message: Phrase) {
        self.findings.push(Finding::new(rule, self.listing.nodes[index].line, message).at(self.graph.site(index)));
    }

    fn operands(&mut self, index: usize) {
        let node = &self.listing.nodes[index];
        let Some(op) = node.op else {
            return self.report(rule::OPCODE, index, phrase!["there is no opcode ", Fragment::code(node.opcode)]);
        };
        if node.operands.len() > if op.is_variadic() { node.input_count() } else { 3 } {
            self.report(rule::OPERAND, index, phrase![Fragment::code(node.opcode), " has too many operands"]);
        }
        let is_missing = |&at: &usize| {
            let is_optional =
                matches!((node.opcode, at), ("RETURN", 1) | ("BEGIN", 0) | ("SNAPSHOT", 1..) | ("ASM", 1..));
            !is_optional
                && op.input(at) != Input::Guard
                && node.operands.get(at).is_none_or(|operand| operand.name == "null")
        };
        for at in (0..node.input_count().min(node.operands.len() + 1)).filter(is_missing) {
            let message = phrase![format!("operand {} of ", at + 1), Fragment::code(node.opcode), " is missing"];
            self.report(rule::REFERENCE, index, message);
        }
        for (at, input, operand) in node.inputs() {
            if let Some((rule, diagnostic)) = self.fault(index, at, input, operand) {
                let message = phrase![format!("operand {}, ", at + 1), Fragment::code(operand.name), ", ", diagnostic];
                self.report(rule, index, message);
            }
        }
    }

    fn fault(&self, index: usize, at: usize, input: Input, operand: &Mention) -> Option<(Rule, String)> {
        let fault = |rule, diagnostic: &str| Some((rule, diagnostic.to_owned()));
        let node = &self.listing.nodes[index];
        let source_index = match self.listing.find(operand.name) {
            None if self.listing.is_abridged && input == Input::Control && node.is(Class::BlockStart) => return None,
            None => return fault(rule::REFERENCE, "is not defined"),
            Some(Referent::Constant(_)) if input == Input::Data => return None,
            Some(Referent::Constant(_)) => return fault(rule::OPERAND, "must be a control node, not a constant"),
            Some(Referent::Node(source)) => source,
        };
        let source = &self.listing.nodes[source_index];
        source.op?;
        let is_forward = match (source.number(), node.number()) {
            (Some(source), Some(user)) if self.listing.is_abridged => source >= user,
            _ => source_index >= index,
        };
        let in_loop_header = |node: &Node| {
            node.operands.first().and_then(|pin| self.listing.node(pin)).is_some_and(|pin| pin.opcode == "LOOP_BEGIN")
        };
        let may_be_forward = node.opcode == "LOOP_BEGIN" || (node.opcode == "PHI" && at > 0 && in_loop_header(node));
        let is_value = source.is(Class::Data) || (source.is(Class::Memory) && source.kind != Type::VOID);
        let is_dominated =
            |dominators: &Dominators| dominators.dominates(self.graph.homes[source_index].0, self.graph.homes[index].0);
        match input {
            Input::Data if !is_value => {
                fault(rule::OPERAND, &format!("must be data, but {} gives no value", source.opcode))
            }
            Input::Control | Input::Pin if !source.is_control() => fault(rule::OPERAND, "must be a control node"),
            Input::Control if node.is(Class::BlockStart) && !source.is(Class::BlockEnd) => {
                fault(rule::CONTROL_FLOW, &format!("must end a block, as {} starts one", node.opcode))
            }
            Input::Control if !node.is(Class::BlockStart) && source.is(Class::BlockEnd) => {
                fault(rule::CONTROL_FLOW, &format!("ends a block, but {} does not start one", node.opcode))
            }
            Input::Guard if !source.is(Class::BlockStart) && !source.is(Class::Guard) => {
                fault(rule::OPERAND, "must start a block, or be a guard")
            }
            _ if self.dominators.is_some() && is_forward && !may_be_forward => {
                fault(rule::ORDER, "is scheduled after this use")
            }
            Input::Pin if node.opcode == "PHI" && !is_merge(source) => {
                fault(rule::PHI, "must be a MERGE or a LOOP_BEGIN")
            }
            Input::Data if !self.types_agree(node, at, source.kind) => {
                fault(rule::TYPE, &format!("is {}, but the result is {}", source.kind.name, node.kind.name))
            }
            Input::Data if node.opcode != "PHI" && !self.dominators.as_ref().is_none_or(is_dominated) => {
                fault(rule::DOMINANCE, "is not made on every path to this use")
            }
            _ => None,
        }
    }

    fn types_agree(&self, node: &Node, at: usize, operand: Type) -> bool {
        let is_exempt = match node.opcode {
            "SHL" | "SHR" | "SAR" | "ROL" | "ROR" => at == 1 && operand.size < node.kind.size,
            "NOT" => node.kind.name == "bool",
            "COND" => at == 0,
            "ADD" | "SUB" | "MUL" | "DIV" | "MOD" | "NEG" | "ABS" | "ADD_OV" | "SUB_OV" | "MUL_OV" | "OR" | "AND"
            | "XOR" | "BSWAP" | "MIN" | "MAX" | "PHI" | "COPY" | "PI" => false,
            _ => true,
        };
        let mixes = |left: Type, right: Type| left.is_address() && right.fits_address(self.address_size);
        is_exempt || operand == node.kind || mixes(operand, node.kind) || mixes(node.kind, operand)
    }

    /// The rules of single opcodes.
    fn particulars(&mut self, index: usize) {
        let (listing, node) = (self.listing, &self.listing.nodes[index]);
        let second = node.operands.get(1).filter(|operand| operand.name != "null");
        let second_type = second.map_or(Some(Type::VOID), |operand| listing.type_of(operand));
        let declared =
            listing.header.rsplit_once("):").and_then(|(_, rest)| Type::named(rest.split_whitespace().next()?));
        let returns = |given: Option<Type>| {
            let (given, declared) = given.zip(declared).filter(|(given, declared)| given != declared)?;
            Some((
                rule::TYPE,
                format!("this returns {}, but the function is declared to return {}", given.name, declared.name),
            ))
        };
        let fault = match node.opcode.trim_end_matches("_v") {
            opcode if index == 0 && opcode != "START" => Some((rule::ORDER, "the first node must be START".into())),
            "PHI" => {
                node.operands.first().and_then(|pin| listing.node(pin)).filter(|pin| is_merge(pin)).and_then(|merge| {
                    let (values, inputs) = (node.input_count() - 1, merge.input_count());
                    (values != inputs).then(|| {
                        (
                            rule::PHI,
                            format!("{} has {inputs} inputs, but this PHI has values for {values}", merge.name()),
                        )
                    })
                })
            }
            "LOAD" | "STORE" => {
                second.and(second_type).filter(|kind| !kind.fits_address(self.address_size)).map(|kind| {
                    (
                        rule::TYPE,
                        format!("an address must be uintptr_t or an integer as wide, but this one is {}", kind.name),
                    )
                })
            }
            "VLOAD" | "VSTORE" => second
                .filter(|operand| {
                    second_type.is_some() && listing.node(operand).is_none_or(|source| source.opcode != "VAR")
                })
                .map(|operand| (rule::OPERAND, format!("operand 2, {}, must be a VAR", operand.name))),
            "RETURN" => returns(second_type),
            "TAILCALL" => returns(Some(node.kind)),
            "PARAM" if index > 1 && listing.nodes[index - 1].opcode != "PARAM" => {
                Some((rule::ORDER, "a PARAM must come right after START or another PARAM".into()))
            }
            _ => None,
        };
        if let Some((rule, message)) = fault {
            self.report(rule, index, phrase![message]);
        }
    }

    fn use_lists(&mut self) {
        let nodes = &self.listing.nodes;
        if nodes.iter().all(|node| node.use_list.is_none()) {
            return;
        }
        let numbered: FxHashMap<u32, &str> =
            nodes.iter().filter_map(|node| Some((node.number()?, node.name()))).collect();
        for (index, node) in nodes.iter().enumerate() {
            let listed: FxHashSet<_> = node.use_list.iter().flatten().collect();
            for &user in self.graph.users[index]
                .iter()
                .filter(|&&user| nodes[user].number().is_some_and(|number| !listed.contains(&number)))
            {
                self.report(
                    rule::USE_LIST,
                    user,
                    phrase!["this uses ", Fragment::code(node.name()), ", but is not in its use list"],
                );
            }
            let actual: FxHashSet<_> =
                self.graph.users[index].iter().filter_map(|&user| nodes[user].number()).collect();
            for number in node.use_list.iter().flatten().filter(|number| !actual.contains(number)) {
                let user = numbered.get(number).map_or_else(|| Fragment::code(number), Fragment::code);
                self.report(rule::USE_LIST, index, phrase![user, " is in this node's use list, but does not use it"]);
            }
        }
    }

    fn successors(&mut self, index: usize) {
        let node = &self.listing.nodes[index];
        if !node.is_control() || node.is(Class::Memory) {
            return;
        }
        let users =
            || self.graph.users[index].iter().map(|&user| &self.listing.nodes[user]).filter(|user| user.is_control());
        // An ENTRY hangs on a false edge, which keeps the graph in one piece.
        let may_feed_entry = matches!(node.opcode, "END" | "LOOP_END" | "RETURN" | "UNREACHABLE");
        let count = users().count() - usize::from(may_feed_entry && users().any(|user| user.opcode == "ENTRY"));
        let (allowed, words) = match node.opcode {
            "SWITCH" => (1..=usize::MAX, "at least one successor"),
            "IGOTO" | "ASM_GOTO" => return,
            "IF" => (2..=2, "two successors"),
            "RETURN" | "UNREACHABLE" | "IJMP" => (0..=0, "no successor"),
            "END" | "LOOP_END" => (0..=1, "one successor"),
            _ => (1..=1, "one successor"),
        };
        if !allowed.contains(&count) {
            self.report(
                rule::CONTROL_FLOW,
                index,
                phrase![Fragment::code(node.opcode), format!(" must have {words}, but has {count}")],
            );
        }
    }
}
