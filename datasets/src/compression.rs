//! The compression formats of single files.

use std::io::{BufReader, Read};

use flate2::read::GzDecoder;
use lzma_rust2::XzReader;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Compression {
    None,
    Gzip,
    Xz,
}

impl Compression {
    /// The name that the file `name` has when it is compressed.
    pub(crate) fn file_name(self, name: &str) -> String {
        match self {
            Self::None => name.to_owned(),
            Self::Gzip => format!("{name}.gz"),
            Self::Xz => format!("{name}.xz"),
        }
    }

    pub(crate) fn decoder(self, compressed: impl Read + 'static) -> Box<dyn Read> {
        match self {
            Self::None => Box::new(compressed),
            Self::Gzip => Box::new(GzDecoder::new(compressed)),
            Self::Xz => Box::new(XzReader::new(BufReader::new(compressed), true)),
        }
    }
}
