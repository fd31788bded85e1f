//! How the worker reads a case. A lone file is read in slices, and its functions come out in batches.

use crate::files::{FileHandle, PAST_LIMIT, SLICE_BYTES};
use crate::{assets, folders};
use regscope_formats::{Case, InputError, Options, Rest, Source, Splitter, Unit, install_table};
use regscope_view::data::Bookmark;
use regscope_view::link;
use std::collections::BTreeSet;

/// The page keeps every function's text, and a file packed by gzip does not say how much that will be.
const MAX_TEXT_BYTES: usize = 1 << 30;

#[derive(Default)]
pub struct Batch {
    pub case: Case,
    /// That of a link among the files.
    pub bookmark: Option<Bookmark>,
    /// `None` once all is read.
    pub reader: Option<Box<Reader>>,
}

impl Batch {
    pub fn append(&mut self, next: Batch) {
        // Every batch is a piece of the same file, and its units hold their own text.
        if self.case.sources.is_empty() {
            self.case.sources = next.case.sources;
        }
        self.case.units.extend(next.case.units);
        self.case.errors.extend(next.case.errors);
        self.reader = next.reader;
    }
}

pub async fn first_batch(files: Vec<FileHandle>, options: Options) -> Batch {
    // The listings in several files may pair with each other.
    let [file] = &files[..] else { return whole(files, &options).await };
    if file.is_error() {
        return whole(files, &options).await;
    }
    if let Err(error) = file.check_size() {
        return Batch { case: Case::failed(error), ..Batch::default() };
    }
    let splitter = Splitter::new(&file.0.name(), &options, Some(file.size()));
    let reader = Reader { file: file.clone(), options, splitter, offset: 0, slice: Vec::new(), used: 0, text_bytes: 0 };
    Box::new(reader).next().await
}

pub async fn whole(files: Vec<FileHandle>, options: &Options) -> Batch {
    let mut sources = Vec::new();
    for file in files {
        sources.push(file.read_dump().await);
    }
    together(sources, options).await
}

async fn together(files: Vec<Result<Source, InputError>>, options: &Options) -> Batch {
    let (mut sources, mut passed_over) = (Vec::new(), Vec::new());
    for file in files {
        match file {
            Ok(source) if folders::is_from_folder(&source.name) && regscope_formats::is_bystander(&source) => {
                passed_over.push(source.name)
            }
            read => sources.push(read),
        }
    }
    if sources.is_empty() {
        sources.push(Err(InputError::new("this folder holds no dump")));
    }
    let (case, bookmark) = link::read_case(sources, options);
    fetch_tables(&case).await;
    Batch { case: Case { passed_over, ..case }, bookmark, reader: None }
}

/// A table that cannot be had leaves its functions inconclusive, and their finding says so.
pub async fn fetch_tables(case: &Case) {
    for name in BTreeSet::from_iter(case.units.iter().filter_map(Unit::missing_table)) {
        if let Some(text) = assets::table(name).await {
            install_table(name, text);
        }
    }
}

pub struct Reader {
    file: FileHandle,
    options: Options,
    splitter: Splitter,
    /// Where the next slice starts.
    offset: u64,
    slice: Vec<u8>,
    /// How much of `slice` the splitter has had.
    used: usize,
    /// The size of the batches so far.
    text_bytes: usize,
}

impl Reader {
    pub async fn next(mut self: Box<Self>) -> Batch {
        let (case, reader) = match self.split().await {
            Ok(Some(case)) => (case, Some(self)),
            Ok(None) => match self.splitter.finish() {
                Ok(Rest::LastBatch(case)) => (case, None),
                Ok(Rest::Whole(source)) => return together(vec![Ok(source)], &self.options).await,
                Err(error) => (Case::failed(error), None),
            },
            Err(error) => (Case::failed(error), None),
        };
        fetch_tables(&case).await;
        Batch { case, bookmark: None, reader }
    }

    /// `None` at the end of the file.
    async fn split(&mut self) -> Result<Option<Case>, InputError> {
        if self.text_bytes > MAX_TEXT_BYTES {
            let message =
                format!("the page holds {} GB of a file's text, so the rest is not checked", MAX_TEXT_BYTES >> 30);
            return Err(InputError::new(message).in_file(&self.file.0.name()).with_help(PAST_LIMIT));
        }
        loop {
            let mut unused = &self.slice[self.used..];
            let batch = self.splitter.push(&mut unused)?;
            self.used = self.slice.len() - unused.len();
            if let Some(case) = batch {
                self.text_bytes += case.sources.iter().map(|source| source.text.len()).sum::<usize>();
                return Ok(Some(case));
            }
            if self.offset >= self.file.size() {
                return Ok(None);
            }
            self.slice = self.file.slice(self.offset).await?.to_vec();
            self.offset += SLICE_BYTES;
            self.used = 0;
        }
    }
}
