//! What the first visit offers: examples, and the commands that make compilers write dumps.

use crate::protocol::FileHandle;

pub struct Example {
    /// Part of addresses, so it never changes.
    pub id: &'static str,
    pub title: &'static str,
    pub compiler: &'static str,
    pub summary: &'static str,
    files: &'static [&'static str],
}

pub const EXAMPLES: &[Example] = &[
    Example {
        id: "loops",
        title: "Lost on the back edge",
        compiler: ".ra",
        summary: "Three small loops. One is right on its first trip and wrong on the second.",
        files: &["three-loops.ra"],
    },
    Example {
        id: "oxcaml-reload",
        title: "A dropped reload",
        compiler: "OxCaml",
        summary: "A planted bug, as before.dot and after.dot: a value stays in a register across a call.",
        files: &["dropped-reload.before.dot", "dropped-reload.after.dot"],
    },
    Example {
        id: "oxcaml-slot",
        title: "Two values, one slot",
        compiler: "OxCaml",
        summary: "A planted bug, as annot.dot: two spills share a slot in a function with a handler.",
        files: &["shared-slot.annot.dot"],
    },
];

pub struct Recipe {
    pub compiler: &'static str,
    pub command: &'static str,
    pub then: &'static str,
}

pub const RECIPES: &[Recipe] = &[Recipe {
    compiler: "OxCaml",
    command: "ocamlopt -c -color never -regalloc-param VALIDATOR_DEBUG:on foo.ml",
    then: "Open annot.dot, or before.dot with after.dot. A failed compile needs no flag: open the .dot file that it names.",
}];

pub async fn fetch(id: &str) -> Option<Vec<FileHandle>> {
    let mut files = Vec::new();
    for name in EXAMPLES.iter().find(|example| example.id == id)?.files {
        let response = gloo::net::http::Request::get(&format!("examples/{name}"))
            .send()
            .await
            .ok()
            .filter(|response| response.ok())?;
        files.push(FileHandle::from_text(name, &response.text().await.ok()?));
    }
    Some(files)
}
