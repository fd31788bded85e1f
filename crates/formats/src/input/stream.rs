//! Reads a log of any size: bytes go in, and batches of whole functions come out, with their true line numbers.
//!
//! What has arrived is read as if the file ended there. The functions that later lines cannot change are given out, and
//! their text is dropped. The last of them stays, to be read again with what follows: it shows the next reading that
//! this log has pairs, names and whole listings, and it finds any late dump of its own.

use super::decode::{Decoder, MAX_INPUT_BYTES, too_large};
use super::prefix::{self, Prefix};
use super::resumption::Resumptions;
use crate::case::unknown_format;
use crate::{Case, InputError, Options, Source, Unit};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// How a format's logs are read in pieces.
#[derive(Debug)]
pub(crate) struct Pieces {
    pub progress: fn(&Unit) -> Progress,
    /// Tells a piece's functions what the log has shown up to a function of an earlier piece.
    pub carry_over: fn(&Unit, &mut [Unit]),
}

/// What later lines of its file may still do to a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Progress {
    Whole,
    /// It is whole, but only a later function can show its target.
    LacksTarget,
    /// It can be judged, but more of it may follow at the end of its module.
    MayResume,
    /// More of it may follow, here or in another file.
    Open,
    /// It needs the whole file.
    Indivisible,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    /// Enough has arrived.
    Full,
    /// The reader has waited long enough.
    Late,
    /// The writer has stopped for now.
    Idle,
}

/// What is left when a file ends.
#[derive(Debug)]
pub enum Rest {
    /// No batch was given out. Read this together with the other files, whose listings may pair with its own.
    Whole(Source),
    LastBatch(Case),
}

/// Splits one file. It does no I/O. After an error it is of no more use.
pub struct Splitter {
    name: String,
    options: Options,
    decoder: Decoder,
    piece_bytes: usize,
    /// How much text may pile up behind a function that stays open, in a log whose others are whole.
    patience: usize,
    is_past_limit: bool,
    /// Whether the rest must be read whole, so that no more cuts are tried.
    is_indivisible: bool,
    /// The length of the held text at which it is next read.
    next_reading: usize,
    /// The number of the first line that is held, and the prefix there.
    first_line: u32,
    prefix: Prefix,
    /// The functions above this line have been given out.
    given_line: u32,
    given_errors: Vec<InputError>,
    /// The last function of each format that was given out.
    latest: FxHashMap<&'static str, Unit>,
    resumptions: Resumptions,
}

/// Functions whose lines overlap, so that no cut falls between them.
struct Cluster {
    bytes: Range<usize>,
    is_settled: bool,
    is_indivisible: bool,
}

impl Splitter {
    const PIECE_BYTES: usize = 1 << 20;
    const PATIENCE: usize = 16 << 20;

    /// With the file's `size`, one that is past the limit and cannot be cut is refused early.
    pub fn new(name: &str, options: &Options, size: Option<u64>) -> Self {
        Self {
            name: name.into(),
            options: options.clone(),
            decoder: Decoder::new(),
            piece_bytes: Self::PIECE_BYTES,
            patience: Self::PATIENCE,
            is_past_limit: size.is_some_and(|size| size > MAX_INPUT_BYTES as u64),
            is_indivisible: false,
            next_reading: Self::PIECE_BYTES,
            first_line: 1,
            prefix: Prefix::NONE,
            given_line: 1,
            given_errors: Vec::new(),
            latest: FxHashMap::default(),
            resumptions: Resumptions::default(),
        }
    }

    /// For tests, which cut small files.
    pub fn with_sizes(self, piece_bytes: usize, patience: usize) -> Self {
        Self { piece_bytes, next_reading: piece_bytes, patience, ..self }
    }

    /// Takes the file's next bytes, which may be packed by gzip, until a batch is ready or none is left. Call it again
    /// until it gives `None`.
    pub fn push(&mut self, bytes: &mut &[u8]) -> Result<Option<Case>, InputError> {
        while !bytes.is_empty() {
            self.decoder.push(bytes).map_err(|error| error.in_file(&self.name))?;
            if self.decoder.len() >= self.next_reading {
                let batch = self.cut(Occasion::Full)?;
                let held = self.decoder.len();
                let growth = if batch.is_some() { held } else { 3 * held };
                let marks = [self.patience, self.module_patience()];
                let limit = marks.into_iter().find(|&mark| held < mark).unwrap_or(usize::MAX).min(MAX_INPUT_BYTES + 1);
                self.next_reading = (held + growth.max(self.piece_bytes)).min(limit);
                if batch.is_some() {
                    return Ok(batch);
                }
            }
        }
        Ok(None)
    }

