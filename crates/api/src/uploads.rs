//! Files for a message, which are uploaded first and in pieces.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// In bytes.
pub const LARGEST_FILE: u64 = 20 << 20;
/// In bytes, before it is encoded.
pub const LARGEST_PIECE: usize = 1 << 20;

/// Sending a piece again is harmless.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UploadPiece {
    /// The client's random name for the file: 8 to 64 of `a-z`, `0-9` and `-`.
    pub id: String,
    pub name: String,
    /// Of the whole file, up to 20 MiB.
    pub size: u64,
    /// No more than has been received.
    pub offset: u64,
    /// Up to 1 MiB.
    pub base64: String,
}

impl UploadPiece {
    pub fn bytes(&self) -> Option<Vec<u8>> {
        STANDARD.decode(&self.base64).ok()
    }
}

/// It can be attached once `received` equals `size`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Upload {
    pub id: String,
    pub name: String,
    pub size: u64,
    pub received: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AttachedFile {
    pub id: String,
    pub name: String,
    pub size: u64,
}
