/// Which of two ways of writing a table uses, such as day or month first, as far as it has shown.
///
/// It does for a stream of cells what [`Readings`](super::Readings) does for a stored column.
#[derive(Clone, Debug)]
pub(crate) struct Convention<D> {
    allowed: [bool; 2],
    /// What to say of the first cell that was read in two ways.
    doubt: Option<D>,
}

impl<D> Convention<D> {
    /// One of `choices` if it is `given`, and otherwise open.
    pub(crate) fn new<T: PartialEq>(choices: [T; 2], given: Option<T>) -> Self {
        let allowed = choices.map(|choice| given.as_ref().is_none_or(|given| *given == choice));
        Self { allowed, doubt: None }
    }

    /// A cell's value, or `None` if no remaining convention reads it. The value is provisional
    /// while there is a [`doubt`](Self::doubt).
    pub(crate) fn choose<T: PartialEq>(
        &mut self,
        [first, second]: [Option<T>; 2],
        doubt: impl FnOnce() -> D,
    ) -> Option<T> {
        let (first, second) =
            (first.filter(|_| self.allowed[0]), second.filter(|_| self.allowed[1]));
        if first.is_some() || second.is_some() {
            self.allowed = [first.is_some(), second.is_some()];
        }
        if self.is_open() && first != second {
            self.doubt.get_or_insert_with(doubt);
        }
        first.or(second)
    }

    /// Gives up the second convention, if the first is still possible.
    pub(crate) fn prefer_first(&mut self) {
        self.allowed[1] &= !self.allowed[0];
    }

    fn is_open(&self) -> bool {
        self.allowed == [true; 2]
    }

    /// Whether a provisional value was ever given.
    pub(crate) fn has_guessed(&self) -> bool {
        self.doubt.is_some()
    }

    /// The first cell that was read in two ways, unless a later one has settled it.
    pub(crate) fn doubt(&self) -> Option<&D> {
        self.doubt.as_ref().filter(|_| self.is_open())
    }
}