    /// The functions that are whole by now, for a pipe that is slow. The last is among them only if the pipe `is_idle`.
    pub fn flush(&mut self, is_idle: bool) -> Result<Option<Case>, InputError> {
        if self.decoder.len() > self.patience {
            return Ok(None);
        }
        self.cut(if is_idle { Occasion::Idle } else { Occasion::Late })
    }

    pub fn finish(mut self) -> Result<Rest, InputError> {
        let text = self.decoder.finish().map_err(|error| error.in_file(&self.name))?;
        if text.len() > MAX_INPUT_BYTES {
            return Err(self.refusal());
        }
        if self.given_line == 1 {
            return Ok(Rest::Whole(Source { name: self.name, text: prefix::strip(text) }));
        }
        let mut case = self.read(prefix::strip_piece(&text, &self.prefix).0.unwrap_or(text));
        case.units.retain(|unit| self.is_new(unit));
        self.resumptions.join(&mut case.units);
        if self.latest.is_empty() && case.units.is_empty() && case.errors.is_empty() {
            case.errors.push(unknown_format().in_file(&self.name));
        }
        Ok(Rest::LastBatch(case))
    }

    /// How much of one module is held, before its functions are judged without their last passes.
    fn module_patience(&self) -> usize {
        self.patience.saturating_mul(16)
    }

    fn refusal(&self) -> InputError {
        let error = too_large().in_file(&self.name);
        if self.given_line == 1 { error } else { error.at_line(self.given_line) }
    }

    fn read(&self, text: String) -> Case {
        let source = Source { name: self.name.clone(), text };
        let carry_over = |units: &mut [Unit]| {
            if let Some(earlier) = units.first().and_then(|first| self.latest.get(first.format.name))
                && let Some(pieces) = &earlier.format.pieces
            {
                (pieces.carry_over)(earlier, units);
            }
        };
        let mut case = Case::read_piece(source, self.first_line, &self.options, &carry_over);
        let is_belied =
            |error: &InputError| self.latest.values().any(|unit| unit.format.no_function(&self.name) == *error);
        case.errors.retain(|error| !self.given_errors.contains(error) && !is_belied(error));
        case
    }

    /// One that was given out is new again if it has had another dump since.
    fn is_new(&self, unit: &Unit) -> bool {
        unit.spans.iter().chain(&unit.history).any(|span| unit.line_number(span.first_line) >= self.given_line)
    }

