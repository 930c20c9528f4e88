//! A data set, as the library's functions take it.

use std::fmt;

use crate::Error;
use crate::reading::Reading;
use crate::source::Source;

/// A data set with its splits. Those that it lacks are held out from its training data, by passage.
pub struct Data(pub(crate) Source);

/// Opens a name from the catalogue, a file or a folder, and downloads it if need be.
pub fn dataset(name: &str) -> Result<Data, Error> {
    Source::open(name, Reading::default(), None)
        .map(Data)
        .map_err(Error::of)
}

impl fmt::Debug for Data {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_tuple("Data")
            .field(&self.0.dataset.name())
            .finish()
    }
}
