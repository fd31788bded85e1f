//! Reads one file or pipe, a batch of functions at a time.

use crate::input::unreadable;
use regscope::InputError;
use regscope_formats::{Case, Options, Rest, Source, Splitter};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::time::{Duration, Instant};

const CHUNK_BYTES: usize = 64 << 10;
const QUEUED_CHUNKS: usize = 16;
/// How long a pipe's whole functions wait for others to fill their batch.
const MAX_WAIT: Duration = Duration::from_millis(250);

pub type Chunk = io::Result<Vec<u8>>;

pub fn channel() -> (SyncSender<Chunk>, Receiver<Chunk>) {
    sync_channel(QUEUED_CHUNKS)
}

fn read_chunk(reader: &mut impl Read) -> Chunk {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match reader.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            read => {
                chunk.truncate(read?);
                return Ok(chunk);
            }
        }
    }
}

enum Origin {
    File(File),
    /// Another thread does the waiting, so that this one can tell when the writer pauses.
    Pipe(Receiver<Chunk>),
}

pub struct Batches {
    name: String,
    origin: Origin,
    /// Until the end.
    splitter: Option<Splitter>,
    chunk: Vec<u8>,
    /// How much of the chunk the splitter has had.
    taken: usize,
    may_be_empty: bool,
}

pub enum Yield {
    Batch(Case),
    /// The file ended before any batch.
    Whole(Source),
}

impl Batches {
    pub fn open(path: &Path, options: &Options) -> Result<Self, InputError> {
        let name = path.to_string_lossy();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        Ok(match file.metadata().ok().filter(|about| about.is_file()) {
            Some(about) => Self::new(&name, Origin::File(file), options, Some(about.len())),
            None => Self::of_pipe(&name, file, options),
        })
    }

    pub fn of_pipe(name: &str, mut pipe: impl Read + Send + 'static, options: &Options) -> Self {
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            loop {
                let chunk = read_chunk(&mut pipe);
                let is_last = chunk.as_ref().map_or(true, Vec::is_empty);
                if sender.send(chunk).is_err() || is_last {
                    break;
                }
            }
        });
        Self::new(name, Origin::Pipe(receiver), options, None)
    }

    /// What a compiler writes, which may be nothing.
    pub fn of_chunks(name: &str, chunks: Receiver<Chunk>, options: &Options) -> Self {
        Self { may_be_empty: true, ..Self::new(name, Origin::Pipe(chunks), options, None) }
    }

    fn new(name: &str, origin: Origin, options: &Options, size: Option<u64>) -> Self {
        let splitter = Some(Splitter::new(name, options, size));
        Self { name: name.into(), origin, splitter, chunk: Vec::new(), taken: 0, may_be_empty: false }
    }

    /// `None` at the end, and after an error.
    pub fn read(&mut self) -> Result<Option<Yield>, InputError> {
        let Some(mut splitter) = self.splitter.take() else { return Ok(None) };
        if let Some(batch) = self.fill(&mut splitter)? {
            self.splitter = Some(splitter);
            return Ok(Some(Yield::Batch(batch)));
        }
        Ok(Some(match splitter.finish()? {
            Rest::Whole(source) => Yield::Whole(source),
            Rest::LastBatch(batch) => Yield::Batch(batch),
        }))
    }

    /// `None` if the file ends first.
    fn fill(&mut self, splitter: &mut Splitter) -> Result<Option<Case>, InputError> {
        let (mut since, mut is_flushed) = (Instant::now(), false);
        loop {
            let mut rest = &self.chunk[self.taken..];
            let mut batch = splitter.push(&mut rest)?;
            self.taken = self.chunk.len() - rest.len();
            if batch.is_none() && matches!(self.origin, Origin::Pipe(_)) && since.elapsed() > MAX_WAIT {
                batch = splitter.flush(false)?;
                since = Instant::now();
            }
            if batch.is_some() {
                return Ok(batch);
            }
            let chunk = match &mut self.origin {
                Origin::File(file) => read_chunk(file),
                Origin::Pipe(chunks) if is_flushed => chunks.recv().unwrap_or(Ok(Vec::new())),
                Origin::Pipe(chunks) => match chunks.recv_timeout(MAX_WAIT) {
                    Ok(chunk) => chunk,
                    Err(RecvTimeoutError::Disconnected) => Ok(Vec::new()),
                    Err(RecvTimeoutError::Timeout) => {
                        if let Some(batch) = splitter.flush(true)? {
                            return Ok(Some(batch));
                        }
                        (since, is_flushed) = (Instant::now(), true);
                        continue;
                    }
                },
            };
            self.chunk = chunk.map_err(|error| unreadable(&self.name, &error))?;
            (self.taken, is_flushed) = (0, false);
            if self.chunk.is_empty() {
                return Ok(None);
            }
        }
    }

    /// Gives out all that is left. A file that is not cut is read alone.
    pub fn drain(mut self, options: &Options, sink: &mut dyn FnMut(Case)) {
        while let Some(read) = self.read().transpose() {
            sink(match read {
                Ok(Yield::Batch(batch)) => batch,
                Ok(Yield::Whole(source)) if self.may_be_empty && source.text.is_empty() => return,
                Ok(Yield::Whole(source)) => regscope_view::link::read_case([Ok(source)], options).0,
                Err(error) => Case::failed(error),
            });
        }
    }
}
