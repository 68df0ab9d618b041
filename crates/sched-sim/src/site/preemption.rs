/// What happens to a job whose place is given to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Preemption {
    /// It is killed, after any grace time.
    Cancel,
    /// It goes back to the queue at once, and starts afresh.
    Requeue,
    /// It goes back to the queue at once, and goes on from where it was wherever there is room.
    Suspend,
}