    fn cut(&mut self, occasion: Occasion) -> Result<Option<Case>, InputError> {
        let held = self.decoder.len();
        let is_impatient = held >= self.patience;
        let must_cut = held > MAX_INPUT_BYTES || (self.is_past_limit && is_impatient);
        if self.is_indivisible {
            return if must_cut { Err(self.refusal()) } else { Ok(None) };
        }
        let lines = self.decoder.whole_lines();
        let (stripped, prefixes) = prefix::strip_piece(lines, &self.prefix);
        let text = stripped.unwrap_or_else(|| lines.into());
        let mut case = self.read(text);
        let source = case.sources[0].clone();
        let (text, first_line) = (source.text.as_bytes(), self.first_line);
        let line_at = |offset: usize| first_line + memchr::memchr_iter(b'\n', &text[..offset]).count() as u32;

        let has_whole = !self.latest.is_empty() || case.units.iter().any(|unit| progress(unit) != Progress::Open);
        let is_forced = must_cut || (is_impatient && has_whole);
        let is_settled = |unit: &Unit| match progress(unit) {
            Progress::Whole => true,
            Progress::LacksTarget => is_forced || occasion != Occasion::Full,
            Progress::MayResume => held >= self.module_patience(),
            Progress::Open => is_forced,
            Progress::Indivisible => false,
        };
        let clusters = clusters(&case.units, is_settled);
        let mut count = clusters.iter().take_while(|cluster| cluster.is_settled).count();
        // So much other output follows the last function that nothing of it is awaited.
        let noise = line_start(text, text.len().saturating_sub(self.patience / 4));
        let ends_in_noise = is_forced
            && count == clusters.len()
            && clusters.last().map_or(case.errors.is_empty(), |last| last.bytes.end <= noise);
        let is_at_rest = occasion == Occasion::Idle && case.errors.is_empty();
        if count == clusters.len() && !is_at_rest && !ends_in_noise {
            count = count.saturating_sub(1);
        }
        // A reader may widen an error to what follows it, or take it back.
        if !is_forced && occasion == Occasion::Full {
            let first_error = case.errors.iter().map(|error| error.line.unwrap_or(0)).min().unwrap_or(u32::MAX);
            count = clusters[..count].partition_point(|cluster| line_at(cluster.bytes.end) <= first_error);
        }
        let (kept, end) = match clusters[..count].last() {
            _ if ends_in_noise => (noise, noise),
            Some(last) => (line_start(text, last.bytes.start), last.bytes.end),
            None => (0, 0),
        };
        let end_line = line_at(end);
        if end_line <= self.given_line {
            self.is_indivisible = is_impatient && clusters.get(count).is_some_and(|next| next.is_indivisible);
            let is_hopeless = clusters.get(count).is_none_or(|next| next.is_indivisible);
            return if held > MAX_INPUT_BYTES || (must_cut && is_hopeless) { Err(self.refusal()) } else { Ok(None) };
        }
        if end_line > u32::MAX - MAX_INPUT_BYTES as u32 - (1 << 28) {
            return Err(InputError::new("the log has more lines than can be numbered").in_file(&self.name));
        }

        case.units.retain(|unit| extent(unit).end <= end && self.is_new(unit));
        case.errors.retain(|error| error.line.map_or(is_forced, |line| line < end_line));
        let kept_line = line_at(kept);
        self.given_errors.extend(case.errors.iter().cloned());
        self.given_errors.retain(|error| error.line.is_none_or(|line| line >= kept_line));
        for unit in case.units.iter().rev().unique_by(|unit| unit.format.name) {
            self.latest.insert(unit.format.name, unit.clone());
        }
        self.resumptions.join(&mut case.units);
        let dropped = self.decoder.drop_lines((kept_line - first_line) as usize);
        if let Some((_, prefix)) = prefixes.into_iter().rfind(|&(start, _)| start < dropped) {
            self.prefix = prefix;
        }
        (self.first_line, self.given_line) = (kept_line, end_line);
        Ok(Some(case))
    }
}

fn progress(unit: &Unit) -> Progress {
    unit.format.pieces.as_ref().map_or(Progress::Indivisible, |pieces| (pieces.progress)(unit))
}

/// From its first line to its last. Where the lines are not the file's own, any may be meant.
fn extent(unit: &Unit) -> Range<usize> {
    if unit.rewritten_from.is_some() {
        return 0..usize::MAX;
    }
    let spans = || unit.spans.iter().chain(&unit.history).map(|span| &span.bytes);
    spans().map(|bytes| bytes.start).min().unwrap_or(0)..spans().map(|bytes| bytes.end).max().unwrap_or(0)
}

fn clusters(units: &[Unit], is_settled: impl Fn(&Unit) -> bool) -> Vec<Cluster> {
    let mut clusters: Vec<Cluster> = Vec::new();
    for (bytes, unit) in units.iter().map(|unit| (extent(unit), unit)).sorted_by_key(|(bytes, _)| bytes.start) {
        let (is_settled, is_indivisible) = (is_settled(unit), progress(unit) == Progress::Indivisible);
        match clusters.last_mut().filter(|last| bytes.start < last.bytes.end) {
            Some(last) => {
                last.bytes.end = last.bytes.end.max(bytes.end);
                last.is_settled &= is_settled;
                last.is_indivisible |= is_indivisible;
            }
            None => clusters.push(Cluster { bytes, is_settled, is_indivisible }),
        }
    }
    clusters
}

fn line_start(text: &[u8], offset: usize) -> usize {
    memchr::memrchr(b'\n', &text[..offset]).map_or(0, |newline| newline + 1)
}
