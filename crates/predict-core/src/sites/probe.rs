use crate::series::number::require;
use crate::series::{Error, MAX_MAGNITUDE};

/// What one look at a site found. Leave out what was not measured.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Probe {
    /// The cores that were free.
    pub free_cores: Option<f64>,
    /// The seconds that the probe waited in the site's queue.
    pub queue_wait: Option<f64>,
    /// The seconds from sending the probe to having its result.
    pub response_time: Option<f64>,
    /// Whether the probe was lost, refused or timed out.
    pub failed: bool,
}

impl Probe {
    /// A probe that brought nothing back.
    pub const FAILED: Self =
        Self { free_cores: None, queue_wait: None, response_time: None, failed: true };

    pub(super) fn measurements(&self) -> [Option<f64>; 3] {
        [self.free_cores, self.queue_wait, self.response_time]
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        let names = ["the free cores", "the queue wait", "the response time"];
        for (name, value) in names.into_iter().zip(self.measurements()) {
            let value = value.unwrap_or(0.0);
            require((0.0..=MAX_MAGNITUDE).contains(&value), name, "from 0 to 1e60", value)?;
        }
        Ok(())
    }
}
