//! What the Compare pane lays beside the function on show.

use super::{App, Msg};
use crate::files::{self, FileHandle};
use crate::protocol::{Baseline, Request};
use crate::storage;

impl App {
    /// The other allocations of the function on show that are to hand.
    pub fn baselines(&self) -> Vec<Baseline> {
        let (Some(case), Some(shown)) = (&self.case, &self.shown) else { return Vec::new() };
        let is_edited = self.editor.as_ref().is_some_and(|editor| editor.is_edited());
        let namesakes = (0..case.entries.len())
            .filter(|&index| index != shown.function && *case.entries[index].symbol == shown.overview.symbol);
        is_edited.then_some(shown.function).into_iter().chain(namesakes).map(Baseline::Function).collect()
    }

    /// With the given baseline, or else the last, or else the first that is to hand.
    pub(super) fn compare(&mut self, baseline: Option<Baseline>) {
        self.baseline = baseline.or(self.baseline.take()).or(self.baselines().into_iter().next());
        if let Some(baseline) = &self.baseline {
            self.worker
                .send(Request::Compare(baseline.clone(), self.shown.as_ref().and_then(|shown| shown.pipeline.label())));
        }
    }

    pub(super) fn compare_with(&self, files: Vec<FileHandle>) {
        self.link.send_future(async {
            let (key, files) = (storage::new_key(), files::snapshots(files).await);
            // If the browser refuses, a reload only has the files asked for again.
            _ = storage::save(key, files.clone()).await;
            Msg::ComparedFiles(key, files)
        });
    }

    pub(super) fn resume_comparison(&self, key: u64) {
        self.link
            .send_future_batch(async move { storage::load(key).await.map(|files| Msg::ComparedFiles(key, files)) });
    }

    pub(super) fn compared_files(&mut self, key: u64, files: Vec<FileHandle>) {
        let Some(case) = &mut self.case else { return };
        case.address.compared = Some(key);
        self.compare(Some(Baseline::Files(files)));
        self.save_address(false);
    }
}
