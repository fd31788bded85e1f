//! What a function's own listings do not show, and the rest of its file does.

use super::{Attribution, Completion, Damage};
use crate::target::{self, Guess, Supplied};
use regscope_core::ir::Line;
use regscope_core::text::Span;

#[derive(Clone, Debug, Default)]
pub struct Context {
    pub damage: Option<Damage>,
    /// What ran between its two listings, where that is known by other means than their headings.
    pub attribution: Option<Attribution>,
    /// The target that it is for, where that has no table.
    pub uncovered_target: Option<String>,
    /// Whether it may as well be for the 32-bit sibling of its target.
    pub is_width_unknown: bool,
    /// Whether it may as well be for the target with the other byte order.
    pub is_byte_order_unknown: bool,
    /// The table that was given with its file.
    pub(crate) table: Option<&'static Supplied>,
    pub is_from_log: bool,
    pub completion: Completion,
    /// Whether it is the rest of a function whose log shows every pass, and whose start was judged apart.
    pub is_resumed: bool,
    /// Whether no function of its file has shown a target for certain yet.
    pub awaits_target: bool,
    /// The target that its code shows, where it has no triple.
    pub(super) shown: Option<Guess>,
    /// The same, with the help of its neighbours.
    pub(super) guess: Option<Guess>,
    /// The first sign of mixing in its log, if that is above its end.
    pub(super) mixed_from: Option<Line>,
}

pub(super) fn is_definite(guess: Guess) -> bool {
    matches!(guess, Guess::Target(_) | Guess::Sibling(..))
}

impl Context {
    /// Whether its log shows no sign of a second writer up to its end.
    pub(crate) fn is_unmixed(&self) -> bool {
        self.mixed_from.is_none()
    }

    /// Whether its own code shows a family of targets, and nothing shows which of them it is for.
    pub fn is_target_open(&self) -> bool {
        (self.is_width_unknown || self.is_byte_order_unknown) && !matches!(self.shown, None | Some(Guess::Unknown))
    }

    /// Gives the guess for the next function, and this one's target.
    pub(super) fn settle_target(&mut self, nearest: Guess) -> (Guess, Option<&'static str>) {
        let guess = match (self.shown.unwrap_or(Guess::Unknown), nearest) {
            (Guess::Hint(name), Guess::Unknown | Guess::Hint(_)) => Guess::Family(name),
            (Guess::Unknown, Guess::Hint(name)) => Guess::Family(name),
            (Guess::Unknown | Guess::Hint(_), _) => nearest,
            (Guess::Family(shown), Guess::Target(family) | Guess::Sibling(family, _)) if shown == family => nearest,
            (shown, _) => shown,
        };
        self.guess = Some(guess);
        self.is_width_unknown = matches!(guess, Guess::Family(_));
        let name = match guess {
            Guess::Target(name) | Guess::Family(name) | Guess::Hint(name) | Guess::Sibling(_, name) => Some(name),
            Guess::Unknown => None,
        };
        let description = name.and_then(target::named).map(|target| target.description());
        self.uncovered_target = name.filter(|_| description.is_none()).map(Into::into);
        self.is_byte_order_unknown = description.is_some_and(|description| description.other_byte_order.is_some());
        (guess, description.map(|description| description.name))
    }

    /// Takes on what a log has shown up to the function above, which may be from an earlier piece. Gives the target.
    pub fn follow(&mut self, above: &Self, listings: &[Span]) -> Option<&'static str> {
        if let Some(from) = above.mixed_from {
            let is_from_here = |damage: &Damage| self.mixed_from.is_some() && matches!(damage, Damage::Mixed { .. });
            if self.damage.as_ref().is_none_or(is_from_here) {
                self.damage = Some(Damage::after_mixing(listings[0].first_line, from));
            }
            self.mixed_from = Some(from);
        }
        // A piece that shows a target has given it to its first functions, which had none above them.
        let nearest = if above.awaits_target && !self.awaits_target { self.guess } else { above.guess };
        self.awaits_target &= above.awaits_target;
        self.settle_target(nearest.unwrap_or(Guess::Unknown)).1
    }
}
