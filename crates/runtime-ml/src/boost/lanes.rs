//! How trees' tests lie side by side, for every way of scoring them.

/// Up to this many columns, one row is tested against a whole group of trees with byte shuffles.
pub(super) const MAX_SHUFFLED_INPUTS: usize = 256;
/// The trees whose tests are stored side by side: a byte each fills a 256-bit register.
pub(super) const GROUP: usize = 32;

/// The rows of a batch that are scored together.
pub(super) const BATCH: usize = 256;

/// One level of a group of trees: each asks whether the bin of its input is above its border.
#[derive(Clone, Debug)]
pub(super) struct Tests {
    pub(super) inputs: [u16; GROUP],
    pub(super) borders: [u8; GROUP],
}
