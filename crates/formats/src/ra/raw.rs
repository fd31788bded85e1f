//! The `!` forms of `.ra`, which spell out what the ordinary forms cannot say.

use super::error::{Error, Result};
use super::lower::Lowering;
use super::syntax::{names_call, target};
use super::tokens::Tokens;
use regscope_core::ir::{BlockId, Bytes, EdgeKind, Effect, Equation, Expression, Inst, Side, Site, SpaceId, Stage};
use regscope_core::{Finding, Rule, Verdict};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

impl Lowering<'_> {
    /// `!do BEFORE AFTER EFFECT; …`, where `_` stands for a side without text.
    pub fn raw_inst(&mut self, tokens: &mut Tokens) -> Result<Inst> {
        let mut text = |side| if tokens.eat("_") { Ok(None) } else { tokens.name(side).map(Some) };
        let (before, after) = (text("the text before allocation")?, text("the text after allocation")?);
        let is_call = after.as_deref().is_some_and(names_call);
        Ok(Inst {
            operation: "do".into(),
            before,
            after,
            is_call,
            effects: self.effects(tokens, true)?,
            ..Inst::default()
        })
    }

    /// `is_in_inst` is false for the effects of an edge or of the entry.
    pub fn effects(&mut self, tokens: &mut Tokens, is_in_inst: bool) -> Result<Vec<Effect>> {
        let mut effects = Vec::new();
        while !tokens.is_done() {
            self.effect(tokens, is_in_inst, &mut effects)?;
            if !tokens.eat(";") {
                tokens.finish()?;
            }
        }
        Ok(effects)
    }

    fn effect(&mut self, tokens: &mut Tokens, is_in_inst: bool, effects: &mut Vec<Effect>) -> Result<()> {
        let line = tokens.line;
        let verb = tokens.name("an effect")?;
        match verb.as_str() {
            "read" => effects.extend(self.bindings(tokens)?.into_iter().map(Effect::Read)),
            "recreate" => effects.extend(self.bindings(tokens)?.into_iter().map(Effect::Remat)),
            "write" => effects.push(Effect::Write(self.bindings(tokens)?)),
            "scramble" => effects.push(Effect::Scramble(self.bindings(tokens)?.into_vec().into())),
            "destroy" => {
                effects.push(Effect::Clobber(self.scope.locations(line, &tokens.references("a location")?)?.into()))
            }
            "undefine" => {
                let values = tokens.references("a value")?;
                effects.push(Effect::Undefine(
                    values.iter().map(|value| self.scope.value(line, value)).collect::<Result<_>>()?,
                ));
            }
            "move" | "rename" => {
                let copies = tokens.list(|tokens| {
                    let to = tokens.reference("a name")?;
                    tokens.expect("<-")?;
                    let from = tokens.reference("a name")?;
                    if verb == "move" {
                        self.scope.moves(line, &to, &from)
                    } else {
                        Ok([self.scope.rename(line, &to, &from)?].into())
                    }
                })?;
                let copies = copies.into_iter().flatten().collect();
                effects.push(if verb == "move" {
                    Effect::Copy(Side::After, copies)
                } else {
                    Effect::Copy(Side::Before, copies)
                });
            }
            "compute" | "recompute" => effects.push(self.computation(tokens, verb == "compute")?),
            "leave" | "raise" => {
                let target = target(tokens)?;
                if !is_in_inst {
                    return Err(Error(target.line, "only an instruction can leave for a block".into()));
                }
                let kind = if verb == "raise" { EdgeKind::Exception } else { EdgeKind::Branch };
                effects.push(self.leave(kind, &target)?);
            }
            _ => return Err(tokens.error(format!("`{verb}` is not an effect"))),
        }
        Ok(())
    }

    fn bindings(&mut self, tokens: &mut Tokens) -> Result<SmallVec<[Equation; 1]>> {
        let bindings = tokens.list(|tokens| {
            let value = tokens.reference("a value")?;
            tokens.expect("@")?;
            self.scope.equations(tokens.line, &value, &tokens.reference("a location")?)
        })?;
        Ok(bindings.into_iter().flatten().collect())
    }

    fn computation(&mut self, tokens: &mut Tokens, on_values: bool) -> Result<Effect> {
        let mut run = |tokens: &mut Tokens| -> Result<Bytes> {
            let reference = tokens.reference("a name")?;
            match (on_values, reference.end) {
                (false, _) => self.scope.run(tokens.line, &reference),
                (true, Some(_)) => self.scope.value(tokens.line, &reference),
                (true, None) => Ok(self.scope.value(tokens.line, &reference)?.slice(0, 8)),
            }
        };
        let target = run(tokens)?;
        tokens.expect("=")?;
        let name = tokens.name("a number or an operation")?;
        let expression = match tokens.peek() {
            "(" => Expression::Apply { name: name.into(), inputs: tokens.parenthesised(run)?.into() },
            _ => Expression::Constant(name.parse().map_err(|_| tokens.error(format!("`{name}` is not a number")))?),
        };
        Ok(Effect::Compute(target, Box::new(expression)))
    }

    pub fn directives(&mut self) -> Result<()> {
        for (place, tokens) in &self.listing.directives {
            let mut tokens = tokens.clone();
            let verdict = match tokens.name("a directive")?.as_str() {
                "!invalid" => Verdict::Invalid,
                "!malformed" => Verdict::Malformed,
                "!inconclusive" => Verdict::Inconclusive,
                mark @ ("!moved" | "!prologue" | "!epilogue") => {
                    let Some((block, statements @ 1..)) = *place else {
                        return Err(tokens.error(format!("`{mark}` must follow the instruction that it marks")));
                    };
                    let inst = &mut self.builder.function.blocks[block].insts[statements - 1];
                    match mark {
                        "!moved" => inst.is_moved = true,
                        _ => inst.remark = Some(mark[1..].into()),
                    }
                    tokens.finish()?;
                    continue;
                }
                other => {
                    self.setting(other, &mut tokens)?;
                    continue;
                }
            };
            let rule = Rule { name: tokens.name("a rule's name")?.into(), verdict };
            let mut finding = Finding::new(rule, tokens.line, tokens.name("a message")?);
            finding.site = match place {
                Some((block, statements @ 1..)) => Some(Site::Inst(BlockId::new(*block), *statements as u32 - 1)),
                _ => tokens.eat("entry").then_some(Site::Entry),
            };
            finding.help = if tokens.at_name() { Some(tokens.name("help")?) } else { None };
            tokens.finish()?;
            self.builder.function.findings.push(finding);
        }
        Ok(())
    }

    fn setting(&mut self, directive: &str, tokens: &mut Tokens) -> Result<()> {
        match directive {
            "!entry" => {
                let effects = self.effects(tokens, false)?;
                self.builder.function.entry.extend(effects);
            }
            "!pass" => self.builder.function.pass = Some(tokens.name("a name")?),
            "!scratch" => {
                let references = tokens.references("a name")?;
                let names: FxHashSet<_> = references.iter().map(|reference| reference.name.as_str()).collect();
                for id in (0..self.scope.spaces.count()).map(SpaceId::new) {
                    let space = &mut self.scope.spaces[id];
                    space.is_scratch |= names.contains(space.name.as_str());
                }
            }
            "!scope" => self.builder.function.scope = Some(tokens.name("text")?),
            "!unchecked" => self.builder.function.unchecked.push(tokens.name("text")?),
            "!note" => self.builder.function.notes.push(tokens.name("text")?),
            "!unallocated" => self.builder.function.stage = Stage::Unallocated,
            "!opaque" => self.builder.function.stage = Stage::Opaque,
            _ => return Err(tokens.error(format!("`{directive}` is not a directive of this version of the format"))),
        }
        tokens.finish()
    }
}
