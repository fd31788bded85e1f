use serde::{Deserialize, Serialize};

/// What `regscope open` tells its page. Both are of one build, so these routes are no one else's to use.
#[derive(Debug, Serialize, Deserialize)]
pub struct ServedCase {
    /// Counts the times that the files were read again.
    pub revision: u32,
    pub is_watched: bool,
    pub files: Vec<String>,
}

impl ServedCase {
    /// The media type of a file that stands for one that could not be read. It holds the error, as JSON.
    pub const UNREADABLE: &str = "application/x-regscope-error";

    pub fn route(secret: &str) -> String {
        format!("case/{}", form_urlencoded::byte_serialize(secret.as_bytes()).collect::<String>())
    }

    pub fn route_of_file(&self, secret: &str, index: usize) -> String {
        format!("{}/{}/{index}", Self::route(secret), self.revision)
    }
}
