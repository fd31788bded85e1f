//! Taking a case away: as a link, as text to copy, or as a file.

use super::{App, Msg};
use crate::address::{Address, Origin};
use crate::files::{self, FileHandle};
use crate::protocol::{Export, Request};
use crate::state::Popover;
use crate::{address, bundle};
use regscope_formats::InputError;
use regscope_view::link;

impl App {
    pub(super) fn pack(&mut self) {
        if self.is_in_playground() {
            self.shown.iter_mut().for_each(|shown| shown.packed = None);
            self.pack_playground();
        } else if self.lesson().is_none() {
            self.worker.send(Request::Pack);
        }
    }

    /// The address bar goes on naming the whole case, so that a reload keeps it.
    pub fn shared_address(&self) -> Option<Address> {
        let (address, packed) = (self.address()?, self.shown.as_ref()?.packed.clone());
        Some(match self.lesson() {
            None => Address {
                bookmark: address.bookmark,
                ..Address::new(Origin::Link { version: link::VERSION.into(), packed: packed? })
            },
            Some(_) if self.is_in_playground() => Address::new(Origin::Handout(packed?)),
            Some(_) => address,
        })
    }

    pub(super) fn export(&mut self, kind: Export) {
        let Some(shown) = &self.shown else { return };
        self.excerpt = None;
        self.popover = matches!(kind, Export::Reduced | Export::Markdown).then_some(Popover::Excerpt(kind));
        let page = link::PUBLIC_PAGE.map_or_else(address::page, String::from);
        let is_edited = self.editor.as_ref().is_some_and(|editor| editor.is_edited());
        self.worker.send(Request::Export { kind, bookmark: shown.bookmark(), page, is_edited });
    }

    pub(super) fn exported(&mut self, kind: Export, file_name: String, text: String, table: Option<String>) {
        match kind {
            Export::Reduced | Export::Markdown => self.excerpt = Some((file_name, text.into())),
            Export::Html => self.link.send_future_batch(async move {
                let made = bundle::make(text, table).await.map(|html| files::download(&file_name, &html));
                made.is_none().then(|| Msg::Failed(InputError::new("the page's own files could not be fetched again")))
            }),
            Export::Exercise => self.open_dropped(vec![FileHandle::from_text(&file_name, &text)]),
            Export::Svg | Export::Dot | Export::Ra => files::download(&file_name, &text),
        }
    }
}
