use plugsync_workspace_model::Time;

/// The times at which a datagram arrives: none if it is lost, and two if the link duplicates it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Arrivals {
    pub(crate) original: Option<Time>,
    pub(crate) copy: Option<Time>,
}

impl Arrivals {
    /// When the original arrives, ignoring any duplicate.
    #[inline]
    pub fn first(self) -> Option<Time> {
        self.original
    }
}

impl From<Option<Time>> for Arrivals {
    #[inline]
    fn from(original: Option<Time>) -> Self {
        Self { original, copy: None }
    }
}

impl Iterator for Arrivals {
    type Item = Time;

    #[inline]
    fn next(&mut self) -> Option<Time> {
        std::mem::replace(&mut self.original, self.copy.take())
    }
}
